//! A scan in which one thread does a block's work on a tile, which has groups of `RUNS` runs.

use super::{GROUPS, tree::before_tile};
use crate::{kernel::collective::scan_group, op::Operator, prelude::*};

#[kernel(library)]
pub(super) fn tile_totals<T: Element, O: Operator<T>, const ITEMS: usize, const RUNS: usize>(
    Idx([tile]): Idx,
    total: &mut T,
    from: &[T],
) {
    let mut so_far = O::identity();
    for group in 0..GROUPS {
        let first = (tile * GROUPS + group) * RUNS;
        let own = scan_runs::<T, O, RUNS>(false, |run| run_total::<T, O, ITEMS>(from, first + run));
        so_far = if group == 0 { own[RUNS - 1] } else { O::combine(so_far, own[RUNS - 1]) };
    }
    *total = so_far;
}

#[kernel(library)]
pub(super) fn scan_tiles<T: Element, O: Operator<T>, const ITEMS: usize, const RUNS: usize>(
    Idx([tile]): Idx,
    to: Cells<T>,
    from: &[T],
    nodes: &[T],
    is_inclusive: bool,
) {
    let before = before_tile::<T, O>(nodes, tile);
    let (mut carry, mut so_far) = (before, before);
    for group in 0..GROUPS {
        let (first, earlier) = ((tile * GROUPS + group) * RUNS, so_far);
        if first * ITEMS >= to.len() {
            return;
        }
        let totals = scan_runs::<T, O, RUNS>(true, |run| match from.is_empty() {
            true => run_total_in_place::<T, O, ITEMS>(to, first + run),
            false => run_total::<T, O, ITEMS>(from, first + run),
        });
        for (run, &total) in totals.iter().enumerate() {
            scan_run::<T, O, ITEMS>(to, from, first + run, carry, is_inclusive);
            so_far = if group == 0 { total } else { O::combine(earlier, total) };
            carry = O::combine(before, so_far);
        }
    }
}

/// The totals of a group's runs up to each, or only up to the last.
#[device]
#[inline(always)]
fn scan_runs<T: Element, O: Operator<T>, const RUNS: usize>(
    wants_all: bool,
    total_of: impl Fn(usize) -> T,
) -> [T; RUNS] {
    let mut totals = [O::identity(); RUNS];
    for (run, total) in totals.iter_mut().enumerate() {
        *total = total_of(run);
    }
    scan_group(RUNS, wants_all, |earlier, at| totals[at] = O::combine(totals[earlier], totals[at]));
    totals
}

/// Nothing comes after a short run, so its total does not matter.
#[device]
#[inline(always)]
fn run_total<T: Element, O: Operator<T>, const ITEMS: usize>(from: &[T], run: usize) -> T {
    let mut total = O::identity();
    if run < from.len() / ITEMS {
        for item in &from[run * ITEMS..][..ITEMS] {
            total = O::combine(total, *item);
        }
    }
    total
}

#[device]
#[inline(always)]
fn run_total_in_place<T: Element, O: Operator<T>, const ITEMS: usize>(
    to: Cells<T>,
    run: usize,
) -> T {
    let mut total = O::identity();
    if run < to.len() / ITEMS {
        for item in 0..ITEMS {
            total = O::combine(total, to[run * ITEMS + item].get());
        }
    }
    total
}

#[device]
#[inline(always)]
fn scan_run<T: Element, O: Operator<T>, const ITEMS: usize>(
    to: Cells<T>,
    from: &[T],
    run: usize,
    carry: T,
    is_inclusive: bool,
) {
    let mut total = O::identity();
    for i in run * ITEMS..to.len().min((run + 1) * ITEMS) {
        let before = total;
        total = O::combine(total, if from.is_empty() { to[i].get() } else { from[i] });
        to[i].set(O::combine(carry, if is_inclusive { total } else { before }));
    }
}
