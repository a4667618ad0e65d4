//! A region as a batch of lines along one of its axes.

use super::ends::End;
use crate::{
    AnyAcc, Element, Region, Result, algo::steps::Steps, compiler::abi::MAX_RANK, runtime::Span,
};
use std::sync::Arc;

pub(super) const BATCH_AXES: usize = MAX_RANK - 1;
/// Fewer lines side by side are not worth a block's threads running across them.
const LEAST_INTERLEAVED: usize = 4;

#[derive(Clone, Copy, Default, Element)]
pub(super) struct Strides {
    pub along: usize,
    /// For each axis of the batch.
    pub across: [usize; BATCH_AXES],
}

/// What the elements of a line are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Complex,
    Real,
    /// The first half of the transform of real values.
    Half,
}

/// The axes that are not transformed, the fastest first. Axes that follow each other in memory
/// without a gap count as one.
pub(super) struct Batch {
    /// The first `rank` of them count, and the rest are 1.
    pub extent: [usize; BATCH_AXES],
    pub rank: usize,
    /// Neighbouring lines are closer together than a line's own values.
    pub is_interleaved: bool,
}

#[derive(Clone)]
pub(super) struct Lines {
    /// From the first element to the last, gaps included.
    memory: Span,
    pub strides: Strides,
    pub kind: Kind,
    /// The length of the transform that the lines belong to.
    pub len: usize,
}

type MaybeRegion<'a, E> = Option<&'a mut Region<E, AnyAcc>>;

impl Batch {
    /// The lines of a region to write and of one to read, along an axis of their spans.
    pub fn along(axis: usize, len: usize, ends: [(&Span, Kind); 2]) -> (Self, [Lines; 2]) {
        let mut batch = Self { extent: [1; BATCH_AXES], rank: 0, is_interleaved: false };
        let mut lines = ends.map(|(span, kind)| {
            let strides = Strides { along: span.strides[axis], ..Strides::default() };
            Lines { memory: hull(span), strides, kind, len }
        });
        let extent = ends[0].0.extent;
        for other in (0..MAX_RANK).rev().filter(|&other| other != axis && extent[other] > 1) {
            let strides = ends.map(|(span, _)| span.strides[other]);
            let continues = |&last: &usize| {
                (0..2)
                    .all(|end| strides[end] == lines[end].strides.across[last] * batch.extent[last])
            };
            if batch.rank.checked_sub(1).filter(continues).is_none() {
                (0..2).for_each(|end| lines[end].strides.across[batch.rank] = strides[end]);
                batch.rank += 1;
            }
            batch.extent[batch.rank - 1] *= extent[other];
        }
        let Strides { along, across } = lines[0].strides;
        batch.is_interleaved = across[0] < along && batch.extent[0] >= LEAST_INTERLEAVED;
        (batch, lines)
    }

    /// Room for a line of `len` complex values `C` for each of the batch's. It is interleaved if they are.
    pub fn scratch<C: Element>(&self, steps: &Steps<AnyAcc>, len: usize) -> Result<Lines> {
        let (mut strides, mut all) = (Strides::default(), 1_usize);
        let mut add_axis = |len: usize| {
            let stride = all;
            all = all.saturating_mul(len);
            stride
        };
        for axis in 0..BATCH_AXES {
            if axis == usize::from(self.is_interleaved) {
                strides.along = add_axis(len);
            }
            strides.across[axis] = add_axis(self.extent[axis]);
        }
        Ok(Lines {
            memory: steps.scratch::<C>(all)?.span().clone(),
            strides,
            kind: Kind::Complex,
            len,
        })
    }
}

/// A span of rank 1 over all of another.
pub(super) fn hull(span: &Span) -> Span {
    let hull = span.hull();
    Span { offset: hull.start, ..Span::dense(span.allocation.clone(), [hull.len()]) }
}

impl Lines {
    pub fn end(&self) -> End {
        End {
            len: self.len,
            is_half: self.kind == Kind::Half,
            is_dense_along: self.strides.along == 1,
            is_dense_across: self.strides.across[0] == 1,
        }
    }

    /// Regions that can be borrowed together are the same or have no element in common.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.memory.allocation, &other.memory.allocation)
            && (self.memory.offset, self.kind) == (other.memory.offset, other.kind)
    }

    /// Their memory, as real values or else as complex ones.
    pub fn regions<T, C>(&mut self) -> (MaybeRegion<'_, T>, MaybeRegion<'_, C>) {
        match self.kind {
            Kind::Real => (Some(Region::from_span_mut(&mut self.memory)), None),
            _ => (None, Some(Region::from_span_mut(&mut self.memory))),
        }
    }
}
