//! Simplifies a kernel with what a proof has shown. The result is right only for the threads that
//! the proof covers.
//!
//! ```text
//! if %2 { fault #0 }             if false { return }
//! %4 = select %3, 0, %1   =>     %4 = select false, 0, %1
//! %5 = rem %4, %0                %5 = sub %4, 0
//! ```

use crate::{
    analysis::{Claim, Claims},
    ir::{BinaryOp, Kernel, Op, Operand, Stmt, walk_mut},
};

pub fn assume(kernel: &mut Kernel, claims: &Claims) {
    let (mut at, zeros) = (0, Vec::from_iter(kernel.results.iter().map(|&ty| Operand::zero(ty))));
    walk_mut(&mut kernel.body, &mut |stmt| {
        let either = |claim: &dyn Fn(bool) -> Claim| {
            [true, false].into_iter().find(|&value| claims.contains(&claim(value)))
        };
        // A check's fault is its last statement, and the others have no bodies.
        let fault = stmt.check().map(|_| Claim::NeverFaults { at: at + stmt.body().len() });
        match stmt {
            Stmt::If { condition, .. } if fault.is_some_and(|fault| claims.contains(&fault)) => {
                *condition = Operand::flag(false);
            }
            Stmt::If { condition, .. } | Stmt::Let { op: Op::Select { condition, .. }, .. } => {
                if let Some(holds) = either(&|holds| Claim::Decided { at, holds }) {
                    *condition = Operand::flag(holds);
                }
            }
            Stmt::Let { op: Op::Binary { op: op @ BinaryOp::Rem, right, .. }, .. } => {
                if let Some(wraps) = either(&|wraps| Claim::Remainder { at, wraps }) {
                    (*op, *right) =
                        (BinaryOp::Sub, if wraps { *right } else { Operand::zero(right.ty()) });
                }
            }
            Stmt::Fault { .. } if claims.contains(&Claim::NeverFaults { at }) => {
                *stmt = Stmt::Return { values: zeros.clone() };
            }
            _ => {}
        }
        at += 1;
    });
}
