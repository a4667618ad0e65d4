//! Operations whose result is a constant or one of their own operands.

use super::{BinaryOp, Op, Operand, evaluate};
use crate::types::{Scalar, Type};

/// The result of `op`, which is a `ty`, if nothing need be computed for it.
pub fn fold(ty: Type, op: &Op) -> Option<Operand> {
    match *op {
        Op::Select { condition, then, otherwise } => match condition.known() {
            Some(0) => Some(otherwise),
            Some(_) => Some(then),
            None => (then == otherwise).then_some(then),
        },
        Op::Cast { value } if value.ty() == ty => Some(value),
        Op::Reinterpret { value: Operand::Constant(value) } => {
            Some(Operand::Constant(Scalar::new(ty, value.bits)))
        }
        Op::Lookup { ref table, index } => {
            let bits = table.0.get(index.known()? as usize)?;
            Some(Operand::Constant(Scalar::new(ty, *bits)))
        }
        Op::Math { function, .. } if !function.is_exact() => None,
        Op::Binary { op: binary, left, right } | Op::NoWrap { op: binary, left, right } => {
            computed(ty, op).or_else(|| match left.ty().is_float() {
                true => float_identity(binary, left, right),
                false => integer_identity(binary, left, right),
            })
        }
        Op::Overflows { op: binary, left, right } => computed(ty, op)
            .or_else(|| integer_identity(binary, left, right).map(|_| Operand::flag(false))),
        _ => computed(ty, op),
    }
}

/// Computes an operation on constants, unless it gives a NaN. Each device chooses the bits of its
/// NaNs, so those are left to it.
fn computed(ty: Type, op: &Op) -> Option<Operand> {
    let value = evaluate::constant(op, ty)?;
    (!ty.is_float() || !value.float().is_nan()).then_some(Operand::Constant(value))
}

fn float_identity(op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
    let is = |operand: Operand, value| operand == Operand::float(operand.ty(), value);
    match op {
        // Adding a positive zero would change a negative one.
        BinaryOp::Add if is(left, -0.0) => Some(right),
        BinaryOp::Add if is(right, -0.0) => Some(left),
        BinaryOp::Sub if is(right, 0.0) => Some(left),
        BinaryOp::Mul if is(left, 1.0) => Some(right),
        BinaryOp::Mul | BinaryOp::Div if is(right, 1.0) => Some(left),
        _ => None,
    }
}

fn integer_identity(op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
    use BinaryOp::*;
    let (ty, is_same) = (left.ty(), left == right);
    let (least, greatest) = ty.limits();
    let ones = if ty.is_signed() { -1 } else { greatest };
    Some(match (op, left.known(), right.known()) {
        (Add | Sub | Or | Xor | Shl | Shr, _, Some(0))
        | (Mul | Div, _, Some(1))
        | (Mul | And | Shl | Shr, Some(0), _) => left,
        (Add | Or | Xor, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => right,
        (And, _, Some(all)) | (Or, Some(all), _) if all == ones => left,
        (And, Some(all), _) | (Or, _, Some(all)) if all == ones => right,
        (And | Or, ..) if is_same => left,
        (Sub | Xor, ..) if is_same => Operand::zero(ty),
        (Rem, _, Some(1)) => Operand::zero(ty),
        (Eq | Le | Ge, ..) if is_same => Operand::flag(true),
        (Ne | Lt | Gt, ..) if is_same => Operand::flag(false),
        (Le, Some(end), _) | (Ge, _, Some(end)) if end == least => Operand::flag(true),
        (Gt, Some(end), _) | (Lt, _, Some(end)) if end == least => Operand::flag(false),
        _ => return None,
    })
}
