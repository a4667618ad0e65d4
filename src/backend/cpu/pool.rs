//! The threads of `CpuRayon`: the caller, and a private rayon pool.
//!
//! Handing out a job through rayon takes longer than a middling kernel does. So a helper that rayon
//! has woken watches a board for further tasks, until none has come for a while.

use crate::{
    backend::{launch::Workers, spin_until},
    error::{Error, ErrorKind, Result},
};
use parking_lot::{Condvar, Mutex};
use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicPtr, AtomicUsize, Ordering::*},
    },
};

/// Some ten microseconds of polling, before any call to the scheduler.
const EAGER_POLLS: usize = 512;

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// A value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

#[derive(Default)]
struct Board {
    /// How many tasks have been posted, and the address of the last [`Task`].
    posted: Apart<(AtomicUsize, AtomicPtr<()>)>,
    /// How many of them each helper has taken.
    taken: Vec<Apart<AtomicUsize>>,
    /// The helpers that will see the next task without being woken.
    watching: Apart<AtomicUsize>,
    /// The helpers that have yet to finish the last task.
    running: Apart<AtomicUsize>,
    finished: (Mutex<()>, Condvar),
}

pub(super) struct Pool {
    helpers: rayon_core::ThreadPool,
    board: Arc<Board>,
    /// Queues take turns.
    turn: Mutex<()>,
}

fn comes_soon(done: impl Fn() -> bool) -> bool {
    let poll = |_| {
        std::hint::spin_loop();
        done()
    };
    (0..EAGER_POLLS).any(poll) || spin_until(done)
}

impl Board {
    fn serve(&self, helper: usize) {
        let ((posted, task), taken) = (&self.posted.0, &self.taken[helper].0);
        let is_posted = || posted.load(SeqCst) != taken.load(Relaxed);
        // Either this test sees a new task, or its poster sees that a helper has stopped watching.
        while is_posted() {
            self.watching.0.fetch_add(1, SeqCst);
            while comes_soon(is_posted) {
                taken.fetch_add(1, Relaxed);
                // SAFETY: `broadcast` keeps the task alive until each helper has counted itself out.
                unsafe { task.load(Relaxed).cast::<Task>().read()(helper + 1) };
                if self.running.0.fetch_sub(1, Release) == 1 {
                    let _lock = self.finished.0.lock();
                    self.finished.1.notify_one();
                }
            }
            self.watching.0.fetch_sub(1, SeqCst);
        }
    }
}

/// Waits for the helpers when dropped, so also while the caller unwinds.
struct Joining<'a>(&'a Board);

impl Drop for Joining<'_> {
    fn drop(&mut self) {
        let (is_done, (lock, signal)) = (|| self.0.running.0.load(Acquire) == 0, &self.0.finished);
        if !comes_soon(is_done) {
            signal.wait_while(&mut lock.lock(), |()| !is_done());
        }
    }
}

impl Pool {
    /// `None` if there is to be only one thread.
    pub fn start() -> Result<Option<Self>> {
        let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
        let threads = asked.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZero::get);
        if threads == 1 {
            return Ok(None);
        }
        let helpers = rayon_core::ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|number| format!("guanaco-cpu-{}", number + 1))
            .stack_size(crate::backend::STACK_BYTES)
            .build()
            .map_err(|cause| {
                let message =
                    format!("cannot start {threads} threads: {cause}; set RAYON_NUM_THREADS lower");
                Error::new(ErrorKind::Unavailable, message)
            })?;
        let taken = (0..helpers.current_num_threads()).map(|_| Apart::default()).collect();
        Ok(Some(Self {
            helpers,
            board: Arc::new(Board { taken, ..Board::default() }),
            turn: Mutex::new(()),
        }))
    }
}

impl Workers for Pool {
    fn count(&self) -> usize {
        self.board.taken.len() + 1
    }

    fn broadcast(&self, task: Task) {
        let (_turn, board) = (self.turn.lock(), &*self.board);
        let (posted, address) = &board.posted.0;
        board.running.0.store(board.taken.len(), Relaxed);
        address.store((&raw const task).cast_mut().cast(), Relaxed);
        posted.fetch_add(1, SeqCst);
        let _joining = Joining(board);
        if board.watching.0.load(SeqCst) < board.taken.len() {
            let board = self.board.clone();
            self.helpers.spawn_broadcast(move |helper| board.serve(helper.index()));
        }
        task(0);
    }
}
