//! A kernel with its arguments.

use super::ArgumentList;
use crate::{
    acc::Acc,
    compiler::{Language, Purpose, abi::check_rank},
    dev::Device,
    error::Result,
    host::Entry,
    kernel::{BlockKernel, Element, ElementKernel, Kernel, Pixel, params::Plain},
    mem::{Domain, Extent, Image, Region},
    runtime::{
        DeviceState,
        launch::{Argument, Given, KernelCache, LaunchRequest, Over, block_limits, example_source},
    },
};
use std::{fmt, marker::PhantomData};

/// The kernel `K` with its arguments, for a launch of rank `D` on a device of `A`.
///
/// `name::bind(args)` makes it. It borrows the arguments until it is submitted.
#[must_use = "a kernel runs only when it is submitted to a queue"]
pub struct Bound<'a, K, A, const D: usize = 1> {
    arguments: ArgumentList<'a>,
    pub(super) over: Option<Over>,
    types: PhantomData<fn() -> (K, A)>,
}

/// What `name::bind` calls, with an argument of the right type for each parameter of `K`. From the
/// first that may be a group on, it adds them to [`arguments_of`] the result.
#[inline(always)]
pub fn bind<'a, K, A, const D: usize, const N: usize>(
    arguments: [Argument<'a>; N],
) -> Bound<'a, K, A, D> {
    const { check_rank(D) };
    let mut bound = Bound { arguments: ArgumentList::default(), over: None, types: PhantomData };
    arguments.into_iter().for_each(|argument| bound.arguments.push(argument));
    bound
}

/// The arguments that a kernel has been given so far.
#[inline(always)]
pub fn arguments_of<'a, 'b, K, A, const D: usize>(
    bound: &'b mut Bound<'a, K, A, D>,
) -> &'b mut ArgumentList<'a> {
    &mut bound.arguments
}

#[doc(hidden)]
impl<'a> Argument<'a> {
    pub fn region<T: Element, A: Acc, const D: usize>(region: &'a Region<T, A, D>) -> Self {
        Self(Given::Region(region.span()))
    }

    pub fn image<P: Pixel, A: Acc, const D: usize>(image: &'a Image<P, A, D>) -> Self {
        Self(Given::Region(image.span()))
    }

    pub fn value<T: Plain>(value: T) -> Self {
        Self(Given::Value(value.bytes()))
    }

    pub fn extent<const D: usize>(extent: impl Extent<D>) -> Self {
        Self(Given::Extent(extent.lengths()[..].into()))
    }
}

impl<K: Kernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// The CUDA C++ that the kernel is translated to. It needs no driver.
    ///
    /// A launch may use a variant with another loop around the same body. To see exactly what is
    /// built, set `GUANACO_DUMP` to a folder.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) if the kernel is refused.
    pub fn cuda_source(&self) -> Result<String> {
        example_source(self.lowered(Purpose::Device)?, Language::Cuda, D)
    }

    /// As [`cuda_source`](Self::cuda_source), for OpenCL C.
    ///
    /// # Errors
    /// [`Compile`](crate::ErrorKind::Compile) if the kernel is refused.
    pub fn opencl_source(&self) -> Result<String> {
        example_source(self.lowered(Purpose::Device)?, Language::OpenCl, D)
    }

    #[inline(always)]
    fn lowered(&self, purpose: Purpose) -> Result<&'static KernelCache> {
        KernelCache::lowered_without::<K>(purpose, self.arguments.absent)
    }

    pub(super) fn request<'r>(
        &'r self,
        device: &'r DeviceState,
        entry: Option<Entry>,
    ) -> Result<LaunchRequest<'r>> {
        if let Some([first, other]) = self.arguments.ragged {
            return Err(super::ragged(&[first.len()], &[other.len()]));
        }
        Ok(LaunchRequest {
            device,
            kernel: self.lowered(A::purpose(device))?,
            arguments: &self.arguments.flat,
            rank: D,
            entry,
        })
    }
}

impl<K: ElementKernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// Gives the indices of the launch.
    ///
    /// An extent is for a kernel with no `&T` or `&mut T` to take it from. Ranges pick some of the
    /// indices, and each keeps its `Idx` and its elements.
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
        self.over = Some(indices.over());
        self
    }
}

impl<K: BlockKernel, A: Acc, const D: usize> Bound<'_, K, A, D> {
    /// The most threads of a block that `device`'s driver allows this kernel as it is. A kernel that
    /// needs many registers has fewer than the device's limit. A larger block still runs if the
    /// kernel can be rebuilt to keep some values in memory, which is slower.
    ///
    /// # Errors
    /// Those of [`launch`](crate::Commands::launch) that do not depend on the work division.
    pub fn max_block_threads(&self, device: &Device<A>) -> Result<usize> {
        Ok(block_limits(&self.request(device.state(), None)?)?.0)
    }

    /// The bytes of shared memory that a block needs, fixed and sized at launch.
    ///
    /// # Errors
    /// As [`max_block_threads`](Self::max_block_threads).
    pub fn shared_memory_bytes(&self, device: &Device<A>) -> Result<usize> {
        Ok(block_limits(&self.request(device.state(), None)?)?.1)
    }
}

impl<K: Kernel, A, const D: usize> fmt::Debug for Bound<'_, K, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bound").field("kernel", &K::NAME).finish_non_exhaustive()
    }
}
