//! The drivers, behind thin and unsafe traits.
//!
//! A back end translates. Validation, ordering and lifetimes are the job of `runtime`, once for
//! all of them. A method with a default body is one that some back ends have no mechanism for.

#[cfg(any(feature = "cuda", feature = "sycl"))]
mod cache;
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod file_size;
mod image;
pub(crate) mod launch;
mod op;
#[cfg(feature = "sycl")]
pub(crate) mod opencl;
mod properties;
#[cfg(feature = "testing")]
pub(crate) mod simulated;

pub(crate) use file_size::check_file_size;
pub(crate) use image::{ImageCopy, ImageEnd, ImageShape};
pub use op::Advice;
pub(crate) use op::{Base, Bindings, BoxPlace, BoxSize, Handle, Node, StreamOp};
pub(crate) use properties::Properties;
pub use properties::{Aspect, MemoryKind, PageAccess};

use crate::{
    compiler::{Source, Target, abi::IMAGE_HANDLES},
    error::Result,
};
use launch::Function;
use std::{any::Any, ops::Range, sync::Arc, time::Duration};

/// The back end behind a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    CpuSerial,
    CpuRayon,
    Cuda,
    SyclCpu,
    SyclGpu,
    SyclAccelerator,
    CpuChecked,
}

/// Devices that share one context.
pub(crate) type Members = Vec<Arc<dyn Backend>>;

/// The default contexts of a tag, which are not empty, or why there are none and what to install.
pub(crate) fn discover(tag: Tag) -> Result<Vec<Members>> {
    crate::stack::on_stack(STACK_BYTES, || load(tag))?
}

fn load(tag: Tag) -> Result<Vec<Members>> {
    match tag {
        Tag::CpuSerial => Ok(vec![vec![cpu::serial()]]),
        Tag::CpuChecked => Ok(vec![vec![cpu::checked()]]),
        #[cfg(feature = "cpu-rayon")]
        Tag::CpuRayon => Ok(vec![vec![cpu::parallel()?]]),
        #[cfg(feature = "cuda")]
        Tag::Cuda => cuda::discover(),
        #[cfg(feature = "sycl")]
        Tag::SyclCpu | Tag::SyclGpu | Tag::SyclAccelerator => opencl::discover(tag),
        #[cfg(not(all(feature = "cpu-rayon", feature = "cuda", feature = "sycl")))]
        off => {
            let feature = match off {
                Tag::CpuRayon => "cpu-rayon",
                Tag::Cuda => "cuda",
                _ => "sycl",
            };
            let message = format!("guanaco was built without its `{feature}` feature; turn it on");
            Err(crate::Error::new(crate::ErrorKind::Unavailable, message))
        }
    }
}

/// How a CPU's code is generated.
#[derive(Clone, Copy)]
pub(crate) struct Generator {
    pub set: crate::compiler::machine::InstructionSet,
    /// Where the device chooses a block's threads, it takes enough to fill vectors.
    pub widens_blocks: bool,
}

/// One device in one context.
pub(crate) trait Backend: Any + Send + Sync {
    fn properties(&self) -> &Properties;

    /// `None` where the host runs the commands, so that each is done when `enqueue` returns.
    fn target(&self) -> Option<Target>;

    /// `None` unless it is a CPU that runs generated code.
    fn generator(&self) -> Option<Generator> {
        None
    }

    /// Whether the host interprets and watches kernels.
    fn is_checked(&self) -> bool {
        false
    }

    /// Equal for the same hardware in different contexts of one tag.
    fn hardware(&self) -> usize;

    /// The hardware of `members`, which are of this back end, in a context of its own.
    fn new_context(&self, members: &[&dyn Backend]) -> Result<Members>;

    fn stream(&self) -> Result<Box<dyn Stream>>;

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>>;

    /// The most pixels along z, y and x of an image of this rank.
    fn max_image_extent(&self, _rank: usize) -> Result<[usize; 3]> {
        Ok([usize::MAX; 3])
    }

