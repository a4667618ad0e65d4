//! Write a kernel once, in safe Rust, and run it on CPU cores, CUDA and OpenCL.
//!
//! ```
//! use guanaco::prelude::*;
//!
//! #[kernel]
//! fn axpy(y: &mut f32, x: &f32, a: f32) {
//!     *y += a * *x;
//! }
//!
//! let dev = Device::select("")?; // A GPU if there is one, and otherwise the CPU.
//! let x = Buffer::from_slice(&dev, &[1.0, 2.0])?;
//! let mut y = Buffer::from_slice(&dev, &[10.0, 20.0])?;
//! Queue::non_blocking(&dev)?.for_each(axpy::bind(&mut y, &x, 3.0))?;
//! assert_eq!(y.to_vec()?, [13.0, 26.0]);
//! # Ok::<(), guanaco::Error>(())
//! ```
//!
//! If you are new here, read the [tutorial](manual::tutorial), and then the rest of the [`manual`].
//!
//! | To | See |
//! |---|---|
//! | find a device | [`Device::select`], [`for_each_device!`], [`Platform`], [`DeviceInfo`], and the tags of [`Acc`] |
//! | hold data | [`Buffer`], [`Region`], [`Allocator`], [`Element`](trait@Element), [`Soa`] |
//! | write a kernel | [`#[kernel]`](macro@kernel), [`#[device]`](macro@device), [`Idx`], [`View`], [`Cells`], [`Group`], [`Const`], [`Real`], [`random`] |
//! | let threads work together | [`Thread`], [`Shared`], [`WorkDiv`] |
//! | run it | [`Queue`], [`Commands`], [`Event`], [`Graph`] |
//! | reduce, scan, sort or count | [`Queue::reduce`], [`op`], [`Algorithms`] |
//! | multiply matrices, or take a Fourier transform | The module `linear`, with the feature of that name |
//! | use special memory | [`Image`], [`device_global!`], [`VirtualVec`], [`VirtualRange`] |
//! | find a mistake | [`ErrorKind`], [`CpuChecked`], [`Bound::cuda_source`] |
//! | see where the time goes | [`Profiler`], [`Device::compile`] |
//!
//! # Conventions
//!
//! - `A` is a *tag*, a type that names a back end. `T` is the type of the elements, and `D` the
//!   *rank*, or number of axes, from 1 to 6. Axis 0 is the slowest.
//! - A command's output comes before its inputs, as in an assignment.
//! - Buffers order the commands that use them, across queues and devices. No wait is needed for a
//!   right answer, and dropping a buffer or a queue never waits.
//!
//! # Cargo features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `cpu-rayon`, `cuda`, `sycl` | yes | The devices of those tags, and the drivers' native handles. No SDK is needed |
//! | `cuda-12000` | yes | A version for cudarc. [Leave it out](manual::ecosystem#cudarc-and-cublas) if another crate chooses one |
//! | `cuda-13000` | no | The same, instead of `cuda-12000`. Neither limits the drivers that work |
//! | `linear` | no | The module `linear`: dense and sparse matrix products, and Fourier transforms |
//! | `glam` | no | glam's vectors as elements |
//! | `ndarray` | no | Copies between regions and arrays |
//! | `mpi` | no | The module `mpi`. It links the system's MPI |
//!
//! # Stability
//!
//! Semantic versioning covers what these pages show. It does not cover:
//!
//! - Hidden items, the feature `testing`, and the variables that only
//!   [Architecture](manual::architecture#tests) names.
//! - Text for people: errors, `Debug`, generated source, [`Graph::to_dot`], and a [`Profile`]'s table
//!   and remarks.
//! - The names of a profile's rows for guanaco's own kernels and for joined ones.
//!
//! Of the traits, a program implements only [`op::Operator`] by hand.
#![warn(missing_docs)]
#![cfg_attr(
    not(all(feature = "cuda", feature = "sycl")),
    allow(dead_code, reason = "the runtime also serves the drivers that are turned off")
)]

// Generated code names the crate, also where the crate uses its own macros.
extern crate self as guanaco;

#[cfg(test)]
#[macro_use]
extern crate harness;
#[cfg(test)]
use harness::main;

use guanaco_compiler::{self as compiler, error, stack};

