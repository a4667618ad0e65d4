//! Replaces each test for overflow by operations that a vector unit has.
//!
//! ```text
//! %2 = overflows.add %0, 1u8            %2 = lt 254u8, %0
//! %3 = overflows.add %0, %1      =>     %4 = add %0, %1
//!                                       %3 = lt %4, %0
//! ```

use crate::{
    ir::{BinaryOp, Build, Kernel, Op, Operand, Rewriter, Stmt, rewrite_each},
    types::Type,
};

pub fn overflows(kernel: &Kernel) -> Option<Kernel> {
    let is_test = |stmt: &Stmt| matches!(stmt, Stmt::Let { op: Op::Overflows { .. }, .. });
    kernel.contains(&is_test).then(|| {
        rewrite_each(kernel, &mut |to, stmt| {
            let &Stmt::Let { result, op: Op::Overflows { op, left, right } } = stmt else {
                return false;
            };
            let (left, right) = (to.get(left), to.get(right));
            let overflows = match safe_range(op, left, right) {
                Some((value, range)) => is_outside(to, value, range),
                None => of_variables(to, op, left, right),
            };
            to.bind(result, overflows);
            true
        })
    })
}

/// If one operand is a constant, gives the other and the range in which it causes no overflow.
fn safe_range(op: BinaryOp, left: Operand, right: Operand) -> Option<(Operand, [i128; 2])> {
    use BinaryOp::*;
    let (least, greatest) = left.ty().limits();
    let (value, constant) = match (left.known(), right.known()) {
        (_, Some(constant)) => (left, constant),
        (Some(from), _) if op == Sub => return Some((right, [from - greatest, from - least])),
        (constant, _) => (right, constant?),
    };
    let range = match (op, constant) {
        (Add, _) => [least - constant, greatest - constant],
        (Sub, _) => [least + constant, greatest + constant],
        (_, 0) => [least, greatest],
        (_, 1..) => [least / constant, greatest / constant],
        _ => [greatest / constant, least / constant],
    };
    Some((value, range))
}

fn is_outside(to: &mut Rewriter, value: Operand, [low, high]: [i128; 2]) -> Operand {
    let (ty, mut is_outside) = (value.ty(), Operand::flag(false));
    if low > ty.limits().0 {
        is_outside = to.binary(BinaryOp::Lt, value, Operand::integer(ty, low));
    }
    if high < ty.limits().1 {
        let is_above = to.binary(BinaryOp::Lt, Operand::integer(ty, high), value);
        is_outside = to.binary(BinaryOp::Or, is_outside, is_above);
    }
    is_outside
}

fn of_variables(to: &mut Rewriter, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    use BinaryOp::*;
    let (ty, wrapped) = (left.ty(), to.binary(op, left, right));
    match (op, ty.is_signed()) {
        (Add, false) => to.binary(Lt, wrapped, left),
        (Sub, false) => to.binary(Lt, left, right),
        (Add | Sub, true) => {
            // It overflows if the right operand leads away from zero, and yet the result's sign
            // differs from the left's.
            let turned = to.binary(Xor, wrapped, left);
            let away = to.binary(Xor, right, if op == Add { wrapped } else { left });
            let both = to.and(turned, away);
            to.by(Lt, both, 0)
        }
        (_, is_signed) if ty.bits() == 64 => {
            let upper = to.binary(MulHigh, left, right);
            let sign = if is_signed { to.by(Shr, wrapped, 63) } else { Operand::zero(ty) };
            to.binary(Ne, upper, sign)
        }
        (_, is_signed) => {
            let wide = if ty.bits() == 32 { Type::I64 } else { Type::I32 };
            let wide = if is_signed { wide } else { wide.unsigned() };
            let [left, right, wrapped] = [left, right, wrapped].map(|own| to.cast(own, wide));
            let exact = to.binary(Mul, left, right);
            to.binary(Ne, exact, wrapped)
        }
    }
}
