//! Quotients and remainders of integers. The code does not trap even for a divisor of 0, so it is
//! safe to move it out of a loop or a branch.

use super::{Gang, Held, Parts, arithmetic::wrapped, gang::lane_type};
use crate::{
    ir::{BinaryOp, Operand},
    machine::{Assembly, Class, Condition, Op, Rounding, Value},
    types::Type,
};

impl Gang<'_> {
    pub(super) fn divide(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Held {
        let (ty, known) =
            (left.ty(), right.known().map(|own| own.unsigned_abs() as u64).filter(|&own| own != 0));
        let compute =
            |code: &mut Assembly, own: &[Value]| divided(code, op, ty, [own[0], own[1]], known);
        if self.is_uniform || known.is_some() || ty.bits() < 64 {
            return self.each_part(&[left, right], &compute);
        }
        let operands = self.typed(&[left, right]);
        self.each_lane(&operands, Some(ty), &mut |code, own| Some(compute(code, own)))
            .expect("it has a result")
    }
}

/// Divides the absolute values, and then restores the sign. `known` is the divisor's absolute
/// value, if that is a constant.
fn divided(
    code: &mut Assembly,
    op: BinaryOp,
    ty: Type,
    operands: [Value; 2],
    known: Option<u64>,
) -> Value {
    let bits = lane_type(ty).unsigned();
    let signed = if code.class(operands[0]) == Class::Integer { Type::I64 } else { bits.signed() };
    let with_sign = |code: &mut Assembly, value, signs: Option<Value>| {
        let Some(signs) = signs else { return value };
        let flipped = code.op(Op::Xor, signed, &[value, signs]);
        code.op(Op::Sub, signed, &[flipped, signs])
    };
    let [own, other] = operands.map(|own| {
        ty.is_signed().then(|| code.by(Op::Shr, signed, own, (signed.bits() - 1).into()))
    });
    let dividend = with_sign(code, operands[0], own);
    let divisor = match known {
        Some(size) => code.like(dividend, bits, size),
        None => with_sign(code, operands[1], other),
    };
    let size = match (op, known) {
        (BinaryOp::Rem, Some(size)) if size.is_power_of_two() => {
            code.by(Op::And, bits, dividend, size - 1)
        }
        _ => {
            let quotient = quotient(code, bits, dividend, divisor, known);
            let whole = code.op(Op::Mul, bits, &[quotient, divisor]);
            if op == BinaryOp::Div { quotient } else { code.op(Op::Sub, bits, &[dividend, whole]) }
        }
    };
    let signs = own.zip(other).map(|(own, other)| {
        if op == BinaryOp::Div { code.op(Op::Xor, signed, &[own, other]) } else { own }
    });
    let result = with_sign(code, size, signs);
    if ty.is_signed() { wrapped(code, ty, result) } else { result }
}

/// An unsigned division.
fn quotient(
    code: &mut Assembly,
    ty: Type,
    dividend: Value,
    divisor: Value,
    known: Option<u64>,
) -> Value {
    let is_vector = code.class(dividend) != Class::Integer;
    match known {
        Some(size) if size.is_power_of_two() => code.by(Op::Shr, ty, dividend, size.ilog2().into()),
        // Multiply by Granlund and Montgomery's reciprocal. It has one bit too many for the type,
        // and the subtraction and halving stand for that bit.
        Some(size) => {
            let excess = (2_u128 << size.ilog2()) - u128::from(size);
            let factor = ((excess << ty.bits()) / u128::from(size) + 1) as u64;
            let factor = code.like(dividend, ty, factor);
            let high = code.op(Op::MulHigh, ty, &[dividend, factor]);
            let rest = code.op(Op::Sub, ty, &[dividend, high]);
            let half = code.by(Op::Shr, ty, rest, 1);
            let sum = code.op(Op::Add, ty, &[half, high]);
            code.by(Op::Shr, ty, sum, size.ilog2().into())
        }
        // Vectors have no integer division, so divide as `f64`. Its 53 bits are enough that no
        // quotient of 32-bit integers is rounded up to the next whole number.
        None if is_vector => {
            const MIDDLE: u64 = 1 << 31;
            let signed = [dividend, divisor].map(|own| code.by(Op::Xor, ty, own, MIDDLE));
            let middle = code.float(Type::F64, MIDDLE as f64);
            let halves = Parts::from_iter([false, true].map(|is_upper| {
                let doubles = signed.map(|own| {
                    let double =
                        code.op(Op::Widen { from: Type::I32, is_upper }, Type::F64, &[own]);
                    code.op(Op::Add, Type::F64, &[double, middle])
                });
                let quotient = code.op(Op::Div, Type::F64, &doubles);
                let whole = code.op(Op::Round(Rounding::Down), Type::F64, &[quotient]);
                code.op(Op::Sub, Type::F64, &[whole, middle])
            }));
            let signed = code.op(Op::Narrow, Type::I32, &halves);
            code.by(Op::Xor, ty, signed, MIDDLE)
        }
        None => {
            // A divisor that was proved not to wrap may wrap after all, once this has moved out of
            // the branch that the proof relied on. So cut it to its type before the test for zero.
            let divisor = code.op(Op::Extend, ty, &[divisor]);
            let (is_zero, one) =
                (code.by(Op::Compare(Condition::Eq), Type::U64, divisor, 0), code.integer(1));
            let divisor = code.select(ty, is_zero, one, divisor);
            code.op(Op::Div, ty, &[dividend, divisor])
        }
    }
}
