//! Which of a histogram's even bins a sample falls in.

use super::{floats::FloatBins, wide::upper_product};
use crate::{Error, prelude::*};
use std::ops::Bound;

/// Bins of equal width over a range.
#[derive(Clone, Copy, Element)]
pub(super) struct Bins<T: Number> {
    low: T,
    high: T,
    /// 1 if `high` is in the range, as it always is for integers.
    is_closed: u32,
    last: usize,
    /// For integers, the number of bins per value, in fixed point: the whole part, and 128 bits of
    /// fraction. It is rounded up, and precise enough that its product with any distance from `low`
    /// has the exact whole part.
    scale: [u64; 3],
    floats: FloatBins<T>,
}

impl<T: Number> Bins<T> {
    pub fn new(count: usize, (start, end): (Bound<&T>, Bound<&T>)) -> Result<Self> {
        let refuse = |why: &str| {
            let text = |bound: Bound<&T>| match bound {
                Bound::Included(value) | Bound::Excluded(value) => format!("{value:?}"),
                Bound::Unbounded => String::new(),
            };
            let dots = if matches!(end, Bound::Included(_)) { "..=" } else { ".." };
            let range = format!("{}{dots}{}", text(start), text(end));
            Err(Error::invalid(format!(
                "cannot make a histogram of {count} bins over {range}: {why}"
            )))
        };
        let low = match start {
            Bound::Included(low) => *low,
            Bound::Unbounded => T::of(f32::NEG_INFINITY),
            Bound::Excluded(_) => return refuse("the range must include its start"),
        };
        let (mut high, is_closed) = match end {
            Bound::Included(high) => (*high, true),
            Bound::Excluded(high) => (*high, false),
            Bound::Unbounded => (T::of(f32::INFINITY), true),
        };
        let Some(last) = count.checked_sub(1) else {
            return refuse("`counts` needs an element for each bin, and at least one");
        };
        if !(f64::of(low).is_finite() && f64::of(high).is_finite()) {
            return refuse("an end is not a finite number; give both ends");
        }
        if low > high || low == high && (T::__IS_FLOAT || !is_closed) {
            return refuse("the range has no width; its start must be below its end");
        }
        if T::__IS_FLOAT {
            let floats = FloatBins::new(count, low, high);
            return Ok(Self {
                low,
                high,
                is_closed: is_closed.into(),
                last,
                scale: [0; 3],
                floats,
            });
        }
        if !is_closed {
            high -= T::one();
        }
        let width = u128::from(u64::of(high).wrapping_sub(u64::of(low))) + 1;
        let (whole, rest) = (count as u128 / width, (count as u128 % width) << 64);
        let scale = [whole, rest / width, ((rest % width) << 64).div_ceil(width)];
        let (scale, floats) = (scale.map(|part| part as u64), FloatBins::default());
        Ok(Self { low, high, is_closed: 1, last, scale, floats })
    }
}

#[device]
impl<T: Number> Bins<T> {
    /// Calls `count` with the bin of `sample`, if it has one.
    #[inline(always)]
    pub fn find(self, sample: T, count: impl FnOnce(usize)) {
        if self.holds(sample) {
            count(self.bin(sample).min(self.last));
        }
    }

    /// As [`Self::find`] for a float, but it gives up, and returns `false`, where that would take long.
    #[inline(always)]
    pub fn try_find(self, sample: T, count: impl FnOnce(usize)) -> bool {
        let ((least, most), is_held) = (self.floats.bounds(sample), self.holds(sample));
        if is_held & (least == most) {
            count(least.min(self.last));
        }
        !is_held | (least == most)
    }

    #[inline(always)]
    fn holds(self, sample: T) -> bool {
        let is_below_end = (sample < self.high) | (sample == self.high) & (self.is_closed == 1);
        (self.low <= sample) & is_below_end
    }

    #[inline(always)]
    fn bin(self, sample: T) -> usize {
        if T::__IS_FLOAT {
            return self.floats.bin(sample);
        }
        let distance = u64::of(sample).wrapping_sub(u64::of(self.low));
        let [whole, upper, lower] = self.scale;
        if size_of::<T>() <= 4 {
            // 64 bits after the point are enough for so short a distance.
            let (distance, fraction) = (u64::from(distance as u32), upper + u64::from(lower > 0));
            return (distance * whole + upper_product(distance, fraction)) as usize;
        }
        let (_, carries) =
            distance.wrapping_mul(upper).overflowing_add(upper_product(distance, lower));
        (distance * whole + upper_product(distance, upper) + u64::from(carries)) as usize
    }
}
