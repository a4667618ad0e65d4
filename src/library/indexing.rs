//! `Index` and `IndexMut`.

use crate::twin::{Callee, Slot, callee_of};
use guanaco_macros::{builtin, twin_of};
use std::ops::{Index, IndexMut};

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

/// The types of `self` and of the key in a call of `index`. In `x[i].m()` rustc calls `index_mut`
/// in its place if `m` needs that, so the twin of that is looked up too, where there is one.
pub struct Indexing<This, I>(pub Slot<This>, pub Slot<I>);

pub trait HasIndexMut {
    fn __twin_of_index_mut(self) -> Option<Callee>;
}

impl<T: IndexMutTwin<I> + ?Sized, I> HasIndexMut for Indexing<&T, I> {
    fn __twin_of_index_mut(self) -> Option<Callee> {
        Some(callee_of(twin_of!(<T as IndexMutTwin<I>>::index_mut)))
    }
}

pub trait LacksIndexMut: Sized {
    fn __twin_of_index_mut(self) -> Option<Callee> {
        None
    }
}

impl<This, I> LacksIndexMut for &Indexing<This, I> {}

/// Whether rustc indexes by a call, as it does on a type parameter that turns out to be an array.
pub trait IndexesInPlace: Sized {
    fn __is_call(self) -> bool {
        false
    }
}

impl<T> IndexesInPlace for Indexing<&[T], usize> {}
impl<T> IndexesInPlace for Indexing<&mut [T], usize> {}
impl<T, const N: usize> IndexesInPlace for Indexing<&[T; N], usize> {}
impl<T, const N: usize> IndexesInPlace for Indexing<&mut [T; N], usize> {}

pub trait IndexesByCall: Sized {
    fn __is_call(self) -> bool {
        true
    }
}

impl<This, I> IndexesByCall for &Indexing<This, I> {}
