//! The sine, cosine and tangent.

use super::{coefficients::*, format::*, pair::*};
use crate::kernel::{Number, Real};
use guanaco_macros::device;

/// Up to here pi / 2 in three parts has digits enough.
const HUGE: Constant = (131_072.0, 4_294_967_296.0);

/// What is left of `size` after the nearest number of quarter turns, and that number's last bits.
/// The rest has a low part only if it `is_precise`.
#[device(library)]
#[inline(always)]
fn reduce<T: Real>(size: T, is_precise: bool) -> (Pair<T>, i32) {
    if size > of(HUGE) {
        return reduce_huge(size);
    }
    let (whole, quarters) = nearest(size, T::FRAC_2_PI());
    let first = fma(-whole, of(HALF_PI), size);
    if !is_precise {
        let rest = fma(-whole, of(HALF_PI_LOWEST), fma(-whole, of(HALF_PI_LOW), first));
        return ((rest, T::zero()), quarters);
    }
    let (high, low) = plus((first, -whole * of(HALF_PI_LOWEST)), product(-whole, of(HALF_PI_LOW)));
    (ordered_sum(high, low), quarters)
}

/// The 64 bits of [`TWO_OVER_PI`] after its first `skipped`.
#[device(library)]
#[inline(always)]
fn window(skipped: u32) -> u64 {
    let (at, shift) = ((skipped >> 6) as usize, skipped & 63);
    // With `get` no kernel gains a check that could fault.
    let word = |at: usize| if let Some(word) = TWO_OVER_PI.get(at) { *word } else { 0 };
    word(at) << shift | word(at + 1) >> 1 >> (63 - shift)
}

/// Payne and Hanek's method: only those bits of 2 / pi count whose product with the number is less
/// than a whole turn.
#[device(library)]
#[inline(always)]
fn reduce_huge<T: Real>(size: T) -> (Pair<T>, i32) {
    let (digits, bias) = (Format::<T>::DIGITS, Format::<T>::BIAS);
    let exponent = (top(size) >> Format::<T>::SHIFT) - bias;
    let bits = if Format::<T>::IS_SINGLE { bottom(size) as u64 } else { f64::of(size).to_bits() };
    let mantissa = bits & ((1 << (digits - 1)) - 1) | 1 << (digits - 1);
    let skipped = (exponent - digits + 63) as u32;
    let carry =
        if Format::<T>::IS_SINGLE { 0 } else { mantissa.carrying_mul(window(skipped + 128), 0).1 };
    let (low, carry) = mantissa.carrying_mul(window(skipped + 64), carry);
    let turns = mantissa.wrapping_mul(window(skipped)).wrapping_add(carry);

    // What follows the first two bits is a signed part of a quarter turn. No float is within 2^-63 of
    // a whole one.
    let sign = ((turns << 2) as i64 >> 63) as u64;
    let (high, low) = ((turns << 2 | low >> 62) ^ sign, low << 2 ^ sign);
    let zeros = (high | 1).leading_zeros();
    let part = high << zeros | low >> 1 >> (63 - zeros);
    let (head, unit) = (part >> (64 - digits) << (64 - digits), two_to::<T>(-64 - zeros as i32));
    // The product makes a NaN of an infinity.
    let unit = flipped(unit, sign as i32) + size * T::zero();
    let part = (T::of(head) * unit, T::of(part - head) * unit);
    let (high, low) = times(part, (of(HALF_PI), of(HALF_PI_LOW)));
    (ordered_sum(high, low), (turns >> 62) as i32 - sign as i32)
}

#[device(library)]
#[inline(always)]
pub fn sin_cos<T: Real>(x: T) -> (T, T) {
    let ((rest, _), quarters) = reduce(x.abs(), false);
    let (square, is_odd) = (rest * rest, quarters & 1 == 1);
    let sine = fma(rest * square, polynomial(SIN, square), rest);
    let cosine = fma(square, polynomial(COS, square), T::one());
    (
        flipped(select(is_odd, cosine, sine), quarters << 30 ^ top(x)),
        flipped(select(is_odd, sine, cosine), quarters.wrapping_add(1) << 30),
    )
}

#[device(library)]
#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    sin_cos(x).0
}

#[device(library)]
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    sin_cos(x).1
}

#[device(library)]
#[inline(always)]
pub fn tan<T: Real>(x: T) -> T {
    let ((rest, low), quarters) = reduce(x.abs(), true);
    let (square, square_low) = product(rest, rest);
    let (cube, cube_low) = product(rest, square);
    let (series, low) = (polynomial(TAN, square), fma(low, square, low));
    let low = fma(fma(rest, square_low, cube_low), series, low);
    let tangent = ordered_sum(rest, fma(cube, series, low));
    let (high, low) = over((-T::one(), T::neg_zero()), tangent);
    flipped(select(quarters & 1 == 1, high + low, tangent.0), top(x))
}
