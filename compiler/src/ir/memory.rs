//! Where a kernel keeps what is not a temporary.

use super::Operand;
use crate::types::Type;
use std::sync::Arc;

/// A thread's own array of scalars. One of length 1 starts as zero, and a longer one as anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable {
    pub ty: Type,
    pub len: usize,
}

/// A constant array, as the bits of its elements. Two are equal only if they are the same one.
#[derive(Clone, Debug)]
pub struct Table(pub Arc<Vec<u64>>);

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Table {}

impl std::hash::Hash for Table {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// Memory that is addressed in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The memory of the kernel's parameter with this number. For `&T` that is the one element,
    /// until the element loop has been made, and then the whole region.
    Parameter(u16),
    /// The fixed shared array with this number.
    Shared(u16),
    /// Shared memory that passes take for themselves.
    Workspace,
    /// A reduction's totals, one for each block.
    Partials,
    /// The allocation that gets a reduction's result.
    Total,
    /// The launch's fault record.
    FaultRecord,
    /// The same memory, as long messages use it.
    Journal,
}

/// Who may change the memory that is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sharing {
    /// Nobody, during the launch.
    Constant,
    /// Only this thread.
    Private,
    /// Any thread.
    Racy,
    /// Any thread, and the device must make this access exactly once, where it stands.
    Volatile,
}

/// The place of a load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// A `u64` of bytes.
    pub offset: Operand,
    pub sharing: Sharing,
    /// The low bits of the address, if the device's compiler should be told of them.
    pub alignment: KnownBits,
}

impl Access {
    pub fn new(space: Space, offset: Operand, sharing: Sharing) -> Self {
        Self { space, offset, sharing, alignment: KnownBits::NONE }
    }
}

/// The integers whose lowest `count` bits are `value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KnownBits {
    pub count: u8,
    pub value: u8,
}

impl KnownBits {
    pub const NONE: Self = Self { count: 0, value: 0 };
    /// Enough to tell a place within the widest vector.
    pub const MOST: u32 = 4;

    pub fn new(count: u32, value: u32) -> Self {
        let count = count.min(Self::MOST);
        Self { count: count as u8, value: (value % (1 << count)) as u8 }
    }
}
