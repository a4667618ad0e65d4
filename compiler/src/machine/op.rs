//! What an instruction does.
//!
//! An instruction has a type, which is that of its result's lanes unless it says otherwise. A vector
//! has lanes of 32 or 64 bits. An integer register holds a value that is extended to 64 bits as its
//! sign asks, and arithmetic on it has the type `U64`, `I64` or `U32`. A mask has the type `U32` or
//! `U64` of the lanes that it stands for; in a vector register each of those is all ones or zero.
//!
//! *Memory* is the instruction's [`Address`](super::Address). No access need be aligned.

use super::Label;
use crate::{ir::AtomicOp, types::Type};

/// Between vectors of integers only `Eq` and `Lt` occur, and between floats also `Ne` and `Le`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Condition {
    /// The opposite test. It is valid only for integers, since a NaN fails both.
    pub fn negated(self) -> Self {
        use Condition::*;
        [Ne, Eq, Ge, Gt, Le, Lt][self as usize]
    }

    /// The same test, with the operands in the other order.
    pub fn swapped(self) -> Self {
        use Condition::*;
        [Eq, Ne, Gt, Ge, Lt, Le][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Even,
    Down,
    Up,
    ToZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    // Arithmetic, on integer registers or on vectors.
    Add,
    Sub,
    Mul,
    /// The upper half of the product.
    MulHigh,
    /// Divides floats, or unsigned integer registers. An integer divisor must not be zero.
    Div,
    /// The count must be less than the width. It is a constant, or in a register of the same class
    /// as the first operand.
    Shl,
    Shr,
    /// The count must be a constant.
    RotateLeft,
    CountOnes,
    LeadingZeros,
    /// Gives 0 or 1 for integer registers, and a mask for vectors. The type is that of the operands.
    Compare(Condition),

    // Logic, on integer registers, vectors or masks.
    And,
    Or,
    Xor,
    /// `!a & b`, but not for integer registers.
    AndNot,

    // Only on integer registers. Cuts a value to the type's bits, and extends it to 64 again by the
    // type's sign.
    Extend,
    /// The operand must not be zero.
    TrailingZeros,
    /// `if a ? b { c } else { d }`, where `?` is the condition. The type is that of `a` and `b`.
    Choose(Condition),

    // On vectors.
    /// `if a < b { a } else { b }`, also for floats.
    Min,
    /// `if a > b { a } else { b }`, likewise.
    Max,
    /// The 64-bit products of the low halves of 64-bit lanes, without signs.
    MulHalves,
    Sqrt,
    /// `a * b + c`, rounded once.
    MulAdd,
    Round(Rounding),
    /// Takes a mask, the lanes for where it is set, and those for where it is not.
    Select,
    /// Between integers and floats of one width. A float is cut towards zero, and one that does not
    /// fit gives anything.
    Convert {
        from: Type,
    },
    /// Converts one half of the lanes from 32 to 64 bits: an integer, a mask or an `F32` to its like,
    /// or an `I32` to an `F64`.
    Widen {
        from: Type,
        is_upper: bool,
    },
    /// Converts two vectors of `F64` to a single vector of `F32` or `I32`.
    Narrow,
    /// Between `F32` and the bits of a half float, as a `U32`.
    FromHalf,
    ToHalf,

    // Shuffles. Takes two vectors, and gives their even lanes, or their odd ones. On masks, it
    // turns two for lanes of 64 bits into one for lanes of 32.
    Unzip {
        is_odd: bool,
    },
    /// Interleaves two vectors within each block, from the lower or the upper half of that block.
    Zip {
        is_upper: bool,
    },
    /// Takes a vector, and for each 32-bit lane the number of the lane to put there. The high bits
    /// of those numbers are ignored.
    Permute,
    /// As `Permute`, but chooses among the lanes of two vectors.
    PermuteTwo,
    /// Takes a vector, and for each byte the number of one in the same block.
    PermuteBytes,

    // Between classes.
    /// Fills a vector with an integer register, the first lane of a vector, or memory.
    Splat,
    /// The bits of the first lane, extended as the type asks.
    First,
    /// An `I64` register as the float in the first lane.
    FromInteger,
    /// The whole part of the first lane, which is a float of the type, as an `I64`.
    ToInteger,
    /// An integer with a bit for each lane of a mask.
    MaskBits,
    /// An integer that is not zero if a lane of a mask is set.
    AnyLane,
    /// A mask with no lane set.
    NoLanes,
    /// The opposite of a mask.
    Not,
    /// Replaces this lane of a vector's first block with an integer register or memory. The other
    /// blocks may become anything.
    InsertLane(u8),
    /// Replaces this block of a vector with the first block of another, or with memory.
    InsertBlock(u8),

    // On memory. Loads an integer register or a vector. A type of 8 or 16 bits is extended to lanes
    // of 32. To be stored again, such lanes must have zeros in their upper bits.
    Load,
    /// Loads only the first block. The others may become anything.
    LoadBlock,
    /// Takes a mask, and reads memory only for the lanes that are set. The others may become
    /// anything.
    LoadMasked,
    /// Takes a vector of signed indices as wide as the lanes, and perhaps a mask. The indices
    /// replace the address's own index.
    Gather,
    /// Takes an integer register or a vector.
    Store,
    /// Takes a vector, and stores it past the caches. The address is aligned to its size.
    Stream,
    /// Stores the first lane of a vector. `StoreBlock` stores one block of it.
    StoreFirst,
    StoreBlock(u8),
    /// Takes a vector and a mask.
    StoreMasked,
    /// Takes a vector, and then what `Gather` does. Later lanes win.
    Scatter,
    /// `Add`, `Swap`, or `CompareSwap` with the expected value first, on integer registers and with no
    /// ordering. It gives the old value. The type is `U32` or `U64`, and the address is aligned to it.
    Atomic(AtomicOp),
    Prefetch,
    /// Orders all accesses before it with all after it, including streaming stores.
    Fence,

    // Control. Calls the `extern "C"` function at this address with the frame. It may overwrite any
    // register but the frame's.
    Call(usize),
    Return,
    /// Compares two integer registers. If the condition holds, runs the instructions up to its
    /// `End`, which must finish with a jump or a return.
    When {
        condition: Condition,
        is_cold: bool,
    },
    End,
    /// Takes a value for each parameter of the label.
    Jump(Label),
    /// The target of forward jumps. Control never falls into it.
    Join(Label),
    /// The target of backward jumps, from as far as its `EndLoop`. It takes the initial values of
    /// the parameters.
    Loop(Label),
    EndLoop,
}

impl Op {
    pub fn is_commutative(self, ty: Type) -> bool {
        use {Condition::*, Op::*};
        matches!(self, Add | Mul | MulHigh | MulHalves | And | Or | Xor | Compare(Eq | Ne))
            || matches!(self, Min | Max) && !ty.is_float()
    }

    /// Whether a constant integer as its second operand needs no register.
    pub fn takes_immediate(self) -> bool {
        use Op::*;
        matches!(self, Add | Sub | Mul | And | Or | Xor | Shl | Shr | RotateLeft)
            || matches!(self, Compare(_) | Choose(_) | When { .. })
    }

    /// The operand that instruction sets tend to overwrite with the result.
    pub fn overwritten(self) -> usize {
        match self {
            Self::MulAdd => 2,
            Self::Choose(_) => 3,
            _ => 0,
        }
    }

    /// Whether the result must not share a register with an operand.
    pub fn needs_own_register(self) -> bool {
        self == Self::Gather
    }
}
