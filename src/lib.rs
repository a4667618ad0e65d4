//! Write a kernel once, in safe Rust, and run it on CPU cores, CUDA and OpenCL.
#![warn(missing_docs)]
#![cfg_attr(
    not(all(feature = "cuda", feature = "sycl")),
    allow(dead_code, reason = "the runtime also serves the drivers that are turned off")
)]

// Generated code names the crate, also where the crate uses its own macros.
extern crate self as guanaco;

mod error;

#[doc(hidden)]
mod compiler;
mod kernel;
mod macros;

mod checker;

mod backend;

mod runtime;

mod acc;
mod dev;
mod mem;
mod platform;
mod queue;

mod algo;

#[cfg(any(feature = "cuda", feature = "sycl"))]
mod native;

#[cfg(feature = "mpi")]
pub mod mpi;

pub use acc::{
    Acc, CpuChecked, CpuRayon, CpuSerial, Cuda, Sycl, SyclAccelerator, SyclCpu, SyclGpu, sycl_kind,
};
pub use algo::{Algorithms, SortKey};
pub use backend::{Advice, Aspect, MemoryKind, PageAccess};
pub use dev::{Device, DeviceInfo, FreeMemory, Reset};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use kernel::{
    Atomic, BlockKernel, Cell, Cells, DeviceConstant, DeviceGlobal, Element, ElementKernel, Idx,
    Indices, Integer, Kernel, Number, Pixel, Real, Sampler, Shared, SharedCell, Surface, Texture,
    Thread, Unorm8, Unorm16, View, WorkDiv, op, random,
};
pub use macros::{Element, device, inline_kernel, kernel};
pub use mem::{
    Allocator, Buffer, Extent, Granularity, Image, Map, MapMut, PhysicalMemory, Ranges, Region,
    Slice, SliceMut, VirtualRange, VirtualVec,
};
#[cfg(any(feature = "cuda", feature = "sycl"))]
pub use native::Ownership;
pub use num_complex::Complex;
pub use num_traits;
pub use platform::{Context, Platform};
pub use queue::{
    Blocking, Bound, Commands, Completion, Event, Graph, NonBlocking, Queue, QueueKind, Recorder,
    Reducible, Trigger,
};

/// What most programs need: `use guanaco::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Acc, Algorithms, Aspect, Blocking, Buffer, Commands, CpuChecked, CpuRayon, CpuSerial, Cuda,
        Device, DeviceInfo, Element, ErrorKind, Event, FreeMemory, Graph, MemoryKind, NonBlocking,
        Platform, Queue, Region, Reset, Result, SyclAccelerator, SyclCpu, SyclGpu, for_each_device,
    };
    pub use crate::{
        Cells, Idx, Integer, Number, Real, Shared, Thread, View, WorkDiv, device, inline_kernel,
        kernel, op,
    };

    #[doc(hidden)]
    pub use crate::kernel::builtin::namesakes::*;
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        compiler::{
            intrinsic::Intrinsic,
            syntax,
            twin::*,
            types::{Adt, Constant, Layout, Variant},
        },
        kernel::{
            Kernel, Params,
            builtin::{
                Indexing, functions, macros, methods, mirrors, numbers, selectors as operators,
                variant_rank,
            },
            params,
        },
        platform::select::Selection,
        queue::bind,
        runtime::launch::Argument,
    };
    pub use guanaco_macros::mark_this_function_with_the_device_attribute;

    /// The traits whose twins are in scope even where a user has not imported them.
    pub mod originals {
        pub use crate::Real as _;
        pub use num_traits::{AsPrimitive as _, One as _, ToPrimitive as _, Zero as _};
        pub use std::ops::{
            Add as _, BitAnd as _, BitOr as _, BitXor as _, Div as _, Index as _, Mul as _, Neg as _,
            Not as _, Rem as _, Shl as _, Shr as _, Sub as _,
        };
    }
}

#[cfg(doctest)]
mod manual;
