//! shuttle's locks, behind the part of parking_lot's interface that the library uses.

pub(crate) use shuttle::{
    sync::{atomic, mpsc},
    thread, thread_local,
};

use shuttle::rand::{Rng, thread_rng};
use std::{
    ops::{Deref, DerefMut},
    time::{Duration, Instant},
};

/// One of the choices that shuttle makes, and can make again.
pub(crate) fn choose(below: usize) -> usize {
    thread_rng().gen_range(0..below)
}

/// Spinning only saves time, so one look is as good as many.
pub(crate) fn spin_until(done: impl Fn() -> bool) -> bool {
    done()
}

#[cfg(feature = "cpu-rayon")]
pub(crate) fn spin_for(_: Duration, done: impl Fn() -> bool) -> bool {
    done()
}

#[derive(Default)]
pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

/// Empty only inside a wait.
pub(crate) struct MutexGuard<'a, T>(Option<shuttle::sync::MutexGuard<'a, T>>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard(Some(self.0.lock().unwrap()))
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap()
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().unwrap()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<T>, goes_on: impl FnMut(&mut T) -> bool) {
        guard.0 = Some(self.0.wait_while(guard.0.take().unwrap(), goes_on).unwrap());
    }

    /// There is no clock, so the time is up either at once or never.
    pub fn wait_while_for<T>(
        &self,
        guard: &mut MutexGuard<T>,
        goes_on: impl FnMut(&mut T) -> bool,
        _: Duration,
    ) {
        if choose(2) == 0 {
            self.wait_while(guard, goes_on);
        }
    }

    pub fn wait_while_until<T>(
        &self,
        guard: &mut MutexGuard<T>,
        goes_on: impl FnMut(&mut T) -> bool,
        _: Instant,
    ) {
        self.wait_while_for(guard, goes_on, Duration::ZERO);
    }
}
