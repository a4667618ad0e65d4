//! A launch of generated code.

use super::{
    Executable, Rivals,
    caller::{Caller, Failed, Outcome},
    race::{CHUNK_HEATS, Course, Stage},
    totals::Tree,
};
use crate::{
    compiler::abi::header,
    error::Result,
    host::{
        HostKernel, HostLaunch, Total, Workers,
        sharing::{Chunks, Partials},
    },
};
use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};

pub(crate) struct GeneratedLaunch {
    pub rivals: Arc<Rivals>,
    /// The same launch, with the loop that rustc compiled.
    pub plain: HostLaunch,
}

/// The chunks that are timed in a race between plans. A *heat* is one round of the race, which
/// gives neighbouring chunks to the competing codes.
struct Heats {
    codes: usize,
    /// From one heat's first chunk to the next one's.
    period: usize,
    times: Vec<OnceLock<f64>>,
}

impl Heats {
    const NONE: Self = Self { codes: 1, period: 1, times: Vec::new() };

    /// A chunk's place in `times`. A heat ends its period, since a worker's first chunk finds cold caches.
    fn place(&self, chunk: usize) -> Option<usize> {
        if self.times.is_empty() {
            return None;
        }
        let (heat, turn) =
            (chunk / self.period, (chunk % self.period + self.codes).checked_sub(self.period)?);
        Some(heat * self.codes + (turn + heat) % self.codes)
            .filter(|&place| place < self.times.len())
    }
}

/// The addresses of a launch's allocations.
struct Bases<'a>(&'a [*mut u8]);

// SAFETY: the addresses are only numbers here. `HostKernel::run`'s contract covers their use.
unsafe impl Sync for Bases<'_> {}

impl Bases<'_> {
    fn all(&self) -> &[*mut u8] {
        self.0
    }
}

impl GeneratedLaunch {
    fn tree<'a>(&'a self, code: &'a Executable) -> Option<Tree<'a>> {
        let task = &self.rivals.task;
        task.combiner.map(|combiner| Tree { code, combiner, margin: task.proved.margin })
    }

    fn outcome(&self) -> Outcome {
        let operator = self.rivals.task.combiner.map(|own| own.program);
        Outcome { program: self.rivals.program, operator, alarm: 0.into(), error: OnceLock::new() }
    }

    /// The chunks of the `heats` go to all `codes`, and the rest to the first. `None` is rustc's loop.
    ///
    /// # Safety
    /// As [`HostKernel::run`].
    unsafe fn run_codes(
        &self,
        bases: &Bases,
        workers: &dyn Workers,
        all: Chunks,
        codes: &[Option<&Executable>],
        heats: &Heats,
    ) -> Result<()> {
        let Some(first) = codes[0] else {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.plain.run(bases.all(), workers) };
        };
        let (outcome, combiner) = (&self.outcome(), self.rivals.task.combiner);
        // SAFETY: the launch was validated, and the runtime lends it `bases`.
        let caller = || unsafe {
            Caller::new(outcome, codes, self.plain.shared, &self.plain.words, bases.all())
        };
        let partials = Partials::new(all, combiner.is_some());
        let work = |chunks: &mut dyn Iterator<Item = usize>| -> Result<(), Failed> {
            let mut caller = caller()?;
            for chunk in chunks.take_while(|_| !outcome.has_failed()) {
                let (place, positions) = (heats.place(chunk), all.positions(chunk));
                let (code, len) =
                    (codes[place.map_or(0, |place| place % codes.len())], positions.len());
                let start = place.map(|place| (&heats.times[place], Instant::now()));
                // SAFETY: each chunk is handed out once, and lies in the launch.
                let total = unsafe {
                    match code.map(|code| (code, self.tree(code))) {
                        Some((_, Some(tree))) => tree.of_results(&mut caller, positions)?,
                        Some((code, None)) => {
                            caller.run(code.main, positions, 0).map(|()| Total::new())?
                        }
                        None => self
                            .plain
                            .run_chunk(bases.all(), positions)
                            .map_err(|error| outcome.fail(error))?,
                    }
                };
                partials.keep(chunk, total);
                start.map(|(time, start)| time.set(start.elapsed().as_secs_f64() / len as f64));
            }
            Ok(())
        };
        all.share(workers, &|chunks| _ = work(chunks));
        if let Some(tree) = self.tree(first).filter(|_| !outcome.has_failed()) {
            let mut partials = partials.in_order();
            let total = match partials.len() {
                0 => Ok(Total::from_slice(&tree.combiner.identity)),
                1 => Ok(partials.swap_remove(0)),
                _ => caller().and_then(|mut caller| tree.of_partials(&mut caller, &partials)),
            };
            // SAFETY: they are this launch's words and bases.
            total
                .map(|total| unsafe {
                    crate::host::reduction::deliver(&total, &self.plain.words, bases.all())
                })
                .ok();
        }
        outcome.result()
    }

    /// For a launch that takes less time than cutting it into chunks.
    ///
    /// # Safety
    /// As [`HostKernel::run`]. The launch has these `positions` and no reduction.
    unsafe fn run_whole(
        &self,
        bases: &[*mut u8],
        code: &Executable,
        positions: usize,
    ) -> Result<()> {
        let (outcome, HostLaunch { shared, words, .. }) = (&self.outcome(), &self.plain);
        // SAFETY: the launch was validated, the runtime lends it `bases`, and this is its only call.
        _ = unsafe {
            Caller::new(outcome, &[Some(code)], *shared, words, bases)
                .and_then(|mut caller| caller.run(code.main, 0..positions, 0))
        };
        outcome.result()
    }
}

