//! OpenCL's handles, as raw pointers.
//!
//! As with SYCL's `get_native`, an export is a new reference, which the caller releases.

use super::{Ownership, alignment_of, buffer_over, bytes_of, device_of, image_over};
use crate::{
    acc::{Acc, Sealed, Sycl},
    backend::{
        Fence, MemoryKind,
        opencl::{
            OpenClDevice, OpenClFence, OpenClImage, OpenClMemory, OpenClStream, Owned, Shared,
        },
        own,
    },
    dev::Device,
    error::Result,
    kernel::{Element, Pixel},
    mem::{Buffer, Extent, Image, Region},
    queue::{Event, Queue, QueueKind},
    runtime::{Access, Action, Command, QueueHandle, Sink},
};
use opencl3::{command_queue::CommandQueue, context::Context, device::SubDevice, memory};
use std::ffi::c_void;

/// Drops the reference that the caller of a successful import has given up, if any.
///
/// # Safety
/// `raw` is an object of this kind.
unsafe fn take_over<T: Shared>(raw: *mut c_void, ownership: Ownership) {
    if ownership == Ownership::Owned {
        // SAFETY: that is what `Ownership::Owned` means.
        drop(unsafe { Owned::<T>::adopt(raw) });
    }
}

impl<S> Device<Sycl<S>>
where
    Sycl<S>: Acc,
{
    fn native(&self) -> &OpenClDevice {
        own(self.state().backend())
    }

    /// The device that is the pair of a `cl_context` and one of its `cl_device_id`s. Each call
    /// gives another device, whose buffers are its own.
    ///
    /// # Safety
    /// Each handle is null or an object of its type.
    pub unsafe fn from_cl_context(
        context: *mut c_void,
        device: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for both handles.
        unsafe {
            let tag = <Sycl<S>>::TAG.expect("it names a back end");
            let pair = OpenClDevice::import(tag, context, device)?;
            take_over::<Context>(context, ownership);
            take_over::<SubDevice>(device, ownership);
            Ok(device_of(pair))
        }
    }

    /// A new reference to the `cl_context`.
    pub fn retain_cl_context(&self) -> Result<*mut c_void> {
        self.native().native_context()?.export()
    }

    /// A new reference to the `cl_device_id`.
    pub fn retain_cl_device(&self) -> Result<*mut c_void> {
        self.native().native_device().export()
    }
}

impl<S, K: QueueKind> Queue<Sycl<S>, K>
where
    Sycl<S>: Acc,
{
    /// A queue on an in-order `cl_command_queue` of the device and its context.
    ///
    /// # Safety
    /// `queue` is null or a command queue.
    pub unsafe fn from_cl_queue(
        device: &Device<Sycl<S>>,
        queue: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            let stream = Box::new(OpenClStream::import(device.native(), Owned::retain(queue)?)?);
            take_over::<CommandQueue>(queue, ownership);
            Ok(Self::from_handle(QueueHandle::import(device.state(), stream, K::IS_BLOCKING)))
        }
    }

    /// A new reference to the `cl_command_queue`, once all commands submitted so far have been
    /// issued to it. If some are held back behind a host task, this call waits. From then on,
    /// [`Queue::wait`] also waits for the work that other code puts in that queue.
    pub fn retain_cl_queue(&self) -> Result<*mut c_void> {
        own::<OpenClStream>(self.state().share_stream()?).native().export()
    }
}

impl<S> Event<Sycl<S>>
where
    Sycl<S>: Acc,
{
    /// A new reference to the `cl_event`. If the event is held back behind a host task, this call
    /// waits.
    pub fn retain_cl_event(&self) -> Result<*mut c_void> {
        own::<OpenClFence>(self.fence()?).0.export()
    }
}

impl<T: Element, S, const D: usize> Region<T, Sycl<S>, D>
where
    Sycl<S>: Acc,
{
    /// A new reference to the `cl_mem`, and the offset of the first element in it in bytes.
    ///
    /// The library does not see what other code does with it. Put that work in a
    /// [queue](Queue::retain_cl_queue) of the library, or call [`Region::wait`] before the work
    /// starts, and wait for the work before guanaco uses the region again. Managed and pooled
    /// memory is valid only as long as its buffer.
    pub fn retain_cl_mem(&self) -> Result<(*mut c_void, usize)> {
        let span = self.span();
        let buffer = own::<OpenClMemory>(span.allocation.memory()).native().export()?;
        Ok((buffer, span.offset * size_of::<T>()))
    }
}

