//! Arrays and slices.

use super::{
    indexing::{IndexMutTwin, IndexTwin},
    looping::is_known,
    pretend, read,
    slice_iterators::{Parts, chunks, elements},
};
use crate::compiler::intrinsic::Intrinsic;
use guanaco_macros::builtin;
use std::{
    array,
    ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive},
    slice::{
        ArrayWindows, Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, SliceIndex,
        Windows,
    },
};

/// An index or a range.
pub trait Key {
    const HAS_START: bool;
}

macro_rules! keys {
    ($($has_start:literal: $($t:ty),*;)*) => { $($(
        impl Key for $t {
            const HAS_START: bool = $has_start;
        }
    )*)* };
}

keys! {
    true: Range<usize>, RangeFrom<usize>, RangeInclusive<usize>;
    false: usize, RangeTo<usize>, RangeToInclusive<usize>, RangeFull;
}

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
pub(super) fn part<T, I, R>(_: &[T], _: I) -> R {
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

#[builtin]
pub fn repeat<T: Clone, const N: usize>(value: T) -> [T; N] {
    array::from_fn(|index| if index + 1 < N { T::clone(&value) } else { read(&value) })
}

#[builtin]
fn checked_part<T, I, R>(slice: &[T], key: I) -> Option<R> {
    if contains(slice, read(&key)) { Some(part(slice, key)) } else { None }
}

#[builtin]
fn halves<T, R>(slice: &[T], middle: usize) -> (R, R) {
    assert!(middle <= slice.len(), "mid > len");
    (part(slice, ..middle), part(slice, middle..))
}

/// The first index of a range.
#[builtin]
fn start_of<R: Key>(range: R) -> usize {
    if R::HAS_START { pretend::<_, (usize,)>(range).0 } else { 0 }
}

/// Calls `visit` with each element of `target` and the one of `source` at its index.
#[builtin]
fn in_pairs<T>(target: &mut [T], source: &[T], mut visit: impl FnMut(&mut T, &mut T)) {
    assert!(
        source.len() == target.len(),
        "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
        source.len(),
        target.len()
    );
    // A constant count lets the device's compiler unroll the loop.
    for index in 0..if is_known(source.len()) { source.len() } else { target.len() } {
        visit(part(target, index), part(source, index));
    }
}

#[builtin(extension)]
impl<T> SliceTwin<T> for [T] {
    fn len(&self) -> usize {
        intrinsic!(Intrinsic::Len)
    }

    fn as_ref(&self) -> &[T] {
        self
    }

    fn as_mut(&mut self) -> &mut [T] {
        self
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn get<I: Key + SliceIndex<[T]>>(&self, key: I) -> Option<&I::Output> {
        checked_part(self, key)
    }

    fn get_mut<I: Key + SliceIndex<[T]>>(&mut self, key: I) -> Option<&mut I::Output> {
        checked_part(self, key)
    }

    fn first(&self) -> Option<&T> {
        self.get(0)
    }

    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }

    fn last_mut(&mut self) -> Option<&mut T> {
        checked_part(self, self.len() - 1)
    }

    fn split_first(&self) -> Option<(&T, &[T])> {
        if let [first, rest @ ..] = self { Some((first, rest)) } else { None }
    }

    fn split_last(&self) -> Option<(&T, &[T])> {
        if let [rest @ .., last] = self { Some((last, rest)) } else { None }
    }

    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        if let [first, rest @ ..] = self { Some((first, rest)) } else { None }
    }

    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        if let [rest @ .., last] = self { Some((last, rest)) } else { None }
    }

    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self.get(..N).map(as_array)
    }

    fn first_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        self.get_mut(..N).map(as_array_mut)
    }

    fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        self.get(self.len() - N..).map(as_array)
    }

    fn last_chunk_mut<const N: usize>(&mut self) -> Option<&mut [T; N]> {
        checked_part(self, self.len() - N..).map(as_array_mut)
    }

    fn as_array<const N: usize>(&self) -> Option<&[T; N]> {
        (self.len() == N).then(|| as_array(self))
    }

    fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> {
        Some((self.first_chunk()?, part(self, N..)))
    }

    fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> {
        (middle <= self.len()).then(|| halves(self, middle))
    }

    fn split_at(&self, middle: usize) -> (&[T], &[T]) {
        halves(self, middle)
    }

    fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
        halves(self, middle)
    }

    fn iter(&self) -> Iter<'_, T> {
        pretend(elements(self))
    }

    fn iter_mut(&mut self) -> IterMut<'_, T> {
        pretend(elements(self))
    }

    fn windows(&self, size: usize) -> Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        pretend(Parts { slice: self, size, left: 0..self.len().saturating_sub(size - 1) })
    }

    fn array_windows<const N: usize>(&self) -> ArrayWindows<'_, T, N> {
        pretend(self.windows(N))
    }

    fn chunks(&self, size: usize) -> Chunks<'_, T> {
        pretend(chunks(self, size, false))
    }

    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        pretend(chunks(self, size, false))
    }

    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {
        pretend(chunks(self, size, true))
    }

    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {
        pretend(chunks(self, size, true))
    }

    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *value)
    }

    fn starts_with(&self, start: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(..start.len()).is_some_and(|own| *start == *own)
    }

    fn ends_with(&self, end: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(self.len() - end.len()..).is_some_and(|own| *end == *own)
    }

    fn fill_with<F: FnMut() -> T>(&mut self, mut make: F) {
        self.iter_mut().for_each(|element| *element = make());
    }

    fn fill(&mut self, value: T)
    where
        T: Clone,
    {
        if let [others @ .., last] = self {
            others.iter_mut().for_each(|element| *element = T::clone(&value));
            *last = value;
        }
    }

    fn swap(&mut self, a: usize, b: usize) {
        (self[a], self[b]) = (read(&self[b]), read(&self[a]));
    }

    fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            std::mem::swap::<T>(part(self, index), part(self, self.len() - 1 - index));
        }
    }

    fn rotate_left(&mut self, mid: usize) {
        assert!(mid <= self.len());
        let (front, back) = self.split_at_mut(mid);
        front.reverse();
        back.reverse();
        self.reverse();
    }

    fn rotate_right(&mut self, k: usize) {
        assert!(k <= self.len());
        self.rotate_left(self.len() - k);
    }

    fn copy_from_slice(&mut self, source: &[T]) {
        in_pairs(self, source, |own, other| *own = read(other));
    }

    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Clone,
    {
        in_pairs(self, source, |own, other| *own = T::clone(other));
    }

    fn swap_with_slice(&mut self, others: &mut [T]) {
        assert!(self.len() == others.len(), "destination and source slices have different lengths");
        in_pairs(self, others, |own, other| std::mem::swap(own, other));
    }

    fn copy_within<R: Key + SliceIndex<[T], Output = [T]>>(&mut self, from: R, to: usize) {
        let (len, before) = (self[read(&from)].len(), start_of(from));
        assert!(to <= self.len() - len, "dest is out of bounds");
        for step in 0..len {
            let index = if to <= before { step } else { len - 1 - step };
            *part::<T, _, &mut T>(self, to + index) = read(part::<T, _, &T>(self, before + index));
        }
    }
}

#[builtin(extension)]
impl<T, const N: usize> ArrayTwin<T, N> for [T; N] {
    fn map<F: FnMut(T) -> U, U>(self, mut change: F) -> [U; N] {
        array::from_fn(|index| change(read(part::<T, _, &T>(&self, index))))
    }

    fn each_ref(&self) -> [&T; N] {
        array::from_fn(|index| part::<T, _, _>(self, index))
    }

    fn each_mut(&mut self) -> [&mut T; N] {
        array::from_fn(|index| part::<T, _, _>(self, index))
    }

    fn as_ref(&self) -> &[T] {
        self
    }

    fn as_mut(&mut self) -> &mut [T] {
        self
    }

    fn as_slice(&self) -> &[T] {
        self
    }

    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }
}

#[builtin(extension)]
impl<T, const N: usize> NestedSliceTwin<T, N> for [[T; N]] {
    fn as_flattened(&self) -> &[T] {
        intrinsic!(Intrinsic::Flatten)
    }

    fn as_flattened_mut(&mut self) -> &mut [T] {
        intrinsic!(Intrinsic::Flatten)
    }
}
