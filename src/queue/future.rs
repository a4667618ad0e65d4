//! Awaiting events and queues.

use super::{Event, Queue, QueueKind};
use crate::{
    acc::Acc,
    error::Result,
    runtime::{Point, QueueState, Watch},
};
use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

/// What `event.await` and `(&queue).await` wait on. It works under any executor, and gives what
/// [`Event::wait`] or [`Queue::wait`] would.
#[must_use = "a future does nothing unless it is awaited"]
pub struct Completion {
    point: Result<Point>,
    /// The queue whose failure is to be reported.
    queue: Option<Arc<QueueState>>,
    watch: Watch,
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let Self { point, queue, watch } = self.get_mut();
        let point = point.as_ref().map_err(Clone::clone)?;
        if point.is_complete()? {
            return Poll::Ready(queue.as_ref().map_or(Ok(()), |queue| queue.take_error()));
        }
        watch.wake_at(point, context.waker())?;
        Poll::Pending
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completion").finish_non_exhaustive()
    }
}

impl<A: Acc> IntoFuture for Event<A> {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { point: Ok(self.point().clone()), queue: None, watch: Watch::default() }
    }
}

impl<A: Acc, K: QueueKind> IntoFuture for &Queue<A, K> {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        let queue = self.state();
        Completion { point: queue.end(), queue: Some(queue.clone()), watch: Watch::default() }
    }
}
