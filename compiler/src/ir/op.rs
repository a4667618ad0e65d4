//! The operations that define a temporary.

use super::{Access, MathFn, Operand, Operands, Origin, Table, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Neg,
    Not,
    /// The counts are `u32`, and take a `u32` or `u64`.
    CountOnes,
    LeadingZeros,
    /// Between the bits of an IEEE half, as a `u16`, and `f32`.
    FromHalf,
    ToHalf,
    /// Returns its `u32` operand unchanged, but hides the value from the device's optimiser.
    Opaque,
}

/// Integers wrap, and floats round to nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the product of two 64-bit integers.
    MulHigh,
    /// An integer divisor is not zero, and the quotient fits.
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// The count has any integer type, and wraps at the width.
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }
}

/// Each returns the old value. `Add` takes floats too; the rest take integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Swap,
    CompareSwap,
}

/// Where a thread is in the launch that the user asked for, as a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinate {
    /// An element kernel's index.
    Index,
    Thread,
    Block,
    ThreadsInBlock,
    BlocksInGrid,
}

/// Where a thread is in the grid that the driver runs, as a `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Native {
    Thread,
    Threads,
    Block,
    Blocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FenceScope {
    Block,
    Device,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vote {
    Any,
    All,
    /// A `u64` with a bit for each lane.
    Ballot,
    /// Takes a `u32`. A `u64` with a bit for each lane whose lowest byte is the same as this lane's.
    SameByte,
}

/// How an image is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sampling {
    /// At an index that is in bounds.
    Exact,
    /// Interpolated by the hardware, at coordinates that count pixels.
    Clamped,
    /// Likewise, at coordinates of which the image spans 0 to 1.
    Repeated,
}

/// The type of the result is that of the temporary which it defines. An `axis` is one of three, the
/// slowest first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Op {
    Unary { op: UnaryOp, value: Operand },
    Binary { op: BinaryOp, left: Operand, right: Operand },
    /// A sum, difference or product of signed integers that is known to fit.
    NoWrap { op: BinaryOp, left: Operand, right: Operand },
    /// Whether the sum, difference or product of two integers does not fit their type. It is a `bool`.
    Overflows { op: BinaryOp, left: Operand, right: Operand },
    /// As Rust's `as`.
    Cast { value: Operand },
    /// The whole part of a float, as an integer that is known to hold it.
    Truncate { value: Operand },
    /// Between a float and an integer with the same bits.
    Reinterpret { value: Operand },
    Select { condition: Operand, then: Operand, otherwise: Operand },
    Math { function: MathFn, arguments: Operands },
    /// The scalar at this byte of the launch's words.
    Argument { offset: usize },
    Coordinate { which: Coordinate, axis: usize },
    Native { which: Native, axis: usize },
    WarpSize,
    WarpIndex,
    /// Which lane of a CPU's gang this is, as a `u64`.
    Lane,
    Get { var: Var, index: Operand },
    Lookup { table: Table, index: Operand },
    Load { access: Access },
    /// Only `CompareSwap` has an `expected` value.
    Atomic { op: AtomicOp, access: Access, expected: Option<Operand>, value: Operand },
    /// `image` is the number of a parameter.
    ReadPixel { image: u16, channel: u8, sampling: Sampling, at: Operands },
    /// The `u32` of a lane that exists.
    Shuffle { value: Operand, lane: Operand, origin: Origin },
    Vote { vote: Vote, value: Operand, origin: Origin },
    /// A barrier that counts the threads for which something holds.
    BarrierCount { holds: Operand, origin: Origin },
    /// Starts a message, and says whether the thread is to [`Put`](super::Stmt::Put) its words. For
    /// a print, `printed` is the number of words. Otherwise the message belongs to the `Fault` that
    /// follows.
    Open { message: u32, printed: Option<Operand> },
}

/// The body of a function that visits each operand, through a shared or a mutable reference.
macro_rules! visit_operands {
    ($op:expr, $visit:ident) => {
        match $op {
            Op::Unary { value, .. }
            | Op::Cast { value }
            | Op::Truncate { value }
            | Op::Reinterpret { value }
            | Op::Get { index: value, .. }
            | Op::Lookup { index: value, .. }
            | Op::Load { access: Access { offset: value, .. } }
            | Op::Vote { value, .. }
            | Op::Open { printed: Some(value), .. }
            | Op::BarrierCount { holds: value, .. } => $visit(value),
            Op::Binary { left, right, .. }
            | Op::NoWrap { left, right, .. }
            | Op::Overflows { left, right, .. }
            | Op::Shuffle { value: left, lane: right, .. } => {
                $visit(left);
                $visit(right);
            }
            Op::Select { condition, then, otherwise } => {
                $visit(condition);
                $visit(then);
                $visit(otherwise);
            }
            Op::Math { arguments, .. } | Op::ReadPixel { at: arguments, .. } => {
                for argument in arguments {
                    $visit(argument);
                }
            }
            Op::Atomic { access: Access { offset, .. }, expected, value, .. } => {
                $visit(offset);
                if let Some(expected) = expected {
                    $visit(expected);
                }
                $visit(value);
            }
            Op::Argument { .. }
            | Op::Open { printed: None, .. }
            | Op::Coordinate { .. }
            | Op::Native { .. }
            | Op::WarpSize
            | Op::WarpIndex
            | Op::Lane => {}
        }
    };
}

impl Op {
    /// In the order of the fields.
    pub fn operands(&self) -> Operands {
        let mut operands = Operands::new();
        self.each_operand(&mut |operand| operands.push(*operand));
        operands
    }

    pub fn each_operand(&self, visit: &mut dyn FnMut(&Operand)) {
        visit_operands!(self, visit)
    }

    pub fn each_operand_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        visit_operands!(self, visit)
    }

    /// The same operation on what `change` makes of each operand.
    pub fn map(&self, change: &dyn Fn(Operand) -> Operand) -> Self {
        let mut op = self.clone();
        op.each_operand_mut(&mut |operand| *operand = change(*operand));
        op
    }
}
