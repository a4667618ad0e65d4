//! What host tasks wait for, and refusing a wait that could never end.

use super::order::{self, Order, current_task, depend};
use crate::compiler::id_map::IdMap;
use crate::{
    error::{Error, Result},
    runtime::Point,
};
use std::sync::Arc;

/// A future that a host task has polled. Unlike a blocking wait, the task may give it up.
#[derive(Clone, PartialEq)]
pub(super) struct Await {
    task: Point,
    awaited: Point,
}

/// Keeps an [`Await`] known to the order.
pub(super) struct Awaiting(Await);

impl Awaiting {
    /// `None` outside a host task. It refuses if `point` follows that task.
    pub fn announce(point: &Point) -> Result<Option<Self>> {
        let Some(task) = current_task() else { return Ok(None) };
        let (mut order, wait) = (order::lock(), Await { task, awaited: point.clone() });
        order.refuse_deadlock(&wait.task, vec![point.clone()])?;
        order.awaits.push(wait.clone());
        Ok(Some(Self(wait)))
    }
}

impl Drop for Awaiting {
    fn drop(&mut self) {
        let awaits = &mut order::lock().awaits;
        if let Some(position) = awaits.iter().position(|wait| *wait == self.0) {
            awaits.swap_remove(position);
        }
    }
}

/// Notes that this thread is about to wait for `point`, or refuses if that could never end.
pub(super) fn announce_wait(point: &Point) -> Result<()> {
    let Some(task) = current_task() else { return Ok(()) };
    let mut order = order::lock();
    order.refuse_deadlock(&task, vec![point.clone()])?;
    order.note_wait(&task, point);
    Ok(())
}

/// Refuses a wait for `point` that only its time-out could end. Unlike [`announce_wait`], it does
/// not note the wait: one with a time-out cannot be part of another's deadlock.
pub(super) fn refuse_futile_wait(point: &Point) -> Result<()> {
    current_task().map_or(Ok(()), |task| order::lock().refuse_deadlock(&task, vec![point.clone()]))
}

impl Order {
    /// `pending` and all that it follows, as the last unretired point of each timeline.
    pub(super) fn with_ancestors(&mut self, mut pending: Vec<Point>) -> Vec<Point> {
        let (mut ends, mut positions) = (Vec::<Point>::new(), IdMap::default());
        while let Some(point) = pending.pop() {
            if point.is_retired() {
                continue;
            }
            let timeline = &point.timeline;
            let position = *positions.get_or_insert_with(Arc::as_ptr(timeline), || {
                ends.push(timeline.at(timeline.retired()));
                ends.len() - 1
            });
            let searched = &mut ends[position].ticket;
            let new = *searched + 1..=point.ticket;
            *searched = point.ticket.max(*searched);
            let is_new = |task: &Point| task.is_on(timeline) && new.contains(&task.ticket);
            let awaits = self.awaits.iter().filter(|wait| is_new(&wait.task));
            pending.extend(awaits.map(|wait| wait.awaited.clone()));
            for ticket in new {
                pending.extend(self.entry(timeline, ticket).iter().flat_map(|e| e.after.clone()));
            }
        }
        ends
    }

    /// Refuses if any of `pending` follows the running host task `task`, however indirectly.
    pub(super) fn refuse_deadlock(&mut self, task: &Point, pending: Vec<Point>) -> Result<()> {
        if self.with_ancestors(pending).iter().any(|end| end.includes(task)) {
            return Err(Error::invalid(
                "a host task cannot wait for its own queue, or for anything that follows the \
                 task: that would never end; wait outside the task, or use another queue",
            ));
        }
        Ok(())
    }

    /// Notes that a running task waits for `point`, so that [`Order::refuse_deadlock`] can follow
    /// that edge too.
    pub(super) fn note_wait(&mut self, task: &Point, point: &Point) {
        if let Some(entry) = self.entry(&task.timeline, task.ticket) {
            entry.after.retain(|earlier| !earlier.is_retired());
            depend(&mut entry.after, point);
        }
    }
}
