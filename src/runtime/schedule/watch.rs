//! Waking futures when their points are complete, with no help from an executor.
//!
//! One thread polls for all of them. A driver's callbacks would be sooner, but CUDA's stall the
//! stream for 20 microseconds each.

use super::{progress::poll_interval, waits::Awaiting};
use crate::{
    error::Result,
    runtime::{Point, shield},
};
use parking_lot::{Condvar, Mutex};
use std::{
    sync::{Arc, Weak},
    task::Waker,
    thread,
    time::Instant,
};

struct Watched {
    point: Point,
    waker: Weak<Waker>,
}

struct Inbox {
    new: Vec<Watched>,
    has_thread: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { new: Vec::new(), has_thread: false });
static HAS_NEWS: Condvar = Condvar::new();

/// One future's request to be woken. Dropping it cancels that.
#[derive(Default)]
pub(crate) struct Watch {
    waker: Option<Arc<Waker>>,
    awaiting: Option<Awaiting>,
}

impl Watch {
    /// Wakes `waker` once `point` is complete or its device fails. It refuses a host task that
    /// `point` follows.
    pub fn wake_at(&mut self, point: &Point, waker: &Waker) -> Result<()> {
        self.awaiting = Awaiting::announce(point)?;
        let cell = self.waker.insert(Arc::new(waker.clone()));
        let mut inbox = INBOX.lock();
        inbox.new.push(Watched { point: point.clone(), waker: Arc::downgrade(cell) });
        HAS_NEWS.notify_one();
        if !inbox.has_thread {
            inbox.has_thread =
                thread::Builder::new().name("guanaco-watch".into()).spawn(watch).is_ok();
        }
        if !inbox.has_thread {
            drop(inbox);
            waker.wake_by_ref(); // The executor has to do the polling.
        }
        Ok(())
    }
}

fn watch() {
    let (mut watched, mut latest) = (Vec::new(), Instant::now());
    loop {
        let mut inbox = INBOX.lock();
        if inbox.new.is_empty() {
            if watched.is_empty() {
                inbox.has_thread = false;
                return;
            }
            HAS_NEWS.wait_for(&mut inbox, poll_interval(latest));
        }
        if !inbox.new.is_empty() {
            watched.append(&mut inbox.new);
            latest = Instant::now();
        }
        drop(inbox);
        watched.retain(|Watched { point, waker }| {
            let Some(waker) = waker.upgrade() else { return false };
            let is_pending = matches!(point.is_complete(), Ok(false));
            if !is_pending {
                shield(|| waker.wake_by_ref());
            }
            // If the future has gone meanwhile, this runs the waker's destructor.
            shield(|| drop(waker));
            is_pending
        });
    }
}