impl<T: Element, S, const D: usize> Buffer<T, Sycl<S>, D>
where
    Sycl<S>: Acc,
{
    /// A buffer over a `cl_mem` of the device's context, with no copy. Its first use waits for the
    /// `cl_event` `ready`, if there is one. `ownership` applies only to the `cl_mem`, and not to
    /// the event.
    ///
    /// # Safety
    /// - Each handle is null or an object of its type, and the memory is aligned for `T`.
    /// - Each `bool` and enum in it is valid, also after other code has written it.
    /// - Other code uses the memory only in order with the library's commands, and not during a
    ///   map. No other buffer is over it.
    #[track_caller]
    pub unsafe fn from_cl_mem(
        device: &Device<Sycl<S>>,
        memory: *mut c_void,
        extent: impl Extent<D>,
        ownership: Ownership,
        ready: Option<*mut c_void>,
    ) -> Result<Self> {
        let extent = extent.lengths();
        // SAFETY: the caller vouches for the handles.
        let (object, ready) = unsafe {
            (Owned::retain(memory)?, ready.map(|event| Owned::retain(event)).transpose()?)
        };
        let imported = OpenClMemory::import(device.native(), object, bytes_of::<T>(&extent)?)?;
        let buffer =
            buffer_over(device, extent, (Box::new(imported), MemoryKind::Device), align_of::<T>());
        if let Some(ready) = ready.map(OpenClFence) {
            // It may be a user event, which only the host completes. A driver is never given work
            // that waits for the host, so wait here.
            let action = Action::on_host(move || ready.wait());
            let memory = [(buffer.span().allocation.clone(), Access::Write)].into_iter().collect();
            QueueHandle::new(device.state(), false)?.state.submit(Command { memory, action })?;
        }
        // SAFETY: as above.
        unsafe { take_over::<memory::Buffer<u8>>(memory, ownership) };
        Ok(buffer)
    }

    /// A managed buffer over shared virtual memory, with no copy.
    ///
    /// # Safety
    /// - `pointer` came from `clSVMAlloc` in the device's context, for at least `extent`.
    /// - Each `bool` and enum in it is valid, also after other code has written it.
    /// - Other code uses the memory only in order with the library's commands, and not during a
    ///   map. If borrowed, it stays allocated until the commands and graphs that use it are gone.
    #[track_caller]
    pub unsafe fn from_svm_pointer(
        device: &Device<Sycl<S>>,
        pointer: *mut T,
        extent: impl Extent<D>,
        ownership: Ownership,
    ) -> Result<Self> {
        let (extent, is_owned) = (extent.lengths(), ownership == Ownership::Owned);
        let (bytes, align) = (bytes_of::<T>(&extent)?, alignment_of::<T>(pointer.addr())?);
        // SAFETY: the caller's promise is passed on.
        let memory =
            unsafe { OpenClMemory::import_svm(device.native(), pointer.cast(), bytes, is_owned) }?;
        Ok(buffer_over(device, extent, (Box::new(memory), MemoryKind::Managed), align))
    }
}

impl<P: Pixel, S, const D: usize> Image<P, Sycl<S>, D>
where
    Sycl<S>: Acc,
{
    /// An image over an OpenCL image of the device's context, with no copy. That has this rank,
    /// the pixel's channel type, and the order `CL_R`, `CL_RG` or `CL_RGBA`.
    ///
    /// # Safety
    /// - `image` is null or a `cl_mem`.
    /// - Other code uses it only in order with the library's commands. No other image is over it.
    #[track_caller]
    pub unsafe fn from_cl_image(
        device: &Device<Sycl<S>>,
        image: *mut c_void,
        ownership: Ownership,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        unsafe {
            let (memory, shape) =
                OpenClImage::import(device.native(), Owned::retain(image)?, P::FORMAT, D)?;
            take_over::<memory::Image>(image, ownership);
            Ok(image_over(device, (Box::new(memory), shape)))
        }
    }

    /// A new reference to the `cl_mem`, to be used as [`Region::retain_cl_mem`] says.
    pub fn retain_cl_image(&self) -> Result<*mut c_void> {
        own::<OpenClImage>(self.span().allocation.memory()).object.export()
    }
}
