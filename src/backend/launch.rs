//! A kernel launch, planned down to what a back end needs to start it.

use super::Bindings;
use crate::{
    compiler::abi::{EntryParameter, EntryPoint},
    error::{Error, Result},
    host::HostKernel,
};
use smallvec::SmallVec;
use std::{any::Any, ffi::c_void, ptr, sync::Arc};

/// The size of the device memory that each queue lends to its launches, for partial results.
/// It is aligned to 128.
pub(crate) const SCRATCH_BYTES: usize = 1 << 20;

/// What a launch runs. It can be run again, as a graph does.
///
/// It is moved many times on its way to a driver, so keeping it small saves more than an
/// allocation costs.
pub(crate) enum Work {
    Host(Box<dyn HostKernel>),
    Native(NativeKernel),
}

/// An entry point that a driver has loaded.
pub(crate) trait Function: Any + Send + Sync {
    /// The largest block that this kernel can be launched with.
    fn max_block_threads(&self) -> usize;

    /// Whether the driver gets its block as one row, as its source's `flat_block` says.
    fn has_flat_block(&self) -> bool {
        false
    }
}

/// Compiled kernels that run back to back, with no other command of the queue between them.
pub(crate) struct NativeKernel {
    pub passes: SmallVec<[Pass; 1]>,
    /// `None` if the passes have no record.
    pub faults: Option<Arc<dyn Decoder>>,
}

/// One grid.
#[derive(Clone)]
pub(crate) struct Pass {
    pub function: Arc<dyn Function>,
    /// Blocks along x, y and z. None is zero.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    pub entry_point: EntryPoint,
    /// The size of a block's shared memory.
    pub shared_bytes: u32,
    pub words: Vec<u64>,
}

impl Pass {
    /// Gives the size and the address of each argument but shared memory.
    #[inline]
    pub fn for_each_arg(
        &self,
        bindings: &Bindings,
        mut each: impl FnMut(usize, *const c_void) -> Result<()>,
    ) -> Result<()> {
        fn place<T: ?Sized>(value: &T) -> (usize, *const c_void) {
            (size_of_val(value), ptr::from_ref(value).cast())
        }
        self.entry_point.parameters().try_for_each(|parameter| {
            let (size, address) = match parameter {
                EntryParameter::Region(number) | EntryParameter::Total(number) => {
                    place(&bindings.allocations[number].0)
                }
                EntryParameter::Partials => place(&bindings.scratch.0),
                EntryParameter::FaultRecords => place(&bindings.fault_record.0.0),
                EntryParameter::FaultIndex => place(&bindings.fault_record.1),
                EntryParameter::Words => place(&*self.words),
                EntryParameter::Shared => return Ok(()),
            };
            each(size, address)
        })
    }
}

/// Knows the messages of a kernel.
pub(crate) trait Decoder: Send + Sync {
    /// `record` is claimed.
    fn fault(&self, record: &[u64]) -> Error;

    fn printed(&self, message: u32, words: &[u64]) -> Result<String>;
}
