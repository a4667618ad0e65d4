//! `u128`, as hashes and modular arithmetic use it. It is a record of its low and high word.

use super::{
    integer::upper_product,
    mirrors::*,
    operators::operator,
    overflow::{check_add, check_mul, check_shl, check_shr, check_sub},
    plain, pretend,
};
use crate::{compiler::types::Constant, kernel::Integer, twin::Data};
use guanaco_macros::builtin;
use std::cmp::Ordering;

impl Data for u128 {
    fn __constant(&self) -> Constant {
        (*self as u64, (self >> 64) as u64).__constant()
    }
}

#[builtin]
fn words(value: u128) -> (u64, u64) {
    pretend(value)
}

/// Each row is an operator and the words of its result, from those of its operands. Then comes when it overflows.
macro_rules! by_words {
    (|$a:ident, $b:ident| $($op:ident $twin:ident $method:ident $assign_twin:ident $assign:ident $words:expr $(, $check:ident $overflows:expr)?;)*) => { $(
        #[builtin]
        fn $method(a: u128, b: u128) -> u128 {
            let ($a, $b) = (words(a), words(b));
            $($check(|| $overflows);)?
            pretend($words)
        }

        operator!([] $op $twin $method, $assign_twin $assign: u128, u128 => u128, $method);
    )* };
}

by_words! {
    |a, b|
    Add AddTwin add AddAssignTwin add_assign sum(a, b), check_add is_less(sum(a, b), a);
    Sub SubTwin sub SubAssignTwin sub_assign difference(a, b), check_sub is_less(a, b);
    Mul MulTwin mul MulAssignTwin mul_assign product(a, b), check_mul product_overflows(a, b);
    Div DivTwin div DivAssignTwin div_assign divide(a, b).0;
    Rem RemTwin rem RemAssignTwin rem_assign divide(a, b).1;
    BitAnd BitAndTwin bitand BitAndAssignTwin bitand_assign (a.0 & b.0, a.1 & b.1);
    BitOr BitOrTwin bitor BitOrAssignTwin bitor_assign (a.0 | b.0, a.1 | b.1);
    BitXor BitXorTwin bitxor BitXorAssignTwin bitxor_assign (a.0 ^ b.0, a.1 ^ b.1);
}

#[builtin]
fn sum(a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
    (a.0 + b.0, a.1 + b.1 + u64::from(a.0 + b.0 < a.0))
}

#[builtin]
fn difference(a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
    (a.0 - b.0, a.1 - b.1 - u64::from(a.0 < b.0))
}

#[builtin]
fn product(a: (u64, u64), b: (u64, u64)) -> (u64, u64) {
    (a.0 * b.0, upper_product(a.0, b.0) + a.0 * b.1 + a.1 * b.0)
}

#[builtin]
fn is_less(a: (u64, u64), b: (u64, u64)) -> bool {
    (a.1 < b.1) | (a.1 == b.1) & (a.0 < b.0)
}

#[builtin]
fn product_overflows(a: (u64, u64), b: (u64, u64)) -> bool {
    let carried = upper_product(a.0, b.1) | upper_product(a.1, b.0);
    (a.1 != 0) & (b.1 != 0) | (carried != 0) | (product(a, b).1 < upper_product(a.0, b.0))
}

/// Long division, one bit a round. It gives the words of the quotient and of the remainder.
#[builtin]
fn divide(dividend: (u64, u64), divisor: (u64, u64)) -> ((u64, u64), (u64, u64)) {
    if dividend.1 | divisor.1 == 0 || divisor.0 | divisor.1 == 0 {
        return ((dividend.0 / divisor.0, 0), (dividend.0 % divisor.0, 0));
    }
    let (mut bits, divisor, mut rest): (u128, u128, u128) =
        (pretend(dividend), pretend(divisor), 0);
    for _ in 0..128 {
        rest = rest << 1 | bits >> 127;
        bits <<= 1;
        if rest >= divisor {
            rest = rest.wrapping_sub(divisor);
            bits |= 1;
        }
    }
    (words(bits), words(rest))
}

#[builtin]
fn shift_left<N: Integer>(value: u128, count: N) -> u128 {
    check_shl(|| super::cast::<N, u64>(count) >= 128);
    let ((low, high), count) = (words(value), super::cast::<N, u32>(count));
    let carried = low >> 1 >> (!count & 63);
    pretend(if count & 64 == 0 {
        (low << count, high << count | carried)
    } else {
        (0, low << count)
    })
}

#[builtin]
fn shift_right<N: Integer>(value: u128, count: N) -> u128 {
    check_shr(|| super::cast::<N, u64>(count) >= 128);
    let ((low, high), count) = (words(value), super::cast::<N, u32>(count));
    let carried = high << 1 << (!count & 63);
    pretend(if count & 64 == 0 {
        (low >> count | carried, high >> count)
    } else {
        (high >> count, 0)
    })
}

macro_rules! shifts {
    ($($op:ident $twin:ident $method:ident $assign_op:ident $assign_twin:ident $assign:ident $function:ident;)*) => { $(
        #[builtin]
        impl<N: Integer> $twin<N> for u128 where Self: std::ops::$op<N, Output = Self> {
            fn $method(self, count: N) -> Self {
                $function(self, count)
            }
        }

        #[builtin]
        impl<N: Integer> $assign_twin<N> for u128 where Self: std::ops::$assign_op<N> {
            fn $assign(&mut self, count: N) {
                *self = $function(*self, count);
            }
        }
    )* };
}

shifts! {
    Shl ShlTwin shl ShlAssign ShlAssignTwin shl_assign shift_left;
    Shr ShrTwin shr ShrAssign ShrAssignTwin shr_assign shift_right;
}

#[builtin]
impl NotTwin for u128 {
    fn not(self) -> Self {
        self ^ u128::MAX
    }
}

#[builtin]
impl PartialEqTwin for u128 {
    fn eq(&self, other: &Self) -> bool {
        words(*self) == words(*other)
    }
}

#[builtin]
impl PartialOrdTwin for u128 {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(Ord::cmp(self, other))
    }
}

#[builtin]
impl OrdTwin for u128 {
    fn cmp(&self, other: &Self) -> Ordering {
        let (a, b) = (words(*self), words(*other));
        (a.1, a.0).cmp(&(b.1, b.0))
    }
}

macro_rules! widenings {
    ($($t:ty)*) => { $(
        #[builtin]
        impl FromTwin<$t> for u128 {
            fn from(value: $t) -> Self {
                value as u128
            }
        }
    )* };
}
widenings!(bool u8 u16 u32 u64);

#[builtin(extension)]
impl WideTwin for u128 {
    fn wrapping_add(self, other: Self) -> Self {
        pretend(sum(words(self), words(other)))
    }

    fn wrapping_sub(self, other: Self) -> Self {
        pretend(difference(words(self), words(other)))
    }

    fn wrapping_mul(self, other: Self) -> Self {
        pretend(product(words(self), words(other)))
    }
}
