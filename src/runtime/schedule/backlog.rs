//! The commands that a queue holds back, for its own thread to issue.

use super::{order::Dependencies, progress::poll_interval};
use crate::{
    error::Result,
    runtime::{Command, Point, QueueState},
    sync::{
        Condvar, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering::Relaxed},
        limit, pause, spin_until,
    },
};
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

/// A submitter that is this many commands ahead of the device waits until half of them are done.
const LIMIT: usize = limit(1024);

/// How long a queue's thread outlives its last command.
const LINGER: Duration = Duration::from_secs(1);

/// A command with its place in the order.
pub(super) struct HeldCommand {
    pub ticket: u64,
    pub after: Dependencies,
    pub command: Command,
}

#[derive(Default)]
pub(in crate::runtime) struct Backlog {
    state: Mutex<State>,
    /// The jobs that wait or run. It changes under the lock, and is read without.
    unfinished: AtomicUsize,
    has_work: Condvar,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<HeldCommand>,
    has_thread: bool,
    /// How many [`Booking`]s keep the thread from ending.
    bookings: usize,
    /// How many threads that issue for the queue are waiting for the user's own code.
    gates: usize,
    /// The point of another timeline that the command with the turn waits for.
    awaited: Option<Point>,
    closed: bool,
}

/// The locked backlog, with proof that its thread is running and so will find a new job.
pub(super) struct Entrance<'a> {
    backlog: &'a Backlog,
    state: MutexGuard<'a, State>,
}

impl Entrance<'_> {
    /// Call [`Backlog::wake`] afterwards.
    pub fn push(mut self, job: HeldCommand) {
        self.state.jobs.push_back(job);
        self.backlog.unfinished.fetch_add(1, Relaxed);
    }
}

/// Keeps the thread from ending before a job that is on its way.
pub(super) struct Booking<'a>(&'a Backlog);

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        self.0.state.lock().bookings -= 1;
        self.0.wake();
    }
}

impl Backlog {
    /// `None` if there is no thread.
    pub(super) fn entrance(&self) -> Option<Entrance<'_>> {
        let state = self.state.lock();
        state.has_thread.then(|| Entrance { backlog: self, state })
    }

    /// Makes sure that the backlog has a thread. If not, `start` must start one that calls
    /// [`Backlog::drain`].
    pub(super) fn book(&self, start: impl FnOnce() -> Result<()>) -> Result<Booking<'_>> {
        let mut state = self.state.lock();
        if !state.has_thread {
            start()?;
            state.has_thread = true;
        }
        state.bookings += 1;
        Ok(Booking(self))
    }

    pub fn wake(&self) {
        self.has_work.notify_one();
    }

    /// Runs the jobs in order, until none has come for a while.
    pub(super) fn drain(&self, run: impl Fn(HeldCommand)) {
        loop {
            spin_until(|| self.unfinished.load(Relaxed) > 0);
            let mut state = self.state.lock();
            self.has_work.wait_while_for(&mut state, |s| s.jobs.is_empty() && !s.closed, LINGER);
            self.has_work.wait_while(&mut state, |s| s.jobs.is_empty() && s.bookings > 0);
            let Some(job) = state.jobs.pop_front() else {
                state.has_thread = false;
                state.jobs.shrink_to(LIMIT);
                return;
            };
            drop(state);
            run(job);
            let _state = self.state.lock();
            if matches!(self.unfinished.fetch_sub(1, Relaxed) - 1, 0 | Self::RESUME) {
                self.has_room.notify_all();
            }
        }
    }

    const RESUME: usize = LIMIT / 2;

    /// Runs the user's own code, which may take for ever. Submitters are not throttled meanwhile,
    /// since that code may be waiting for them.
    pub fn gated<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.state.lock().gates += 1;
        self.has_room.notify_all();
        let result = wait();
        self.state.lock().gates -= 1;
        result
    }

    /// Waits until a point of another timeline is issued. Only the command with the turn calls it.
    pub(super) fn follow(&self, point: &Point) {
        self.state.lock().awaited = Some(point.clone());
        self.has_room.notify_all();
        point.timeline.wait_issued(point.ticket, None);
        self.state.lock().awaited = None;
    }

    /// Whether a gate holds this queue up, directly or through the queues that it waits for.
    pub fn is_gated(&self) -> bool {
        let mut followed = None::<Arc<QueueState>>;
        loop {
            let state = followed.as_ref().map_or(self, |queue| &queue.backlog).state.lock();
            let (gates, awaited) = (state.gates, state.awaited.clone());
            drop(state);
            let Some(point) = awaited.filter(|point| !point.is_issued()) else { return gates > 0 };
            // A point that has no queue and is not issued belongs to a trigger that has not fired.
            let Some(queue) = point.timeline.queue.upgrade() else { return !point.is_issued() };
            followed = Some(queue);
        }
    }

    /// Holds back a submitter that outruns the device, unless a gate holds the queue up.
    pub fn throttle(&self) {
        if self.unfinished.load(Relaxed) > LIMIT {
            self.wait_for_at_most(Self::RESUME);
        }
    }

    /// Waits until every job is done or a gate holds the rest.
    pub fn settle(&self) {
        self.wait_for_at_most(0);
    }

    fn wait_for_at_most(&self, jobs: usize) {
        let (mut start, is_full) = (None, || self.unfinished.load(Relaxed) > jobs);
        loop {
            let is_busy =
                |state: &mut State| state.gates == 0 && state.awaited.is_none() && is_full();
            self.has_room.wait_while(&mut self.state.lock(), is_busy);
            if !is_full() || self.is_gated() {
                return;
            }
            // This queue waits for another. That one would not wake us if it came to a gate, so
            // poll.
            pause(poll_interval(*start.get_or_insert_with(Instant::now)));
        }
    }

    /// Lets the thread end as soon as it has nothing to do.
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.wake();
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed
    }
}
