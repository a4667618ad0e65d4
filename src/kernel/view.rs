//! Read-only access to a whole region.

use super::{Element, indices::widened};
use crate::{
    compiler::{
        abi::{Axes, check_rank},
        intrinsic::Intrinsic,
    },
    library::mirrors::{CloneTwin, IndexTwin},
};
use guanaco_macros::{builtin, device};
use std::{marker::PhantomData, ops::Index};

/// Where the elements of a region lie. The compiler knows a `View`, `Cells` and `Shared` as a
/// record with these same fields.
pub struct Grid<T, const D: usize> {
    pub first: *mut T,
    pub extent: [usize; D],
    /// In elements. The last is 1.
    pub strides: [usize; D],
}

impl<T, const D: usize> Copy for Grid<T, D> {}

impl<T, const D: usize> Clone for Grid<T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Grid<T, D> {
    /// Elements without gaps. Panics unless there are exactly `len`.
    #[track_caller]
    pub fn dense(first: *mut T, len: usize, extent: [usize; D]) -> Self {
        const { check_rank(D) };
        let count = extent.iter().try_fold(1_usize, |count, len| count.checked_mul(*len));
        assert!(
            count == Some(len) || len == 0 && extent.contains(&0),
            "extent {extent:?} does not have {len} elements"
        );
        Self {
            first,
            extent,
            strides: std::array::from_fn(|axis| {
                extent[axis + 1..].iter().fold(1, |all, len| len.wrapping_mul(all))
            }),
        }
    }

    /// The address of an element, which is in bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(&self, index: [usize; D]) -> *mut T {
        let mut position = index[D - 1];
        for axis in 0..D {
            if index[axis] >= self.extent[axis] {
                // Passed as scalars, so that the arrays need no address in the loop around this.
                if const { D > 3 } {
                    beyond_axis("index", D, widened(index, 0), self.extent[axis], axis);
                }
                let axis = |of: [usize; D], axis: usize| if axis < D { of[axis] } else { 0 };
                let (i, e) = (index, self.extent);
                out_of_bounds(
                    D,
                    axis(i, 0),
                    axis(i, 1),
                    axis(i, 2),
                    axis(e, 0),
                    axis(e, 1),
                    axis(e, 2),
                );
            }
            if axis + 1 < D {
                position = position.wrapping_add(index[axis].wrapping_mul(self.strides[axis]));
            }
        }
        // SAFETY: whoever made the grid vouched that every index below its extent lies in one
        // allocation, and the loop above checked this index.
        unsafe { self.first.add(position) }
    }

    /// The elements at an index of all axes but the last, which is in bounds.
    #[inline(always)]
    #[track_caller]
    fn row<const E: usize>(&self, index: [usize; E]) -> *const [T] {
        let mut first = self.first;
        for axis in 0..E {
            if index[axis] >= self.extent[axis] {
                beyond_axis("row", E, widened(index, 0), self.extent[axis], axis);
            }
            first = first.wrapping_add(index[axis].wrapping_mul(self.strides[axis]));
        }
        let width = self.extent[D - 1];
        // Only a row with elements is known to lie in the allocation.
        std::ptr::slice_from_raw_parts(if width == 0 { self.first } else { first }, width)
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(
    rank: usize,
    i0: usize,
    i1: usize,
    i2: usize,
    e0: usize,
    e1: usize,
    e2: usize,
) -> ! {
    panic!(
        "index {:?} is out of bounds for extent {:?}",
        &[i0, i1, i2][..rank],
        &[e0, e1, e2][..rank]
    )
}

/// Names only the axis that is out of bounds. Above rank 3, the index and the whole extent would be
/// more numbers than a device's cheap fault record holds.
#[cold]
#[inline(never)]
#[track_caller]
fn beyond_axis(noun: &str, rank: usize, index: Axes, len: usize, axis: usize) -> ! {
    let index = &index[index.len() - rank..];
    panic!("{noun} {index:?} is out of bounds for length {len} on axis {axis}")
}

/// What `View`, `Cells` and `Shared` have in common. `$output` is what indexing gives.
macro_rules! grid_handle {
    ($handle:ident, $output:ty) => {
        impl<T, const D: usize> Copy for $handle<'_, T, D> {}

        impl<T, const D: usize> Clone for $handle<'_, T, D> {
            fn clone(&self) -> Self {
                *self
            }
        }

        $crate::library::received::opaque!([T, const D: usize] $handle<'_, T, D>;);

        impl<T, const D: usize> std::fmt::Debug for $handle<'_, T, D> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($handle)).field("extent", &self.grid.extent).finish_non_exhaustive()
            }
        }

        impl<T: Element, const D: usize> $handle<'_, T, D> {
            /// The length of each axis, the slowest first.
            #[inline(always)]
            pub fn extent(&self) -> [usize; D] {
                self.grid.extent
            }
        }

        #[device(library)]
        impl<T: Element, const D: usize> $handle<'_, T, D> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                super::view::count(self.extent())
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }
        }

        #[builtin]
        impl<T: Element, const D: usize> $handle<'_, T, D> {
            pub fn extent(&self) -> [usize; D] {
                crate::library::state::<_, super::view::GridFields<D>>(self).extent
            }
        }

        #[builtin]
        impl<T, const D: usize> CloneTwin for $handle<'_, T, D> {
            fn clone(&self) -> Self {
                intrinsic!(Intrinsic::Read)
            }
        }

        grid_handle!(@index $handle, $output, [const D: usize] D, [usize; D], std::convert::identity);
        grid_handle!(@index $handle, $output, [] 1, usize, |index| [index]);
    };
    (@index $handle:ident, $output:ty, [$($generics:tt)*] $rank:tt, $index:ty, $axes:expr) => {
        impl<T: Element, $($generics)*> Index<$index> for $handle<'_, T, $rank> {
            type Output = $output;

            #[inline(always)]
            #[track_caller]
            fn index(&self, index: $index) -> &$output {
                // SAFETY: `at` checks the bounds, the handle borrows the elements for its lifetime,
                // and the output type is `T` or a transparent cell of it.
                unsafe { &*self.grid.at($axes(index)).cast() }
            }
        }

        #[builtin]
        impl<T: Element, $($generics)*> IndexTwin<$index> for $handle<'_, T, $rank> {
            fn index(&self, _: $index) -> &$output {
                intrinsic!(Intrinsic::IndexGrid)
            }
        }
    };
}
pub(super) use grid_handle;

