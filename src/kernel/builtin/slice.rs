//! Arrays and slices, and the iterators over them.

use super::{
    mirrors::{DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin},
    pretend, read, state, state_mut,
};
use crate::compiler::intrinsic::Intrinsic;
use guanaco_macros::{builtin, device};
use std::{
    array,
    ops::{
        Index, IndexMut, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
    },
    slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex, Windows},
};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "indexing `{Self}` by `{I}` is not marked #[device]",
    note = "put #[device] on the impl of `Index`"
)]
pub trait IndexTwin<I>: Index<I> {
    fn index(&self, index: I) -> &Self::Output;
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "indexing `{Self}` by `{I}` is not marked #[device]",
    note = "put #[device] on the impl of `IndexMut`"
)]
pub trait IndexMutTwin<I>: IndexMut<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output;
}

/// An index or a range.
pub trait Key {}

impl Key for usize {}
impl Key for Range<usize> {}
impl Key for RangeFrom<usize> {}
impl Key for RangeTo<usize> {}
impl Key for RangeInclusive<usize> {}
impl Key for RangeToInclusive<usize> {}
impl Key for RangeFull {}

macro_rules! indexed {
    ($([$($generics:tt)*] $t:ty),*) => { $(
        #[builtin]
        impl<T, I: Key + SliceIndex<[T]>, $($generics)*> IndexTwin<I> for $t {
            fn index(&self, _: I) -> &Self::Output {
                intrinsic!(Intrinsic::Index)
            }
        }

        #[builtin]
        impl<T, I: Key + SliceIndex<[T]>, $($generics)*> IndexMutTwin<I> for $t {
            fn index_mut(&mut self, _: I) -> &mut Self::Output {
                intrinsic!(Intrinsic::Index)
            }
        }
    )* };
}
indexed!([] [T], [const N: usize] [T; N]);

#[builtin]
fn contains<T, I>(_: &[T], _: I) -> bool {
    intrinsic!(Intrinsic::Contains)
}

/// The part at a key that is known to be in bounds, as whichever kind of reference `R` is.
#[builtin]
fn part<T, I, R>(_: &[T], _: I) -> R {
    intrinsic!(Intrinsic::Take)
}

#[builtin]
pub(super) fn as_array<T, const N: usize>(_: &[T]) -> &[T; N] {
    intrinsic!(Intrinsic::AsArray(N))
}

#[builtin]
pub(super) fn as_array_mut<T, const N: usize>(_: &mut [T]) -> &mut [T; N] {
    intrinsic!(Intrinsic::AsArray(N))
}

#[builtin]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(_: F) -> [T; N] {
    intrinsic!(Intrinsic::ArrayFromFn(N))
}

/// The receiver of [`SliceTwin`], as the slice that it is.
#[builtin]
fn all<S: ?Sized, T>(_: &S) -> &[T] {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
fn all_mut<S: ?Sized, T>(_: &mut S) -> &mut [T] {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
fn checked_part<T, I, R>(slice: &[T], key: I) -> Option<R> {
    if contains(slice, read(&key)) { Some(part(slice, key)) } else { None }
}

#[builtin]
fn halves<T, R>(slice: &[T], middle: usize) -> (R, R) {
    assert!(middle <= slice.len(), "mid > len: {middle} > {}", slice.len());
    (part(slice, ..middle), part(slice, middle..))
}

#[builtin]
pub trait SliceTwin<T> {
    fn len(&self) -> usize {
        intrinsic!(Intrinsic::Len)
    }

    fn is_empty(&self) -> bool {
        all::<_, T>(self).len() == 0
    }

    fn get<I: Key + SliceIndex<[T]>>(&self, key: I) -> Option<&I::Output> {
        checked_part(all::<_, T>(self), key)
    }

    fn get_mut<I: Key + SliceIndex<[T]>>(&mut self, key: I) -> Option<&mut I::Output> {
        checked_part(all::<_, T>(self), key)
    }

    fn first(&self) -> Option<&T> {
        all::<_, T>(self).get(0)
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        all_mut::<_, T>(self).get_mut(0)
    }

    fn last(&self) -> Option<&T> {
        all::<_, T>(self).get(all::<_, T>(self).len() - 1)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        checked_part(all::<_, T>(self), all::<_, T>(self).len() - 1)
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = all::<_, T>(self) { Some((first, rest)) } else { None }
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = all::<_, T>(self) { Some((last, rest)) } else { None }
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        halves(all::<_, T>(self), middle)
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        halves(all::<_, T>(self), middle)
    }

    fn iter(&self) -> Iter<'_, T> {
        pretend(elements(all::<_, T>(self)))
    }

    fn iter_mut(&mut self) -> IterMut<'_, T> {
        pretend(elements(all::<_, T>(self)))
    }

    fn windows(&self, size: usize) -> Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        let slice = all::<_, T>(self);
        pretend(Parts { slice, size, left: 0..slice.len().saturating_sub(size - 1) })
    }

    fn chunks(&self, size: usize) -> Chunks<'_, T> {
        pretend(chunks(all::<_, T>(self), size, false))
    }

    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        pretend(chunks(all::<_, T>(self), size, false))
    }

    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {
        pretend(chunks(all::<_, T>(self), size, true))
    }

    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {
        pretend(chunks(all::<_, T>(self), size, true))
    }

    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        all::<_, T>(self).iter().any(|element| *element == *value)
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut is_before: P) -> usize {
        let slice = all::<_, T>(self);
        let (mut base, mut size) = (0, slice.len());
        while size > 1 {
            let half = size / 2;
            base = if is_before(part(slice, base + half)) { base + half } else { base };
            size -= half;
        }
        base + usize::from(size == 1 && is_before(part(slice, base)))
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        if let [others @ .., last] = all_mut::<_, T>(self) {
            others.iter_mut().for_each(|element| *element = T::clone(&value));
            *last = value;
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        let slice = all_mut::<_, T>(self);
        (slice[a], slice[b]) = (read(&slice[b]), read(&slice[a]));
    }

    fn reverse(&mut self) {
        let slice = all_mut::<_, T>(self);
        for index in 0..slice.len() / 2 {
            std::mem::swap::<T>(part(slice, index), part(slice, slice.len() - 1 - index));
        }
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        let target = all_mut::<_, T>(self);
        assert!(
            source.len() == target.len(),
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            source.len(),
            target.len()
        );
        for index in 0..target.len() {
            *part::<T, _, &mut T>(target, index) = read(part::<T, _, &T>(source, index));
        }
    }
}

