//! A run of a graph's steps as one native graph, and how its faults are found.

use super::{Cover, MOST_DIRECT_EDGES, Members, Step};
use crate::{
    backend::{
        AllocRequest, Base, Bindings, Handle, MemoryKind, NativeGraph, Node, StreamOp,
        launch::{Decoder, SCRATCH_BYTES, Work},
    },
    compiler::{abi::Record, id_map::IdMap, sorting::sort_by_key},
    error::{Error, Result},
    runtime::{
        Access, Action, Allocation, Contents, DeviceState, Point, QueueState,
        schedule::{
            command::Uses,
            faults::is_claimed,
            order::{Effects, Order},
        },
    },
};
use parking_lot::Mutex;
use std::sync::Arc;

type ShortRecord = [u64; Record::Short.words()];
const RECORD_BYTES: usize = size_of::<ShortRecord>();

/// How many replays of a segment that can fault the driver has at a time.
const REPLAYS: usize = 16;

pub(crate) struct Segment {
    native: Box<dyn NativeGraph>,
    /// Each allocation once.
    pub(in crate::runtime) memory: Uses,
    outline: Arc<SegmentOutline>,
    /// Each with the position of its step in the outline.
    covers: Vec<(usize, Cover)>,
}

/// What retiring a replay takes.
#[derive(Clone)]
pub(in crate::runtime) struct SegmentOutline {
    steps: Vec<StepOutline>,
    faults: Option<Arc<Faults>>,
}

#[derive(Clone)]
struct StepOutline {
    effects: Effects,
    members: Option<Arc<Members>>,
    /// Only if it has a fault record.
    decoder: Option<Arc<dyn Decoder>>,
}

/// A native graph's arguments are fixed, so all replays use the same records. Each is followed by
/// a copy of them to a slot of its own, and so a fault is laid to the very replay that had it.
struct Faults {
    records: Handle,
    bytes: usize,
    slots: Arc<Allocation>,
    /// The next slot, and the replay that last had each.
    users: Mutex<(usize, [Option<Point>; REPLAYS])>,
}

impl Segment {
    /// Whether a native graph can hold an action.
    pub(in crate::runtime) fn takes(action: &Action) -> bool {
        use Action::*;
        matches!(action, Nothing | Launch(Work::Native(_), _) | Copy { .. } | Fill { .. })
            && action.record().is_none_or(|(record, _)| record == Record::Short)
    }

    /// `None` if the driver has no graphs. `first` is the number of the first step in its graph.
    pub(in crate::runtime) fn new(
        device: &Arc<DeviceState>,
        steps: &[Step],
        first: usize,
    ) -> Result<Option<Self>> {
        if !device.backend().has_graphs() {
            return Ok(None);
        }
        let (mut memory, mut positions) = (Uses::new(), IdMap::default());
        for (allocation, access) in steps.iter().flat_map(|step| &step.memory) {
            let position = *positions.get_or_insert_with(allocation.id(), || {
                memory.push((allocation.clone(), Access::Read));
                memory.len() - 1
            });
            let (_, strongest) = &mut memory[position];
            *strongest = if access.writes() { Access::Write } else { *strongest };
        }
        // As these are written, replays on different queues take turns with them.
        let mut own = |bytes| {
            let allocation =
                device.allocate(AllocRequest::new(bytes, MemoryKind::Device), Contents::Any)?;
            memory.push((allocation.clone(), Access::Write));
            Ok::<_, Error>(allocation.handle())
        };
        let needs_scratch = steps.iter().any(|step| step.action.needs_scratch());
        let scratch = if needs_scratch { own(SCRATCH_BYTES)? } else { Handle::default() };
        let bytes = RECORD_BYTES * steps.iter().filter_map(|step| step.action.record()).count();
        let mut faults = None;
        if bytes > 0 {
            let slots = device
                .allocate(AllocRequest::new(REPLAYS * bytes, MemoryKind::Host), Contents::Any)?;
            faults = Some(Faults { records: own(bytes)?, bytes, slots, users: Mutex::default() });
        }

        let handles: Vec<Vec<_>> = steps
            .iter()
            .map(|step| step.memory.iter().map(|(at, _)| at.handle()).collect())
            .collect();
        let nodes = nodes(steps, first, &handles, scratch, faults.as_ref())?;
        // SAFETY: the steps are validated, the nodes order those that conflict, and a replay is a
        // command that holds `memory`.
        let native = unsafe { device.backend().instantiate(&nodes) }.map_err(|e| device.note(e))?;
        let describe = |step: &Step| StepOutline {
            effects: step.effects(),
            members: step.members.clone(),
            decoder: step.action.record().map(|(_, decoder)| decoder.clone()),
        };
        let faults = faults.map(Arc::new);
        let outline =
            Arc::new(SegmentOutline { steps: steps.iter().map(describe).collect(), faults });
        let covers = steps.iter().enumerate();
        let covers = covers.filter_map(|(at, step)| Some((at, step.cover.clone()?))).collect();
        Ok(Some(Self { native, memory, outline, covers }))
    }