    /// An image in the driver's own layout. The host keeps its images in plain memory.
    fn allocate_image(&self, _shape: &ImageShape) -> Result<Box<dyn Memory>> {
        Err(self.properties().lacks("images"))
    }

    /// Whether [`MemoryKind::Host`] allocations have a [`Memory::host_address`].
    fn shares_host_memory(&self) -> bool;

    /// Lets the device use host memory in place, if it can.
    ///
    /// # Safety
    /// The bytes stay valid until the result is detached or dropped.
    unsafe fn wrap_host(&self, _at: *mut u8, _bytes: usize, _pin: bool) -> Option<Box<dyn Memory>> {
        None
    }

    /// Whether [`StreamOp::Fill`] takes this box and a pattern of this many bytes.
    fn fills(&self, size: BoxSize, pattern: usize) -> bool;

    /// Whether a kernel copies a box within device memory faster than [`StreamOp::Copy`] does.
    fn copies_boxes_slowly(&self) -> bool {
        false
    }

    /// Whether [`StreamOp::CopyFromPeer`] takes the device memory of `other`, and [`StreamOp::Copy`] the rest.
    fn reaches(&self, _other: &dyn Backend) -> bool {
        false
    }

    fn build(&self, _source: &Source) -> Result<Arc<dyn Function>> {
        Err(self.properties().lacks("a compiler: it runs kernels as rustc compiled them"))
    }

    /// The size of the last cache before memory, if kernels can read without filling it. Otherwise 0.
    fn cache_bytes(&self) -> usize {
        0
    }

    /// Whether [`Backend::instantiate`] works. If so, the device shares host memory.
    fn has_graphs(&self) -> bool {
        false
    }

    /// Makes one replayable unit of copies, fills and launches.
    ///
    /// # Safety
    /// Each node meets the conditions of [`Stream::enqueue`] whenever the result is enqueued.
    unsafe fn instantiate(&self, _nodes: &[Node]) -> Result<Box<dyn NativeGraph>> {
        Err(self.properties().lacks("native graphs"))
    }

    /// Virtual memory, if the device has [`Aspect::VirtualMemory`].
    fn pages(&self) -> Option<&dyn Pages> {
        None
    }

    fn free_bytes(&self) -> Result<usize> {
        Err(self.properties().lacks("a way to report free memory"))
    }

    /// Gives the unused memory of the driver's pool back.
    fn trim(&self) -> Result<()> {
        Ok(())
    }

    /// Lets go of everything in the driver. Functions built before no longer run. It fails if
    /// the device would be of no use afterwards.
    fn reset(&self) -> Result<()> {
        Ok(())
    }
}

/// What to allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AllocRequest {
    /// More than zero.
    pub bytes: usize,
    /// A power of two, at least [`AllocRequest::MIN_ALIGN`].
    pub align: usize,
    pub kind: MemoryKind,
    pub buffer_location: Option<u32>,
    pub memory_channel: Option<u32>,
}

impl AllocRequest {
    pub const MIN_ALIGN: usize = 128;

    pub fn new(bytes: usize, kind: MemoryKind) -> Self {
        Self { bytes, align: Self::MIN_ALIGN, kind, buffer_location: None, memory_channel: None }
    }
}

/// An allocation, which dropping frees. No command may still use it then.
pub(crate) trait Memory: Any + Send + Sync {
    fn handle(&self) -> Handle;

    /// The address that kernels see, if the driver tells.
    fn address(&self) -> Option<usize> {
        Some(self.handle().0)
    }

    /// Where the host reads and writes these very bytes, with no driver call.
    fn host_address(&self) -> Option<*mut u8> {
        None
    }

    /// What a kernel needs besides [`Memory::handle`] to read or write an image, or why it cannot.
    fn image_handles(&self, _is_written: bool) -> Result<[u64; IMAGE_HANDLES]> {
        Ok([0; IMAGE_HANDLES])
    }

    fn starts_zeroed(&self) -> bool {
        false
    }

    /// Whether dropping may wait for unrelated work of the device.
    fn drop_may_block(&self) -> bool {
        false
    }

