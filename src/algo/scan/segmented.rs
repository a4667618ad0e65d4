//! A scan that starts again with each segment.
//!
//! The elements are cut into runs of one length, wherever the segments end. A thread finds the total
//! of its run's last segment, the [whole scan](super::scan) of those gives each run its carry, and
//! the thread scans the run.

use super::{run::Run, scan};
use crate::{
    algo::{
        segments::{Segments, SegmentsArgs},
        steps::{Steps, THREADS},
    },
    op::Operator,
    prelude::*,
};
use std::marker::PhantomData;

/// An odd length keeps the threads of a warp in different banks, and each element has a bit in a `u32`.
const fn run_len<T>() -> usize {
    if size_of::<T>() <= 4 { 31 } else { 15 }
}

/// Combines as `O` does, but starts again at a value whose first field is not 0.
#[derive(Clone, Copy)]
struct Restarting<O>(PhantomData<O>);

#[device]
impl<T: Element, O: Operator<T>> Operator<(u32, T)> for Restarting<O> {
    #[inline(always)]
    fn identity() -> (u32, T) {
        (0, O::identity())
    }

    #[inline(always)]
    fn combine(a: (u32, T), b: (u32, T)) -> (u32, T) {
        if b.0 != 0 { b } else { (a.0, O::combine(a.1, b.1)) }
    }
}

pub(in crate::algo) fn by_segments<T: Element, O: Operator<T>, I: Integer, A: Acc>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    segments: SegmentsArgs<I, A>,
    is_inclusive: bool,
) -> Result<()> {
    let runs = from.len().div_ceil(run_len::<T>());
    let (mut heads, mut carries) = (steps.scratch(runs)?, steps.scratch(runs)?);
    steps.for_each(total_runs::<T, O, I>::bind(&mut heads, &mut carries, from, segments))?;
    scan(steps, Restarting::<O>(PhantomData), &mut carries, None, false)?;
    if const { !A::IS_HOST && size_of::<T>() <= 8 } && steps.hardware.uses_tiles {
        let kernel = scan_runs_in_tiles::<T, O>::bind(to, from, &heads, &carries, is_inclusive);
        return steps.launch(WorkDiv::new([runs.div_ceil(THREADS)], [THREADS]), kernel);
    }
    steps.for_each(scan_runs::<T, O>::bind(to, from, &heads, &carries, is_inclusive).over(runs))
}

#[kernel(library)]
fn total_runs<T: Element, O: Operator<T>, I: Integer>(
    Idx([number]): Idx,
    heads: &mut u32,
    total: &mut (u32, T),
    from: &[T],
    segments: Segments<I>,
) {
    let len = const { run_len::<T>() };
    let (first, mut element, mut found) = (number * len, number * len, 0);
    while element < from.len().min(first + len) {
        let [start, end] = segments.around(element);
        found |= u32::from(start == element) << (element - first);
        element = end;
    }
    let run = Run { first, len, line_len: from.len(), heads: found, carry: O::identity() };
    (*heads, *total) = (found, (found, run.scan::<O>(true, |at| from[first + at], |_, _| {})));
}

#[kernel(library)]
fn scan_runs<T: Element, O: Operator<T>>(
    Idx([number]): Idx,
    to: Cells<T>,
    from: &[T],
    heads: &[u32],
    carries: &[(u32, T)],
    is_inclusive: bool,
) {
    let run @ Run { first, .. } = nth_run(number, from, heads, carries);
    run.scan::<O>(is_inclusive, |at| from[first + at], |at, total| to[first + at].set(total));
}

/// The runs go through a tile, so that a GPU's threads load and store side by side.
#[kernel(library)]
fn scan_runs_in_tiles<T: Element, O: Operator<T>>(
    t: Thread,
    to: Cells<T>,
    from: &[T],
    heads: &[u32],
    carries: &[(u32, T)],
    is_inclusive: bool,
) {
    let tile: Shared<T> = t.shared([const { THREADS * run_len::<T>() }]);
    let (me, len) = (t.thread_rank() % THREADS, const { run_len::<T>() });
    let position = |item: usize| (t.block_rank() * len + item) * THREADS + me;
    for item in 0..len {
        // A short tile repeats its last element, since a bounds test would delay the loads.
        tile[item * THREADS + me].set(from[position(item).min(from.len() - 1)]);
    }
    t.sync();
    let (number, own) = (t.block_rank() * THREADS + me, |at: usize| &tile[me * len + at]);
    if number < heads.len() {
        let run = nth_run(number, from, heads, carries);
        run.scan::<O>(is_inclusive, |at| own(at).get(), |at, total| own(at).set(total));
    }
    t.sync();
    for item in 0..len {
        if position(item) < to.len() {
            to[position(item)].set(tile[item * THREADS + me].get());
        }
    }
}

#[device]
#[inline(always)]
fn nth_run<T: Element>(number: usize, from: &[T], heads: &[u32], carries: &[(u32, T)]) -> Run<T> {
    let (len, line_len) = (const { run_len::<T>() }, from.len());
    Run { first: number * len, len, line_len, heads: heads[number], carry: carries[number].1 }
}
