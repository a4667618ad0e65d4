//! Which command must wait for which, and which buffers a failed one poisons.
//!
//! One lock guards all of that, for every device. It is cheap, since it covers a few dozen
//! instructions a command and no driver call. And since a command joins the histories of all its
//! allocations in one atomic step, dependencies can never form a cycle.

use super::{
    command::{Check, Label},
    timeline::Timeline,
    vitals,
    waits::Await,
};
use crate::{
    error::{Error, Result},
    runtime::{
        Access, Allocation, Command, Point, QueueState,
        graph::{Members, segment::SegmentOutline},
    },
    sync::{self, Mutex, MutexGuard},
};
use smallvec::SmallVec;
use std::{
    cell::{Cell, UnsafeCell},
    collections::{HashMap, VecDeque},
    hash::{BuildHasherDefault, DefaultHasher},
    num::NonZero,
    ptr::{self, NonNull},
    sync::Arc,
};

/// The state that belongs to no one queue or allocation, and the key to each [`Guarded`].
pub(in crate::runtime) struct Order {
    /// By allocation id. Empty unless something failed.
    poisoned: HashMap<u64, Poison, BuildHasherDefault<DefaultHasher>>,
    pub(super) awaits: Vec<Await>,
    /// While the process exits: the ends of the work that it is to finish first.
    pub(super) owed: Option<Vec<Point>>,
}

struct Poison {
    error: Error,
    /// A writer that was submitted before the poison came. Neither it nor an earlier one clears it.
    outlasts: Option<Point>,
}

static ORDER: Mutex<Order> = Mutex::new(Order {
    poisoned: HashMap::with_hasher(BuildHasherDefault::new()),
    awaits: Vec::new(),
    owed: None,
});

pub(in crate::runtime) fn lock() -> MutexGuard<'static, Order> {
    vitals::note_call();
    ORDER.lock()
}

/// Data that the order's lock protects, although it lives elsewhere.
#[derive(Default)]
pub(in crate::runtime) struct Guarded<T>(UnsafeCell<T>);

// SAFETY: shared access needs the one `Order`, which is behind a mutex.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub fn get<'a>(&'a self, _order: &'a mut Order) -> &'a mut T {
        // SAFETY: there is only one `Order`, and the result borrows it exclusively.
        unsafe { &mut *self.0.get() }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

/// Points of other timelines, at most one of each, in the order of their numbers.
pub(in crate::runtime) type Dependencies = SmallVec<[Point; 2]>;

/// Allocation ids, and what a command does with each.
pub(in crate::runtime) type Effects = SmallVec<[(u64, Access); 4]>;

pub(in crate::runtime) fn depend(on: &mut Dependencies, point: &Point) {
    if point.is_retired() {
        return;
    }
    match on.binary_search_by_key(&point.timeline.number, |known| known.timeline.number) {
        Ok(at) => on[at].ticket = on[at].ticket.max(point.ticket),
        Err(at) => on.insert(at, point.clone()),
    }
}

/// The commands of a timeline that are not retired yet, oldest first.
#[derive(Default)]
pub(in crate::runtime) struct Log {
    entries: VecDeque<Entry>,
    /// The first failure that no `wait` has returned yet.
    error: Option<Error>,
    /// The first failure of each thread that waits for its own commands. Only that thread is given
    /// it, so threads that share a queue do not get each other's faults.
    claimed: Vec<(Caller, Error)>,
    /// Set for a transfer to the host, which must fail if it reads poison. Other commands only pass
    /// poison on.
    reads_for_host: bool,
}

impl Log {
    pub fn new(reads_for_host: bool) -> Self {
        Self { reads_for_host, ..Self::default() }
    }

    pub fn with_one_command() -> Self {
        Self { entries: [Entry::default()].into(), ..Self::default() }
    }

    fn report(&mut self, failure: Error, caller: Option<Caller>) {
        match caller {
            None => _ = self.error.get_or_insert(failure),
            Some(caller) if self.claimed.iter().any(|(known, _)| *known == caller) => {}
            Some(caller) => self.claimed.push((caller, failure)),
        }
    }
}

