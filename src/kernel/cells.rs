//! Memory that many threads write: a region, or a block's shared memory.

use super::{
    Element,
    element::copy_scalars,
    patterns::{Patterns, mended},
    view::{Grid, grid_handle},
};
use crate::{
    compiler::intrinsic::Intrinsic,
    host::give_up_if_faulted,
    library::mirrors::{CloneTwin, IndexTwin},
};
use guanaco_macros::{builtin, device};
use std::{
    cell::UnsafeCell,
    marker::PhantomData,
    mem::MaybeUninit,
    ops::Index,
    sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed},
};

/// A region of rank `D` that a kernel reads and writes anywhere. Indexing checks the bounds and
/// gives a [`Cell`].
///
/// As a kernel's parameter, it is bound to `&mut Region`. If threads race on an element without
/// atomics, it gets an unspecified value. That is never undefined behaviour.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn scatter(place: &usize, value: &f32, to: Cells<f32>) {
///     to[*place].set(*value);
/// }
///
/// # let dev = Device::select("")?;
/// let (places, values) = (Buffer::from_slice(&dev, &[2, 0])?, Buffer::from_slice(&dev, &[5.0, 6.0])?);
/// let mut to = Buffer::zeros(&dev, 3)?;
/// Queue::non_blocking(&dev)?.for_each(scatter::bind(&places, &values, &mut to))?;
/// assert_eq!(to.to_vec()?, [6.0, 0.0, 5.0]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct Cells<'a, T, const D: usize = 1> {
    pub(crate) grid: Grid<T, D>,
    pub(super) borrow: PhantomData<&'a [Cell<T>]>,
}

// SAFETY: it is a shared slice of `Cell`s with a shape, and those are `Sync`.
unsafe impl<T: Element, const D: usize> Send for Cells<'_, T, D> {}
// SAFETY: as above.
unsafe impl<T: Element, const D: usize> Sync for Cells<'_, T, D> {}

grid_handle!(Cells, Cell<T>);

impl<'a, T: Element, const D: usize> Cells<'a, T, D> {
    /// Cells over host memory in row-major order, to call a kernel as an ordinary function.
    ///
    /// # Panics
    /// If `extent` does not have as many elements as `elements`.
    #[track_caller]
    pub fn new(elements: &'a mut [T], extent: [usize; D]) -> Self {
        Self {
            grid: Grid::dense(elements.as_mut_ptr(), elements.len(), extent),
            borrow: PhantomData,
        }
    }
}

/// Memory of rank `D` that the threads of one block share. Indexing checks the bounds and gives a
/// [`SharedCell`].
///
/// It comes from [`Thread::shared`](super::Thread::shared), or is a kernel's parameter that is bound
/// to an extent. Its contents are unspecified until the block writes them.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn reverse(t: Thread, x: Cells<u32>, copy: Shared<u32>) {
///     for [i] in t.block_elements([x.len()]) {
///         copy[i].set(x[i].get());
///     }
///     t.sync();
///     for [i] in t.block_elements([x.len()]) {
///         x[i].set(copy[x.len() - 1 - i].get());
///     }
/// }
///
/// # let dev = Device::select("")?;
/// let mut x = Buffer::from_slice(&dev, &[1, 2, 3])?;
/// Queue::non_blocking(&dev)?.launch(WorkDiv::blocks([1]), reverse::bind(&mut x, [3]))?;
/// assert_eq!(x.to_vec()?, [3, 2, 1]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct Shared<'a, T, const D: usize = 1> {
    pub(crate) grid: Grid<T, D>,
    pub(super) borrow: PhantomData<&'a [SharedCell<T>]>,
}

grid_handle!(Shared, SharedCell<T>);

