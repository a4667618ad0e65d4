//! The host's stream, with an audit in place of each launch.

use super::Loaded;
use crate::{
    backend::{Bindings, Fence, Stream, StreamOp, launch::Pass, own},
    checker::audit::Grid,
    error::Result,
};
use parking_lot::Mutex;
use std::{ptr, sync::Arc};

pub(super) struct SimulatedStream {
    host: Box<dyn Stream>,
    /// A reduction's first pass waits for the second, since only their total can be compared.
    first_pass: Mutex<Option<Pass>>,
}

fn grid(pass: &Pass) -> Grid<'_> {
    let [blocks, threads] =
        [pass.grid, pass.block].map(|[x, y, z]| [z, y, x].map(|len| len as usize));
    Grid { blocks, threads, words: &pass.words }
}

impl SimulatedStream {
    pub fn new(host: Box<dyn Stream>) -> Self {
        Self { host, first_pass: Mutex::default() }
    }

    /// # Safety
    /// As [`Stream::enqueue`].
    unsafe fn launch(&self, pass: &Pass, bindings: &Bindings) -> Result<()> {
        if pass.entry_point.reduces && pass.grid != [1; 3] {
            *self.first_pass.lock() = Some(pass.clone());
            return Ok(());
        }
        let first = self.first_pass.lock().take();
        let grids = Vec::from_iter(first.iter().chain([pass]).map(grid));
        let bases = Vec::from_iter(
            bindings.allocations.iter().map(|at| ptr::with_exposed_provenance_mut(at.0)),
        );
        // SAFETY: handles are addresses, and the runtime orders commands by whole allocations.
        if let Some(record) = unsafe { own::<Loaded>(&*pass.function).audit.run(&grids, &bases) }? {
            assert!(
                pass.entry_point.record.is_some(),
                "a launch without a fault record has faulted"
            );
            let (records, word) = bindings.fault_record;
            let at = ptr::with_exposed_provenance_mut::<u64>(records.0 + 8 * word as usize);
            // SAFETY: a launch that can fault has this record to itself.
            let own = unsafe { std::slice::from_raw_parts_mut(at, record.len()) };
            if own[0] == 0 {
                own.copy_from_slice(&record);
            }
        }
        Ok(())
    }
}

impl Stream for SimulatedStream {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        match op {
            // SAFETY: the caller's promise is passed on.
            StreamOp::Launch { pass, bindings } => unsafe { self.launch(pass, bindings) },
            // SAFETY: likewise.
            _ => unsafe { self.host.enqueue(op) },
        }
    }

    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>> {
        self.host.fence(timed)
    }

    fn wait_for(&self, fence: &dyn Fence) -> Result<()> {
        self.host.wait_for(fence)
    }

    fn finish(&self) -> Result<()> {
        self.host.finish()
    }
}
