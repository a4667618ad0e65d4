//! Sharing a task with a pool that has other work too, as ordinary jobs.
//!
//! rayon's own `broadcast` and `scope` could deadlock there. They wait for the pool, whose threads
//! may all be waiting for this very launch. And a thread of the pool runs other jobs while it waits,
//! which may wait for the launch below them on its stack. Here a job only offers to help. The caller
//! takes back each share that none has taken, and runs nothing else.

use super::Task;
use crate::sync::{
    Condvar, Mutex,
    atomic::{AtomicUsize, Ordering::*},
    spin_until,
};
use std::{collections::VecDeque, ptr};

/// One call of `broadcast`. It lives on the caller's stack.
struct Launch<'a> {
    task: Task<'a>,
    /// The shares that wait, or that a job is running.
    unfinished: AtomicUsize,
}

struct Share {
    launch: *const Launch<'static>,
    number: usize,
}

// SAFETY: a `Launch` is `Sync`.
unsafe impl Send for Share {}

#[derive(Default)]
struct State {
    waiting: VecDeque<Share>,
    /// How many spawned jobs have not begun. Any job can take any share, so they do not pile up in
    /// a busy pool.
    jobs: usize,
}

#[derive(Default)]
pub(crate) struct Jobs {
    state: Mutex<State>,
    finished: Condvar,
}

impl Jobs {
    /// Calls `task` with each number below `count`, and waits for all. `spawn` is to give the pool
    /// a job that calls [`Jobs::help`].
    pub fn broadcast(&self, count: usize, task: Task, spawn: impl Fn()) {
        let launch = Launch { task, unfinished: AtomicUsize::new(count - 1) };
        let joining = Joining(self, &launch);
        let mut state = self.state.lock();
        let launch = ptr::from_ref(&launch).cast();
        (1..count).for_each(|number| state.waiting.push_back(Share { launch, number }));
        let missing = state.waiting.len().saturating_sub(state.jobs);
        state.jobs += missing;
        drop(state);
        (0..missing).for_each(|_| spawn());
        task(0);
        while let Some(number) = joining.take_back() {
            task(number);
        }
    }

    /// Runs one share, if one waits. A second could hold up the job that this one has interrupted.
    pub fn help(&self, thread: usize) {
        let mut state = self.state.lock();
        state.jobs -= 1;
        // The thread has this share's data in its cache.
        let own = state.waiting.iter().position(|share| share.number == thread);
        let Some(Share { launch, number }) = state.waiting.remove(own.unwrap_or(0)) else { return };
        drop(state);
        // SAFETY: `Joining` keeps the launch and its task alive until no share is unfinished.
        let is_last = unsafe {
            ((*launch).task)(number);
            (*launch).unfinished.fetch_sub(1, Release) == 1
        };
        if is_last {
            let _state = self.state.lock();
            self.finished.notify_all();
        }
    }
}

/// Ends a launch when dropped, so also while the caller unwinds.
struct Joining<'a>(&'a Jobs, &'a Launch<'a>);

impl Joining<'_> {
    fn take_back(&self) -> Option<usize> {
        let Self(jobs, launch) = *self;
        let waiting = &mut jobs.state.lock().waiting;
        let own = waiting.iter().position(|share| ptr::addr_eq(share.launch, launch))?;
        launch.unfinished.fetch_sub(1, Relaxed);
        waiting.remove(own).map(|share| share.number)
    }
}

impl Drop for Joining<'_> {
    fn drop(&mut self) {
        let Self(jobs, launch) = *self;
        while self.take_back().is_some() {}
        let is_done = || launch.unfinished.load(Acquire) == 0;
        if !spin_until(is_done) {
            jobs.finished.wait_while(&mut jobs.state.lock(), |_| !is_done());
        }
    }
}
