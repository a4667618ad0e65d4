//! Commands that are recorded once and replayed.

mod cover;
mod fusion;
pub(super) mod segment;
mod streaming;

use super::{
    Access, Action, Allocation, Command, Contents, DeviceState, DeviceUse, QueueState, Sink,
    launch::{LaunchRequest, Over, RecordedLaunch, Reduce, record_elements},
    profile::Remark,
    schedule::{
        command::Uses,
        order::{self, Effects},
        temporaries::Temporaries,
    },
};
use crate::{
    backend::AllocRequest,
    compiler::{id_map::IdMap, sorting::sort_by_key},
    error::{Error, Result},
    sync,
};
use cover::Cover;
use fusion::Fused;
pub(in crate::runtime) use fusion::Members;
use parking_lot::Mutex;
use segment::Segment;
use std::{
    fmt::Write,
    sync::{Arc, Weak},
};

/// Stands for the scratch memory among allocation ids, since launches that use it take turns.
const SCRATCH: u64 = u64::MAX;

/// More edges than this from the same steps meet in one node, or a barrier's would be quadratic.
const MOST_DIRECT_EDGES: usize = 8;

/// CUDA's driver can take 20 KiB of the host's memory for each step of a native graph. That pays for
/// kernels, which it starts four times as fast. Copies and fills gain nothing but running side by side,
/// so a graph holds runs that are mostly those natively only up to so many steps.
pub(super) const MOST_NATIVE_TRANSFERS: usize = 2048;

/// A recorded command.
pub(super) struct Step {
    pub memory: Uses,
    pub action: Arc<Action>,
    /// The numbers of the earlier steps that it follows, ascending. Those that follow only a
    /// barrier share its list.
    pub after: Arc<[usize]>,
    cover: Option<Cover>,
    follows_barrier: bool,
    /// That of an element kernel, until the recording is finished.
    launch: Option<Box<RecordedLaunch>>,
    /// Only if it was joined from several.
    members: Option<Arc<Members>>,
}

impl Step {
    fn effects(&self) -> Effects {
        self.memory.iter().map(|(allocation, access)| (allocation.id(), *access)).collect()
    }

    fn command(&self) -> Command {
        let mut memory = self.memory.clone();
        if let Some(cover) = &self.cover {
            memory
                .iter_mut()
                .for_each(|(allocation, access)| cover.revise(allocation.id(), access));
        }
        Command { memory, action: Action::replay_of(&self.action, self.members.clone()) }
    }
}

/// Tells an allocation that a graph can use it at any time.
struct Hold(Arc<Allocation>);

impl Hold {
    fn new(allocation: &Arc<Allocation>) -> Self {
        allocation.history.get(&mut order::lock()).graphs += 1;
        Self(allocation.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.history.get(&mut order::lock()).graphs -= 1;
    }
}

/// The steps that last used an allocation.
#[derive(Default)]
struct LastUses {
    writer: Option<usize>,
    readers: Vec<usize>,
}

#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    /// By id, with the strongest access of any step.
    holds: IdMap<u64, (Hold, Access)>,
    last_uses: IdMap<u64, LastUses>,
    /// Whether each temporary waits for the first step of the algorithm that has taken it.
    is_unused: IdMap<u64, bool>,
    /// Whether each step since the last barrier is followed by none yet.
    is_leaf: Vec<bool>,
    barrier: Barrier,
}

#[derive(Default)]
struct Barrier {
    steps_before: usize,
    /// Those of them that no other of them follows.
    leaves: Arc<[usize]>,
}

impl Draft {
    fn barrier(&mut self) {
        if !self.is_leaf.is_empty() {
            let steps = (self.barrier.steps_before..).zip(std::mem::take(&mut self.is_leaf));
            let leaves =
                Vec::from_iter(steps.filter_map(|(step, is_leaf)| is_leaf.then_some(step))).into();
            self.barrier = Barrier { steps_before: self.steps.len(), leaves };
        }
    }

