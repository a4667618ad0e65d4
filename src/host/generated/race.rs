//! Finds the quickest of the plans for a kernel by timing them. All give the same bits.
//!
//! The most promising plan runs alone until it has taken a few times as long as compiling the
//! others would. Then each of those gets a few chunks of a launch. Streaming stores and prefetches
//! are judged over whole launches, since their effect on the caches outlasts a chunk.

use super::{Executable, messages::HELPERS};
use crate::{
    compiler::{
        Program,
        lanes::{Functions, Plan, Task, needs_scalar_code},
        sorting::sort_by_key,
        stopwatch::Lap,
    },
    error::Result,
};
use parking_lot::Mutex;
use std::{
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::*},
    },
    time::{Duration, Instant},
};

/// The rivals are compiled once the first plan has run for this many times the cost of compiling
/// them.
const PATIENCE: u32 = 2;
/// How often each rival is timed, on chunks or on launches.
pub(super) const CHUNK_HEATS: usize = 15;
const LAUNCH_HEATS: usize = 3;
/// A rival must take less than this share of the leader's time, so that noise changes nothing.
const CLEAR_LEAD: f64 = 0.95;
/// More than the plans of both races.
const MOST_CODES: usize = 8;
/// The number of a code that is never generated, and stands for rustc's loop.
const RUSTCS: usize = MOST_CODES;

/// A hook that is called with each piece of generated code.
pub(crate) type Observer = fn(&Program, &Task, Plan, &Functions, &Executable) -> Result<()>;

/// What each code of a race is timed on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Course {
    Chunks,
    /// There are too few chunks.
    Launches,
    /// The second of two launches, which finds the caches as its own code leaves them.
    Repeats,
}

pub(super) struct Race {
    /// Their numbers, the leader first.
    pub codes: Vec<usize>,
    pub course: Course,
    /// For each heat, the time that each code took for a position.
    pub times: Vec<f64>,
    /// The next code has had its first launch.
    pub is_warm: bool,
}

pub(super) enum Stage {
    Waiting { plans: Vec<Plan>, left: Duration },
    Racing(Race),
    Over,
}

/// The competing codes of one task: one for each plan that has been compiled.
pub(crate) struct Rivals {
    pub task: Task,
    pub(super) program: &'static Program,
    observer: Observer,
    codes: [OnceLock<Executable>; MOST_CODES],
    leader: AtomicUsize,
    /// A launch that finds it locked runs the leader.
    pub(super) stage: Mutex<Stage>,
}

impl Rivals {
    /// `None` if no code can be generated.
    pub fn new(program: &'static Program, task: Task, observer: Observer) -> Result<Option<Self>> {
        let (start, mut plans) = (Instant::now(), task.plans(program)?);
        let (codes, leader, stage) = (Default::default(), 0.into(), Stage::Over.into());
        let mut rivals = Self { task, program, observer, codes, leader, stage };
        let Some(_) = rivals.compile(plans.remove(0))? else { return Ok(None) };
        let left = start.elapsed() * PATIENCE * plans.len() as u32;
        rivals.stage = Stage::Waiting { plans, left }.into();
        Ok(Some(rivals))
    }

    /// `None` stands for rustc's loop.
    pub(super) fn code(&self, number: usize) -> Option<&Executable> {
        self.codes.get(number)?.get()
    }

    pub(super) fn leader(&self) -> Option<&Executable> {
        self.code(self.leader.load(Acquire))
    }

    /// Compiles a plan, and returns the number of its code.
    fn compile(&self, plan: Plan) -> Result<Option<usize>> {
        let _lap = Lap::start();
        let Some(number) = self.codes.iter().position(|own| own.get().is_none()) else {
            return Ok(None);
        };
        let Some(functions) = self.task.generate(self.program, plan, HELPERS)? else {
            return Ok(None);
        };
        let code = Executable::new(&functions, plan)?;
        (self.observer)(self.program, &self.task, plan, &functions, &code)?;
        Ok(self.codes[number].set(code).ok().map(|()| number))
    }

    /// Notes that a launch has taken this long, and any times that it has added to a race.
    pub(super) fn advance(&self, stage: &mut Stage, elapsed: Duration, chunks: usize) {
        match stage {
            Stage::Waiting { left, .. } if *left > elapsed => *left -= elapsed,
            Stage::Waiting { plans, .. } => {
                let leads = self.leader().is_some_and(|own| own.plan.machine.is_scalar);
                let has_rustcs = (leads || plans.iter().any(|own| own.machine.is_scalar))
                    && self.may_run_rustcs();
                // A whole launch is risked only on the choice that can matter most.
                let race = match chunks >= CHUNK_HEATS {
                    true => self.race(plans, has_rustcs, Course::Chunks),
                    false => {
                        plans.retain(|own| own.machine.is_scalar);
                        self.race(plans, has_rustcs, Course::Launches)
                    }
                };
                *stage = race.unwrap_or_else(|| self.for_memory());
            }
            Stage::Racing(race) => {
                let Some(winner) = race.winner() else { return };
                self.leader.store(winner, Release);
                *stage =
                    if race.course == Course::Repeats { Stage::Over } else { self.for_memory() };
            }
            Stage::Over => {}
        }
    }

    /// Where lanes gain little, rustc may have vectorised a loop of the kernel's own. That takes an
    /// optimised build in which its faults can be caught, and threads that need not hear of them.
    fn may_run_rustcs(&self) -> bool {
        cfg!(all(panic = "unwind", not(debug_assertions)))
            && self.program.usage().has_loop
            && self.task.has_plain_loop
            && self.task.threads == [1; 3]
            && !needs_scalar_code(self.program)
    }

    fn for_memory(&self) -> Stage {
        let plans = self.leader().map(|code| self.task.for_memory(self.program, code.plan));
        self.race(&plans.unwrap_or_default(), false, Course::Repeats).unwrap_or(Stage::Over)
    }

    /// A plan that cannot be compiled now just drops out.
    fn race(&self, plans: &[Plan], has_rustcs: bool, course: Course) -> Option<Stage> {
        let mut codes = vec![self.leader.load(Relaxed)];
        codes.extend(plans.iter().filter_map(|&plan| self.compile(plan).ok()?));
        codes.extend(has_rustcs.then_some(RUSTCS));
        (codes.len() > 1).then_some(Stage::Racing(Race {
            codes,
            course,
            times: Vec::new(),
            is_warm: false,
        }))
    }
}

impl Race {
    fn winner(&self) -> Option<usize> {
        let heats = self.times.chunks_exact(self.codes.len());
        if heats.len() < if self.course == Course::Chunks { CHUNK_HEATS } else { LAUNCH_HEATS } {
            return None;
        }
        let mut best = (CLEAR_LEAD, 0);
        for rival in 1..self.codes.len() {
            // Each is compared with the leader on neighbouring work.
            let mut shares = Vec::from_iter(heats.clone().map(|heat| heat[rival] / heat[0]));
            // Floats that are not negative sort in the same order as their bits.
            sort_by_key(&mut shares, |share| share.to_bits());
            if shares[shares.len() / 2] < best.0 {
                best = (shares[shares.len() / 2], rival);
            }
        }
        Some(self.codes[best.1])
    }
}
