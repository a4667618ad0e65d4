//! CUDA's kinds of memory.

use super::{
    api::{call, get},
    context::Context,
    status::SUCCESS,
    stream::CudaStream,
};
use crate::{
    backend::{AllocRequest, Handle, Memory, MemoryKind, Stream, own},
    error::{Error, Result},
};
use cudarc::driver::sys::{
    self, CUdeviceptr, CUmemAttach_flags, CUmemorytype, CUpointer_attribute, CUstream,
};
use parking_lot::Mutex;
use std::{
    ffi::{c_int, c_uint, c_void},
    ptr,
    sync::Arc,
};

/// What the driver aligns device and managed memory to.
const DRIVER_ALIGN: usize = 256;

/// How to give memory back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    Nothing,
    Free,
    FreeHost,
    Unregister,
    ToPool,
}

pub(super) struct CudaMemory {
    context: Arc<Context>,
    /// What the driver gave. `address` is at or after it.
    base: CUdeviceptr,
    address: usize,
    is_on_host: bool,
    release: Mutex<Release>,
}

/// Room to align further than the driver does.
fn padded_bytes(request: &AllocRequest) -> usize {
    let is_aligned = request.align <= DRIVER_ALIGN && request.kind != MemoryKind::Host;
    request.bytes + if is_aligned { 0 } else { request.align }
}

impl CudaMemory {
    fn new(
        context: Arc<Context>,
        base: CUdeviceptr,
        align: usize,
        kind: MemoryKind,
        release: Release,
    ) -> Self {
        let address = (base as usize).next_multiple_of(align);
        let is_on_host = kind != MemoryKind::Device;
        Self { context, base, address, is_on_host, release: Mutex::new(release) }
    }

    pub fn allocate(context: Arc<Context>, request: &AllocRequest) -> Result<Self> {
        let (api, bytes, _entered) = (context.api, padded_bytes(request), context.enter()?);
        let shared = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let global = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL as c_uint;
        // SAFETY: these only allocate.
        let (base, release) = unsafe {
            match request.kind {
                MemoryKind::Device => (get!(api, cuMemAlloc_v2(bytes)), Release::Free),
                MemoryKind::Host => {
                    let start = get!(api, cuMemHostAlloc(bytes, shared));
                    (
                        start.map(|start: *mut c_void| start.expose_provenance() as CUdeviceptr),
                        Release::FreeHost,
                    )
                }
                MemoryKind::Managed => (get!(api, cuMemAllocManaged(bytes, global)), Release::Free),
            }
        };
        let base = base.map_err(|cause| cannot_allocate(bytes, &cause))?;
        Ok(Self::new(context, base, request.align, request.kind, release))
    }

    /// Device memory for the work that `stream` gets from now on.
    pub fn from_pool(
        context: Arc<Context>,
        stream: CUstream,
        request: &AllocRequest,
    ) -> Result<Self> {
        let (bytes, _entered) = (padded_bytes(request), context.enter()?);
        // SAFETY: the pool and the stream are of this context.
        let base =
            unsafe { get!(context.api, cuMemAllocFromPoolAsync(bytes, context.pool()?, stream)) };
        let base = base.map_err(|cause| cannot_allocate(bytes, &cause))?;
        Ok(Self::new(context, base, request.align, MemoryKind::Device, Release::ToPool))
    }

    /// Pins host memory.
    ///
    /// # Safety
    /// The bytes stay valid until the result is detached or dropped.
    pub unsafe fn register(context: Arc<Context>, address: usize, bytes: usize) -> Result<Self> {
        let (api, _entered) = (context.api, context.enter()?);
        let shared = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        let base = address as CUdeviceptr;
        // SAFETY: the caller keeps the bytes valid while they are registered.
        unsafe { call!(api, cuMemHostRegister_v2(on_host(base), bytes, shared)) }?;
        let memory = Self::new(context, base, 1, MemoryKind::Host, Release::Unregister);
        // SAFETY: the address is registered.
        if unsafe { get!(api, cuMemHostGetDevicePointer_v2(on_host(base), 0)) }? != base {
            return Err(Error::unsupported("the GPU sees pinned memory at another address"));
        }
        Ok(memory)
    }

