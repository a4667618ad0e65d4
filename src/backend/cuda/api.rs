//! The functions of the CUDA driver, with cudarc's handles, structs and constants.
//!
//! cudarc's own functions cannot serve. Each returns a closed enum, for which a newer driver's status
//! would be undefined behaviour. Each panics if its symbol is missing, and the call that would tell
//! beforehand does not exist once another crate has cudarc link the driver.

use super::{
    status,
    table::{Status, function_table},
};
use crate::error::{Error, ErrorKind, Result};
use cudarc::driver::sys::*;
use libloading::Library;
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr,
    sync::OnceLock,
};

/// Declares [`Api`]. In guanaco's tests rustc compares the signatures of the first list with cudarc's.
macro_rules! driver_table {
    (as_in_cudarc { $($name:ident($($parameter:ty),* $(,)?);)* } others { $($others:tt)* }) => {
        function_table!(Api { $($name($($parameter),*);)* $($others)* });
        $(
            #[cfg(feature = "testing")]
            const _: unsafe fn($($parameter),*) -> CUresult = $name;
        )*
    };
}

// All of these are in CUDA 12.0 and later.
driver_table! {
    as_in_cudarc {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGet(*mut CUdevice, c_int);
        cuDeviceGetName(*mut c_char, c_int, CUdevice);
        cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
        cuDeviceTotalMem_v2(*mut usize, CUdevice);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuDevicePrimaryCtxRelease_v2(CUdevice);
        cuCtxGetCurrent(*mut CUcontext);
        cuCtxSetCurrent(CUcontext);
        cuCtxGetDevice(*mut CUdevice);
        cuCtxDestroy_v2(CUcontext);

        cuMemGetInfo_v2(*mut usize, *mut usize);
        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemAllocManaged(*mut CUdeviceptr, usize, c_uint);
        cuMemFree_v2(CUdeviceptr);
        cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
        cuMemFreeHost(*mut c_void);
        cuMemHostRegister_v2(*mut c_void, usize, c_uint);
        cuMemHostUnregister(*mut c_void);
        cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
        cuPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
        cuMemPoolCreate(*mut CUmemoryPool, *const CUmemPoolProps);
        cuMemPoolDestroy(CUmemoryPool);
        cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
        cuMemPoolTrimTo(CUmemoryPool, usize);
        cuMemAllocFromPoolAsync(*mut CUdeviceptr, usize, CUmemoryPool, CUstream);
        cuMemFreeAsync(CUdeviceptr, CUstream);

        cuMemGetAllocationGranularity(
            *mut usize, *const CUmemAllocationProp, CUmemAllocationGranularity_flags,
        );
        cuMemAddressReserve(*mut CUdeviceptr, usize, usize, CUdeviceptr, u64);
        cuMemAddressFree(CUdeviceptr, usize);
        cuMemCreate(*mut CUmemGenericAllocationHandle, usize, *const CUmemAllocationProp, u64);
        cuMemRelease(CUmemGenericAllocationHandle);
        cuMemMap(CUdeviceptr, usize, usize, CUmemGenericAllocationHandle, u64);
        cuMemUnmap(CUdeviceptr, usize);
        cuMemSetAccess(CUdeviceptr, usize, *const CUmemAccessDesc, usize);

        cuArray3DCreate_v2(*mut CUarray, *const CUDA_ARRAY3D_DESCRIPTOR);
        cuArray3DGetDescriptor_v2(*mut CUDA_ARRAY3D_DESCRIPTOR, CUarray);
        cuArrayDestroy(CUarray);
        cuTexObjectCreate(
            *mut CUtexObject, *const CUDA_RESOURCE_DESC, *const CUDA_TEXTURE_DESC,
            *const CUDA_RESOURCE_VIEW_DESC,
        );
        cuTexObjectDestroy(CUtexObject);
        cuSurfObjectCreate(*mut CUsurfObject, *const CUDA_RESOURCE_DESC);
        cuSurfObjectDestroy(CUsurfObject);

        cuStreamCreate(*mut CUstream, c_uint);
        cuStreamDestroy_v2(CUstream);
        cuStreamGetCtx(CUstream, *mut CUcontext);
        cuStreamSynchronize(CUstream);
        cuStreamWaitEvent(CUstream, CUevent, c_uint);
        cuEventCreate(*mut CUevent, c_uint);
        cuEventDestroy_v2(CUevent);
        cuEventRecord(CUevent, CUstream);
        cuEventQuery(CUevent);
        cuEventSynchronize(CUevent);

        cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuMemcpy3DAsync_v2(*const CUDA_MEMCPY3D, CUstream);
        cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
        cuMemcpy3DPeerAsync(*const CUDA_MEMCPY3D_PEER, CUstream);
        cuMemsetD8Async(CUdeviceptr, u8, usize, CUstream);
        cuMemsetD16Async(CUdeviceptr, u16, usize, CUstream);
        cuMemsetD32Async(CUdeviceptr, u32, usize, CUstream);

        cuModuleLoadData(*mut CUmodule, *const c_void);
        cuModuleUnload(CUmodule);
        cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
        cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
        cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
        cuLaunchKernel(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream,
            *mut *mut c_void, *mut *mut c_void,
        );

        cuGraphCreate(*mut CUgraph, c_uint);
        cuGraphDestroy(CUgraph);
        cuGraphAddEmptyNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize);
        cuGraphAddMemcpyNode(
            *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_MEMCPY3D, CUcontext,
        );
        cuGraphAddMemsetNode(
            *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_MEMSET_NODE_PARAMS,
            CUcontext,
        );
        cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
        cuGraphExecDestroy(CUgraphExec);
        cuGraphLaunch(CUgraphExec, CUstream);
    }
    others {
        // cudarc's versions take its enum, but these must accept any status.
        cuGetErrorName(Status, *mut *const c_char);
        cuGetErrorString(Status, *mut *const c_char);
        // Every driver has these first versions, but only some of cudarc's version features do.
        cuEventElapsedTime(*mut f32, CUevent, CUevent);
        cuMemPrefetchAsync(CUdeviceptr, usize, CUdevice, CUstream);
        cuMemAdvise(CUdeviceptr, usize, CUmem_advise, CUdevice);
        cuGraphAddKernelNode(
            *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_KERNEL_NODE_PARAMS_v1,
        );
    }
}