    fn push(
        &mut self,
        Command { mut memory, action }: Command,
        launch: Option<Box<RecordedLaunch>>,
    ) {
        let cover = Cover::of(&memory);
        // Each replay has to find a temporary as good as new, without the poison of the one before.
        for (allocation, access) in &mut memory {
            if self.is_unused.get(allocation.id()) == Some(&true) {
                *access = Access::Overwrite;
            }
        }
        memory.iter().for_each(|(allocation, _)| _ = self.is_unused.insert(allocation.id(), false));
        // The library cannot see what a host task touches.
        let is_task = matches!(action, Action::Task(_));
        if is_task {
            self.barrier();
        }
        let (number, mut after) = (self.steps.len(), Vec::new());
        let uses = memory.iter().map(|(allocation, access)| (allocation.id(), *access));
        for (id, access) in uses.chain(action.needs_scratch().then_some((SCRATCH, Access::Write))) {
            let last = self.last_uses.get_or_insert_with(id, LastUses::default);
            if access.writes() {
                after.extend(last.readers.drain(..).chain(last.writer.replace(number)));
            } else {
                after.extend(last.writer);
                last.readers.push(number);
            }
        }
        // A step after the barrier follows all before it already.
        after.retain(|earlier| (self.barrier.steps_before..number).contains(earlier));
        sort_by_key(&mut after, |&own| own);
        after.dedup();
        after.iter().for_each(|earlier| self.is_leaf[earlier - self.barrier.steps_before] = false);
        self.is_leaf.push(true);
        let after = if after.is_empty() { self.barrier.leaves.clone() } else { after.into() };
        for (allocation, access) in &memory {
            let hold = || (Hold::new(allocation), Access::Read);
            let (_, strongest) = self.holds.get_or_insert_with(allocation.id(), hold);
            *strongest = if access.writes() { Access::Write } else { *strongest };
        }
        let (action, follows_barrier) = (Arc::new(action), self.barrier.steps_before == number);
        self.steps.push(Step {
            memory,
            action,
            after,
            cover,
            follows_barrier,
            launch,
            members: None,
        });
        if is_task {
            self.barrier();
        }
    }
}

pub(crate) struct Recording {
    device: Arc<DeviceState>,
    draft: Mutex<Draft>,
    temporaries: Temporaries,
}

impl Sink for Recording {
    fn device(&self) -> &Arc<DeviceState> {
        &self.device
    }

    fn submit(&self, command: Command) -> Result<()> {
        self.draft.lock().push(command, None);
        Ok(())
    }

    fn submit_elements(
        &self,
        request: &LaunchRequest,
        over: Option<&Over>,
        reduce: Option<Reduce>,
    ) -> Result<()> {
        let (command, launch) = record_elements(request, over, reduce)?;
        self.draft.lock().push(command, launch);
        Ok(())
    }

    fn allocate_temporary(&self, request: AllocRequest) -> Result<Arc<Allocation>> {
        let temporary = match self.temporaries.take(&request) {
            Some(released) => released,
            None => self.device.allocate(request, Contents::Unread)?,
        };
        self.draft.lock().is_unused.insert(temporary.id(), true);
        Ok(temporary)
    }

    fn release_temporary(&self, request: AllocRequest, temporary: Weak<Allocation>) {
        self.temporaries.put(request, temporary);
    }
}

impl Recording {
    pub fn new(device: &Arc<DeviceState>) -> Result<Self> {
        device.check()?;
        Ok(Self {
            device: device.clone(),
            draft: Mutex::default(),
            temporaries: Temporaries::default(),
        })
    }

    pub fn barrier(&self) {
        self.draft.lock().barrier();
    }

    pub fn finish(self) -> Result<GraphState> {
        let (device, Draft { steps: mut recorded, holds, .. }) =
            (self.device, self.draft.into_inner());
        let memory = Vec::from_iter(holds.values().map(|(Hold(own), access)| (&**own, *access)));
        let streamed = streaming::choose(device.backend().cache_bytes(), &memory);
        let (fused, remarks) = fusion::fuse(&device, &recorded, &streamed);
        recorded.iter_mut().for_each(|step| step.launch = None);
        let joined = (!fused.is_empty()).then(|| with_fused(&recorded, fused));
        let steps = joined.as_ref().unwrap_or(&recorded);
        let (mut parts, mut first, mut room) = (Vec::new(), 0, MOST_NATIVE_TRANSFERS);
        let fit = |step: &Step| Segment::takes(&step.action);
        for run in steps.chunk_by(|a, b| fit(a) == fit(b)) {
            let mut plain = first..first + run.len();
            let kernels =
                run.iter().filter(|step| matches!(*step.action, Action::Launch(..))).count();
            let limited = if 4 * kernels < run.len() { run.len() } else { 0 };
            let left_out = if fit(&run[0]) { limited.saturating_sub(room) } else { run.len() };
            let native = &run[..run.len() - left_out];
            if !native.is_empty()
                && let Some(segment) = Segment::new(&device, native, first)?
            {
                parts.push(Part::Segment(Arc::new(segment)));
                plain.start += native.len();
                room -= limited.min(room);
            }
            parts.extend(plain.map(Part::Step));
            first += run.len();
        }
        let (holds, turn) = (holds.into_values(), sync::Mutex::default());
        Ok(GraphState {
            _counted: device.count_use(),
            device,
            recorded,
            joined,
            remarks,
            parts,
            holds,
            turn,
        })
    }
}

