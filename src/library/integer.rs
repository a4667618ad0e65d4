//! The methods of integers.

use super::{
    Operand, cast,
    convert::{bits_of, swap_bytes},
    overflow::{Checks, check_abs},
    plain,
};
use crate::{
    compiler::intrinsic::{BinaryOp, Intrinsic, UnaryOp},
    kernel::Integer,
    twin::Inherent,
};
use guanaco_macros::builtin;
use num_traits::Unsigned;
use std::ops::Neg;

#[builtin]
fn ones<T>(_: T) -> u32 {
    intrinsic!(Intrinsic::Unary(UnaryOp::CountOnes))
}

#[builtin]
fn zeros_above<T>(_: T) -> u32 {
    intrinsic!(Intrinsic::Unary(UnaryOp::LeadingZeros))
}

#[builtin]
pub(super) fn upper_product<T>(_: T, _: T) -> T {
    intrinsic!(Intrinsic::Binary(BinaryOp::MulHigh))
}

#[builtin]
fn count_ones<T: Integer>(value: T) -> u32 {
    if T::__BITS == 64 { ones(bits_of(value)) } else { ones(bits_of(value) as u32) }
}

#[builtin]
fn leading_zeros<T: Integer>(value: T) -> u32 {
    if T::__BITS == 64 {
        zeros_above(bits_of(value))
    } else {
        zeros_above(bits_of(value) as u32) - (32 - T::__BITS)
    }
}

#[builtin]
fn is_negative<T: Integer>(value: T) -> bool {
    T::__IS_SIGNED && value < T::__ZERO
}

#[builtin]
fn magnitude<T: Integer>(value: T) -> T {
    if is_negative(value) { T::__ZERO - value } else { value }
}

#[builtin]
fn add<T: Integer>(a: T, b: T) -> (T, bool) {
    let sum = a + b;
    (sum, if T::__IS_SIGNED { is_negative((sum ^ a) & (sum ^ b)) } else { sum < a })
}

#[builtin]
fn subtract<T: Integer>(a: T, b: T) -> (T, bool) {
    let difference = a - b;
    (difference, if T::__IS_SIGNED { is_negative((a ^ b) & (a ^ difference)) } else { a < b })
}

#[builtin]
fn multiply<T: Integer>(a: T, b: T) -> (T, bool) {
    let product = a * b;
    let overflows = match (T::__BITS, T::__IS_SIGNED) {
        (64, true) => upper_product(a, b) != product >> 63,
        (64, false) => upper_product(a, b) != T::__ZERO,
        _ => cast::<T, i64>(a) * cast::<T, i64>(b) != cast::<T, i64>(product),
    };
    (product, overflows)
}

/// For an unsigned `a` and a signed `b`, or the other way round.
#[builtin]
fn add_mixed<A: Integer, B: Integer>(a: A, b: B) -> (A, bool) {
    let (sum, overflows) = add(a, cast(b));
    (sum, overflows ^ is_negative::<A::__Signed>(cast(b)))
}

#[builtin]
fn subtract_mixed<A: Integer, B: Integer>(a: A, b: B) -> (A, bool) {
    let (difference, overflows) = subtract(a, cast(b));
    (difference, overflows ^ is_negative::<A::__Signed>(cast(b)))
}

#[builtin]
fn power<T: Integer>(mut base: T, mut exponent: u32) -> (T, bool) {
    let (mut result, mut overflows) = (T::__ONE, false);
    while exponent > 0 {
        if exponent & 1 == 1 {
            let (product, overflow) = multiply(result, base);
            result = product;
            overflows |= overflow;
        }
        exponent >>= 1;
        let (square, overflow) = multiply(base, base);
        base = square;
        overflows |= overflow & (exponent > 0);
    }
    (result, overflows)
}

#[builtin]
fn checked<T>((value, overflows): (T, bool)) -> Option<T> {
    if overflows { None } else { Some(value) }
}

