//! One thread, which runs until it must wait.

use super::{
    Machine,
    code::{Action, Site, Step},
    history::Use,
    room::{NoRoom, try_collect},
};
use crate::{
    compiler::ir::AtomicOp,
    error::Result,
    host::{print_for_kernel, show},
};

/// A thread lets the others run after this many rounds of loops, since it may be waiting for them.
pub(super) const TURN: u32 = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Ready,
    /// At the [`Step::Meet`] that is next.
    Waiting,
    Done,
}

pub(super) struct Thread {
    /// Its position in its block.
    pub rank: usize,
    pub state: State,
    pub next: usize,
    pub registers: Vec<u64>,
    pub rounds: Vec<u64>,
    /// What is left of its [`TURN`].
    pub turn: u32,
    /// Once it is done, the others meet without it.
    pub may_leave: bool,
    pub open: OpenMessage,
}

#[derive(Default)]
pub(super) struct OpenMessage {
    words: Vec<u64>,
    /// The number of the message and the count of its words, unless it is a fault's.
    printed: Option<(u32, u64)>,
}

impl Thread {
    pub fn has_left(&self) -> bool {
        self.may_leave && self.state == State::Done
    }
}

impl Thread {
    pub fn try_clone(&self) -> Result<Self, NoRoom> {
        let [registers, rounds] =
            [&self.registers, &self.rounds].map(|own| try_collect(own.iter().copied()));
        Ok(Self { registers: registers?, rounds: rounds?, open: OpenMessage::default(), ..*self })
    }
}

impl Machine<'_> {
    /// Runs a thread that is ready. It is still ready afterwards only if its turn is over.
    pub(super) fn resume(&mut self, thread: &mut Thread) -> Result<()> {
        let (steps, registers) = (&*self.code.steps, &mut *thread.registers);
        let (mut next, rank) = (thread.next, thread.rank);
        thread.state = loop {
            match steps[next] {
                Step::Compute(to, function, wrap, [a, b, c]) => {
                    registers[to] = wrap.apply(function(registers[a], registers[b], registers[c]));
                }
                Step::Copy { to, from } => registers[to] = registers[from],
                Step::Get { len, index, .. } | Step::Set { len, index, .. }
                    if registers[index] >= len as u64 =>
                {
                    return Err(self.defect(rank, "a private array"));
                }
                Step::Get { to, first, index, .. } => {
                    registers[to] = registers[first + registers[index] as usize];
                }
                Step::Set { from, first, index, .. } => {
                    registers[first + registers[index] as usize] = registers[from];
                }
                Step::LookUp { to, table, wrap, index } => {
                    let bits = table.get(registers[index] as usize);
                    registers[to] = wrap.apply(*bits.ok_or_else(|| self.defect(rank, "a table"))?);
                }
                Step::Access(site) => self.access(rank, site, registers)?,
                Step::JumpUnless(condition, _) if registers[condition] != 0 => {}
                Step::JumpUnless(_, target) | Step::Jump(target) => {
                    next = target;
                    continue;
                }
                Step::Repeat(target) => {
                    (next, thread.turn) = (target, thread.turn - 1);
                    if thread.turn == 0 {
                        thread.turn = TURN;
                        break State::Ready;
                    }
                    continue;
                }
                Step::ResetRounds(number) => thread.rounds[number] = 0,
                Step::CountRound(number) => thread.rounds[number] += 1,
                Step::Meet(_) => break State::Waiting,
                Step::Fence(scope) => self.order.fence(rank, scope),
                Step::Yield(number, value) => self.result[number] = registers[value],
                Step::Fault(message, ref numbers) => {
                    thread.open.words.extend(numbers.iter().map(|&register| registers[register]));
                    return Err(self.fault(rank, message, &thread.open.words));
                }
                Step::Open { to, message, printed } => {
                    thread.open.printed = printed.map(|count| (message, registers[count]));
                    registers[to] = 1;
                    self.print_if_whole(&mut thread.open)?;
                }
                Step::Put(word) => {
                    thread.open.words.push(registers[word]);
                    self.print_if_whole(&mut thread.open)?;
                }
                Step::Doubt(doubt, ty, operands) => {
                    self.has_doubt |= doubt(ty, operands.map(|own| registers[own]));
                }
                Step::End => break State::Done,
                #[cfg(feature = "testing")]
                Step::Audit(ref step) => {
                    thread.may_leave |= self.audit(step, rank, registers, &mut thread.open.words)?
                }
            }
            next += 1;
        };
        thread.next = next;
        Ok(())
    }

    fn print_if_whole(&self, open: &mut OpenMessage) -> Result<()> {
        let Some((number, _)) =
            open.printed.take_if(|(_, count)| *count == open.words.len() as u64)
        else {
            return Ok(());
        };
        let (program, words) = (self.launch.program, std::mem::take(&mut open.words));
        if self.code.prints {
            print_for_kernel(&show(program, &program.messages[number as usize], &words)?);
        }
        Ok(())
    }

    fn access(&mut self, rank: usize, number: usize, registers: &mut [u64]) -> Result<()> {
        let site @ &Site { action, space, wrap, operands: [at, a, b], .. } =
            &self.code.sites[number];
        let (area, offset) = (self.memory.area(space), registers[at] as usize);
        let Some(old) = area.read(offset, site.ty) else {
            return Err(self.defect(rank, "an argument"));
        };
        let (old, is_racy) = (wrap.apply(old), area.history.is_some());
        let new = match action {
            Action::Load | Action::Poll => old,
            Action::Store => registers[a],
            Action::Atomic(_, function) => wrap.apply(function(old, registers[a], registers[b])),
        };
        if new != old {
            area.write(offset, site.ty, new);
            self.memory.changes += 1;
        }
        registers[site.to] = old;
        if is_racy { self.watch(rank, number, offset, new != old) } else { Ok(()) }
    }

    /// Checks an access to `Cells` or `Shared` for a race with the earlier ones.
    fn watch(&mut self, rank: usize, number: usize, offset: usize, changes: bool) -> Result<()> {
        let site = &self.code.sites[number];
        let follows_fence = self.order.note_access(rank);
        let (how, reads) = match site.action {
            Action::Load => (Use::Read, true),
            Action::Poll => (Use::Poll, true),
            Action::Store if follows_fence => (Use::Atomic, false),
            Action::Store if changes => (Use::Write, false),
            Action::Store => (Use::Rewrite, false),
            Action::Atomic(op, _) => (Use::Atomic, op != AtomicOp::Swap),
        };
        let (event, area) = (self.order.event(rank, number), self.memory.area(site.space));
        let Some(history) = &mut area.history else { return Ok(()) };
        let is_unwritten = area.is_shared && reads && !history.is_written(offset);
        let recorded = history.record(offset, event, how, &mut self.order);
        // The error needs memory too.
        if let Some(earlier) = recorded.inspect_err(|_| history.clear()).map_err(NoRoom::error)? {
            return Err(self.race(earlier, event, offset));
        }
        if is_unwritten && self.suspicion.is_none() {
            self.suspicion = Some(self.unwritten(event, offset));
        }
        if matches!(how, Use::Poll | Use::Atomic) {
            self.order.signal(rank, (site.space, offset), how == Use::Atomic);
        }
        Ok(())
    }
}
