//! What tiles read.

use crate::{
    Cell, Cells, Element, Shared, SharedCell, View,
    compiler::intrinsic::Intrinsic,
    kernel::{
        view::Grid,
        window::{GridRecord, offset_of},
    },
    library::{
        mirrors::{CloneTwin, FromTwin},
        pretend,
    },
};
use guanaco_macros::{builtin, device};
use std::{fmt, marker::PhantomData};

/// A matrix in memory for a [`Tile`](super::Tile) to read: a [`View`], [`Cells`] or [`Shared`] of rank
/// 2, or the transpose of one.
///
/// Those types convert into a `MatrixView`, so you need to name it only to call
/// [`transposed_if`](Self::transposed_if).
#[derive(Clone, Copy)]
pub struct MatrixView<'a, T> {
    grid: Grid<T, 2>,
    source: Source,
    is_transposed: bool,
    borrow: PhantomData<&'a [SharedCell<T>]>,
}

#[derive(Clone, Copy)]
enum Source {
    View,
    Cells,
    Shared,
}

crate::library::received::opaque!([T] MatrixView<'_, T>;);

impl<T: Element> fmt::Debug for MatrixView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatrixView").field("extent", &self.extent()).finish_non_exhaustive()
    }
}

impl<T: Element> MatrixView<'_, T> {
    /// Its transpose if `is_transposed`, and else the matrix itself. Nothing is copied.
    ///
    /// A product is quickest if the flag is a constant, as that of a [`Const`](crate::Const) is.
    #[must_use]
    pub fn transposed_if(self, is_transposed: bool) -> Self {
        Self { is_transposed: self.is_transposed ^ is_transposed, ..self }
    }

    pub(super) fn extent(self) -> [usize; 2] {
        self.as_stored(self.grid.extent)
    }

    /// The element at `index`, or `None` out of bounds.
    #[inline(always)]
    pub(super) fn get(self, index: [usize; 2]) -> Option<T> {
        let ([y, x], [height, width]) = (self.as_stored(index), self.grid.extent);
        let element = (y < height && x < width).then(|| self.grid.at([y, x]))?;
        // SAFETY: it is in bounds, and is read as the handle would that lent it for this lifetime.
        Some(unsafe {
            match self.source {
                Source::View => *element,
                Source::Cells => (*element.cast::<Cell<T>>()).get_once(),
                Source::Shared => (*element.cast::<SharedCell<T>>()).get(),
            }
        })
    }

    #[inline(always)]
    fn as_stored(self, [y, x]: [usize; 2]) -> [usize; 2] {
        if self.is_transposed { [x, y] } else { [y, x] }
    }
}

/// What stands for a [`MatrixView`] on a device.
#[device(library)]
pub(super) struct MatrixRecord<'a, T> {
    pub first: &'a Cell<T>,
    /// As it is stored, and so not transposed.
    pub extent: [usize; 2],
    pub stride: usize,
    pub is_shared: bool,
    pub is_transposed: bool,
}

#[builtin(own)]
impl<T: Element> MatrixRecord<'_, T> {
    pub fn rows_and_columns(&self) -> [usize; 2] {
        let [height, width] = self.extent;
        if self.is_transposed { [width, height] } else { [height, width] }
    }

    /// Of an element as it is stored, in bytes.
    pub fn offset(&self, [y, x]: [usize; 2]) -> usize {
        offset_of(self.first) + (y * self.stride + x) * std::mem::size_of::<T>()
    }

    /// What tells it from other matrices in the same memory.
    pub fn identity(&self) -> [usize; 5] {
        let [height, width] = self.extent;
        [offset_of(self.first), height, width, self.stride, self.is_transposed as usize]
    }
}

#[builtin]
impl<T: Element> MatrixView<'_, T> {
    pub fn transposed_if(self, is_transposed: bool) -> Self {
        let own: MatrixRecord<T> = pretend(self);
        pretend(MatrixRecord { is_transposed: own.is_transposed ^ is_transposed, ..own })
    }
}

#[builtin]
impl<T: Element> CloneTwin for MatrixView<'_, T> {
    fn clone(&self) -> Self {
        intrinsic!(Intrinsic::Read)
    }
}

#[builtin]
pub(super) fn record_of<T>(grid: GridRecord<'_, T, 2>, is_shared: bool) -> MatrixRecord<'_, T> {
    let GridRecord { first, extent, strides: [stride, _] } = grid;
    MatrixRecord { first, extent, stride, is_shared, is_transposed: false }
}

macro_rules! sources {
    ($($handle:ident $is_shared:literal),*) => { $(
        impl<'a, T: Element> From<$handle<'a, T, 2>> for MatrixView<'a, T> {
            fn from(handle: $handle<'a, T, 2>) -> Self {
                let (grid, source) = (handle.grid, Source::$handle);
                Self { grid, source, is_transposed: false, borrow: PhantomData }
            }
        }

        impl<'a, T: Element> $handle<'a, T, 2> {
            /// The same elements with rows and columns swapped, for a [`Tile`](super::Tile) to read.
            #[must_use]
            pub fn transposed(self) -> MatrixView<'a, T> {
                MatrixView::from(self).transposed_if(true)
            }
        }

        #[builtin]
        impl<'a, T: Element> FromTwin<$handle<'a, T, 2>> for MatrixView<'a, T> {
            fn from(handle: $handle<'a, T, 2>) -> Self {
                pretend(record_of::<T>(pretend(handle), $is_shared))
            }
        }

        #[builtin]
        impl<'a, T: Element> $handle<'a, T, 2> {
            pub fn transposed(self) -> MatrixView<'a, T> {
                MatrixView::from(self).transposed_if(true)
            }
        }
    )* };
}
sources!(View false, Cells false, Shared true);
