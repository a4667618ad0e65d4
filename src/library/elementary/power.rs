//! Powers and roots.

use super::{exponential::*, format::*, logarithm::precise_ln, pair::*};
use crate::kernel::Real;
use guanaco_macros::device;

/// Squares and multiplies, from the exponent's last bit up.
#[device(library)]
#[inline(always)]
pub fn powi<T: Real>(mut base: T, exponent: i32) -> T {
    let (mut rest, mut result) = (exponent.unsigned_abs(), T::one());
    while rest > 0 {
        result = if rest & 1 == 1 { result * base } else { result };
        base *= base;
        rest >>= 1;
    }
    if exponent < 0 { T::one() / result } else { result }
}

#[device(library)]
#[inline(always)]
pub fn powf<T: Real>(x: T, y: T) -> T {
    let (zero, one, logarithm) = (T::zero(), T::one(), precise_ln(x.abs()));
    let (high, low) = product(logarithm.0, y);
    let low = select(high.abs() < of(FAR), fma(logarithm.1, y, low), zero);
    let (high, low, exponent) = exp_in_parts((within_reach(high), low));
    let size = select(
        (y == zero) | (x.abs() == one) & ((x == one) | !y.is_nan()),
        one,
        scaled(high + low, exponent),
    );

    let (is_whole, half) = (y.trunc() == y, y * T::of(0.5));
    let signed = select(is_whole & (half.trunc() != half), size.copysign(x), size);
    select(!is_whole & (x < zero) & (x > T::neg_infinity()), T::nan(), signed)
}

#[device(library)]
#[inline(always)]
pub fn rsqrt<T: Real>(x: T) -> T {
    T::one() / T::sqrt(x)
}

/// A step of Newton's method for the reciprocal of the cube root, which needs no division.
#[device(library)]
#[inline(always)]
fn improved<T: Real>(estimate: T, cube: T) -> T {
    let error = fma(-cube * estimate, estimate * estimate, T::one());
    fma(estimate * T::of(1.0 / 3.0), error, estimate)
}

#[device(library)]
#[inline(always)]
pub fn cbrt<T: Real>(x: T) -> T {
    // The last step needs room below a small number.
    let is_small = x.abs() < T::one();
    let cube = x.abs() * select(is_small, two_to(126), T::one());
    // The top word is nearly a logarithm. A fifteenth of an exponent centres its error, at 3.5%.
    let origin = const { (Format::<T>::BIAS * 20 - 1) as i64 * (1 << Format::<T>::SHIFT) / 15 };
    let first = with_top(T::zero(), origin as i32 - (top(cube) as u32 / 3) as i32);
    let third = improved(improved(first, cube), cube);
    let inverse = if Format::<T>::IS_SINGLE { third } else { improved(third, cube) };

    let rough = cube * inverse * inverse;
    let (square, square_low) = product(rough, rough);
    let error = fma(-square_low, rough, fma(-square, rough, cube));
    let root = fma(error * inverse, inverse * T::of(1.0 / 3.0), rough);
    let root = root * select(is_small, two_to(-42), T::one());
    select(x.is_finite() & (x != T::zero()), root.copysign(x), x)
}

/// The sum of the squares is rounded once, so that its root is exact if it can be.
#[device(library)]
#[inline(always)]
pub fn hypot<T: Real>(x: T, y: T) -> T {
    let biased = top(x.abs()).max(top(y.abs())) >> Format::<T>::SHIFT;
    let exponent = biased.clamp(1, 2 * Format::<T>::BIAS - 1) - Format::<T>::BIAS;
    let (a, b) = (x * two_to(-exponent), y * two_to(-exponent));
    let (high, low) = plus(product(a, a), product(b, b));
    let finite = T::sqrt(high + low) * two_to(exponent);
    select(x.is_infinite() | y.is_infinite(), T::infinity(), finite)
}
