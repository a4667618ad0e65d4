//! Logarithms and the inverse hyperbolic functions.

use super::{coefficients::*, format::*, pair::*};
use crate::kernel::Real;
use guanaco_macros::device;

/// `(f, k)` such that a normal `x` is `(1 + f) 2^k`, with `1 + f` from √½ to √2.
#[device(library)]
#[inline(always)]
fn split_normal<T: Real>(x: T) -> (T, i32) {
    let exponent = top(x).wrapping_sub(top(T::FRAC_1_SQRT_2())) >> Format::<T>::SHIFT;
    (with_top(x, top(x).wrapping_sub(exponent << Format::<T>::SHIFT)) - T::one(), exponent)
}

/// The same for any positive, finite `x`.
#[device(library)]
#[inline(always)]
fn split<T: Real>(x: T) -> (T, T) {
    let is_tiny = x < T::min_positive_value();
    let (fraction, exponent) = split_normal(rarely(is_tiny, x * two_to(64), x));
    (fraction, T::of(exponent - rarely(is_tiny, 64, 0)))
}

/// A logarithm of `x`, given what it is if `x` is positive and finite.
#[device(library)]
#[inline(always)]
fn with_edges<T: Real>(x: T, inside: T) -> T {
    let edge = select(x == T::zero(), T::neg_infinity(), fma(x, T::infinity(), T::infinity()));
    rarely(!((x > T::zero()) & (x < T::infinity())), edge, inside)
}

#[device(library)]
#[inline(always)]
pub fn ln<T: Real>(x: T) -> T {
    let (f, exponent) = split(x);
    with_edges(x, fma(exponent, of(LN_2), fma(f * f, polynomial(LN_1P, f), f)))
}

/// `ln(1 + f) * factor`.
#[device(library)]
#[inline(always)]
fn ln_1p_times<T: Real>(f: T, factor: Pair<T>) -> T {
    fma(f, factor.0, f * fma(f * factor.0, polynomial(LN_1P, f), factor.1))
}

#[device(library)]
#[inline(always)]
pub fn log2<T: Real>(x: T) -> T {
    let (f, exponent) = split(x);
    with_edges(x, exponent + ln_1p_times(f, (of(LOG2_E), of(LOG2_E_LOW))))
}

#[device(library)]
#[inline(always)]
pub fn log10<T: Real>(x: T) -> T {
    let (f, exponent) = split(x);
    let small = fma(exponent, of(LOG10_2_LOW), ln_1p_times(f, (of(LOG10_E), of(LOG10_E_LOW))));
    with_edges(x, fma(exponent, of(LOG10_2), small))
}

/// `ln x` with 10 more bits, which a power needs. The second part counts only if the first is finite.
#[device(library)]
#[inline(always)]
pub fn precise_ln<T: Real>(x: T) -> Pair<T> {
    let ((f, exponent), two) = (split(x), T::of(2));
    // Adding a negative zero costs nothing.
    let ratio = over((f, T::neg_zero()), ordered_sum(two, f));
    let square = times(ratio, ratio);
    let rest = fma(square.0 + square.1, polynomial(LN_RATIO, square.0), of(TWO_THIRDS_LOW));
    let cubic = times(times(ratio, square), ordered_sum(of(TWO_THIRDS), rest));
    let (whole, whole_low) = product(exponent, of(LN_2));
    let (linear, linear_low) = ordered_sum(whole, two * ratio.0);
    let (high, low) = ordered_sum(linear, cubic.0);
    let lows = fma(exponent, of(LN_2_LOW), whole_low) + fma(two, ratio.1, cubic.1);
    (with_edges(x, high), low + (linear_low + lows))
}

#[device(library)]
#[inline(always)]
pub fn log<T: Real>(x: T, base: T) -> T {
    let (dividend, divisor) = (precise_ln(x), precise_ln(base));
    let rough = dividend.0 / divisor.0;
    let rest = fma(-rough, divisor.1, fma(-rough, divisor.0, dividend.0) + dividend.1);
    select(rough.is_normal(), rough + rest / divisor.0, rough)
}

/// `ln(x 2^doublings)`, for a normal `x`.
#[device(library)]
#[inline(always)]
fn ln_of_pair<T: Real>(x: Pair<T>, doublings: i32) -> T {
    let (f, exponent) = split_normal(x.0);
    // The low part is multiplied by the slope, 1 / (1 + f).
    let low = x.1 * two_to(-exponent.min(Format::<T>::BIAS - 1));
    let small = fma(f * f, polynomial(LN_1P, f), fma(low, fma(f, f, -f), low));
    let whole = T::of(exponent + doublings);
    fma(whole, of(LN_2), f + fma(whole, of(LN_2_LOW), small))
}

#[device(library)]
#[inline(always)]
pub fn ln_1p<T: Real>(x: T) -> T {
    let argument = sum(T::one(), x);
    select(x == T::zero(), x, with_edges(argument.0, ln_of_pair(argument, 0)))
}

/// Below it `x³` is lost beside `x`.
const SMALL: Constant = (2e-4, 1e-8);

/// `ln(x + sqrt(x² + offset))`.
#[device(library)]
#[inline(always)]
fn area<T: Real>(x: T, offset: T) -> T {
    let (high, low) = plus(product(x, x), (offset, T::neg_zero()));
    let (high, low) = plus(root(ordered_sum(high, low)), (x, T::neg_zero()));
    let is_huge = x > two_to(32);
    let argument = select(is_huge, (x, T::zero()), ordered_sum(high, low));
    select(x < T::infinity(), ln_of_pair(argument, is_huge as i32), x)
}

#[device(library)]
#[inline(always)]
pub fn asinh<T: Real>(x: T) -> T {
    select(x.abs() < of(SMALL), x, area(x.abs(), T::one()).copysign(x))
}

#[device(library)]
#[inline(always)]
pub fn acosh<T: Real>(x: T) -> T {
    select(x < T::one(), T::nan(), area(x, -T::one()))
}

#[device(library)]
#[inline(always)]
pub fn atanh<T: Real>(x: T) -> T {
    let (size, one) = (x.abs(), T::one());
    let (high, low) = over(ordered_sum(one, size), ordered_sum(one, -size));
    let inside = T::of(0.5) * ln_of_pair(ordered_sum(high, low), 0);
    let edge = select(size == one, T::infinity(), T::nan());
    select(size < of(SMALL), x, select(size < one, inside, edge).copysign(x))
}