/// What retiring a command takes. It names allocations by id and so keeps no memory alive.
#[derive(Default)]
pub(super) struct Entry {
    effects: Effects,
    /// If it was joined from several, poison spreads by their effects.
    members: Option<Arc<Members>>,
    pub after: Dependencies,
    check: Check,
    error: Option<Error>,
    /// Who is told of a failure, if not the queue's next `wait`.
    caller: Option<Caller>,
    pub label: Label,
}

impl Entry {
    fn is_uneventful(&self) -> bool {
        matches!(self.check, Check::Nowhere) && self.error.is_none() && self.after.is_empty()
    }
}

sync::thread_local! {
    /// The host task that this thread is running.
    static TASK: Cell<*const Point> = const { Cell::new(ptr::null()) };
}

/// A thread whose call returns only when its commands are done.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Caller(NonZero<usize>);

impl Caller {
    /// Names this thread by the address of a thread-local, which is quicker to get than its id.
    pub fn current() -> Self {
        Self(TASK.with(|task| NonNull::from(task).addr()))
    }
}

/// Runs `body`, which does not unwind, as the host task at `point`.
pub(super) fn as_task<R>(point: &Point, body: impl FnOnce() -> R) -> R {
    let outer = TASK.with(|task| task.replace(point));
    let result = body();
    TASK.with(|task| task.set(outer));
    result
}

pub(crate) fn current_task() -> Option<Point> {
    // SAFETY: `as_task` sets the pointer only for as long as it borrows the point.
    unsafe { TASK.with(Cell::get).as_ref() }.cloned()
}

impl Order {
    /// The ticket of the last command on a timeline.
    pub fn submitted(&mut self, timeline: &Timeline) -> u64 {
        timeline.retired() + timeline.log.get(self).entries.len() as u64
    }

