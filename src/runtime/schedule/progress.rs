//! Learning from fences how far a queue's device has got.

use super::order;
use crate::{
    backend::Fence,
    error::Result,
    runtime::{Point, QueueState},
    sync::{Mutex, limit},
};
use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

/// The most commands of one queue that a driver has at a time.
pub(super) const WINDOW: u64 = limit(1024) as u64;

/// A fence is added after this many commands, so that they are retired even if nobody waits.
const FENCE_EVERY: u64 = limit(128) as u64;

/// Fences that are not known to be done, in order, each with the last ticket before it.
#[derive(Default)]
pub(super) struct Fences(Mutex<VecDeque<(u64, Arc<dyn Fence>)>>);

/// How long to sleep between polls that began at `start`, so as to be late by an eighth at most.
pub(in crate::runtime) fn poll_interval(start: Instant) -> Duration {
    (start.elapsed() / 8).clamp(Duration::from_micros(10), Duration::from_millis(1))
}

impl QueueState {
    /// The first fence at or after an issued ticket, and the last ticket before that fence.
    fn fence_after(&self, ticket: u64) -> Result<(u64, Arc<dyn Fence>)> {
        let mut fences = self.fences.0.lock();
        if let Some(found) = fences.get(fences.partition_point(|(before, _)| *before < ticket)) {
            return Ok(found.clone());
        }
        let new = (self.timeline.issued(), self.channel().fence(false)?);
        fences.push_back(new.clone());
        Ok(new)
    }

    /// Records the timed fence of the event that has the turn.
    pub(super) fn mark(&self, ticket: u64) -> Result<Arc<dyn Fence>> {
        let mut fences = self.fences.0.lock();
        let fence = self.channel().fence(true)?;
        if !self.device.is_host() {
            fences.push_back((ticket, fence.clone()));
        }
        Ok(fence)
    }

    /// Makes the stream wait for an issued point of another queue of the device.
    pub(super) fn follow(&self, point: &Point) -> Result<()> {
        match point.timeline.queue.upgrade() {
            Some(other) if !point.is_retired() => {
                self.stream().wait_for(&*other.fence_after(point.ticket)?.1)
            }
            _ => Ok(()),
        }
    }

    fn retire(&self, ticket: u64) {
        order::retire(&self.timeline, ticket);
        let mut fences = self.fences.0.lock();
        let done = fences.partition_point(|(before, _)| *before <= self.timeline.retired());
        fences.drain(..done);
    }

    /// Whether a command is done, without waiting.
    pub(super) fn poll(&self, ticket: u64) -> Result<bool> {
        self.device.check()?;
        // A command that the host carries out is retired before it counts as issued.
        let is_issued = self.timeline.issued() >= ticket;
        if self.timeline.retired() >= ticket {
            return Ok(true);
        }
        if !is_issued {
            return Ok(false);
        }
        let (before, fence) = self.fence_after(ticket).map_err(|error| self.device.note(error))?;
        let is_done = fence.is_done().map_err(|error| self.device.note(error))?;
        if is_done {
            self.retire(before);
        }
        Ok(is_done)
    }

    /// Waits for an issued command and retires it. Only a lost device makes this fail.
    pub(in crate::runtime) fn complete(&self, ticket: u64) -> Result<()> {
        if self.timeline.retired() < ticket {
            let done = self.wait_for_device(ticket).unwrap_or_else(|error| {
                self.device.note(error);
                self.finish_without_fence(ticket);
                ticket
            });
            self.retire(done);
        }
        self.device.check()
    }

    /// Waits for an issued command, and returns the last ticket that is then known to be done.
    fn wait_for_device(&self, ticket: u64) -> Result<u64> {
        if ticket == self.timeline.issued() && self.channel().finishes_quickly() {
            return self.stream().finish().map(|()| ticket);
        }
        let (before, fence) = self.fence_after(ticket)?;
        fence.wait().map(|()| before)
    }

    /// Waits for the whole stream after a fence has failed, and else declares the device lost.
    /// `complete` may not simply give up, because its callers go on to free memory and end borrows.
    fn finish_without_fence(&self, ticket: u64) {
        let _no_other_fence = self.fences.0.lock();
        let finished = self.device.check().and_then(|()| self.channel().finish());
        drop(_no_other_fence);
        if let Err(cause) = finished {
            let lost = self.device.lose(&cause);
            let mut order = order::lock();
            for unfinished in self.timeline.retired() + 1..=ticket {
                order.fail(&self.timeline, unfinished, lost.clone());
            }
        }
    }

    /// Keeps the commands in the driver within the window, before `ticket` joins them.
    pub(super) fn make_room(&self, ticket: u64) -> Result<()> {
        if ticket.is_multiple_of(FENCE_EVERY) && self.timeline.retired() + 1 < ticket {
            // The fence and the polls only save time later, so a command is not refused if they
            // fail.
            self.fence_after(ticket - 1).ok();
            while self.timeline.retired() + FENCE_EVERY < ticket
                && self.poll(self.timeline.retired() + 1).unwrap_or(false)
            {}
        }
        if self.timeline.retired() + WINDOW < ticket {
            self.complete(ticket - WINDOW)
        } else {
            Ok(())
        }
    }

    /// Waits for all work that does not wait for the user's own code.
    pub(in crate::runtime) fn settle(&self) {
        self.backlog.settle();
        self.complete(self.timeline.issued()).ok(); // A lost device has nothing left to wait for.
    }
}
