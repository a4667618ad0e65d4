//! How a `for` loop runs: its iterator's twin does the looping, and is given the body as a function.
//!
//! So each kind of iterator becomes the loop that a person would write, which a device's compiler
//! can count and unroll. A loop over `next` is only the last resort.

use super::mirrors::{IntoIteratorTwin, IteratorTwin};
use crate::compiler::{
    intrinsic::Intrinsic,
    syntax::Site,
    twin::{Fact, Log, Slot, callee_of, never},
};
use guanaco_macros::{builtin, twin_of};

/// The originals of the hidden methods of [`IteratorTwin`], for twins to name. None is ever run.
pub(crate) trait Looping: Iterator + Sized {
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

/// Whether the number is a constant of the kernel.
#[builtin]
pub(crate) fn is_known<T>(_: T) -> bool {
    intrinsic!(Intrinsic::IsKnown)
}

/// Says that the innermost loop could wait for another thread, so it must give up after a fault.
#[builtin]
pub(super) fn may_not_end() {
    intrinsic!(Intrinsic::MayNotEnd)
}

/// Calls `visit` with what `next` gives.
#[builtin]
pub(crate) fn exhaust<I: Iterator, V: FnMut(I::Item)>(mut items: I, mut visit: V) {
    while let Some(item) = Iterator::next(&mut items) {
        may_not_end();
        visit(item);
    }
}

/// `fold`, where no iterator has one of its own.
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