    /// The outline of a replay that is submitted now.
    pub(in crate::runtime) fn outline(&self) -> Arc<SegmentOutline> {
        let mut outline = self.outline.clone();
        for (step, cover) in self.covers.iter().filter(|(_, cover)| cover.is_outgrown()) {
            let effects = &mut Arc::make_mut(&mut outline).steps[*step].effects;
            effects.iter_mut().for_each(|(id, access)| cover.revise(*id, access));
        }
        outline
    }

    /// # Safety
    /// The command with this ticket has the turn, holds [`Segment::memory`], and follows every
    /// command that conflicts with it.
    pub(in crate::runtime) unsafe fn launch(&self, queue: &QueueState, ticket: u64) -> Result<()> {
        // SAFETY: the caller's promise is what `Segment::new` relied on.
        unsafe { queue.stream().enqueue(&StreamOp::Graph(&*self.native)) }?;
        let Some(faults) = &self.outline.faults else { return Ok(()) };
        let (slot, previous) = {
            let (next, users) = &mut *faults.users.lock();
            let slot = std::mem::replace(next, (*next + 1) % REPLAYS);
            (slot, users[slot].clone())
        };
        previous.map_or(Ok(()), |replay| replay.complete())?;
        let to = (Base::Memory(faults.slots.handle()), slot * faults.bytes);
        let copy = StreamOp::copy_bytes(to, (Base::Memory(faults.records), 0), faults.bytes);
        // SAFETY: the slot's last user is retired, and the log holds the outline until this one is.
        let copied = unsafe { queue.stream().enqueue(&copy) };
        faults.users.lock().1[slot] = copied.is_ok().then(|| queue.timeline.at(ticket));
        copied
    }
}

fn nodes<'a>(
    steps: &'a [Step],
    first: usize,
    handles: &'a [Vec<Handle>],
    scratch: Handle,
    faults: Option<&Faults>,
) -> Result<Vec<Node<'a>>> {
    let zeroing = faults.map(|faults| StreamOp::zero(faults.records, 0..faults.bytes));
    let mut nodes = Vec::from_iter(zeroing.map(|op| Node { op: Some(op), after: Vec::new() }));
    // What a step with nothing before it in this segment waits for.
    let roots = Vec::from_iter(0..nodes.len());
    // For each step, the nodes that have to be done for it to be.
    let mut ends: Vec<Vec<usize>> = Vec::with_capacity(steps.len());
    let mut fault_record = (faults.map_or(Handle::default(), |faults| faults.records), 0);
    // The nodes that stand for each list of steps, since many steps may share one.
    let mut known = IdMap::default();
    for (step, allocations) in steps.iter().zip(handles) {
        let translate = || {
            let earlier = &step.after[step.after.partition_point(|earlier| *earlier < first)..];
            let mut after: Vec<_> =
                earlier.iter().flat_map(|earlier| &ends[earlier - first]).copied().collect();
            sort_by_key(&mut after, |&own| own);
            after.dedup();
            match after.len() {
                0 => roots.clone(),
                1..=MOST_DIRECT_EDGES => after,
                _ => {
                    nodes.push(Node { op: None, after });
                    vec![nodes.len() - 1]
                }
            }
        };
        let mut after = known.get_or_insert_with(step.after.as_ptr(), translate).clone();
        step.action.lower(Bindings { allocations, scratch, fault_record }, |op| {
            let after = std::mem::replace(&mut after, vec![nodes.len()]);
            nodes.push(Node { op: Some(op), after });
            Ok(())
        })?;
        ends.push(after);
        if step.action.record().is_some() {
            fault_record.1 += Record::Short.words() as u32;
        }
    }
    Ok(nodes)
}

impl Faults {
    /// The records of a replay that is done.
    fn of(&self, replay: &Point) -> &[ShortRecord] {
        let is_it = |user: &Point| user.is_on(&replay.timeline) && user.ticket == replay.ticket;
        let slot = self.users.lock().1.iter().position(|user| user.as_ref().is_some_and(is_it));
        let (Some(slot), Some(start)) = (slot, self.slots.host_address()) else { return &[] };
        // SAFETY: the replay's copy has filled the slot, and the next waits until it is retired.
        unsafe {
            std::slice::from_raw_parts(
                start.add(slot * self.bytes).cast(),
                self.bytes / RECORD_BYTES,
            )
        }
    }
}

impl SegmentOutline {
    /// Spreads the poison of a finished replay step by step, and returns its first failure.
    pub(in crate::runtime) fn conclude(
        &self,
        order: &mut Order,
        replay: &Point,
        error: Option<Error>,
    ) -> Option<Error> {
        let records =
            self.faults.as_ref().filter(|_| error.is_none()).map_or(&[][..], |f| f.of(replay));
        if error.is_none()
            && !order.has_poison()
            && !records.iter().any(|record| is_claimed(record))
        {
            return None;
        }
        let (mut records, mut first) = (records.iter(), None);
        for StepOutline { effects, members, decoder } in &self.steps {
            let fault = decoder.as_ref().and_then(|decoder| {
                records
                    .next()
                    .filter(|record| is_claimed(*record))
                    .map(|record| decoder.fault(record))
            });
            let failure = error.clone().or(fault);
            first = first.or(failure.clone());
            match members {
                Some(members) => members.spread(order, failure),
                None => _ = order.spread(effects, failure),
            }
        }
        first
    }
}