#[builtin]
fn saturated<T: Integer>((value, overflows): (T, bool), downwards: bool) -> T {
    if !overflows {
        value
    } else if downwards {
        T::__MIN
    } else {
        T::__MAX
    }
}

/// Whether `a / b` is `MIN / -1`.
#[builtin]
fn quotient_overflows<T: Integer>(a: T, b: T) -> bool {
    T::__IS_SIGNED && (a == T::__MIN) & (b == !T::__ZERO)
}

#[builtin]
fn can_divide<T: Integer>(a: T, b: T) -> bool {
    (b != T::__ZERO) & !quotient_overflows(a, b)
}

/// A divisor that gives the wrapped quotient and remainder.
#[builtin]
fn wrapping_divisor<T: Integer>(a: T, b: T) -> T {
    if quotient_overflows(a, b) { T::__ONE } else { b }
}

#[builtin]
fn div_euclid<T: Integer>(a: T, b: T) -> T {
    let quotient = a / b;
    if !is_negative(a % b) {
        quotient
    } else if b > T::__ZERO {
        quotient - T::__ONE
    } else {
        quotient + T::__ONE
    }
}

#[builtin]
fn rem_euclid<T: Integer>(a: T, b: T) -> T {
    let remainder = a % b;
    if is_negative(remainder) { remainder + magnitude(b) } else { remainder }
}

/// Shifts in zeros, whatever the sign.
#[builtin]
fn logical_shr<T: Integer>(value: T, count: u32) -> T {
    cast(cast::<T, T::__Unsigned>(value) >> count as usize)
}

/// One less than the next power of two.
#[builtin]
fn below_next_power<T: Integer>(value: T) -> T {
    if value <= T::__ONE {
        T::__ZERO
    } else {
        logical_shr(T::__MAX, leading_zeros(value - T::__ONE))
    }
}

#[builtin]
fn logarithm<T: Integer>(mut value: T, base: T) -> u32 {
    assert!(value > T::__ZERO, "argument of integer logarithm must be positive");
    assert!(base > T::__ONE, "base of integer logarithm must be at least 2");
    let mut exponent = 0;
    while value >= base {
        value /= base;
        exponent += 1;
    }
    exponent
}

#[builtin]
fn root<T: Integer>(value: T) -> Option<T> {
    let mut root = 0_u64;
    for bit in (0..T::__BITS / 2).rev() {
        let guess = root | 1 << bit;
        root = if guess * guess <= bits_of(value) { guess } else { root };
    }
    checked((cast(root), is_negative(value)))
}

/// Each family is the plain operation's overflowing, wrapping, checked and saturating forms. Those of
/// num-traits take a reference where core's take a value.
macro_rules! integer_twin {
    (
        $(($overflowing:ident $wrapping:ident $checked:ident $saturating:ident)($a:ident $(, $b:ident: $t:ty)?) = $exact:expr, $wrapped:expr, $downwards:expr;)*
        { $($methods:tt)* }
    ) => {
        #[builtin(inherent)]
        pub trait IntegerTwin: Integer {
            $(
                fn $overflowing(self $(, $b: $t)?) -> (Self, bool) { let $a = self; $exact }
                fn $wrapping(self $(, $b: impl Operand)?) -> Self { let $a = self; $(let $b: $t = plain($b);)? $wrapped }
                fn $checked(self $(, $b: impl Operand)?) -> Option<Self> { let $a = self; $(let $b: $t = plain($b);)? checked($exact) }
                fn $saturating(self $(, $b: $t)?) -> Self { let $a = self; saturated($exact, $downwards) }
            )*
            $($methods)*
        }
    };
}

