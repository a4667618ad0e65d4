//! Owned device memory.

use super::{Allocator, Extent, Region};
use crate::{
    acc::{Acc, AnyAcc, conversions},
    dev::Device,
    error::Result,
    kernel::Element,
    runtime::{DeviceState, DeviceUse, Span, transfer},
};
use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    mem::ManuallyDrop,
    ops::{Deref, DerefMut},
    panic::Location,
    sync::Arc,
};

/// An array of rank `D` in a device's memory. It derefs to [`Region`], which has most methods.
///
/// Dropping it never waits: its memory is released after the commands that use it.
/// [`Allocator`](crate::Allocator) makes buffers of other kinds and layouts.
///
/// ```
/// # use guanaco::prelude::*;
/// # let dev = Device::select("")?;
/// let mut line = Buffer::from_slice(&dev, &[1, 2, 3])?;
/// line.write(&[7, 8, 9])?;
/// assert_eq!(line.to_vec()?, [7, 8, 9]);
///
/// let grid = Buffer::from_shape(&dev, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(grid.row(1)?.to_vec()?, [4, 5, 6]);
/// # Ok::<(), guanaco::Error>(())
/// ```
///
/// A buffer cannot be used with a queue of another tag:
///
/// ```compile_fail,E0308
/// # use guanaco::prelude::*;
/// fn mix(queue: &Queue<Cuda>, x: &mut Buffer<u8, CpuSerial>) -> Result<()> {
///     queue.fill(x, 1)
/// }
/// ```
pub struct Buffer<T, A, const D: usize = 1> {
    memory: Owned,
    types: PhantomData<(T, A)>,
}

/// A buffer without its types. It is one word and is dropped by one call, since a program has code to
/// move and drop each of its buffers at every `?`.
pub(super) struct Owned(ManuallyDrop<Box<(Span, DeviceUse)>>);

impl<T: Element, A: Acc, const D: usize> Buffer<T, A, D> {
    /// Takes the only span of a new allocation.
    #[track_caller]
    pub(crate) fn new(span: Span) -> Self {
        Self::owning(Owned::new(span, D, size_of::<T>(), type_name::<T>()))
    }

    pub(super) fn owning(memory: Owned) -> Self {
        Self { memory, types: PhantomData }
    }

    /// A buffer whose every byte is zero. `extent` is a length, or an array with one for each axis.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the size overflows or all-zero
    /// bytes are not a valid `T`, and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the device
    /// has too little memory left.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("")?;
    /// let grid: Buffer<f32, _, 2> = Buffer::zeros(&dev, [3, 4])?;
    /// assert_eq!((grid.extent(), grid.to_vec()?), ([3, 4], vec![0.0; 12]));
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn zeros(device: &Device<A>, extent: impl Extent<D>) -> Result<Self> {
        Ok(Self::owning(Owned::zeros::<T, D>(device.state(), extent.lengths())?))
    }

    /// A buffer of this extent, with a copy of `host` in row-major order.
    #[track_caller]
    pub fn from_shape(device: &Device<A>, extent: impl Extent<D>, host: &[T]) -> Result<Self> {
        device.allocator().copy_of(extent, host)
    }

    /// A copy in the same kind of memory, with padded rows if this has them, and the default
    /// alignment. A buffer is not `Clone`, because `clone` could not report that the device is out
    /// of memory.
    ///
    /// # Errors
    /// Those of [`Region::to_buffer`].
    #[doc(alias = "clone")]
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        let device = self.device();
        let allocator = device.allocator().kind(self.kind());
        self.copy_with(if self.is_contiguous() { allocator } else { allocator.pitched() })
    }

    conversions! {
        "a buffer", Buffer<T, AnyAcc, D>, Buffer<T, B, D>, |own| own.tag(),
        Buffer { memory: own.memory, types: PhantomData }
    }
}

impl<T: Element, A: Acc> Buffer<T, A> {
    /// A buffer of one axis, with a copy of `host`.
    #[track_caller]
    pub fn from_slice(device: &Device<A>, host: &[T]) -> Result<Self> {
        Self::from_shape(device, host.len(), host)
    }
}

impl<T: Element, A: Acc, const D: usize> Region<T, A, D> {
    /// Copies the region to a new contiguous buffer on the same device, and waits for the copy.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("")?;
    /// let grid = Buffer::from_shape(&dev, [2, 2], &[1, 2, 3, 4])?;
    /// let column = grid.slice((.., 1..))?.to_buffer()?;
    /// assert_eq!((column.extent(), column.to_vec()?), ([2, 1], vec![2, 4]));
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the device has too little memory left, and
    /// those of [`to_vec`](Self::to_vec).
    #[track_caller]
    pub fn to_buffer(&self) -> Result<Buffer<T, A, D>> {
        self.copy_with(self.device().allocator())
    }

    #[track_caller]
    fn copy_with(&self, allocator: Allocator<A>) -> Result<Buffer<T, A, D>> {
        let copy = allocator.unspecified(self.extent())?;
        transfer::copy_and_wait(copy.span(), self.span(), size_of::<T>())?;
        Ok(copy)
    }
}

impl Owned {
    /// [`Buffer::zeros`] without the tag, so that a program compiles it once and not for each tag.
    #[inline(never)]
    #[track_caller]
    fn zeros<T: Element, const D: usize>(
        device: &Arc<DeviceState>,
        extent: [usize; D],
    ) -> Result<Self> {
        Ok(Allocator::<AnyAcc>::new(device, None).zeros::<T, D>(extent)?.memory)
    }

    #[track_caller]
    pub fn new(span: Span, rank: usize, element_bytes: usize, element: &str) -> Self {
        span.allocation.set_element_bytes(span.len() * element_bytes);
        let (id, extent) = (span.allocation.id(), span.axes(rank));
        let caller = Location::caller();
        // A log shows the message, and a trace viewer the name.
        tracing::debug!(
            name: "buffer created", target: "guanaco", { id, element, ?extent, %caller }, "buffer created"
        );
        let counted = span.allocation.device().count_use();
        Self(ManuallyDrop::new(Box::new((span, counted))))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: nothing uses the field after this.
        let parts = unsafe { ManuallyDrop::take(&mut self.0) };
        let id = parts.0.allocation.id();
        crate::runtime::shield(|| {
            tracing::debug!(name: "buffer destroyed", target: "guanaco", { id }, "buffer destroyed");
        });
    }
}

impl<T, A, const D: usize> Deref for Buffer<T, A, D> {
    type Target = Region<T, A, D>;

    fn deref(&self) -> &Self::Target {
        Region::from_span(&self.memory.0.0)
    }
}

impl<T, A, const D: usize> DerefMut for Buffer<T, A, D> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Region::from_span_mut(&mut self.memory.0.0)
    }
}

impl<T: Element, A: Acc, const D: usize> fmt::Debug for Buffer<T, A, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Buffer", f)
    }
}
