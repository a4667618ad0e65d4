//! Replaces `/`, `sqrt` and `%` of `f32` by the library's, for a device whose own are not exact.
//!
//! ```text
//! %2: f32 = div %0, %1    =>     .. the device's quotient of the mantissas, corrected in integers ..
//! ```

use super::Callable;
use crate::compiler::{
    ir::{BinaryOp, Kernel, MathFn, Op, Stmt, rewrite_each},
    types::Type,
};

pub(crate) struct ExactArithmetic<T> {
    pub divide: T,
    pub square_root: T,
    pub remainder: T,
}

impl<T> ExactArithmetic<T> {
    fn replacing(&self, stmt: &Stmt) -> Option<&T> {
        match stmt {
            Stmt::Let { result, op } if result.ty == Type::F32 => match op {
                Op::Binary { op: BinaryOp::Div, .. } => Some(&self.divide),
                Op::Binary { op: BinaryOp::Rem, .. } => Some(&self.remainder),
                Op::Math { function: MathFn::Sqrt, .. } => Some(&self.square_root),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Whether [`exact`] would change anything.
pub(crate) fn is_inexact(kernel: &Kernel) -> bool {
    let any = ExactArithmetic { divide: (), square_root: (), remainder: () };
    kernel.contains(&|stmt| any.replacing(stmt).is_some())
}

pub(crate) fn exact(kernel: &Kernel, functions: &ExactArithmetic<Callable>) -> Kernel {
    rewrite_each(kernel, &mut |to, stmt| {
        let Some(function) = functions.replacing(stmt) else { return false };
        let operands = to.get_all(&stmt.operands());
        let values = function.call(to, &[0], &Vec::from_iter(operands.chunks(1)), None);
        to.bind_all(stmt.results(), &values);
        true
    })
}
