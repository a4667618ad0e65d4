//! The threads of `CpuRayon`: the caller, and those of a rayon pool.

pub(crate) mod board;
pub(crate) mod jobs;

use crate::{
    error::{Error, ErrorKind, Result},
    host::Workers,
};
use board::Board;
use jobs::Jobs;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::{num::NonZero, sync::Arc};

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// A pool with no other work, whose threads may therefore stay up between launches.
pub(super) struct OwnPool {
    helpers: ThreadPool,
    board: Arc<Board>,
}

impl OwnPool {
    /// `None` if there is to be only one thread.
    pub fn start() -> Result<Option<Self>> {
        let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
        let threads = asked.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZero::get);
        if threads == 1 {
            return Ok(None);
        }
        let helpers = ThreadPoolBuilder::new()
            .num_threads(threads - 1)
            .thread_name(|number| format!("guanaco-cpu-{}", number + 1))
            .build()
            .map_err(|cause| {
                let message =
                    format!("cannot start {threads} threads: {cause}; set RAYON_NUM_THREADS lower");
                Error::new(ErrorKind::Unavailable, message)
            })?;
        Ok(Some(Self { board: Arc::new(Board::new(helpers.current_num_threads())), helpers }))
    }
}

impl Workers for OwnPool {
    fn count(&self) -> usize {
        self.board.helpers() + 1
    }

    fn broadcast(&self, task: Task) {
        self.board.broadcast(task, || {
            let board = self.board.clone();
            self.helpers.spawn_broadcast(move |helper| board.serve(helper.index()));
        });
    }
}

/// The user's pool. The caller takes the place of one of its threads, since it may be one.
pub(super) struct SharedPool {
    pool: Arc<ThreadPool>,
    jobs: Arc<Jobs>,
}

impl SharedPool {
    pub fn new(pool: Arc<ThreadPool>) -> Self {
        Self { pool, jobs: Arc::default() }
    }
}

impl Workers for SharedPool {
    fn count(&self) -> usize {
        self.pool.current_num_threads()
    }

    fn broadcast(&self, task: Task) {
        self.jobs.broadcast(self.count(), task, || {
            let jobs = self.jobs.clone();
            self.pool.spawn(move || jobs.help(rayon_core::current_thread_index().unwrap_or(0)));
        });
    }
}
