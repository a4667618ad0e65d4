//! Checking a request for memory, and meeting it.

use super::{
    allocation::{Origin, Storage},
    pool::Pool,
};
use crate::{
    backend::{AllocRequest, Aspect, MemoryKind, cpu::machine},
    error::{Error, ErrorKind, Result},
    runtime::{
        Access, Action, Allocation, Command, DeviceState, QueueState, Span, trace, transfer,
    },
};
use smallvec::smallvec;
use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

/// What new memory has to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    Zeros,
    /// Any bytes, as long as they are initialised.
    Any,
    /// Even uninitialised bytes, since the library writes all of them first.
    Unread,
}

/// The bytes that a device's allocations take.
///
/// Operating systems, OpenCL runtimes and CUDA's managed memory all grant more than there is, and
/// fail or hang when it is used. So the library counts for itself.
#[derive(Default)]
pub(in crate::runtime) struct Ledger {
    on_device: Arc<AtomicUsize>,
    on_host: Arc<AtomicUsize>,
}

/// An entry in a [`Ledger`], which dropping takes out.
pub(crate) struct Charge {
    total: Arc<AtomicUsize>,
    bytes: usize,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

impl DeviceState {
    fn is_apart_on_host(&self, kind: MemoryKind) -> bool {
        kind == MemoryKind::Host && !self.is_host()
    }

    fn capacity(&self, kind: MemoryKind) -> usize {
        if self.is_apart_on_host(kind) {
            machine::memory_bytes()
        } else {
            self.properties().memory_bytes
        }
    }

    /// Refuses what could never be granted.
    pub fn validate(&self, request: &AllocRequest) -> Result<()> {
        self.check()?;
        let properties = self.properties();
        match request.kind {
            MemoryKind::Host if self.context().host_allocator().is_none() => {
                properties.require(Aspect::HostMemory)?;
            }
            MemoryKind::Managed => properties.require(Aspect::ManagedMemory)?,
            _ => {}
        }
        let (bytes, capacity) = (request.bytes, self.capacity(request.kind));
        let largest = properties.max_allocation_bytes.min(capacity);
        if bytes > largest {
            let message = format!(
                "cannot allocate {bytes} bytes: {self} has {capacity} bytes of {:?} memory, and \
                 one allocation can take {largest}",
                request.kind
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }

    pub(super) fn charge(&self, bytes: usize, kind: MemoryKind) -> Result<Charge> {
        let ledger = &self.ledger;
        let total = if self.is_apart_on_host(kind) { &ledger.on_host } else { &ledger.on_device };
        let capacity = self.capacity(kind);
        let fits = |used: usize| used.checked_add(bytes).filter(|sum| *sum <= capacity);
        match total.fetch_update(Relaxed, Relaxed, fits) {
            Ok(_) => Ok(Charge { total: total.clone(), bytes }),
            Err(used) => {
                let message = format!(
                    "cannot allocate {bytes} bytes: {used} of the {capacity} bytes of {self} are \
                     in use; drop buffers first"
                );
                Err(Error::new(ErrorKind::OutOfMemory, message))
            }
        }
    }

    /// If `attempt` runs out of memory, frees what can be freed and tries once more.
    pub(super) fn with_reclaim<R>(&self, attempt: impl Fn() -> Result<R>) -> Result<R> {
        let outcome = attempt().or_else(|error| match error.kind() {
            ErrorKind::OutOfMemory => self.reclaim().and_then(|()| attempt()),
            _ => Err(error),
        });
        outcome.map_err(|error| self.note(error))
    }

    pub(in crate::runtime) fn new_storage(
        &self,
        request: &AllocRequest,
        origin: Origin,
    ) -> Result<Storage> {
        let charge = self.charge(request.bytes, request.kind)?;
        let mut backend = self.backend();
        if request.kind == MemoryKind::Host && !self.properties().has(Aspect::HostMemory) {
            backend = self.context().host_allocator().unwrap_or(backend);
        }
        Ok(Storage::new(backend.allocate(request)?, origin, Some(charge)))
    }

    /// Allocates memory that is ready on return.
    pub fn allocate(
        self: &Arc<Self>,
        request: AllocRequest,
        contents: Contents,
    ) -> Result<Arc<Allocation>> {
        self.validate(&request)?;
        let id = Allocation::next_id();
        let _span = trace::allocate(id, self, &request);
        let storage = self.with_reclaim(|| self.new_storage(&request, Origin::Plain))?;
        let allocation = Allocation::new(id, self, &request, storage);
        // A driver's memory that the host can reach may be uninitialised in Rust's sense, but
        // it comes through a foreign call, so the compiler cannot know or assume that.
        if contents == Contents::Zeros && !allocation.memory().starts_zeroed() {
            zero(&QueueState::for_transfer(self)?, &allocation)?;
        }
        Ok(allocation)
    }
}

fn zero(queue: &Arc<QueueState>, allocation: &Arc<Allocation>) -> Result<()> {
    transfer::fill(queue, &Span::dense(allocation.clone(), [allocation.bytes()]), &[0])
}

impl QueueState {
    /// Allocates from a pool, in the order of the queue.
    pub fn allocate(
        self: &Arc<Self>,
        request: AllocRequest,
        contents: Contents,
    ) -> Result<Arc<Allocation>> {
        let device = &self.device;
        device.validate(&request)?;
        let id = Allocation::next_id();
        let _span = trace::allocate(id, device, &request);
        let (storage, is_zeroed) = device.with_reclaim(|| self.pooled_storage(&request))?;
        let is_in_stream = matches!(storage.origin, Origin::Stream(_));
        let allocation = Allocation::new(id, device, &request, storage);
        if is_in_stream {
            // Other queues must not use the memory before this one has reached the allocation.
            let memory = smallvec![(allocation.clone(), Access::Overwrite)];
            self.enqueue(Command { memory, action: Action::Nothing })?;
        }
        // The last user of host memory may have left padding in it, which is not initialised.
        if !is_zeroed
            && (contents == Contents::Zeros || contents == Contents::Any && device.is_host())
        {
            zero(self, &allocation)?;
        }
        Ok(allocation)
    }

    /// Memory from a pool, and whether it is zeroed.
    fn pooled_storage(self: &Arc<Self>, request: &AllocRequest) -> Result<(Storage, bool)> {
        let device = &self.device;
        let bytes = Pool::size_class(request.bytes).min(device.properties().max_allocation_bytes);
        let class = AllocRequest { bytes, ..*request };
        if let Some(storage) = device.pool.take(&class) {
            return Ok((storage, false));
        }
        let charge = device.charge(request.bytes, request.kind)?;
        if let Some(memory) = self.stream().allocate(request)? {
            return Ok((
                Storage::new(memory, Origin::Stream(Arc::downgrade(self)), Some(charge)),
                false,
            ));
        }
        drop(charge);
        let storage = device.new_storage(&class, Origin::Pool(class))?;
        let is_zeroed = storage.memory.starts_zeroed();
        Ok((storage, is_zeroed))
    }
}
