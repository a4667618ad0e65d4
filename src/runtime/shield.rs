//! Running the user's wakers, subscribers and destructors where a panic must not get out.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

/// Runs `code`, and gives `None` if it panicked. The panic hook has shown the message, so that is
/// not passed on.
#[inline]
pub(crate) fn shield<R>(code: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(code)).map_err(discard).ok()
}

/// Drops what a panic carried, whose destructor may panic in turn.
#[cold]
pub(super) fn discard(payload: Box<dyn Any + Send>) {
    if let Err(next) = catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        std::mem::forget(next);
    }
}
