//! Shares a launch among a CPU's workers.
//!
//! The positions are cut into chunks of a power of two, which are whole branches of a reduction's
//! tree. Each worker starts on the chunks whose pages it touched first, and then helps the others.

use super::{
    Entry, HostKernel, Job, Reduction, Streaming, Total, Workers, catch_fault, fault::Alarm,
    pairwise, stack_bytes, with_globals,
};
use crate::{
    compiler::{Program, abi::header},
    error::Result,
    stack::on_stack,
};
use smallvec::SmallVec;
use std::{
    alloc::Layout,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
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

pub(crate) struct HostLaunch {
    pub program: &'static Program,
    pub entry: Entry,
    pub words: Vec<u64>,
    pub threads: [usize; 3],
    pub shared: Layout,
    /// Its total goes to the launch's last allocation.
    pub reduction: Option<Reduction>,
    pub streaming: Option<Streaming>,
}

/// The next chunk of one worker's share, on a cache line of its own.
#[repr(align(128))]
struct Cursor(AtomicUsize);

impl HostLaunch {
    pub fn new(program: &'static Program, entry: Option<Entry>, words: Vec<u64>) -> Self {
        let entry = entry.expect("a CPU tag gives the kernel's loop");
        Self {
            program,
            entry,
            words,
            threads: [1; 3],
            shared: Layout::new::<()>(),
            reduction: None,
            streaming: None,
        }
    }

    /// How many elements or blocks there are.
    fn count(&self) -> usize {
        header::read_extent(&self.words).iter().product()
    }

    fn stack_bytes(&self) -> usize {
        let own = stack_bytes(self.program.usage());
        self.reduction.map_or(own, |operator| own.max(operator.stack_bytes()))
    }

    /// The statements of one position, if it has no loop.
    fn cost(&self) -> usize {
        self.program.usage().statements.max(1) * self.threads.iter().product::<usize>()
    }

    /// The positions of a chunk, which are a power of two, and how many chunks are worth sharing.
    fn chunking(&self, count: usize) -> (usize, usize) {
        let (least, shared_from) = if self.program.usage().has_loop {
            (1, 2)
        } else {
            (CHUNK_STATEMENTS / self.cost(), LEAST_SHARED_CHUNKS)
        };
        (count.div_ceil(MAX_CHUNKS).max(least).next_power_of_two(), shared_from)
    }

    /// # Safety
    /// As [`Entry`].
    unsafe fn run_chunk(&self, job: &Job, Range { start, end }: Range<usize>) -> Total {
        // SAFETY: the caller's positions are passed on, each once.
        unsafe {
            match (&self.reduction, &self.streaming) {
                (None, Some(streaming)) => {
                    streaming.run(self.entry, job, start..end);
                    Total::new()
                }
                (Some(reduction), _) if end - start > pairwise::CAPACITY => {
                    let middle = start + (end - start).next_power_of_two() / 2;
                    (reduction.combine)(
                        &self.run_chunk(job, start..middle),
                        &self.run_chunk(job, middle..end),
                    )
                }
                _ => (self.entry)(job, start..end),
            }
        }
    }
}

impl HostKernel for HostLaunch {
    fn is_brief(&self) -> bool {
        let combiner = self.reduction.map(|operator| operator.combiner.program);
        let mut statements = 0;
        for usage in combiner.into_iter().chain([self.program]).map(Program::usage) {
            if usage.has_loop || usage.array_bytes > BRIEF_ARRAY_BYTES {
                return false;
            }
            statements += usage.statements.max(1);
        }
        let positions = self.count() * self.threads.iter().product::<usize>();
        positions.saturating_mul(statements) <= BRIEF_STATEMENTS
    }

    unsafe fn run(&self, bases: &[*mut u8], workers: &dyn Workers) -> Result<()> {
        let (shortage, stack_bytes) = (&OnceLock::new(), self.stack_bytes());
        let job =
            Job { words: &self.words, bases, threads: self.threads, shared: self.shared, shortage };
        let count = self.count();
        let (size, shared_from) = self.chunking(count);
        let chunks = count.div_ceil(size);
        let partials: SmallVec<[OnceLock<Total>; 4]> =
            (0..if self.reduction.is_some() { chunks } else { 0 })
                .map(|_| OnceLock::new())
                .collect();
        let (faulted, fault, alarm) = (AtomicBool::new(false), OnceLock::new(), OnceLock::new());

        let work = |chunks: &mut dyn Iterator<Item = usize>| {
            let run_chunks = || {
                for chunk in chunks.take_while(|_| !faulted.load(Relaxed)) {
                    // SAFETY: the launch was validated and the runtime lends it `bases`. Each chunk is
                    // handed out once, and lies below `count`.
                    let result = unsafe {
                        self.run_chunk(&job, chunk * size..count.min((chunk + 1) * size))
                    };
                    if let Some(partial) = partials.get(chunk) {
                        partial.get_or_init(|| result);
                    }
                }
            };
            let run =
                || with_globals(self.program, job.bases, || catch_fault(&faulted, run_chunks));
            match on_stack(stack_bytes, run) {
                Ok(caught) => caught.into_iter().for_each(|caught| drop(fault.set(caught))),
                Err(error) => {
                    shortage.get_or_init(|| error);
                    faulted.store(true, Relaxed);
                }
            }
            if faulted.load(Relaxed) {
                alarm.get_or_init(Alarm::raise);
            }
        };
        let (sharers, usage) = (workers.count(), self.program.usage());
        let start = move |worker: usize| worker * chunks / sharers;
        if sharers == 1 || chunks < shared_from {
            work(&mut (0..chunks));
        } else if !usage.has_loop && count.saturating_mul(self.cost()) / sharers < LONG_SHARE {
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

        if let Some(error) = shortage.get() {
            return Err(error.clone());
        }
        if let Some((place, message)) = fault.get() {
            return Err(self.program.fault(place, message));
        }
        let Some(operator) = &self.reduction else { return Ok(()) };
        let partials: SmallVec<[Total; 4]> =
            partials.into_iter().filter_map(OnceLock::into_inner).collect();
        // SAFETY: they are this launch's words and bases.
        unsafe { operator.finish(self.program, &partials, &self.words, bases) }
    }
}
