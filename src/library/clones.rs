//! `Clone` for iterators. It clones the iterators and items within, and what the closures own.

use super::{
    adaptors::{Chained, Counted, Flattened, Stepped, With},
    mirrors::CloneTwin,
    pretend, read,
    slice_iterators::Owned,
    state,
};
use crate::{
    compiler::intrinsic::{Intrinsic, UNKNOWN_CLONE},
    twin::{Callee, Data, Marked, Slot, callee_of},
};
use guanaco_macros::{builtin, twin_of};
use std::{any::type_name, array, iter::*, option};

#[builtin]
fn function<F>(_: &F) -> F {
    intrinsic!(Intrinsic::CloneFunction)
}

#[builtin]
fn unmarked<T>(_: &T) -> T {
    intrinsic!(Intrinsic::Refused(UNKNOWN_CLONE))
}

/// What a `move` closure owns. `(&&&cloning).__twin_of_clone()` takes the first trait below that applies.
/// `MAY_HOLD_CLOSURE` keeps `Clone` from being asked of a closure, for which rustc has no answer yet.
pub struct Cloning<T: ?Sized, const MAY_HOLD_CLOSURE: bool>(pub Slot<T>);

pub trait HasMarkedClone {
    fn __twin_of_clone(&self) -> Option<Callee>;
}

impl<T: CloneTwin> HasMarkedClone for &&Cloning<T, false> {
    fn __twin_of_clone(&self) -> Option<Callee> {
        Some(callee_of(twin_of!(<T as CloneTwin>::clone)))
    }
}

impl<T: Data + CloneTwin> HasMarkedClone for &&Cloning<T, true> {
    fn __twin_of_clone(&self) -> Option<Callee> {
        Some(callee_of(twin_of!(<T as CloneTwin>::clone)))
    }
}

pub trait HasUnmarkedClone {
    fn __twin_of_clone(&self) -> Option<Callee>;
}

impl<T: Marked, const MAY_HOLD_CLOSURE: bool> HasUnmarkedClone for &Cloning<T, MAY_HOLD_CLOSURE> {
    fn __twin_of_clone(&self) -> Option<Callee> {
        match type_name::<T>() {
            // It may be just the bounds that do not show a marked one.
            generic if generic.contains('<') => clone_of_std(generic),
            _ => Some(callee_of(twin_of!(unmarked::<()>))),
        }
    }
}

pub trait HasUnknownClone {
    fn __twin_of_clone(&self) -> Option<Callee>;
}

impl<T: ?Sized, const MAY_HOLD_CLOSURE: bool> HasUnknownClone for Cloning<T, MAY_HOLD_CLOSURE> {
    fn __twin_of_clone(&self) -> Option<Callee> {
        clone_of_std(type_name::<T>())
    }
}

/// The clone of the type with this name, if that has only closures and types of std within. Two
/// adaptors hold items that their names do not show, and the closures of an array cannot be reached.
fn clone_of_std(name: &str) -> Option<Callee> {
    let is_of_std = |path: &str| {
        !path.contains("::") || path.starts_with("core::") || path.ends_with("{{closure}}")
    };
    let is_plain = name.split(['<', '>', '(', ')', ',', ' ', '&']).all(is_of_std)
        && !["Peekable", "Flatten", "[", "IntoIter"].iter().any(|word| name.contains(word));
    is_plain.then(|| callee_of(twin_of!(function::<()>)))
}

/// Iterators with one record, and its clone.
macro_rules! cloned {
    ($($($generics:tt $t:ty),* as $state:ty, |$this:ident| $clone:expr;)*) => {
        $($(cloned!(@impl $generics $t, $state, $this, $clone);)*)*
    };
    (@impl [$($generics:tt)*] $t:ty, $state:ty, $this:ident, $clone:expr) => {
        #[builtin]
        impl<$($generics)*> CloneTwin for $t where Self: Clone {
            fn clone(&self) -> Self {
                let $this: &$state = state(self);
                pretend($clone)
            }
        }
    };
}

cloned! {
    [I: CloneTwin, F] Map<I, F>, [I: CloneTwin, F] Filter<I, F>, [I: CloneTwin, F] FilterMap<I, F>,
    [I: CloneTwin, F] MapWhile<I, F>, [I: CloneTwin, F] TakeWhile<I, F>, [I: CloneTwin, F] SkipWhile<I, F>,
    [I: CloneTwin, F] Inspect<I, F>
        as With<I, F>, |this| With { inner: I::clone(&this.inner), with: function(&this.with) };
    [I: CloneTwin] Enumerate<I>, [I: CloneTwin] Skip<I>, [I: CloneTwin] Take<I>
        as Counted<I>, |this| Counted { inner: I::clone(&this.inner), count: this.count };
    [I: CloneTwin] Copied<I>, [I: CloneTwin] Cloned<I>, [I: CloneTwin] Repeat<I> as I, |this| I::clone(this);
    [I: CloneTwin] Rev<I> as (I,), |this| Clone::clone(this);
    [I: CloneTwin] Fuse<I>, [I: CloneTwin] Once<I>, [I: CloneTwin] option::IntoIter<I>
        as Option<I>, |this| Clone::clone(this);
    [I: CloneTwin] StepBy<I> as Stepped<I>, |this| Stepped { inner: I::clone(&this.inner), ..read(this) };
    [I: CloneTwin] Cycle<I> as With<I, I>, |this| With { with: I::clone(&this.with), inner: I::clone(&this.inner) };
    [I: Iterator<Item: CloneTwin> + CloneTwin] Peekable<I>
        as With<I, Option<Option<I::Item>>>, |this| With { inner: I::clone(&this.inner), with: Clone::clone(&this.with) };
    [I: CloneTwin, S: CloneTwin, F] Scan<I, S, F>
        as With<I, (S, F)>, |this| With { inner: I::clone(&this.inner), with: (S::clone(&this.with.0), function(&this.with.1)) };
    [A: CloneTwin, B: CloneTwin] Zip<A, B> as (A, B), |this| Clone::clone(this);
    [A: CloneTwin, B: CloneTwin] Chain<A, B>
        as Chained<A, B>, |this| Chained { first: A::clone(&this.first), second: B::clone(&this.second), are_done: this.are_done };
    [I: CloneTwin, U: IntoIterator<IntoIter: CloneTwin>, F: Clone] FlatMap<I, U, F>
        as Flattened<Map<I, F>, U::IntoIter>, |this| Flattened { outer: Clone::clone(&this.outer), inner: Clone::clone(&this.inner) };
    [I: Iterator<Item = U> + CloneTwin, U: IntoIterator<IntoIter: CloneTwin>] Flatten<I>
        as Flattened<I, U::IntoIter>, |this| Flattened { outer: Clone::clone(&this.outer), inner: Clone::clone(&this.inner) };
    [F] FromFn<F>, [F] RepeatWith<F> as F, |this| function(this);
    [T: CloneTwin] RepeatN<T> as (T, usize), |this| Clone::clone(this);
    [T: CloneTwin, F] Successors<T, F> as (Option<T>, F), |this| (Clone::clone(&this.0), function(&this.1));
    [T: CloneTwin, const N: usize] array::IntoIter<T, N>
        as Owned<T, N>, |this| Owned { array: Clone::clone(&this.array), left: read(&this.left) };
}
