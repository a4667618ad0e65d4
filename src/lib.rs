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

pub use acc::{Acc, CpuRayon, CpuSerial, Cuda, Sycl, SyclAccelerator, SyclCpu, SyclGpu, sycl_kind};
pub use backend::{Advice, Aspect, MemoryKind, PageAccess};
pub use dev::{Device, DeviceInfo, FreeMemory, Reset};
pub use error::{Error, ErrorKind, Result};
pub use kernel::Element;
pub use mem::{Allocator, Buffer, Extent, Ranges, Region, Slice, SliceMut};
pub use platform::{Context, Platform};
pub use queue::{Blocking, Commands, Event, NonBlocking, Queue, QueueKind, Trigger};

/// What most programs need: `use guanaco::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Acc, Aspect, Blocking, Buffer, Commands, CpuRayon, CpuSerial, Cuda, Device, DeviceInfo,
        Element, ErrorKind, Event, FreeMemory, MemoryKind, NonBlocking, Platform, Queue, Region,
        Reset, Result, SyclAccelerator, SyclCpu, SyclGpu, for_each_device,
    };
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::platform::select::Selection;
}
