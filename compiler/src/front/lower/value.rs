//! Symbolic values: trees whose leaves are scalars of the IR.

use super::{listing::Time, storage::CellId};
use crate::{
    description::Description,
    ir::{Operand, Space},
    syntax::Closure,
    types::{Adt, Layout, Type},
};
use std::{cell::Cell, ops::Deref, rc::Rc};

/// The names of a record's fields. A tuple has none.
pub(super) type Names = &'static [&'static str];

pub(super) enum Value {
    Scalar(Operand),
    Record(Names, Rc<[Value]>),
    Array(Rc<Array>),
    /// A *choice*: one of several cases, as the tag says at run time. Enums, references, closures
    /// and functions are all choices.
    Choice(Operand, Rc<[(HeadId, Value)]>),
}

pub(super) struct Array {
    pub len: usize,
    pub elements: Elements,
    pub made: Time,
    /// A copy that can be indexed at run time, and when the list of statements that it is valid in
    /// was opened.
    pub spilled: Cell<Option<(CellId, Time)>>,
}

pub(super) enum Elements {
    Listed(Vec<Value>),
    Repeated(Value),
    /// They are in a cell that nothing writes any more.
    Stored(CellId),
}

/// The number of a [`Head`], which is also the tag of its case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct HeadId(pub u32);

impl HeadId {
    pub fn tag(self) -> Operand {
        Operand::integer(Type::U32, self.0.into())
    }
}

/// The part of a choice's case that is known while lowering. The rest is its payload.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Head {
    /// A variant of an enum. The payload is a record of its fields.
    Variant(&'static Adt, usize),
    /// A shared reference to a value that cannot change. The payload is that value. For an array
    /// the head has its length, so that references to arrays of different lengths can be cases of
    /// one slice.
    Snapshot(Option<usize>),
    /// A reference into a store. The payload is the position there.
    Pointer(Store),
    /// A reference to an array of this length. The payload is the first element's position.
    ArrayPointer(Store, usize),
    /// A reference to a slice. The payload is its first element's position and its length.
    SlicePointer(Store),
    /// A shared reference to a part of an immutable array with the first length. The part is an
    /// array with the second length, or else a slice. The payload is the whole array, the part's
    /// first index and its length.
    Excerpt(usize, Option<usize>),
    /// A closure. The payload is a tuple of its captures.
    Closure(ByAddress<&'static Closure>, ByAddress<Rc<Description>>),
    /// A capture that the closure owns and changes. The payload is its value.
    Moved,
    /// A capture of a struct, field by field. The payload is a record of those captures.
    CapturedFields,
    Function(ByAddress<Rc<Description>>),
    /// An `inline_kernel!` that the kernel was given. The payload is a tuple of its captures, which
    /// its function takes as its last arguments.
    Inline(ByAddress<Rc<Description>>),
    /// A tuple struct or variant, as a function.
    Constructor(&'static Adt, usize),
    /// The body of the open `for` loop with this number, as a function of the item.
    LoopBody(usize),
    /// A `&str`, which counts as a value since nothing can look inside it.
    Text(Rc<str>),
}

impl Head {
    pub fn is_reference(&self) -> bool {
        matches!(
            self,
            Self::Snapshot(_)
                | Self::Pointer(_)
                | Self::ArrayPointer(..)
                | Self::SlicePointer(_)
                | Self::Excerpt(..)
        )
    }
}

/// Something that holds values at numbered positions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Store {
    /// A variable. A position is an index among its cell's elements.
    Cell(CellId),
    /// A region or shared memory. A position is a byte offset.
    Memory(Space, Layout),
}

/// What a place expression names.
#[derive(Clone)]
pub(super) enum Place {
    /// A temporary or an immutable variable.
    Value(Value),
    At(Store, Operand),
    /// Neighbouring elements: the first one's position, their number, and whether they are an array
    /// and not a slice.
    Run(Store, Operand, Operand, bool),
    /// One of several places, as the tag says at run time.
    Either(Operand, Rc<[(HeadId, Place)]>),
    /// A struct or tuple whose fields a closure has captured one by one.
    Parts(Names, Rc<[Place]>),
}

/// Compares a pointer, not what it points to.
#[derive(Clone)]
pub(super) struct ByAddress<P>(pub P);

impl<P: Deref> PartialEq for ByAddress<P> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(&raw const *self.0, &raw const *other.0)
    }
}

impl<P: Deref> Eq for ByAddress<P> {}

impl<P: Deref> std::hash::Hash for ByAddress<P> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&raw const *self.0).cast::<()>().hash(state);
    }
}

impl Value {
    pub fn tuple(fields: impl IntoIterator<Item = Value>) -> Self {
        Self::Record(&[], fields.into_iter().collect())
    }

    #[inline(never)]
    pub fn unit() -> Self {
        Self::tuple([])
    }
}

// A derived one would be inlined into every caller, which slows the build.
impl Clone for Value {
    #[inline(never)]
    fn clone(&self) -> Self {
        match self {
            Self::Scalar(operand) => Self::Scalar(*operand),
            Self::Record(names, fields) => Self::Record(names, fields.clone()),
            Self::Array(array) => Self::Array(array.clone()),
            Self::Choice(tag, cases) => Self::Choice(*tag, cases.clone()),
        }
    }
}

impl From<Operand> for Value {
    fn from(operand: Operand) -> Self {
        Self::Scalar(operand)
    }
}

/// The position of the field `name` among `names`.
pub(super) fn field_position(names: Names, name: &str) -> Option<usize> {
    name.parse().ok().or_else(|| names.iter().position(|own| *own == name))
}
