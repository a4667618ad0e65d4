//! `f16` and `bf16`. Each is a record of its bits, and computes in `f32`, as the `half` crate does.

use super::{mirrors::*, operators::operator, plain, pretend};
use crate::compiler::intrinsic::{Intrinsic, UnaryOp};
use guanaco_macros::{builtin, device};
use half::{bf16, f16};
use std::{cmp::Ordering, num::FpCategory};

const SIGN: u16 = 0x8000;

/// What tells the two types apart.
pub trait Half: Copy {
    const IS_BRAIN: bool;
    const INFINITY_BITS: u16 = if Self::IS_BRAIN { 0x7f80 } else { 0x7c00 };
}

impl Half for f16 {
    const IS_BRAIN: bool = false;
}

impl Half for bf16 {
    const IS_BRAIN: bool = true;
}

// A message knows these records by the name of their field.

#[device(library)]
pub(super) struct Ieee {
    pub __f16: u16,
}

#[device(library)]
pub(super) struct Brain {
    pub __bf16: u16,
}

#[builtin]
fn from_ieee(_: u16) -> f32 {
    intrinsic!(Intrinsic::Unary(UnaryOp::FromHalf))
}

#[builtin]
fn to_ieee(_: f32) -> u16 {
    intrinsic!(Intrinsic::Unary(UnaryOp::ToHalf))
}

#[builtin]
fn bits<H: Half>(value: H) -> u16 {
    pretend::<_, (u16,)>(value).0
}

#[builtin]
fn of_bits<H: Half>(bits: u16) -> H {
    if H::IS_BRAIN { pretend(Brain { __bf16: bits }) } else { pretend(Ieee { __f16: bits }) }
}

#[builtin]
fn widen<H: Half>(value: H) -> f32 {
    if H::IS_BRAIN { f32::from_bits(u32::from(bits(value)) << 16) } else { from_ieee(bits(value)) }
}

/// Rounds to the nearest, and ties to even.
#[builtin]
fn narrow<H: Half>(value: f32) -> H {
    let wide = value.to_bits();
    of_bits(if !H::IS_BRAIN {
        to_ieee(value)
    } else if value.is_nan() {
        (wide >> 16) as u16 | 0x40
    } else {
        ((wide + 0x7fff + (wide >> 16 & 1)) >> 16) as u16
    })
}

/// `half` rounds to `f16` through `f32` on x86, and to `bf16` from the upper word alone.
#[builtin]
fn narrow_double<H: Half>(value: f64) -> H {
    if !H::IS_BRAIN || value.is_nan() {
        return narrow(value as f32);
    }
    let upper = f64::from_bits(value.to_bits() >> 32 << 32);
    let single = upper as f32;
    // An inexact result is made odd, so that the second rounding sees no false tie.
    let towards_zero = single.to_bits() - u32::from(f64::from(single).abs() > upper.abs());
    narrow(f32::from_bits(towards_zero | u32::from(f64::from(single) != upper)))
}

#[builtin]
pub trait HalfTwin: Half {
    fn from_bits(bits: u16) -> Self {
        of_bits(bits)
    }
    fn to_bits(self) -> u16 {
        bits(self)
    }
    fn from_f32(value: f32) -> Self {
        narrow(value)
    }
    fn from_f32_const(value: f32) -> Self {
        narrow(value)
    }
    fn from_f64(value: f64) -> Self {
        narrow_double(value)
    }
    fn to_f32(self) -> f32 {
        widen(self)
    }
    fn to_f32_const(self) -> f32 {
        widen(self)
    }
    fn to_f64(self) -> f64 {
        widen(self).into()
    }
    fn to_le_bytes(self) -> [u8; 2] {
        bits(self).to_le_bytes()
    }
    fn to_be_bytes(self) -> [u8; 2] {
        bits(self).to_be_bytes()
    }
    fn from_le_bytes(bytes: [u8; 2]) -> Self {
        of_bits(u16::from_le_bytes(bytes))
    }
    fn from_be_bytes(bytes: [u8; 2]) -> Self {
        of_bits(u16::from_be_bytes(bytes))
    }
    fn is_nan(self) -> bool {
        bits(self) & !SIGN > Self::INFINITY_BITS
    }
    fn is_infinite(self) -> bool {
        bits(self) & !SIGN == Self::INFINITY_BITS
    }
    fn is_finite(self) -> bool {
        bits(self) & !SIGN < Self::INFINITY_BITS
    }
    fn is_normal(self) -> bool {
        (1..Self::INFINITY_BITS).contains(&(bits(self) & Self::INFINITY_BITS))
    }
    fn is_sign_positive(self) -> bool {
        bits(self) < SIGN
    }
    fn is_sign_negative(self) -> bool {
        bits(self) >= SIGN
    }
    fn signum(self) -> Self {
        narrow(widen(self).signum())
    }
    fn copysign(self, sign: Self) -> Self {
        of_bits(bits(self) & !SIGN | bits(sign) & SIGN)
    }
    fn max(self, other: Self) -> Self {
        if widen(self).is_nan() || widen(other) > widen(self) { other } else { self }
    }
    fn min(self, other: Self) -> Self {
        if widen(self).is_nan() || widen(other) < widen(self) { other } else { self }
    }
    fn clamp(self, min: Self, max: Self) -> Self {
        narrow(widen(self).clamp(widen(min), widen(max)))
    }

