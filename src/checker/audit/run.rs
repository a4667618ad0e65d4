//! Runs the kernel of one stage.

use super::{Audit, Fault, Grid, Outcome, Reach, Stage, record_of};
use crate::checker::room::NoRoom;
use crate::{
    checker::{
        Launch, Machine,
        code::Decoder,
        memory::Memory,
        thread::{State, Thread},
        unflatten,
    },
    compiler::{
        Combiner,
        abi::header,
        ir::Space,
        types::{Scalar, Type},
    },
    error::{Error, Result},
};

/// What memory "with any content" has, so that nothing can count on zeros.
const JUNK: u8 = 0xa5;
/// A block whose threads have had this many turns is taken never to end.
const MAX_TURNS: usize = 1 << 16;

/// The spaces of a shaped kernel that outlive a grid.
#[derive(Default)]
struct Scratch {
    partials: Vec<u8>,
    /// The bytes of the allocation up to the end of the total.
    total: Vec<u8>,
    record: Vec<u8>,
}

/// One kernel on some of a launch's blocks.
struct Run<'a> {
    launch: Launch<'a>,
    bases: &'a [*mut u8],
    takes: &'a dyn Fn([usize; 3]) -> bool,
    /// The kernel is for the driver's grid.
    is_shaped: bool,
    threads_may_leave: bool,
}

impl Audit {
    /// The outcome lacks the regions. An error is a broken promise.
    ///
    /// # Safety
    /// As [`Audit::run`].
    pub(super) unsafe fn run_stage(
        &self,
        stage: &Stage,
        grids: &[Grid],
        bases: &[*mut u8],
    ) -> Result<Outcome> {
        let (specialisation, words) = (self.variant.specialisation, grids[0].words);
        let (target, threads) = (specialisation.target, specialisation.block.unwrap_or([1; 3]));
        let written = Launch::new(&self.program, words, threads);
        let launch = Launch { kernel: &stage.kernel, warp_size: target.warp_size, ..written };
        let everywhere =
            Run { launch, bases, takes: &|_| true, is_shaped: false, threads_may_leave: false };

        // A block kernel's grid may be a part of its launch.
        let part = target.arrange(grids[0].blocks, threads);
        let is_in_part = |block: [usize; 3]| {
            let first = |axis| words[header::first_block(axis)] as usize;
            (0..3).all(|axis| (first(axis)..first(axis) + part[axis]).contains(&block[axis]))
        };
        let (margin, extent) = (self.variant.proved.margin, launch.blocks);
        let is_inside = |index: [usize; 3]| {
            (0..3).all(|axis| (margin[axis]..extent[axis] - margin[axis]).contains(&index[axis]))
        };
        let is_outside = |index| !is_inside(index);

        let runs = match stage.reach {
            Reach::Everywhere if self.program.signature.is_block_kernel() => {
                vec![Run { takes: &is_in_part, ..everywhere }]
            }
            Reach::Everywhere => vec![everywhere],
            Reach::InsideMargin => {
                let edge = Launch { kernel: &self.variant.proved.edge.kernel, ..launch };
                vec![
                    Run { takes: &is_inside, ..everywhere },
                    Run { launch: edge, takes: &is_outside, ..everywhere },
                ]
            }
            Reach::Grid => {
                Vec::from_iter(grids.iter().map(|&Grid { blocks, threads, words }| Run {
                    launch: Launch { blocks, threads, words, ..launch },
                    is_shaped: true,
                    threads_may_leave: target.features.threads_may_leave_barriers,
                    ..everywhere
                }))
            }
        };

        let total_bytes = specialisation.reduction.map_or(0, |combiner| combiner.identity.len());
        let total_start = words[header::RESULT] as usize;
        let (blocks, run) = (grids[0].blocks[2], words[header::RUN] as usize);
        let partial_bytes =
            specialisation.reduction.map_or(0, |own| own.scratch_bytes(blocks, run));
        let mut scratch = Scratch {
            partials: vec![JUNK; partial_bytes],
            total: vec![JUNK; total_start + total_bytes],
            record: vec![0; self.variant.record().map_or(0, |record| 8 * record.words())],
        };
        let mut outcome = Outcome::default();
        for run in runs {
            // SAFETY: the caller's promise is passed on.
            unsafe { run.add_to(&mut outcome, &mut scratch) }?;
        }
        outcome.faults.sort_unstable();
        let record =
            record_of(scratch.record.as_chunks().0.iter().map(|own| u64::from_le_bytes(*own)));
        let claimed = Some(record).filter(|record| !record.is_empty());
        outcome.faults.extend(claimed.map(|record| Fault { block: 0, rank: 0, record }));
        if stage.reach == Reach::Grid && total_bytes > 0 {
            outcome.total = Some(scratch.total.split_off(total_start));
        }
        Ok(outcome)
    }

