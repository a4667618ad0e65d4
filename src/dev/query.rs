//! Device queries as traits, so that generic code can ask for a capability as a bound.

use super::Device;
use crate::{
    acc::{Acc, AnyAcc, CpuChecked, CpuRayon, CpuSerial, Cuda, SyclAccelerator, SyclCpu, SyclGpu},
    backend::{Aspect, Properties},
    error::Result,
    runtime::DeviceState,
};

trait Sealed {
    fn untyped(&self) -> &DeviceState;

    fn properties(&self) -> &Properties {
        self.untyped().properties()
    }
}

impl<A: Acc> Sealed for Device<A> {
    fn untyped(&self) -> &DeviceState {
        self.state()
    }
}

/// The properties that every device has. They are read from the driver once.
///
/// In an extent, axis 0 is the slowest: what CUDA calls x comes last.
#[expect(private_bounds, reason = "sealed")]
pub trait DeviceInfo: Sealed {
    /// The name of the device's tag, such as `cuda`. For a device of [`AnyAcc`] it is the real tag,
    /// and never `any`.
    fn tag(&self) -> &'static str {
        self.untyped().tag()
    }

    /// The name that the vendor gives the hardware.
    fn name(&self) -> &str {
        &self.properties().name
    }

    /// The driver or runtime and its version, for people to read.
    fn driver(&self) -> &str {
        &self.properties().driver
    }

    /// The size of the device's memory.
    fn memory_bytes(&self) -> usize {
        self.properties().memory_bytes
    }

    /// The size of the largest buffer, which OpenCL may limit to a quarter of the memory.
    fn max_allocation_bytes(&self) -> usize {
        self.properties().max_allocation_bytes
    }

    /// The bytes per second that the memory's clock and bus allow. Only CUDA's driver reports this.
    fn peak_bandwidth(&self) -> Option<f64> {
        self.properties().peak_bandwidth
    }

    /// The number of multiprocessors of a GPU, or of threads of a CPU.
    fn compute_units(&self) -> usize {
        self.properties().compute_units
    }

    /// The warp sizes that kernels can run with, in descending order.
    fn warp_sizes(&self) -> &[usize] {
        &self.properties().warp_sizes
    }

    /// The warp size that a launch gets, unless it asks for another with
    /// [`WorkDiv::with_warp_size`](crate::WorkDiv::with_warp_size).
    fn preferred_warp_size(&self) -> usize {
        self.warp_sizes()[0]
    }

    /// The most threads in a block. A kernel that needs many registers may allow fewer.
    fn max_block_threads(&self) -> usize {
        self.properties().max_block_threads
    }

    /// The most threads along each axis of a block.
    fn max_block_extent(&self) -> [usize; 3] {
        self.properties().max_block_extent
    }

    /// The most blocks along each axis of a grid that the driver runs. A larger launch runs in
    /// parts.
    fn max_grid_extent(&self) -> [usize; 3] {
        self.properties().max_grid_extent
    }

    /// The most shared memory that one block can have.
    fn shared_memory_bytes(&self) -> usize {
        self.properties().shared_memory_bytes
    }

    /// The optional capabilities that the device has.
    fn aspects(&self) -> &[Aspect] {
        &self.properties().aspects
    }

    /// Whether the device has a capability.
    fn has(&self, aspect: Aspect) -> bool {
        self.properties().has(aspect)
    }
}

impl<A: Acc> DeviceInfo for Device<A> {}

/// Devices that know how much memory is free. OpenCL does not tell, so SYCL devices lack this:
///
/// ```compile_fail,E0599
/// # use guanaco::prelude::*;
/// fn ask(dev: &Device<SyclGpu>) -> Result<usize> {
///     dev.free_memory_bytes()
/// }
/// ```
#[expect(private_bounds, reason = "sealed")]
pub trait FreeMemory: Sealed {
    /// The bytes that are free now, as the driver or the operating system sees it.
    fn free_memory_bytes(&self) -> Result<usize> {
        self.untyped().free_bytes()
    }
}

/// Devices that can be reset. OpenCL has no such call, so SYCL devices lack this:
///
/// ```compile_fail,E0599
/// # use guanaco::prelude::*;
/// fn ask(dev: &Device<SyclGpu>) -> Result<()> {
///     dev.reset()
/// }
/// ```
#[expect(private_bounds, reason = "sealed")]
pub trait Reset: Sealed {
    /// Releases everything that the library holds on the device: kernels, streams, pools, device
    /// globals and its share of the CUDA primary context. The next use sets them up again.
    ///
    /// # Errors
    /// [`Busy`](crate::ErrorKind::Busy) while the device has a buffer, a queue or a graph.
    fn reset(&self) -> Result<()> {
        self.untyped().reset()
    }
}

/// On a SYCL device it gives [`Unsupported`](crate::ErrorKind::Unsupported).
impl FreeMemory for Device<AnyAcc> {}

/// On a SYCL device it gives [`Unsupported`](crate::ErrorKind::Unsupported).
impl Reset for Device<AnyAcc> {
    #[inline]
    fn reset(&self) -> Result<()> {
        if self.is::<SyclCpu>() || self.is::<SyclGpu>() || self.is::<SyclAccelerator>() {
            return Err(self.properties().lacks("a reset, for which OpenCL has no call"));
        }
        self.untyped().reset()
    }
}

impl FreeMemory for Device<CpuSerial> {}
impl FreeMemory for Device<CpuRayon> {}
impl FreeMemory for Device<CpuChecked> {}
impl FreeMemory for Device<Cuda> {}
impl Reset for Device<CpuSerial> {}
impl Reset for Device<CpuRayon> {}
impl Reset for Device<CpuChecked> {}
impl Reset for Device<Cuda> {}