mod macros;
#[doc(hidden)]
mod twin;

mod host;
mod kernel;
#[doc(hidden)]
mod library;

mod checker;

mod backend;

mod runtime;
mod sync;

mod acc;
mod dev;
mod mem;
mod platform;
mod queue;

mod algo;
#[cfg(feature = "linear")]
pub mod linear;

#[cfg(any(feature = "cuda", feature = "sycl"))]
mod native;

#[cfg(feature = "mpi")]
pub mod mpi;

pub use acc::{
    Acc, AnyAcc, CpuChecked, CpuRayon, CpuSerial, Cuda, Sycl, SyclAccelerator, SyclCpu, SyclGpu,
    sycl_kind,
};
pub use algo::{Algorithms, Flag, SortKey};
pub use backend::{Advice, Aspect, MemoryKind, PageAccess};
#[cfg(feature = "testing")]
#[doc(hidden)]
pub use dev::simulation;
pub use dev::{Device, DeviceInfo, FreeMemory, Profiler, Reset};
pub use error::{Error, ErrorKind, Result};
pub use half::{bf16, f16};
pub use kernel::{
    Atomic, BlockKernel, Cell, Cells, Const, DeviceConstant, DeviceGlobal, Element, ElementKernel,
    Idx, Indices, Integer, Kernel, Number, Pixel, Real, Sampler, Shared, SharedCell, Surface,
    Texture, Thread, Unorm8, Unorm16, View, WorkDiv, op, random,
};
pub use macros::{Element, Group, Soa, device, inline_kernel, kernel};
pub use mem::{
    Allocator, Buffer, Domain, Extent, Granularity, Image, Map, MapMut, PhysicalMemory, Ranges,
    Region, Slice, SliceMut, VirtualRange, VirtualVec,
};
#[cfg(any(feature = "cuda", feature = "sycl"))]
pub use native::Ownership;
pub use num_complex::Complex;
pub use num_traits;
pub use platform::{Context, Platform};
pub use queue::{
    Blocking, Bound, Closure, Commands, Completion, Event, Graph, NonBlocking, Queue, QueueKind,
    Recorder, Reducible, Trigger,
};
pub use runtime::profile::{Profile, ProfileRow};

/// What most programs need: `use guanaco::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Acc, Algorithms, AnyAcc, Aspect, Blocking, Buffer, Commands, CpuChecked, CpuRayon,
        CpuSerial, Cuda, Device, DeviceInfo, Element, ErrorKind, Event, FreeMemory, Graph,
        MemoryKind, NonBlocking, Platform, Queue, Region, Reset, Result, SyclAccelerator, SyclCpu,
        SyclGpu, for_each_device,
    };
    pub use crate::{
        Cells, Group, Idx, Integer, Number, Real, Shared, Soa, Thread, View, WorkDiv, device,
        inline_kernel, kernel, op,
    };

    #[cfg(feature = "linear")]
    pub use crate::linear::{CsrMatrix, FftPlan, Fourier, Linear};

    #[doc(hidden)]
    pub use crate::library::namesakes::*;
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::{
        algo::soa,
        compiler::{
            inputs::{Inputs, Part},
            intrinsic::Intrinsic,
            syntax,
            types::{Adt, Constant, Layout, Variant},
        },
        host::print,
        kernel::{
            Kernel, Params, components, params,
            patterns::{Patterns, mend_enum},
            plain,
        },
        library::{
            Cloning, Indexing, functions, hints, macros, methods, mirrors, numbers, routes,
            selectors as operators, variant_rank,
        },
        platform::{each::Visits, select::Selection},
        queue::{ArgumentList, Binds, bind, closure},
        twin::*,
    };
    pub use guanaco_macros::mark_this_function_with_the_device_attribute;

    /// The traits whose twins are in scope even where a user has not imported them.
    pub mod originals {
        pub use crate::Real as _;
        pub use num_traits::{AsPrimitive as _, One as _, ToPrimitive as _, Zero as _};
        pub use std::ops::{
            Add as _, BitAnd as _, BitOr as _, BitXor as _, Div as _, Index as _, Mul as _,
            Neg as _, Not as _, Rem as _, Shl as _, Shr as _, Sub as _,
        };
    }
}

#[cfg(any(doc, doctest))]
pub mod manual;
