//! Shares a launch among a CPU's workers.
//!
//! The positions are cut into chunks of a power of two, which are whole branches of a reduction's
//! tree. Each worker starts on the chunks whose pages it touched first, and then helps the others.

use super::{Total, Workers};
use crate::compiler::{Combiner, Program, abi::header};
use smallvec::SmallVec;
use std::{
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

const MAX_CHUNKS: usize = 512;
/// A chunk has at least about this many statements to run, which pays for handing it out.
const CHUNK_STATEMENTS: usize = 1 << 13;
/// Waking the workers pays from this many chunks on, unless loops make each chunk's cost unknown.
const LEAST_SHARED_CHUNKS: usize = 8;
/// Helping with a share of fewer statements would only move its data to another core's cache.
const LONG_SHARE: usize = 1 << 19;
/// So many statements take about as long as waking another thread would.
const BRIEF_STATEMENTS: usize = 1 << 15;
/// Larger arrays take longer than their statements suggest.
const BRIEF_ARRAY_BYTES: usize = 4 << 10;

/// The next chunk of one worker's share, on a cache line of its own.
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// The total of each chunk of a reduction.
pub(super) struct Partials(SmallVec<[OnceLock<Total>; 4]>);

impl Partials {
    /// A launch that is not a reduction keeps no totals.
    pub fn new(chunks: Chunks, is_reduction: bool) -> Self {
        Self((0..if is_reduction { chunks.len() } else { 0 }).map(|_| OnceLock::new()).collect())
    }

    pub fn keep(&self, chunk: usize, total: Total) {
        if let Some(partial) = self.0.get(chunk) {
            partial.get_or_init(|| total);
        }
    }

    pub fn in_order(self) -> SmallVec<[Total; 4]> {
        self.0.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Chunks {
    /// Of elements or blocks.
    positions: usize,
    size: usize,
    /// The statements of one position, if it has no loop.
    cost: Option<usize>,
}

/// Whether a launch is sure to be over within microseconds, on the calling thread alone.
pub(super) fn is_brief(
    program: &Program,
    combiner: Option<&Combiner>,
    words: &[u64],
    threads: [usize; 3],
) -> bool {
    let mut statements = 0;
    for usage in combiner.map(|own| own.program).into_iter().chain([program]).map(Program::usage) {
        if usage.has_loop || usage.array_bytes > BRIEF_ARRAY_BYTES {
            return false;
        }
        statements += usage.statements.max(1);
    }
    let positions: usize = header::read_extent(words).iter().chain(&threads).product();
    positions.saturating_mul(statements) <= BRIEF_STATEMENTS
}

impl Chunks {
    /// Each has `least` positions or more, but for the last.
    pub fn new(program: &Program, words: &[u64], threads: [usize; 3], least: usize) -> Self {
        let (positions, usage) =
            (header::read_extent(words).iter().product::<usize>(), program.usage());
        let cost =
            (!usage.has_loop).then(|| usage.statements.max(1) * threads.iter().product::<usize>());
        let least = cost.map_or(1, |cost| CHUNK_STATEMENTS / cost).max(least);
        Self {
            positions,
            size: positions.div_ceil(MAX_CHUNKS).max(least).next_power_of_two(),
            cost,
        }
    }

    pub fn len(self) -> usize {
        self.positions.div_ceil(self.size)
    }

    pub fn positions(self, chunk: usize) -> Range<usize> {
        chunk * self.size..self.positions.min((chunk + 1) * self.size)
    }

    /// Calls `work` on some workers, with the chunks that each is to run.
    pub fn share(
        self,
        workers: &dyn Workers,
        work: &(dyn Fn(&mut dyn Iterator<Item = usize>) + Sync),
    ) {
        let (sharers, chunks) = (workers.count(), self.len());
        let start = move |worker: usize| worker * chunks / sharers;
        if sharers == 1 || chunks < self.cost.map_or(2, |_| LEAST_SHARED_CHUNKS) {
            work(&mut (0..chunks));
        } else if self
            .cost
            .is_some_and(|cost| self.positions.saturating_mul(cost) / sharers < LONG_SHARE)
        {
            workers.broadcast(&move |own| work(&mut (start(own)..start(own + 1))));
        } else {
            let cursors = Vec::from_iter((0..sharers).map(|worker| Cursor(start(worker).into())));
            let share = |worker: usize| {
                let (cursor, end) = (&cursors[worker].0, start(worker + 1));
                let take = move || {
                    (cursor.load(Relaxed) < end)
                        .then(|| cursor.fetch_add(1, Relaxed))
                        .filter(|&chunk| chunk < end)
                };
                std::iter::from_fn(take)
            };
            workers.broadcast(&|own| {
                work(&mut (own..own + sharers).flat_map(|worker| share(worker % sharers)))
            });
        }
    }
}
