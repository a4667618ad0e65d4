//! What the algorithms share on the host: where their commands go, their scratch memory, and which
//! of their kernels suit the device.

use crate::{
    Acc, Buffer, Commands, Element, Region, Result,
    backend::{AllocRequest, MemoryKind},
    compiler::Purpose,
    kernel::patterns::{self, Patterns},
    queue::HasSink,
    runtime::{Access, Allocation, DeviceState, Sink, Span, transfer},
};
use std::{
    alloc::Layout,
    cell::RefCell,
    marker::PhantomData,
    sync::{Arc, Weak},
};

/// The threads of a block that works on tiles.
pub(crate) const THREADS: usize = 256;
/// No kernel that works on tiles needs more shared memory.
const TILE_SHARED_BYTES: usize = 48 << 10;

/// What decides between the forms of an algorithm.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hardware {
    /// Blocks of [`THREADS`] work on tiles in shared memory. If not, each thread works through a
    /// chunk alone, which is what a CPU wants and any device can do.
    pub uses_tiles: bool,
    /// A block may wait for one that started before it. Only CUDA promises that the wait ends.
    pub blocks_make_progress: bool,
    pub warp_size: usize,
    pub compute_units: usize,
    pub shared_memory_bytes: usize,
}

impl Hardware {
    fn of(device: &DeviceState) -> Self {
        let (properties, target) = (device.properties(), device.target());
        Self {
            uses_tiles: target.is_some_and(|target| !target.is_cpu())
                && properties.max_block_threads.min(properties.max_block_extent[2]) >= THREADS
                && properties.shared_memory_bytes >= TILE_SHARED_BYTES,
            blocks_make_progress: target.is_some_and(|target| target.features.blocks_make_progress),
            warp_size: properties.warp_sizes[0],
            compute_units: properties.compute_units,
            shared_memory_bytes: properties.shared_memory_bytes,
        }
    }
}

/// A queue or a recorder without its type, so that an algorithm is compiled once for both.
pub(crate) struct Steps<'a, A> {
    pub(super) sink: &'a dyn Sink,
    pub hardware: Hardware,
    taken: Taken<'a>,
    tag: PhantomData<A>,
}

/// The scratch memory of one algorithm. Once this is dropped, the next algorithm may reuse it.
struct Taken<'a> {
    sink: &'a dyn Sink,
    all: RefCell<Vec<(AllocRequest, Weak<Allocation>)>>,
}

impl<'a> Taken<'a> {
    fn new(sink: &'a dyn Sink) -> Self {
        Self { sink, all: RefCell::default() }
    }

    fn allocate(&self, len: usize, element: Layout) -> Result<Span> {
        let bytes = (Span::count(&[len], element.size())? * element.size()).max(1);
        let align = element.align().max(AllocRequest::MIN_ALIGN);
        let request = AllocRequest { align, ..AllocRequest::new(bytes, MemoryKind::Device) };
        let allocation = self.sink.allocate_temporary(request)?;
        self.all.borrow_mut().push((request, Arc::downgrade(&allocation)));
        Ok(Span::dense(allocation, [len]))
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        for (request, temporary) in self.all.take() {
            self.sink.release_temporary(request, temporary);
        }
    }
}

impl<A: Acc> Commands<A> for Steps<'_, A> {}

impl<A> HasSink for Steps<'_, A> {
    fn sink(&self) -> &dyn Sink {
        self.sink
    }
}

impl<'a, A: Acc> Steps<'a, A> {
    /// Checks all that the algorithm `writes` and `reads`, so that it is not refused halfway.
    pub fn new(sink: &'a dyn Sink, writes: &[&Span], reads: &[&Span]) -> Result<Self> {
        refuse_steps(writes, reads)?;
        Self::for_any_strides(sink, writes, reads)
    }

    /// The same, for an algorithm that also takes a step on the last axis.
    pub fn for_any_strides(sink: &'a dyn Sink, writes: &[&Span], reads: &[&Span]) -> Result<Self> {
        check(sink.device(), writes, reads)?;
        Ok(Self {
            sink,
            hardware: Hardware::of(sink.device()),
            taken: Taken::new(sink),
            tag: PhantomData,
        })
    }

    /// The steps of one part of an algorithm. Its scratch memory is free again once they are dropped.
    pub fn part(&self) -> Self {
        Steps {
            sink: self.sink,
            hardware: self.hardware,
            taken: Taken::new(self.sink),
            tag: PhantomData,
        }
    }

    /// Whether kernels may run as rustc compiled them.
    pub fn is_host(&self) -> bool {
        self.sink.device().purpose() == Purpose::Host
    }

    /// A buffer for commands that write all of it before they read any, and cannot fault.
    /// No command may use it once these steps are dropped.
    pub fn scratch<T: Element>(&self, len: usize) -> Result<Buffer<T, A>> {
        let mut scratch = Buffer::new(self.taken.allocate(len, Layout::new::<T>())?);
        // A user's operator may fault and leave a part unwritten, which later kernels still read.
        if const { !matches!(T::__PATTERNS, Patterns::All) } {
            self.blank(&mut scratch)?;
        }
        Ok(scratch)
    }

    /// Makes every element a valid one.
    pub fn blank<T: Element>(&self, region: &mut Region<T, A>) -> Result<()> {
        transfer::fill(self.sink, region.span(), &patterns::blank::<T>())
    }
}

fn refuse_steps(writes: &[&Span], reads: &[&Span]) -> Result<()> {
    match writes.iter().chain(reads).find(|span| span.step() != 1) {
        Some(span) => Err(span.refuse_step("given to an algorithm")),
        None => Ok(()),
    }
}

fn check(device: &DeviceState, writes: &[&Span], reads: &[&Span]) -> Result<()> {
    for (spans, access) in [(writes, Access::Write), (reads, Access::Read)] {
        for Span { allocation, .. } in spans {
            allocation.usable_on(device)?;
            allocation.check_free(access)?;
        }
    }
    Ok(())
}

/// An empty span, to pass for an argument that a kernel does not use in this launch.
pub(crate) fn nothing<T: Element, A: Acc>(like: &Region<T, A>) -> Span {
    Span::dense(like.span().allocation.clone(), [0])
}
