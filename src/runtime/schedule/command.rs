//! Everything that a queue does, as a value.

use super::{order::Effects, task::Task};
use crate::{
    backend::{
        Advice, AllocRequest, Bindings, BoxPlace, BoxSize, Fence, Handle, ImageCopy, StreamOp,
        launch::{Decoder, Work},
    },
    compiler::abi::Record,
    error::Result,
    runtime::{
        Allocation, DeviceState, Point,
        graph::{
            Members,
            segment::{Segment, SegmentOutline},
        },
        launch::{LaunchRequest, Over, Reduce, plan_elements},
        profile::Launched,
        transfer::{Boxes, Repeats, foreign_copy::ForeignCopy},
    },
};
use smallvec::SmallVec;
use std::{
    fmt,
    ops::Range,
    panic::Location,
    sync::{Arc, OnceLock, Weak},
};

/// The host copies so many bytes in about the time that waking another thread would take.
const BRIEF_BYTES: usize = 16 << 10;

/// What a command does with an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Writes some of it, and may read it too.
    Write,
    /// Replaces all of it, and so its poison too.
    Overwrite,
    /// Is its last use. Only the order notes this, when the allocation is freed.
    Forget,
}

impl Access {
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// The allocations of a command. One may be listed more than once.
pub(crate) type Uses = SmallVec<[(Arc<Allocation>, Access); 4]>;

/// A validated command. The handles in its action are those of its allocations.
pub(crate) struct Command {
    pub memory: Uses,
    pub action: Action,
}

pub(crate) enum Action {
    /// Only keeps its place in the order.
    Nothing,
    /// Keeps the queue's thread, and so the queue, alive until earlier commands are done.
    Drain,
    WaitFor(Point),
    /// Leaves a timed fence in the cell.
    Mark(Arc<OnceLock<Arc<dyn Fence>>>),
    Launch(Work, Launched),
    Copy(Boxes),
    ForeignCopy(Box<ForeignCopy>),
    CopyImage(ImageCopy),
    Fill {
        to: BoxPlace,
        size: BoxSize,
        repeats: Repeats,
        pattern: SmallVec<[u8; 32]>,
    },
    Prefetch {
        memory: Handle,
        bytes: Range<usize>,
    },
    Advise {
        memory: Handle,
        bytes: Range<usize>,
        advice: Advice,
    },
    Task(Task),
    /// One action of a graph, with the commands that it stands for if it was joined from several.
    Recorded(Arc<Action>, Option<Arc<Members>>),
    /// Many actions of a graph, as the driver's own graph.
    Segment(Arc<Segment>),
}

/// What a message calls a command.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::runtime) enum Label {
    /// It only waits, so nothing is lost with it.
    #[default]
    Idle,
    Kernel(&'static str),
    Task(&'static Location<'static>),
    Graph,
    Transfer,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idle => f.write_str("a wait for an event"),
            Self::Kernel(name) => write!(f, "the kernel `{name}`"),
            Self::Task(place) => write!(f, "the host task from {}:{}", place.file(), place.line()),
            Self::Graph => f.write_str("a graph's replay"),
            Self::Transfer => f.write_str("a copy or fill"),
        }
    }
}

/// Where to look for a command's faults once it is done.
#[derive(Default)]
pub(in crate::runtime) enum Check {
    #[default]
    Nowhere,
    /// In the queue's record for its ticket.
    Launch(Arc<dyn Decoder>, Record),
    /// In the segment's own records.
    Segment(Arc<SegmentOutline>),
}

/// Takes commands: a queue or a graph recorder.
pub(crate) trait Sink {
    fn device(&self) -> &Arc<DeviceState>;

    fn submit(&self, command: Command) -> Result<()>;

    /// Plans and submits a launch of an element kernel.
    fn submit_elements(
        &self,
        request: &LaunchRequest,
        over: Option<&Over>,
        reduce: Option<Reduce>,
    ) -> Result<()> {
        self.submit(plan_elements(request, over, reduce)?)
    }

    /// Memory for the commands that follow, the first of which writes all of it.
    fn allocate_temporary(&self, request: AllocRequest) -> Result<Arc<Allocation>>;

    /// Says that every command which uses this temporary has been submitted.
    fn release_temporary(&self, request: AllocRequest, temporary: Weak<Allocation>);
}

impl From<Action> for Command {
    fn from(action: Action) -> Self {
        Self { memory: Uses::new(), action }
    }
}

impl Command {
    #[inline]
    pub(in crate::runtime) fn effects(&self) -> Effects {
        let mut effects = Effects::new();
        self.memory
            .iter()
            .for_each(|(allocation, access)| effects.push((allocation.id(), *access)));
        effects
    }
}

impl Action {
    /// The action itself, also where a graph shares it.
    pub(in crate::runtime) fn resolved(&self) -> &Self {
        if let Self::Recorded(action, _) = self { action } else { self }
    }

    pub(super) fn members(&self) -> Option<Arc<Members>> {
        if let Self::Recorded(_, members) = self { members.clone() } else { None }
    }

