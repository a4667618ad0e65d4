//! A scan in which each thread works through a chunk alone.

use super::CHUNK;
use crate::{algo::chunks::chunk, op::Operator, prelude::*};

#[kernel(library)]
pub(super) fn chunk_totals<T: Element, O: Operator<T>>(
    Idx([number]): Idx,
    total: &mut T,
    from: &[T],
) {
    *total = chunk(from, number, CHUNK).iter().fold(O::identity(), |sum, x| O::combine(sum, *x));
}

/// `carries` has what comes before each chunk, unless there is only one.
#[kernel(library)]
pub(super) fn scan_chunks<T: Element, O: Operator<T>>(
    Idx([number]): Idx,
    to: Cells<T>,
    from: &[T],
    carries: &[T],
    is_inclusive: bool,
) {
    let carry = if number > 0 { carries[number] } else { O::identity() };
    // The carry is kept out of the running total, where it would swallow small floats.
    let mut total = O::identity();
    for i in number * CHUNK..to.len().min((number + 1) * CHUNK) {
        let before = total;
        total = O::combine(total, if from.is_empty() { to[i].get() } else { from[i] });
        to[i].set(O::combine(carry, if is_inclusive { total } else { before }));
    }
}
