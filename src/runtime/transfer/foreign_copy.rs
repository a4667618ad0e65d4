//! Copies with an end that the queue's device cannot reach, which the host therefore directs.

use super::Boxes;
use crate::{
    backend::{
        AllocRequest, Base, BoxPlace, Memory, MemoryKind, StreamOp, cpu::memory::HostMemory,
    },
    error::Result,
    runtime::Allocation,
};
use std::sync::Arc;

pub(crate) struct ForeignCopy {
    /// Where the boxes go to, and where they come from.
    pub(in crate::runtime) ends: [Arc<Allocation>; 2],
    pub(in crate::runtime) boxes: Boxes,
}

impl ForeignCopy {
    /// # Safety
    /// No other command uses the destination, or writes the source, until this returns.
    pub(in crate::runtime) unsafe fn run(&self) -> Result<()> {
        // SAFETY: the caller's promise covers each box.
        self.boxes.repeats.each(self.boxes.places, &mut |places| unsafe { self.copy_box(places) })
    }

    /// # Safety
    /// As [`Self::run`], for one of its boxes.
    unsafe fn copy_box(&self, [to, from]: [BoxPlace; 2]) -> Result<()> {
        let ([target, source], size) = (&self.ends, self.boxes.size);
        let run = |by: &Allocation, op: StreamOp| {
            // SAFETY: each end is a validated box that `by`'s device reaches, or host memory, and
            // `with_stream` waits for the copy.
            by.device().with_stream(|stream| unsafe { stream.enqueue(&op) })
        };
        let copy = |by: &Allocation, to, from| run(by, StreamOp::Copy { to, from, size });
        let on_host = |allocation: &Allocation, place: BoxPlace| {
            let base = Base::Host(allocation.host_address()?.expose_provenance());
            Some(BoxPlace { base, ..place })
        };
        let peer = source.device().backend();
        if target.device().backend().reaches(peer) {
            match [target, source].map(|end| end.kind() == MemoryKind::Device) {
                [true, true] => run(target, StreamOp::CopyFromPeer { to, from, size, peer }),
                [false, true] => copy(source, to, from),
                [_, false] => copy(target, to, from),
            }
        } else if let Some(from) = on_host(source, from) {
            copy(target, to, from)
        } else if let Some(to) = on_host(target, to) {
            copy(source, to, from)
        } else {
            let memory = HostMemory::zeroed(size.bytes(), AllocRequest::MIN_ALIGN)?;
            let staged = BoxPlace::dense(Base::Host(memory.handle().0), 0, size);
            copy(source, staged, from)?;
            copy(target, to, staged)
        }
    }
}
