//! How long each thread has been compiling, for profiles.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

thread_local!(static TOTAL: Cell<Duration> = const { Cell::new(Duration::ZERO) });

pub fn total() -> Duration {
    TOTAL.get()
}

/// Adds the time until it is dropped to the thread's total. One inside another counts once.
pub struct Lap {
    before: Duration,
    start: Instant,
}

impl Lap {
    pub fn start() -> Self {
        Self { before: total(), start: Instant::now() }
    }
}

impl Drop for Lap {
    fn drop(&mut self) {
        TOTAL.set(self.before + self.start.elapsed());
    }
}
