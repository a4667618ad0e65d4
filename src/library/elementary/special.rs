//! The error function and the gamma function.

use super::{coefficients::*, exponential::*, format::*, logarithm::precise_ln, pair::*};
use crate::kernel::Real;
use guanaco_macros::device;

#[device(library)]
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let (size, one) = (x.abs(), T::one());
    let near = fma(size, polynomial(ERF, x * x), size);
    let far = one - exp_within_reach(polynomial(LN_ERFC, at_most(size, of((4.0, 6.0))) - one));
    select(size < one, near, far).copysign(x)
}

#[device(library)]
#[inline(always)]
pub fn erfc<T: Real>(x: T) -> T {
    let size = at_most(x.abs(), of((10.5, 27.5)));
    let reciprocal = T::one() / (size + T::of(3));
    let slow = polynomial(ERFC, fma(size, reciprocal, T::of(-0.5))) * reciprocal;
    let (high, low, exponent) = exp_in_parts(product(-size, size));
    let tail = select(x == T::zero(), T::one(), scaled(fma(high, slow, low * slow), exponent));
    select(x < T::zero(), T::of(2) - tail, tail)
}

/// `ln Γ(x)` from 3.5, by Stirling's series.
#[device(library)]
#[inline(always)]
fn stirling<T: Real>(x: Pair<T>) -> Pair<T> {
    let (reciprocal, logarithm) = (T::one() / x.0, precise_ln(x.0));
    let less_one = plus(logarithm, (-T::one(), x.1 * reciprocal));
    let main = times(plus(x, (T::of(-0.5), T::neg_zero())), less_one);
    let series = polynomial(STIRLING, reciprocal * reciprocal);
    let series = fma(reciprocal, series, of(LN_ROOT_OF_TAU_OVER_E_LOW));
    let (high, low) = plus(main, ordered_sum(of(LN_ROOT_OF_TAU_OVER_E), series));
    select(main.0 < T::infinity(), (high, low), (main.0, T::zero()))
}

/// `(a, b)` such that `Γ(x) = exp(a) / b`. At a pole `b` is zero.
#[device(library)]
#[inline(always)]
fn gamma_in_parts<T: Real>(x: T) -> (Pair<T>, Pair<T>) {
    let (zero, one, half) = (T::zero(), T::one(), T::of(0.5));
    let is_reflected = x < -half;
    let a = select(is_reflected, -x, x);
    // Γ(a) = Γ(a + 4) / (a (a + 1) (a + 2) (a + 3)).
    let is_shifted = a < T::of(4);
    let outer = times((a, zero), sum(a, T::of(3)));
    let steps = select(is_shifted, times(outer, plus(outer, (T::of(2), zero))), (one, zero));
    let (high, low) = stirling(sum(a, select(is_shifted, T::of(4), zero)));

    // Γ(-a) = -pi / (a sin(pi a) Γ(a)).
    let whole = a.round();
    let (rest, is_even) = (a - whole, (whole * half).trunc() == whole * half);
    let sine = fma(rest * rest * rest, polynomial(SIN_PI, rest * rest), rest);
    let reflected = over(product(select(is_even, x, a), sine), steps);
    select(is_reflected, ((-high, -low), reflected), ((high, low), steps))
}

#[device(library)]
#[inline(always)]
pub fn gamma<T: Real>(x: T) -> T {
    let ((high, low), divisor) = gamma_in_parts(x);
    let low = select(high.abs() < of(FAR), low, T::zero());
    let (high, low, exponent) = exp_in_parts((within_reach(high), low));
    let (high, low) = over(ordered_sum(high, low), divisor);
    let is_tiny = x.abs() < T::epsilon() * T::of(0.25);
    select(is_tiny, T::one() / x, select(x == T::infinity(), x, scaled(high + low, exponent)))
}

#[device(library)]
#[inline(always)]
pub fn ln_gamma<T: Real>(x: T) -> T {
    let (exponent, divisor) = gamma_in_parts(x);
    let (high, low) = precise_ln(divisor.0.abs());
    let (high, low) = plus(exponent, (-high, -low - divisor.1 / divisor.0));
    let is_infinite = (divisor.0 == T::zero()) | exponent.0.is_infinite();
    let finite = select((x == T::one()) | (x == T::of(2)), T::zero(), high + low);
    select(is_infinite | x.is_infinite(), T::infinity(), finite)
}