/// One element of [`Cells`]. Use its atomics where several threads may access the same element.
/// They are relaxed, and return the old value.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn tally(die: &usize, counts: Cells<u32>) {
///     counts[*die - 1].fetch_add(1);
/// }
///
/// # let dev = Device::select("")?;
/// let (dice, mut counts) = (Buffer::from_slice(&dev, &[6, 1, 6])?, Buffer::zeros(&dev, 6)?);
/// Queue::non_blocking(&dev)?.for_each(tally::bind(&dice, &mut counts))?;
/// assert_eq!(counts.to_vec()?, [1, 0, 0, 0, 0, 2]);
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// The cell of an array, tuple or derived struct has a cell for each component, as in
/// `sums[i][0].fetch_add(x)` and `tiles[t].size.fetch_add(1)`.
#[repr(transparent)]
pub struct Cell<T>(pub(super) UnsafeCell<T>);

// SAFETY: every access is an atomic one of a whole scalar.
unsafe impl<T: Element> Sync for Cell<T> {}

/// Runs `$body` with `$atomic` as the atomic type of this size.
macro_rules! by_size {
    ($size:expr, |$atomic:ident| $body:expr) => {
        match $size {
            1 => {
                type $atomic = AtomicU8;
                $body
            }
            2 => {
                type $atomic = AtomicU16;
                $body
            }
            4 => {
                type $atomic = AtomicU32;
                $body
            }
            _ => {
                type $atomic = AtomicU64;
                $body
            }
        }
    };
}

impl<T: Element> Cell<T> {
    /// Reads the element.
    #[inline(always)]
    pub fn get(&self) -> T {
        give_up_if_faulted();
        self.get_once()
    }

    /// As `get`, for a loop that never waits for another thread, and so need not check whether one
    /// has faulted.
    #[inline(always)]
    pub(crate) fn get_once(&self) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        let (from, to) = (self.0.get().cast::<u8>(), value.as_mut_ptr().cast::<u8>());
        // SAFETY: `Element` vouches that the scalars lie in a `T`, aligned to their size of 1, 2, 4
        // or 8, and that valid ones make a valid `T` in any mix. Others access them atomically too.
        unsafe {
            T::__scalars(0, &mut |at, size| {
                by_size!(size, |Atomic| to
                    .add(at)
                    .cast::<Atomic>()
                    .write(Atomic::new(Atomic::from_ptr(from.add(at).cast()).load(Relaxed))));
            });
            value.assume_init()
        }
    }

    /// Writes the element.
    #[inline(always)]
    pub fn set(&self, value: T) {
        let (from, to) = ((&raw const value).cast::<u8>(), self.0.get().cast::<u8>());
        // SAFETY: as in `get`.
        T::__scalars(0, &mut |at, size| unsafe {
            by_size!(size, |Atomic| Atomic::from_ptr(to.add(at).cast())
                .store(from.add(at).cast::<Atomic>().read().into_inner(), Relaxed));
        });
    }
}

/// One element of [`Shared`]. It has a cell for each component, as a [`Cell`] does.
#[repr(transparent)]
pub struct SharedCell<T>(UnsafeCell<T>);

#[builtin]
impl<T: Element> Cell<T> {
    pub(crate) fn get_once(&self) -> T {
        intrinsic!(Intrinsic::Read)
    }
}

impl<T: Element> SharedCell<T> {
    /// Reads the element.
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: the type is not `Sync`, and one OS thread runs all threads of a block. Shared
        // memory starts zeroed, and `set` writes only valid scalars.
        unsafe {
            if const { matches!(T::__PATTERNS, Patterns::WithoutZero) } {
                mended(self.0.get().cast::<MaybeUninit<T>>().read())
            } else {
                self.0.get().read()
            }
        }
    }

    /// Writes the element.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: as in `get`; no reference to the contents is ever made.
        unsafe { copy_scalars(&raw const value, self.0.get().cast()) }
    }
}

macro_rules! access_twins {
    ($($cell:ident)*) => { $(
        #[builtin]
        impl<T: Element> $cell<T> {
            pub fn get(&self) -> T {
                intrinsic!(Intrinsic::Read)
            }

            pub fn set(&self, _: T) {
                intrinsic!(Intrinsic::Write)
            }
        }
    )* };
}
access_twins!(Cell SharedCell);
