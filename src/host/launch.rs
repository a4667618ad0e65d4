//! A launch of a kernel as rustc compiled it.

use super::{
    Entry, HostKernel, Job, Reduction, Total, Workers, catch_fault,
    fault::Alarm,
    sharing::{Chunks, Partials, is_brief},
    stack_bytes, with_globals,
};
use crate::{
    compiler::Program,
    error::{Error, Result},
    stack::on_stack,
};
use std::{
    alloc::Layout,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

pub(crate) struct HostLaunch {
    pub program: &'static Program,
    /// A joined kernel has none, and runs only as generated code.
    pub entry: Option<Entry>,
    pub words: Vec<u64>,
    pub threads: [usize; 3],
    pub shared: Layout,
    /// Its total goes to the launch's last allocation.
    pub reduction: Option<Reduction>,
}

impl HostLaunch {
    fn entry(&self) -> Entry {
        self.entry.expect("a launch without rustc's loop has generated code")
    }

    fn stack_bytes(&self) -> usize {
        let own = stack_bytes(self.program.usage());
        self.reduction.map_or(own, |operator| own.max(operator.stack_bytes()))
    }

    fn job<'a>(&'a self, bases: &'a [*mut u8], shortage: &'a OnceLock<Error>) -> Job<'a> {
        Job {
            signature: &self.program.signature,
            words: &self.words,
            bases,
            threads: self.threads,
            shared: self.shared,
            shortage,
        }
    }

    /// Runs `work`, which calls the entry, on this thread. A fault counts only if it is the first to set `faulted`.
    fn guarded(&self, job: &Job, faulted: &AtomicBool, work: &mut dyn FnMut()) -> Result<()> {
        let run = || with_globals(self.program, job.bases, || catch_fault(faulted, work));
        let fault = on_stack(self.stack_bytes(), run)?;
        match job.shortage.get() {
            Some(error) => Err(error.clone()),
            None => {
                fault.map_or(Ok(()), |(place, message)| Err(self.program.fault(place, &message)))
            }
        }
    }

    /// Runs a part of a launch in which no thread waits for another.
    ///
    /// # Safety
    /// As [`Entry`], with `bases` as for [`HostKernel::run`].
    pub(super) unsafe fn run_chunk(
        &self,
        bases: &[*mut u8],
        positions: Range<usize>,
    ) -> Result<Total> {
        let (shortage, mut total) = (OnceLock::new(), Total::new());
        let job = self.job(bases, &shortage);
        // SAFETY: the caller's promise is passed on.
        let work = &mut || total = unsafe { self.entry()(&job, positions.clone()) };
        self.guarded(&job, &false.into(), work)?;
        Ok(total)
    }
}

impl HostKernel for HostLaunch {
    fn words(&self) -> &[u64] {
        &self.words
    }

    fn is_brief(&self) -> bool {
        is_brief(self.program, self.reduction.map(|own| own.combiner), &self.words, self.threads)
    }

    unsafe fn run(&self, bases: &[*mut u8], workers: &dyn Workers) -> Result<()> {
        let shortage = OnceLock::new();
        let job = self.job(bases, &shortage);
        let all = Chunks::new(self.program, &self.words, self.threads, 1);
        let partials = Partials::new(all, self.reduction.is_some());
        let (faulted, fault, alarm) = (AtomicBool::new(false), OnceLock::new(), OnceLock::new());

        all.share(workers, &|chunks| {
            let run_chunks = &mut || {
                for chunk in chunks.take_while(|_| !faulted.load(Relaxed)) {
                    // SAFETY: the launch was validated and the runtime lends it `bases`. Each chunk is
                    // handed out once, and lies in the launch.
                    partials.keep(chunk, unsafe { self.entry()(&job, all.positions(chunk)) });
                }
            };
            if let Err(error) = self.guarded(&job, &faulted, run_chunks) {
                fault.get_or_init(|| error);
                faulted.store(true, Relaxed);
            }
            if faulted.load(Relaxed) {
                alarm.get_or_init(Alarm::raise);
            }
        });

        if let Some(error) = shortage.get().or(fault.get()) {
            return Err(error.clone());
        }
        let Some(operator) = &self.reduction else { return Ok(()) };
        // SAFETY: they are this launch's words and bases.
        unsafe { operator.finish(self.program, &partials.in_order(), &self.words, bases) }
    }
}
