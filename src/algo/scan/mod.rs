//! Inclusive and exclusive scans.
//!
//! Every form combines in one order, which depends only on the element's size. A *run* of elements is
//! added from left to right, the runs of a *tile* as a block's collectives do, and tiles as a
//! [`tree`]. What comes before a run is kept out of its running total, where it would swallow small floats.

mod axis;
mod look_back;
mod run;
mod segmented;
mod serial;
mod tiled;
mod tree;

pub(super) use axis::along_axis;

use super::{
    segments::with_offsets,
    steps::{Steps, THREADS, nothing},
};
use crate::{Error, kernel::collective::GROUP, op::Operator, prelude::*};

/// The groups of runs in a tile.
const GROUPS: usize = THREADS / GROUP;
/// The length of a run where a thread need not follow the order in which a block would combine.
const LONG_RUN: usize = 1 << 10;

/// Scans `from` into `to`, or `to` in place.
pub(super) fn scan<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    _: O,
    to: &mut Region<T, A>,
    from: Option<&Region<T, A>>,
    is_inclusive: bool,
) -> Result<()> {
    check_lengths(to.len(), from.map_or(to.len(), Region::len))?;
    // The kernels read `to` if `from` is empty.
    let unused = nothing(to);
    let from = from.unwrap_or(Region::from_span(&unused));
    // The tests are constant, so that only the kernels in use are compiled. An odd number of items
    // keeps the threads of a warp in different banks of shared memory.
    if const { size_of::<T>() <= 4 } {
        in_runs::<T, O, A, 31>(steps, to, from, is_inclusive)
    } else if const { size_of::<T>() <= 8 } {
        in_runs::<T, O, A, 15>(steps, to, from, is_inclusive)
    } else if const { size_of::<T>() <= 32 } {
        in_runs::<T, O, A, 5>(steps, to, from, is_inclusive)
    } else if const { size_of::<T>() <= 128 } {
        in_runs::<T, O, A, 1>(steps, to, from, is_inclusive)
    } else {
        // No device's shared memory holds a tile of these, nor a thread's arrays a group.
        serially::<T, O, A, LONG_RUN, 1, true>(steps, to, from, is_inclusive)
    }
}

pub(super) fn by_offsets<T: Element, O: Operator<T>, I: Integer, A: Acc>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    offsets: &Region<I, A>,
    is_inclusive: bool,
) -> Result<()> {
    check_lengths(to.len(), from.len())?;
    with_offsets(steps, offsets, from.len(), |segments| {
        segmented::by_segments::<T, O, I, A>(steps, to, from, segments, is_inclusive)
    })
}

fn check_lengths(to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    Err(Error::invalid(format!("cannot scan {from} elements into {to}; slice one to match")))
}

/// Sums counts in place, for the algorithms that place elements. They are few, so it leaves out the
/// kernel that adds up in any order, which takes a user's build the longest.
pub(super) fn scan_counts<A: Acc>(
    steps: &Steps<A>,
    counts: &mut Region<usize, A>,
    is_inclusive: bool,
) -> Result<()> {
    let unused = nothing(counts);
    let (steps, from) = (&steps.part(), Region::<_, A>::from_span(&unused));
    if const { !A::IS_HOST } && steps.hardware.uses_tiles {
        return in_blocks::<_, op::Sum, A, 15>(steps, counts, from, is_inclusive);
    }
    serially::<_, op::Sum, A, LONG_RUN, 1, false>(steps, counts, from, is_inclusive)
}

fn in_runs<T: Element, O: Operator<T>, A: Acc, const ITEMS: usize>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    is_inclusive: bool,
) -> Result<()> {
    if const { !A::IS_HOST } && steps.hardware.uses_tiles {
        return in_blocks::<T, O, A, ITEMS>(steps, to, from, is_inclusive);
    }
    if const { O::__IS_ORDERLESS } {
        serially::<T, O, A, LONG_RUN, 1, true>(steps, to, from, is_inclusive)
    } else {
        serially::<T, O, A, ITEMS, GROUP, true>(steps, to, from, is_inclusive)
    }
}

fn serially<
    T: Element,
    O: Operator<T>,
    A: Acc,
    const ITEMS: usize,
    const RUNS: usize,
    const MAY_REORDER: bool,
>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    is_inclusive: bool,
) -> Result<()> {
    let tiles = to.len().div_ceil(GROUPS * RUNS * ITEMS);
    let input = if from.is_empty() { &*to } else { from };
    let nodes = tree::build::<T, O, A>(steps, tiles, |totals| {
        if const { A::MAY_BE_HOST && O::__IS_ORDERLESS && MAY_REORDER }
            && (A::IS_HOST || steps.is_host())
        {
            let kernel =
                serial::totals_in_any_order::<T, O>::bind(totals, input, GROUPS * RUNS * ITEMS);
            return steps.launch(WorkDiv::blocks([tiles]), kernel);
        }
        steps.for_each(serial::tile_totals::<T, O, ITEMS, RUNS>::bind(totals, input))
    })?;
    let kernel = serial::scan_tiles::<T, O, ITEMS, RUNS>::bind(to, from, &nodes, is_inclusive);
    steps.for_each(kernel.over(tiles))
}

fn in_blocks<T: Element, O: Operator<T>, A: Acc, const ITEMS: usize>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    is_inclusive: bool,
) -> Result<()> {
    let tiles = to.len().div_ceil(THREADS * ITEMS);
    let work = WorkDiv::new([tiles], [THREADS]);
    if tiles > 1 && steps.hardware.blocks_make_progress && steps.hardware.warp_size == GROUP {
        let words = crate::kernel::word_count::<T>();
        let mut board = steps.scratch(look_back::board_len(tiles, words))?;
        steps.fill(&mut board, 0)?;
        let kernel =
            tiled::scan_in_one_pass::<T, O, ITEMS>::bind(to, from, &mut board, words, is_inclusive);
        return steps.launch(work, kernel);
    }
    let input = if from.is_empty() { &*to } else { from };
    let nodes = tree::build::<T, O, A>(steps, tiles, |totals| {
        steps.launch(work, tiled::tile_totals::<T, O, ITEMS>::bind(totals, input))
    })?;
    steps.launch(work, tiled::scan_tiles::<T, O, ITEMS>::bind(to, from, &nodes, is_inclusive))
}
