//! Write a kernel once, in safe Rust, and run it on CPU cores, CUDA and OpenCL.
#![warn(missing_docs)]
#![allow(dead_code, unused_imports)]

mod error;

mod compiler;
mod kernel;

mod backend;

mod runtime;

mod acc;
mod dev;
mod mem;
mod platform;
mod queue;

#[cfg(any(feature = "cuda", feature = "sycl"))]
mod native;

pub use acc::{Acc, CpuRayon, CpuSerial, Cuda, Sycl, SyclAccelerator, SyclCpu, SyclGpu, sycl_kind};
pub use backend::{Advice, Aspect, MemoryKind, PageAccess};
pub use dev::{Device, DeviceInfo, FreeMemory, Reset};
pub use error::{Error, ErrorKind, Result};
pub use kernel::Element;
pub use mem::{
    Allocator, Buffer, Extent, Granularity, Map, MapMut, PhysicalMemory, Ranges, Region, Slice,
    SliceMut, VirtualRange, VirtualVec,
};
#[cfg(any(feature = "cuda", feature = "sycl"))]
pub use native::Ownership;
pub use platform::{Context, Platform};
pub use queue::{
    Blocking, Commands, Completion, Event, Graph, NonBlocking, Queue, QueueKind, Recorder, Trigger,
};

/// What most programs need: `use guanaco::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Acc, Aspect, Blocking, Buffer, Commands, CpuRayon, CpuSerial, Cuda, Device, DeviceInfo,
        Element, ErrorKind, Event, FreeMemory, Graph, MemoryKind, NonBlocking, Platform, Queue,
        Region, Reset, Result, SyclAccelerator, SyclCpu, SyclGpu, for_each_device,
    };
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::platform::select::Selection;
}

/// Runs the examples of the manual's pages on the runtime.
#[cfg(doctest)]
#[doc = concat!(
    include_str!("../docs/devices.md"),
    include_str!("../docs/memory.md"),
    include_str!("../docs/queues.md"),
)]
struct RuntimePages;
