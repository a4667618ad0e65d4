//! Launches on a CPU: which code they run, and the codes that a kernel keeps.

use super::{
    LaunchRequest, Reduce,
    arguments::Words,
    builds::Builds,
    dump::{IS_DUMPING, observe},
};
use crate::{
    backend::launch::Work,
    compiler::{
        LaunchShape, Purpose,
        abi::header,
        lanes::{MOST_LANES, Task, Traffic, needs_scalar_code, suits_wide_blocks},
        machine::{InstructionSet, Machine},
    },
    error::{Error, Result},
    host::{GeneratedLaunch, HostLaunch, Rivals},
};
use once_cell::sync::OnceCell;
use std::{alloc::Layout, sync::Arc};

/// A launch of fewer statements takes less time than looking for its proof.
const LEAST_PROVED_STATEMENTS: usize = 1 << 15;
/// Fewer do not fill a vector.
const LEAST_GENERATED_INDICES: usize = 16;
/// What a loop is taken to multiply those by.
const ROUNDS: usize = 64;
const LARGE_BYTES: usize = 16 << 20;
/// Smaller outputs may well be in the last cache when they are next read.
const LARGE_OUTPUT_BYTES: usize = 32 << 20;
/// Past this many, the oldest is freed once no launch has it.
const MAX_TASKS: usize = 64;

#[cfg(feature = "testing")]
static IS_UNPROVED: std::sync::LazyLock<bool> =
    std::sync::LazyLock::new(|| std::env::var("GUANACO_PROOFS").is_ok_and(|own| own == "off"));

#[derive(Default)]
pub(super) struct Codes {
    /// `None` if no code can be generated.
    tasks: Builds<Task, Option<Arc<Rivals>>, MAX_TASKS>,
    suits_wide_blocks: OnceCell<bool>,
}

impl LaunchRequest<'_> {
    /// `block` has a block kernel's threads and shared memory.
    pub(super) fn on_cpu(
        &self,
        words: Words,
        block: Option<([usize; 3], Layout)>,
        reduce: Option<&Reduce>,
    ) -> Result<Work> {
        let program = &*self.kernel.program;
        if program.purpose == Purpose::Checker {
            return Ok(super::checked::work(self, words, block, reduce));
        }
        let (threads, shared) = block.unwrap_or(([1; 3], Layout::new::<()>()));
        let generator = self
            .device
            .generator()
            .filter(|_| block.is_some() || self.entry.is_none() || !self.is_tiny(&words));
        let task = generator.map(|own| self.task(own.set, &words, threads, reduce));
        let rivals = task.map(|task| self.rivals(task?)).transpose()?.flatten();
        if self.entry.is_none() && rivals.is_none() {
            return Err(Error::unsupported("a joined kernel needs generated code"));
        }
        let plain = HostLaunch {
            program,
            entry: self.entry,
            words,
            threads,
            shared,
            reduction: reduce.map(|own| own.reduction),
        };
        Ok(Work::Host(match rivals {
            Some(rivals) => Box::new(GeneratedLaunch { rivals, plain }),
            None => Box::new(plain),
        }))
    }

    /// Whether an element kernel is over before its generated code would be found. rustc's loop then
    /// serves, if it is optimised and its faults can be caught, and nobody wants to read the code.
    fn is_tiny(&self, words: &[u64]) -> bool {
        cfg!(all(panic = "unwind", not(debug_assertions)))
            && header::read_extent(words).iter().product::<usize>() < LEAST_GENERATED_INDICES
            && !self.kernel.program.usage().has_loop
            && !*IS_DUMPING
    }

    /// Whether a block's threads would share vectors.
    pub(super) fn uses_lanes(&self) -> bool {
        self.device.generator().is_some_and(|own| own.widens_blocks)
            && !needs_scalar_code(&self.kernel.program)
    }

    /// Whether it would also where the user has fixed the number of blocks.
    pub(super) fn has_wide_blocks(&self) -> bool {
        let suits = || suits_wide_blocks(&self.kernel.program).unwrap_or(false);
        *self.kernel.codes.suits_wide_blocks.get_or_init(suits)
    }

    fn task(
        &self,
        mut set: InstructionSet,
        words: &[u64],
        threads: [usize; 3],
        reduce: Option<&Reduce>,
    ) -> Result<Task> {
        let (program, extent) = (&*self.kernel.program, header::read_extent(words));
        let (launch, usage) =
            (LaunchShape { threads, ..LaunchShape::new(words, extent) }, program.usage());
        let work = launch
            .positions()
            .saturating_mul(usage.statements * if usage.has_loop { ROUNDS } else { 1 });
        let is_tuned = work >= LEAST_PROVED_STATEMENTS;
        #[cfg(feature = "testing")]
        let is_tuned = is_tuned && !*IS_UNPROVED;
        let width = match threads.into_iter().rfind(|&len| len > 1) {
            _ if needs_scalar_code(program) => 1,
            _ if !program.signature.is_block_kernel() && usage.has_loop => {
                // Each worker gets some, since a few indices may be much work.
                extent[2].min(launch.positions() / self.device.properties().compute_units)
            }
            _ if !program.signature.is_block_kernel() => extent[2],
            width => width.unwrap_or(1),
        };
        let narrowest = Machine::vectors(set.narrowest()).lanes();
        if width <= narrowest {
            set = set.narrowest();
        }
        Ok(Task {
            proved: self.kernel.proofs.choose(program, is_tuned, launch)?,
            set,
            rank: 3 - extent[..2].iter().take_while(|&&len| len == 1).count(),
            spacing: self.spacing(words),
            threads,
            combiner: reduce.map(|reduce| reduce.reduction.combiner),
            most_lanes: if width < 2 { 1 } else { 1 << width.clamp(narrowest, MOST_LANES).ilog2() },
            has_plain_loop: self.entry.is_some(),
            traffic: if is_tuned { self.traffic() } else { Traffic::Cached },
        })
    }

    fn traffic(&self) -> Traffic {
        let (usage, mut all, mut written) = (self.kernel.program.usage(), 0, 0);
        for (number, param, _, given) in self.pairs() {
            if let (Some(layout), super::Given::Region(span)) = (param.region(), given) {
                let (number, bytes) = (number as u16, span.len() * layout.size);
                all += bytes * usize::from(usage.accesses(number));
                written += bytes * usize::from(usage.written.contains(number));
            }
        }
        match (all, written) {
            (_, LARGE_OUTPUT_BYTES..) => Traffic::LargeOutput,
            (LARGE_BYTES.., _) => Traffic::Large,
            _ => Traffic::Cached,
        }
    }

    fn rivals(&self, task: Task) -> Result<Option<Arc<Rivals>>> {
        let (tasks, program) = (&self.kernel.codes.tasks, &self.kernel.program);
        let build = || Ok(Rivals::new(program, task, observe)?.map(Arc::new));
        tasks.get(&task).map_or_else(|| tasks.build_once(task, build), Ok)
    }
}
