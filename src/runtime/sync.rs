//! The locks, atomics and threads of the ordering core, which `interleavings` replaces.

#[cfg(all(test, shuttle))]
pub(super) use super::tests::interleavings::primitives::*;

#[cfg(not(all(test, shuttle)))]
pub(super) use {
    crate::backend::spin_until,
    parking_lot::{Condvar, Mutex, MutexGuard},
    std::{
        sync::{atomic, mpsc},
        thread, thread_local,
    },
};

/// A limit on waiting commands. A model checker's runs are short, so it gets one that they reach.
pub(super) const fn limit(commands: usize) -> usize {
    if cfg!(all(test, shuttle)) { commands.div_ceil(256) + 1 } else { commands }
}

/// Lets other threads get on between two polls. A model checker has no clock.
pub(super) fn pause(time: std::time::Duration) {
    if cfg!(all(test, shuttle)) { thread::yield_now() } else { std::thread::sleep(time) }
}