integer_twin! {
    (overflowing_add wrapping_add checked_add saturating_add)(a, b: Self) = add(a, b), a + b, is_negative(b);
    (overflowing_sub wrapping_sub checked_sub saturating_sub)(a, b: Self) = subtract(a, b), a - b, !is_negative(b);
    (overflowing_mul wrapping_mul checked_mul saturating_mul)(a, b: Self) = multiply(a, b), a * b, is_negative(a ^ b);
    (overflowing_pow wrapping_pow checked_pow saturating_pow)(a, b: u32) = power(a, b), power(a, b).0, is_negative(a) & (b & 1 == 1);
    (overflowing_neg wrapping_neg checked_neg saturating_neg)(a) = subtract(Self::__ZERO, a), Self::__ZERO - a, false;
    (overflowing_abs wrapping_abs checked_abs saturating_abs)(a) = (magnitude(a), a == Self::__MIN), magnitude(a), false;
    (overflowing_add_signed wrapping_add_signed checked_add_signed saturating_add_signed)(a, b: Self::__Signed) = add_mixed(a, b), a + cast::<_, Self>(b), is_negative(b);
    (overflowing_add_unsigned wrapping_add_unsigned checked_add_unsigned saturating_add_unsigned)(a, b: Self::__Unsigned) = add_mixed(a, b), a + cast::<_, Self>(b), false;
    (overflowing_sub_signed wrapping_sub_signed checked_sub_signed saturating_sub_signed)(a, b: Self::__Signed) = subtract_mixed(a, b), a - cast::<_, Self>(b), !is_negative(b);
    (overflowing_sub_unsigned wrapping_sub_unsigned checked_sub_unsigned saturating_sub_unsigned)(a, b: Self::__Unsigned) = subtract_mixed(a, b), a - cast::<_, Self>(b), true;
    {
        fn unsigned_abs(self) -> Self::__Unsigned { cast(magnitude(self)) }
        fn abs_diff(self, other: Self) -> Self::__Unsigned { cast(if self < other { other - self } else { self - other }) }
        fn cast_signed(self) -> Self::__Signed { cast(self) }
        fn cast_unsigned(self) -> Self::__Unsigned { cast(self) }

        fn pow(self, mut exponent: u32) -> Self {
            Checks::inherit();
            let (mut base, mut result) = (self, Self::__ONE);
            while exponent > 1 {
                if exponent & 1 == 1 { result *= base }
                base *= base;
                exponent >>= 1;
            }
            if exponent == 1 { result * base } else { result }
        }

        fn midpoint(self, other: Self) -> Self {
            let floor = (self & other) + ((self ^ other) >> 1);
            if is_negative(floor) { floor + ((self ^ other) & Self::__ONE) } else { floor }
        }

        fn carrying_add(self, other: Self, carry: bool) -> (Self, bool) {
            let (sum, first) = add(self, other);
            let (sum, second) = add(sum, cast(carry));
            (sum, first | second)
        }

        fn borrowing_sub(self, other: Self, borrow: bool) -> (Self, bool) {
            let (difference, first) = subtract(self, other);
            let (difference, second) = subtract(difference, cast(borrow));
            (difference, first | second)
        }

        fn carrying_mul(self, other: Self, carry: Self) -> (Self, Self) {
            let (low, overflows) = add(self * other, carry);
            let high = if Self::__BITS == 64 { upper_product(self, other) } else { cast(bits_of(self) * bits_of(other) >> Self::__BITS) };
            (low, high + cast::<bool, Self>(overflows))
        }

        fn checked_div(self, divisor: impl Operand) -> Option<Self> { can_divide(self, plain(divisor)).then(|| self / plain::<_, Self>(divisor)) }
        fn overflowing_div(self, divisor: Self) -> (Self, bool) { (self / wrapping_divisor(self, divisor), quotient_overflows(self, divisor)) }
        fn overflowing_rem(self, divisor: Self) -> (Self, bool) { (self % wrapping_divisor(self, divisor), quotient_overflows(self, divisor)) }
        fn checked_rem(self, divisor: Self) -> Option<Self> { can_divide(self, divisor).then(|| self % divisor) }
        fn wrapping_div(self, divisor: Self) -> Self { self / wrapping_divisor(self, divisor) }
        fn wrapping_rem(self, divisor: Self) -> Self { self % wrapping_divisor(self, divisor) }
        fn saturating_div(self, divisor: Self) -> Self { if quotient_overflows(self, divisor) { Self::__MAX } else { self / divisor } }
        fn div_euclid(self, divisor: Self) -> Self { div_euclid(self, divisor) }
        fn rem_euclid(self, divisor: Self) -> Self { rem_euclid(self, divisor) }
        fn checked_div_euclid(self, divisor: Self) -> Option<Self> { can_divide(self, divisor).then(|| div_euclid(self, divisor)) }
        fn checked_rem_euclid(self, divisor: Self) -> Option<Self> { can_divide(self, divisor).then(|| rem_euclid(self, divisor)) }
        fn wrapping_div_euclid(self, divisor: Self) -> Self { div_euclid(self, wrapping_divisor(self, divisor)) }
        fn wrapping_rem_euclid(self, divisor: Self) -> Self { rem_euclid(self, wrapping_divisor(self, divisor)) }

        fn checked_next_multiple_of(self, step: Self) -> Option<Self> {
            let remainder = can_divide(self, step).then(|| self % step)?;
            if remainder == Self::__ZERO { Some(self) } else { checked(add(self, step - remainder)) }
        }

        fn wrapping_shl(self, count: u32) -> Self { self << count as usize }
        fn wrapping_shr(self, count: u32) -> Self { self >> count as usize }
        fn checked_shl(self, count: u32) -> Option<Self> { checked((self << count as usize, count >= Self::__BITS)) }
        fn checked_shr(self, count: u32) -> Option<Self> { checked((self >> count as usize, count >= Self::__BITS)) }
        fn overflowing_shl(self, count: u32) -> (Self, bool) { (self << count as usize, count >= Self::__BITS) }
        fn overflowing_shr(self, count: u32) -> (Self, bool) { (self >> count as usize, count >= Self::__BITS) }
        fn unbounded_shl(self, count: u32) -> Self { if count < Self::__BITS { self << count as usize } else { Self::__ZERO } }

        fn unbounded_shr(self, count: u32) -> Self {
            if count < Self::__BITS { self >> count as usize } else { Self::__ZERO - cast::<bool, Self>(is_negative(self)) }
        }

        fn rotate_left(self, count: u32) -> Self { self << count as usize | logical_shr(self, 0 - count) }
        fn rotate_right(self, count: u32) -> Self { logical_shr(self, count) | self << (0 - count) as usize }

        fn count_ones(self) -> u32 { count_ones(self) }
        fn count_zeros(self) -> u32 { count_ones(!self) }
        fn leading_zeros(self) -> u32 { leading_zeros(self) }
        fn leading_ones(self) -> u32 { leading_zeros(!self) }
        fn trailing_zeros(self) -> u32 { count_ones(!self & (self - Self::__ONE)) }
        fn trailing_ones(self) -> u32 { count_ones(self & !(self + Self::__ONE)) }
        fn checked_next_power_of_two(self) -> Option<Self> { checked(add(below_next_power(self), Self::__ONE)) }

        fn ilog(self, base: Self) -> u32 { logarithm(self, base) }
        fn ilog10(self) -> u32 { logarithm(self, cast(10)) }
        fn checked_ilog(self, base: Self) -> Option<u32> { (self > Self::__ZERO && base > Self::__ONE).then(|| logarithm(self, base)) }
        fn checked_ilog10(self) -> Option<u32> { (self > Self::__ZERO).then(|| logarithm(self, cast(10))) }
        fn checked_ilog2(self) -> Option<u32> { checked((Self::__BITS - 1 - leading_zeros(self), self <= Self::__ZERO)) }

        fn ilog2(self) -> u32 {
            assert!(self > Self::__ZERO, "argument of integer logarithm must be positive");
            Self::__BITS - 1 - leading_zeros(self)
        }

        fn isqrt(self) -> Self { root(self).expect("argument of integer square root cannot be negative") }
        fn checked_isqrt(self) -> Option<Self> { root(self) }

        fn swap_bytes(self) -> Self { swap_bytes(self) }
        fn to_be(self) -> Self { swap_bytes(self) }
        fn to_le(self) -> Self { self }
        fn from_be(value: Self) -> Self { swap_bytes(value) }
        fn from_le(value: Self) -> Self { value }

        fn reverse_bits(self) -> Self {
            let bits = bits_of(self);
            let bits = (bits & 0x5555_5555_5555_5555) << 1 | bits >> 1 & 0x5555_5555_5555_5555;
            let bits = (bits & 0x3333_3333_3333_3333) << 2 | bits >> 2 & 0x3333_3333_3333_3333;
            swap_bytes(cast::<u64, Self>((bits & 0x0f0f_0f0f_0f0f_0f0f) << 4 | bits >> 4 & 0x0f0f_0f0f_0f0f_0f0f))
        }
    }
}

