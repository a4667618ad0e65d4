//! Address space, and the physical memory that is mapped into it.
//!
//! A reservation is one allocation, so its commands are ordered like a buffer's, and its mappings
//! last as long as that allocation's memory does.

use super::allocate::Charge;
use crate::{
    backend::{AllocRequest, Aspect, Handle, Memory, MemoryKind, PageAccess, Pages, StreamOp, own},
    error::{Error, ErrorKind, Result},
    runtime::{Access, Allocation, DeviceState, DeviceUse, Span},
};
use parking_lot::Mutex;
use std::{alloc::Layout, any::Any, collections::BTreeMap, ops::Range, sync::Arc};

impl DeviceState {
    fn pages(&self) -> Result<&dyn Pages> {
        self.properties().require(Aspect::VirtualMemory)?;
        Ok(self.backend().pages().expect("the aspect says so"))
    }

    /// The minimum and the recommended granularity.
    pub fn granularity(&self) -> Result<[usize; 2]> {
        self.pages()?.granularity().map_err(|error| self.note(error))
    }

    /// Fails unless `value` is a multiple of the minimum granularity, which it returns.
    fn check_granular(&self, what: &str, value: usize) -> Result<usize> {
        let [granule, _] = self.granularity()?;
        if value.is_multiple_of(granule) {
            return Ok(granule);
        }
        Err(Error::invalid(format!(
            "the {what} {value} is not a multiple of the granularity, {granule} bytes"
        )))
    }

    fn check_size(&self, bytes: usize) -> Result<usize> {
        self.check()?;
        let granule = self.check_granular("size", bytes)?;
        if bytes == 0 || bytes > isize::MAX as usize {
            return Err(Error::invalid(format!("virtual memory cannot have a size of {bytes}")));
        }
        Ok(granule)
    }
}

/// Memory without an address.
pub(crate) struct Physical {
    memory: Box<dyn Memory>,
    pub bytes: usize,
    state: Mutex<PhysicalState>,
    pub device: Arc<DeviceState>,
    _charge: Charge,
}

struct PhysicalState {
    is_mapped: bool,
    needs_zeroing: bool,
    /// The poison of the range that it was last mapped in.
    poison: Option<Error>,
}

impl Physical {
    pub fn new(device: &Arc<DeviceState>, bytes: usize) -> Result<Arc<Self>> {
        device.check_size(bytes)?;
        device.validate(&AllocRequest::new(bytes, MemoryKind::Device))?;
        let (_charge, memory) = device.with_reclaim(|| {
            Ok((device.charge(bytes, MemoryKind::Device)?, device.pages()?.create(bytes)?))
        })?;
        let state = PhysicalState {
            is_mapped: false,
            needs_zeroing: !memory.starts_zeroed(),
            poison: None,
        };
        Ok(Arc::new(Self {
            memory,
            bytes,
            state: Mutex::new(state),
            device: device.clone(),
            _charge,
        }))
    }
}

struct Mapped {
    physical: Arc<Physical>,
    access: PageAccess,
}

/// The memory of a reservation's allocation.
struct AddressSpace {
    /// By offset.
    mappings: Mutex<BTreeMap<usize, Mapped>>,
    reserved: Box<dyn Memory>,
    device: Arc<DeviceState>,
}

impl AddressSpace {
    fn addresses(&self, offset: usize, physical: &Physical) -> Range<usize> {
        let start = self.handle().0 + offset;
        start..start + physical.bytes
    }
}

impl Memory for AddressSpace {
    fn handle(&self) -> Handle {
        self.reserved.handle()
    }

    fn host_address(&self) -> Option<*mut u8> {
        self.reserved.host_address()
    }

    fn drop_may_block(&self) -> bool {
        !self.device.is_host()
    }
}

impl Drop for AddressSpace {
    fn drop(&mut self) {
        for (offset, Mapped { physical, .. }) in std::mem::take(self.mappings.get_mut()) {
            let range = self.addresses(offset, &physical);
            // SAFETY: this is one mapping, and no command uses a dropped `Memory`.
            if self.device.pages().and_then(|pages| unsafe { pages.unmap(range) }).is_ok() {
                physical.state.lock().is_mapped = false;
            }
        }
    }
}

