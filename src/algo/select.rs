//! Selection. Each block counts the flags of a chunk, a scan says where the chunk's elements go, and
//! each block moves them there. No block waits for another.

use super::{
    chunks::{chunk, visit_in_block},
    scan::scan_counts,
    steps::Steps,
};
use crate::{Error, kernel::collective::scan_threads, prelude::*};

const CHUNK: usize = 1 << 14;
/// The neighbours that a thread takes for each scan of its block.
const RUN: usize = 8;

/// What [`select`](Queue::select) takes as a flag: a `bool`, or an integer that is set unless it is 0.
#[device(library)]
pub trait Flag: Element + Sealed {
    #[doc(hidden)]
    fn __is_set(flag: Self) -> bool;
}

pub trait Sealed {}
impl Sealed for bool {}
impl<T: Integer> Sealed for T {}

#[device(library)]
impl Flag for bool {
    #[inline(always)]
    fn __is_set(flag: Self) -> bool {
        flag
    }
}

#[device(library)]
impl<T: Integer> Flag for T {
    #[inline(always)]
    fn __is_set(flag: Self) -> bool {
        flag != T::zero()
    }
}

pub(super) fn select<T: Element, F: Flag, A: Acc>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    count: &mut Region<usize, A>,
    from: &Region<T, A>,
    keep: &Region<F, A>,
) -> Result<()> {
    check_lengths(count.len(), from.len(), keep.len())?;
    let chunks = from.len().div_ceil(CHUNK).max(1);
    let (work, mut ends) = (WorkDiv::blocks([chunks]), steps.scratch(chunks)?);
    steps.launch(work, count_flags::bind(&mut ends, keep))?;
    if chunks > 1 {
        scan_counts(steps, &mut ends, true)?;
    }
    steps.launch(work, select_flagged::bind(to, count, from, keep, &ends))
}

fn check_lengths(count: usize, elements: usize, flags: usize) -> Result<()> {
    if elements != flags {
        return Err(Error::invalid(format!(
            "cannot select among {elements} elements with {flags} flags; slice one to match"
        )));
    }
    if count != 1 {
        return Err(Error::invalid(format!(
            "cannot put the count of a selection into {count} elements; slice the region to exactly one"
        )));
    }
    Ok(())
}

#[kernel(library)]
fn count_flags<F: Flag>(t: Thread, counts: Cells<usize>, keep: &[F]) {
    let mut own = 0_u32;
    visit_in_block(t, chunk(keep, t.block_rank(), CHUNK), |flag| {
        own += u32::from(F::__is_set(flag))
    });
    let count = t.block_reduce(own, |a, b| a + b);
    if t.thread_rank() == 0 {
        counts[t.block_rank()].set(count as usize);
    }
}

/// `ends` has the number of elements that are kept up to the end of each chunk.
#[kernel(library)]
fn select_flagged<T: Element, F: Flag>(
    t: Thread,
    to: Cells<T>,
    count: Cells<usize>,
    from: &[T],
    keep: &[F],
    ends: &[usize],
) {
    let (number, kept, room) = (t.block_rank(), ends[ends.len() - 1], to.len());
    assert!(
        kept <= room,
        "{kept} elements are selected, but there is room for {room}; give a longer region"
    );
    if number == 0 && t.thread_rank() == 0 {
        count[0].set(kept);
    }
    let (from, keep) = (chunk(from, number, CHUNK), chunk(keep, number, CHUNK));
    let mut next = if number > 0 { ends[number - 1] } else { 0 };
    for step in 0..keep.len().div_ceil(RUN * t.block_len()) {
        let run = step * t.block_len() + t.thread_rank();
        let (from, keep) = (chunk(from, run, RUN), chunk(keep, run, RUN));
        let mut flags = 0_u32;
        for i in 0..RUN {
            flags |= u32::from(i < keep.len() && F::__is_set(keep[i])) << i;
        }
        let scanned = scan_threads(t, flags.count_ones(), true, &|a, b| a + b);
        let (before, all) = (if t.thread_rank() == 0 { 0 } else { scanned.before }, scanned.total);
        let mut place = next + before as usize;
        while flags != 0 {
            to[place].set(from[flags.trailing_zeros() as usize]);
            place += 1;
            flags &= flags - 1;
        }
        next += all as usize;
    }
}
