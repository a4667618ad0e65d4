//! One block of memory, who used it last, and how it is released.

use super::{allocate::Charge, virtual_memory};
use crate::{
    backend::{AllocRequest, Handle, Memory, MemoryKind},
    error::{Error, ErrorKind, Result},
    runtime::{
        Access, DeviceState, Point, QueueState,
        schedule::{
            order::{self, Dependencies, Guarded},
            timeline::Timeline,
        },
        trace,
    },
};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::{
    any::Any,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

/// One block of memory. Buffers, graphs and commands that are not issued yet hold it. After the
/// last of them has let go, the memory is freed once the commands in its history are done.
pub(crate) struct Allocation {
    id: u64,
    device: Arc<DeviceState>,
    handle: Handle,
    kind: MemoryKind,
    bytes: usize,
    align: usize,
    /// The bytes that hold elements, without the padding of rows. A fill or copy of this many bytes
    /// has replaced all the data, and so clears the poison.
    element_bytes: AtomicUsize,
    pub(in crate::runtime) history: Guarded<History>,
    /// `None` only while the allocation is dropped.
    storage: Option<Storage>,
}

/// What an allocation owns, in the order of release.
pub(in crate::runtime) struct Storage {
    pub memory: Box<dyn Memory>,
    /// Whatever the memory lies in, such as the user's `Vec`.
    pub owner: Mutex<Option<Box<dyn Any + Send>>>,
    pub origin: Origin,
    _charge: Option<Charge>,
}

impl Storage {
    pub fn new(memory: Box<dyn Memory>, origin: Origin, charge: Option<Charge>) -> Self {
        Self { memory, owner: Mutex::new(None), origin, _charge: charge }
    }
}

/// Where memory goes back to.
pub(in crate::runtime) enum Origin {
    Plain,
    /// The driver's pool, by way of this queue's stream.
    Stream(Weak<QueueState>),
    /// The device's own pool.
    Pool(AllocRequest),
}

/// The last uses of an allocation, and who has it locked.
#[derive(Default)]
pub(in crate::runtime) struct History {
    writer: Option<Point>,
    /// The reads since the last write: the latest of each timeline, sorted by the timeline's
    /// number.
    readers: SmallVec<[Point; 2]>,
    read_maps: usize,
    is_write_mapped: bool,
    is_revoked: bool,
    /// How many graphs have recorded it.
    pub graphs: usize,
}

impl History {
    /// The earlier uses that a new one with this access must wait for.
    pub fn conflicts(&self, access: Access) -> impl Iterator<Item = &Point> {
        self.writer.iter().chain(if access.writes() { &self.readers[..] } else { &[] })
    }

    fn unfinished(&self, access: Access) -> Dependencies {
        let mut points = Dependencies::new();
        self.conflicts(access).for_each(|point| order::depend(&mut points, point));
        points
    }

    pub fn check_free(&self, access: Access) -> Result<()> {
        if self.is_revoked {
            return Err(Error::invalid(
                "the command uses a slice whose loan has ended; use it inside the `lend` closure",
            ));
        }
        if self.is_write_mapped || (access.writes() && self.read_maps > 0) {
            let held = if self.is_write_mapped { "writing" } else { "reading" };
            let message = format!("the buffer is mapped for {held}; drop the map's guard first");
            return Err(Error::new(ErrorKind::Busy, message));
        }
        Ok(())
    }

    pub fn record(&mut self, timeline: &Arc<Timeline>, ticket: u64, access: Access) {
        if access.writes() {
            self.readers.clear();
            match &mut self.writer {
                Some(point) if point.is_on(timeline) => point.ticket = ticket,
                writer => *writer = Some(timeline.at(ticket)),
            }
            return;
        }
        match self.readers.binary_search_by_key(&timeline.number, |point| point.timeline.number) {
            Ok(at) => self.readers[at].ticket = ticket,
            Err(at) => {
                let was_full = self.readers.len() == self.readers.capacity();
                self.readers.insert(at, timeline.at(ticket));
                // Pruning only when the list is full keeps the cost for each reader constant.
                if was_full {
                    self.readers.retain(|point| !point.is_retired());
                    self.readers.grow(2 * self.readers.len());
                }
            }
        }
    }
}

impl Allocation {
    pub(super) fn next_id() -> u64 {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        COUNT.fetch_add(1, Relaxed)
    }

    pub(in crate::runtime) fn new(
        id: u64,
        device: &Arc<DeviceState>,
        request: &AllocRequest,
        storage: Storage,
    ) -> Arc<Self> {
        let &AllocRequest { bytes, align, kind, .. } = request;
        if let Some(address) = storage.memory.address() {
            device.context().add_addresses(address..address + bytes, kind);
        }
        Arc::new(Self {
            id,
            device: device.clone(),
            handle: storage.memory.handle(),
            kind,
            bytes,
            align,
            element_bytes: AtomicUsize::new(bytes),
            history: Guarded::default(),
            storage: Some(storage),
        })
    }

    /// Memory that the device's allocator did not make. `request` describes it.
    pub fn import(
        device: &Arc<DeviceState>,
        request: &AllocRequest,
        memory: Box<dyn Memory>,
    ) -> Arc<Self> {
        let id = Self::next_id();
        let _span = trace::allocate(id, device, request);
        Self::new(id, device, request, Storage::new(memory, Origin::Plain, None))
    }

    /// A number that no other allocation of the process ever has.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn device(&self) -> &Arc<DeviceState> {
        &self.device
    }

    pub fn handle(&self) -> Handle {
        self.handle
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What the first byte is aligned to, at least.
    pub fn align(&self) -> usize {
        self.align
    }

    fn storage(&self) -> &Storage {
        self.storage.as_ref().expect("only `drop` takes the storage")
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.storage().memory
    }

    pub fn host_address(&self) -> Option<*mut u8> {
        self.memory().host_address()
    }

    pub fn owner(&self) -> &Mutex<Option<Box<dyn Any + Send>>> {
        &self.storage().owner
    }

    pub fn set_element_bytes(&self, bytes: usize) {
        self.element_bytes.store(bytes, Relaxed);
    }

    pub fn element_bytes(&self) -> usize {
        self.element_bytes.load(Relaxed)
    }

    /// The access of a fill or copy that replaces this many bytes.
    pub fn access_to_replace(&self, bytes: usize) -> Access {
        if bytes >= self.element_bytes() { Access::Overwrite } else { Access::Write }
    }

    pub(in crate::runtime) fn is_usable_on(&self, device: &DeviceState) -> bool {
        self.device.id() == device.id()
            || self.kind != MemoryKind::Device
                && Arc::ptr_eq(self.device.context(), device.context())
    }

    /// Fails unless the kernels and fills of `device` can use this memory.
    pub fn usable_on(&self, device: &DeviceState) -> Result<()> {
        if self.is_usable_on(device) {
            return Ok(());
        }
        let (own, own_id, other_id) = (&self.device, self.device.id(), device.id());
        Err(Error::invalid(format!(
            "a buffer of another device was used: it belongs to {own} (id {own_id}), and the \
             command is for {device} (id {other_id}); copy it to a buffer of that device first"
        )))
    }

    /// Refuses now what a command with this access would be refused for.
    pub fn check_free(&self, access: Access) -> Result<()> {
        self.history.get(&mut order::lock()).check_free(access)
    }

    /// Waits for the commands that a use with this access would follow.
    pub fn wait(&self, access: Access) -> Result<()> {
        let points = self.history.get(&mut order::lock()).unfinished(access);
        points.iter().try_for_each(Point::wait)
    }

    pub fn check_poison(&self) -> Result<()> {
        order::lock().poison_of(self).map_or(Ok(()), Err)
    }

    pub fn set_poison(&self, poison: Option<Error>) {
        order::lock().set_poison(self.id, poison);
    }

    /// Poisons the allocation for memory that has just been added to it. The commands submitted so
    /// far do not cover that memory, so they will not clear this poison.
    pub fn poison_new_bytes(&self, error: Error) {
        let mut order = order::lock();
        let writer = self.history.get(&mut order).writer.clone();
        order.poison_past(self.id, error, writer);
    }

    /// Keeps conflicting commands out until [`Allocation::unlock`], and waits for earlier ones.
    pub fn lock(&self, access: Access) -> Result<()> {
        {
            let mut order = order::lock();
            let history = self.history.get(&mut order);
            history.check_free(access)?;
            history.is_write_mapped = access.writes();
            history.read_maps += usize::from(!access.writes());
        }
        self.wait(access).inspect_err(|_| self.unlock(access))
    }

    pub fn unlock(&self, access: Access) {
        let mut order = order::lock();
        let history = self.history.get(&mut order);
        history.is_write_mapped = false;
        history.read_maps -= usize::from(!access.writes());
    }

    pub fn is_in_a_graph(&self) -> bool {
        self.history.get(&mut order::lock()).graphs > 0
    }

    /// Refuses all later commands.
    pub fn revoke(&self) {
        self.history.get(&mut order::lock()).is_revoked = true;
    }

    /// Revokes the allocation, waits for its commands and lets go of the user's memory. This wait
    /// cannot be refused, so the caller must make sure that it ends: none of the commands may
    /// follow a host task that this thread is running.
    pub fn detach(&self) {
        self.revoke();
        let points = self.history.get(&mut order::lock()).unfinished(Access::Write);
        // If the device is lost, the poison reports that, so the error can be ignored here.
        points.iter().for_each(|point| _ = point.complete());
        self.memory().detach();
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(mut storage) = self.storage.take() else { return };
        let (id, device) = (self.id, &self.device);
        if let Some(address) = storage.memory.address() {
            device.context().remove_addresses(address);
        }
        let pending = self.history.get_mut().unfinished(Access::Write);
        if let Origin::Stream(queue) = &storage.origin
            && let Some(queue) = queue.upgrade()
            && pending.iter().all(|point| point.is_on(&queue.timeline))
            && storage.memory.free_after(queue.stream())
        {
            let _span = trace::release(id);
            return order::lock()
                .forget_after(id, pending.first().unwrap_or(&queue.timeline.at(0)));
        }
        if pending.is_empty() && !storage.memory.drop_may_block() {
            return release(id, storage, device);
        }
        let owned = device.clone();
        device.janitor.later(move || {
            // A command holds its allocations until it is issued. So all of these have reached the
            // driver, and none waits for a host task.
            pending.iter().for_each(|point| _ = point.complete());
            release(id, storage, &owned);
        });
    }
}

fn release(id: u64, storage: Storage, device: &DeviceState) {
    let _span = trace::release(id);
    let poison = order::lock().set_poison(id, None);
    if let Some(poison) = poison {
        virtual_memory::bequeath(&*storage.memory, &poison);
    }
    if let Origin::Pool(request) = storage.origin {
        device.pool.put(request, storage);
    }
}
