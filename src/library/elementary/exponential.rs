//! Exponentials and the hyperbolic functions.

use super::{coefficients::*, format::*, pair::*};
use crate::kernel::Real;
use guanaco_macros::device;

/// An argument whose exponential overflows, and whose negative's exponential rounds to zero, with
/// much to spare. It is still within the reach of [`scaled`].
pub const FAR: Constant = (170.0, 1400.0);

#[device(library)]
#[inline(always)]
pub fn within_reach<T: Real>(x: T) -> T {
    at_least(at_most(x, of(FAR)), -of::<T>(FAR))
}

#[device(library)]
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    exp_within_reach(within_reach(x))
}

/// It takes out a power of 4. Each half of that is a normal number, so one product rounds to a
/// subnormal one or overflows.
#[device(library)]
#[inline(always)]
pub fn exp_within_reach<T: Real>(x: T) -> T {
    let two = T::of(2);
    let (whole, exponent) = nearest(x, of::<T>(LOG2_E) / two);
    let rest = fma(whole, -two * of(LN_2_LOW), fma(whole, -two * of(LN_2), x));
    let factor: T = two_to(exponent);
    polynomial(EXP, rest) * factor * factor
}

#[device(library)]
#[inline(always)]
pub fn exp2<T: Real>(x: T) -> T {
    let x = within_reach(x);
    let (whole, exponent) = nearest(x, T::one());
    scaled(polynomial(EXP2, x - whole), exponent)
}

/// The exponential of `x`, which is within reach, as two terms whose sum is near 1 and a power of 2.
/// The sum is within a quarter of a unit, so it rounds to a result that the type holds.
#[device(library)]
#[inline(always)]
pub fn exp_in_parts<T: Real>(x: Pair<T>) -> (T, T, i32) {
    let (whole, exponent) = nearest(x.0, of(LOG2_E));
    let (rest, lost) = (fma(-whole, of(LN_2), x.0), fma(-whole, of(LN_2_LOW), x.1));
    let (high, low) = ordered_sum(T::one(), rest);
    let curve = fma(rest * rest, polynomial(EXP_M1, rest), low);
    (high, fma(lost, high + curve, curve), exponent)
}

#[device(library)]
#[inline(always)]
pub fn exp_m1<T: Real>(x: T) -> T {
    let (high, low, exponent) = exp_in_parts((at_least(within_reach(x), T::of(-40)), T::zero()));
    let one: T = two_to(-exponent.clamp(-64, 64));
    select(x == T::zero(), x, scaled((high - one) + low, exponent))
}

/// The `cosh` of `size` if `sign` is 1, and its `sinh` if that is -1, by the rule for a sum of angles.
#[device(library)]
#[inline(always)]
fn hyperbolic<T: Real>(size: T, sign: T) -> T {
    let size = at_most(size, of(FAR));
    let (whole, exponent) = nearest(size, of(LOG2_E));
    let rest = fma(-whole, of(LN_2_LOW), fma(-whole, of(LN_2), size));
    let mirrored = sign * two_to(-2 * exponent.clamp(0, 32));
    let (of_cosh, low) = ordered_sum(T::one(), mirrored);
    let (of_sinh, square) = (T::one() - mirrored, rest * rest);
    let bend = fma(of_sinh * rest, polynomial(SINH, square), of_cosh * polynomial(COSH, square));
    scaled(of_cosh + fma(of_sinh, rest, fma(square, bend, low)), exponent.wrapping_sub(1))
}

#[device(library)]
#[inline(always)]
pub fn sinh<T: Real>(x: T) -> T {
    hyperbolic(x.abs(), -T::one()).copysign(x)
}

#[device(library)]
#[inline(always)]
pub fn cosh<T: Real>(x: T) -> T {
    hyperbolic(x.abs(), T::one())
}

#[device(library)]
#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let (size, square, one) = (x.abs(), x * x, T::one());
    let near = fma(size * square, polynomial(TANH, square), size);
    // A GPU's division has a slow path for extreme numbers.
    let far = fma(T::of(-2), one / (exp_within_reach(at_most(size + size, T::of(40))) + one), one);
    select(size < T::of(0.75), near, far).copysign(x)
}