    /// Memory that other code allocated, and its kind.
    ///
    /// # Safety
    /// The bytes are ours to free if `is_owned`, and otherwise outlive the commands on the result.
    pub unsafe fn import(
        context: Arc<Context>,
        address: usize,
        bytes: usize,
        is_owned: bool,
    ) -> Result<(Self, MemoryKind)> {
        use CUpointer_attribute::*;
        let _entered = context.enter()?;
        let ask = |attribute, address: usize| {
            // SAFETY: each attribute below is at most an `int`.
            unsafe { pointer_attribute(&context, attribute, address as CUdeviceptr) }
                .map_err(|_| Error::invalid(format!("CUDA has no memory at {address:#x}")))
        };
        let memory_type = ask(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address)?;
        ask(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address.saturating_add(bytes - 1))?;
        let (kind, release) = if ask(CU_POINTER_ATTRIBUTE_IS_MANAGED, address)? != 0 {
            (MemoryKind::Managed, Release::Free)
        } else if memory_type == CUmemorytype::CU_MEMORYTYPE_HOST as c_int {
            (MemoryKind::Host, Release::FreeHost)
        } else if ask(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)? == context.device {
            (MemoryKind::Device, Release::Free)
        } else {
            return Err(Error::invalid(format!("the memory at {address:#x} is on another GPU")));
        };
        let release = if is_owned { release } else { Release::Nothing };
        Ok((Self::new(context, address as CUdeviceptr, 1, kind, release), kind))
    }
}

/// # Safety
/// The attribute is at most an `int`, and the context is entered.
pub(super) unsafe fn pointer_attribute(
    context: &Context,
    attribute: CUpointer_attribute,
    address: CUdeviceptr,
) -> Result<c_int> {
    let mut value: c_int = 0;
    // SAFETY: the caller vouches for the attribute, and any address may be asked about.
    unsafe {
        call!(context.api, cuPointerGetAttribute((&raw mut value).cast(), attribute, address))
    }?;
    Ok(value)
}

fn on_host(address: CUdeviceptr) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

fn cannot_allocate(bytes: usize, cause: &Error) -> Error {
    Error::new(cause.kind(), format!("cannot allocate {bytes} bytes: {cause}"))
}

impl Memory for CudaMemory {
    fn handle(&self) -> Handle {
        Handle(self.address)
    }

    fn host_address(&self) -> Option<*mut u8> {
        self.is_on_host.then(|| ptr::with_exposed_provenance_mut(self.address))
    }

    fn drop_may_block(&self) -> bool {
        !matches!(*self.release.lock(), Release::Nothing | Release::ToPool)
    }

    fn free_after(&mut self, stream: &dyn Stream) -> bool {
        let Ok(_entered) = self.context.enter() else { return false };
        let stream = own::<CudaStream>(stream).raw;
        // SAFETY: the memory is ours, and the runtime has put its last use in this stream.
        let is_freed = unsafe { (self.context.api.cuMemFreeAsync)(self.base, stream) } == SUCCESS;
        if is_freed {
            *self.release.get_mut() = Release::Nothing;
        }
        is_freed
    }

    fn detach(&self) {
        let (base, context) = (self.base, &self.context);
        let release = std::mem::replace(&mut *self.release.lock(), Release::Nothing);
        if release == Release::Nothing {
            return;
        }
        // SAFETY: `release` is the counterpart of the call that gave `base`. It is used once, and
        // no command uses memory that is detached or dropped.
        context.clean_up(|api| unsafe {
            match release {
                Release::Nothing => SUCCESS,
                Release::Free => (api.cuMemFree_v2)(base),
                Release::FreeHost => (api.cuMemFreeHost)(on_host(base)),
                Release::Unregister => (api.cuMemHostUnregister)(on_host(base)),
                Release::ToPool => match context.service_stream() {
                    Ok(stream) => (api.cuMemFreeAsync)(base, stream),
                    Err(_) => (api.cuMemFree_v2)(base),
                },
            }
        });
    }
}

impl Drop for CudaMemory {
    fn drop(&mut self) {
        self.detach();
    }
}
