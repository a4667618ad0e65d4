//! Sharing a task with threads that have no other work.
//!
//! Handing out a job through rayon takes longer than a medium-sized kernel runs, as
//! `benches/hand_off.rs` shows. So once rayon has woken a helper, that polls a shared *board* for
//! further tasks, until none has come for a while. If a helper is late, the caller does its share,
//! since the helper may be waiting for the caller's own core.

use super::Task;
use crate::sync::{
    Condvar, Mutex,
    atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*},
    spin_for,
};
use std::time::Duration;

/// A thread that wakes is often put on a busy core, so helpers stay up between a loop's launches.
const PATIENCE: Duration = Duration::from_millis(2);

/// A value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// The state of one helper's share. Each field holds the number of a task, counted from 1.
#[derive(Default)]
struct Share {
    /// The last task whose share was taken, by its helper or by the caller.
    taken: AtomicUsize,
    /// The last task whose share is done.
    done: AtomicUsize,
    /// The last task that the helper has seen.
    seen: Apart<AtomicUsize>,
}

#[derive(Default)]
pub(crate) struct Board {
    /// The number and address of the last [`Task`].
    posted: Apart<(AtomicUsize, AtomicPtr<()>)>,
    shares: Vec<Apart<Share>>,
    /// Every helper will see the next task without being woken.
    is_watched: Apart<AtomicBool>,
    /// The caller waits on `finished`.
    is_asleep: Apart<AtomicBool>,
    finished: (Mutex<()>, Condvar),
    /// Queues take turns.
    turn: Apart<Mutex<()>>,
}

impl Board {
    pub fn new(helpers: usize) -> Self {
        Self { shares: (0..helpers).map(|_| Apart::default()).collect(), ..Self::default() }
    }

    pub fn helpers(&self) -> usize {
        self.shares.len()
    }

    /// Calls `task` with 0 and with each helper's number plus 1, and waits for all. `wake` is to have
    /// each helper call [`Board::serve`], after its earlier calls have returned.
    pub fn broadcast(&self, task: Task, wake: impl FnOnce()) {
        let (_turn, (posted, address)) = (self.turn.0.lock(), &self.posted.0);
        address.store((&raw const task).cast_mut().cast(), Relaxed);
        let joining = Joining(self, posted.fetch_add(1, SeqCst) + 1);
        if !self.is_watched.0.load(SeqCst) {
            self.is_watched.0.store(true, SeqCst);
            wake();
        }
        task(0);
        let late = (0..self.helpers()).filter(|&helper| self.take_over(helper, joining.1));
        late.for_each(|helper| task(helper + 1));
    }

    /// Succeeds once for each share of a task, and never after the task has ended.
    fn take(&self, helper: usize, number: usize) -> bool {
        let taken = &self.shares[helper].0.taken;
        taken.load(Relaxed) != number
            && taken.compare_exchange(number - 1, number, Relaxed, Relaxed).is_ok()
    }

    /// Takes a share for the caller, who need not wait for itself.
    fn take_over(&self, helper: usize, number: usize) -> bool {
        self.take(helper, number)
            .then(|| self.shares[helper].0.done.store(number, Relaxed))
            .is_some()
    }

    /// It looks at every share, so that the cache misses overlap.
    fn is_done(&self, number: usize) -> bool {
        self.shares.iter().fold(true, |all, share| all & (share.0.done.load(SeqCst) == number))
    }

    /// Runs a helper's share of each task, until none has come for a while.
    pub fn serve(&self, helper: usize) {
        let ((posted, task), Share { done, seen: Apart(seen), .. }) =
            (&self.posted.0, &self.shares[helper].0);
        let is_posted = || posted.load(SeqCst) != seen.load(Relaxed);
        // Either the last test sees a new task, or its poster sees that a helper has left.
        let is_needed = || {
            self.is_watched.0.store(false, SeqCst);
            is_posted()
        };
        let mut has_task = is_posted();
        while has_task || is_needed() {
            let number = posted.load(Acquire);
            seen.store(number, Relaxed);
            if self.take(helper, number) {
                // SAFETY: `broadcast` keeps the task posted and alive until this share is done.
                unsafe { task.load(Relaxed).cast::<Task>().read()(helper + 1) };
                // Either the caller sees this before it sleeps, or it is seen to sleep.
                done.store(number, SeqCst);
                if self.is_asleep.0.load(SeqCst) {
                    let _lock = self.finished.0.lock();
                    self.finished.1.notify_one();
                }
            }
            has_task = spin_for(PATIENCE, is_posted);
        }
    }
}

/// Ends the task with this number when dropped, so also while the caller unwinds.
struct Joining<'a>(&'a Board, usize);

impl Drop for Joining<'_> {
    fn drop(&mut self) {
        let Self(board, number) = *self;
        (0..board.shares.len()).for_each(|helper| _ = board.take_over(helper, number));
        let (is_done, (lock, signal)) = (|| board.is_done(number), &board.finished);
        if !spin_for(PATIENCE, is_done) {
            board.is_asleep.0.store(true, SeqCst);
            signal.wait_while(&mut lock.lock(), |()| !is_done());
            board.is_asleep.0.store(false, Relaxed);
        }
    }
}