impl<T: Integer> IntegerTwin for T {}

// Each sign has its own, so that a user's trait which fills the gap is not taken for one of these.

#[builtin(inherent)]
pub trait SignedTwin: Integer {
    fn abs(self) -> Self {
        check_abs(|| self == Self::__MIN);
        magnitude(self)
    }

    fn signum(self) -> Self {
        cast::<bool, Self>(self > Self::__ZERO) - cast::<bool, Self>(is_negative(self))
    }

    fn is_positive(self) -> bool {
        self > Self::__ZERO
    }

    fn is_negative(self) -> bool {
        is_negative(self)
    }
}

impl<T: Integer + Neg> SignedTwin for T {}

#[builtin]
pub trait UnsignedTwin: Integer {
    fn div_ceil(self, divisor: Self) -> Self {
        self / divisor + cast::<bool, Self>(self % divisor != Self::__ZERO)
    }

    fn is_multiple_of(self, divisor: Self) -> bool {
        if divisor == Self::__ZERO { self == divisor } else { self % divisor == Self::__ZERO }
    }

    fn is_power_of_two(self) -> bool {
        count_ones(self) == 1
    }

    fn next_power_of_two(self) -> Self {
        Checks::inherit();
        below_next_power(self) + Self::__ONE
    }

    fn next_multiple_of(self, step: Self) -> Self {
        let remainder = self % step;
        let missing = if remainder == Self::__ZERO { remainder } else { step - remainder };
        Checks::inherit();
        self + missing
    }
}

