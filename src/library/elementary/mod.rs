//! `exp`, `ln`, `sin` and the rest, made of operations that IEEE 754 fixes, so that they have the same
//! bits everywhere.
//!
//! Each takes out a power of two or a multiple of a constant, and evaluates a polynomial. It selects
//! among its cases and does not branch, but for a huge angle. A case that is not selected may compute
//! nonsense, so its integers must not overflow. All is inlined, so that the host can compile each
//! function with FMA and without.

mod arcs;
mod circular;
mod coefficients;
mod exponential;
mod format;
mod logarithm;
mod pair;
mod power;
mod special;

pub use arcs::{acos, asin, atan, atan2};
pub use circular::{cos, sin, sin_cos, tan};
pub use exponential::{cosh, exp, exp_m1, exp2, sinh, tanh};
pub use logarithm::{acosh, asinh, atanh, ln, ln_1p, log, log2, log10};
pub use power::{cbrt, hypot, powf, powi, rsqrt};
pub use special::{erf, erfc, gamma, ln_gamma};

use crate::kernel::Real;
use std::hint::cold_path;

#[inline(always)]
fn horner<C: Real, T: Real>(coefficients: &[C], x: T) -> T {
    let mut at = coefficients.len() - 1;
    let mut sum = T::of(coefficients[at]);
    while at > 0 {
        at -= 1;
        sum = sum.mul_add(x, T::of(coefficients[at]));
    }
    sum
}

#[expect(non_camel_case_types, reason = "a twin shares its function's name")]
type horner<C, T> = twins::horner<C, T>;
#[expect(non_camel_case_types, reason = "a twin shares its function's name")]
type cold_path = twins::cold_path;

mod twins {
    use crate::{compiler::intrinsic::Intrinsic, kernel::Real};
    use guanaco_macros::builtin;

    #[builtin]
    pub fn horner<C: Real, T: Real>(_: &[C], _: T) -> T {
        intrinsic!(Intrinsic::Horner)
    }

    #[builtin]
    pub fn cold_path() {}
}
