//! Submitting commands, and issuing them to the driver.

use super::{
    backlog::{Backlog, HeldCommand},
    channel::Channel,
    journal::run_printing,
    order::{self, Caller, Log},
    progress::Fences,
    temporaries::Temporaries,
    timeline::Timeline,
};
use crate::{
    backend::{AllocRequest, Bindings, STACK_BYTES, Stream},
    compiler::abi::Record,
    error::{Error, ErrorKind, Result},
    runtime::{
        Access, Action, Allocation, Command, Contents, DeviceState, DeviceUse, Point, Sink, trace,
    },
    sync::thread,
};
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// A queue, for as long as it has a handle or unfinished commands.
pub(crate) struct QueueState {
    pub(in crate::runtime) device: Arc<DeviceState>,
    pub(in crate::runtime) timeline: Arc<Timeline>,
    pub(in crate::runtime) backlog: Backlog,
    pub(super) fences: Fences,
    /// `None` only while the queue is dropped.
    channel: Option<Channel>,
    pub(in crate::runtime) blocking: bool,
    /// Other code has the native stream, so it may hold work that has no ticket.
    is_shared: AtomicBool,
    /// Idle allocations for [`QueueState::with_result`].
    pub(super) results: Mutex<Vec<Arc<Allocation>>>,
    temporaries: Temporaries,
}

/// The user's hold on a queue. Dropping it lets the queue finish in the background.
pub(crate) struct QueueHandle {
    pub state: Arc<QueueState>,
    _counted: DeviceUse,
}

impl QueueHandle {
    pub fn new(device: &Arc<DeviceState>, blocking: bool) -> Result<Self> {
        Ok(Self::over(device, device.take_channel()?, blocking))
    }

    /// A queue on a stream that other code made.
    pub fn import(device: &Arc<DeviceState>, stream: Box<dyn Stream>, blocking: bool) -> Self {
        let handle = Self::over(device, Channel::new(stream), blocking);
        handle.state.is_shared.store(true, Relaxed);
        handle
    }

    fn over(device: &Arc<DeviceState>, channel: Channel, blocking: bool) -> Self {
        let state = QueueState::new(device, channel, blocking, Log::new(false));
        device.register(&state);
        Self { state, _counted: device.count_use() }
    }
}

impl Drop for QueueHandle {
    fn drop(&mut self) {
        self.state.backlog.close();
        self.state.drain_if_closed();
    }
}

impl Sink for Arc<QueueState> {
    fn device(&self) -> &Arc<DeviceState> {
        &self.device
    }

    fn submit(&self, command: Command) -> Result<()> {
        self.device.check()?;
        if self.blocking {
            return self.run(command).and_then(|_| self.take_error());
        }
        self.enqueue(command).map(|_| self.backlog.throttle())
    }

    fn allocate_temporary(&self, request: AllocRequest) -> Result<Arc<Allocation>> {
        let Some(temporary) = self.temporaries.take(&request) else {
            return self.allocate(request, Contents::Unread);
        };
        // The commands that used it before may leave it poisoned.
        let memory = smallvec![(temporary.clone(), Access::Overwrite)];
        self.enqueue(Command { memory, action: Action::Nothing })?;
        Ok(temporary)
    }

    fn release_temporary(&self, request: AllocRequest, temporary: Weak<Allocation>) {
        self.temporaries.put(request, temporary);
    }
}

impl QueueState {
    fn new(device: &Arc<DeviceState>, channel: Channel, blocking: bool, log: Log) -> Arc<Self> {
        Arc::new_cyclic(|queue| Self {
            device: device.clone(),
            timeline: Timeline::new(queue.clone(), Some(device.id()), log),
            backlog: Backlog::default(),
            fences: Fences::default(),
            channel: Some(channel),
            blocking,
            is_shared: AtomicBool::new(false),
            results: Mutex::default(),
            temporaries: Temporaries::default(),
        })
    }

    /// A blocking queue for one transfer of the library's own. A queue that all transfers shared
    /// would make one wait for whatever holds up another.
    pub fn for_transfer(device: &Arc<DeviceState>) -> Result<Arc<Self>> {
        Ok(Self::new(device, device.take_channel()?, true, Log::new(true)))
    }

    pub(in crate::runtime) fn channel(&self) -> &Channel {
        self.channel.as_ref().expect("only `drop` takes the channel")
    }

    pub(in crate::runtime) fn stream(&self) -> &dyn Stream {
        &*self.channel().stream
    }

    /// The native stream, once it has every command submitted so far.
    pub fn share_stream(&self) -> Result<&dyn Stream> {
        let last = self.last();
        if !last.is_issued() {
            last.wait()?;
        }
        self.is_shared.store(true, Relaxed);
        Ok(self.stream())
    }

    /// The end of the commands submitted so far.
    pub fn last(&self) -> Point {
        let ticket = order::lock().submitted(&self.timeline);
        self.timeline.at(ticket)
    }