/// The steps to run, in which each run of `recorded` ones that was `fused` is one.
fn with_fused(recorded: &[Step], fused: Vec<Fused>) -> Vec<Step> {
    let (mut fused, mut steps) = (fused.into_iter().peekable(), Vec::new());
    // The new number of each recorded step, and the new form of each list that several may share.
    let (mut numbers, mut lists) = (Vec::new(), IdMap::<_, Arc<[usize]>>::default());
    while let Some(step) = recorded.get(numbers.len()) {
        let (first, number) = (numbers.len(), steps.len());
        let own = fused.next_if(|own| own.steps.start == first);
        let all = own.as_ref().map_or(first..first + 1, |own| own.steps.clone());
        numbers.resize(all.end, number);
        let renumbered = || {
            let mut after = Vec::new();
            for step in &recorded[all.clone()] {
                let earlier = &step.after[..step.after.partition_point(|&own| own < first)];
                earlier.iter().for_each(|&own| after.push(numbers[own]));
            }
            sort_by_key(&mut after, |&own| own);
            after.dedup();
            Arc::from(after)
        };
        // A member that follows only others of its run adds nothing to the first one's list.
        let adds_nothing = |later: &Step| {
            Arc::ptr_eq(&later.after, &step.after)
                || later.after.first().is_none_or(|&own| own >= first)
        };
        let after = match recorded[all.clone()].iter().all(adds_nothing) {
            true => lists.get_or_insert_with(step.after.as_ptr(), renumbered).clone(),
            false => renumbered(),
        };
        let (memory, action, members) = match own {
            Some(Fused { command, members, .. }) => {
                (command.memory, command.action.into(), Some(members))
            }
            None => (step.memory.clone(), step.action.clone(), None),
        };
        let (cover, follows_barrier) = (step.cover.clone(), step.follows_barrier);
        steps.push(Step { memory, action, after, cover, follows_barrier, launch: None, members });
    }
    steps
}

/// One command of a replay.
enum Part {
    Step(usize),
    Segment(Arc<Segment>),
}

pub(crate) struct GraphState {
    device: Arc<DeviceState>,
    recorded: Vec<Step>,
    /// What runs in their place, if any of them were joined.
    joined: Option<Vec<Step>>,
    remarks: Vec<Remark>,
    parts: Vec<Part>,
    holds: Vec<(Hold, Access)>,
    /// Replays share the graph's temporaries, so the commands of two must not be mixed.
    turn: sync::Mutex<()>,
    _counted: DeviceUse,
}

impl GraphState {
    pub fn device(&self) -> &DeviceState {
        &self.device
    }

    pub fn len(&self) -> usize {
        self.recorded.len()
    }

    pub fn replay(&self, queue: &Arc<QueueState>) -> Result<()> {
        self.device.check()?;
        if queue.device.id() != self.device.id() {
            return Err(Error::invalid(format!(
                "the graph was recorded for {} (id {}), and the queue is of another device, {} (id {})",
                self.device,
                self.device.id(),
                queue.device,
                queue.device.id()
            )));
        }
        let steps = self.joined.as_ref().unwrap_or(&self.recorded);
        // A native graph has no time for each step.
        let singly = self.device.meter.is_on().then(|| {
            self.device.meter.remark(&self.remarks);
            Vec::from_iter((0..steps.len()).map(Part::Step))
        });
        let (parts, turn) = (singly.as_ref().unwrap_or(&self.parts), self.turn.lock());
        // So that a map or an ended loan refuses all of the replay, and not its second half.
        if parts.len() > 1 {
            let mut order = order::lock();
            for (Hold(allocation), access) in &self.holds {
                allocation.history.get(&mut order).check_free(*access)?;
            }
        }
        for part in parts {
            queue.enqueue(match part {
                Part::Step(number) => steps[*number].command(),
                Part::Segment(segment) => Command {
                    memory: segment.memory.clone(),
                    action: Action::Segment(segment.clone()),
                },
            })?;
            queue.backlog.throttle();
        }
        drop(turn);
        if queue.blocking { queue.wait() } else { Ok(()) }
    }

    /// Buffers are numbered in the order of their first use, so that the text is reproducible.
    pub fn to_dot(&self) -> String {
        let (mut dot, mut numbers) = (String::from("digraph {\n"), IdMap::default());
        // The first step that follows each long list.
        let mut joins = IdMap::default();
        for (number, step) in self.recorded.iter().enumerate() {
            let mut label = step.action.kernel_name().unwrap_or(step.action.name()).to_owned();
            for (allocation, access) in &step.memory {
                let next = numbers.values().len();
                let buffer = *numbers.get_or_insert_with(allocation.id(), || next);
                let verb = if access.writes() { "writes" } else { "reads" };
                _ = write!(label, "\\n{verb} buffer {buffer}");
            }
            _ = writeln!(dot, "    {number} [label=\"{label}\"];");
            let edges_to = |to: &str| {
                String::from_iter(step.after.iter().map(|from| format!("    {from} -> {to};\n")))
            };
            if step.after.len() <= MOST_DIRECT_EDGES {
                dot += &edges_to(&number.to_string());
                continue;
            }
            let join = joins.get_or_insert_with(step.after.as_ptr(), || {
                let join = format!("join{number}");
                _ = write!(dot, "    {join} [shape=point];\n{}", edges_to(&join));
                join
            });
            _ = writeln!(dot, "    {join} -> {number};");
        }
        dot + "}\n"
    }
}