    pub(super) fn entry<'a>(
        &'a mut self,
        timeline: &'a Timeline,
        ticket: u64,
    ) -> Option<&'a mut Entry> {
        let index = ticket.checked_sub(timeline.retired() + 1)?;
        timeline.log.get(self).entries.get_mut(index as usize)
    }

    /// The points of other timelines that a command must follow, unless it is refused.
    #[inline]
    pub(super) fn dependencies(
        &mut self,
        timeline: &Arc<Timeline>,
        command: &Command,
    ) -> Result<Dependencies> {
        let mut after = Dependencies::new();
        for (allocation, access) in &command.memory {
            let history = allocation.history.get(self);
            history.check_free(*access)?;
            for point in history.conflicts(*access).filter(|point| !point.is_on(timeline)) {
                depend(&mut after, point);
            }
        }
        if let Some(point) = command.action.awaited().filter(|point| !point.is_on(timeline)) {
            depend(&mut after, point);
        }
        Ok(after)
    }

    /// Notes that a host task is going to wait for the next command of a timeline, which follows
    /// `after`, or refuses if that could never end.
    pub(super) fn await_next(
        &mut self,
        task: &Point,
        timeline: &Arc<Timeline>,
        after: &[Point],
    ) -> Result<()> {
        let last = self.submitted(timeline);
        self.refuse_deadlock(task, after.iter().cloned().chain([timeline.at(last)]).collect())?;
        self.note_wait(task, &timeline.at(last + 1));
        Ok(())
    }

    /// Gives a command its ticket. `after` are its dependencies, found under this very lock.
    #[inline]
    pub(super) fn admit(
        &mut self,
        timeline: &Arc<Timeline>,
        command: &Command,
        after: &Dependencies,
        caller: Option<Caller>,
    ) -> u64 {
        let ticket = self.submitted(timeline) + 1;
        for (allocation, access) in &command.memory {
            allocation.history.get(self).record(timeline, ticket, *access);
        }
        timeline.log.get(self).entries.push_back(Entry {
            effects: command.effects(),
            members: command.action.members(),
            after: if after.is_empty() { Dependencies::new() } else { after.clone() },
            check: command.action.check(),
            error: None,
            caller,
            label: command.action.label(),
        });
        if self.owed.is_some() {
            self.owe_if_from_owed_task(timeline.at(ticket));
        }
        ticket
    }

    /// Marks a command that the driver refused as failed. When it is retired, it reports `error`
    /// and poisons its outputs.
    pub fn fail(&mut self, timeline: &Timeline, ticket: u64, error: Error) {
        if let Some(entry) = self.entry(timeline, ticket) {
            entry.error = Some(error);
        }
    }

    /// Turns a command that the driver refused into one with no effect. Its submitter gets the
    /// error, so nothing needs poisoning.
    pub fn withdraw(&mut self, timeline: &Timeline, ticket: u64) {
        if let Some(entry) = self.entry(timeline, ticket) {
            entry.members = None;
            entry.effects.retain(|(_, access)| *access == Access::Forget);
            // The submitter still has the command, so this drops no outline under the lock. A
            // launch keeps its check, since an earlier pass may have claimed the record.
            if matches!(entry.check, Check::Segment(_)) {
                entry.check = Check::Nowhere;
            }
        }
    }

    pub fn has_poison(&self) -> bool {
        !self.poisoned.is_empty()
    }

    /// Takes the queue's first unreported failure, or else the one that is kept for this thread.
    pub fn take_error(&mut self, timeline: &Timeline) -> Option<Error> {
        let Log { error, claimed, .. } = timeline.log.get(self);
        let own = claimed.iter().position(|(caller, _)| *caller == Caller::current());
        let own = own.map(|position| claimed.swap_remove(position).1);
        error.take().or(own)
    }

    pub fn poison_of(&self, allocation: &Allocation) -> Option<Error> {
        self.poison_by_id(allocation.id())
    }

    fn poison_by_id(&self, id: u64) -> Option<Error> {
        self.poisoned.get(&id).map(|poison| poison.error.clone())
    }

    pub fn set_poison(&mut self, id: u64, poison: Option<Error>) -> Option<Error> {
        let earlier = match poison {
            Some(error) => self.poisoned.insert(id, Poison { error, outlasts: None }),
            None => self.poisoned.remove(&id),
        };
        earlier.map(|poison| poison.error)
    }

    /// Poisons an allocation so that no command up to `outlasts` clears it.
    pub fn poison_past(&mut self, id: u64, error: Error, outlasts: Option<Point>) {
        self.poisoned.insert(id, Poison { error, outlasts });
    }

    /// Whether the poison is newer than the writer that is being retired.
    fn is_poison_newer(&self, id: u64) -> bool {
        let outlasts = self.poisoned.get(&id).and_then(|poison| poison.outlasts.as_ref());
        outlasts.is_some_and(|writer| !writer.is_retired())
    }

    /// Drops the poison of a freed allocation once `last`, its last use, is retired.
    pub fn forget_after(&mut self, id: u64, last: &Point) {
        match self.entry(&last.timeline, last.ticket) {
            Some(entry) => entry.effects.push((id, Access::Forget)),
            None => _ = self.poisoned.remove(&id),
        }
    }

    /// Poisons a command's outputs if it failed or had a poisoned input, and otherwise clears their
    /// poison. Returns the poison.
    pub fn spread(&mut self, effects: &[(u64, Access)], failure: Option<Error>) -> Option<Error> {
        if failure.is_none() && self.poisoned.is_empty() {
            return None;
        }
        let mut inputs = effects.iter().filter(|(_, access)| access.reads());
        let poison = failure.or_else(|| inputs.find_map(|(id, _)| self.poison_by_id(*id)));
        for &(id, access) in effects {
            match access {
                Access::Read => {}
                Access::Write | Access::Overwrite if self.is_poison_newer(id) => {}
                Access::Write | Access::Overwrite => _ = self.set_poison(id, poison.clone()),
                Access::Forget => _ = self.set_poison(id, None),
            }
        }
        poison
    }

    /// Retires the commands up to `ticket`. Most have nothing to spread or report, and just go.
    fn retire(&mut self, timeline: &Arc<Timeline>, ticket: u64, garbage: &mut Garbage) {
        let mut retired = timeline.retired();
        if self.poisoned.is_empty() {
            let entries = &mut timeline.log.get(self).entries;
            while retired < ticket && entries.front().is_some_and(Entry::is_uneventful) {
                entries.pop_front();
                retired += 1;
            }
            timeline.set_retired(retired);
        }
        if retired < ticket {
            self.retire_in_order(timeline.at(ticket), garbage);
        }
    }

    /// Retires the commands up to `point`, each after those that it followed, so that poison
    /// spreads in the order in which the commands ran.
    fn retire_in_order(&mut self, point: Point, garbage: &mut Garbage) {
        let mut goals: Dependencies = smallvec::smallvec![point];
        'goals: while let Some(goal) = goals.pop() {
            let timeline = &goal.timeline;
            let queue = timeline.queue.upgrade();
            garbage.queues.extend(queue.clone());
            while !goal.is_retired() {
                let entries = &mut timeline.log.get(self).entries;
                if let Some(earlier) = entries.front_mut().and_then(|entry| entry.after.pop()) {
                    goals.extend([goal, earlier]);
                    continue 'goals;
                }
                let entry = entries.pop_front().expect("each ticket has an entry");
                let (ticket, caller) = (timeline.retired() + 1, entry.caller);
                let failure = self.conclude(entry, ticket, queue.as_deref(), timeline, garbage);
                if let Some(failure) = failure {
                    timeline.log.get(self).report(failure, caller);
                }
                timeline.set_retired(ticket);
            }
        }
    }

    /// For a command whose parts have spread their own poison, which leaves only the ends of allocations.
    fn forget_freed(&mut self, effects: &Effects) {
        for (id, _) in effects.iter().filter(|(_, access)| *access == Access::Forget) {
            self.set_poison(*id, None);
        }
    }

    /// Spreads a finished command's poison, and returns what its queue has to report.
    fn conclude(
        &mut self,
        entry: Entry,
        ticket: u64,
        queue: Option<&QueueState>,
        timeline: &Arc<Timeline>,
        garbage: &mut Garbage,
    ) -> Option<Error> {
        if let Check::Segment(outline) = entry.check {
            let failure = outline.conclude(self, &timeline.at(ticket), entry.error);
            garbage.outlines.push(outline);
            self.forget_freed(&entry.effects);
            return failure;
        }
        let fault = match (&entry.check, queue) {
            (Check::Launch(decoder, record), Some(queue)) => {
                queue.channel().take_fault(*record, ticket, &**decoder)
            }
            _ => None,
        };
        let failure = entry.error.or(fault);
        if let Some(members) = entry.members {
            members.spread(self, failure.clone());
            self.forget_freed(&entry.effects);
            return failure;
        }
        let poison = self.spread(&entry.effects, failure.clone());
        let only_reads = || entry.effects.iter().all(|(_, access)| *access == Access::Read);
        if timeline.log.get(self).reads_for_host && only_reads() { poison } else { failure }
    }
}

/// What retiring lets go of. Dropping these may call a driver, so they are kept until the lock is
/// released.
#[derive(Default)]
struct Garbage {
    queues: SmallVec<[Arc<QueueState>; 2]>,
    outlines: Vec<Arc<SegmentOutline>>,
}

/// Retires the commands up to `ticket`, which the device has finished.
pub(super) fn retire(timeline: &Arc<Timeline>, ticket: u64) {
    let mut garbage = Garbage::default();
    lock().retire(timeline, ticket, &mut garbage);
}

/// Issues and retires a command that the host has carried out.
pub(in crate::runtime) fn finish(timeline: &Arc<Timeline>, ticket: u64, error: Option<Error>) {
    let mut garbage = Garbage::default();
    let mut order = lock();
    if let Some(error) = error {
        order.fail(timeline, ticket, error);
    }
    order.retire(timeline, ticket, &mut garbage);
    timeline.set_issued(ticket);
}
