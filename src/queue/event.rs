//! Points in a queue's work.

use crate::{
    acc::{Acc, AnyAcc, CpuSerial, conversions},
    backend::Fence,
    dev::Device,
    error::{Error, Result},
    runtime::{Action, DeviceState, Point, QueueState, Sink},
};
use std::{
    fmt,
    marker::PhantomData,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

/// The end of a time-out. One that is too long for an `Instant` counts as thirty years.
pub(super) fn deadline(timeout: Duration) -> Instant {
    Instant::now() + timeout.min(Duration::from_secs(1 << 30))
}

/// One fixed point in the work of a queue, to wait for or to time. Get it from [`Queue::event`](crate::Queue::event).
///
/// An event says when work is done, not whether it went well: faults come from
/// [`Queue::wait`](crate::Queue::wait), and from reading the buffers that they poisoned.
///
/// ```
/// # use guanaco::prelude::*;
/// # let dev = Device::select("")?;
/// let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 1000)?);
/// let start = queue.event()?;
/// queue.fill(&mut x, 1.0_f32)?;
/// let end = queue.event()?;
/// println!("the fill took {:?}", end.duration_since(&start)?);
/// assert!(end.is_complete()?);
/// # Ok::<(), guanaco::Error>(())
/// ```
#[derive(Clone)]
pub struct Event<A> {
    point: Point,
    /// `None` for the event of a [`Trigger`].
    device: Option<Arc<DeviceState>>,
    fence: Arc<OnceLock<Arc<dyn Fence>>>,
    tag: PhantomData<A>,
}

impl<A: Acc> Event<A> {
    pub(super) fn record(queue: &Arc<QueueState>) -> Result<Self> {
        let fence = Arc::default();
        let point = queue.submit_point(Action::Mark(Arc::clone(&fence)))?;
        Ok(Self { point, device: Some(queue.device().clone()), fence, tag: PhantomData })
    }

    pub(crate) fn point(&self) -> &Point {
        &self.point
    }

    /// The driver's own event. If the queue has not issued it to the driver yet, this waits.
    pub(crate) fn fence(&self) -> Result<&dyn Fence> {
        if self.fence.get().is_none() {
            self.wait()?;
        }
        self.fence.get().map(|fence| &**fence).ok_or_else(|| {
            Error::invalid("no device recorded this event: it is a trigger's, or its queue failed")
        })
    }

    fn tag(&self) -> &'static str {
        self.device.as_ref().map_or(CpuSerial::NAME, |device| device.tag())
    }

    conversions! {
        "an event", Event<AnyAcc>, Event<B>, |own| own.tag(),
        Event { point: own.point, device: own.device, fence: own.fence, tag: PhantomData }
    }

    /// Whether the work before the event is done. It does not wait.
    pub fn is_complete(&self) -> Result<bool> {
        self.point.is_complete()
    }

    /// Waits until the event is complete.
    pub fn wait(&self) -> Result<()> {
        self.point.wait()
    }

    /// As [`Event::wait`], but gives `false` if the event is not complete after `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.point.wait_until(deadline(timeout))
    }

    /// Waits for both events, and gives the time from `earlier` to this one by the device's
    /// clock. It is zero if `earlier` came later.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless queues of one device
    /// recorded both.
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        let device = match (&self.device, &earlier.device) {
            (Some(own), Some(other)) if own.id() == other.id() => own,
            _ => {
                let message = "only events from the queues of one device share a clock";
                return Err(Error::invalid(message));
            }
        };
        earlier.wait()?;
        self.wait()?;
        self.fence()?.since(earlier.fence()?).map_err(|error| device.note(error))
    }
}

impl<A: Acc> fmt::Debug for Event<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("tag", &self.tag()).finish_non_exhaustive()
    }
}

impl<A: Acc> Device<A> {
    /// Makes the later commands of all the device's existing queues wait until `event` is complete.
    /// The event may be of any device or tag. This call itself does not wait.
    pub fn wait_for<B: Acc>(&self, event: &Event<B>) -> Result<()> {
        self.state().wait_for(&event.point)
    }
}

/// An event that the host completes. Dropping it completes it too, so no queue is left stuck.
///
/// ```
/// # use guanaco::{Trigger, prelude::*};
/// # for_each_device!(|dev| {
/// let (queue, trigger) = (Queue::non_blocking(&dev)?, Trigger::new());
/// queue.wait_for(&trigger.event())?;
/// assert!(!queue.is_empty()?);
/// trigger.fire();
/// queue.wait()?;
/// # Ok(()) }).unwrap();
/// ```
#[derive(Debug)]
#[must_use = "a trigger fires when it is dropped"]
pub struct Trigger(Event<CpuSerial>);

impl Trigger {
    /// A trigger that has not fired.
    pub fn new() -> Self {
        let point = Point::untriggered();
        Self(Event { point, device: None, fence: Arc::default(), tag: PhantomData })
    }

    /// The event, which queues and devices of every tag can wait for.
    pub fn event(&self) -> Event<CpuSerial> {
        self.0.clone()
    }

    /// Completes the event.
    pub fn fire(self) {}
}

impl Default for Trigger {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.0.point.trigger();
    }
}