impl HostKernel for GeneratedLaunch {
    fn words(&self) -> &[u64] {
        &self.plain.words
    }

    fn is_brief(&self) -> bool {
        self.plain.is_brief()
    }

    unsafe fn run(&self, bases: &[*mut u8], workers: &dyn Workers) -> Result<()> {
        let (rivals, HostLaunch { program, words, threads, .. }) = (&*self.rivals, &self.plain);
        let (leader, positions) =
            (rivals.leader(), header::read_extent(words).iter().product::<usize>());
        let is_brief = self.is_brief();
        if let Some(code) = leader.filter(|_| is_brief && rivals.task.combiner.is_none()) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.run_whole(bases, code, positions) };
        }
        // A chunk fills the lanes of a gang, as long as each worker gets one.
        let chunks = |lanes: usize| {
            let least = if program.signature.is_block_kernel() {
                1
            } else {
                lanes.min(positions / workers.count())
            };
            Chunks::new(program, words, *threads, 1 << least.max(1).ilog2())
        };
        // SAFETY: the caller's promise is passed on, once.
        let run = |codes: &[Option<&Executable>], all: Chunks, heats: &Heats| unsafe {
            self.run_codes(&Bases(bases), workers, all, codes, heats)
        };
        let alone = |code: Option<&Executable>| {
            run(&[code], chunks(code.map_or(1, |own| own.plan.lanes())), &Heats::NONE)
        };
        let stage = (!is_brief && positions > 1).then(|| rivals.stage.try_lock()).flatten();
        let Some(mut stage) = stage.filter(|stage| !matches!(**stage, Stage::Over)) else {
            return alone(leader);
        };
        let (start, all) = (Instant::now(), chunks(rivals.task.most_lanes));
        match &mut *stage {
            Stage::Racing(race) if race.course == Course::Chunks => {
                let (codes, period) =
                    (race.codes.len(), (all.len() / CHUNK_HEATS).max(2 * race.codes.len()));
                let heats = Heats {
                    codes,
                    period,
                    times: vec![OnceLock::new(); all.len() / period * codes],
                };
                run(&Vec::from_iter(race.codes.iter().map(|&own| rivals.code(own))), all, &heats)?;
                race.times.extend(heats.times.into_iter().filter_map(OnceLock::into_inner));
            }
            Stage::Racing(race) => {
                alone(rivals.code(race.codes[race.times.len() % race.codes.len()]))?;
                race.is_warm = race.course == Course::Repeats && !race.is_warm;
                race.times.extend(
                    (!race.is_warm).then(|| start.elapsed().as_secs_f64() / positions as f64),
                );
            }
            _ => alone(leader)?,
        }
        rivals.advance(&mut stage, start.elapsed(), all.len());
        Ok(())
    }
}
