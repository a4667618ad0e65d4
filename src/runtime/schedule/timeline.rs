//! The numbered commands of one queue, and how far they have got.

use super::{
    order::{self, Guarded, Log},
    vitals::{self, Vitals},
    waits,
};
use crate::{
    error::Result,
    runtime::QueueState,
    sync::{
        Condvar, Mutex,
        atomic::{AtomicU64, Ordering::*},
        spin_until,
    },
};
use std::{
    sync::{Arc, Weak, atomic::AtomicUsize},
    time::Instant,
};

/// Commands get the tickets 1, 2, 3 and so on, and are issued and retired in that order.
///
/// This outlives its queue for as long as allocations and events refer to it, so it holds nothing
/// of a driver.
pub(crate) struct Timeline {
    /// The order in which timelines were made. Lists of points are sorted by it.
    pub(in crate::runtime) number: usize,
    /// Alive at least until every command is retired.
    pub(in crate::runtime) queue: Weak<QueueState>,
    /// The id of the queue's device.
    pub(in crate::runtime) device: Option<usize>,
    pub(super) log: Guarded<Log>,
    pub(in crate::runtime) vitals: Vitals,
    issued: AtomicU64,
    retired: AtomicU64,
    /// The lowest ticket that a sleeping thread waits for. It changes only under the lock `sleep`.
    alarm: AtomicU64,
    sleep: Mutex<()>,
    wake: Condvar,
}

impl Timeline {
    pub(in crate::runtime) fn new(
        queue: Weak<QueueState>,
        device: Option<usize>,
        log: Log,
    ) -> Arc<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Arc::new(Self {
            number: COUNT.fetch_add(1, Relaxed),
            queue,
            device,
            log: Guarded::new(log),
            vitals: Vitals::default(),
            issued: AtomicU64::new(0),
            retired: AtomicU64::new(0),
            alarm: AtomicU64::new(u64::MAX),
            sleep: Mutex::new(()),
            wake: Condvar::new(),
        })
    }

    pub(in crate::runtime) fn at(self: &Arc<Self>, ticket: u64) -> Point {
        Point { timeline: self.clone(), ticket }
    }

    /// The last command that has been given to the driver. The next one has the turn.
    pub(in crate::runtime) fn issued(&self) -> u64 {
        self.issued.load(SeqCst)
    }

    /// The last command that is known to be done.
    pub(in crate::runtime) fn retired(&self) -> u64 {
        self.retired.load(Acquire)
    }

    pub(super) fn set_retired(&self, ticket: u64) {
        self.retired.store(ticket, Release);
    }

    pub(super) fn set_issued(&self, ticket: u64) {
        // With `SeqCst` on both sides, either a sleeper sees this ticket or we see its alarm, so no
        // wake-up is lost.
        self.issued.store(ticket, SeqCst);
        if self.alarm.load(SeqCst) <= ticket {
            let sleep = self.sleep.lock();
            self.alarm.store(u64::MAX, SeqCst);
            drop(sleep);
            self.wake.notify_all();
        }
    }

    /// Returns `false` if the deadline came first.
    pub(super) fn wait_issued(&self, ticket: u64, deadline: Option<Instant>) -> bool {
        if spin_until(|| self.issued() >= ticket) {
            return true;
        }
        let mut sleep = self.sleep.lock();
        let is_early = |_: &mut ()| {
            self.alarm.fetch_min(ticket, SeqCst);
            self.issued() < ticket
        };
        match deadline {
            Some(deadline) => _ = self.wake.wait_while_until(&mut sleep, is_early, deadline),
            None => self.wake.wait_while(&mut sleep, is_early),
        }
        self.issued() >= ticket
    }
}

/// The end of one command, and so of all before it on its timeline.
#[derive(Clone)]
pub(crate) struct Point {
    pub(in crate::runtime) timeline: Arc<Timeline>,
    pub(in crate::runtime) ticket: u64,
}

impl PartialEq for Point {
    fn eq(&self, other: &Self) -> bool {
        self.is_on(&other.timeline) && self.ticket == other.ticket
    }
}

impl Point {
    /// Whether `other` is this point, or an earlier one of its timeline.
    pub(in crate::runtime) fn includes(&self, other: &Self) -> bool {
        self.is_on(&other.timeline) && self.ticket >= other.ticket
    }

    pub(in crate::runtime) fn is_on(&self, timeline: &Arc<Timeline>) -> bool {
        Arc::ptr_eq(&self.timeline, timeline)
    }

    pub(super) fn is_issued(&self) -> bool {
        self.timeline.issued() >= self.ticket
    }

    pub(in crate::runtime) fn is_retired(&self) -> bool {
        self.timeline.retired() >= self.ticket
    }

    /// Asks the driver, without waiting.
    pub fn is_complete(&self) -> Result<bool> {
        vitals::note_call();
        match self.timeline.queue.upgrade() {
            Some(queue) => queue.poll(self.ticket),
            None => Ok(self.is_issued()),
        }
    }

    /// Waits on behalf of the user, and refuses if that could never end.
    pub fn wait(&self) -> Result<()> {
        if !self.is_retired() {
            waits::announce_wait(self)?;
        }
        self.complete()
    }

    /// Waits. The point is retired afterwards, even if the device is lost.
    pub(in crate::runtime) fn complete(&self) -> Result<()> {
        self.timeline.wait_issued(self.ticket, None);
        self.timeline.queue.upgrade().map_or(Ok(()), |queue| queue.complete(self.ticket))
    }

    /// Waits, and returns `false` if the deadline came first.
    pub fn wait_until(&self, deadline: Instant) -> Result<bool> {
        waits::refuse_futile_wait(self)?;
        let is_complete = self.poll_until(deadline)?;
        if !is_complete {
            self.timeline.vitals.time_out(self.ticket);
        }
        Ok(is_complete)
    }

    fn poll_until(&self, deadline: Instant) -> Result<bool> {
        if !self.timeline.wait_issued(self.ticket, Some(deadline)) {
            return Ok(false);
        }
        // No driver can wait with a time-out, so poll.
        let start = Instant::now();
        while !self.is_complete()? {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return Ok(false);
            };
            std::thread::sleep(super::progress::poll_interval(start).min(left));
        }
        Ok(true)
    }

    /// A point of no queue, which [`Point::trigger`] completes.
    pub fn untriggered() -> Self {
        Timeline::new(Weak::new(), None, Log::with_one_command()).at(1)
    }

    pub fn trigger(&self) {
        order::finish(&self.timeline, self.ticket, None);
    }
}
