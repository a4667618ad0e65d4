//! OpenCL's memory. Every kind is a `cl_mem`, so that one set of commands serves them all.

use super::{
    OpenClDevice,
    api::{Named, Owned, error, table},
};
use crate::{
    backend::{
        AllocRequest, Aspect, Backend, Handle, Memory, MemoryKind, Properties,
        cpu::memory::HostMemory,
    },
    error::{Error, ErrorKind, Result},
};
use cl3::ext::{
    CL_MEM_ALLOC_BUFFER_LOCATION_INTEL, CL_MEM_CHANNEL_INTEL, cl_mem_properties_intel,
    clCreateBufferWithPropertiesINTEL_fn,
};
use opencl3::{context::Context, memory::*};
use std::{ffi::c_void, ptr};

pub(crate) struct OpenClMemory {
    /// Released before the shared virtual memory that it lies in.
    buffer: Owned<Buffer<u8>>,
    svm: Option<Svm>,
    address: Option<usize>,
    starts_zeroed: bool,
}

/// Shared virtual memory that is ours to free.
struct Svm {
    context: Owned<Context>,
    address: usize,
}

impl Drop for Svm {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and no command uses a dropped `Memory`.
        unsafe { svm_free(self.context.get(), self.address as *mut c_void) }.ok();
    }
}

/// # Safety
/// `storage` is null, or `bytes` that outlive the buffer.
unsafe fn create(
    device: &OpenClDevice,
    flags: cl_mem_flags,
    bytes: usize,
    storage: *mut c_void,
) -> Result<Owned<Buffer<u8>>> {
    let context = device.native_context()?;
    // SAFETY: the caller vouches for the storage.
    let buffer = unsafe { Buffer::create(context, CL_MEM_READ_WRITE | flags, bytes, storage) };
    buffer
        .map(Owned::from)
        .map_err(|status| error(status.0, &format!("clCreateBuffer of {bytes} bytes")))
}

/// The FPGA properties of a request that the device knows, as a list that ends in zero.
fn placement(properties: &Properties, request: &AllocRequest) -> Vec<cl_mem_properties_intel> {
    let wishes = [
        (Aspect::BufferLocation, CL_MEM_ALLOC_BUFFER_LOCATION_INTEL, request.buffer_location),
        (Aspect::MemoryChannel, CL_MEM_CHANNEL_INTEL.into(), request.memory_channel),
    ];
    let known = wishes.into_iter().filter(|(aspect, ..)| properties.has(*aspect));
    known.filter_map(|(_, name, value)| Some([name, value?.into()])).flatten().chain([0]).collect()
}

impl OpenClMemory {
    fn plain(buffer: Owned<Buffer<u8>>) -> Self {
        Self { buffer, svm: None, address: None, starts_zeroed: false }
    }

    pub(super) fn allocate(device: &OpenClDevice, request: &AllocRequest) -> Result<Self> {
        let placement = placement(device.properties(), request);
        let is_placed = placement.len() > 1;
        if request.kind == MemoryKind::Managed {
            return Self::shared(device, request);
        }
        if device.description.target.is_cpu() && !is_placed {
            return Self::in_host_pages(device, request);
        }
        if request.align > device.description.base_align.max(AllocRequest::MIN_ALIGN) {
            return Err(cannot_align(device, request));
        }
        let flags = if request.kind == MemoryKind::Host { CL_MEM_ALLOC_HOST_PTR } else { 0 };
        if is_placed {
            return Self::placed(device, &placement, flags, request.bytes);
        }
        // SAFETY: there is no storage.
        unsafe { create(device, flags, request.bytes, ptr::null_mut()) }.map(Self::plain)
    }

    /// On a CPU our own pages are better than the runtime's: huge, zeroed lazily, and aligned.
    fn in_host_pages(device: &OpenClDevice, request: &AllocRequest) -> Result<Self> {
        extern "C" fn free_pages(_buffer: cl_mem, pages: *mut c_void) {
            // SAFETY: this is the box from below, and the runtime calls back once.
            drop(unsafe { Box::from_raw(pages.cast::<HostMemory>()) });
        }
        let align = request.align.max(device.description.base_align.next_power_of_two());
        let pages = Box::new(HostMemory::zeroed(request.bytes, align)?);
        let address = pages.as_ptr();
        // SAFETY: the pages are freed only when the last reference to the buffer is gone.
        unsafe {
            let buffer = create(device, CL_MEM_USE_HOST_PTR, request.bytes, address.cast())?;
            let pages = Box::into_raw(pages);
            if let Err(status) =
                set_mem_object_destructor_callback(buffer.get(), free_pages, pages.cast())
            {
                drop((buffer, Box::from_raw(pages)));
                return Err(error(status, "clSetMemObjectDestructorCallback"));
            }
            Ok(Self { buffer, svm: None, address: Some(address.addr()), starts_zeroed: true })
        }
    }

