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

/// How the device's own library gives an elementary function.
#[derive(Clone, Copy, Debug)]
pub enum Fast {
    Function(MathFn),
    Formula(Callee),
}

/// What an overflow's message says was attempted.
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
    /// Says that the innermost loop may go on for as long as what it reads stays the same.
    MayNotEnd,
    /// A `u64` that stands for this point of lowering.
    Now,
    /// Takes a point that `Now` gave, and a reference. The kernel is refused with this text if the
    /// code since that point changes any older state, other than the variable referred to.
    RefuseEffects(&'static str),
    /// Takes a reference to a borrowed iterator, which is about to advance.
    Advances,
    /// The operators in the rest of this function have overflow checks if std's functions do.
    InheritChecks,
    /// Takes a function that says whether there is an overflow. It is a fault if std's functions
    /// have checks, or the user's operators if `is_operator`.
    CheckOverflow {
        overflow: Overflow,
        is_operator: bool,
    },

    // On scalars, or references to them.
    Unary(UnaryOp),
    /// Division and remainder check their operands.
    Binary(BinaryOp),
    /// As `Binary`, into what the first argument points to.
    Update(BinaryOp),
    Cast(Type),
    Reinterpret(Type),
    Math(MathFn),
    /// Calls `own`, or `fast` in a kernel with `fast_math`. It is one step of the kernel's size.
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
    /// A `u32` that orders and tells apart the variants of what a reference points to.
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
    /// The same elements, known to be this many, as a reference to an array.
    AsArray(usize),
    /// The elements of the arrays that are its elements.
    Flatten,
    /// Indexes a `View`, `Cells` or `Shared`.
    IndexGrid,
    /// A row of a `View`, given the indices of the other axes.
    GridRow,
    Image(ImageMethod, Format),

    Atomic(AtomicOp),
    /// A `[usize; 3]`, with leading axes that the launch lacks as 0 or 1.
    Coordinate(Coordinate),
    /// Returns how many threads passed `true`, if it is given a `bool`.
    Barrier,
    Fence(FenceScope),
    /// Takes a `Thread` and a constant extent. The name is that of the element type.
    DeclareShared(Layout, &'static str),
    /// Says that its caller is a collective of the block, whose results are the same with any warps.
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

/// What matrix tiles are made of. None of these checks a bound.
#[derive(Clone, Debug)]
pub enum TileIntrinsic {
    /// The constant that `plan` gives for the launch.
    Plan { plan: fn(Tiling) -> Constant, needs: TileNeeds },
    /// Takes a constant length, a constant flag and a function, and lists what that gives for each
    /// index. With the flag, each index is a constant and each item a variable of its own.
    Repeat,
    /// Takes a reference to such a list and an index, and gives the item. With a value too, it sets it.
    Item,
    /// Says that no compiler should unroll the innermost loop.
    StayRolled,
    /// Takes the constant size of the staging area and an offset, and gives the cell there.
    Staged(Layout),
    /// The offset of a cell in its memory.
    Offset,
    /// Takes a cell and an offset, and gives the cell there in the same memory.
    PointAt,
    /// Takes the cell that it reads if there is one, its other operands, and the earlier results.
    Tensor(TensorOp),
}
