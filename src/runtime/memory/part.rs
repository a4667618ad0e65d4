//! The indices that a range on each axis picks from an extent.

use crate::{
    compiler::abi::{Axes, MAX_RANK},
    error::{Error, Result},
};
use std::ops::Bound;

/// A range as the user wrote it.
#[derive(Clone, Copy)]
pub(crate) struct AxisRange {
    pub start: usize,
    pub end: Bound<usize>,
    /// It is not zero.
    pub step: usize,
}

/// On each axis, `extent` indices from `starts` on. An axis with fewer than two has a step of 1.
pub(crate) struct Part {
    pub starts: Axes,
    pub extent: Axes,
    pub steps: Axes,
}

impl AxisRange {
    /// Recovers the start, end and step of a `StepBy` by iterating, since it has no accessors for
    /// them.
    pub fn stepped(indices: &mut dyn Iterator<Item = usize>) -> Self {
        let (least, count) = indices.size_hint();
        let Some(start) = indices.next() else {
            return Self { start: 0, end: Bound::Excluded(0), step: 1 };
        };
        // Taking the second index of an open range could overflow. If so, no buffer has that index.
        let is_far = count.is_none() && (least < 3 || start > isize::MAX as usize);
        let second = if is_far { None } else { indices.next() };
        let step = second.map_or(usize::MAX, |second| second - start);
        let last = |count: usize| Bound::Included(start + (count - 1) * step);
        Self { start, end: count.map_or(Bound::Unbounded, last), step }
    }
}

impl Part {
    pub fn whole(extent: Axes) -> Self {
        Self { starts: [0; MAX_RANK], extent, steps: [1; MAX_RANK] }
    }

    /// Checks one range for each of the last axes of `whole`.
    pub fn new(whole: Axes, ranges: &[AxisRange]) -> Result<Self> {
        let (skipped, mut part) = (MAX_RANK - ranges.len(), Self::whole(whole));
        for (axis, &AxisRange { start, end, step }) in ranges.iter().enumerate() {
            let own = skipped + axis;
            let length = whole[own];
            let end = match end {
                Bound::Included(end) => end as u128 + 1,
                Bound::Excluded(end) => end as u128,
                Bound::Unbounded => length as u128,
            };
            if start as u128 > end || end > length as u128 {
                return Err(Error::invalid(format!(
                    "the range {start}..{end} on axis {axis} does not fit extent {:?}; it needs \
                     start <= end <= {length}",
                    &whole[skipped..]
                )));
            }
            let count = (end as usize - start).div_ceil(step);
            (part.starts[own], part.extent[own]) = (start, count);
            part.steps[own] = if count > 1 { step } else { 1 };
        }
        Ok(part)
    }

    /// As [`Part::new`], but refuses a step. The error names the `taker`, and suggests `instead`.
    pub fn without_steps(
        whole: Axes,
        ranges: &[AxisRange],
        taker: &str,
        instead: &str,
    ) -> Result<Self> {
        let part = Self::new(whole, ranges)?;
        if part.steps == [1; MAX_RANK] {
            return Ok(part);
        }
        Err(Error::invalid(format!("{taker} takes no range with a step; {instead}")))
    }
}
