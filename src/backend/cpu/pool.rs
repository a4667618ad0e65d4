//! The threads of `CpuRayon`: the caller, and a private rayon pool.
//!
//! Handing out a job through rayon takes longer than a middling kernel does. So a helper that rayon
//! has woken watches a board for further tasks, until none has come for a while. The caller does the
//! share of any helper that is late, since that one may be waiting for the caller's own core.

use crate::{
    backend::spin_until,
    error::{Error, ErrorKind, Result},
    host::Workers,
};
use parking_lot::{Condvar, Mutex};
use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::*},
    },
    time::{Duration, Instant},
};

/// Some microseconds of polling, before any call to the scheduler.
const EAGER_POLLS: usize = 128;
/// A thread that wakes is often put on a busy core, so helpers stay up between a loop's launches.
const PATIENCE: Duration = Duration::from_millis(2);

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// A value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// The numbers of tasks, counted from 1.
#[derive(Default)]
struct Share {
    /// The last of which this share was taken, by its helper or by the caller.
    taken: AtomicUsize,
    /// The last of which this share is done.
    done: AtomicUsize,
    /// The last that its helper has seen.
    seen: Apart<AtomicUsize>,
}

#[derive(Default)]
struct Board {
    /// The number and address of the last [`Task`].
    posted: Apart<(AtomicUsize, AtomicPtr<()>)>,
    shares: Vec<Apart<Share>>,
    /// Every helper will see the next task without being woken.
    is_watched: Apart<AtomicBool>,
    /// The caller waits on `finished`.
    is_asleep: Apart<AtomicBool>,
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
    if (0..EAGER_POLLS).any(poll) {
        return true;
    }
    let start = Instant::now();
    while !spin_until(&done) {
        if start.elapsed() > PATIENCE {
            return false;
        }
    }
    true
}

impl Board {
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

    fn serve(&self, helper: usize) {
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
            has_task = comes_soon(is_posted);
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
        if !comes_soon(is_done) {
            board.is_asleep.0.store(true, SeqCst);
            signal.wait_while(&mut lock.lock(), |()| !is_done());
            board.is_asleep.0.store(false, Relaxed);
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
            .build()
            .map_err(|cause| {
                let message =
                    format!("cannot start {threads} threads: {cause}; set RAYON_NUM_THREADS lower");
                Error::new(ErrorKind::Unavailable, message)
            })?;
        let shares = (0..helpers.current_num_threads()).map(|_| Apart::default()).collect();
        Ok(Some(Self {
            helpers,
            board: Arc::new(Board { shares, ..Board::default() }),
            turn: Mutex::new(()),
        }))
    }
}

impl Workers for Pool {
    fn count(&self) -> usize {
        self.board.shares.len() + 1
    }

    fn broadcast(&self, task: Task) {
        let (_turn, board) = (self.turn.lock(), &*self.board);
        let (posted, address) = &board.posted.0;
        address.store((&raw const task).cast_mut().cast(), Relaxed);
        let joining = Joining(board, posted.fetch_add(1, SeqCst) + 1);
        if !board.is_watched.0.load(SeqCst) {
            board.is_watched.0.store(true, SeqCst);
            let board = self.board.clone();
            self.helpers.spawn_broadcast(move |helper| board.serve(helper.index()));
        }
        task(0);
        let late = (0..board.shares.len()).filter(|&helper| board.take_over(helper, joining.1));
        late.for_each(|helper| task(helper + 1));
    }
}
