//! CUDA's handles, as the raw pointers and integers of its driver API.
//!
//! CUDA's handles have no reference counts, so an exported handle is valid only as long as the
//! object that it came from.

use super::{Ownership, alignment_of, buffer_over, bytes_of, device_of, image_over};
use crate::{
    acc::Cuda,
    backend::{
        cuda::{CudaDevice, CudaFence, CudaStream},
        own,
    },
    dev::Device,
    error::{Error, Result},
    kernel::{Element, Pixel},
    mem::{Buffer, Extent, Image, Region},
    queue::{Event, Queue, QueueKind},
    runtime::QueueHandle,
};
use std::ffi::c_void;

impl Device<Cuda> {
    fn native(&self) -> &CudaDevice {
        own(self.state().backend())
    }

    /// A device on a `CUcontext`. You do not need this for a primary context, which
    /// [`Platform`](crate::Platform)'s devices use already.
    ///
    /// # Safety
    /// `context` is a context. If it is borrowed, it stays alive until the library has released
    /// all that was made from the device, which is sure only at exit.
    pub unsafe fn from_cuda_context(context: *mut c_void, ownership: Ownership) -> Result<Self> {
        if context.is_null() {
            return Err(Error::invalid("the CUDA context is null"));
        }
        // SAFETY: the caller's promise is passed on.
        unsafe { CudaDevice::import(context.cast(), ownership == Ownership::Owned) }.map(device_of)
    }

    /// The `CUcontext`, valid until the device is reset or dropped.
    pub fn cuda_context(&self) -> Result<*mut c_void> {
        Ok(self.native().native_context()?.cast())
    }

    /// The `CUdevice`.
    pub fn cuda_device(&self) -> i32 {
        self.native().native_device()
    }
}

impl<K: QueueKind> Queue<Cuda, K> {
    /// A queue on a `CUstream` of the device's context.
    ///
    /// # Safety
    /// `stream` is a stream. If it is borrowed, it stays alive until the queue is dropped and has
    /// finished its commands.
    pub unsafe fn from_cuda_stream(
        device: &Device<Cuda>,
        stream: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let stream =
            unsafe { device.native().import_stream(stream.cast(), ownership == Ownership::Owned) }?;
        Ok(Self::from_handle(QueueHandle::import(device.state(), stream, K::IS_BLOCKING)))
    }

    /// Returns the `CUstream`, once all commands submitted so far have been issued to it. If some
    /// are held back behind a host task, this call waits. From then on, [`Queue::wait`] also waits
    /// for the work that other code puts in the stream.
    pub fn cuda_stream(&self) -> Result<*mut c_void> {
        Ok(own::<CudaStream>(self.state().share_stream()?).native().cast())
    }
}

impl Event<Cuda> {
    /// Returns the `CUevent`. If the event is held back behind a host task, this call waits.
    pub fn cuda_event(&self) -> Result<*mut c_void> {
        Ok(own::<CudaFence>(self.fence()?).native().cast())
    }
}

impl<T: Element, const D: usize> Region<T, Cuda, D> {
    /// The `CUdeviceptr` of the first element.
    ///
    /// The library does not see what other code does with it. Put that work in a queue's
    /// [stream](Queue::cuda_stream), or call [`Region::wait`] before the work starts, and wait for
    /// the work before guanaco uses the region again.
    pub fn cuda_pointer(&self) -> u64 {
        let span = self.span();
        (span.allocation.handle().0 + span.offset * size_of::<T>()) as u64
    }
}

impl<T: Element, const D: usize> Buffer<T, Cuda, D> {
    /// A buffer over device, pinned or managed memory that other code allocated, with no copy.
    ///
    /// # Safety
    /// - `pointer` is the start of `extent` elements that the device's context can use.
    /// - Each `bool` and enum in them is valid, also after other code has written them.
    /// - Other code uses them only in order with the library's commands, and not during a map.
    /// - If owned, it came from `cuMemAlloc`, `cuMemAllocManaged` or `cuMemHostAlloc`. If
    ///   borrowed, it stays allocated until the commands and graphs that use it are gone.
    #[track_caller]
    pub unsafe fn from_cuda_pointer(
        device: &Device<Cuda>,
        pointer: u64,
        extent: impl Extent<D>,
        ownership: Ownership,
    ) -> Result<Self> {
        let (extent, address) = (extent.lengths(), pointer as usize);
        let (bytes, align) = (bytes_of::<T>(&extent)?, alignment_of::<T>(address)?);
        // SAFETY: the caller's promise is passed on.
        let memory = unsafe {
            device.native().import_memory(address, bytes, ownership == Ownership::Owned)
        }?;
        Ok(buffer_over(device, extent, memory, align))
    }
}

impl<P: Pixel, const D: usize> Image<P, Cuda, D> {
    /// An image over a `CUarray` of this rank and pixel type, with no copy. Kernels can write it
    /// if it has the flag `CUDA_ARRAY3D_SURFACE_LDST`.
    ///
    /// # Safety
    /// - `array` is null or an array of the device's context.
    /// - Other code uses it only in order with the library's commands. If borrowed, it stays
    ///   allocated until the image and the commands and graphs that use it are gone.
    #[track_caller]
    pub unsafe fn from_cuda_array(
        device: &Device<Cuda>,
        array: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        if array.is_null() {
            return Err(Error::invalid("the CUDA array is null"));
        }
        let is_owned = ownership == Ownership::Owned;
        // SAFETY: the caller's promise is passed on.
        Ok(image_over(device, unsafe {
            device.native().import_image(array.cast(), P::FORMAT, D, is_owned)
        }?))
    }

    /// The `CUarray`, to be used as [`Region::cuda_pointer`] says.
    pub fn cuda_array(&self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.span().allocation.handle().0)
    }
}
