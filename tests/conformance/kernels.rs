//! The small kernels that the tests of memory and queues share.

use guanaco::prelude::*;

#[kernel]
pub fn add(total: &mut u32, step: &u32) {
    *total = total.wrapping_add(*step);
}

/// A step whose result depends on how often it ran, and in which order.
#[kernel]
pub fn stir(x: &mut u32, salt: u32) {
    *x = x.wrapping_mul(31).wrapping_add(salt);
}

#[kernel]
pub fn value(x: &u32) -> u32 {
    *x
}

/// Faults unless `index` lies in `table`.
#[kernel]
pub fn look_up(out: &mut u32, table: &[u32], index: usize) {
    *out = table[index];
}

/// Faults where the divisor is zero.
#[kernel]
pub fn divide(out: &mut u32, divisor: &u32) {
    *out = 60 / *divisor;
}
