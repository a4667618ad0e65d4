//! Sums and products of `f32` with IEEE's bits, for devices that flush subnormal numbers to zero.
//!
//! Each is a kernel over values, as in [`exact`](super::exact). The device's own operation serves
//! wherever no subnormal number can matter.

use super::soft::single::{ONE, SIGN, fused};
use guanaco_macros::{device, kernel};

/// The bits of 2^-100. Beside such a term a subnormal one is rounded away, and no sum is subnormal.
const LEAST_SAFE_TERM: u32 = 27 * ONE;
/// A device may flush a result that only rounding makes normal.
const LEAST_SAFE_RESULT: u32 = 2 * ONE;
/// What a factor of 2^24 adds to the bits. It makes every subnormal number a normal one.
const SCALE: u32 = 24 * ONE;
/// The bits of the least normal number, so scaled.
const BORDER: u32 = ONE + SCALE;

#[kernel]
pub(crate) fn add(a: f32, b: f32) -> f32 {
    if (size(a) < LEAST_SAFE_TERM) & (size(b) < LEAST_SAFE_TERM) {
        scaled_down(scaled_up(a) + scaled_up(b))
    } else {
        a + b
    }
}

#[kernel]
pub(crate) fn multiply(a: f32, b: f32) -> f32 {
    let product = a * b;
    let least = size(a).min(size(b)).min(size(product));
    if least < LEAST_SAFE_RESULT { fused(a, b, -0.0) } else { product }
}

#[kernel]
pub(crate) fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
    let result = a.mul_add(b, c);
    let least = size(a).min(size(b)).min(size(c)).min(size(result));
    if least < LEAST_SAFE_RESULT { fused(a, b, c) } else { result }
}

#[device(library)]
fn size(x: f32) -> u32 {
    x.to_bits() & !SIGN
}

#[device(library)]
fn scaled_up(x: f32) -> f32 {
    let fraction = f32::from_bits(size(x) + BORDER) - f32::from_bits(BORDER);
    let scaled = if size(x) < ONE { fraction.to_bits() } else { size(x) + SCALE };
    f32::from_bits(x.to_bits() & SIGN | scaled)
}

/// `x` is a sum of what [`scaled_up`] gave, so nothing is rounded.
#[device(library)]
fn scaled_down(x: f32) -> f32 {
    let fraction = (f32::from_bits(size(x)) + f32::from_bits(BORDER)).to_bits() - BORDER;
    let scaled = if size(x) < BORDER { fraction } else { size(x) - SCALE };
    f32::from_bits(x.to_bits() & SIGN | scaled)
}
