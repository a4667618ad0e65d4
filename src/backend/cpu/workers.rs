//! The threads of the CPU tags.

use crate::backend::launch::Workers;

/// The calling thread alone.
pub(super) struct Serial;

impl Workers for Serial {
    fn count(&self) -> usize {
        1
    }

    fn broadcast(&self, task: &(dyn Fn(usize) + Sync)) {
        task(0);
    }
}

#[cfg(feature = "cpu-rayon")]
pub(super) use pool::Pool;

#[cfg(feature = "cpu-rayon")]
mod pool {
    use super::Workers;
    use crate::{
        backend::spin_until,
        error::{Error, ErrorKind, Result},
    };
    use std::{
        num::NonZero,
        sync::atomic::{AtomicUsize, Ordering::Relaxed},
    };

    /// The calling thread as worker 0, and a private rayon pool for the others.
    pub(crate) struct Pool {
        helpers: rayon::ThreadPool,
        /// How many broadcasts have begun.
        begun: std::sync::Arc<AtomicUsize>,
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
            let helpers = rayon::ThreadPoolBuilder::new()
                .num_threads(threads - 1)
                .thread_name(|number| format!("guanaco-cpu-{}", number + 1))
                .stack_size(crate::backend::STACK_BYTES)
                .build()
                .map_err(|cause| {
                    let message = format!(
                        "cannot start {threads} threads: {cause}; set RAYON_NUM_THREADS lower"
                    );
                    Error::new(ErrorKind::Unavailable, message)
                })?;
            Ok(Some(Self { helpers, begun: Default::default() }))
        }
    }

    impl Workers for Pool {
        fn count(&self) -> usize {
            self.helpers.current_num_threads() + 1
        }

        fn broadcast(&self, task: &(dyn Fn(usize) + Sync)) {
            let running = AtomicUsize::new(self.count() - 1);
            let mut number = 0;
            self.helpers.in_place_scope(|scope| {
                scope.spawn_broadcast(|_, helper| {
                    task(helper.index() + 1);
                    running.fetch_sub(1, Relaxed);
                });
                number = self.begun.fetch_add(1, Relaxed) + 1;
                // Rayon soon puts an idle thread to sleep, and waking it costs more than a small
                // kernel does. So each helper goes on to watch for the next broadcast a while.
                let begun = self.begun.clone();
                self.helpers.spawn_broadcast(move |_| {
                    spin_until(|| begun.load(Relaxed) != number);
                });
                task(0);
                // Likewise the end of the scope, which is what orders memory, would sleep at once.
                spin_until(|| running.load(Relaxed) == 0);
            });
        }
    }
}
