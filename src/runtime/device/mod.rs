//! The untyped state of a device, which all handles of that device share.

pub(super) mod context;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod destructors;
mod exit;
pub(super) mod globals;
mod janitor;
mod traffic;
mod vigil;

use super::{
    Action, ContextState, Point, QueueState,
    launch::KernelCache,
    memory::{allocate::Ledger, pool::Pool},
    profile::Meter,
    schedule::{channel::Channel, vitals},
    trace,
};
use crate::{
    backend::{Backend, Generator, Properties, Stream, launch::Function},
    compiler::{Purpose, Source, Target},
    error::{Error, ErrorKind, Result},
};
use globals::Globals;
use janitor::Janitor;
use parking_lot::Mutex;
use std::{
    fmt,
    sync::{
        Arc, Once, Weak,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*},
    },
};

/// How many idle channels a device keeps for later queues.
const IDLE_CHANNELS: usize = 32;

/// A program that makes a queue for each command never fills one, and so escapes a queue's own
/// throttle. It is held back once about this many dropped queues are still at work.
const BUSY_DROPPED_QUEUES: usize = 256;

pub(crate) struct DeviceState {
    this: Weak<Self>,
    id: usize,
    target: Option<Target>,
    purpose: Purpose,
    generator: Option<Generator>,
    generation: AtomicU64,
    queues: Mutex<Vec<Weak<QueueState>>>,
    idle_channels: Mutex<Vec<Channel>>,
    /// Counts the [`DeviceUse`]s, each of which holds a clone.
    uses: Arc<()>,
    is_lost: AtomicBool,
    loss: Mutex<Option<Error>>,
    armed: Once,
    pub(super) globals: Mutex<Weak<Globals>>,
    pub meter: Arc<Meter>,
    pub(super) ledger: Ledger,
    pub(super) pool: Pool,
    pub(super) janitor: Janitor,
    backend: Arc<dyn Backend>,
    context: Arc<ContextState>,
}

/// Held by each buffer, queue and graph of the user's, so that a reset can refuse.
pub(crate) struct DeviceUse {
    _count: Arc<()>,
    _globals: Arc<Globals>,
}

