//! The functions of the CUDA driver.
//!
//! cudarc finds the library and supplies the types that are the same in every version. Its
//! functions are not used: they panic when a symbol is missing, and return an enum for which a
//! newer driver's status would be undefined behaviour.

use super::table::function_table;
use crate::error::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS};
use std::{
    ffi::{CStr, c_char, c_int, c_uint, c_void},
    ptr,
    sync::OnceLock,
};

/// Any of the driver's opaque pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Raw(pub *mut c_void);

// SAFETY: the driver's objects may be used from any thread.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}

/// `CUmemLocation`, whose Rust form differs between cudarc's versions, as do the next three.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Location {
    kind: c_int,
    id: c_int,
}

impl Location {
    pub fn device(id: c_int) -> Self {
        Self { kind: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as c_int, id }
    }
}

/// `CUmemAllocationProp` and `CUmemPoolProps`, which start alike and may end in zeros.
#[repr(C)]
pub(super) struct Placement {
    kind: c_int,
    handle_types: c_int,
    location: Location,
    rest: [u64; 9],
}

impl Placement {
    pub fn on_device(id: c_int) -> Self {
        let kind = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED as c_int;
        Self { kind, handle_types: 0, location: Location::device(id), rest: [0; 9] }
    }
}

/// `CUmemAccessDesc`.
#[repr(C)]
pub(super) struct AccessDescription {
    pub location: Location,
    pub flags: c_int,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`, with a plain number for the format that the driver writes.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct ArrayDescription {
    pub extent: [usize; 3],
    pub format: c_int,
    pub channels: c_uint,
    pub flags: c_uint,
}

/// `CUDA_RESOURCE_DESC` for an array.
#[repr(C)]
pub(super) struct ResourceDescription {
    kind: c_int,
    array: Raw,
    rest: [u64; 16],
}

impl ResourceDescription {
    pub fn of_array(array: Raw) -> Self {
        Self { kind: sys::CUresourcetype::CU_RESOURCE_TYPE_ARRAY as c_int, array, rest: [0; 16] }
    }
}

/// `CUDA_TEXTURE_DESC`, without mipmaps or a border.
#[repr(C)]
pub(super) struct TextureDescription {
    pub address: [c_int; 3],
    pub filter: c_int,
    pub flags: c_uint,
    pub rest: [c_uint; 21],
}

const _: () = assert!(
    size_of::<ArrayDescription>() == size_of::<sys::CUDA_ARRAY3D_DESCRIPTOR>()
        && size_of::<ResourceDescription>() == size_of::<sys::CUDA_RESOURCE_DESC>()
        && size_of::<TextureDescription>() == size_of::<sys::CUDA_TEXTURE_DESC>()
        && size_of::<CUDA_MEMCPY3D>() == size_of::<sys::CUDA_MEMCPY3D_PEER>()
);

/// The first version of `CUDA_KERNEL_NODE_PARAMS`.
#[repr(C)]
pub(super) struct KernelCall {
    pub function: Raw,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

function_table! {
    /// All of these are in CUDA 12.0 and later.
    Api {
        cuInit(c_uint);
        cuDriverGetVersion(*mut c_int);
        cuGetErrorName(c_int, *mut *const c_char);
        cuGetErrorString(c_int, *mut *const c_char);
        cuDeviceGetCount(*mut c_int);
        cuDeviceGet(*mut c_int, c_int);
        cuDeviceGetName(*mut c_char, c_int, c_int);
        cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        cuDeviceTotalMem_v2(*mut usize, c_int);
        cuDevicePrimaryCtxRetain(*mut Raw, c_int);
        cuDevicePrimaryCtxRelease_v2(c_int);
        cuCtxGetCurrent(*mut Raw);
        cuCtxSetCurrent(Raw);
        cuCtxGetDevice(*mut c_int);
        cuCtxDestroy_v2(Raw);

        cuMemGetInfo_v2(*mut usize, *mut usize);
        cuMemAlloc_v2(*mut usize, usize);
        cuMemAllocManaged(*mut usize, usize, c_uint);
        cuMemFree_v2(usize);
        cuMemHostAlloc(*mut usize, usize, c_uint);
        cuMemFreeHost(usize);
        cuMemHostRegister_v2(usize, usize, c_uint);
        cuMemHostUnregister(usize);
        cuMemHostGetDevicePointer_v2(*mut usize, usize, c_uint);
        cuPointerGetAttribute(*mut c_void, c_int, usize);
        cuMemPoolCreate(*mut Raw, *const Placement);
        cuMemPoolDestroy(Raw);
        cuMemPoolSetAttribute(Raw, c_int, *mut u64);
        cuMemPoolTrimTo(Raw, usize);
        cuMemAllocFromPoolAsync(*mut usize, usize, Raw, Raw);
        cuMemFreeAsync(usize, Raw);

        cuMemGetAllocationGranularity(*mut usize, *const Placement, c_int);
        cuMemAddressReserve(*mut usize, usize, usize, usize, u64);
        cuMemAddressFree(usize, usize);
        cuMemCreate(*mut u64, usize, *const Placement, u64);
        cuMemRelease(u64);
        cuMemMap(usize, usize, usize, u64, u64);
        cuMemUnmap(usize, usize);
        cuMemSetAccess(usize, usize, *const AccessDescription, usize);

        cuArray3DCreate_v2(*mut Raw, *const ArrayDescription);
        cuArray3DGetDescriptor_v2(*mut ArrayDescription, Raw);
        cuArrayDestroy(Raw);
        cuTexObjectCreate(
            *mut u64, *const ResourceDescription, *const TextureDescription, *const c_void,
        );
        cuTexObjectDestroy(u64);
        cuSurfObjectCreate(*mut u64, *const ResourceDescription);
        cuSurfObjectDestroy(u64);

        cuStreamCreate(*mut Raw, c_uint);
        cuStreamDestroy_v2(Raw);
        cuStreamGetCtx(Raw, *mut Raw);
        cuStreamSynchronize(Raw);
        cuStreamWaitEvent(Raw, Raw, c_uint);
        cuEventCreate(*mut Raw, c_uint);
        cuEventDestroy_v2(Raw);
        cuEventRecord(Raw, Raw);
        cuEventQuery(Raw);
        cuEventSynchronize(Raw);
        cuEventElapsedTime(*mut f32, Raw, Raw);

        cuMemcpyAsync(usize, usize, usize, Raw);
        cuMemcpy3DAsync_v2(*const CUDA_MEMCPY3D, Raw);
        cuMemcpyPeerAsync(usize, Raw, usize, Raw, usize, Raw);
        cuMemcpy3DPeerAsync(*const CUDA_MEMCPY3D, Raw);
        cuMemsetD8Async(usize, u8, usize, Raw);
        cuMemsetD16Async(usize, u16, usize, Raw);
        cuMemsetD32Async(usize, u32, usize, Raw);
        cuMemPrefetchAsync(usize, usize, c_int, Raw);
        cuMemAdvise(usize, usize, c_int, c_int);

        cuModuleLoadData(*mut Raw, *const u8);
        cuModuleUnload(Raw);
        cuModuleGetFunction(*mut Raw, Raw, *const c_char);
        cuFuncGetAttribute(*mut c_int, c_int, Raw);
        cuFuncSetAttribute(Raw, c_int, c_int);
        cuLaunchKernel(
            Raw, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Raw,
            *mut *mut c_void, *mut *mut c_void,
        );

        cuGraphCreate(*mut Raw, c_uint);
        cuGraphDestroy(Raw);
        cuGraphAddEmptyNode(*mut Raw, Raw, *const Raw, usize);
        cuGraphAddKernelNode(*mut Raw, Raw, *const Raw, usize, *const KernelCall);
        cuGraphAddMemcpyNode(*mut Raw, Raw, *const Raw, usize, *const CUDA_MEMCPY3D, Raw);
        cuGraphAddMemsetNode(*mut Raw, Raw, *const Raw, usize, *const CUDA_MEMSET_NODE_PARAMS, Raw);
        cuGraphInstantiateWithFlags(*mut Raw, Raw, u64);
        cuGraphExecDestroy(Raw);
        cuGraphLaunch(Raw, Raw);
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

pub(super) use {call, get};

const INSTALL: &str = "install NVIDIA's driver, version 525 or later";

impl Api {
    /// Loads and starts the driver, once.
    pub fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Self::start).as_ref().map_err(Error::clone)
    }

    fn start() -> Result<Self> {
        let absent = |why: String| Error::new(ErrorKind::Unavailable, why);
        // SAFETY: a library of this name is NVIDIA's driver, and cudarc never unloads it.
        let api = unsafe {
            if !sys::is_culib_present() {
                return Err(absent(format!("libcuda was not found; {INSTALL}")));
            }
            Self::load(sys::culib())
        };
        let api = api.map_err(|name| absent(format!("libcuda lacks `{name}`; {INSTALL}")))?;
        // SAFETY: no conditions.
        match unsafe { (api.cuInit)(0) } {
            0 => Ok(api),
            34 => Err(absent(format!("libcuda is only the toolkit's stub; {INSTALL}"))),
            100 => Err(absent("the driver finds no GPU; check CUDA_VISIBLE_DEVICES".into())),
            status => Err(absent(format!("{}; {INSTALL}", api.error(status, "cuInit")))),
        }
    }

    #[inline]
    pub fn check(&self, status: c_int, function: &str) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(status, function)) }
    }

    #[cold]
    fn error(&self, status: c_int, function: &str) -> Error {
        let kind = match status {
            2 => ErrorKind::OutOfMemory,
            801 => ErrorKind::Unsupported,
            // After these, the driver refuses every call in the context.
            4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 => ErrorKind::DeviceLost,
            _ => ErrorKind::Driver,
        };
        let [name, text] = [self.cuGetErrorName, self.cuGetErrorString].map(|describe| {
            let mut text = ptr::null();
            // SAFETY: on success the driver gives a static C string.
            unsafe { (describe(status, &raw mut text) == 0).then(|| CStr::from_ptr(text)) }
                .map_or("unknown".into(), CStr::to_string_lossy)
        });
        Error::new(kind, format!("{function} failed with {name} ({status}): {text}"))
    }

    /// Makes `context` this thread's until the guard is dropped.
    ///
    /// On a thread that had none, a primary context stays, which saves two calls each time. Any
    /// other could be destroyed meanwhile, and the thread would be left with a dangling handle.
    ///
    /// # Safety
    /// `context` is alive.
    #[inline]
    pub unsafe fn enter(&'static self, context: Raw, is_primary: bool) -> Result<Entered> {
        // SAFETY: the caller vouches for the context.
        unsafe {
            let previous: Raw = get!(self, cuCtxGetCurrent())?;
            if previous == context {
                return Ok(Entered { api: self, previous: None });
            }
            call!(self, cuCtxSetCurrent(context))?;
            let may_stay = is_primary && previous.0.is_null();
            Ok(Entered { api: self, previous: (!may_stay).then_some(previous) })
        }
    }
}

/// Puts back the context that the thread had.
pub(super) struct Entered {
    api: &'static Api,
    previous: Option<Raw>,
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
