//! The one thread of `CpuSerial`.

use crate::host::Workers;

/// The calling thread alone.
pub(super) struct Serial;

impl Workers for Serial {
    fn count(&self) -> usize {
        1
    }

    fn broadcast(&self, task: &(dyn Fn(usize) + Sync)) {
        task(0);
    }
}