impl<T: Integer + Unsigned> UnsignedTwin for T {}

macro_rules! inherent {
    ($($twin:ident: $($t:ty)*;)*) => { $($(impl $twin<$t> for Inherent<$t> {})*)* };
}

inherent! {
    InherentIntegerTwin: u8 u16 u32 u64 usize i8 i16 i32 i64 isize;
    InherentSignedTwin: i8 i16 i32 i64 isize;
}

macro_rules! ascii_twin {
    ($($test:ident $bytes:pat),*) => {
        #[builtin(extension)]
        impl AsciiTwin for u8 {
            $(fn $test(&self) -> bool { matches!(*self, $bytes) })*

            fn to_ascii_lowercase(&self) -> u8 {
                if self.is_ascii_uppercase() { *self + 32 } else { *self }
            }

            fn to_ascii_uppercase(&self) -> u8 {
                if self.is_ascii_lowercase() { *self - 32 } else { *self }
            }
        }
    };
}

ascii_twin! {
    is_ascii 0..=127,
    is_ascii_digit b'0'..=b'9',
    is_ascii_hexdigit b'0'..=b'9' | b'A'..=b'F' | b'a'..=b'f',
    is_ascii_lowercase b'a'..=b'z',
    is_ascii_uppercase b'A'..=b'Z',
    is_ascii_alphabetic b'A'..=b'Z' | b'a'..=b'z',
    is_ascii_alphanumeric b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z',
    is_ascii_punctuation b'!'..=b'/' | b':'..=b'@' | b'['..=b'`' | b'{'..=b'~',
    is_ascii_whitespace b'\t' | b'\n' | 12 | b'\r' | b' '
}
