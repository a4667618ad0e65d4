//! Getting a few bytes from a kernel to the host, with one synchronisation.

use super::order::{self, Caller};
use crate::{
    backend::{AllocRequest, MemoryKind},
    error::Result,
    runtime::{Allocation, Command, Contents, QueueState, Span, transfer},
};
use std::sync::Arc;

impl QueueState {
    /// Runs the launch that `make` returns and waits for it, as [`QueueState::wait`] does. `out`
    /// receives the first bytes of the allocation that `make` was given.
    pub fn with_result(
        self: &Arc<Self>,
        out: &mut [u8],
        make: impl FnOnce(&Arc<Allocation>) -> Result<Command>,
    ) -> Result<()> {
        self.device.check()?;
        let idle = self.results.lock().pop().filter(|idle| idle.bytes() >= out.len());
        let result = idle.map_or_else(|| self.new_result(out.len()), Ok)?;
        self.read_result(out, &result, make(&result)?)?;
        let poison = order::lock().set_poison(result.id(), None);
        self.results.lock().push(result);
        self.take_error().and(poison.map_or(Ok(()), Err))
    }

    fn new_result(&self, bytes: usize) -> Result<Arc<Allocation>> {
        let is_shared = self.device.backend().shares_host_memory();
        let kind = if is_shared { MemoryKind::Host } else { MemoryKind::Device };
        // No type is aligned to more than its size.
        let bytes = bytes.max(AllocRequest::MIN_ALIGN);
        let align = AllocRequest::MIN_ALIGN.max(1 << bytes.trailing_zeros().min(12));
        let align = if is_shared { align } else { AllocRequest::MIN_ALIGN };
        self.device
            .allocate(AllocRequest { align, ..AllocRequest::new(bytes, kind) }, Contents::Any)
    }

    fn read_result(
        self: &Arc<Self>,
        out: &mut [u8],
        result: &Arc<Allocation>,
        launch: Command,
    ) -> Result<()> {
        if let Some(address) = result.host_address() {
            self.run(launch)?;
            // SAFETY: the launch is done, only this call has `result`, and it is long enough.
            unsafe { address.copy_to_nonoverlapping(out.as_mut_ptr(), out.len()) };
            return Ok(());
        }
        // Refuse now what the read would refuse after the launch is in.
        if order::current_task().is_some() {
            self.run(launch)?;
        } else {
            self.enqueue_for(Some(Caller::current()), launch)?;
        }
        let span = Span::dense(result.clone(), [out.len()]);
        let host = transfer::HostBox::dense(out.as_mut_ptr(), span.extent);
        // `run` returns only when the copy is over, so `out` outlives it.
        self.run(transfer::download(host, &span, 1)).map(drop)
    }
}
