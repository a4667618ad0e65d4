//! Integers of 128 bits, from those of 64 that every device has.

use crate::prelude::*;

/// In two's complement. Its arithmetic wraps.
#[derive(Clone, Copy, Element)]
pub(super) struct Wide {
    pub upper: u64,
    pub lower: u64,
}

#[device]
impl Wide {
    pub fn negated(self) -> Self {
        Self { upper: !self.upper, lower: !self.lower }.plus(Self { upper: 0, lower: 1 })
    }

    pub fn plus(self, other: Self) -> Self {
        let (lower, carries) = self.lower.overflowing_add(other.lower);
        Self { upper: self.upper.wrapping_add(other.upper).wrapping_add(u64::from(carries)), lower }
    }

    /// `self * 2^(64 - halvings)`, rounded down.
    pub fn scaled(self, halvings: u32) -> Self {
        let (sign, halvings) = ((self.upper as i64 >> 63) as u64, halvings.min(191));
        let (above, upper, lower) = match halvings / 64 {
            0 => (self.upper, self.lower, 0),
            1 => (sign, self.upper, self.lower),
            _ => (sign, sign, self.upper),
        };
        let bits = halvings % 64;
        let shifted = |from: u64, word: u64| (from << 1 << (63 - bits)) | (word >> bits);
        Self { upper: shifted(above, upper), lower: shifted(upper, lower) }
    }
}

/// The upper half of the product.
#[device]
#[inline(always)]
pub(super) fn upper_product(a: u64, b: u64) -> u64 {
    let low = |value: u64| value & 0xffff_ffff;
    let middle = (a >> 32) * low(b) + ((low(a) * low(b)) >> 32);
    (a >> 32) * (b >> 32) + (middle >> 32) + ((low(a) * (b >> 32) + low(middle)) >> 32)
}
