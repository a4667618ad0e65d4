//! A region of any rank as one of rank 3: the axes before a chosen one, that axis, and those after it.
//!
//! The elements that differ only on the chosen axis are a *line*. If there is nothing after that axis,
//! each line is a *row* of neighbours. Otherwise the lines are *columns*, and lie side by side.

use super::steps::Steps;
use crate::{
    Acc, Element, Error, Result,
    compiler::abi::pad,
    runtime::{Span, transfer},
};
use std::iter::zip;

pub(super) type Shape = [usize; 3];

/// `verb` says what is to be done along the axis.
pub(super) fn shape_along(verb: &str, extent: &[usize], axis: usize) -> Result<Shape> {
    let Some(&len) = extent.get(axis) else {
        let last = extent.len() - 1;
        return Err(Error::invalid(format!(
            "cannot {verb} extent {extent:?} along axis {axis}; its last axis is {last}"
        )));
    };
    // Only the lengths of an empty region can overflow.
    let product = |lens: &[usize]| lens.iter().fold(1, |all, len| len.saturating_mul(all));
    Ok([product(&extent[..axis]), len, product(&extent[axis + 1..])])
}

/// The elements of a span without gaps, with another extent.
pub(super) fn reshaped(span: &Span, extent: &[usize]) -> Span {
    Span { offset: span.offset, ..Span::dense(span.allocation.clone(), extent) }
}

/// The span reshaped to `shape`, without a copy. `None` if a `View`'s strides cannot describe it.
pub(super) fn as_view(span: &Span, rank: usize, axis: usize, shape: Shape) -> Option<Span> {
    let axis = span.extent.len() - rank + axis;
    // The stride of several axes taken as one, if their elements are evenly spaced.
    let stride_of = |axes: std::ops::Range<usize>| {
        let (mut stride, mut next) = (1, None);
        let axes = zip(&span.extent[axes.clone()], &span.strides[axes]);
        for (len, &own) in axes.rev().filter(|axis| *axis.0 > 1) {
            match next.replace(len * own) {
                None => stride = own,
                Some(expected) if expected == own => {}
                Some(_) => return None,
            }
        }
        Some(stride)
    };
    if span.is_empty() || stride_of(axis + 1..span.extent.len())? != 1 {
        return None;
    }
    let strides = pad(&[stride_of(0..axis)?, span.strides[axis], 1]);
    Some(Span { extent: pad(&shape), strides, ..span.clone() })
}

impl<A: Acc> Steps<'_, A> {
    /// Scratch memory with this extent.
    pub(super) fn room<T: Element>(&self, extent: &[usize]) -> Result<Span> {
        Ok(reshaped(self.scratch::<T>(extent.iter().product())?.span(), extent))
    }

    /// The elements of `span` in one row: the same memory, or a copy if it has gaps.
    pub(super) fn packed<T: Element>(&self, span: &Span) -> Result<Span> {
        let row = self.stand_in::<T>(span)?;
        if !span.is_contiguous() {
            transfer::copy(self.sink, &row, span, size_of::<T>())?;
        }
        Ok(row)
    }

    /// As [`packed`](Self::packed), but for an output, so the old elements are not copied.
    pub(super) fn stand_in<T: Element>(&self, span: &Span) -> Result<Span> {
        match span.is_contiguous() {
            true => Ok(reshaped(span, &[span.len()])),
            false => self.room::<T>(&[span.len()]),
        }
    }

    /// Copies `row`, which `stand_in` gave for `span`, back to `span` if it is scratch memory.
    pub(super) fn unpack<T: Element>(&self, span: &Span, row: &Span) -> Result<()> {
        match span.is_contiguous() {
            true => Ok(()),
            false => transfer::copy(self.sink, span, row, size_of::<T>()),
        }
    }
}