    /// The total of the results of an unshaped kernel.
    pub(super) fn combine(&self, outcome: &Outcome) -> Option<Vec<u8>> {
        let combiner =
            self.variant.specialisation.reduction.filter(|_| outcome.faults.is_empty())?;
        let total = by_halves(combiner, &outcome.results)?;
        let mut bytes = vec![JUNK; combiner.identity.len()];
        for (&(at, ty), bits) in combiner.scalars.iter().zip(total) {
            bytes[at..][..ty.bytes()].copy_from_slice(&bits.to_le_bytes()[..ty.bytes()]);
        }
        Some(bytes)
    }
}

impl Run<'_> {
    /// # Safety
    /// As [`Audit::run`].
    unsafe fn add_to(&self, outcome: &mut Outcome, scratch: &mut Scratch) -> Result<()> {
        let (launch, mut decoder) = (self.launch, Decoder::new(self.launch));
        (decoder.is_audit, decoder.code.prints) = (true, false);
        let (code, mut workspace) = (decoder.decode()?, vec![JUNK; launch.kernel.workspace_bytes]);
        // SAFETY: the caller's promise is passed on. With no sites, it looks for no races.
        let mut memory = unsafe { Memory::new(launch, self.bases, &[]) };
        let Scratch { partials, total, record } = scratch;
        // SAFETY: all four outlive `memory`, and only it uses them from here on.
        unsafe { memory.add_shaped([&mut workspace, partials, total, record]) };
        if self.is_shaped {
            memory.widen_elements(header::read_axes(launch.words));
        }
        let mut machine = Machine::new(launch, &code, memory);
        let (mut threads, blocks) =
            (machine.threads().map_err(NoRoom::error)?, launch.blocks.iter().product::<usize>());
        let types = if self.is_shaped { &[][..] } else { &launch.kernel.results };
        outcome.results.resize(blocks * types.len(), 0);
        for block in (0..blocks).filter(|&block| (self.takes)(unflatten(block, launch.blocks))) {
            for at in (0..launch.kernel.workspace_bytes).step_by(8) {
                machine.memory.area(Space::Workspace).write(
                    at,
                    Type::U64,
                    u64::from_le_bytes([JUNK; 8]),
                );
            }
            threads.iter_mut().for_each(|thread| thread.may_leave = self.threads_may_leave);
            machine.audit_block(block, &mut threads)?;
            for (at, &ty) in types.iter().enumerate().filter(|_| machine.faults.is_empty()) {
                outcome.results[block * types.len() + at] =
                    Scalar::new(ty, machine.result[at]).bits;
            }
            outcome.faults.append(&mut machine.faults);
        }
        Ok(())
    }
}

impl Machine<'_> {
    /// A warp ends at its first operation after a lane's `Fault`, as a block does at a barrier.
    pub(in crate::checker) fn has_faulted(&self, warp: &[Thread]) -> bool {
        self.faults.iter().any(|fault| warp.iter().any(|lane| lane.rank == fault.rank))
    }

    /// A block ends at the first barrier after a `Fault`, since what follows has no meaning.
    fn audit_block(&mut self, block: usize, threads: &mut [Thread]) -> Result<()> {
        self.start_block(block, threads);
        let mut turns = 0;
        while turns < MAX_TURNS {
            if self.sweep(threads)?.is_some() {
                turns += threads.iter().filter(|thread| thread.state == State::Ready).count();
                continue;
            }
            match threads.iter().position(|thread| thread.state == State::Waiting) {
                Some(first) if self.faults.is_empty() => self.meet(threads, first)?,
                _ => return Ok(()),
            }
        }
        // A thread may be waiting for one that has faulted.
        match threads.iter().find(|thread| thread.state == State::Ready) {
            Some(busy) if self.faults.is_empty() => {
                Err(Error::other(format!("{} does not end", self.thread(busy.rank))))
            }
            _ => Ok(()),
        }
    }
}

/// Combines the scalars of some results in the order that the manual states. `None` after a fault.
fn by_halves(combiner: &Combiner, results: &[u64]) -> Option<Vec<u64>> {
    let (operator, width) = (combiner.program, combiner.scalars.len());
    let middle = match results.len() / width {
        0 => return Some(combiner.identity_scalars().map(|own| own.bits).collect()),
        1 => return Some(results.to_vec()),
        count => count.next_power_of_two() / 2 * width,
    };
    let mut words = vec![0; operator.signature.words];
    header::write_extent(&mut words, [1; 3]);
    let halves = [&results[..middle], &results[middle..]];
    for (param, half) in operator.signature.params.iter().zip(halves) {
        for (&(offset, _), bits) in combiner.scalars.iter().zip(by_halves(combiner, half)?) {
            let at = param.slots.byte(offset);
            words[at / 8] |= bits << (at % 8 * 8);
        }
    }
    let mut total = Vec::new();
    let keep = |sum: &[u64]| {
        let scalars = combiner.scalars.iter().zip(sum);
        total = scalars.map(|(&(_, ty), &bits)| Scalar::new(ty, bits).bits).collect();
    };
    // SAFETY: `Combiner::new` lets an operator have no region.
    unsafe { Launch::new(operator, &words, [1; 3]).run(&[], keep) }.ok()?;
    Some(total)
}
