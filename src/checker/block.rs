//! The threads of one block: whose turn it is, and what happens where they meet.

use super::{
    Machine, WARP_SIZE,
    code::{Meeting, Purpose, Step, given},
    room::{NoRoom, try_collect},
    thread::{State, TURN, Thread},
    unflatten,
};
use crate::{
    compiler::{abi::header, ir::Vote},
    error::Result,
};

/// Finds a block that has come back to an earlier state, by Brent's method.
#[derive(Default)]
struct Cycle {
    changes: u64,
    /// How often all threads have had their turn since memory last changed.
    sweeps: u64,
    earlier: Vec<Thread>,
}

impl Cycle {
    fn closes(&mut self, threads: &[Thread], changes: u64) -> Result<bool, NoRoom> {
        if changes != self.changes {
            *self = Self { changes, ..Self::default() };
            return Ok(false);
        }
        let is_same = |(a, b): (&Thread, &Thread)| {
            (a.state, a.next, a.turn, &a.registers) == (b.state, b.next, b.turn, &b.registers)
        };
        if self.sweeps > 0 && threads.iter().zip(&self.earlier).all(is_same) {
            return Ok(true);
        }
        self.sweeps += 1;
        if self.sweeps.is_power_of_two() {
            self.earlier.clear();
            self.earlier = threads.iter().map(Thread::try_clone).collect::<Result<_, _>>()?;
        }
        Ok(false)
    }
}

fn set_index(registers: &mut [u64], first: usize, [z, y, x]: [usize; 3]) {
    (registers[first], registers[first + 1], registers[first + 2]) = (z as u64, y as u64, x as u64);
}

impl<'a> Machine<'a> {
    pub(super) fn threads(&self) -> Result<Vec<Thread>, NoRoom> {
        let thread = |rank| {
            let mut registers = try_collect(self.code.registers.iter().copied())?;
            let rounds = try_collect(std::iter::repeat_n(0, self.code.counted_loops))?;
            set_index(&mut registers, given::THREAD, unflatten(rank, self.launch.threads));
            registers[given::WARP] = (rank / self.launch.warp_size) as u64;
            let (state, turn) = (State::Done, TURN);
            Ok(Thread {
                rank,
                state,
                next: 0,
                registers,
                rounds,
                turn,
                may_leave: false,
                open: Default::default(),
            })
        };
        (0..self.launch.block_len()).map(thread).collect()
    }

    pub(super) fn start_block(&mut self, block: usize, threads: &mut [Thread]) {
        let index = unflatten(block, self.launch.blocks);
        self.memory.start_block(header::unfold(self.launch.words, index));
        self.order.start_block(block);
        for thread in threads {
            (thread.state, thread.next) = (State::Ready, 0);
            set_index(&mut thread.registers, given::BLOCK, index);
        }
    }

    /// Gives each thread a turn, and the rank of one that is still ready after it.
    pub(super) fn sweep(&mut self, threads: &mut [Thread]) -> Result<Option<usize>> {
        let mut busy = None;
        for warp in threads.chunks_mut(self.launch.warp_size) {
            busy = busy.or(self.run_warp(warp)?);
        }
        Ok(busy)
    }

    pub(super) fn run_block(&mut self, block: usize, threads: &mut [Thread]) -> Result<()> {
        self.start_block(block, threads);
        let mut cycle = Cycle::default();
        loop {
            match self.sweep(threads)? {
                Some(rank)
                    if cycle.closes(threads, self.memory.changes).map_err(NoRoom::error)? =>
                {
                    return Err(self.endless(&threads[rank]));
                }
                Some(_) => continue,
                None => self.suspicion.take().map_or(Ok(()), Err)?,
            }
            match threads.iter().position(|thread| thread.state == State::Waiting) {
                Some(first) => self.meet(threads, first)?,
                None => return Ok(()),
            }
        }
    }

    /// Runs until each lane is done or at a barrier, or else gives the rank of one whose turn is over.
    fn run_warp(&mut self, warp: &mut [Thread]) -> Result<Option<usize>> {
        loop {
            let (mut busy, mut first) = (None, None);
            for thread in &mut *warp {
                if thread.state == State::Ready {
                    self.resume(thread)?;
                }
                match self.meeting(thread) {
                    Some(meeting) if meeting.purpose != Purpose::Barrier => {
                        first = first.or(Some(thread.rank % self.launch.warp_size));
                    }
                    None if thread.state == State::Ready => busy = busy.or(Some(thread.rank)),
                    _ => {}
                }
            }
            match (busy, first) {
                #[cfg(feature = "testing")]
                (None, Some(_)) if self.has_faulted(warp) => return Ok(busy),
                (None, Some(first)) => self.meet(warp, first)?,
                _ => return Ok(busy),
            }
        }
    }

    /// Where a thread waits, if it does.
    pub(super) fn meeting(&self, thread: &Thread) -> Option<&'a Meeting> {
        match (thread.state, &self.code.steps[thread.next]) {
            (State::Waiting, Step::Meet(meeting)) => Some(meeting),
            _ => None,
        }
    }

    /// Lets a block or warp go on, if all of it waits where the thread at `first` does.
    pub(super) fn meet(&mut self, group: &mut [Thread], first: usize) -> Result<()> {
        let leader = &group[first];
        let meeting = self.meeting(leader).expect("the caller found it waiting");
        let is_elsewhere = |thread: &&Thread| {
            (thread.state, thread.next) != (leader.state, leader.next)
                || meeting.loops.iter().any(|&at| thread.rounds[at] != leader.rounds[at])
        };
        if let Some(other) = group.iter().filter(|thread| !thread.has_left()).find(is_elsewhere) {
            return Err(self.divergence(meeting, leader, other));
        }
        let [value, lane, _] = meeting.operands;
        let neutral = u64::from(meeting.purpose == Purpose::Vote(Vote::All));
        let own =
            |thread: &Thread| if thread.has_left() { neutral } else { thread.registers[value] };
        let values: Vec<_> = group.iter().map(own).collect();
        let common = match meeting.purpose {
            Purpose::Barrier => {
                self.order.barrier();
                values.iter().sum()
            }
            Purpose::WarpBarrier => {
                self.order.warp_barrier(leader.rank / WARP_SIZE);
                0
            }
            Purpose::Vote(Vote::Any) => values.contains(&1).into(),
            Purpose::Vote(Vote::All) => (!values.contains(&0)).into(),
            Purpose::Vote(Vote::Ballot) => values.iter().rfold(0, |bits, bit| bits << 1 | bit),
            Purpose::Shuffle | Purpose::Vote(Vote::SameByte) => 0,
        };
        for thread in group.iter_mut().filter(|thread| !thread.has_left()) {
            thread.registers[meeting.to] = match meeting.purpose {
                Purpose::Shuffle => *values
                    .get(thread.registers[lane] as usize)
                    .ok_or_else(|| self.defect(thread.rank, "its warp"))?,
                Purpose::Vote(Vote::SameByte) => {
                    let own = thread.registers[value] as u8;
                    values.iter().rfold(0, |bits, &other| bits << 1 | u64::from(other as u8 == own))
                }
                _ => common,
            };
            (thread.state, thread.next) = (State::Ready, thread.next + 1);
        }
        Ok(())
    }
}
