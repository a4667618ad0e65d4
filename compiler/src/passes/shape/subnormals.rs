//! Keeps subnormal `f32` values on a device that flushes them to zero, as operands or as results.
//!
//! Sums and products become the library's. The other operations need only a look at the bits.
//!
//! ```text
//!                               %2 = select (%0 is subnormal), a normal number of its sign, %0
//! %1: f32 = floor %0     =>     %1: f32 = floor %2
//! ```
//!
//! It follows `legalise`, which makes some of these operations, and has ordered the zeros of a minimum.

use super::{Routine, Routines};
use crate::{
    ir::{BinaryOp, Build, Builder, Kernel, MathFn, Op, Operand, Stmt, UnaryOp, rewrite_each},
    types::Type,
};

const SIGN: usize = 1 << 31;
const MAGNITUDE: usize = SIGN - 1;
const EXPONENT: usize = f32::INFINITY.to_bits() as usize;
const LEAST_NORMAL: usize = f32::MIN_POSITIVE.to_bits() as usize;
const LEAST_SUBNORMAL: f64 = f32::from_bits(1) as f64;

pub fn subnormals(kernel: &Kernel, routines: Routines) -> Kernel {
    rewrite_each(kernel, &mut |to, stmt| {
        let Stmt::Let { result, op } = to.mapped(stmt) else { return false };
        let value = match op {
            Op::Cast { value } if (value.ty(), result.ty) == (Type::F64, Type::F32) => {
                Some(narrowed(to, value))
            }
            _ if op.operands().first().is_some_and(|first| first.ty() == Type::F32) => {
                replace(to, routines, result.ty, &op)
            }
            _ => None,
        };
        value.map(|value| to.bind(result, value)).is_some()
    })
}

/// The replacement for an operation on `f32`, or `None` if it needs none.
fn replace(ir: &mut Builder, routines: Routines, ty: Type, op: &Op) -> Option<Operand> {
    use {BinaryOp::*, MathFn::*};
    Some(match *op {
        Op::Cast { value } if ty == Type::F64 => widened(ir, value),
        Op::Unary { op: UnaryOp::Neg, value } => with_bits(ir, value, Xor, SIGN),
        Op::Binary { op, left, right } => match op {
            Add => Routine::Add.call(ir, routines, &[left, right]),
            Sub => {
                let right = with_bits(ir, right, Xor, SIGN);
                Routine::Add.call(ir, routines, &[left, right])
            }
            Mul => Routine::Multiply.call(ir, routines, &[left, right]),
            _ if op.is_comparison() => compare(ir, op, left, right),
            _ => return None,
        },
        Op::Math { function, ref arguments } => match (function, &arguments[..]) {
            (MulAdd, _) => Routine::MultiplyAdd(ty).call(ir, routines, arguments),
            (Abs, &[value]) => with_bits(ir, value, And, MAGNITUDE),
            (CopySign, &[value, model]) => {
                let (size, sign) = (masked(ir, value, MAGNITUDE), masked(ir, model, SIGN));
                let bits = ir.binary(Or, size, sign);
                ir.reinterpret(bits, ty)
            }
            (Min | Max, &[a, b]) => {
                let is_better = compare(ir, if function == Min { Lt } else { Gt }, a, b);
                let is_unopposed = ir.binary(Ne, b, b);
                let wins = ir.binary(Or, is_better, is_unopposed);
                ir.select(wins, a, b)
            }
            (Floor | Ceil | Round | RoundTiesEven | Trunc, &[value]) => {
                let is_tiny = is_tiny(ir, value);
                let arguments = [raised(ir, is_tiny, value)][..].into();
                ir.op(ty, Op::Math { function, arguments })
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn masked(ir: &mut Builder, value: Operand, mask: usize) -> Operand {
    let bits = ir.reinterpret(value, Type::U32);
    ir.by(BinaryOp::And, bits, mask)
}

fn with_bits(ir: &mut Builder, value: Operand, op: BinaryOp, mask: usize) -> Operand {
    let bits = ir.reinterpret(value, Type::U32);
    let changed = ir.by(op, bits, mask);
    ir.reinterpret(changed, Type::F32)
}

/// Whether it is zero or subnormal.
fn is_tiny(ir: &mut Builder, value: Operand) -> Operand {
    let exponent = masked(ir, value, EXPONENT);
    ir.by(BinaryOp::Eq, exponent, 0)
}

/// Where `is_tiny` holds, moves a subnormal number among the least normal ones. That keeps the order.
fn raised(ir: &mut Builder, is_tiny: Operand, value: Operand) -> Operand {
    let size = masked(ir, value, MAGNITUDE);
    let is_no_zero = ir.by(BinaryOp::Ne, size, 0);
    let (is_subnormal, normal) =
        (ir.and(is_tiny, is_no_zero), with_bits(ir, value, BinaryOp::Or, LEAST_NORMAL));
    ir.select(is_subnormal, normal, value)
}

/// Compares two `f32`. Flushing can change the result only if both are tiny, so only then are they
/// raised.
fn compare(ir: &mut Builder, op: BinaryOp, left: Operand, right: Operand) -> Operand {
    let [first, second] = [left, right].map(|own| is_tiny(ir, own));
    let are_tiny = ir.and(first, second);
    let [left, right] = [left, right].map(|own| raised(ir, are_tiny, own));
    ir.binary(op, left, right)
}

fn widened(ir: &mut Builder, value: Operand) -> Operand {
    let (is_tiny, size, sign) =
        (is_tiny(ir, value), masked(ir, value, MAGNITUDE), masked(ir, value, SIGN));
    let (steps, is_negative) = (ir.cast(size, Type::F64), ir.by(BinaryOp::Ne, sign, 0));
    let [down, up] = [-LEAST_SUBNORMAL, LEAST_SUBNORMAL].map(|own| Operand::float(Type::F64, own));
    let step = ir.select(is_negative, down, up);
    let (tiny, usual) = (ir.binary(BinaryOp::Mul, steps, step), ir.cast(value, Type::F64));
    ir.select(is_tiny, tiny, usual)
}

/// Converts an `f64` to `f32` without flushing. Adding 2^52 times the least subnormal `f32` rounds
/// a tiny value to a multiple of that, and leaves the multiple in the sum's low bits.
fn narrowed(ir: &mut Builder, value: Operand) -> Operand {
    let size = ir.op(Type::F64, Op::Math { function: MathFn::Abs, arguments: [value][..].into() });
    let [limit, rounder] = [f32::MIN_POSITIVE.into(), LEAST_SUBNORMAL / f64::EPSILON]
        .map(|own| Operand::float(Type::F64, own));
    let (is_tiny, sum) =
        (ir.binary(BinaryOp::Lt, size, limit), ir.binary(BinaryOp::Add, size, rounder));
    let [sum, bits] = [sum, value].map(|own| ir.reinterpret(own, Type::U64));
    let top = ir.by(BinaryOp::Shr, bits, 32);
    let [steps, top] = [sum, top].map(|own| ir.cast(own, Type::U32));
    let sign = ir.by(BinaryOp::And, top, SIGN);
    let tiny = ir.binary(BinaryOp::Or, sign, steps);
    let (tiny, usual) = (ir.reinterpret(tiny, Type::F32), ir.cast(value, Type::F32));
    ir.select(is_tiny, tiny, usual)
}
