//! The records in which kernels report faults, one for each launch that a driver has.

use super::progress::WINDOW;
use crate::{
    backend::{
        AllocRequest, Base, Handle, Memory, MemoryKind, Stream, StreamOp, cpu::memory::HostMemory,
        launch::Decoder,
    },
    compiler::abi::Record,
    error::{Error, Result},
    runtime::DeviceState,
};
use parking_lot::Mutex;

/// A queue has only this many launches with a long record in the driver at a time.
const LONG_SLOTS: u64 = 32;

pub(in crate::runtime) fn is_claimed(record: &[u64]) -> bool {
    record[0] != 0
}

/// A ring of records. A launch uses the slot of its ticket, modulo the ring's size. The queue never
/// has so many launches in the driver that two would share one.
pub(super) struct FaultRing {
    /// A power of two.
    slots: u64,
    record_bytes: usize,
    records: Box<dyn Memory>,
    /// The address at which the host reads the records.
    seen_at: usize,
    /// `None` where kernels write host memory, so that a launch without a fault costs nothing.
    mirror: Option<Mirror>,
}

/// The host's copy of records that lie in device memory. Each fence brings it up to date.
struct Mirror {
    _memory: HostMemory,
    state: Mutex<MirrorState>,
}

#[derive(Default)]
struct MirrorState {
    /// Slots whose records the copy may lack, in the order of their launches.
    unread: Vec<usize>,
    /// Slots that held a fault, and must be zeroed on the device before their next use.
    dirty: Vec<usize>,
}

impl FaultRing {
    pub fn new(device: &DeviceState, stream: &dyn Stream, record: Record) -> Result<Self> {
        let slots = if record == Record::Short { WINDOW } else { LONG_SLOTS };
        let record_bytes = 8 * record.words();
        let (backend, bytes) = (device.backend(), slots as usize * record_bytes);
        let kind = if backend.shares_host_memory() { MemoryKind::Host } else { MemoryKind::Device };
        let records = backend.allocate(&AllocRequest::new(bytes, kind))?;
        if let Some(address) = records.host_address() {
            // SAFETY: the memory is new and this long.
            unsafe { address.write_bytes(0, bytes) };
            return Ok(Self {
                slots,
                record_bytes,
                records,
                seen_at: address.expose_provenance(),
                mirror: None,
            });
        }
        let memory = HostMemory::zeroed(bytes, AllocRequest::MIN_ALIGN)?;
        // SAFETY: the memory is new and this long, and a channel is idle when it is dropped.
        unsafe { stream.enqueue(&StreamOp::zero(records.handle(), 0..bytes)) }?;
        let seen_at = memory.handle().0;
        Ok(Self {
            slots,
            record_bytes,
            records,
            seen_at,
            mirror: Some(Mirror { _memory: memory, state: Mutex::default() }),
        })
    }

    pub fn slots(&self) -> u64 {
        self.slots
    }

    fn slot(&self, ticket: u64) -> usize {
        (ticket & (self.slots - 1)) as usize
    }

    pub fn is_in_host_memory(&self) -> bool {
        self.mirror.is_none()
    }

    /// Makes sure that this ticket's record is zeroed. Returns the ring's memory, and the record's
    /// offset in words.
    pub fn prepare(&self, ticket: u64, stream: &dyn Stream) -> Result<(Handle, u32)> {
        let (slot, records) = (self.slot(ticket), self.records.handle());
        if let Some(mirror) = self.mirror.as_ref().filter(|m| m.state.lock().dirty.contains(&slot))
        {
            let bytes = slot * self.record_bytes..(slot + 1) * self.record_bytes;
            // SAFETY: the slot lies in the records, and its last launch is retired.
            unsafe { stream.enqueue(&StreamOp::zero(records, bytes)) }?;
            mirror.state.lock().dirty.retain(|dirty| *dirty != slot);
        }
        Ok((records, (slot * self.record_bytes / 8) as u32))
    }

    /// Notes that the launch with this ticket is in the stream.
    pub fn expect(&self, ticket: u64) {
        if let Some(mirror) = &self.mirror {
            mirror.state.lock().unread.push(self.slot(ticket));
        }
    }

    /// Enqueues the copies that bring the mirror up to date.
    pub fn fetch(&self, stream: &dyn Stream) -> Result<()> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        let unread = mirror.state.lock().unread.clone();
        // Short records are copied with those between them, which saves calls.
        let are_near = |a: &usize, b: &usize| b > a && (self.slots == WINDOW || b - a == 1);
        for run in unread.chunk_by(are_near) {
            let (offset, count) = (run[0] * self.record_bytes, run[run.len() - 1] + 1 - run[0]);
            let (to, from) = (Base::Host(self.seen_at), Base::Memory(self.records.handle()));
            let copy =
                StreamOp::copy_bytes((to, offset), (from, offset), count * self.record_bytes);
            // SAFETY: the slots lie in both memories, and `take` reads them only behind a fence.
            unsafe { stream.enqueue(&copy) }?;
            mirror.state.lock().unread.drain(..run.len());
        }
        Ok(())
    }

    pub fn take(&self, ticket: u64, decoder: &dyn Decoder) -> Option<Error> {
        let slot = self.slot(ticket);
        let at =
            std::ptr::with_exposed_provenance_mut::<u64>(self.seen_at + slot * self.record_bytes);
        // SAFETY: the slot lies in the records. Its launch is behind a finished fence, and the
        // next launch in it is issued only after this one is retired.
        let record = unsafe { std::slice::from_raw_parts_mut(at, self.record_bytes / 8) };
        if !is_claimed(record) {
            return None;
        }
        self.mirror.as_ref().inspect(|mirror| mirror.state.lock().dirty.push(slot));
        let fault = decoder.fault(record);
        record.fill(0);
        Some(fault)
    }
}