    fn classify(self) -> FpCategory {
        let is_subnormal = bits(self) & Self::INFINITY_BITS == 0 && bits(self) & !SIGN != 0;
        if is_subnormal { FpCategory::Subnormal } else { widen(self).classify() }
    }

    fn total_cmp(&self, other: &Self) -> Ordering {
        let key = |value: Self| f32::from_bits(u32::from(bits(value)) << 16);
        key(*self).total_cmp(&key(*other))
    }
}

macro_rules! arithmetic {
    ($($op:ident $twin:ident $method:ident $assign_twin:ident $assign:ident $symbol:tt;)*) => { $(
        #[builtin]
        fn $method<H: Half>(a: H, b: H) -> H {
            narrow(widen(a) $symbol widen(b))
        }

        operator!([] $op $twin $method, $assign_twin $assign: f16, f16 => f16, $method);
        operator!([] $op $twin $method, $assign_twin $assign: bf16, bf16 => bf16, $method);
    )* };
}

arithmetic! {
    Add AddTwin add AddAssignTwin add_assign +;
    Sub SubTwin sub SubAssignTwin sub_assign -;
    Mul MulTwin mul MulAssignTwin mul_assign *;
    Div DivTwin div DivAssignTwin div_assign /;
    Rem RemTwin rem RemAssignTwin rem_assign %;
}

macro_rules! halves {
    ($($t:ident)*) => { $(
        impl HalfTwin for $t {}

        #[builtin]
        impl PartialEqTwin for $t {
            fn eq(&self, other: &Self) -> bool {
                widen(*self) == widen(*other)
            }
        }

        #[builtin]
        impl PartialOrdTwin for $t {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                widen(*self).partial_cmp(&widen(*other))
            }
        }

        halves!(@from $t => f32, |value| widen(value));
        halves!(@from $t => f64, |value| widen(value).into());
        halves!(@from u8 => $t, |value| narrow(value.into()));
        halves!(@from i8 => $t, |value| narrow(value.into()));
        halves!(@operand [] $t, $t);
        halves!(@operand ['a] $t, &'a $t);
    )* };
    (@from $from:ty => $to:ty, |$value:ident| $result:expr) => {
        #[builtin]
        impl FromTwin<$from> for $to {
            fn from($value: $from) -> Self {
                $result
            }
        }
    };
    (@operand [$($a:tt)*] $t:ty, $operand:ty) => {
        #[builtin]
        impl<$($a)*> NegTwin for $operand {
            fn neg(self) -> $t {
                of_bits(bits::<$t>(plain(self)) ^ SIGN)
            }
        }

        #[builtin]
        impl<$($a)*> SumTwin<$operand> for $t {
            fn sum<I: Iterator<Item = $operand>>(items: I) -> Self {
                narrow(items.map(|item| widen::<$t>(plain(item))).sum())
            }
        }

        #[builtin]
        impl<$($a)*> ProductTwin<$operand> for $t {
            fn product<I: Iterator<Item = $operand>>(items: I) -> Self {
                narrow(items.map(|item| widen::<$t>(plain(item))).product())
            }
        }
    };
}
halves!(f16 bf16);
