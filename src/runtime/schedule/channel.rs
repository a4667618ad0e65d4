//! A stream with the memory that its launches borrow. All of it is slow to make, so a device
//! passes it on from queue to queue.

use super::faults::{FaultRing, Record};
use crate::{
    backend::{AllocRequest, Fence, Handle, Memory, MemoryKind, Stream, launch::SCRATCH_BYTES},
    error::Result,
    runtime::DeviceState,
};
use once_cell::sync::OnceCell;
use std::sync::Arc;

pub(in crate::runtime) struct Channel {
    pub stream: Box<dyn Stream>,
    scratch: OnceCell<Box<dyn Memory>>,
    faults: OnceCell<FaultRing>,
}

impl Channel {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, scratch: OnceCell::new(), faults: OnceCell::new() }
    }

    pub fn scratch(&self, device: &DeviceState) -> Result<Handle> {
        let request = AllocRequest::new(SCRATCH_BYTES, MemoryKind::Device);
        Ok(self.scratch.get_or_try_init(|| device.backend().allocate(&request))?.handle())
    }

    /// The zeroed record for the launch with this ticket.
    pub fn fault_record(&self, device: &DeviceState, ticket: u64) -> Result<(Handle, u32)> {
        let ring = self.faults.get_or_try_init(|| FaultRing::new(device, &*self.stream))?;
        ring.prepare(ticket, &*self.stream)
    }

    /// Notes that the launch with this ticket is in the stream.
    pub fn expect_fault(&self, ticket: u64) {
        self.faults.get().inspect(|ring| ring.expect(ticket));
    }

    /// The record of a launch that is behind a finished fence, if a thread claimed it.
    pub fn take_fault(&self, ticket: u64) -> Option<Record> {
        self.faults.get()?.take(ticket)
    }

    /// A fence behind which the host can read the fault records. One call at a time.
    pub fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        self.fetch_faults()?;
        self.stream.fence(timed)
    }

    /// As waiting for [`Channel::fence`].
    pub fn finish(&self) -> Result<()> {
        let fetched = self.fetch_faults();
        self.stream.finish().and(fetched)
    }

    /// Whether the stream's own `finish` is quicker than a fence, and all that a wait takes.
    pub fn finishes_quickly(&self) -> bool {
        self.stream.finishes_quickly() && self.faults.get().is_none_or(FaultRing::is_in_host_memory)
    }

    fn fetch_faults(&self) -> Result<()> {
        self.faults.get().map_or(Ok(()), |ring| ring.fetch(&*self.stream))
    }
}
