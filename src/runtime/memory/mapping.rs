//! Showing a span to the host as one run of elements.

use crate::{
    backend::{Bindings, MapMode, cpu::memory::HostMemory},
    error::{Error, ErrorKind, Result},
    runtime::{
        Access, Command, Span, current_task, trace,
        transfer::{self, HostBox},
    },
};
use std::{alloc::Layout, ptr, thread, time::Instant};

/// Holds its allocation's lock until it is dropped.
pub(crate) struct Mapping {
    span: Span,
    element: Layout,
    mode: MapMode,
    address: usize,
    backing: Backing,
    /// Whether a panic at the drop means that the writes are unfinished. It does not if the map was
    /// made while the thread was already unwinding.
    fears_panic: bool,
    /// A host task made it. That is noted here, since the task may drop the guard on another
    /// thread.
    is_from_task: bool,
}

enum Backing {
    /// The host sees the elements in place, or there are none.
    Direct,
    Driver,
    /// A copy, for memory that the host cannot reach or that has gaps.
    Staged(#[expect(dead_code, reason = "held to be freed")] HostMemory),
}

fn access(mode: MapMode) -> Access {
    if mode == MapMode::Read { Access::Read } else { Access::Write }
}

impl Mapping {
    pub fn new(span: &Span, element: Layout, mode: MapMode) -> Result<Self> {
        let (allocation, bytes) = (&span.allocation, span.len() * element.size());
        let id = allocation.id();
        let _span =
            trace::enter(|| tracing::debug_span!(target: "guanaco", "map", id, bytes, ?mode));
        allocation.device().check()?;
        allocation.lock(access(mode))?;
        let (address, backing) = (element.align(), Backing::Direct);
        let (fears_panic, is_from_task) = (!thread::panicking(), current_task().is_some());
        let mut mapping =
            Self { span: span.clone(), element, mode, address, backing, fears_panic, is_from_task };
        if mode != MapMode::Discard {
            allocation.check_poison()?;
        }
        if bytes > 0 {
            let start = allocation.device().meter.now();
            mapping.reveal()?;
            mapping.note(start, "map", mode != MapMode::Discard);
        }
        if mode == MapMode::Discard && allocation.access_to_replace(bytes) == Access::Overwrite {
            allocation.set_poison(None);
        }
        Ok(mapping)
    }

    /// The elements, aligned and initialised. Only this mapping may write them, and only if its
    /// mode is not `Read`.
    pub fn as_ptr(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn reveal(&mut self) -> Result<()> {
        let (span, size) = (&self.span, self.element.size());
        let allocation = &span.allocation;
        let bytes = span.offset * size..(span.offset + span.len()) * size;
        if span.is_contiguous() {
            if let Some(start) = allocation.host_address() {
                self.address = start.expose_provenance() + bytes.start;
                return Ok(());
            }
            // SAFETY: the span lies in the allocation, and the lock keeps commands away.
            let mapped = allocation.device().with_stream(|stream| unsafe {
                Ok(match stream.map(allocation.handle(), bytes.clone(), self.mode) {
                    Some(at) if !at.addr().is_multiple_of(self.element.align()) => {
                        stream.unmap(allocation.handle(), at).map(|()| None)?
                    }
                    mapped => mapped,
                })
            })?;
            if let Some(at) = mapped {
                self.address = at.expose_provenance();
                self.backing = Backing::Driver;
                return Ok(());
            }
        }
        let staged = HostMemory::zeroed(bytes.len(), self.element.align())?;
        self.address = staged.as_ptr().expose_provenance();
        if self.mode != MapMode::Discard {
            self.copy(transfer::download(self.host_box(), span, size))?;
        }
        self.backing = Backing::Staged(staged);
        Ok(())
    }

    /// Tells a profile of the time since `start`, unless the host sees the elements themselves.
    fn note(&self, start: Option<Instant>, name: &'static str, moves_bytes: bool) {
        if !matches!(self.backing, Backing::Direct) {
            let bytes = if moves_bytes { self.span.len() * self.element.size() } else { 0 };
            self.span.allocation.device().meter.note(start, name, bytes);
        }
    }

    fn host_box(&self) -> HostBox {
        HostBox::dense(self.as_ptr(), self.span.extent)
    }

    /// Copies on a stream of its own. A queue would refuse the command, because this very map locks
    /// the buffer.
    fn copy(&self, command: Command) -> Result<()> {
        self.span.allocation.device().with_stream(|stream| {
            // SAFETY: the lock keeps conflicting commands away, the staged memory holds the span's
            // extent, and `with_stream` waits for the copy.
            command.action.lower(Bindings::of(&[]), |op| unsafe { stream.enqueue(&op) })
        })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let allocation = &self.span.allocation;
        let _span =
            trace::enter(|| tracing::debug_span!(target: "guanaco", "unmap", id = allocation.id()));
        let (is_written, start) = (self.mode != MapMode::Read, allocation.device().meter.now());
        let outcome = match self.backing {
            // SAFETY: the driver gave this address for this allocation, and the guard is gone.
            Backing::Driver => allocation
                .device()
                .with_stream(|stream| unsafe { stream.unmap(allocation.handle(), self.as_ptr()) }),
            Backing::Staged(_) if is_written => {
                self.copy(transfer::upload(&self.span, self.host_box(), self.element.size()))
            }
            _ => Ok(()),
        };
        self.note(start, "unmap", is_written);
        let is_cut_short = self.fears_panic
            && thread::panicking()
            && (self.is_from_task || current_task().is_some());
        let panic = is_cut_short.then(|| {
            let message = "a host task panicked while it had the buffer mapped for writing";
            Error::new(ErrorKind::HostTaskPanic, message)
        });
        // There is no caller to tell that the writes were lost, so the next reader is told.
        if is_written && let Some(error) = outcome.err().or(panic) {
            allocation.set_poison(Some(error));
        }
        allocation.unlock(access(self.mode));
    }
}