/// Calls a function of an [`Api`], and turns its status into a `Result`.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let api = $api;
        api.check((api.$name)($($argument),*), stringify!($name))
    }};
}

/// As [`call!`], for a function whose first parameter receives the result.
macro_rules! get {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let mut value = Default::default();
        $crate::backend::cuda::api::call!($api, $name(&raw mut value, $($argument),*))
            .map(|()| value)
    }};
}

/// Lets threads share a struct in spite of its handles, which are raw pointers.
macro_rules! holds_handles {
    ($holder:ty) => {
        // SAFETY: the driver's objects may be used from any thread.
        unsafe impl Send for $holder {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $holder {}
    };
}

pub(super) use {call, get, holds_handles};

/// The place of a GPU's own memory.
pub(super) fn location(device: CUdevice) -> CUmemLocation {
    let fields = [CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as c_int, device];
    // SAFETY: it is a type and then an id. From cudarc's `cuda-13020` on, the id is in a union.
    unsafe { std::mem::transmute::<[c_int; 2], CUmemLocation>(fields) }
}

/// If the program links the driver too, this is the library that it has.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

const INSTALL: &str = "install NVIDIA's driver, version 525 or later";

/// The failure after which the driver does nothing more for this process.
static FATAL: OnceLock<Error> = OnceLock::new();

impl Api {
    /// Loads and starts the driver, once.
    pub fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Self::start).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self> {
        let absent = |why: String| Error::new(ErrorKind::Unavailable, why);
        // SAFETY: a library of this name is NVIDIA's driver, and it is never unloaded.
        let api = unsafe {
            let library = Library::new(LIBRARY)
                .map_err(|_| absent(format!("{LIBRARY} was not found; {INSTALL}")))?;
            Self::load(&std::mem::ManuallyDrop::new(library))
        };
        let api = api.map_err(|name| absent(format!("{LIBRARY} lacks `{name}`; {INSTALL}")))?;
        // SAFETY: no conditions.
        Err(absent(match unsafe { (api.cuInit)(0) } {
            status::SUCCESS => return Ok(api),
            status::STUB_LIBRARY => format!("{LIBRARY} is only the toolkit's stub; {INSTALL}"),
            status::NO_DEVICE => "the driver finds no GPU; check CUDA_VISIBLE_DEVICES".into(),
            status => format!("{}; {INSTALL}", api.error(status, "cuInit")),
        }))
    }

    #[inline]
    pub fn check(&self, status: Status, function: &str) -> Result<()> {
        if status == status::SUCCESS { Ok(()) } else { Err(self.error(status, function)) }
    }

    #[cold]
    fn error(&self, status: Status, function: &str) -> Error {
        let [name, text] = [self.cuGetErrorName, self.cuGetErrorString].map(|describe| {
            let mut text = ptr::null();
            // SAFETY: on success the driver gives a static C string.
            unsafe { (describe(status, &raw mut text) == 0).then(|| CStr::from_ptr(text)) }
                .map_or("unknown".into(), CStr::to_string_lossy)
        });
        let advice = status::advice(status);
        let message = format!("{function} failed with {name} ({status}): {text}{advice}");
        let error = Error::new(status::kind(status), message);
        if status::is_fatal(status) {
            FATAL.get_or_init(|| error.clone());
        }
        error
    }

    /// Fails once only a new process can use the driver.
    pub fn check_usable(&self) -> Result<()> {
        FATAL.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes `context` this thread's until the guard is dropped.
    ///
    /// If the thread had no context, a primary one stays current afterwards, which saves two calls
    /// each time. Any other kind could be destroyed meanwhile, and would leave the thread with a
    /// dangling handle.
    ///
    /// # Safety
    /// `context` is alive.
    #[inline]
    pub unsafe fn enter(&'static self, context: CUcontext, is_primary: bool) -> Result<Entered> {
        // SAFETY: the caller vouches for the context.
        unsafe {
            let previous: CUcontext = get!(self, cuCtxGetCurrent())?;
            if previous == context {
                return Ok(Entered { api: self, previous: None });
            }
            call!(self, cuCtxSetCurrent(context))?;
            let may_stay = is_primary && previous.is_null();
            Ok(Entered { api: self, previous: (!may_stay).then_some(previous) })
        }
    }
}

/// Puts back the context that the thread had.
pub(super) struct Entered {
    api: &'static Api,
    previous: Option<CUcontext>,
}

impl Drop for Entered {
    #[inline]
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: the driver gave this context, or null for none, a moment ago.
            unsafe { (self.api.cuCtxSetCurrent)(previous) };
        }
    }
}
