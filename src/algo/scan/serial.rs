//! A scan in which one thread does a block's work on a tile, which has groups of `RUNS` runs.

use super::{GROUPS, tree::before_tile};
use crate::{algo::chunks::chunk, kernel::collective::scan_group, op::Operator, prelude::*};
use std::array::from_fn;

/// A long run is scanned this many items at a time, since a round of the loop costs more than an
/// item.
const STRETCH: usize = 8;

#[kernel(library)]
pub(super) fn tile_totals<T: Element, O: Operator<T>, const ITEMS: usize, const RUNS: usize>(
    Idx([tile]): Idx,
    total: &mut T,
    from: &[T],
) {
    let (mut so_far, runs) = (O::identity(), from.len().div_ceil(ITEMS));
    for group in 0..part(runs.div_ceil(RUNS), tile, GROUPS) {
        let number = tile * GROUPS + group;
        let (len, first) = (part(runs, number, RUNS), number * RUNS);
        let total_of = |run| run_total::<T, O, ITEMS>(from, first + run);
        let own = scan_runs::<T, O, RUNS>(len, false, total_of)[RUNS - 1];
        so_far = if group == 0 { own } else { O::combine(so_far, own) };
    }
    *total = so_far;
}

/// Totals each tile with all lanes of a CPU, for an operator whose result no order can change.
#[kernel(library)]
pub(super) fn totals_in_any_order<T: Element, O: Operator<T>>(
    t: Thread,
    totals: Cells<T>,
    from: &[T],
    tile_len: usize,
) {
    let (tile, mut own) = (chunk(from, t.block_rank(), tile_len), O::identity());
    for [i] in t.block_elements([tile.len()]) {
        own = O::combine(own, tile[i]);
    }
    let total = t.block_reduce(own, |a, b| O::combine(a, b));
    if t.thread_rank() == 0 {
        totals[t.block_rank()].set(total);
    }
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
    let (mut carry, mut so_far, runs) = (before, before, to.len().div_ceil(ITEMS));
    for group in 0..part(runs.div_ceil(RUNS), tile, GROUPS) {
        let (number, earlier) = (tile * GROUPS + group, so_far);
        let (len, first) = (part(runs, number, RUNS), number * RUNS);
        let totals = scan_runs::<T, O, RUNS>(
            len,
            true,
            #[inline(always)]
            |run| match from.is_empty() {
                // The only run has its carry already, so its scan can give its total.
                _ if RUNS == 1 => scan_run::<T, O, ITEMS>(to, from, first, carry, is_inclusive),
                true => run_total_in_place::<T, O, ITEMS>(to, first + run),
                false => run_total::<T, O, ITEMS>(from, first + run),
            },
        );
        for (run, &total) in totals[..len].iter().enumerate() {
            if RUNS > 1 {
                scan_run::<T, O, ITEMS>(to, from, first + run, carry, is_inclusive);
            }
            so_far = if group == 0 { total } else { O::combine(earlier, total) };
            carry = O::combine(before, so_far);
        }
    }
}

/// The length of the part with this number, when each but the last of `all` has `most`.
#[device]
#[inline(always)]
fn part(all: usize, number: usize, most: usize) -> usize {
    most.min(all - number * most)
}

/// The running totals of a group's `len` runs. Without `wants_all`, only the last one is valid.
#[device]
#[inline(always)]
fn scan_runs<T: Element, O: Operator<T>, const RUNS: usize>(
    len: usize,
    wants_all: bool,
    total_of: impl Fn(usize) -> T,
) -> [T; RUNS] {
    let mut totals = [O::identity(); RUNS];
    for (run, total) in totals[..len].iter_mut().enumerate() {
        *total = total_of(run);
    }
    scan_group(len, wants_all, |earlier, at| totals[at] = O::combine(totals[earlier], totals[at]));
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
            total = O::combine(total, to[run * ITEMS + item].get_once());
        }
    }
    total
}

/// Scans one run, and returns its total.
#[device]
#[inline(always)]
fn scan_run<T: Element, O: Operator<T>, const ITEMS: usize>(
    to: Cells<T>,
    from: &[T],
    run: usize,
    carry: T,
    is_inclusive: bool,
) -> T {
    let (mut total, end) = (O::identity(), to.len().min((run + 1) * ITEMS));
    let mut next = |item| {
        let before = total;
        total = O::combine(total, item);
        O::combine(carry, if is_inclusive { total } else { before })
    };
    if const { ITEMS.is_multiple_of(STRETCH) && size_of::<T>() <= 8 } && end == (run + 1) * ITEMS {
        for stretch in 0..ITEMS / STRETCH {
            let first = run * ITEMS + stretch * STRETCH;
            let items: [T; STRETCH] = match from.is_empty() {
                true => from_fn(|at| to[first + at].get_once()),
                false => from_fn(|at| from[first + at]),
            };
            for (at, item) in items.into_iter().enumerate() {
                to[first + at].set(next(item));
            }
        }
    } else if from.is_empty() {
        for i in run * ITEMS..end {
            to[i].set(next(to[i].get_once()));
        }
    } else {
        for i in run * ITEMS..end.min(from.len()) {
            to[i].set(next(from[i]));
        }
    }
    total
}
