//! Large copies between a GPU and ordinary host memory.
//!
//! A driver passes such memory through a pinned buffer on one thread, which reaches a fraction of
//! the bus's speed. Several threads, each with two pinned chunks and a stream, fill the bus.

use super::{Action, Allocation, DeviceState, allocation::Origin};
use crate::{
    backend::{Base, Fence, MemoryKind, Op, Place, Request, Stream},
    error::Result,
};
use std::{num::NonZero, ops::Range, ptr, sync::Arc, thread};

/// A smaller copy is done before the threads have paid for themselves.
const WORTHWHILE_BYTES: usize = 32 << 20;
const CHUNK_BYTES: usize = 2 << 20;
const MOST_THREADS: usize = 8;

/// One run of bytes, in the host's memory and in the device's.
#[derive(Clone, Copy)]
struct Route {
    host: usize,
    device: (Base, usize),
    is_upload: bool,
}

/// A quicker way to do a copy between `allocation` and the host, if there is one.
pub(super) fn speed_up(allocation: &Allocation, action: Action) -> Action {
    let Action::Copy { to, from, size } = action else { return action };
    let device = allocation.device().clone();
    let is_across_a_bus = !device.is_host() && allocation.kind() == MemoryKind::Device;
    let is_large = size.is_row() && size.row_bytes >= WORTHWHILE_BYTES;
    if !(is_large && is_across_a_bus && device.backend().shares_host_memory()) {
        return action;
    }
    let is_upload = matches!(from.base, Base::Host(_));
    let (host, far): (Place, Place) = if is_upload { (from, to) } else { (to, from) };
    let route = Route { host: host.row_address(0, 0), device: (far.base, far.offset), is_upload };
    // SAFETY: the task stands in for the copy, in the same command and so under its conditions.
    Action::Task(Box::new(move || unsafe { route.copy(&device, size.row_bytes) }))
}

impl Route {
    /// # Safety
    /// As for [`Stream::enqueue`] of the plain copy.
    unsafe fn copy(self, device: &DeviceState, bytes: usize) -> Result<()> {
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        let share = bytes.div_ceil(threads).next_multiple_of(CHUNK_BYTES);
        thread::scope(|scope| {
            let start = |first: usize| {
                // SAFETY: the shares are disjoint parts of what the caller vouches for.
                let work =
                    move || unsafe { self.copy_share(device, first..bytes.min(first + share)) };
                thread::Builder::new().spawn_scoped(scope, work).map_err(|_| work())
            };
            let started: Vec<_> = (0..bytes).step_by(share).map(start).collect();
            let outcomes = started.into_iter().map(|started| match started {
                Ok(thread) => thread.join().expect("a copy does not panic"),
                Err(done_in_place) => done_in_place,
            });
            outcomes.collect()
        })
    }

    /// # Safety
    /// As for [`Route::copy`], for these bytes.
    unsafe fn copy_share(self, device: &DeviceState, bytes: Range<usize>) -> Result<()> {
        let request = Request::new(2 * CHUNK_BYTES, MemoryKind::Host);
        let new = || device.new_storage(&request, Origin::Pool(request));
        let pinned = device.pool.take(&request).map_or_else(new, Ok)?;
        let start = pinned.memory.host_address().expect("the device shares host memory");
        // SAFETY: the caller's promise is passed on, and `with_stream` outlasts the use of `pinned`.
        let outcome = device.with_stream(|stream| unsafe { self.relay(stream, start, bytes) });
        device.pool.put(request, pinned);
        outcome
    }

    /// Moves one chunk over the bus while the host copies the other.
    ///
    /// # Safety
    /// As for [`Route::copy_share`], and `pinned` is two chunks that nothing else uses.
    unsafe fn relay(self, stream: &dyn Stream, pinned: *mut u8, bytes: Range<usize>) -> Result<()> {
        let host = |at: usize| ptr::with_exposed_provenance_mut::<u8>(self.host + at);
        let length = |at: usize| CHUNK_BYTES.min(bytes.end - at);
        let chunk = |at: usize| pinned.wrapping_add(at % (2 * CHUNK_BYTES));
        let mut in_flight: Option<(usize, Arc<dyn Fence>)> = None;
        for next in bytes.clone().step_by(CHUNK_BYTES).map(Some).chain([None]) {
            let previous = in_flight.take();
            // SAFETY: every range lies in `bytes` or in its chunk. A chunk's last transfer was
            // waited for in the round before it is used again.
            unsafe {
                if let Some(at) = next {
                    let near = (Base::Host(chunk(at).expose_provenance()), 0);
                    let far = (self.device.0, self.device.1 + at);
                    if self.is_upload {
                        chunk(at).copy_from_nonoverlapping(host(at), length(at));
                    }
                    let (to, from) = if self.is_upload { (far, near) } else { (near, far) };
                    stream.enqueue(&Op::copy_bytes(to, from, length(at)))?;
                    in_flight = Some((at, stream.fence(false)?));
                }
                if let Some((at, fence)) = previous {
                    fence.wait()?;
                    if !self.is_upload {
                        host(at).copy_from_nonoverlapping(chunk(at), length(at));
                    }
                }
            }
        }
        Ok(())
    }
}
