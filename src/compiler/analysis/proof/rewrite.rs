//! The kernel as it is where claims hold.

use super::{Claim, Claims};
use crate::compiler::ir::{BinaryOp, Op, Operand, Stmt};
use smallvec::smallvec;

pub(super) fn body(original: &[Stmt], claims: &Claims) -> Vec<Stmt> {
    let decided = |condition: Operand| match condition {
        Operand::Temp(temp, _) => {
            [true, false].into_iter().find(|&value| claims.contains(&Claim::Decided(temp, value)))
        }
        Operand::Constant(_) => None,
    };
    let mut kept = Vec::new();
    for stmt in original {
        match stmt {
            Stmt::If(condition, inner) => match decided(*condition) {
                Some(true) => kept.extend(body(inner, claims)),
                Some(false) => {}
                None => kept.push(Stmt::If(*condition, body(inner, claims))),
            },
            Stmt::Block(label, inner) => kept.push(Stmt::Block(*label, body(inner, claims))),
            Stmt::Loop(is_counted, inner) => {
                kept.push(Stmt::Loop(*is_counted, body(inner, claims)))
            }
            Stmt::Fault(message, _) if claims.contains(&Claim::NeverFaults(*message)) => {}
            // They are placed anew for the faults that are left.
            Stmt::Checkpoint => {}
            &Stmt::Let(temp, ty, op, ref operands) => {
                let has_remainder = |wraps| claims.contains(&Claim::Remainder { of: temp, wraps });
                let (op, operands) = match (op, &**operands) {
                    (Op::Select, &[condition, yes, no]) if let Some(holds) = decided(condition) => {
                        (Op::Cast, smallvec![if holds { yes } else { no }])
                    }
                    (_, &[a, _]) if has_remainder(false) => (Op::Cast, smallvec![a]),
                    _ if has_remainder(true) => (Op::Binary(BinaryOp::Sub), operands.clone()),
                    _ => (op, operands.clone()),
                };
                kept.push(Stmt::Let(temp, ty, op, operands));
            }
            _ => kept.push(stmt.clone()),
        }
        if matches!(kept.last(), Some(Stmt::Exit(_) | Stmt::Fault(..))) {
            break;
        }
    }
    kept
}
