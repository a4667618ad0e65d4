//! Moving regions between the ranks of an MPI job. It needs the Cargo feature `mpi`.
//!
//! A [`Link`] joins a queue to a communicator. Its messages are ordered with the queue's commands,
//! and pass through pinned host memory, so MPI need not know about GPUs. Only the thread that calls
//! a link calls MPI. The library has threads of its own, so ask for at least
//! [`Threading::Funneled`](rsmpi::Threading::Funneled).

mod calls;
mod exchange;
mod reduce;
mod staging;
mod wire;

/// The `mpi` crate, in the version that guanaco uses.
pub use ::mpi as rsmpi;
pub use exchange::Exchange;

use crate::{
    acc::Acc,
    dev::Device,
    error::Result,
    kernel::Element,
    mem::Region,
    platform::Platform,
    queue::{NonBlocking, Queue, QueueKind},
};
use calls::enter;
use rsmpi::{Rank, Tag, topology::SimpleCommunicator, traits::Communicator};
use staging::Staging;
use std::{fmt, mem::ManuallyDrop};

impl<A: Acc> Platform<A> {
    /// This rank's device: the ranks on one node take its devices in turn.
    ///
    /// Every rank of the communicator must call it.
    pub fn device_for_rank(&self, communicator: &impl Communicator) -> Result<Device<A>> {
        let _turn = enter()?;
        let rank_on_node = calls::ranks_on_node(communicator)?.rank();
        self.device(rank_on_node as usize % self.devices().len())
    }
}

/// Sends and receives regions of any strides, in the order of a queue.
///
/// A message is read after the queue's earlier commands, and written before its later ones. The two
/// ends may use different back ends. A fault travels with the data: a region that is received from
/// a poisoned one is poisoned too, and no rank is left waiting.
///
/// ```
/// use guanaco::mpi::{Link, rsmpi::{self, Threading, traits::Communicator}};
/// use guanaco::prelude::*;
///
/// let (universe, _) = rsmpi::initialize_with_threading(Threading::Funneled).unwrap();
/// let world = universe.world();
/// let dev = Platform::<CpuSerial>::new()?.device_for_rank(&world)?;
/// let mut link = Link::new(&Queue::non_blocking(&dev)?, &world)?;
///
/// let mut count = Buffer::from_slice(&dev, &[1])?;
/// link.all_reduce(op::Sum, &mut count)?;
/// assert_eq!(count.to_vec()?, [world.size()]);
/// # Ok::<(), guanaco::Error>(())
/// ```
pub struct Link<A, K = NonBlocking> {
    queue: Queue<A, K>,
    /// A duplicate, so that the program's own messages never meet the link's.
    communicator: ManuallyDrop<SimpleCommunicator>,
    staging: Staging<A>,
}

impl<A: Acc, K: QueueKind> Link<A, K> {
    /// Joins a queue to a communicator. Every rank of the communicator must call it, and drop
    /// its links in the same order.
    ///
    /// # Errors
    /// Here and in each other call, [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if MPI
    /// is not running or its level of threading forbids this thread, and
    /// [`Busy`](crate::ErrorKind::Busy) if that level allows only one call at a time and another is
    /// running.
    pub fn new(queue: &Queue<A, K>, communicator: &impl Communicator) -> Result<Self> {
        let _turn = enter()?;
        Ok(Self {
            queue: queue.clone(),
            communicator: ManuallyDrop::new(calls::duplicate(communicator)?),
            staging: Staging::new(queue.device()),
        })
    }

    /// Runs `body`, which sends and receives messages, and then waits until its sends are complete.
    /// Within `body`, a send does not wait for its receiver.
    ///
    /// Ranks that all send first and then receive cannot deadlock. Commands that `body` submits
    /// between the two run while the messages travel.
    ///
    /// # Errors
    /// The error of `body`. Other ranks may then wait for ever, so end the job with `abort`.
    pub fn exchange<R>(
        &mut self,
        body: impl FnOnce(&mut Exchange<'_, A, K>) -> Result<R>,
    ) -> Result<R> {
        drop(enter()?);
        let mut exchange = Exchange::new(self);
        let value = body(&mut exchange)?;
        exchange.finish().map(|()| value)
    }

    /// An [`exchange`](Self::exchange) of one [`Exchange::send`]. It may wait for the receiver.
    pub fn send<T: Element, const D: usize>(
        &mut self,
        region: &Region<T, A, D>,
        to: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        self.exchange(|exchange| exchange.send(region, to, tag))
    }

    /// An [`exchange`](Self::exchange) of one [`Exchange::receive`].
    pub fn receive<T: Element, const D: usize>(
        &mut self,
        region: &mut Region<T, A, D>,
        from: impl Into<Option<Rank>>,
        tag: Tag,
    ) -> Result<()> {
        self.exchange(|exchange| exchange.receive(region, from, tag))
    }
}

impl<A, K> Drop for Link<A, K> {
    fn drop(&mut self) {
        if let Ok(_turn) = enter() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.communicator) }
        }
    }
}

impl<A: Acc, K: QueueKind> fmt::Debug for Link<A, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("queue", &self.queue).finish_non_exhaustive()
    }
}