    fn shared(device: &OpenClDevice, request: &AllocRequest) -> Result<Self> {
        let context = device.native_context()?.get();
        let is_fine = device.description.has_fine_grained_svm && device.context.devices.len() == 1;
        let flags = CL_MEM_READ_WRITE | if is_fine { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        // SAFETY: this only allocates.
        let ask =
            |_| unsafe { svm_alloc(context, flags, request.bytes, request.align as cl_uint) }.ok();
        match (0..device.description.svm_attempts).find_map(ask) {
            // SAFETY: the memory is new and this long.
            Some(at) => match unsafe { Self::import_svm(device, at, request.bytes, true) } {
                Ok(memory) if at.addr().is_multiple_of(request.align) => Ok(memory),
                Ok(_) => Err(cannot_align(device, request)),
                Err(error) => {
                    // SAFETY: nothing else has the memory.
                    unsafe { svm_free(context, at) }.ok();
                    Err(error)
                }
            },
            // The call gives no reason.
            None if request.align > AllocRequest::MIN_ALIGN => Err(cannot_align(device, request)),
            None => {
                let message = format!("clSVMAlloc cannot allocate {} bytes", request.bytes);
                Err(Error::new(ErrorKind::OutOfMemory, message))
            }
        }
    }

    fn placed(
        device: &OpenClDevice,
        placement: &[cl_mem_properties_intel],
        flags: cl_mem_flags,
        bytes: usize,
    ) -> Result<Self> {
        const NAME: &std::ffi::CStr = c"clCreateBufferWithPropertiesINTEL";
        let (context, platform) = (device.native_context()?.get(), device.context.platform.id());
        let (flags, mut status) = (CL_MEM_READ_WRITE | flags, CL_SUCCESS);
        // SAFETY: the function of that name has that type, the list ends in zero, and the buffer
        // is new. opencl3's own wrapper looks for the function in the loader, which lacks it.
        unsafe {
            let found = table().and_then(|cl| {
                cl.clGetExtensionFunctionAddressForPlatform(platform, NAME.as_ptr())
            });
            let create: clCreateBufferWithPropertiesINTEL_fn =
                std::mem::transmute(found.unwrap_or_default());
            let create =
                create.ok_or_else(|| device.properties().lacks(&NAME.to_string_lossy()))?;
            match create(
                context,
                placement.as_ptr(),
                flags,
                bytes,
                ptr::null_mut(),
                &raw mut status,
            ) {
                raw if status == CL_SUCCESS => Ok(Self::plain(Owned::adopt(raw))),
                _ => Err(error(status, &NAME.to_string_lossy())),
            }
        }
    }

    /// A buffer that other code made, if it can serve as `bytes` of this device.
    pub fn import(device: &OpenClDevice, buffer: Owned<Buffer<u8>>, bytes: usize) -> Result<Self> {
        const INFO: &str = "clGetMemObjectInfo";
        device.check_context(buffer.context().of(INFO)?, "cl_mem")?;
        let limits = CL_MEM_READ_ONLY
            | CL_MEM_WRITE_ONLY
            | CL_MEM_HOST_READ_ONLY
            | CL_MEM_HOST_WRITE_ONLY
            | CL_MEM_HOST_NO_ACCESS;
        if buffer.mem_type().of(INFO)? != CL_MEM_OBJECT_BUFFER
            || buffer.flags().of(INFO)? & limits != 0
        {
            return Err(Error::invalid("the cl_mem must be a buffer that can be read and written"));
        }
        match buffer.size().of(INFO)? {
            size if size >= bytes => Ok(Self::plain(buffer)),
            size => {
                Err(Error::invalid(format!("the cl_mem has {size} bytes, and {bytes} are needed")))
            }
        }
    }

    /// OpenCL makes shared virtual memory the storage of a buffer that is created over it.
    ///
    /// # Safety
    /// `at` came from `clSVMAlloc` in the device's context, for at least `bytes`. It is ours to
    /// free on success if `is_owned`, and otherwise outlives the result.
    pub unsafe fn import_svm(
        device: &OpenClDevice,
        at: *mut c_void,
        bytes: usize,
        is_owned: bool,
    ) -> Result<Self> {
        let (context, address) = (device.native_context()?.try_clone()?, at.expose_provenance());
        // SAFETY: the caller vouches for the storage.
        let buffer = unsafe { create(device, CL_MEM_USE_HOST_PTR, bytes, at) }?;
        let svm = is_owned.then(|| Svm { context, address });
        Ok(Self { buffer, svm, address: Some(address), starts_zeroed: false })
    }

    pub fn native(&self) -> &Owned<Buffer<u8>> {
        &self.buffer
    }
}

fn cannot_align(device: &OpenClDevice, request: &AllocRequest) -> Error {
    let AllocRequest { kind, align, .. } = request;
    device.properties().lacks(&format!("a way to align {kind:?} memory to {align} bytes"))
}

impl Memory for OpenClMemory {
    fn handle(&self) -> Handle {
        Handle(self.buffer.get().expose_provenance())
    }

    fn address(&self) -> Option<usize> {
        self.address
    }

    fn starts_zeroed(&self) -> bool {
        self.starts_zeroed
    }

    /// A GPU's runtime may wait for the whole device before it frees.
    fn drop_may_block(&self) -> bool {
        !self.starts_zeroed || self.svm.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_gets_only_the_placement_that_it_knows() {
        let request = AllocRequest {
            buffer_location: Some(2),
            memory_channel: Some(3),
            ..AllocRequest::new(1, MemoryKind::Device)
        };
        let with = |aspects: &[Aspect], request| {
            let cpu = crate::backend::cpu::serial().properties().clone();
            placement(&Properties { aspects: aspects.into(), ..cpu }, request)
        };
        let both = [Aspect::BufferLocation, Aspect::MemoryChannel];
        assert_eq!(with(&both, &request), [0x419E, 2, 0x4213, 3, 0]);
        assert_eq!(with(&both[1..], &request), [0x4213, 3, 0]);
        assert_eq!(with(&[], &request), [0]);
        assert_eq!(with(&both, &AllocRequest::new(1, MemoryKind::Device)), [0]);
    }
}
