//! Input data that is a function of its position, so that a check needs no copy of it.

use guanaco::prelude::*;

/// A number of 24 bits.
#[device]
#[inline]
pub fn bits(seed: u32, position: usize) -> u32 {
    let mixed = (position as u64 + ((seed as u64) << 48)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
    (mixed >> 40) as u32
}

/// A number in `[0, 1)` that `f32` holds exactly. Constant data would hide a wrong index, and
/// flatters hardware that compresses memory.
#[device]
#[inline]
pub fn at<T: Real>(seed: u32, position: usize) -> T {
    T::of(bits(seed, position) as f32 * (1.0 / 16_777_216.0))
}

#[kernel]
pub fn fill<T: Real>(Idx([i]): Idx<1>, x: &mut T, seed: u32) {
    *x = at(seed, i);
}
