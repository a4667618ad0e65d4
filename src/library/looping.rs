//! How a `for` loop runs: its iterator's twin does the looping, and is given the body as a function.
//!
//! So each kind of iterator becomes the loop that a person would write, which a device's compiler
//! can count and unroll. A loop over `next` is only the last resort.

use super::mirrors::{IntoIteratorTwin, IteratorTwin};
use crate::{
    compiler::{intrinsic::Intrinsic, syntax::Site},
    twin::{Fact, Log, Slot, callee_of, never},
};
use guanaco_macros::{builtin, twin_of};

/// The originals of the hidden methods of [`IteratorTwin`], for twins to name. None is ever run.
pub(crate) trait Looping: Iterator + Sized {
    /// `next`. With `in_fold` it is the item that std's `try_fold` would reach next, which passes over
    /// a user's own `find`, for one. A user cannot write `try_fold` itself.
    fn __next(&mut self, _in_fold: bool) -> Option<Self::Item> {
        never()
    }

    /// Skips items as std's `advance_by` does, and says how many were missing.
    fn __advance(&mut self, _count: usize) -> usize {
        never()
    }

    /// Calls `visit` with each item.
    fn __drive<V: FnMut(Self::Item)>(self, _visit: V) {}

    /// The same for the first item and each `step`th after it.
    fn __drive_by<V: FnMut(Self::Item)>(self, _step: usize, _visit: V) {}

    /// Whether the two methods below describe the items that are left. It is known while lowering.
    fn __is_numbered(&self) -> bool {
        never()
    }

    fn __count(&self) -> usize {
        never()
    }

    fn __item(&self, _number: usize) -> Self::Item {
        never()
    }
}

impl<I: Iterator> Looping for I {}

/// The same from the back.
pub(crate) trait LoopingBack: DoubleEndedIterator + Sized {
    fn __next_back(&mut self, _in_fold: bool) -> Option<Self::Item> {
        never()
    }

    fn __advance_back(&mut self, _count: usize) -> usize {
        never()
    }
}

impl<I: DoubleEndedIterator> LoopingBack for I {}

/// Whether the number is a constant of the kernel.
#[builtin]
pub(crate) fn is_known<T>(_: T) -> bool {
    intrinsic!(Intrinsic::IsKnown)
}

/// Says that the innermost loop could wait for another thread, and so must stop if any thread
/// faults.
#[builtin]
pub(super) fn may_not_end() {
    intrinsic!(Intrinsic::MayNotEnd)
}

/// Calls `visit` with what [`Looping::__next`] gives.
#[builtin]
pub(crate) fn exhaust<I: Iterator, V: FnMut(I::Item)>(mut items: I, in_fold: bool, mut visit: V) {
    while let Some(item) = I::__next(&mut items, in_fold) {
        may_not_end();
        visit(item);
    }
}

/// `fold`, where no program can tell how it gets its items.
#[builtin]
pub(super) fn fold_in_loop<I: Iterator, B, F: FnMut(B, I::Item) -> B>(
    items: I,
    mut total: B,
    mut step: F,
) -> B {
    for item in items {
        total = step(total, item);
    }
    total
}

/// The two calls of a `for` loop.
impl Log {
    pub fn iterated<T: IntoIteratorTwin>(&mut self, site: Site, _: Slot<T>) {
        self.fact(site, Fact::Callee(callee_of(twin_of!(<T as IntoIteratorTwin>::into_iter))));
    }

    pub fn driven<T: IntoIteratorTwin>(&mut self, site: Site, _: Slot<T>) {
        let drive = twin_of!(<T::IntoIter as IteratorTwin>::__drive::<fn(T::Item)>);
        self.fact(site, Fact::Callee(callee_of(drive)));
    }
}
