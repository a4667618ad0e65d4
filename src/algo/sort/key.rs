//! The types that can be sorted, and their digits.

use crate::{bf16, f16, kernel::map_words, prelude::*};

/// How many values a digit can have.
pub(super) const DIGITS: usize = 256;

/// A type that [`sort`](crate::Algorithms::sort) can order: an integer of up to 64 bits, `f32`,
/// `f64`, [`f16`](crate::f16) or [`bf16`].
#[expect(private_bounds, reason = "sealed")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that can be sorted",
    note = "a key is an integer or a float: compute one for each element, and use `sort_pairs`"
)]
pub trait SortKey: Element + Encoding {}

pub(crate) trait Encoding {
    const ANY: Self;
    const IS_SIGNED: bool;
    const IS_FLOAT: bool;
}

macro_rules! keys {
    ($($is_signed:literal $is_float:literal: $($t:ty)*;)*) => { $($(
        impl SortKey for $t {}

        impl Encoding for $t {
            const ANY: Self = Self::MAX;
            const IS_SIGNED: bool = $is_signed;
            const IS_FLOAT: bool = $is_float;
        }
    )*)* };
}
keys! {
    false false: u8 u16 u32 u64 usize;
    true false: i8 i16 i32 i64 isize;
    true true: f16 bf16 f32 f64;
}

/// An unsigned number that has the order of `key`.
#[device]
#[inline(always)]
fn ordinal<K: SortKey>(key: K) -> u64 {
    let (mut bits, mut filled) = (0, 0);
    map_words(key, |word| {
        bits |= u64::from(word) << filled;
        filled += 32;
        word
    });
    let sign = 1_u64 << (8 * size_of::<K>() - 1);
    if K::IS_SIGNED {
        bits ^= if K::IS_FLOAT && bits & sign != 0 { sign | (sign - 1) } else { sign };
    }
    bits
}

/// Whether `a` comes before `b` in a stable sort.
#[device]
#[inline(always)]
pub(super) fn precedes<K: SortKey>(a: K, b: K, is_earlier: bool) -> bool {
    let (a, b) = (ordinal(a), ordinal(b));
    if size_of::<K>() <= 4 {
        a < b + u64::from(is_earlier)
    } else {
        (a < b) | (a == b) & is_earlier
    }
}

/// Eight bits of the key's [`ordinal`].
#[device]
#[inline(always)]
pub(super) fn digit<K: SortKey>(key: K, shift: u32) -> usize {
    let bits = ordinal(key);
    let shifted = if size_of::<K>() <= 4 { bits as u32 >> shift } else { (bits >> shift) as u32 };
    shifted as usize % DIGITS
}