/// The number of elements. The product can wrap only if an axis is empty, and is then 0 anyway.
/// It is written out, since a loop would cost the kernel the optimisations for kernels without loops.
#[device(library)]
#[inline(always)]
pub(super) fn count<const D: usize>(extent: [usize; D]) -> usize {
    let [a, b, c, z, y, x] = widened(extent, 1);
    a.wrapping_mul(b).wrapping_mul(c).wrapping_mul(z).wrapping_mul(y).wrapping_mul(x)
}

/// The part of the compiler's record that twins read.
pub(super) struct GridFields<const D: usize> {
    pub extent: [usize; D],
}

/// A region of rank `D` that a kernel reads anywhere, as `u[[y, x]]`. Every index is checked.
///
/// As a kernel's parameter, it is bound to `&Region`.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn transpose(Idx([y, x]): Idx<2>, to: &mut i32, from: View<i32, 2>) {
///     *to = from[[x, y]];
/// }
///
/// # let dev = Device::select("")?;
/// let from = Buffer::from_shape(&dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// let mut to = Buffer::zeros(&dev, [3, 2])?;
/// Queue::non_blocking(&dev)?.for_each(transpose::bind(&mut to, &from))?;
/// assert_eq!(to.to_vec()?, [1, 4, 2, 5, 3, 6]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct View<'a, T, const D: usize = 1> {
    pub(crate) grid: Grid<T, D>,
    pub(super) borrow: PhantomData<&'a [T]>,
}

// SAFETY: it is a shared slice with a shape.
unsafe impl<T: Sync, const D: usize> Send for View<'_, T, D> {}
// SAFETY: as above.
unsafe impl<T: Sync, const D: usize> Sync for View<'_, T, D> {}

grid_handle!(View, T);

impl<'a, T: Element, const D: usize> View<'a, T, D> {
    /// A view of host memory in row-major order, to call a kernel as an ordinary function.
    ///
    /// # Panics
    /// If `extent` does not have as many elements as `elements`.
    #[track_caller]
    pub fn new(elements: &'a [T], extent: [usize; D]) -> Self {
        Self {
            grid: Grid::dense(elements.as_ptr().cast_mut(), elements.len(), extent),
            borrow: PhantomData,
        }
    }
}

#[device(library)]
impl<T: Element, const D: usize> View<'_, T, D> {
    /// The element at `index`, or `None` out of bounds.
    pub fn get(&self, index: [usize; D]) -> Option<&T> {
        let extent = self.extent();
        let is_inside = |axis: usize| axis >= D || index[axis] < extent[axis];
        if is_inside(0)
            && is_inside(1)
            && is_inside(2)
            && (D <= 3 || is_inside(3) && is_inside(4) && is_inside(5))
        {
            Some(&self[index])
        } else {
            None
        }
    }
}

macro_rules! rows {
    ($($rank:literal: $index:ty, $axes:expr, $example:literal;)*) => { $(
        impl<'a, T: Element> View<'a, T, $rank> {
            #[doc = concat!("The elements along the last axis, as in `", $example, "`. The index is checked.")]
            #[inline(always)]
            #[track_caller]
            pub fn row(&self, index: $index) -> &'a [T] {
                // SAFETY: `row` checks the bounds, a view's rows have no gaps, and it borrows them for `'a`.
                unsafe { &*self.grid.row($axes(index)) }
            }
        }

        #[builtin]
        impl<'a, T: Element> View<'a, T, $rank> {
            pub fn row(&self, _: $index) -> &'a [T] {
                intrinsic!(Intrinsic::GridRow)
            }
        }
    )* };
}

rows! {
    2: usize, |y| [y], "u.row(y)";
    3: [usize; 2], std::convert::identity, "u.row([z, y])";
    4: [usize; 3], std::convert::identity, "u.row([q, z, y])";
    5: [usize; 4], std::convert::identity, "u.row([p, q, z, y])";
    6: [usize; 5], std::convert::identity, "u.row([o, p, q, z, y])";
}
