//! Roots of unity. They are computed with integers, so every host gets the same bits.

use crate::{Complex, prelude::*};

/// A fixed-point number has so many bits after its point.
const BITS: u32 = 62;
const ONE: u64 = 1 << BITS;
const QUARTER_PI: u128 = 0x3243_f6a8_885a_308d;

/// The real and the imaginary part, in fixed point.
pub(super) type Root = [i64; 2];

/// `exp(-2πi k / n)`, within 2^-60 in each part. `k` is less than `n`.
pub(super) const fn root(k: usize, n: usize) -> Root {
    // Symmetry leaves an angle of at most π/4, which is measured from the nearest axis.
    let (eighths, n) = (8 * k as u128, n as u128);
    let (octant, rest) = (eighths / n, eighths % n);
    let from_axis = if octant % 2 == 0 { rest } else { n - rest };
    let [cos, sin] = cos_sin((QUARTER_PI * from_axis / n) as u64);
    match octant {
        0 => [cos, -sin],
        1 => [sin, -cos],
        2 => [-sin, -cos],
        3 => [-cos, -sin],
        4 => [-cos, sin],
        5 => [-sin, cos],
        6 => [sin, cos],
        _ => [cos, sin],
    }
}

/// Taylor's series, by Horner's rule.
const fn cos_sin(angle: u64) -> [i64; 2] {
    const fn product(a: u64, b: u64) -> u64 {
        ((a as u128 * b as u128) >> BITS) as u64
    }
    let (square, mut cos, mut sinc, mut power) = (product(angle, angle), ONE, ONE, 18);
    while power > 0 {
        cos = ONE - product(square, cos) / (power * (power - 1));
        sinc = ONE - product(square, sinc) / (power * (power + 1));
        power -= 2;
    }
    [cos as i64, product(angle, sinc) as i64]
}

#[device(library)]
pub(super) fn rounded<T: Real>([re, im]: Root) -> Complex<T> {
    Complex::new(T::of(re) / T::of(ONE), T::of(im) / T::of(ONE))
}
