//! The free functions of `core::iter`, and iteration over an `Option`.

use super::{
    adaptors::adaptor,
    looping::may_not_end,
    mirrors::{CloneTwin, DoubleEndedIteratorTwin, IntoIteratorTwin, IteratorTwin},
    pretend, state_mut,
};
use guanaco_macros::builtin;
use std::{
    iter::{Empty, FromFn, Once, Repeat, RepeatN, RepeatWith, Successors, Zip},
    option,
};

#[builtin]
pub fn empty<T>() -> Empty<T> {
    pretend(None::<T>)
}

#[builtin]
pub fn once<T>(item: T) -> Once<T> {
    pretend(Some(item))
}

#[builtin]
pub fn repeat<T: Clone>(item: T) -> Repeat<T> {
    pretend(item)
}

#[builtin]
pub fn repeat_n<T: Clone>(item: T, count: usize) -> RepeatN<T> {
    pretend((item, count))
}

#[builtin]
pub fn repeat_with<T, F: FnMut() -> T>(make: F) -> RepeatWith<F> {
    pretend(make)
}

#[builtin]
pub fn from_fn<T, F: FnMut() -> Option<T>>(next: F) -> FromFn<F> {
    pretend(next)
}

#[builtin]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, after: F) -> Successors<T, F> {
    pretend((first, after))
}

#[builtin]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    IntoIterator::into_iter(a).zip(b)
}

/// Iterators whose record is their one item, or none.
macro_rules! single {
    ($($t:ty),*) => { $(
        adaptor! {
            [T] $t as Option<Self::Item>, |this|
            next { this.take() }
            back [] { this.take() }
        }
    )* };
}
single!(Empty<T>, Once<T>, option::IntoIter<T>, option::Iter<'_, T>, option::IterMut<'_, T>);

adaptor! {
    [T: CloneTwin] Repeat<T> as T, |this|
    next { may_not_end(); Some(T::clone(this)) }
}

adaptor! {
    [T: CloneTwin] RepeatN<T> as (T, usize), |this|
    next {
        this.1 = this.1.checked_sub(1)?;
        Some(if this.1 == 0 { super::read(&this.0) } else { T::clone(&this.0) })
    }
}

adaptor! {
    [T, F: FnMut() -> T] RepeatWith<F> as F, |this|
    next { may_not_end(); Some(this()) }
}

adaptor! {
    [T, F: FnMut() -> Option<T>] FromFn<F> as F, |this|
    next { may_not_end(); this() }
}

adaptor! {
    [T, F: FnMut(&T) -> Option<T>] Successors<T, F> as (Option<T>, F), |this|
    next {
        may_not_end();
        let item = this.0.take()?;
        this.0 = (this.1)(&item);
        Some(item)
    }
}

macro_rules! options {
    ($($t:ty, |$this:ident| $item:expr;)*) => { $(
        #[builtin]
        impl<T> IntoIteratorTwin for $t {
            fn into_iter(self) -> Self::IntoIter {
                let $this = self;
                pretend($item)
            }
        }
    )* };
}

options! {
    Option<T>, |this| this;
    &Option<T>, |this| this.as_ref();
    &mut Option<T>, |this| this.as_mut();
}
