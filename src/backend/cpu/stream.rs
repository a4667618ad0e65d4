//! Copies, fills and kernels on the host.

use crate::{
    backend::{BoxPlace, BoxSize, Fence, Stream, StreamOp, own},
    error::Result,
    host::Workers,
};
use smallvec::SmallVec;
use std::{
    ptr,
    sync::Arc,
    time::{Duration, Instant},
};

/// Below this, one thread is done before the others would have started.
const PARALLEL_BYTES: usize = 256 << 10;

/// A fill repeats its pattern to about this length, and then copies that.
const TILE_BYTES: usize = 8 << 10;

pub(super) struct CpuStream {
    pub workers: Arc<dyn Workers + Send + Sync>,
}

/// Neighbouring bytes of one row of a box.
struct Run {
    plane: usize,
    row: usize,
    start: usize,
    bytes: usize,
}

impl Run {
    fn at(&self, place: &BoxPlace) -> *mut u8 {
        ptr::with_exposed_provenance_mut(place.row_address(self.plane, self.row) + self.start)
    }
}

impl CpuStream {
    /// Visits each byte of a box once, in runs of whole `unit`s. Worker k of n takes the k-th
    /// n-th, as in kernels, so that a page is first touched by the thread that will use it.
    fn for_each_run(&self, size: BoxSize, unit: usize, visit: impl Fn(Run) + Sync) {
        let units = size.bytes() / unit;
        let visit_part = |part: usize, parts: usize| {
            let bound = |part| (units as u128 * part as u128 / parts as u128) as usize * unit;
            let (mut at, end) = (bound(part), bound(part + 1));
            let (rows_before, mut start) = (at / size.row_bytes, at % size.row_bytes);
            let (mut plane, mut row) = (rows_before / size.rows, rows_before % size.rows);
            while at < end {
                let bytes = (size.row_bytes - start).min(end - at);
                visit(Run { plane, row, start, bytes });
                at += bytes;
                start = 0;
                (plane, row) = if row + 1 == size.rows { (plane + 1, 0) } else { (plane, row + 1) };
            }
        };
        if size.bytes() < PARALLEL_BYTES {
            return visit_part(0, 1);
        }
        let parts = self.workers.count();
        self.workers.broadcast(&|part| visit_part(part, parts));
    }

    /// # Safety
    /// As for [`Stream::enqueue`].
    unsafe fn fill(&self, to: &BoxPlace, size: BoxSize, pattern: &[u8]) {
        if let &[byte] = pattern {
            // SAFETY: the caller owns the box, and `for_each_run` gives a byte to one thread.
            return self.for_each_run(size, 1, |run| unsafe {
                run.at(to).write_bytes(byte, run.bytes);
            });
        }
        let tile = pattern.repeat(size.row_bytes.min(TILE_BYTES).div_ceil(pattern.len()));
        self.for_each_run(size, pattern.len(), |run| {
            for done in (0..run.bytes).step_by(tile.len()) {
                let bytes = tile.len().min(run.bytes - done);
                // SAFETY: as above, and `done + bytes` stays within the run.
                unsafe { run.at(to).add(done).copy_from_nonoverlapping(tile.as_ptr(), bytes) };
            }
        });
    }
}

impl Stream for CpuStream {
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()> {
        match op {
            // SAFETY: the caller vouches for two disjoint boxes, and `for_each_run` gives a byte
            // to one thread.
            StreamOp::Copy { to, from, size } => self.for_each_run(*size, 1, |run| unsafe {
                run.at(to).copy_from_nonoverlapping(run.at(from), run.bytes);
            }),
            // SAFETY: the caller's promise is passed on.
            StreamOp::Fill { to, size, pattern } => unsafe { self.fill(to, *size, pattern) },
            StreamOp::HostKernel { kernel, allocations } => {
                let bases: SmallVec<[*mut u8; 8]> =
                    allocations.iter().map(|at| ptr::with_exposed_provenance_mut(at.0)).collect();
                // SAFETY: the caller has ordered this launch against others on these allocations.
                return unsafe { kernel.run(&bases, &*self.workers) };
            }
            // The host has only one memory.
            StreamOp::Prefetch { .. } | StreamOp::Advise { .. } => {}
            StreamOp::Launch { .. }
            | StreamOp::Graph(_)
            | StreamOp::CopyImage(_)
            | StreamOp::CopyFromPeer { .. } => {
                unreachable!("a CPU has no native code, images or peers")
            }
        }
        Ok(())
    }

    fn fence(&self, _timed: bool) -> Result<Arc<dyn Fence>> {
        Ok(Arc::new(Moment(Instant::now())))
    }

    fn wait_for(&self, _fence: &dyn Fence) -> Result<()> {
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// A fence on the host is done as soon as it is made.
struct Moment(Instant);

impl Fence for Moment {
    fn is_done(&self) -> Result<bool> {
        Ok(true)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, earlier: &dyn Fence) -> Result<Duration> {
        Ok(self.0.saturating_duration_since(own::<Self>(earlier).0))
    }
}
