//! Replaces divisions, roots, remainders and fused products by the library's, for a device whose own
//! are not exact.
//!
//! ```text
//! %2: f32 = div %0, %1    =>     .. the device's quotient of the mantissas, corrected in integers ..
//! ```

use super::Callable;
use crate::{
    Target,
    ir::{BinaryOp, Build, Builder, Kernel, MathFn, Op, Operand, Stmt, rewrite_each},
    types::Type,
};

/// A function of the library that stands in for an operation. Those without a type take `f32`.
#[derive(Clone, Copy)]
pub enum Routine {
    Add,
    Multiply,
    MultiplyAdd(Type),
    Divide,
    SquareRoot,
    Remainder(Type),
    /// IEEE 754's, whose quotient is rounded to nearest.
    NearestRemainder(Type),
}

/// Gives the kernel of a routine. The runtime supplies this, since the compiler cannot name the
/// library's functions.
pub type Routines<'a> = &'a dyn Fn(Routine) -> Callable<'static>;

impl Routine {
    /// The routine that computes `function`, or `None` if the device's own library does.
    pub fn behind(function: MathFn, ty: Type) -> Option<Self> {
        match function {
            MathFn::OwnAdd => Some(Self::Add),
            MathFn::OwnMul => Some(Self::Multiply),
            MathFn::OwnMulAdd => Some(Self::MultiplyAdd(ty)),
            _ => None,
        }
    }

    /// Inlines the routine. Sums and products are too many for that, so they become calls of a
    /// function in the source.
    pub(super) fn call(self, ir: &mut Builder, routines: Routines, values: &[Operand]) -> Operand {
        let function = match self {
            Self::Add => MathFn::OwnAdd,
            Self::Multiply => MathFn::OwnMul,
            Self::MultiplyAdd(_) => MathFn::OwnMulAdd,
            _ => return routines(self).call(ir, &[0], &Vec::from_iter(values.chunks(1)), None)[0],
        };
        ir.op(values[0].ty(), Op::Math { function, arguments: values.into() })
    }
}

pub fn exact(kernel: &Kernel, target: Target, routines: Routines) -> Option<Kernel> {
    let Target { features, quirks, .. } = target;
    let is_inexact = |ty| match ty {
        Type::F32 => !features.exact_division || !features.subnormals,
        _ => ty == Type::F64 && quirks.rounds_f64_remainders,
    };
    // The routine for `remainder` uses `%`, so insert it first, and then replace that `%` with the
    // others.
    let plainer = replace(kernel, routines, &|ty, op| {
        let is_nearest = matches!(op, Op::Math { function: MathFn::Remainder, .. });
        (is_nearest && is_inexact(ty)).then_some(Routine::NearestRemainder(ty))
    });
    let exact = replace(plainer.as_ref().unwrap_or(kernel), routines, &|ty, op| match (op, ty) {
        (Op::Math { function: MathFn::MulAdd, .. }, Type::F64) => {
            quirks.splits_f64_fma.then_some(Routine::MultiplyAdd(ty))
        }
        _ if !is_inexact(ty) => None,
        (Op::Binary { op: BinaryOp::Rem, .. }, _) => Some(Routine::Remainder(ty)),
        (Op::Binary { op: BinaryOp::Div, .. }, Type::F32) => Some(Routine::Divide),
        (Op::Math { function: MathFn::Sqrt, .. }, Type::F32) => Some(Routine::SquareRoot),
        _ => None,
    });
    exact.or(plainer)
}

fn replace(
    kernel: &Kernel,
    routines: Routines,
    choose: &dyn Fn(Type, &Op) -> Option<Routine>,
) -> Option<Kernel> {
    let routine_for = |stmt: &Stmt| match stmt {
        Stmt::Let { result, op } => choose(result.ty, op),
        _ => None,
    };
    kernel.contains(&|stmt| routine_for(stmt).is_some()).then(|| {
        rewrite_each(kernel, &mut |to, stmt| {
            let Some(routine) = routine_for(stmt) else { return false };
            let operands = to.get_all(&stmt.operands());
            let value = routine.call(to, routines, &operands);
            to.bind(stmt.results()[0], value);
            true
        })
    })
}
