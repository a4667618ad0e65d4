//! The IR: typed scalars in static single assignment, under structured control flow.
//!
//! These are its rules, which `verify` checks in tests.
//!
//! - A [`Temp`] is defined once. It is in scope for the rest of the list of statements that defines
//!   it, so every definition dominates its uses. A [`Var`] is likewise in scope from its `Declare`.
//! - Values leave a [`Block`] only as its results, and go round a [`Loop`] only as its parameters.
//!   A `Jump` names an enclosing block or loop, and has one value of the right type for each.
//! - The body of a kernel, block or loop ends in a statement that control does not pass. Nothing
//!   follows such a statement.
//! - No operation faults. What Rust checks is an `If` with a `Fault` before the operation, and
//!   [`Effect`] says which operations rely on that.

mod build;
mod builder;
mod control;
mod effect;
pub mod evaluate;
mod fold;
mod math;
mod memory;
mod op;
mod peephole;
mod print;
mod rewrite;
mod stmt;
mod tensor;
#[cfg(feature = "testing")]
mod verify;

pub use build::Build;
pub use builder::Builder;
pub use control::Local;
pub use effect::Effect;
pub use fold::fold;
pub use math::MathFn;
pub use math::{greater, lesser};
pub use memory::{Access, KnownBits, Sharing, Space, Table, Variable};
pub use op::{AtomicOp, BinaryOp, Coordinate, FenceScope, UnaryOp, Vote};
pub use op::{Native, Op, Sampling};
pub use rewrite::{Hook, Plain, Rewriter, rewrite, rewrite_each};
pub use stmt::{Block, Loop, LoopKind, Stmt, size, walk, walk_mut};
pub use tensor::Tensor;
#[cfg(feature = "linear")]
pub use tensor::TensorInput;
pub use tensor::TensorOp;
#[cfg(feature = "testing")]
pub use verify::verify;

use super::types::{Scalar, Type};

/// What one thread does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    pub body: Vec<Stmt>,
    /// The types of the scalars that it returns.
    pub results: Vec<Type>,
    pub variables: Vec<Variable>,
    /// The size of [`Space::Workspace`].
    pub workspace_bytes: usize,
}

impl Kernel {
    /// Whether `test` holds for any statement.
    pub fn contains(&self, test: &dyn Fn(&Stmt) -> bool) -> bool {
        self.body.iter().any(|stmt| stmt.contains(test))
    }

    pub fn variable(&self, var: Var) -> Variable {
        self.variables[var.0 as usize]
    }
}

/// A scalar that is defined once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Temp {
    pub id: u32,
    pub ty: Type,
}

/// The number of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub u32);

/// The name of a block or loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Temp(Temp),
    Constant(Scalar),
}

pub type Operands = smallvec::SmallVec<[Operand; 3]>;

impl Operand {
    pub fn ty(self) -> Type {
        match self {
            Self::Temp(temp) => temp.ty,
            Self::Constant(value) => value.ty,
        }
    }

    /// As many of the low bits of `value` as the type has.
    pub fn integer(ty: Type, value: i128) -> Self {
        Self::Constant(Scalar::new(ty, value as u64))
    }

    /// The nearest `f32` or `f64`.
    pub fn float(ty: Type, value: f64) -> Self {
        let bits = if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
        Self::Constant(Scalar::new(ty, bits))
    }

    pub fn zero(ty: Type) -> Self {
        Self::integer(ty, 0)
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

    pub fn temp(self) -> Option<Temp> {
        if let Self::Temp(temp) = self { Some(temp) } else { None }
    }
}

impl From<Temp> for Operand {
    fn from(temp: Temp) -> Self {
        Self::Temp(temp)
    }
}

/// A line of the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub file: &'static str,
    pub line: u32,
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
