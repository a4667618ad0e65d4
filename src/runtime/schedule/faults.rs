//! The records in which kernels report faults, one for each launch that a driver has.

use super::progress::WINDOW;
use crate::{
    backend::{
        AllocRequest, Base, Handle, Memory, MemoryKind, Stream, StreamOp, cpu::memory::HostMemory,
    },
    compiler::abi::FAULT_WORDS,
    error::Result,
    runtime::DeviceState,
};
use parking_lot::Mutex;
use std::ops::Range;

pub(in crate::runtime) type Record = [u64; FAULT_WORDS];

pub(in crate::runtime) const RECORD_BYTES: usize = size_of::<Record>();
const SLOTS: usize = WINDOW as usize;

pub(in crate::runtime) fn is_claimed(record: &Record) -> bool {
    record[0] != 0
}

/// A launch has the slot of its ticket. The window keeps two launches from sharing one.
pub(super) struct FaultRing {
    records: Box<dyn Memory>,
    /// The address at which the host reads the records.
    seen_at: usize,
    /// `None` where kernels write host memory, so that a launch without a fault costs nothing.
    mirror: Option<Mirror>,
}

/// A copy of records in device memory, which each fence brings up to date.
struct Mirror {
    _memory: HostMemory,
    state: Mutex<MirrorState>,
}

#[derive(Default)]
struct MirrorState {
    /// Tickets whose records the copy may lack.
    unread: Range<u64>,
    /// Slots that are still claimed on the device.
    dirty: Vec<usize>,
}

fn slot(ticket: u64) -> usize {
    (ticket % WINDOW) as usize
}

impl FaultRing {
    pub fn new(device: &DeviceState, stream: &dyn Stream) -> Result<Self> {
        let (backend, bytes) = (device.backend(), SLOTS * RECORD_BYTES);
        let kind = if backend.shares_host_memory() { MemoryKind::Host } else { MemoryKind::Device };
        let records = backend.allocate(&AllocRequest::new(bytes, kind))?;
        if let Some(address) = records.host_address() {
            // SAFETY: the memory is new and this long.
            unsafe { address.write_bytes(0, bytes) };
            return Ok(Self { records, seen_at: address.expose_provenance(), mirror: None });
        }
        let memory = HostMemory::zeroed(bytes, AllocRequest::MIN_ALIGN)?;
        // SAFETY: the memory is new and this long, and a channel is idle when it is dropped.
        unsafe { stream.enqueue(&StreamOp::zero(records.handle(), 0..bytes)) }?;
        let seen_at = memory.handle().0;
        Ok(Self {
            records,
            seen_at,
            mirror: Some(Mirror { _memory: memory, state: Mutex::default() }),
        })
    }

    pub fn is_in_host_memory(&self) -> bool {
        self.mirror.is_none()
    }

    /// The records, and the first word of the zeroed one for this ticket.
    pub fn prepare(&self, ticket: u64, stream: &dyn Stream) -> Result<(Handle, u32)> {
        let (slot, records) = (slot(ticket), self.records.handle());
        if let Some(mirror) = self.mirror.as_ref().filter(|m| m.state.lock().dirty.contains(&slot))
        {
            let bytes = slot * RECORD_BYTES..(slot + 1) * RECORD_BYTES;
            // SAFETY: the slot lies in the records, and its last launch is retired.
            unsafe { stream.enqueue(&StreamOp::zero(records, bytes)) }?;
            mirror.state.lock().dirty.retain(|dirty| *dirty != slot);
        }
        Ok((records, (slot * FAULT_WORDS) as u32))
    }

    pub fn expect(&self, ticket: u64) {
        if let Some(mirror) = &self.mirror {
            let unread = &mut mirror.state.lock().unread;
            *unread = if unread.is_empty() { ticket } else { unread.start }..ticket + 1;
        }
    }

    /// Enqueues the copies that bring the mirror up to date.
    pub fn fetch(&self, stream: &dyn Stream) -> Result<()> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let mut unread = mirror.state.lock().unread.clone();
        while !unread.is_empty() {
            let first = slot(unread.start);
            let count = (SLOTS - first).min((unread.end - unread.start) as usize);
            let offset = first * RECORD_BYTES;
            let (to, from) = (Base::Host(self.seen_at), Base::Memory(self.records.handle()));
            let copy = StreamOp::copy_bytes((to, offset), (from, offset), count * RECORD_BYTES);
            // SAFETY: the slots lie in both memories, and `take` reads them only behind a fence.
            unsafe { stream.enqueue(&copy) }?;
            unread.start += count as u64;
            mirror.state.lock().unread.start = unread.start;
        }
        Ok(())
    }

    pub fn take(&self, ticket: u64) -> Option<Record> {
        let slot = slot(ticket);
        let at =
            std::ptr::with_exposed_provenance_mut::<Record>(self.seen_at + slot * RECORD_BYTES);
        // SAFETY: the slot lies in the records. Its launch is behind a finished fence, and the
        // next launch in it is issued only after this one is retired.
        let record = unsafe { &mut *at };
        if !is_claimed(record) {
            return None;
        }
        self.mirror.as_ref().inspect(|mirror| mirror.state.lock().dirty.push(slot));
        Some(std::mem::take(record))
    }
}