    /// The end of everything in the queue, also of what other code put in its stream.
    pub fn end(self: &Arc<Self>) -> Result<Point> {
        if self.is_shared.load(Relaxed) {
            self.enqueue(Action::Nothing.into())?;
        }
        Ok(self.last())
    }

    /// Waits for the queue, and returns the first failure since the last time.
    pub fn wait(self: &Arc<Self>) -> Result<()> {
        if self.is_shared.load(Relaxed) || order::current_task().is_some() {
            self.end()?.wait()?;
        } else {
            // A quicker form of the other arm, which clones no `Arc` of the queue or its timeline.
            let last = order::lock().submitted(&self.timeline);
            self.timeline.wait_issued(last, None);
            self.complete(last)?;
        }
        self.take_error()
    }

    pub fn take_error(&self) -> Result<()> {
        order::lock().take_error(&self.timeline).map_or(Ok(()), Err)
    }

    /// Submits an action and returns its end.
    pub fn submit_point(self: &Arc<Self>, action: Action) -> Result<Point> {
        self.device.check()?;
        let command = action.into();
        let ticket = if self.blocking { self.run(command) } else { self.enqueue(command) }?;
        self.backlog.throttle();
        Ok(self.timeline.at(ticket))
    }

    /// Submits a command and returns its ticket. It may wait for work that the driver has, but
    /// never for a gate.
    pub(in crate::runtime) fn enqueue(self: &Arc<Self>, command: Command) -> Result<u64> {
        self.enqueue_for(self.blocking.then(Caller::current), command)
    }

    /// As [`QueueState::enqueue`]. If there is a `caller`, no other thread is told of a failure.
    pub(super) fn enqueue_for(
        self: &Arc<Self>,
        caller: Option<Caller>,
        command: Command,
    ) -> Result<u64> {
        let (timeline, mut _booking) = (&self.timeline, None);
        loop {
            let mut order = order::lock();
            let after = order.dependencies(timeline, &command)?;
            if timeline.issued() == order.submitted(timeline) && self.is_ready(&command, &after) {
                let ticket = order.admit(timeline, &command, &after, caller);
                drop(order);
                return self.issue(ticket, &after, &command, true).map(|()| ticket);
            }
            if let Some(entrance) = self.backlog.entrance() {
                // Still under the lock, so that the backlog is in the order of the tickets.
                let ticket = order.admit(timeline, &command, &after, caller);
                entrance.push(HeldCommand { ticket, after, command });
                drop(order);
                self.backlog.wake();
                return Ok(ticket);
            }
            // Start the thread before taking a ticket. If that fails, the command can still be
            // refused.
            drop(order);
            _booking = Some(self.backlog.book(|| self.start_thread())?);
        }
    }

    /// Whether a command that has the turn can be issued by its submitter, without a wait.
    fn is_ready(&self, command: &Command, after: &[Point]) -> bool {
        if self.device.is_host() {
            return command.action.is_brief() && after.is_empty();
        }
        !command.action.is_for_host()
            && after.iter().all(|point| self.shares_device(point) && point.is_issued())
    }

    /// Carries a command out on this thread. It is over on return, also with an error.
    pub(in crate::runtime) fn run(self: &Arc<Self>, command: Command) -> Result<u64> {
        let mut order = order::lock();
        let after = order.dependencies(&self.timeline, &command)?;
        if let Some(task) = order::current_task() {
            order.await_next(&task, &self.timeline, &after)?;
        }
        let ticket = order.admit(&self.timeline, &command, &after, Some(Caller::current()));
        drop(order);
        let issued = self.issue(ticket, &after, &command, true);
        let completed = self.complete(ticket);
        issued.and(completed).map(|()| ticket)
    }

    /// Keeps a queue whose last handle is gone alive until its commands are retired.
    pub(in crate::runtime) fn drain_if_closed(self: &Arc<Self>) {
        let is_busy = self.backlog.is_closed() && !self.last().is_retired();
        if is_busy && self.enqueue(Action::Drain.into()).is_err() {
            // No thread could start. Then the backlog is empty, and only the driver's work is left
            // to wait for.
            let queue = self.clone();
            self.device.janitor.later(move || queue.settle());
        }
    }