/// Leaves the poison of a dropped range to its physical memory, which may be mapped again.
pub(super) fn bequeath(memory: &dyn Memory, poison: &Error) {
    if let Some(space) = (memory as &dyn Any).downcast_ref::<AddressSpace>() {
        for Mapped { physical, .. } in space.mappings.lock().values() {
            physical.state.lock().poison = Some(poison.clone());
        }
    }
}

/// The owner of reserved addresses. Borrowing it keeps the mappings as they are.
pub(crate) struct Reservation {
    pub allocation: Arc<Allocation>,
    _counted: DeviceUse,
}

impl Reservation {
    pub fn new(device: &Arc<DeviceState>, bytes: usize, hint: usize) -> Result<Self> {
        let align = device.check_size(bytes)?;
        device.check_granular("address", hint)?;
        let reserved = device.pages()?.reserve(bytes, hint).map_err(|cause| {
            device.note(Error::new(cause.kind(), format!("cannot reserve {bytes} bytes: {cause}")))
        })?;
        let space = AddressSpace { mappings: Mutex::default(), reserved, device: device.clone() };
        let request = AllocRequest { align, ..AllocRequest::new(bytes, MemoryKind::Device) };
        let allocation = Allocation::import(device, &request, Box::new(space));
        Ok(Self { allocation, _counted: device.count_use() })
    }

    fn space(&self) -> &AddressSpace {
        own(self.allocation.memory())
    }

    /// Tells the allocation how much a fill has to cover to clear its poison.
    fn count_mapped(&self) {
        let mappings = self.space().mappings.lock();
        self.allocation.set_element_bytes(mappings.values().map(|at| at.physical.bytes).sum());
    }

    /// The mappings that overlap some bytes, each with its own bytes.
    fn overlapping(&self, bytes: &Range<usize>) -> Vec<(Range<usize>, PageAccess)> {
        let mappings = self.space().mappings.lock();
        let before_end = mappings.range(..bytes.end).rev();
        let ranges = before_end.map(|(start, at)| (*start..start + at.physical.bytes, at.access));
        let mut found: Vec<_> = ranges.take_while(|(range, _)| range.end > bytes.start).collect();
        found.reverse();
        found
    }

    pub fn map(
        &mut self,
        offset: usize,
        physical: &Arc<Physical>,
        access: PageAccess,
    ) -> Result<()> {
        let (device, size) = (self.allocation.device(), self.allocation.bytes());
        device.check()?;
        device.check_granular("offset", offset)?;
        if physical.device.id() != device.id() {
            let owner = &physical.device;
            let message = format!("the physical memory is not that of {device}, but of {owner}");
            return Err(Error::invalid(message));
        }
        let bytes = offset..offset.saturating_add(physical.bytes);
        if bytes.end > size {
            return Err(Error::invalid(format!("bytes {bytes:?} lie outside the {size} reserved")));
        }
        if let Some((taken, _)) = self.overlapping(&bytes).first() {
            return Err(Error::invalid(format!(
                "cannot map {bytes:?}: {taken:?} is mapped already"
            )));
        }
        let mut state = physical.state.lock();
        if state.is_mapped {
            let message = "the physical memory is mapped already; two addresses would alias it";
            return Err(Error::new(ErrorKind::Busy, message));
        }
        let (pages, range) = (device.pages()?, self.space().addresses(offset, physical));
        // SAFETY: the checks above found the range reserved and free and the memory unmapped.
        // Nothing can use the range before this returns.
        unsafe {
            pages.map(range.clone(), &*physical.memory).map_err(|error| device.note(error))?;
            let prepare = || {
                if state.needs_zeroing {
                    pages.protect(range.clone(), PageAccess::ReadWrite)?;
                    let zero = StreamOp::zero(self.allocation.handle(), bytes);
                    device.with_stream(|stream| stream.enqueue(&zero))?;
                }
                pages.protect(range.clone(), access)
            };
            if let Err(error) = prepare() {
                pages.unmap(range).ok();
                return Err(device.note(error));
            }
        }
        state.is_mapped = true;
        state.needs_zeroing = false;
        if let Some(poison) = state.poison.take() {
            self.allocation.poison_new_bytes(poison);
        }
        drop(state);
        self.space().mappings.lock().insert(offset, Mapped { physical: physical.clone(), access });
        self.count_mapped();
        Ok(())
    }

