//! The library functions that the compiler knows itself. The rest are written in terms of these.

pub use crate::ir::{AtomicOp, BinaryOp, Coordinate, FenceScope, MathFn, TensorOp, UnaryOp, Vote};
use crate::{
    description::Callee,
    image::{Format, ImageMethod},
    tiling::{TileNeeds, Tiling},
    types::{Constant, Layout, Type},
};

/// Why [`Intrinsic::CloneFunction`] may be refused.
pub const UNKNOWN_CLONE: &str = "an iterator is cloned with a closure that owns a value with no marked `Clone`; mark that `Clone` #[device], or let the closure borrow the value";

/// What `fast_math` uses for an elementary function: the device's own, or a formula of those.
#[derive(Clone, Copy, Debug)]
pub enum Fast {
    Function(MathFn),
    Formula(Callee),
}

/// The operation that an overflow's message names.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    Add,
    Subtract,
    Multiply,
    Negate,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Debug)]
pub enum Intrinsic {
    /// Returns its argument.
    Identity,
    Constant(Constant),
    /// An error at first use, with this text.
    Refused(&'static str),
    /// Whether a number is a constant while lowering. The library uses it only to choose between
    /// equivalent pieces of code.
    IsKnown,
    /// Says that the innermost loop might never end while the memory that it reads stays the same.
    /// Such a loop may be waiting for another thread.
    MayNotEnd,
    /// The present time of lowering, as a `u64` for `RefuseEffects`.
    Now,
    /// Takes a time from `Now` and a reference. Refuses the kernel with this text if the code since
    /// then has changed anything older, except the variable that the reference points to.
    RefuseEffects(&'static str),
    /// Takes a reference to a borrowed iterator that is about to advance, so that `RefuseEffects`
    /// allows that change.
    Advances,
    /// Gives the operators in the rest of this function overflow checks wherever std's own
    /// functions have them.
    InheritChecks,
    /// Takes a function that says whether an operation overflows. That is a fault if overflow
    /// checks are on: for the user's operators if `is_operator`, and otherwise for std's functions.
    CheckOverflow {
        overflow: Overflow,
        is_operator: bool,
    },

    // On scalars, or references to them.
    Unary(UnaryOp),
    /// Division and remainder check their operands.
    Binary(BinaryOp),
    /// As `Binary`, but stores the result through the first argument, as `+=` does.
    Update(BinaryOp),
    Cast(Type),
    Reinterpret(Type),
    Math(MathFn),
    /// An elementary function. It calls `own`, or `fast` in a kernel with `fast_math`, and counts
    /// as one step of the kernel's size.
    Elementary {
        own: Callee,
        fast: Fast,
    },
    /// Takes the coefficients of a polynomial, from the constant term up, and its variable.
    Horner,
    ToLittleEndian,
    FromLittleEndian(Type),

    /// Copies what a reference points to.
    Read,
    /// As `Read`, but clones the closures within.
    CloneFunction,
    Write,
    /// Copies what lies behind any number of references.
    Dereference,
    /// Takes a reference to an enum, and gives a `u32` for its variant that sorts as a derived
    /// `Ord` does.
    VariantRank,
    /// Calls a function with each index below this length.
    ArrayFromFn(usize),

    // On a reference to an array or slice. A key is an index or a range.
    Len,
    /// Whether the key is in bounds.
    Contains,
    /// The part at a key that is known to be in bounds.
    Take,
    Index,
    /// Turns a reference to a slice that is known to have this length into one to an array.
    AsArray(usize),
    /// Turns a sequence of arrays into one slice of their elements.
    Flatten,
    /// Indexes a `View`, `Cells` or `Shared`.
    IndexGrid,
    /// A row of a `View`, given the indices of the other axes.
    GridRow,
    Image(ImageMethod, Format),

    Atomic(AtomicOp),
    /// A `[usize; 3]`. If the launch has fewer axes, the leading ones are 0 for a position and 1
    /// for an extent.
    Coordinate(Coordinate),
    /// Returns how many threads passed `true`, if it is given a `bool`.
    Barrier,
    Fence(FenceScope),
    /// Takes a `Thread` and a constant extent. The name is that of the element type.
    DeclareShared(Layout, &'static str),
    /// Marks its caller as a collective of the block. Its results do not depend on the size of a
    /// warp, so it does not count as a use of warps.
    Collective,
    WarpSize,
    WarpIndex,
    WarpBarrier,
    /// Takes a value and the lane to read it from.
    Shuffle,
    /// Takes a value, and a function that replaces each 32 bits of each of its scalars.
    MapWords,
    Vote(Vote),
    Tile(TileIntrinsic),
}

/// The intrinsics that matrix tiles are made of. None of them checks a bound.
#[derive(Clone, Debug)]
pub enum TileIntrinsic {
    /// The constant that `plan` gives for the launch.
    Plan { plan: fn(Tiling) -> Constant, needs: TileNeeds },
    /// Takes a constant length, a constant flag and a function, and makes a list of the function's
    /// result for each index. If the flag is set this is unrolled, so that each item is a separate
    /// variable.
    Repeat,
    /// Takes a reference to such a list and an index, and gives the item. If it is also given a
    /// value, it sets the item.
    Item,
    /// Says that no compiler should unroll the innermost loop.
    StayRolled,
    /// Takes the staging area's size, which is a constant, and an offset. Gives the cell at that
    /// offset.
    Staged(Layout),
    /// The offset of a cell in its memory.
    Offset,
    /// Takes a cell and an offset, and gives the cell at that offset in the same memory.
    PointAt,
    /// One of NVIDIA's tensor instructions. It takes the cell that it reads, if any, then its other
    /// operands, and then the values that its results replace.
    Tensor(TensorOp),
}