    /// The arguments of a launch, from the header on.
    pub(in crate::runtime) fn words(&self) -> Option<&[u64]> {
        match self.resolved() {
            Self::Launch(Work::Host(launch), _) => Some(launch.words()),
            Self::Launch(Work::Native(launch), _) => Some(&launch.passes[0].words),
            _ => None,
        }
    }

    pub(super) fn awaited(&self) -> Option<&Point> {
        if let Self::WaitFor(point) = self { Some(point) } else { None }
    }

    pub(in crate::runtime) fn check(&self) -> Check {
        if let Self::Segment(segment) = self {
            return Check::Segment(segment.outline());
        }
        match self.record() {
            None | Some((Record::WithJournal, _)) => Check::Nowhere,
            Some((record, decoder)) => Check::Launch(decoder.clone(), record),
        }
    }

    /// What a launch reports in, and what reads that.
    #[inline]
    pub(in crate::runtime) fn record(&self) -> Option<(Record, &Arc<dyn Decoder>)> {
        let Self::Launch(Work::Native(kernel), _) = self.resolved() else { return None };
        kernel
            .faults
            .as_ref()
            .and_then(|decoder| Some((kernel.passes[0].entry_point.record?, decoder)))
    }

    pub(in crate::runtime) fn needs_scratch(&self) -> bool {
        let Self::Launch(Work::Native(kernel), _) = self.resolved() else { return false };
        kernel.passes.iter().any(|pass| pass.entry_point.reduces)
    }

    /// Whether the host carries it out on every device, once all before it is done.
    pub(super) fn is_for_host(&self) -> bool {
        matches!(self.resolved(), Self::Drain | Self::ForeignCopy(_) | Self::Task(_))
            || matches!(self.record(), Some((Record::WithJournal, _)))
    }

    /// Where the host is the device: whether doing it is quicker than handing it to a thread.
    pub(super) fn is_brief(&self) -> bool {
        match self.resolved() {
            Self::Nothing | Self::WaitFor(_) | Self::Mark(_) => true,
            Self::Launch(Work::Host(kernel), _) => kernel.is_brief(),
            Self::Copy(Boxes { size, repeats, .. }) | Self::Fill { size, repeats, .. } => {
                size.bytes() * repeats.count() <= BRIEF_BYTES
            }
            _ => false,
        }
    }

    /// Calls `each` with the stream operations that the action comes to.
    #[inline]
    pub(in crate::runtime) fn lower<'a>(
        &'a self,
        bindings: Bindings<'a>,
        mut each: impl FnMut(StreamOp<'a>) -> Result<()>,
    ) -> Result<()> {
        match *self.resolved() {
            Self::Launch(Work::Native(ref kernel), _) => {
                kernel.passes.iter().try_for_each(|pass| each(StreamOp::Launch { pass, bindings }))
            }
            Self::Launch(Work::Host(ref kernel), _) => {
                each(StreamOp::HostKernel { kernel: &**kernel, allocations: bindings.allocations })
            }
            Self::Copy(Boxes { places, size, ref repeats }) => {
                repeats.each(places, &mut |[to, from]| each(StreamOp::Copy { to, from, size }))
            }
            Self::CopyImage(copy) => each(StreamOp::CopyImage(copy)),
            Self::Fill { to, size, ref repeats, ref pattern } => {
                repeats.each([to; 2], &mut |[to, _]| each(StreamOp::Fill { to, size, pattern }))
            }
            Self::Prefetch { memory, ref bytes } => {
                each(StreamOp::Prefetch { memory, bytes: bytes.clone() })
            }
            Self::Advise { memory, ref bytes, advice } => {
                each(StreamOp::Advise { memory, bytes: bytes.clone(), advice })
            }
            _ => Ok(()),
        }
    }

    pub(in crate::runtime) fn kernel_name(&self) -> Option<&'static str> {
        if let Self::Launch(_, of) = self.resolved() { Some(of.name()) } else { None }
    }

    #[inline]
    pub(super) fn label(&self) -> Label {
        match self.resolved() {
            Self::Launch(_, of) => Label::Kernel(of.name()),
            Self::Task(task) => task.place.map_or(Label::Transfer, Label::Task),
            Self::Segment(_) => Label::Graph,
            Self::Copy(_) | Self::ForeignCopy(_) | Self::CopyImage(_) | Self::Fill { .. } => {
                Label::Transfer
            }
            _ => Label::Idle,
        }
    }

    /// What traces and drawings call it.
    pub(in crate::runtime) fn name(&self) -> &'static str {
        match self {
            Self::Nothing => "empty",
            Self::Drain => "drain",
            Self::WaitFor(_) => "wait",
            Self::Mark(_) => "event",
            Self::Launch(..) => "launch",
            Self::Copy(_) | Self::ForeignCopy(_) | Self::CopyImage(_) => "copy",
            Self::Fill { .. } => "fill",
            Self::Prefetch { .. } => "prefetch",
            Self::Advise { .. } => "advise",
            Self::Task(_) => "host task",
            Self::Recorded(action, _) => action.name(),
            Self::Segment(_) => "graph",
        }
    }
}
