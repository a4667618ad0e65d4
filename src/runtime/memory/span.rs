//! A box of elements in an allocation, and the arithmetic of slicing it.

use crate::{
    compiler::abi::{Axes, MAX_RANK, dense_strides, pad},
    error::{Error, Result},
    runtime::Allocation,
};
use std::{
    ops::{Bound, Range},
    sync::Arc,
};

/// Everything is in elements, and axis 0 is the slowest. A lower rank has leading extents of 1.
///
/// The innermost stride is 1. An empty span has offset 0; every element of any other lies in the allocation.
#[derive(Clone)]
pub(crate) struct Span {
    pub allocation: Arc<Allocation>,
    pub offset: usize,
    pub extent: Axes,
    pub strides: Axes,
}

impl Span {
    /// The start of an allocation that is large enough, with an extent of any rank.
    pub fn dense(allocation: Arc<Allocation>, extent: impl AsRef<[usize]>) -> Self {
        let extent = pad(extent.as_ref());
        Self { allocation, offset: 0, extent, strides: dense_strides(extent) }
    }

    /// The extent of a span of this rank.
    #[inline]
    pub fn axes(&self, rank: usize) -> &[usize] {
        &self.extent[MAX_RANK - rank..]
    }

    /// The elements of an extent, if their count and their bytes fit an `isize`.
    #[inline]
    pub fn count(extent: &[usize], element_bytes: usize) -> Result<usize> {
        if extent.contains(&0) {
            return Ok(0);
        }
        let count = extent.iter().try_fold(1_usize, |count, length| count.checked_mul(*length));
        let fits =
            |count: &usize| count.saturating_mul(element_bytes.max(1)) <= isize::MAX as usize;
        count.filter(fits).ok_or_else(|| {
            Error::invalid(format!(
                "the size of extent {extent:?} with elements of {element_bytes} bytes overflows"
            ))
        })
    }

    pub fn len(&self) -> usize {
        if self.is_empty() { 0 } else { self.extent.iter().product() }
    }

    pub fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    pub fn is_contiguous(&self) -> bool {
        let mut inner = 1_usize;
        (0..MAX_RANK).rev().all(|axis| {
            let is_dense = self.extent[axis] == 1 || self.strides[axis] == inner;
            inner = inner.wrapping_mul(self.extent[axis]);
            is_dense
        }) || self.is_empty()
    }

    /// From the first element to just past the last, gaps included.
    pub fn hull(&self) -> Range<usize> {
        if self.is_empty() {
            return 0..0;
        }
        let last: usize =
            (0..MAX_RANK).map(|axis| (self.extent[axis] - 1) * self.strides[axis]).sum();
        self.offset..self.offset + last + 1
    }

    /// Checks one range for each of the last axes, and returns a range for every axis.
    pub fn resolve(
        &self,
        bounds: &[(Bound<usize>, Bound<usize>)],
    ) -> Result<[Range<usize>; MAX_RANK]> {
        let skipped = MAX_RANK - bounds.len();
        let mut ranges = self.extent.map(|length| 0..length);
        for (axis, &(start, end)) in bounds.iter().enumerate() {
            let length = self.extent[skipped + axis];
            let start = match start {
                Bound::Included(start) => start as u128,
                Bound::Excluded(start) => start as u128 + 1,
                Bound::Unbounded => 0,
            };
            let end = match end {
                Bound::Included(end) => end as u128 + 1,
                Bound::Excluded(end) => end as u128,
                Bound::Unbounded => length as u128,
            };
            if start > end || end > length as u128 {
                return Err(Error::invalid(format!(
                    "the range {start}..{end} on axis {axis} does not fit extent {:?}; it needs \
                     start <= end <= {length}",
                    &self.extent[skipped..]
                )));
            }
            ranges[skipped + axis] = start as usize..end as usize;
        }
        Ok(ranges)
    }

    /// `ranges` come from [`Span::resolve`].
    pub fn slice(&self, ranges: &[Range<usize>; MAX_RANK]) -> Self {
        let extent = ranges.clone().map(|range| range.len());
        let skipped = (0..MAX_RANK).map(|axis| ranges[axis].start * self.strides[axis]);
        let offset = if extent.contains(&0) { 0 } else { self.offset + skipped.sum::<usize>() };
        Self { offset, extent, ..self.clone() }
    }

    /// The parts before and from `at`, along one axis of a span of this rank.
    pub fn split(&self, rank: usize, axis: usize, at: usize) -> Result<[Self; 2]> {
        let extent = self.axes(rank);
        if extent.get(axis).is_none_or(|length| at > *length) {
            return Err(Error::invalid(format!(
                "cannot split extent {extent:?} at {at} on axis {axis}: that is out of range"
            )));
        }
        Ok([0..at, at..extent[axis]].map(|part| {
            let mut ranges = self.extent.map(|length| 0..length);
            ranges[MAX_RANK - rank + axis] = part;
            self.slice(&ranges)
        }))
    }

    /// The span of one rank less at `index` on the first axis of a span of this rank.
    pub fn index(&self, rank: usize, index: usize) -> Result<Self> {
        let extent = self.axes(rank);
        if index >= extent[0] {
            let message = format!("index {index} on axis 0 is out of range for extent {extent:?}");
            return Err(Error::invalid(message));
        }
        let mut ranges = self.extent.map(|length| 0..length);
        ranges[MAX_RANK - rank] = index..index + 1;
        Ok(self.slice(&ranges))
    }

    /// The same elements of a span of this rank, in the same order, with another extent.
    pub fn reshape(&self, rank: usize, extent: &[usize]) -> Result<Self> {
        let (old, count) = (self.axes(rank), Self::count(extent, 1)?);
        if count != self.len() {
            return Err(Error::invalid(format!(
                "cannot reshape extent {old:?} ({} elements) to {extent:?} ({count} elements)",
                self.len()
            )));
        }
        if !self.is_contiguous() {
            return Err(Error::invalid(format!(
                "cannot reshape extent {old:?} with strides {:?}, which has gaps; copy it to a \
                 buffer of its own first",
                &self.strides[MAX_RANK - rank..]
            )));
        }
        Ok(Self { offset: self.offset, ..Self::dense(self.allocation.clone(), extent) })
    }
}

/// The largest power of two that divides all of `numbers`, of which one must not be zero.
pub(in crate::runtime) fn common_power_of_two(numbers: impl Iterator<Item = usize>) -> usize {
    1 << numbers.fold(0, |all, number| all | number).trailing_zeros()
}
