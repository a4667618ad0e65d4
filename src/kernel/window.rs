//! Parts of a `View`, `Cells` or `Shared`.

use super::{Cell, Cells, Element, Shared, View, view::Grid};
use crate::{
    compiler::intrinsic::{Intrinsic, TileIntrinsic},
    library::{namesakes::*, pretend},
};
use guanaco_macros::{builtin, device};
use std::{array::from_fn, marker::PhantomData};

impl<T, const D: usize> Grid<T, D> {
    #[inline(always)]
    fn window(self, start: [usize; D], extent: [usize; D]) -> Self {
        let extent =
            from_fn(|axis| extent[axis].min(self.extent[axis].saturating_sub(start[axis])));
        // Only an element that exists is known to have an address.
        Self {
            first: if extent.contains(&0) { self.first } else { self.at(start) },
            extent,
            ..self
        }
    }
}

impl<T> Grid<T, 3> {
    #[inline(always)]
    #[track_caller]
    fn plane(self, index: usize) -> Grid<T, 2> {
        let [depth, height, width] = self.extent;
        assert!(index < depth, "plane {index} is out of bounds for length {depth} on axis 0");
        let Self { first, strides: [_, row, step], .. } = self.window([index, 0, 0], self.extent);
        Grid { first, extent: [height, width], strides: [row, step] }
    }
}

/// The compiler's record for a grid. Every kind of element is read and written as a cell is.
#[device(library)]
pub(crate) struct GridRecord<'a, T, const D: usize> {
    pub first: &'a Cell<T>,
    pub extent: [usize; D],
    pub strides: [usize; D],
}

/// How many bytes of its region or shared array come before a cell.
#[builtin]
pub(crate) fn offset_of<T>(_: &Cell<T>) -> usize {
    intrinsic!(Intrinsic::Tile(TileIntrinsic::Offset))
}

/// The cell of the same memory at this offset. Nothing checks it.
#[builtin]
pub(crate) fn at_offset<T>(_: &Cell<T>, _: usize) -> &Cell<T> {
    intrinsic!(Intrinsic::Tile(TileIntrinsic::PointAt))
}

#[builtin]
fn window<T, const D: usize>(
    grid: GridRecord<'_, T, D>,
    start: [usize; D],
    extent: [usize; D],
) -> GridRecord<'_, T, D> {
    let along = |axis: usize| match axis + 1 {
        next if next < D => start[axis] * grid.strides[axis],
        next if next == D => start[axis],
        _ => 0,
    };
    let skipped = along(0) + along(1) + along(2) + along(3) + along(4) + along(5);
    GridRecord {
        first: at_offset(grid.first, offset_of(grid.first) + skipped * size_of::<T>()),
        extent: from_fn(|axis| extent[axis].min(grid.extent[axis].saturating_sub(start[axis]))),
        strides: grid.strides,
    }
}

#[builtin]
fn plane<T>(grid: GridRecord<'_, T, 3>, index: usize) -> GridRecord<'_, T, 2> {
    let ([depth, height, width], [stride, row, _]) = (grid.extent, grid.strides);
    assert!(index < depth, "plane {index} is out of bounds for length {depth} on axis 0");
    let first = at_offset(grid.first, offset_of(grid.first) + index * stride * size_of::<T>());
    GridRecord { first, extent: [height, width], strides: [row, 1] }
}

macro_rules! windows {
    ($($handle:ident)*) => { $(
        impl<T: Element, const D: usize> $handle<'_, T, D> {
            /// The part that has this `extent` and starts at the index `start`. It is cut off at the
            /// edges, so it may be smaller, or empty.
            ///
            /// ```
            /// # use guanaco::View;
            /// let corner = View::new(&[1, 2, 3, 4, 5, 6], [2, 3]).window([1, 1], [2, 2]);
            /// assert_eq!((corner.extent(), corner[[0, 0]]), ([1, 2], 5));
            /// ```
            #[inline(always)]
            #[must_use]
            pub fn window(self, start: [usize; D], extent: [usize; D]) -> Self {
                Self { grid: self.grid.window(start, extent), ..self }
            }
        }

        impl<'a, T: Element> $handle<'a, T, 3> {
            /// The plane at an index of the first axis. The index is checked.
            #[inline(always)]
            #[must_use]
            #[track_caller]
            pub fn plane(self, index: usize) -> $handle<'a, T, 2> {
                $handle { grid: self.grid.plane(index), borrow: PhantomData }
            }
        }

        #[builtin]
        impl<T: Element, const D: usize> $handle<'_, T, D> {
            pub fn window(self, start: [usize; D], extent: [usize; D]) -> Self {
                pretend(window::<T, D>(pretend(self), start, extent))
            }
        }

        #[builtin]
        impl<'a, T: Element> $handle<'a, T, 3> {
            pub fn plane(self, index: usize) -> $handle<'a, T, 2> {
                pretend(plane::<T>(pretend(self), index))
            }
        }
    )* };
}
windows!(View Cells Shared);