impl<T> SliceTwin<T> for [T] {}

#[builtin]
pub trait ArrayTwin<T, const N: usize>: Sized {
    fn map<F: FnMut(T) -> U, U>(self, mut change: F) -> [U; N] {
        let array: [T; N] = pretend(self);
        array::from_fn(|index| change(read(part::<T, _, &T>(&array, index))))
    }

    fn each_ref(&self) -> [&T; N] {
        array::from_fn(|index| part(all::<_, T>(self), index))
    }

    fn as_slice(&self) -> &[T] {
        all(self)
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        all_mut(self)
    }
}

impl<T, const N: usize> ArrayTwin<T, N> for [T; N] {}

/// Stands for `Iter` and `IterMut`.
#[device]
struct Elements<'a, T> {
    slice: &'a [T],
    left: Range<usize>,
}

/// Stands for `Windows` and the kinds of `Chunks`.
#[device]
struct Parts<'a, T> {
    slice: &'a [T],
    size: usize,
    left: Range<usize>,
}

/// Stands for `array::IntoIter`.
#[device]
struct Owned<T, const N: usize> {
    array: [T; N],
    left: Range<usize>,
}

#[builtin]
fn elements<T>(slice: &[T]) -> Elements<'_, T> {
    Elements { slice, left: 0..slice.len() }
}

#[builtin]
fn chunks<T>(slice: &[T], size: usize, are_exact: bool) -> Parts<'_, T> {
    assert!(size != 0, "chunk size must be non-zero");
    Parts {
        slice,
        size,
        left: 0..if are_exact { slice.len() / size } else { slice.len().div_ceil(size) },
    }
}

#[builtin]
fn nth_chunk<T, R>(parts: &Parts<T>, number: usize) -> R {
    let start = number * parts.size;
    part(parts.slice, start..start + parts.size.min(parts.slice.len() - start))
}

/// Iterators whose state is `left`, a range of numbers, each of which `$item` turns into an item.
macro_rules! numbered {
    ($([$($generics:tt)*] $t:ty as $state:ty, |$this:ident, $number:ident| $item:expr;)*) => { $(
        #[builtin]
        impl<$($generics)*> IteratorTwin for $t {
            fn next(&mut self) -> Option<Self::Item> {
                let $this: &mut $state = state_mut(self);
                let $number = $this.left.next()?;
                Some($item)
            }

            fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
                let $this: &mut $state = state_mut(self);
                let $number = $this.left.nth(skipped)?;
                Some($item)
            }
        }

        #[builtin]
        impl<$($generics)*> DoubleEndedIteratorTwin for $t {
            fn next_back(&mut self) -> Option<Self::Item> {
                let $this: &mut $state = state_mut(self);
                let $number = $this.left.next_back()?;
                Some($item)
            }
        }

        #[builtin]
        impl<$($generics)*> ExactSizeIteratorTwin for $t {
            fn len(&self) -> usize {
                state::<_, $state>(self).left.len()
            }
        }
    )* };
}

numbered! {
    [T] Iter<'_, T> as Elements<T>, |this, index| part(this.slice, index);
    [T] IterMut<'_, T> as Elements<T>, |this, index| part(this.slice, index);
    [T] Windows<'_, T> as Parts<T>, |this, start| part(this.slice, start..start + this.size);
    [T] ChunksExact<'_, T> as Parts<T>, |this, number| part(this.slice, number * this.size..number * this.size + this.size);
    [T] ChunksExactMut<'_, T> as Parts<T>, |this, number| part(this.slice, number * this.size..number * this.size + this.size);
    [T] Chunks<'_, T> as Parts<T>, |this, number| nth_chunk(this, number);
    [T] ChunksMut<'_, T> as Parts<T>, |this, number| nth_chunk(this, number);
    [T, const N: usize] array::IntoIter<T, N> as Owned<T, N>, |this, index| read(part::<T, _, &T>(&this.array, index));
}

macro_rules! borrowed {
    ($([$($generics:tt)*] $t:ty),*) => { $(
        #[builtin]
        impl<T, $($generics)*> IntoIteratorTwin for $t {
            fn into_iter(self) -> Self::IntoIter {
                pretend(elements::<T>(self))
            }
        }
    )* };
}
borrowed!([] &[T], [] &mut [T], [const N: usize] &[T; N], [const N: usize] &mut [T; N]);

#[builtin]
impl<T, const N: usize> IntoIteratorTwin for [T; N] {
    fn into_iter(self) -> Self::IntoIter {
        pretend(Owned { array: self, left: 0..N })
    }
}
