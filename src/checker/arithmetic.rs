//! The IR's operations on registers. A register holds a float's bits, or an integer that is
//! extended to 64 bits as its sign asks, so one function serves all integers of a signedness.

use crate::{
    compiler::{
        ir::{AtomicOp, BinaryOp, Op, UnaryOp},
        types::Type,
    },
    kernel::Real,
};
use half::f16;

pub(super) type Function = fn(u64, u64, u64) -> u64;

/// Brings any bits into the form that a register has for a type.
#[derive(Clone, Copy)]
pub(super) struct Wrap {
    mask: u64,
    sign: u64,
}

impl Wrap {
    pub fn to(ty: Type) -> Self {
        let sign = u64::from(ty.is_signed()) << (ty.bits() - 1);
        Self { mask: u64::MAX >> (64 - ty.bits()), sign }
    }

    #[inline(always)]
    pub fn apply(self, bits: u64) -> u64 {
        ((bits & self.mask) ^ self.sign).wrapping_sub(self.sign)
    }
}

/// The function for `op`, whose first operand is a `from` and whose result is a `to`. What the
/// function must know of those types are constants, which follow the operands.
pub(super) fn function(op: Op, from: Type, to: Type) -> Option<(Function, [u64; 2])> {
    let constants = match op {
        Op::Cast => [to.limits().0 as u64, to.limits().1 as u64],
        _ => [(from.bits() - 1).into(), 0],
    };
    let function: Function = match (op, from) {
        (Op::Select, _) => |condition, a, b| if condition != 0 { a } else { b },
        (Op::Reinterpret, _) => |a, _, _| a,
        (_, Type::F32) => on_f32(op, to)?,
        (_, Type::F64) => on_f64(op, to)?,
        (_, Type::Bool) if op == Op::Unary(UnaryOp::Not) => |a, _, _| a ^ 1,
        _ if from.is_signed() => on_signed(op, to)?,
        _ => on_unsigned(op, to)?,
    };
    Some((function, constants))
}

/// What an atomic operation leaves, given the old value and its operands.
pub(super) fn atomic(op: AtomicOp, ty: Type) -> Option<Function> {
    let binary = |op| function(Op::Binary(op), ty, ty).map(|found| found.0);
    Some(match (op, ty.is_signed()) {
        (AtomicOp::Add, _) => binary(BinaryOp::Add)?,
        (AtomicOp::And, _) => binary(BinaryOp::And)?,
        (AtomicOp::Or, _) => binary(BinaryOp::Or)?,
        (AtomicOp::Xor, _) => binary(BinaryOp::Xor)?,
        (AtomicOp::Min, false) => |old, value, _| old.min(value),
        (AtomicOp::Max, false) => |old, value, _| old.max(value),
        (AtomicOp::Min, true) => |old, value, _| (old as i64).min(value as i64) as u64,
        (AtomicOp::Max, true) => |old, value, _| (old as i64).max(value as i64) as u64,
        (AtomicOp::Swap, _) => |_, value, _| value,
        (AtomicOp::CompareSwap, _) => |old, expected, new| if old == expected { new } else { old },
    })
}

macro_rules! integers {
    ($($name:ident $t:ident $wide:ident;)*) => { $(
        #[allow(clippy::unnecessary_cast, reason = "the other signedness needs them")]
        fn $name(op: Op, to: Type) -> Option<Function> {
            use BinaryOp::*;
            Some(match (op, to) {
                (Op::Cast, Type::F32) => |a, _, _| (a as $t as f32).to_bits().into(),
                (Op::Cast, Type::F64) => |a, _, _| (a as $t as f64).to_bits(),
                (Op::Cast, _) => |a, _, _| a,
                (Op::Binary(MulHigh), _) => |a, b, _| ((a as $t as $wide * b as $t as $wide) >> 64) as u64,
                (Op::Binary(Div), _) => |a, b, _| (a as $t).checked_div(b as $t).unwrap_or(0) as u64,
                (Op::Binary(Rem), _) => |a, b, _| (a as $t).checked_rem(b as $t).unwrap_or(0) as u64,
                (Op::Binary(Shr), _) => |a, b, last_bit| (a as $t >> (b & last_bit)) as u64,
                (Op::Binary(Lt), _) => |a, b, _| ((a as $t) < b as $t) as u64,
                (Op::Binary(Le), _) => |a, b, _| (a as $t <= b as $t) as u64,
                (Op::Binary(Gt), _) => |a, b, _| (a as $t > b as $t) as u64,
                (Op::Binary(Ge), _) => |a, b, _| (a as $t >= b as $t) as u64,
                _ => return on_bits(op),
            })
        }
    )* };
}

integers! {
    on_signed i64 i128;
    on_unsigned u64 u128;
}

