//! The typed IR: scalars, private variables, memory and structured control flow with labelled exits.
//!
//! A temporary is assigned in one place and may be read wherever that assignment has run. Every
//! operation is total; what Rust checks is a [`Stmt::Fault`] before it.

use super::{
    image::ImageOp,
    types::{Scalar, Type},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Temp(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Temp(Temp, Type),
    Constant(Scalar),
}

impl Operand {
    pub fn ty(self) -> Type {
        match self {
            Self::Temp(_, ty) => ty,
            Self::Constant(value) => value.ty,
        }
    }

    pub fn integer(ty: Type, value: i128) -> Self {
        Self::Constant(Scalar::new(ty, value as u64))
    }

    pub fn size(value: usize) -> Self {
        Self::integer(Type::U64, value as i128)
    }

    pub fn flag(value: bool) -> Self {
        Self::integer(Type::Bool, value.into())
    }

    /// The value, if this is a constant integer or `bool`.
    pub fn known(self) -> Option<i128> {
        match self {
            Self::Constant(value) if !value.ty.is_float() => Some(value.integer()),
            _ => None,
        }
    }
}

/// A private array of scalars. Most have one element.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub ty: Type,
    pub len: usize,
    /// The bits of each element, if it is a constant table.
    pub table: Option<Vec<u64>>,
}

impl Variable {
    pub fn is_scalar(&self) -> bool {
        self.len <= 1 && self.table.is_none()
    }
}

/// Memory that is addressed in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    /// The memory of the kernel's parameter with this number. For `&T`, the one element.
    Parameter(u16),
    /// The fixed shared array with this number.
    Shared(u16),
}

/// A fixed shared array, as the source declares it.
#[derive(Clone, Debug)]
pub(crate) struct SharedArray {
    pub element_bytes: usize,
    pub extent: Vec<usize>,
    pub origin: Origin,
}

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the product of two 64-bit integers.
    MulHigh,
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
    pub(crate) fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// The result before it wraps, of an operation on two integers of type `ty`.
    pub(crate) fn fold(self, ty: Type, a: i128, b: i128) -> Option<i128> {
        use BinaryOp::*;
        let count = b as u32 % ty.bits();
        Some(match self {
            Add => a + b,
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            MulHigh => return None,
            Div => a.checked_div(b)?,
            Rem => a.checked_rem(b)?,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << count,
            Shr => a >> count,
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            Lt => (a < b).into(),
            Le => (a <= b).into(),
            Gt => (a > b).into(),
            Ge => (a >= b).into(),
        })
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coordinate {
    /// An element kernel's index.
    Index,
    Thread,
    Block,
    ThreadsInBlock,
    BlocksInGrid,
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

/// What computes a temporary from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// As Rust's `as`.
    Cast,
    Reinterpret,
    /// The second operand if the first is true, or else the third.
    Select,
    Math(&'static str),
    /// The launch's argument bytes at this offset.
    Argument(usize),
    /// With its axis, of three.
    Coordinate(Coordinate, usize),
    WarpSize,
    WarpIndex,
    /// Takes an index.
    Get(Var),
    /// Takes a byte offset.
    Load(Space),
    /// Takes a byte offset, then for `CompareSwap` the expected value, then the new one.
    Atomic(AtomicOp, Space),
    /// With the number of the kernel's parameter.
    Image(ImageOp, u16),
    /// Takes a `u32` and a lane that exists.
    Shuffle(Origin),
    Vote(Vote, Origin),
    /// A barrier that counts the threads whose operand is true.
    BarrierCount(Origin),
}

impl Op {
    /// Whether it must run even if its result is unused.
    pub fn has_effect(self) -> bool {
        matches!(self, Self::Atomic(..) | Self::Image(ImageOp::Write, _) | Self::BarrierCount(_))
    }
}

/// A line of the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub file: &'static str,
    pub line: u32,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

pub(crate) type Operands = smallvec::SmallVec<[Operand; 3]>;

#[derive(Clone, Debug)]
pub(crate) enum Stmt {
    Let(Temp, Type, Op, Operands),
    /// With an index and a value.
    Set(Var, Operand, Operand),
    /// With a byte offset and a value.
    Store(Space, Operand, Operand),
    /// Sets the scalar with this number of an element kernel's result.
    Yield(usize, Operand),
    If(Operand, Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    /// Repeats until an exit. The flag says that it ends whatever the body reads from memory.
    Loop(bool, Vec<Stmt>),
    /// Goes to the end of the enclosing block with this label.
    Exit(Label),
    Barrier(Origin),
    /// Where threads that faulted wait for the rest of their block, so that all end together. It is
    /// for devices on which a thread that ends would leave a barrier waiting.
    Checkpoint,
    WarpBarrier(Origin),
    Fence(FenceScope),
    /// Reports the message with this number and ends the thread.
    Fault(u32, Vec<Operand>),
    Print(u32, Vec<Operand>),
    /// Where the next access to memory is. Only a program that is lowered for checking has these.
    Line(Origin),
}

impl Stmt {
    pub fn body(&self) -> &[Stmt] {
        match self {
            Self::If(_, body) | Self::Block(_, body) | Self::Loop(_, body) => body,
            _ => &[],
        }
    }

    pub fn body_mut(&mut self) -> Option<&mut Vec<Stmt>> {
        match self {
            Self::If(_, body) | Self::Block(_, body) | Self::Loop(_, body) => Some(body),
            _ => None,
        }
    }

    /// What the statement itself reads, not counting its body.
    #[inline(never)]
    pub fn operands(&self) -> Operands {
        match self {
            Self::Let(.., operands) => Operands::from_slice(operands),
            Self::Set(_, at, value) | Self::Store(_, at, value) => {
                Operands::from_slice(&[*at, *value])
            }
            Self::Yield(_, value) | Self::If(value, _) => Operands::from_slice(&[*value]),
            Self::Fault(_, values) | Self::Print(_, values) => Operands::from_slice(values),
            _ => Operands::new(),
        }
    }

    /// Whether all threads of a block meet here.
    pub fn is_barrier(&self) -> bool {
        matches!(self, Self::Barrier(_) | Self::Let(_, _, Op::BarrierCount(_), _))
    }

    /// Whether it is or holds a barrier or a checkpoint.
    pub fn waits(&self) -> bool {
        self.contains(&|inner| inner.is_barrier() || matches!(inner, Self::Checkpoint))
    }

    /// Whether `test` holds for this statement or one inside it.
    pub fn contains(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.body().iter().any(|inner| inner.contains(test))
    }
}

/// Visits every statement, each before those inside it.
pub(crate) fn walk<'a>(body: &'a [Stmt], visit: &mut dyn FnMut(&'a Stmt)) {
    for stmt in body {
        visit(stmt);
        walk(stmt.body(), visit);
    }
}
