//! Borrowed parts of a region.

use super::{Extent, Ranges, Region};
use crate::{
    acc::Acc,
    error::Result,
    kernel::Element,
    runtime::{Part, Span},
};
use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

/// A part of a buffer, borrowed for reading. It derefs to [`Region`].
#[derive(Clone)]
pub struct Slice<'a, T, A, const D: usize = 1> {
    span: Span,
    borrow: PhantomData<&'a Region<T, A, D>>,
}

/// A part of a buffer, borrowed for writing. It derefs to [`Region`].
///
/// ```compile_fail,E0499
/// # use guanaco::prelude::*;
/// fn alias<A: Acc>(queue: &Queue<A>, x: &mut Region<u8, A>) -> Result<()> {
///     let (mut a, b) = (x.slice_mut(0..2)?, x.slice_mut(1..3)?);
///     queue.copy(&mut a, &b)
/// }
/// ```
pub struct SliceMut<'a, T, A, const D: usize = 1> {
    span: Span,
    borrow: PhantomData<&'a mut Region<T, A, D>>,
}

impl<T, A, const D: usize> Slice<'_, T, A, D> {
    pub(super) fn new(span: Span) -> Self {
        Self { span, borrow: PhantomData }
    }
}

impl<T, A, const D: usize> SliceMut<'_, T, A, D> {
    pub(super) fn new(span: Span) -> Self {
        Self { span, borrow: PhantomData }
    }
}

/// Each of these gives [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for what does not
/// fit the extent. None copies anything, and any offset is allowed.
impl<T: Element, A: Acc, const D: usize> Region<T, A, D> {
    /// Borrows a rectangular part of the region, given by one range for each axis.
    ///
    /// A range may have a step. A slice with a step on its last axis works for `&T` and `&mut T`
    /// parameters, copies, fills, reductions and the algorithms along an axis. It is refused as a
    /// `&[T]`, `View` or `Cells`, and by the other methods of `Algorithms`.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let grid = Buffer::from_shape(&dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(grid.slice((.., 1..))?.to_vec()?, [2, 3, 5, 6]);
    /// assert_eq!(grid.slice((.., (0..).step_by(2)))?.to_vec()?, [1, 3, 4, 6]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn slice(&self, ranges: impl Ranges<D>) -> Result<Slice<'_, T, A, D>> {
        Ok(Slice::new(self.span().slice(&Part::new(self.span().extent, &ranges.bounds())?)))
    }

    /// As [`Region::slice`], for writing.
    pub fn slice_mut(&mut self, ranges: impl Ranges<D>) -> Result<SliceMut<'_, T, A, D>> {
        self.slice(ranges).map(|slice| SliceMut::new(slice.span))
    }

    /// The parts before and from index `at` of `axis`, which can be written independently.
    pub fn split_at_mut(
        &mut self,
        axis: usize,
        at: usize,
    ) -> Result<(SliceMut<'_, T, A, D>, SliceMut<'_, T, A, D>)> {
        Ok(self.span().split(D, axis, at)?.map(SliceMut::new).into())
    }

    /// The same elements in the same order, with another extent or rank. There must be no gaps.
    pub fn reshape<const E: usize>(&self, extent: impl Extent<E>) -> Result<Slice<'_, T, A, E>> {
        self.span().reshape(D, &extent.lengths()).map(Slice::new)
    }

    /// As [`Region::reshape`], for writing.
    pub fn reshape_mut<const E: usize>(
        &mut self,
        extent: impl Extent<E>,
    ) -> Result<SliceMut<'_, T, A, E>> {
        self.span().reshape(D, &extent.lengths()).map(SliceMut::new)
    }
}

macro_rules! one_rank_less {
    ($($rank:literal to $less:literal: $part:ident $part_mut:ident;)*) => { $(
        impl<T: Element, A: Acc> Region<T, A, $rank> {
            #[doc = concat!("What lies at `index` on axis 0, as a region of rank ", $less, ".")]
            pub fn $part(&self, index: usize) -> Result<Slice<'_, T, A, $less>> {
                self.span().index($rank, index).map(Slice::new)
            }

            #[doc = concat!("As [`", stringify!($part), "`](Self::", stringify!($part), "), for writing.")]
            pub fn $part_mut(&mut self, index: usize) -> Result<SliceMut<'_, T, A, $less>> {
                self.span().index($rank, index).map(SliceMut::new)
            }
        }
    )* };
}

one_rank_less! {
    2 to 1: row row_mut;
    3 to 2: plane plane_mut;
    4 to 3: layer layer_mut;
    5 to 4: layer layer_mut;
    6 to 5: layer layer_mut;
}

impl<T, A, const D: usize> Deref for Slice<'_, T, A, D> {
    type Target = Region<T, A, D>;

    fn deref(&self) -> &Self::Target {
        Region::from_span(&self.span)
    }
}

impl<T, A, const D: usize> Deref for SliceMut<'_, T, A, D> {
    type Target = Region<T, A, D>;

    fn deref(&self) -> &Self::Target {
        Region::from_span(&self.span)
    }
}

impl<T, A, const D: usize> DerefMut for SliceMut<'_, T, A, D> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Region::from_span_mut(&mut self.span)
    }
}

impl<T: Element, A: Acc, const D: usize> fmt::Debug for Slice<'_, T, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Slice", f)
    }
}

impl<T: Element, A: Acc, const D: usize> fmt::Debug for SliceMut<'_, T, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("SliceMut", f)
    }
}
