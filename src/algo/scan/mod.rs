//! Inclusive and exclusive scans.
//!
//! Every form adds as a tree whose shape depends only on the length and the element's size, so
//! floats give the same bits on every run and their error grows slowly.

mod look_back;
mod serial;
mod tiled;

use super::steps::{Steps, THREADS, nothing};
use crate::{Error, op::Operator, prelude::*};

/// The elements that one thread scans alone.
const CHUNK: usize = 1 << 13;

/// Scans `from` into `to`, or `to` in place.
pub(super) fn scan<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    op: O,
    to: &mut Region<T, A>,
    from: Option<&Region<T, A>>,
    is_inclusive: bool,
) -> Result<()> {
    if let Some(from) = from.filter(|from| from.len() != to.len()) {
        let (from, to) = (from.len(), to.len());
        return Err(Error::invalid(format!(
            "cannot scan {from} elements into {to}; slice one to match"
        )));
    }
    // The kernels read `to` if `from` is empty.
    let unused = nothing(to);
    let from = from.unwrap_or(Region::from_span(&unused));
    // The tests are constant, so that only the kernels in use are compiled. An odd number of items
    // keeps the threads of a warp in different banks of shared memory.
    if const { !A::IS_HOST && size_of::<T>() <= 128 } && steps.hardware.uses_tiles {
        return if const { size_of::<T>() <= 4 } {
            in_tiles::<T, O, A, 31>(steps, op, to, from, is_inclusive)
        } else if const { size_of::<T>() <= 8 } {
            in_tiles::<T, O, A, 15>(steps, op, to, from, is_inclusive)
        } else if const { size_of::<T>() <= 32 } {
            in_tiles::<T, O, A, 5>(steps, op, to, from, is_inclusive)
        } else {
            in_tiles::<T, O, A, 1>(steps, op, to, from, is_inclusive)
        };
    }
    let chunks = to.len().div_ceil(CHUNK);
    let mut carries = steps.scratch(if chunks > 1 { chunks } else { 0 })?;
    if chunks > 1 {
        if A::IS_HOST {
            // An operator that faults leaves some unwritten, and Rust code goes on to read them.
            steps.set_bytes(&mut carries, 0)?;
        }
        let input = if from.is_empty() { &*to } else { from };
        steps.for_each(serial::chunk_totals::<T, O>::bind(&mut carries, input))?;
        scan(steps, op, &mut carries, None, false)?;
    }
    steps.for_each(serial::scan_chunks::<T, O>::bind(to, from, &carries, is_inclusive).over(chunks))
}

fn in_tiles<T: Element, O: Operator<T>, A: Acc, const ITEMS: usize>(
    steps: &Steps<A>,
    op: O,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    is_inclusive: bool,
) -> Result<()> {
    let tiles = to.len().div_ceil(THREADS * ITEMS);
    let work = WorkDiv::new([tiles], [THREADS]);
    if tiles > 1 && steps.hardware.blocks_make_progress {
        let words = crate::kernel::word_count::<T>();
        let mut board = steps.scratch(look_back::board_len(tiles, words))?;
        steps.fill(&mut board, 0)?;
        let kernel =
            tiled::scan_in_one_pass::<T, O, ITEMS>::bind(to, from, &mut board, words, is_inclusive);
        return steps.launch(work, kernel);
    }
    let mut carries = steps.scratch(if tiles > 1 { tiles } else { 0 })?;
    if tiles > 1 {
        let input = if from.is_empty() { &*to } else { from };
        steps.launch(work, tiled::tile_totals::<T, O, ITEMS>::bind(&mut carries, input))?;
        scan(steps, op, &mut carries, None, false)?;
    }
    steps.launch(work, tiled::scan_tiles::<T, O, ITEMS>::bind(to, from, &carries, is_inclusive))
}