    /// Frees memory from [`Stream::allocate`] after the work that `stream` has now. If that
    /// fails it returns `false` and changes nothing.
    fn free_after(&mut self, _stream: &dyn Stream) -> bool {
        false
    }

    /// Stops using the bytes given to [`Backend::wrap_host`].
    fn detach(&self) {}
}

/// A driver's in-order queue.
pub(crate) trait Stream: Any + Send + Sync {
    /// # Safety
    /// Every handle and address in `op` is of this context and covers the bytes that `op` names,
    /// until the operation is done. Nothing else writes those bytes meanwhile, or reads those
    /// that it writes. The two ends of a copy do not overlap.
    unsafe fn enqueue(&self, op: &StreamOp) -> Result<()>;

    /// Marks the work enqueued so far.
    fn fence(&self, timed: bool) -> Result<Arc<dyn Fence>>;

    /// Makes later work wait for a fence of the same device.
    fn wait_for(&self, fence: &dyn Fence) -> Result<()>;

    /// Waits for the work enqueued so far.
    fn finish(&self) -> Result<()>;

    /// Whether [`Stream::finish`] is quicker than a fence, and neither waits for nor holds up what
    /// other threads enqueue meanwhile.
    fn finishes_quickly(&self) -> bool {
        false
    }

    /// Allocates from the driver's pool, for the work enqueued from now on.
    fn allocate(&self, _request: &AllocRequest) -> Result<Option<Box<dyn Memory>>> {
        Ok(None)
    }

    /// Has the driver show some bytes to the host until [`Stream::unmap`], if it can.
    ///
    /// # Safety
    /// The bytes lie in `memory`, which no command uses against `mode` until they are unmapped.
    unsafe fn map(&self, _memory: Handle, _bytes: Range<usize>, _mode: MapMode) -> Option<*mut u8> {
        None
    }

    /// # Safety
    /// `at` came from [`Stream::map`] of `memory`, and is not used again.
    unsafe fn unmap(&self, _memory: Handle, _at: *mut u8) -> Result<()> {
        Ok(())
    }
}

/// What the host does with mapped memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MapMode {
    Read,
    Write,
    /// Writes without caring for the old values.
    Discard,
}

/// A point in a [`Stream`].
pub(crate) trait Fence: Any + Send + Sync {
    fn is_done(&self) -> Result<bool>;

    fn wait(&self) -> Result<()>;

    /// The time from `earlier` to this fence, or zero if that is negative. Both are timed, done
    /// and of one device.
    fn since(&self, earlier: &dyn Fence) -> Result<Duration>;
}

/// A driver's graph, for [`StreamOp::Graph`]. It may be dropped while it runs.
pub(crate) trait NativeGraph: Any + Send + Sync {}

/// A device's virtual memory. Every address and size is a multiple of the minimum granularity.
pub(crate) trait Pages: Send + Sync {
    /// The minimum and the recommended granularity.
    fn granularity(&self) -> Result<[usize; 2]>;

    /// Address space, at `hint` if that is not zero and is free. Unmap it before dropping it.
    fn reserve(&self, bytes: usize, hint: usize) -> Result<Box<dyn Memory>>;

    /// Physical memory, which has no address. Unmap it before dropping it.
    fn create(&self, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Maps all of `physical`, with no access yet.
    ///
    /// # Safety
    /// `range` is reserved and not mapped, and as long as `physical`, which is mapped nowhere.
    unsafe fn map(&self, range: Range<usize>, physical: &dyn Memory) -> Result<()>;

    /// # Safety
    /// `range` is exactly one mapping, and nothing uses it.
    unsafe fn unmap(&self, range: Range<usize>) -> Result<()>;

    /// # Safety
    /// `range` is exactly one mapping, and nothing uses it.
    unsafe fn protect(&self, range: Range<usize>, access: PageAccess) -> Result<()>;
}

/// The concrete type behind a trait object that the same back end made.
pub(crate) fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("the runtime gives a back end only its own objects")
}

/// The stack for host tasks, and for loading a driver: what a main thread usually has.
pub(crate) const STACK_BYTES: usize = 8 << 20;
