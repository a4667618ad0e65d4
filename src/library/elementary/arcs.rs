//! The inverses of the sine, cosine and tangent.

use super::{coefficients::*, format::*, pair::*};
use crate::kernel::Real;
use guanaco_macros::device;

/// `quarters * pi / 2 + factor * (angle + small)`.
#[device(library)]
#[inline(always)]
fn turned<T: Real>(quarters: T, factor: T, angle: T, small: T) -> T {
    let (high, low) = ordered_sum(quarters * of(HALF_PI), factor * angle);
    high + fma(factor, small, fma(quarters, of(HALF_PI_LOW), low))
}

/// Whether `size` is at most a half, and two terms of its arcsine if so, or else of half its arccosine.
#[device(library)]
#[inline(always)]
fn arcsine<T: Real>(size: T) -> (bool, T, T) {
    let half = T::of(0.5);
    let (is_small, of_half_angle) = (size <= half, fma(size, -half, half));
    let square = select(is_small, size * size, of_half_angle);
    let sine = select(is_small, size, T::sqrt(of_half_angle));
    (is_small, sine, sine * square * polynomial(ASIN, square))
}

#[device(library)]
#[inline(always)]
pub fn asin<T: Real>(x: T) -> T {
    let (is_small, angle, small) = arcsine(x.abs());
    select(is_small, angle + small, turned(T::one(), T::of(-2), angle, small)).copysign(x)
}

#[device(library)]
#[inline(always)]
pub fn acos<T: Real>(x: T) -> T {
    let ((is_small, angle, small), one) = (arcsine(x.abs()), T::one());
    let sign = one.copysign(x);
    turned(select(is_small, one, one - sign), select(is_small, -sign, sign + sign), angle, small)
}

/// `quarters * pi / 2 + sign * atan(slope)`, for a slope up to 1.
#[device(library)]
#[inline(always)]
fn arctangent<T: Real>(quarters: T, sign: T, slope: T) -> T {
    let square = slope * slope;
    turned(quarters, sign, slope, slope * square * polynomial(ATAN, square))
}

#[device(library)]
#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    let (size, one) = (x.abs(), T::one());
    let (quarters, sign, slope) =
        select(size > one, (one, -one, one / at_least(size, one)), (T::zero(), one, size));
    arctangent(quarters, sign, slope).copysign(x)
}

#[device(library)]
#[inline(always)]
pub fn atan2<T: Real>(y: T, x: T) -> T {
    let (rise, run, one) = (y.abs(), x.abs(), T::one());
    let side = one.copysign(x);
    let (quarters, sign, less, more) =
        select(rise > run, (one, -side, run, rise), (one - side, side, rise, run));
    // Two zeros and two infinities have no quotient.
    let slope = select(less == more, select(less == T::zero(), less, one), less / more);
    arctangent(quarters, sign, slope).copysign(y)
}
