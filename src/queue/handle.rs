//! The queue.

use super::{Commands, Event, commands, event::deadline};
use crate::{
    acc::{Acc, AnyAcc, conversions},
    dev::Device,
    error::Result,
    mem::Allocator,
    runtime::{Action, QueueHandle, QueueState, Sink},
};
use std::{fmt, hash::Hash, marker::PhantomData, sync::Arc, time::Duration};

/// Whether submitting waits for the command: [`Blocking`] or [`NonBlocking`].
#[expect(private_bounds, reason = "sealed")]
pub trait QueueKind:
    Sealed + Copy + fmt::Debug + Default + Eq + Hash + Send + Sync + 'static
{
}

pub(crate) trait Sealed {
    const IS_BLOCKING: bool;
}

/// Submitting returns when the command is done, with its fault if it had one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Blocking;

/// Submitting returns at once, unless the device is about a thousand commands behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NonBlocking;

impl QueueKind for Blocking {}
impl QueueKind for NonBlocking {}

impl Sealed for Blocking {
    const IS_BLOCKING: bool = true;
}

impl Sealed for NonBlocking {
    const IS_BLOCKING: bool = false;
}

/// Runs [`Commands`] on one device, in the order of submission.
///
/// Clones are the same queue, and threads may share it. Dropping the last clone neither waits nor
/// cancels anything.
///
/// ```
/// # use guanaco::prelude::*;
/// # let dev = Device::select("")?;
/// let queue = Queue::non_blocking(&dev)?;
/// let (mut x, mut y) = (Buffer::zeros(&dev, 3)?, Buffer::zeros(&dev, 3)?);
/// queue.fill(&mut x, 7)?;
/// queue.copy(&mut y, &x)?;
/// assert_eq!(y.to_vec()?, [7; 3]); // Reading a buffer waits for the commands that write it.
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct Queue<A, K = NonBlocking> {
    handle: Arc<QueueHandle>,
    types: PhantomData<(A, K)>,
}

impl<A: Acc> Queue<A, Blocking> {
    /// A new queue whose commands are done when the call that submits them returns.
    pub fn blocking(device: &Device<A>) -> Result<Self> {
        Self::new(device)
    }
}

impl<A: Acc> Queue<A, NonBlocking> {
    /// A new queue whose commands run while the program goes on.
    pub fn non_blocking(device: &Device<A>) -> Result<Self> {
        Self::new(device)
    }
}

impl<A: Acc, K: QueueKind> Queue<A, K> {
    /// A new queue of the kind that the type names.
    pub fn new(device: &Device<A>) -> Result<Self> {
        QueueHandle::new(device.state(), K::IS_BLOCKING).map(Self::from_handle)
    }

    pub(crate) fn from_handle(handle: QueueHandle) -> Self {
        Self { handle: Arc::new(handle), types: PhantomData }
    }

    pub(crate) fn state(&self) -> &Arc<QueueState> {
        &self.handle.state
    }

    /// The device that runs the commands.
    pub fn device(&self) -> Device<A> {
        Device::from_state(self.state().device().clone())
    }

    conversions! {
        "a queue", Queue<AnyAcc, K>, Queue<B, K>, |own| own.state().device().tag(),
        Queue { handle: own.handle, types: PhantomData }
    }

    /// An allocator that takes memory from a pool, in order with this queue's commands. It suits
    /// temporary buffers: a dropped buffer goes back to the pool, and neither allocating nor
    /// dropping waits for the device.
    pub fn allocator(&self) -> Allocator<'_, A> {
        Allocator::pooled(self.state())
    }

    /// Runs `task` on the host after the earlier commands, and holds later ones until it returns.
    ///
    /// The task may use the library. If it waits for something that follows it, such as its own
    /// queue, it gets an error instead of a deadlock. If it panics, the next [`Queue::wait`] gives
    /// [`HostTaskPanic`](crate::ErrorKind::HostTaskPanic) and the queue goes on.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("")?;
    /// let (queue, (sender, receiver)) = (Queue::non_blocking(&dev)?, std::sync::mpsc::channel());
    /// queue.host_task(move || sender.send("the earlier commands are done").unwrap())?;
    /// queue.wait()?;
    /// assert!(receiver.try_recv().is_ok());
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    #[track_caller]
    pub fn host_task(&self, task: impl FnOnce() + Send + 'static) -> Result<()> {
        self.state().submit(Action::task(task).into())
    }

    /// An event that is complete once the commands submitted so far are done.
    pub fn event(&self) -> Result<Event<A>> {
        Event::record(self.state())
    }

    /// Makes this queue's later commands wait until `event` is complete. The event may be of any
    /// device or tag.
    pub fn wait_for<B: Acc>(&self, event: &Event<B>) -> Result<()> {
        self.state().submit(Action::WaitFor(event.point().clone()).into())
    }

    /// Waits for the commands submitted so far.
    ///
    /// # Errors
    /// The first failure since the last `wait`, such as a kernel's fault or a host task's panic.
    /// It is returned once, and the queue works again.
    pub fn wait(&self) -> Result<()> {
        self.state().wait()
    }

    /// As [`Queue::wait`], but gives `false` if the commands are not done after `timeout`.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        if !self.state().end()?.wait_until(deadline(timeout))? {
            return Ok(false);
        }
        self.state().take_error().map(|()| true)
    }

    /// Whether every command submitted so far is done. It does not wait.
    pub fn is_empty(&self) -> Result<bool> {
        self.state().last().is_complete()
    }
}

impl<A: Acc, K: QueueKind> Commands<A> for Queue<A, K> {}

impl<A: Acc, K: QueueKind> commands::Sealed for Queue<A, K> {
    fn sink(&self) -> &dyn Sink {
        self.state()
    }
}

impl<A, K> Clone for Queue<A, K> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), types: PhantomData }
    }
}

impl<A: Acc, K: QueueKind> fmt::Debug for Queue<A, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Queue");
        fields.field("device", &self.device()).field("blocking", &K::IS_BLOCKING).finish()
    }
}
