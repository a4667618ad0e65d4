//! The tags, which name a back end in a type.

mod convert;

pub(crate) use convert::{check_tag, conversions};

use crate::backend::Tag;
use std::{fmt::Debug, hash::Hash, marker::PhantomData};

/// A back end. Code that is generic over `A: Acc` runs on all of them.
///
/// Every tag exists in every build. One whose Cargo feature is off has no devices. [`AnyAcc`] leaves
/// the choice to run time.
#[expect(private_bounds, reason = "sealed")]
pub trait Acc: Sealed + Copy + Debug + Default + Eq + Hash + Send + Sync + 'static {
    /// The name of the tag in `GUANACO_DEVICE` and in messages, such as `cpu-rayon`. For [`AnyAcc`]
    /// it is `any`; [`DeviceInfo::tag`](crate::DeviceInfo::tag) gives the name of a device's real
    /// tag.
    const NAME: &'static str;
}

pub(crate) trait Sealed {
    /// `None` for [`AnyAcc`].
    const TAG: Option<Tag>;

    /// Whether the type alone says that kernels may run as rustc compiled them.
    const IS_HOST: bool = matches!(Self::TAG, Some(Tag::CpuSerial | Tag::CpuRayon));

    const MAY_BE_HOST: bool = Self::IS_HOST || Self::TAG.is_none();

    /// Whether a device of this tag may be `CpuChecked`, which interprets kernels.
    const MAY_BE_CHECKED: bool = matches!(Self::TAG, None | Some(Tag::CpuChecked));

    /// The tag that this tag's algorithms are compiled for. An algorithm only needs to know whether
    /// it runs on the host, so a program compiles it at most twice, however many tags it uses.
    type Alike: Acc;
}

/// Whichever back end the program chooses when it runs.
///
/// Code on this tag needs no type parameter and is compiled once. Its kernels are those of the
/// device's own tag, and launch as quickly.
///
/// ```
/// use guanaco::prelude::*;
///
/// struct Simulation {
///     queue: Queue<AnyAcc>,
///     heat: Buffer<f32, AnyAcc>,
/// }
///
/// let dev = Device::<AnyAcc>::select("cpu-serial")?;
/// let mut own = Simulation { queue: Queue::new(&dev)?, heat: Buffer::zeros(&dev, 3)? };
/// own.queue.fill(&mut own.heat, 20.0)?;
/// assert_eq!(own.heat.to_vec()?, [20.0; 3]);
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// Convert a handle of any tag to this one with `into_any`, and back with `downcast`, as
/// [`Device::downcast`](crate::Device::downcast) shows. The compiler cannot stop you from mixing
/// back ends here, so that is checked at run time: a command with another device's buffer gives
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AnyAcc;

impl Acc for AnyAcc {
    const NAME: &'static str = "any";
}

impl Sealed for AnyAcc {
    const TAG: Option<Tag> = None;
    type Alike = Self;
}

/// The host, on one thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuSerial;

/// The host, on all its cores or on as many threads as `RAYON_NUM_THREADS` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuRayon;

/// The host, interpreting kernels to find the bugs that other devices may hide.
///
/// A race on [`Cells`](crate::Cells) or [`Shared`](crate::Shared), a read of unwritten shared memory
/// and a divergent barrier are each a [`KernelFault`](crate::ErrorKind::KernelFault) that names the
/// source lines and threads. It has a GPU's blocks and warps of 32, and is slow.
/// [`for_each_device!`](crate::for_each_device) passes over it unless `GUANACO_DEVICE` names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuChecked;

/// NVIDIA GPUs, through the CUDA driver and NVRTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cuda;

/// SYCL's model of devices and memory on OpenCL. It links no C++ SYCL runtime.
///
/// Name it as [`SyclCpu`], [`SyclGpu`] or [`SyclAccelerator`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sycl<Kind>(PhantomData<Kind>);

/// The kinds of device that [`Sycl`] tells apart.
pub mod sycl_kind {
    /// `CL_DEVICE_TYPE_CPU`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Cpu;

    /// `CL_DEVICE_TYPE_GPU`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Gpu;

    /// `CL_DEVICE_TYPE_ACCELERATOR`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Accelerator;
}

/// CPUs, through an OpenCL runtime such as PoCL or Intel's.
pub type SyclCpu = Sycl<sycl_kind::Cpu>;

/// GPUs of any vendor, through OpenCL.
pub type SyclGpu = Sycl<sycl_kind::Gpu>;

/// FPGAs and other accelerators, through OpenCL.
pub type SyclAccelerator = Sycl<sycl_kind::Accelerator>;

macro_rules! tags {
    ($($tag:ident $name:literal like $alike:ident)*) => {
        $(
            impl Acc for $tag {
                const NAME: &'static str = $name;
            }

            impl Sealed for $tag {
                const TAG: Option<Tag> = Some(Tag::$tag);
                type Alike = $alike;
            }
        )*

        /// Every back end with the name of its tag.
        pub(crate) const TAGS: &[(Tag, &str)] = &[$((Tag::$tag, $name)),*];
    };
}

tags! {
    CpuSerial "cpu-serial" like CpuSerial
    CpuRayon "cpu-rayon" like CpuSerial
    Cuda "cuda" like Cuda
    SyclCpu "sycl-cpu" like Cuda
    SyclGpu "sycl-gpu" like Cuda
    SyclAccelerator "sycl-accelerator" like Cuda
    CpuChecked "cpu-checked" like Cuda
}
