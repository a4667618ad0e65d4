//! A *channel* is a driver's stream, with the fault records and scratch memory that its launches
//! use. All of that is slow to make, so a device passes channels on from queue to queue.

use super::faults::FaultRing;
use crate::{
    backend::{
        AllocRequest, Fence, Handle, Memory, MemoryKind, Stream,
        launch::{Decoder, SCRATCH_BYTES},
    },
    compiler::abi::Record,
    error::{Error, Result},
    runtime::DeviceState,
};
use once_cell::sync::OnceCell;
use std::sync::Arc;

pub(in crate::runtime) struct Channel {
    pub stream: Box<dyn Stream>,
    scratch: OnceCell<Box<dyn Memory>>,
    journal: OnceCell<Box<dyn Memory>>,
    rings: [OnceCell<FaultRing>; 2],
}

impl Channel {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        Self {
            stream,
            scratch: OnceCell::new(),
            journal: OnceCell::new(),
            rings: Default::default(),
        }
    }

    pub fn scratch(&self, device: &DeviceState) -> Result<Handle> {
        let request = AllocRequest::new(SCRATCH_BYTES, MemoryKind::Device);
        Ok(self.scratch.get_or_try_init(|| device.backend().allocate(&request))?.handle())
    }

    pub(super) fn journal(&self, device: &DeviceState) -> Result<Handle> {
        let request = AllocRequest::new(8 * Record::WithJournal.words(), MemoryKind::Device);
        Ok(self.journal.get_or_try_init(|| device.backend().allocate(&request))?.handle())
    }

    /// The short or the long records.
    pub(super) fn ring(&self, device: &DeviceState, record: Record) -> Result<&FaultRing> {
        self.rings[record as usize]
            .get_or_try_init(|| FaultRing::new(device, &*self.stream, record))
    }

    /// The fault of a launch that is behind a finished fence, if it had one.
    pub fn take_fault(&self, record: Record, ticket: u64, decoder: &dyn Decoder) -> Option<Error> {
        self.rings[record as usize].get()?.take(ticket, decoder)
    }

    /// A fence behind which the host can read the fault records. One call at a time.
    pub fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        self.fetch_faults()?;
        self.stream.fence(timed)
    }

    /// Has the same effect as waiting for a [`Channel::fence`].
    pub fn finish(&self) -> Result<()> {
        let fetched = self.fetch_faults();
        self.stream.finish().and(fetched)
    }

    /// Whether the stream's own `finish` is quicker than a fence, and all that a wait takes.
    pub fn finishes_quickly(&self) -> bool {
        self.stream.finishes_quickly() && self.rings().all(FaultRing::is_in_host_memory)
    }

    fn fetch_faults(&self) -> Result<()> {
        self.rings().try_for_each(|ring| ring.fetch(&*self.stream))
    }

    fn rings(&self) -> impl Iterator<Item = &FaultRing> {
        self.rings.iter().filter_map(OnceCell::get)
    }
}
