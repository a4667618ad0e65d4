//! What differs between `f32` and `f64`, so that each function is written once.
//!
//! The *top* word of a float has its sign and exponent, and the *bottom* word its last bits. They are
//! one word in an `f32`. No integer here is wider, since GPUs have none.

use super::{cold_path, horner};
use crate::kernel::{Number, Real};
use guanaco_macros::device;
use std::marker::PhantomData;

/// A number for each type.
pub type Constant = (f32, f64);
/// Coefficients for each type, from the constant term up.
pub type Polynomial = (&'static [f32], &'static [f64]);

/// Adding this to a small number rounds it to an integer, which is then in the sum's last bits.
pub const ROUNDER: Constant = ((3 << 22) as f32, (3_u64 << 51) as f64);

pub struct Format<T>(PhantomData<T>);

impl<T: Real> Format<T> {
    pub const IS_SINGLE: bool = size_of::<T>() == 4;
    pub const DIGITS: i32 = if Self::IS_SINGLE { 24 } else { 53 };
    pub const BIAS: i32 = if Self::IS_SINGLE { 127 } else { 1023 };
    /// The exponent's place in the top word.
    pub const SHIFT: i32 = if Self::IS_SINGLE { 23 } else { 20 };
}

#[device(library)]
#[inline(always)]
pub fn of<T: Real>((single, double): Constant) -> T {
    if Format::<T>::IS_SINGLE { T::of(single) } else { T::of(double) }
}

#[device(library)]
#[inline(always)]
pub fn polynomial<T: Real>((single, double): Polynomial, x: T) -> T {
    if Format::<T>::IS_SINGLE { horner(single, x) } else { horner(double, x) }
}

#[device(library)]
#[inline(always)]
pub fn fma<T: Real>(a: T, b: T, c: T) -> T {
    a.mul_add(b, c)
}

/// Both values are computed first, so that it needs no branch.
#[device(library)]
#[inline(always)]
pub fn select<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition { then } else { otherwise }
}

/// A [`select`] that is a branch on the host, where one that is predicted costs nothing.
#[device(library)]
#[inline(always)]
pub fn rarely<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition {
        cold_path();
        return then;
    }
    otherwise
}

/// Unlike `min` it keeps a NaN.
#[device(library)]
#[inline(always)]
pub fn at_most<T: Real>(x: T, limit: T) -> T {
    if x > limit { limit } else { x }
}

#[device(library)]
#[inline(always)]
pub fn at_least<T: Real>(x: T, limit: T) -> T {
    if x < limit { limit } else { x }
}

#[device(library)]
#[inline(always)]
pub fn top<T: Real>(x: T) -> i32 {
    if Format::<T>::IS_SINGLE { bottom(x) } else { (f64::of(x).to_bits() >> 32) as i32 }
}

#[device(library)]
#[inline(always)]
pub fn bottom<T: Real>(x: T) -> i32 {
    if Format::<T>::IS_SINGLE { f32::of(x).to_bits() as i32 } else { f64::of(x).to_bits() as i32 }
}

#[device(library)]
#[inline(always)]
pub fn with_top<T: Real>(x: T, top: i32) -> T {
    if Format::<T>::IS_SINGLE {
        T::of(f32::from_bits(top as u32))
    } else {
        T::of(f64::from_bits((top as u64) << 32 | bottom(x) as u32 as u64))
    }
}

/// `x`, negated if `sign` is negative.
#[device(library)]
#[inline(always)]
pub fn flipped<T: Real>(x: T, sign: i32) -> T {
    with_top(x, top(x) ^ sign & i32::MIN)
}

/// 2^`exponent`, if that is a normal number.
#[device(library)]
#[inline(always)]
pub fn two_to<T: Real>(exponent: i32) -> T {
    with_top(T::zero(), exponent.wrapping_add(Format::<T>::BIAS) << Format::<T>::SHIFT)
}

/// `x` times 2^`exponent`, which may be up to twice that of a normal number.
#[device(library)]
#[inline(always)]
pub fn scaled<T: Real>(x: T, exponent: i32) -> T {
    let half = exponent >> 1;
    x * two_to(half) * two_to(exponent - half)
}

/// The integer nearest to `x * factor`, both as a `T` and as its last 32 bits. It must have fewer
/// digits than a `T`.
#[device(library)]
#[inline(always)]
pub fn nearest<T: Real>(x: T, factor: T) -> (T, i32) {
    let rounder = of(ROUNDER);
    let sum = fma(x, factor, rounder);
    (sum - rounder, bottom(sum).wrapping_sub(bottom(rounder)))
}