fn on_bits(op: Op) -> Option<Function> {
    use {BinaryOp::*, UnaryOp::*};
    Some(match op {
        Op::Unary(Neg) => |a, _, _| a.wrapping_neg(),
        Op::Unary(Not) => |a, _, _| !a,
        Op::Unary(CountOnes) => |a, _, _| a.count_ones().into(),
        Op::Unary(LeadingZeros) => |a, last_bit, _| u64::from(a.leading_zeros()) + last_bit - 63,
        Op::Unary(FromHalf) => |a, _, _| f16::from_bits(a as u16).to_f32().to_bits().into(),
        Op::Binary(Add) => |a, b, _| a.wrapping_add(b),
        Op::Binary(Sub) => |a, b, _| a.wrapping_sub(b),
        Op::Binary(Mul) => |a, b, _| a.wrapping_mul(b),
        Op::Binary(And) => |a, b, _| a & b,
        Op::Binary(Or) => |a, b, _| a | b,
        Op::Binary(Xor) => |a, b, _| a ^ b,
        Op::Binary(Shl) => |a, b, last_bit| a << (b & last_bit),
        Op::Binary(Eq) => |a, b, _| (a == b) as u64,
        Op::Binary(Ne) => |a, b, _| (a != b) as u64,
        _ => return None,
    })
}

macro_rules! floats {
    ($($name:ident $t:ident;)*; $math:tt) => { $(floats!(@one $name $t $math);)* };
    (@one $name:ident $t:ident { $($c:literal $method:ident($($arg:tt)*))* }) => {
        #[allow(unused_variables, clippy::unnecessary_cast, reason = "only some expansions need them")]
        fn $name(op: Op, to: Type) -> Option<Function> {
            use BinaryOp::*;

            #[inline(always)]
            fn get(bits: u64) -> $t {
                $t::from_bits(bits as _)
            }

            #[inline(always)]
            fn put(value: $t) -> u64 {
                value.to_bits() as u64
            }

            Some(match (op, to) {
                (Op::Cast, Type::F32) => |a, _, _| (get(a) as f32).to_bits().into(),
                (Op::Cast, Type::F64) => |a, _, _| (get(a) as f64).to_bits(),
                (Op::Cast, _) => |a, least, greatest| {
                    (get(a) as i128).clamp((least as i64).into(), greatest.into()) as u64
                },
                (Op::Unary(UnaryOp::Neg), _) => |a, _, _| put(-get(a)),
                (Op::Unary(UnaryOp::ToHalf), _) => |a, _, _| f16::from_f32(get(a) as f32).to_bits().into(),
                (Op::Binary(Add), _) => |a, b, _| put(get(a) + get(b)),
                (Op::Binary(Sub), _) => |a, b, _| put(get(a) - get(b)),
                (Op::Binary(Mul), _) => |a, b, _| put(get(a) * get(b)),
                (Op::Binary(Div), _) => |a, b, _| put(get(a) / get(b)),
                (Op::Binary(Rem), _) => |a, b, _| put(get(a) % get(b)),
                (Op::Binary(Eq), _) => |a, b, _| (get(a) == get(b)) as u64,
                (Op::Binary(Ne), _) => |a, b, _| (get(a) != get(b)) as u64,
                (Op::Binary(Lt), _) => |a, b, _| (get(a) < get(b)) as u64,
                (Op::Binary(Le), _) => |a, b, _| (get(a) <= get(b)) as u64,
                (Op::Binary(Gt), _) => |a, b, _| (get(a) > get(b)) as u64,
                (Op::Binary(Ge), _) => |a, b, _| (get(a) >= get(b)) as u64,
                (Op::Math("erf"), _) => |a, _, _| put(Real::erf(get(a))),
                $((Op::Math($c), _) => |a, b, c| put(get(a).$method($(get([a, b, c][$arg])),*)),)*
                _ => return None,
            })
        }
    };
}

floats! {
    on_f32 f32;
    on_f64 f64;
    ; {
        "fabs" abs()  "copysign" copysign(1)  "fmin" min(1)  "fmax" max(1)  "fma" mul_add(1 2)
        "floor" floor()  "ceil" ceil()  "round" round()  "rint" round_ties_even()  "trunc" trunc()
        "sqrt" sqrt()  "rsqrt" rsqrt()  "cbrt" cbrt()  "hypot" hypot(1)  "remainder" remainder(1)
        "exp" exp()  "exp2" exp2()  "expm1" exp_m1()  "pow" powf(1)
        "log" ln()  "log2" log2()  "log10" log10()  "log1p" ln_1p()
        "sin" sin()  "cos" cos()  "tan" tan()  "asin" asin()  "acos" acos()  "atan" atan()  "atan2" atan2(1)
        "sinh" sinh()  "cosh" cosh()  "tanh" tanh()  "asinh" asinh()  "acosh" acosh()  "atanh" atanh()
    }
}
