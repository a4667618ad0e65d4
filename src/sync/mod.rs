//! Locks, atomics and threads, which the model checker replaces in `runtime/tests/interleavings`.

#[cfg(all(test, shuttle))]
mod model;
#[cfg(not(all(test, shuttle)))]
mod spin;

#[cfg(all(test, shuttle))]
pub(crate) use model::*;

#[cfg(not(all(test, shuttle)))]
pub(crate) use {
    parking_lot::{Condvar, Mutex, MutexGuard},
    spin::*,
    std::{
        sync::{atomic, mpsc},
        thread, thread_local,
    },
};

/// A limit on waiting commands. Under the model checker it is small enough for short runs to reach.
pub(crate) const fn limit(commands: usize) -> usize {
    if cfg!(all(test, shuttle)) { commands.div_ceil(256) + 1 } else { commands }
}

/// Lets other threads get on between two polls. A model checker has no clock.
pub(crate) fn pause(time: std::time::Duration) {
    if cfg!(all(test, shuttle)) { thread::yield_now() } else { std::thread::sleep(time) }
}
