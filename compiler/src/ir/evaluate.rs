//! What each operation computes. Folding and the interpreter both take it from here.
//!
//! A register holds a float's bits, or an integer that is extended to 64 bits as its sign asks, so
//! one function serves all integers of a signedness.

use super::{AtomicOp, BinaryOp, MathFn, Op, Operand, UnaryOp};
use crate::types::{Scalar, Type};
use half::f16;

pub type Function = fn(u64, u64, u64) -> u64;

/// Brings any bits into the form that a register has for a type.
#[derive(Clone, Copy)]
pub struct Wrap {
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

/// An operation on numbers, without its operands.
#[derive(Clone, Copy, PartialEq)]
enum Arithmetic {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Overflows(BinaryOp),
    Cast,
    Math(MathFn),
}

/// The function for an operation on numbers whose result is a `to`. What the function must know of
/// the types are constants, which follow the operands.
pub fn function(op: &Op, to: Type) -> Option<(Function, [u64; 2])> {
    let (arithmetic, from) = match *op {
        Op::Select { .. } => return Some((|holds, a, b| if holds != 0 { a } else { b }, [0; 2])),
        Op::Reinterpret { .. } => return Some((|a, _, _| a, [0; 2])),
        Op::Unary { op, value } => (Arithmetic::Unary(op), value.ty()),
        Op::Binary { op, left, .. } | Op::NoWrap { op, left, .. } => {
            (Arithmetic::Binary(op), left.ty())
        }
        Op::Overflows { op, left, .. } => (Arithmetic::Overflows(op), left.ty()),
        Op::Cast { value } | Op::Truncate { value } => (Arithmetic::Cast, value.ty()),
        Op::Math { function, .. } => (Arithmetic::Math(function), to),
        _ => return None,
    };
    let constants = match arithmetic {
        Arithmetic::Cast => [to.limits().0 as u64, to.limits().1 as u64],
        _ => [(from.bits() - 1).into(), 0],
    };
    Some((on(arithmetic, from, to)?, constants))
}

/// The result of an operation on constants.
pub fn constant(op: &Op, to: Type) -> Option<Scalar> {
    let (mut registers, mut count, mut are_constants) = ([0; 5], 0, true);
    op.each_operand(&mut |operand| match operand {
        Operand::Constant(value) => {
            registers[count] = Wrap::to(value.ty).apply(value.bits);
            count += 1;
        }
        Operand::Temp(_) => are_constants = false,
    });
    let (function, constants) = are_constants.then(|| function(op, to))??;
    registers[count..][..2].copy_from_slice(&constants);
    Some(Scalar::new(to, function(registers[0], registers[1], registers[2])))
}

/// What an atomic operation leaves, given the old value and its operands.
pub fn atomic(op: AtomicOp, ty: Type) -> Option<Function> {
    let binary = |op| on(Arithmetic::Binary(op), ty, ty);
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

fn on(op: Arithmetic, from: Type, to: Type) -> Option<Function> {
    match from {
        Type::F32 => on_f32(op, to),
        Type::F64 => on_f64(op, to),
        Type::Bool if op == Arithmetic::Unary(UnaryOp::Not) => Some(|a, _, _| a ^ 1),
        _ if from.is_signed() => on_signed(op, to),
        _ => on_unsigned(op, to),
    }
}

macro_rules! integers {
    ($($name:ident $t:ident $wide:ident;)*) => { $(
        #[allow(clippy::unnecessary_cast, reason = "the other signedness needs them")]
        fn $name(op: Arithmetic, to: Type) -> Option<Function> {
            use {Arithmetic::*, BinaryOp::*};

            /// Whether `exact` needs bits above `last_bit`.
            fn overflows(exact: $wide, last_bit: u64) -> u64 {
                let spare = 127 - last_bit;
                (exact << spare >> spare != exact).into()
            }

            Some(match (op, to) {
                (Overflows(Add), _) => |a, b, last_bit| overflows(a as $t as $wide + b as $t as $wide, last_bit),
                (Overflows(Sub), _) => |a, b, last_bit| overflows((a as $t as $wide).wrapping_sub(b as $t as $wide), last_bit),
                (Overflows(Mul), _) => |a, b, last_bit| overflows(a as $t as $wide * b as $t as $wide, last_bit),
                (Cast, Type::F32) => |a, _, _| (a as $t as f32).to_bits().into(),
                (Cast, Type::F64) => |a, _, _| (a as $t as f64).to_bits(),
                (Cast, _) => |a, _, _| a,
                (Binary(MulHigh), _) => |a, b, _| ((a as $t as $wide * b as $t as $wide) >> 64) as u64,
                (Binary(Div), _) => |a, b, _| (a as $t).checked_div(b as $t).unwrap_or(0) as u64,
                (Binary(Rem), _) => |a, b, _| (a as $t).checked_rem(b as $t).unwrap_or(0) as u64,
                (Binary(Shr), _) => |a, b, last_bit| (a as $t >> (b & last_bit)) as u64,
                (Binary(Lt), _) => |a, b, _| ((a as $t) < b as $t) as u64,
                (Binary(Le), _) => |a, b, _| (a as $t <= b as $t) as u64,
                (Binary(Gt), _) => |a, b, _| (a as $t > b as $t) as u64,
                (Binary(Ge), _) => |a, b, _| (a as $t >= b as $t) as u64,
                _ => return on_bits(op),
            })
        }
    )* };
}

integers! {
    on_signed i64 i128;
    on_unsigned u64 u128;
}

fn on_bits(op: Arithmetic) -> Option<Function> {
    use {Arithmetic::*, BinaryOp::*, UnaryOp::*};
    Some(match op {
        Unary(Neg) => |a, _, _| a.wrapping_neg(),
        Unary(Not) => |a, _, _| !a,
        Unary(Opaque) => |a, _, _| a,
        Unary(CountOnes) => |a, _, _| a.count_ones().into(),
        Unary(LeadingZeros) => |a, last_bit, _| u64::from(a.leading_zeros()) + last_bit - 63,
        Unary(FromHalf) => |a, _, _| f16::from_bits(a as u16).to_f32().to_bits().into(),
        Binary(Add) => |a, b, _| a.wrapping_add(b),
        Binary(Sub) => |a, b, _| a.wrapping_sub(b),
        Binary(Mul) => |a, b, _| a.wrapping_mul(b),
        Binary(And) => |a, b, _| a & b,
        Binary(Or) => |a, b, _| a | b,
        Binary(Xor) => |a, b, _| a ^ b,
        Binary(Shl) => |a, b, last_bit| a << (b & last_bit),
        Binary(Eq) => |a, b, _| (a == b) as u64,
        Binary(Ne) => |a, b, _| (a != b) as u64,
        _ => return None,
    })
}

macro_rules! floats {
    ($($name:ident $t:ident;)*; $math:tt) => { $(floats!(@one $name $t $math);)* };
    (@one $name:ident $t:ident { $($function:ident $method:ident($($arg:tt)*))* }) => {
        #[allow(unused_variables, clippy::unnecessary_cast, reason = "only some expansions need them")]
        fn $name(op: Arithmetic, to: Type) -> Option<Function> {
            use {Arithmetic::*, BinaryOp::*, libm::Libm};

            #[inline(always)]
            fn get(bits: u64) -> $t {
                $t::from_bits(bits as _)
            }

            #[inline(always)]
            fn put(value: $t) -> u64 {
                value.to_bits() as u64
            }

            Some(match (op, to) {
                (Cast, Type::F32) => |a, _, _| (get(a) as f32).to_bits().into(),
                (Cast, Type::F64) => |a, _, _| (get(a) as f64).to_bits(),
                (Cast, _) => |a, least, greatest| {
                    (get(a) as i128).clamp((least as i64).into(), greatest.into()) as u64
                },
                (Unary(UnaryOp::Neg), _) => |a, _, _| put(-get(a)),
                (Unary(UnaryOp::ToHalf), _) => |a, _, _| f16::from_f32(get(a) as f32).to_bits().into(),
                (Binary(Add) | Math(MathFn::OwnAdd), _) => |a, b, _| put(get(a) + get(b)),
                (Binary(Sub), _) => |a, b, _| put(get(a) - get(b)),
                (Binary(Mul) | Math(MathFn::OwnMul), _) => |a, b, _| put(get(a) * get(b)),
                (Binary(Div), _) => |a, b, _| put(get(a) / get(b)),
                (Binary(Rem), _) => |a, b, _| put(get(a) % get(b)),
                (Binary(Eq), _) => |a, b, _| (get(a) == get(b)) as u64,
                (Binary(Ne), _) => |a, b, _| (get(a) != get(b)) as u64,
                (Binary(Lt), _) => |a, b, _| (get(a) < get(b)) as u64,
                (Binary(Le), _) => |a, b, _| (get(a) <= get(b)) as u64,
                (Binary(Gt), _) => |a, b, _| (get(a) > get(b)) as u64,
                (Binary(Ge), _) => |a, b, _| (get(a) >= get(b)) as u64,
                (Math(MathFn::Min), _) => |a, b, _| put(super::lesser(get(a), get(b))),
                (Math(MathFn::Max), _) => |a, b, _| put(super::greater(get(a), get(b))),
                (Math(MathFn::Rsqrt), _) => |a, _, _| put(1.0 / get(a).sqrt()),
                (Math(MathFn::Erf), _) => |a, _, _| put(Libm::<$t>::erf(get(a))),
                (Math(MathFn::Erfc), _) => |a, _, _| put(Libm::<$t>::erfc(get(a))),
                (Math(MathFn::Gamma), _) => |a, _, _| put(Libm::<$t>::tgamma(get(a))),
                (Math(MathFn::LnGamma), _) => |a, _, _| put(Libm::<$t>::lgamma(get(a))),
                (Math(MathFn::Remainder), _) => |a, b, _| put(Libm::<$t>::remainder(get(a), get(b))),
                $((Math(MathFn::$function), _) => |a, b, c| put(get(a).$method($(get([a, b, c][$arg])),*)),)*
                _ => return None,
            })
        }
    };
}

floats! {
    on_f32 f32;
    on_f64 f64;
    ; {
        Abs abs()  CopySign copysign(1)  MulAdd mul_add(1 2)  OwnMulAdd mul_add(1 2)
        Floor floor()  Ceil ceil()  Round round()  RoundTiesEven round_ties_even()  Trunc trunc()
        Sqrt sqrt()  Cbrt cbrt()  Hypot hypot(1)
        Exp exp()  Exp2 exp2()  ExpM1 exp_m1()  Pow powf(1)
        Ln ln()  Log2 log2()  Log10 log10()  Ln1p ln_1p()
        Sin sin()  Cos cos()  Tan tan()  Asin asin()  Acos acos()  Atan atan()  Atan2 atan2(1)
        Sinh sinh()  Cosh cosh()  Tanh tanh()  Asinh asinh()  Acosh acosh()  Atanh atanh()
    }
}