    /// The offsets of the mappings that make up exactly `bytes`, once nothing uses them.
    fn idle_mappings(&mut self, bytes: Range<usize>) -> Result<Vec<usize>> {
        let found: Vec<_> = self.overlapping(&bytes).into_iter().map(|(range, _)| range).collect();
        let end =
            found.iter().try_fold(bytes.start, |at, next| (next.start == at).then_some(next.end));
        if end != Some(bytes.end) {
            return Err(Error::invalid(format!(
                "bytes {bytes:?} are not whole mappings side by side; those that they touch are \
                 {found:?}"
            )));
        }
        if self.allocation.is_in_a_graph() {
            let message =
                "a graph uses the virtual range, so its mappings stay; drop the graph first";
            return Err(Error::new(ErrorKind::Busy, message));
        }
        self.allocation.wait(Access::Write)?;
        Ok(found.into_iter().map(|range| range.start).collect())
    }

    pub fn unmap(&mut self, bytes: Range<usize>) -> Result<()> {
        for offset in self.idle_mappings(bytes)? {
            let space = self.space();
            let physical = space.mappings.lock()[&offset].physical.clone();
            // SAFETY: `idle_mappings` found this one mapping unused, and `self` is exclusive.
            let unmapped =
                unsafe { space.device.pages()?.unmap(space.addresses(offset, &physical)) };
            unmapped.map_err(|error| space.device.note(error))?;
            space.mappings.lock().remove(&offset);
            let poison = self.allocation.check_poison().err();
            *physical.state.lock() =
                PhysicalState { is_mapped: false, needs_zeroing: false, poison };
            self.count_mapped();
        }
        if self.space().mappings.lock().is_empty() {
            self.allocation.set_poison(None);
        }
        Ok(())
    }

    pub fn set_access(&mut self, bytes: Range<usize>, access: PageAccess) -> Result<()> {
        for offset in self.idle_mappings(bytes)? {
            let space = self.space();
            let mut mappings = space.mappings.lock();
            let mapped = mappings.get_mut(&offset).expect("`idle_mappings` found it");
            let range = space.addresses(offset, &mapped.physical);
            // SAFETY: `idle_mappings` found this one mapping unused, and `self` is exclusive.
            unsafe { space.device.pages()?.protect(range, access) }
                .map_err(|e| space.device.note(e))?;
            mapped.access = access;
        }
        Ok(())
    }

    pub fn access(&self, offset: usize) -> Option<PageAccess> {
        self.overlapping(&(offset..offset.saturating_add(1))).pop().map(|(_, access)| access)
    }

    /// The elements from number `first` on, if all of them allow `needed`.
    pub fn span(
        &self,
        first: usize,
        extent: &[usize],
        element: Layout,
        needed: PageAccess,
    ) -> Result<Span> {
        let (count, size) = (Span::count(extent, element.size())?, element.size());
        if element.align() > self.allocation.align() {
            return Err(Error::invalid(format!("no page is aligned to {}", element.align())));
        }
        let span = Span::dense(self.allocation.clone(), extent);
        if count * size == 0 {
            return Ok(span);
        }
        let bytes = first.saturating_mul(size)..first.saturating_add(count).saturating_mul(size);
        let mut at = bytes.start;
        for (range, access) in self.overlapping(&bytes) {
            if range.start > at {
                break;
            }
            if access < needed {
                return Err(Error::invalid(format!(
                    "bytes {range:?} are mapped with `PageAccess::{access:?}`, and the region \
                     needs `{needed:?}`; call `set_access` first"
                )));
            }
            at = range.end;
        }
        if at < bytes.end || bytes.is_empty() {
            return Err(Error::invalid(format!(
                "the region needs bytes {bytes:?}, but byte {at} is not mapped"
            )));
        }
        Ok(Span { offset: first, ..span })
    }
}
