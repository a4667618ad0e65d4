//! A box of elements in an allocation, and the arithmetic of slicing it.

use crate::{
    compiler::abi::{Axes, MAX_RANK, dense_strides, pad},
    error::{Error, Result},
    runtime::{Allocation, Part},
};
use std::{ops::Range, sync::Arc};

/// Everything is in elements, and axis 0 is the slowest. A lower rank has leading extents of 1.
///
/// The innermost stride is 1, unless a step lies between two elements. An empty span has offset 0;
/// every element of any other lies in the allocation.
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

    /// The distance between neighbours on the last axis.
    #[inline]
    pub fn step(&self) -> usize {
        self.strides[MAX_RANK - 1]
    }

    /// The error for what needs neighbours on the last axis.
    #[cold]
    pub fn refuse_step(&self, taker: &str) -> Error {
        Error::invalid(format!(
            "a slice with a step of {} on its last axis cannot be {taker}; it serves `&T`, `&mut T`, \
             copies, fills and reductions, so copy it with `to_buffer` first",
            self.step()
        ))
    }

    /// `part` is one of this span's extent.
    pub fn slice(&self, &Part { starts, extent, steps }: &Part) -> Self {
        let mut slice = Self { offset: 0, extent, ..self.clone() };
        if !slice.is_empty() {
            slice.offset = self.offset;
            for axis in 0..MAX_RANK {
                slice.offset += starts[axis] * self.strides[axis];
                slice.strides[axis] *= steps[axis];
            }
        }
        if slice.is_empty() || extent[MAX_RANK - 1] == 1 {
            slice.strides[MAX_RANK - 1] = 1;
        }
        slice
    }

    fn slice_along(&self, axis: usize, range: Range<usize>) -> Self {
        let mut part = Part::whole(self.extent);
        (part.starts[axis], part.extent[axis]) = (range.start, range.len());
        self.slice(&part)
    }

    /// The parts before and from `at`, along one axis of a span of this rank.
    pub fn split(&self, rank: usize, axis: usize, at: usize) -> Result<[Self; 2]> {
        let extent = self.axes(rank);
        if extent.get(axis).is_none_or(|length| at > *length) {
            return Err(Error::invalid(format!(
                "cannot split extent {extent:?} at {at} on axis {axis}: that is out of range"
            )));
        }
        Ok([0..at, at..extent[axis]].map(|part| self.slice_along(MAX_RANK - rank + axis, part)))
    }

    /// The span of one rank less at `index` on the first axis of a span of this rank.
    pub fn index(&self, rank: usize, index: usize) -> Result<Self> {
        let extent = self.axes(rank);
        if index >= extent[0] {
            let message = format!("index {index} on axis 0 is out of range for extent {extent:?}");
            return Err(Error::invalid(message));
        }
        Ok(self.slice_along(MAX_RANK - rank, index..index + 1))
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
