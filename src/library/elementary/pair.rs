//! Arithmetic with twice the digits.

use super::format::*;
use crate::kernel::Real;
use guanaco_macros::device;

/// A number, and a much smaller one to be added to it. An overflow makes the second a NaN.
pub type Pair<T> = (T, T);

/// `a + b`, exactly.
#[device(library)]
#[inline(always)]
pub fn sum<T: Real>(a: T, b: T) -> Pair<T> {
    let high = a + b;
    let of_b = high - a;
    (high, (a - (high - of_b)) + (b - of_b))
}

/// The same, if `a` is zero or has no smaller an exponent than `b`.
#[device(library)]
#[inline(always)]
pub fn ordered_sum<T: Real>(a: T, b: T) -> Pair<T> {
    let high = a + b;
    (high, (a - high) + b)
}

/// `a * b`, exactly.
#[device(library)]
#[inline(always)]
pub fn product<T: Real>(a: T, b: T) -> Pair<T> {
    let high = a * b;
    (high, fma(a, b, -high))
}

#[device(library)]
#[inline(always)]
pub fn plus<T: Real>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let (high, low) = sum(a.0, b.0);
    (high, low + (a.1 + b.1))
}

#[device(library)]
#[inline(always)]
pub fn times<T: Real>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let (high, low) = product(a.0, b.0);
    (high, fma(a.0, b.1, fma(a.1, b.0, low)))
}

/// The reciprocal of `b` must be finite.
#[device(library)]
#[inline(always)]
pub fn over<T: Real>(a: Pair<T>, b: Pair<T>) -> Pair<T> {
    let reciprocal = T::one() / b.0;
    let high = a.0 * reciprocal;
    (high, fma(-high, b.1, fma(-high, b.0, a.0) + a.1) * reciprocal)
}

#[device(library)]
#[inline(always)]
pub fn root<T: Real>(a: Pair<T>) -> Pair<T> {
    let high = T::sqrt(a.0);
    (high, (fma(-high, high, a.0) + a.1) / at_least(high + high, T::min_positive_value()))
}
