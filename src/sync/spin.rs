//! Polling for a short while before sleeping, since waking a thread is slow.

use std::time::{Duration, Instant};

/// Polls `done` for about as long as a sleep and a wake-up take, and returns its last answer.
pub(crate) fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > Duration::from_micros(50) {
            return false;
        }
        // The thread that we wait for may need this very core.
        std::thread::yield_now();
    }
}

/// As [`spin_until`], for at least `patience`.
#[cfg(feature = "cpu-rayon")]
pub(crate) fn spin_for(patience: Duration, done: impl Fn() -> bool) -> bool {
    /// Some microseconds of polling, before any call to the scheduler.
    const EAGER_POLLS: usize = 128;
    let poll = |_| {
        std::hint::spin_loop();
        done()
    };
    if (0..EAGER_POLLS).any(poll) {
        return true;
    }
    let start = Instant::now();
    while !spin_until(&done) {
        if start.elapsed() > patience {
            return false;
        }
    }
    true
}
