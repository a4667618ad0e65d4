//! Marks the code that std runs an unspecified number of times, so that lowering can refuse side
//! effects in it.

use crate::compiler::intrinsic::Intrinsic;
use guanaco_macros::builtin;

/// Where guarded code starts.
#[builtin]
pub(super) fn now() -> u64 {
    intrinsic!(Intrinsic::Now)
}

/// std takes one item too many from the first iterator of a `zip`, or does not, by its type.
#[builtin]
pub(super) fn refuse_effects_in_zip<I>(_start: u64, _first: &I) {
    intrinsic!(Intrinsic::RefuseEffects(
        "the first iterator of a `zip` changes something outside itself, and std leaves open how often; make it the second, or make the change in the body of a `for` loop"
    ))
}

#[builtin]
pub(super) fn refuse_effects_in_sort(_start: u64, _own: &()) {
    intrinsic!(Intrinsic::RefuseEffects(
        "the comparison or key of a sort changes something, and std leaves open how often; make the change in a loop before the sort"
    ))
}

/// std takes no item at all if it knows that the lengths differ.
#[builtin]
pub(super) fn refuse_effects_in_eq(_start: u64, _own: &()) {
    intrinsic!(Intrinsic::RefuseEffects(
        "an iterator that is compared with `eq` or `ne` is borrowed or changes something, and std leaves open how far it runs; use `cmp`, or compare in a loop"
    ))
}

/// Says that what follows changes a borrowed iterator only to advance it.
#[builtin]
pub(super) fn advances<I>(_: &I) {
    intrinsic!(Intrinsic::Advances)
}