impl DeviceState {
    pub(super) fn new(context: Arc<ContextState>, backend: Arc<dyn Backend>) -> Arc<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let device = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            id: COUNT.fetch_add(1, Relaxed),
            target: backend.target(),
            purpose: match backend.target() {
                Some(_) => Purpose::Device,
                None if backend.is_checked() => Purpose::Checker,
                None => Purpose::Host,
            },
            generator: backend.generator(),
            generation: AtomicU64::new(0),
            queues: Mutex::default(),
            idle_channels: Mutex::default(),
            uses: Arc::default(),
            is_lost: AtomicBool::new(false),
            loss: Mutex::default(),
            armed: Once::new(),
            globals: Mutex::default(),
            meter: Meter::new(describe(context.tag, backend.properties())),
            ledger: Ledger::default(),
            pool: Pool::new(backend.properties().memory_bytes),
            janitor: Janitor::default(),
            backend,
            context,
        });
        exit::register(&device);
        if device.meter.is_on() {
            // The profile is printed at the exit even if the device never gets a queue.
            exit::arm();
        }
        device
    }

    pub(super) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("a borrowed device is alive")
    }

    /// A small number that no other device of the process ever has.
    pub fn id(&self) -> usize {
        self.id
    }

    /// Changes when a reset makes the functions built so far unusable.
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    pub fn properties(&self) -> &Properties {
        vitals::note_call();
        self.backend.properties()
    }

    pub fn generator(&self) -> Option<Generator> {
        self.generator
    }

    /// `None` on the CPU tags.
    pub fn target(&self) -> Option<Target> {
        self.target
    }

    /// What its kernels are lowered for.
    #[inline]
    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    /// The name of its tag.
    pub fn tag(&self) -> &'static str {
        self.context.tag
    }

    pub fn is_host(&self) -> bool {
        self.target.is_none()
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn context(&self) -> &Arc<ContextState> {
        &self.context
    }

    /// Compiles and loads a kernel, by way of the disk cache.
    pub fn build(&self, source: &Source) -> Result<Arc<dyn Function>> {
        let _span =
            trace::enter(|| tracing::debug_span!(target: "guanaco", "build", entry = source.entry));
        self.check()?;
        self.backend.build(source).map_err(|error| self.note(error))
    }

    /// Fails if the device is lost.
    #[inline]
    pub fn check(&self) -> Result<()> {
        vitals::note_call();
        if !self.is_lost.load(Acquire) {
            return Ok(());
        }
        self.loss.lock().clone().map_or(Ok(()), Err)
    }

    /// Passes a driver's error on, and remembers it if it says that the device is lost.
    pub fn note(&self, error: Error) -> Error {
        if error.kind() == ErrorKind::DeviceLost { self.lose(&error) } else { error }
    }

    pub(super) fn lose(&self, cause: &Error) -> Error {
        let mut loss = self.loss.lock();
        self.is_lost.store(true, Release);
        let message = || format!("{self} is lost: {cause}");
        loss.get_or_insert_with(|| Error::new(ErrorKind::DeviceLost, message())).clone()
    }

    pub fn count_use(&self) -> DeviceUse {
        DeviceUse { _count: self.uses.clone(), _globals: self.globals() }
    }

    pub(super) fn take_channel(&self) -> Result<Channel> {
        self.check()?;
        if let Some(idle) = self.idle_channels.lock().pop() {
            return Ok(idle);
        }
        let stream = self.backend.stream().map_err(|error| self.note(error))?;
        Ok(Channel::new(stream))
    }

    /// Takes back a channel that has no work left, to keep for a later queue or to drop.
    pub(super) fn give_back(&self, channel: Channel, is_reusable: bool) {
        let mut idle = self.idle_channels.lock();
        if is_reusable && idle.len() < IDLE_CHANNELS {
            return idle.push(channel);
        }
        drop(idle);
        self.janitor.later(move || drop(channel));
    }

    /// Does something on a stream that no queue has, outside the order, and waits for it.
    pub(super) fn with_stream<R>(&self, body: impl FnOnce(&dyn Stream) -> Result<R>) -> Result<R> {
        let channel = self.take_channel()?;
        let outcome = body(&*channel.stream).map_err(|error| self.note(error));
        // The stream may still be using the caller's memory, so if the wait fails, try once more
        // before calling the device lost.
        let finished = channel.finish().or_else(|_| channel.finish());
        self.give_back(channel, true);
        finished.map_err(|cause| self.lose(&cause)).and(outcome)
    }

    pub(super) fn register(&self, queue: &Arc<QueueState>) {
        self.armed.call_once(exit::arm);
        let mut queues = self.queues.lock();
        queues.push(Arc::downgrade(queue));
        // Pruning only when the list is full keeps the cost for each queue constant.
        if queues.len() == queues.capacity() {
            queues.retain(|known| known.strong_count() > 0);
            let alive = queues.len();
            queues.shrink_to(2 * alive);
            queues.reserve_exact(alive);
            drop(queues);
            if alive > BUSY_DROPPED_QUEUES {
                self.throttle_dropped_queues();
            }
        }
    }

    /// Waits for the older of the dropped queues. It stops at one that a gate holds, which might
    /// never end.
    fn throttle_dropped_queues(&self) {
        let dropped = self.queues().into_iter().rev().filter(|queue| queue.backlog.is_closed());
        for queue in dropped.skip(BUSY_DROPPED_QUEUES / 2) {
            queue.backlog.settle();
            if queue.backlog.is_gated() {
                return;
            }
        }
    }

    /// The user's queues, also those that are dropped but still at work.
    pub(super) fn queues(&self) -> Vec<Arc<QueueState>> {
        self.queues.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Waits for what all queues have now, and returns the failure of the first that has one.
    pub fn wait(&self) -> Result<()> {
        self.wait_for_queues()?.iter().try_for_each(|queue| queue.take_error())
    }

    /// As [`Self::wait`], but leaves each failure with its queue.
    pub fn wait_for_queues(&self) -> Result<Vec<Arc<QueueState>>> {
        let queues = self.queues();
        let ends: Vec<Point> = queues.iter().map(QueueState::end).collect::<Result<_>>()?;
        ends.iter().try_for_each(Point::wait)?;
        self.check().map(|()| queues)
    }

    pub fn wait_for(&self, point: &Point) -> Result<()> {
        self.check()?;
        let queues = self.queues();
        let mut open = queues.iter().filter(|queue| !queue.backlog.is_closed());
        open.try_for_each(|queue| {
            queue.enqueue(Action::WaitFor(point.clone()).into())?;
            queue.drain_if_closed();
            Ok(())
        })
    }

    /// Frees the memory of dropped buffers and of the pools. For that it waits for the device's
    /// work.
    pub fn reclaim(&self) -> Result<()> {
        self.queues().iter().for_each(|queue| queue.settle());
        self.janitor.catch_up();
        self.pool.clear();
        self.backend.trim().map_err(|error| self.note(error))
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.check()?;
        self.backend.free_bytes().map_err(|error| self.note(error))
    }

    pub fn reset(&self) -> Result<()> {
        let alive = Arc::strong_count(&self.uses) - 1;
        if alive > 0 {
            let message = format!(
                "cannot reset {self} while {alive} of its buffers, queues and graphs are alive; \
                 drop them first"
            );
            return Err(Error::new(ErrorKind::Busy, message));
        }
        self.queues().iter().for_each(|queue| queue.settle());
        if self.queues().iter().any(|queue| !queue.last().is_retired()) {
            let message = format!(
                "cannot reset {self} while a dropped queue waits for a host task or an event; \
                 call `Device::wait` first"
            );
            return Err(Error::new(ErrorKind::Busy, message));
        }
        self.meter.release();
        self.globals().clear();
        self.janitor.catch_up();
        self.pool.clear();
        drop(std::mem::take(&mut *self.idle_channels.lock()));
        self.backend.reset().map_err(|cause| {
            Error::new(self.note(cause.clone()).kind(), format!("cannot reset {self}: {cause}"))
        })?;
        self.generation.fetch_add(1, Release);
        *self.loss.lock() = None;
        self.is_lost.store(false, Release);
        Ok(())
    }
}

impl Drop for DeviceState {
    fn drop(&mut self) {
        self.meter.release();
        if !self.is_host() {
            KernelCache::forget_device(self.id);
        }
    }
}

fn describe(tag: &str, properties: &Properties) -> String {
    format!("the {tag} device \"{}\"", properties.name)
}

impl fmt::Display for DeviceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self.context.tag, self.properties()))
    }
}

#[cfg(test)]
mod tests {
    use crate::runtime::{ContextState, QueueHandle};

    #[test]
    fn the_list_of_queues_keeps_none_alive_and_is_pruned() {
        let device = ContextState::new("", vec![crate::backend::cpu::serial()]).devices().remove(0);
        drop([(); 10].map(|()| QueueHandle::new(&device, false).unwrap()));
        assert_eq!(device.queues().len(), 0);
        (0..100).for_each(|_| drop(QueueHandle::new(&device, false).unwrap()));
        assert!(device.queues.lock().len() < 4);
    }
}