    fn start_thread(self: &Arc<Self>) -> Result<()> {
        let queue = self.clone();
        let builder = thread::Builder::new().name("guanaco-queue".into()).stack_size(STACK_BYTES);
        builder.spawn(move || queue.drain()).map(drop).map_err(|cause| {
            let message = format!(
                "cannot start a thread for the queue: {cause}; use fewer queues at a time, or \
                 raise the limits on threads and address space"
            );
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    fn drain(self: &Arc<Self>) {
        self.backlog.drain(|HeldCommand { ticket, after, command }| {
            // With no submitter to tell, `issue` leaves an error for the next `wait`.
            self.issue(ticket, &after, &command, false).ok();
        });
    }

    fn shares_device(&self, point: &Point) -> bool {
        point.timeline.device == Some(self.device.id())
    }

    /// Waits for a command's turn and hands it to the driver, or carries it out. A driver's
    /// refusal goes to the submitter if that `is_here`, and otherwise to the next `wait`.
    fn issue(
        self: &Arc<Self>,
        ticket: u64,
        after: &[Point],
        command: &Command,
        is_here: bool,
    ) -> Result<()> {
        let on_host = self.device.is_host() || command.action.is_for_host();
        if self.timeline.issued() < ticket - 1 {
            self.timeline.wait_issued(ticket - 1, None);
        }
        for point in after {
            if !point.is_issued() {
                self.backlog.follow(point);
            }
            if on_host || !self.shares_device(point) || self.follow(point).is_err() {
                // If that device is lost, the point's outputs are poisoned, so the error is not
                // lost here.
                point.complete().ok();
            }
        }
        let room = if on_host { self.complete(ticket - 1) } else { self.make_room(ticket) };
        let ready = room.and_then(|()| self.device.check());
        let outcome = self.execute(ticket, command, ready);
        let outcome = outcome.map_err(|error| self.device.note(error));
        if on_host {
            order::finish(&self.timeline, ticket, outcome.err());
            return Ok(());
        }
        match &outcome {
            Ok(()) => {}
            Err(_) if is_here => order::lock().withdraw(&self.timeline, ticket),
            Err(error) => order::lock().fail(&self.timeline, ticket, error.clone()),
        }
        self.timeline.set_issued(ticket);
        outcome
    }

    fn execute(self: &Arc<Self>, ticket: u64, command: &Command, ready: Result<()>) -> Result<()> {
        let _span = trace::command(command, &self.device, ticket);
        match command.action.resolved() {
            Action::Task(task) => self.run_task(ticket, || (task.run)(ready)),
            _ if ready.is_err() => ready,
            Action::ForeignCopy(copy) => {
                let start = self.device.meter.now();
                // SAFETY: the command holds both allocations, and everything before it is done.
                unsafe { copy.run() }?;
                let bytes = copy.boxes.size.bytes() * copy.boxes.repeats.count();
                self.device.meter.note(start, "copy across devices", bytes);
                Ok(())
            }
            // SAFETY: `issue` has put the command, which holds its allocations, after every
            // conflicting one.
            Action::Segment(segment) => unsafe { segment.launch(self, ticket) },
            Action::Mark(cell) => self.mark(ticket).map(|fence| _ = cell.set(fence)),
            _ => self.enqueue_ops(ticket, command),
        }
    }

    fn run_task(&self, ticket: u64, task: impl FnOnce() -> Result<()>) -> Result<()> {
        let task = || self.timeline.vitals.watch(task);
        self.backlog.gated(|| order::as_task(&self.timeline.at(ticket), task))
    }

    fn enqueue_ops(&self, ticket: u64, command: &Command) -> Result<()> {
        let (channel, action) = (self.channel(), &command.action);
        let mut allocations = SmallVec::<[_; 8]>::new();
        command.memory.iter().for_each(|(allocation, _)| allocations.push(allocation.handle()));
        let mut bindings = Bindings::of(&allocations);
        if action.needs_scratch() {
            bindings.scratch = channel.scratch(&self.device)?;
        }
        let (stream, meter) = (&*channel.stream, &self.device.meter);
        let launch = |bindings| {
            let timing = meter.start(stream, command);
            // SAFETY: the command was validated against its allocations, `issue` has put it after
            // every conflicting one, and an allocation's memory outlives the commands in its history.
            let outcome = action.lower(bindings, |op| unsafe { stream.enqueue(&op) });
            meter.stop(stream, timing);
            outcome
        };
        match action.record() {
            None => launch(bindings),
            Some((Record::WithJournal, decoder)) => {
                let (memory, name) =
                    (channel.journal(&self.device)?, action.kernel_name().unwrap_or_default());
                let launch = || launch(Bindings { fault_record: (memory, 0), ..bindings });
                // SAFETY: it is the channel's own journal.
                unsafe { run_printing(&*channel.stream, memory, (name, &**decoder), launch) }
            }
            Some((record, _)) => {
                let ring = channel.ring(&self.device, record)?;
                if record == Record::Long {
                    self.complete(ticket.saturating_sub(ring.slots()))?;
                }
                bindings.fault_record = ring.prepare(ticket, &*channel.stream)?;
                let outcome = launch(bindings);
                ring.expect(ticket);
                outcome
            }
        }
    }
}

impl Drop for QueueState {
    fn drop(&mut self) {
        if let Some(channel) = self.channel.take() {
            self.device.give_back(channel, !*self.is_shared.get_mut());
        }
    }
}
