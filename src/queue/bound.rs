//! A kernel with its arguments.

use super::{ArgumentList, kernels::Untyped};
use crate::{
    acc::Acc,
    compiler::{Language, Purpose, abi::check_rank},
    dev::Device,
    error::Result,
    kernel::{BlockKernel, Definition, ElementKernel, Kernel},
    mem::Domain,
    runtime::launch::{KernelCache, block_limits, example_source},
};
use std::{fmt, marker::PhantomData};

/// The kernel `K` with its arguments, for a launch of rank `D` on a device of `A`.
///
/// `name::bind(args)` makes it. It borrows the arguments until it is submitted.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn scale(x: &mut f32, by: f32) {
///     *x *= by;
/// }
///
/// # let dev = Device::select("")?;
/// let mut x = Buffer::from_slice(&dev, &[1.0, 2.0])?;
/// let bound = scale::bind(&mut x, 10.0); // Nothing runs yet.
/// Queue::non_blocking(&dev)?.for_each(bound)?;
/// assert_eq!(x.to_vec()?, [10.0, 20.0]);
/// # Ok::<(), guanaco::Error>(())
/// ```
#[must_use = "a kernel runs only when it is submitted to a queue"]
pub struct Bound<'a, K, A, const D: usize = 1> {
    pub(super) arguments: ArgumentList<'a>,
    types: PhantomData<fn() -> (K, A)>,
}

/// What `name::bind` calls, with arguments of the right types for the parameters of `K`.
#[inline(always)]
pub fn bind<K, A, const D: usize>(arguments: ArgumentList<'_>) -> Bound<'_, K, A, D> {
    const { check_rank(D) };
    Bound { arguments, types: PhantomData }
}

impl<K: Kernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// The CUDA C++ that the kernel is translated to. It needs no driver.
    ///
    /// A launch may use a variant with another loop around the same body. To see exactly what is
    /// built, set `GUANACO_DUMP` to a folder. Matrix tiles are shown for 256 threads on an H100.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) if the kernel is refused.
    pub fn cuda_source(&self) -> Result<String> {
        example_source(self.for_device()?, Language::Cuda, D)
    }

    /// As [`cuda_source`](Self::cuda_source), for OpenCL C.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) if the kernel is refused.
    pub fn opencl_source(&self) -> Result<String> {
        example_source(self.for_device()?, Language::OpenCl, D)
    }

    fn for_device(&self) -> Result<&'static KernelCache> {
        KernelCache::knowing(Definition::of::<K>(), Purpose::Device, self.arguments.known)
    }
}

impl<K: ElementKernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// Chooses the indices at which the kernel runs.
    ///
    /// Pass an extent if the kernel has no `&T` or `&mut T` to take one from. Pass ranges to run
    /// only some of the indices. Each keeps the `Idx` and the elements that it has in a whole launch.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn number(Idx([i]): Idx, x: &mut usize) {
    ///     *x = i;
    /// }
    /// # for_each_device!(|dev| {
    /// let mut x = Buffer::zeros(&dev, 6)?;
    /// Queue::blocking(&dev)?.for_each(number::bind(&mut x).over(2..5))?;
    /// assert_eq!(x.to_vec()?, [0, 0, 2, 3, 4, 0]);
    /// # Ok(()) }).unwrap();
    /// ```
    #[inline(always)]
    pub fn over(mut self, indices: impl Domain<D>) -> Self {
        self.arguments.over = Some(indices.over());
        self
    }
}

impl<K: BlockKernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// The most threads per block with which `device`'s driver can run this kernel as it is
    /// compiled. For a kernel that needs many registers, that is less than the device's limit. A
    /// larger block still runs if the kernel can be rebuilt to spill some values to memory, which
    /// is slower.
    ///
    /// # Errors
    /// Those of [`launch`](crate::Commands::launch) that do not depend on the work division.
    pub fn max_block_threads(&self, device: &Device<A>) -> Result<usize> {
        Ok(self.limits(device)?.0)
    }

    /// The bytes of shared memory that a block needs, for both its fixed arrays and those that are
    /// sized at launch.
    ///
    /// # Errors
    /// As [`max_block_threads`](Self::max_block_threads).
    pub fn shared_memory_bytes(&self, device: &Device<A>) -> Result<usize> {
        Ok(self.limits(device)?.1)
    }

    fn limits(&self, device: &Device<A>) -> Result<(usize, usize)> {
        block_limits(&Untyped::without_loops::<K, D>().request(device.state(), &self.arguments)?)
    }
}

impl<K: Kernel, A, const D: usize> fmt::Debug for Bound<'_, K, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bound").field("kernel", &K::NAME).finish_non_exhaustive()
    }
}
