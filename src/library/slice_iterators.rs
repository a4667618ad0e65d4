//! The iterators over arrays and slices.

use super::{
    adaptors::adaptor,
    looping::Looping,
    mirrors::{DoubleEndedIteratorTwin, ExactSizeIteratorTwin, IntoIteratorTwin, IteratorTwin},
    pretend, read,
    slice::{as_array, part},
    state, state_mut,
};
use guanaco_macros::{builtin, device};
use std::{
    array,
    ops::Range,
    slice::{ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows},
};

/// Stands for `Iter` and `IterMut`.
#[device(library)]
pub(super) struct Elements<'a, T> {
    slice: &'a [T],
    left: Range<usize>,
}

/// Stands for `Windows` and the kinds of `Chunks`.
#[device(library)]
pub(super) struct Parts<'a, T> {
    pub slice: &'a [T],
    pub size: usize,
    pub left: Range<usize>,
}

/// Stands for `array::IntoIter`.
#[device(library)]
pub(super) struct Owned<T, const N: usize> {
    pub array: [T; N],
    pub left: Range<usize>,
}

#[builtin]
pub(super) fn elements<T>(slice: &[T]) -> Elements<'_, T> {
    Elements { slice, left: 0..slice.len() }
}

#[builtin]
pub(super) fn chunks<T>(slice: &[T], size: usize, are_exact: bool) -> Parts<'_, T> {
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
        adaptor! {
            [$($generics)*] $t as $state, |$this|
            next { let $number = $this.left.next()?; Some($item) }
            nth(skipped) { let $number = $this.left.nth(skipped)?; Some($item) }
            numbered(true, $this.left.__count(), |number| { let $number = $this.left.start + number; $item })
            back [] { let $number = $this.left.next_back()?; Some($item) }
            len [] { $this.left.__count() }
        }
    )* };
}

numbered! {
    [T] Iter<'_, T> as Elements<T>, |this, index| part(this.slice, index);
    [T] IterMut<'_, T> as Elements<T>, |this, index| part(this.slice, index);
    [T] Windows<'_, T> as Parts<T>, |this, start| part(this.slice, start..start + this.size);
    [T, const N: usize] ArrayWindows<'_, T, N> as Parts<T>, |this, start| as_array(part::<T, _, &[T]>(this.slice, start..start + N));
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

#[builtin(extension)]
impl<'a, T> IterTwin<'a, T> for Iter<'a, T> {
    fn as_slice(&self) -> &'a [T] {
        let this: &Elements<T> = state(self);
        part(this.slice, read(&this.left))
    }
}

#[builtin(extension)]
impl<'a, T> ChunksExactTwin<'a, T> for ChunksExact<'a, T> {
    fn remainder(&self) -> &'a [T] {
        let &Parts::<T> { slice, size, .. } = state(self);
        part(slice, slice.len() - slice.len() % size..)
    }
}
