//! Large copies between a GPU and ordinary host memory.
//!
//! A driver passes such memory through a pinned buffer on one thread, which reaches a fraction of
//! the bus's speed. Several threads, each with two pinned chunks and a stream, fill the bus.

use super::{Boxes, streaming::copy_past_caches};
use crate::{
    backend::{AllocRequest, Base, BoxPlace, MemoryKind, Stream, StreamOp},
    error::{ErrorKind, Result},
    runtime::{Action, Allocation, DeviceState, memory::allocation::Origin},
};
use std::{
    iter,
    num::NonZero,
    ops::Range,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

/// A smaller copy is done before the threads have paid for themselves.
const WORTHWHILE_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 2 << 20;
const LEAST_BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;
const MOST_THREADS: usize = 16;

/// One run of bytes, in the host's memory and in the device's.
#[derive(Clone, Copy)]
struct Route {
    host: usize,
    device: (Base, usize),
    is_upload: bool,
}

/// A quicker way to do a copy between `allocation` and the host, if there is one.
pub(super) fn speed_up(allocation: &Allocation, action: Action) -> Action {
    let Action::Copy(Boxes { places: [to, from], size, .. }) = action else { return action };
    let device = allocation.device().clone();
    let is_across_a_bus = !device.is_host() && allocation.kind() == MemoryKind::Device;
    let is_large = size.is_row() && size.row_bytes >= WORTHWHILE_BYTES;
    if !(is_large && is_across_a_bus && device.backend().shares_host_memory()) {
        return action;
    }
    let is_upload = matches!(from.base, Base::Host(_));
    let (host, far): (BoxPlace, BoxPlace) = if is_upload { (from, to) } else { (to, from) };
    let route = Route { host: host.row_address(0, 0), device: (far.base, far.offset), is_upload };
    Action::on_host(move || {
        let start = device.meter.now();
        // SAFETY: the task stands in for the copy, in the same command and so under its conditions.
        unsafe { route.copy(&device, size.row_bytes) }?;
        device.meter.note(start, if is_upload { "upload" } else { "download" }, size.row_bytes);
        Ok(())
    })
}

impl Route {
    /// # Safety
    /// As for [`Stream::enqueue`] of the plain copy.
    unsafe fn copy(self, device: &DeviceState, bytes: usize) -> Result<()> {
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let threads = threads.min(MOST_THREADS).min(bytes / LEAST_BYTES_PER_THREAD);
        // Threads start late and run unevenly, so each takes the next chunk when it is ready.
        let taken = AtomicUsize::new(0);
        let next = || {
            let start = taken.fetch_add(CHUNK_BYTES, Relaxed);
            (start < bytes).then(|| start..bytes.min(start + CHUNK_BYTES))
        };
        // SAFETY: the chunks are disjoint parts of what the caller vouches for.
        let work = || unsafe { self.copy_chunks(device, iter::from_fn(next)) };
        thread::scope(|scope| {
            // A thread that cannot be started leaves its chunks to the others.
            let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads).filter_map(start).collect();
            let outcomes = helpers.into_iter().map(|it| it.join().expect("a copy does not panic"));
            outcomes.fold(work(), Result::and)
        })
    }

    /// # Safety
    /// As for [`Route::copy`], for these bytes. No range is longer than a chunk.
    unsafe fn copy_chunks(
        self,
        device: &DeviceState,
        mut chunks: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let request = AllocRequest::new(2 * CHUNK_BYTES, MemoryKind::Host);
        let new = || device.new_storage(&request, Origin::Pool(request));
        let pinned = match device.pool.take(&request).map_or_else(new, Ok) {
            // A system may limit pinned memory, and the driver can do without ours.
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                return device.with_stream(|stream| {
                    // SAFETY: these are parts of the plain copy, and `with_stream` waits for them.
                    chunks.try_for_each(|bytes| unsafe {
                        stream.enqueue(&self.op(self.host + bytes.start, &bytes))
                    })
                });
            }
            pinned => pinned?,
        };
        let start = pinned.memory.host_address().expect("the device shares host memory");
        let chunks = chunks.zip([start, start.wrapping_add(CHUNK_BYTES)].into_iter().cycle());
        // SAFETY: the caller's promise is passed on, and `with_stream` outlasts the use of `pinned`.
        let outcome = device.with_stream(|stream| unsafe { self.relay(stream, chunks) });
        device.pool.put(request, pinned);
        outcome
    }

    /// The copy between these bytes on the device and the host's memory at `address`.
    fn op(self, address: usize, bytes: &Range<usize>) -> StreamOp<'static> {
        let (near, far) = ((Base::Host(address), 0), (self.device.0, self.device.1 + bytes.start));
        let (to, from) = if self.is_upload { (far, near) } else { (near, far) };
        StreamOp::copy_bytes(to, from, bytes.len())
    }

    /// Moves one chunk over the bus while the host copies the other.
    ///
    /// # Safety
    /// As for [`Route::copy_chunks`]. The chunks take turns with two pieces of pinned memory that
    /// nothing else uses.
    unsafe fn relay(
        self,
        stream: &dyn Stream,
        chunks: impl Iterator<Item = (Range<usize>, *mut u8)>,
    ) -> Result<()> {
        let host = |at: usize| ptr::with_exposed_provenance_mut::<u8>(self.host + at);
        let mut in_flight = None;
        for next in chunks.map(Some).chain([None]) {
            let previous = in_flight.take();
            // SAFETY: every range lies in the copy and fits its pinned memory, whose last transfer
            // was waited for in the round before it is used again.
            unsafe {
                if let Some((bytes, pinned)) = next {
                    if self.is_upload {
                        copy_past_caches(pinned, host(bytes.start), bytes.len());
                    }
                    stream.enqueue(&self.op(pinned.expose_provenance(), &bytes))?;
                    in_flight = Some((bytes, pinned, stream.fence(false)?));
                }
                if let Some((bytes, pinned, fence)) = previous {
                    fence.wait()?;
                    if !self.is_upload {
                        copy_past_caches(host(bytes.start), pinned, bytes.len());
                    }
                }
            }
        }
        Ok(())
    }
}
