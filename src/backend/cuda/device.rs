//! A GPU as a device.

use super::{
    api::{Api, call, get},
    context::{Context, Hold},
    graph,
    image::CudaImage,
    kernel,
    memory::CudaMemory,
    nvrtc::Nvrtc,
    stream::CudaStream,
};
use crate::{
    backend::{
        AllocRequest, Aspect, Backend, BoxSize, ImageShape, Members, Memory, MemoryKind,
        NativeGraph, Node, Pages, Properties, Stream, launch::Function, own,
    },
    compiler::{Language, Source, Target, image::Format, tiling::MatrixUnit},
    error::{Error, ErrorKind, Result},
};
use cudarc::driver::sys::{
    CUarray, CUcontext, CUdevice,
    CUdevice_attribute::{self, *},
    CUstream,
};
use parking_lot::Mutex;
use std::{any::Any, ffi::CStr, sync::Arc};

pub(crate) fn discover() -> Result<Vec<Members>> {
    let api = Api::get()?;
    // SAFETY: the driver is started.
    let count = unsafe { get!(api, cuDeviceGetCount()) }?;
    let open = |ordinal| {
        // SAFETY: the ordinal is below the count.
        Gpu::query(api, unsafe { get!(api, cuDeviceGet(ordinal)) }?)
    };
    let gpus: Vec<_> = (0..count).map(open).collect::<Result<_>>()?;
    let Some(first) = gpus.first() else {
        return Err(Error::new(ErrorKind::Unavailable, "the driver finds no GPU"));
    };
    // If any GPU has a compiler, those without one are listed too, so that the indices match the
    // driver's.
    if gpus.iter().all(|gpu| gpu.nvrtc.is_err()) {
        first.nvrtc.clone()?;
    }
    Ok(vec![gpus.into_iter().map(|gpu| Arc::new(CudaDevice::new(gpu)) as _).collect()])
}

/// What does not depend on a context.
#[derive(Clone)]
pub(super) struct Gpu {
    pub api: &'static Api,
    pub nvrtc: Result<&'static Nvrtc>,
    pub device: CUdevice,
    /// The compute capability, as in `sm_90`.
    pub sm: u32,
    pub properties: Properties,
    cache_bytes: usize,
    max_pitch: usize,
    has_pools: bool,
}

impl Gpu {
    fn query(api: &'static Api, device: CUdevice) -> Result<Self> {
        let ask = |attribute: CUdevice_attribute| {
            // SAFETY: the driver checks both numbers.
            unsafe { get!(api, cuDeviceGetAttribute(attribute, device)) }.map(|n| n as usize)
        };
        let has = |attribute| ask(attribute).is_ok_and(|value| value != 0);
        let mut name = [0_u8; 256];
        // SAFETY: the name's last byte stays zero.
        let (version, memory_bytes) = unsafe {
            call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
            (get!(api, cuDriverGetVersion())?, get!(api, cuDeviceTotalMem_v2(device))?)
        };
        let (major, minor) = (version / 1000, version % 1000 / 10);
        let sm = 10 * ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let nvrtc = Nvrtc::find(major, sm as u32);
        let compiler = nvrtc.as_ref().map_or("no NVRTC".into(), ToString::to_string);
        let kilohertz = ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).unwrap_or(0);
        let bus_bits = ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH).unwrap_or(0);
        // The bus moves data on both edges of its clock.
        let bandwidth = 2e3 * kilohertz as f64 * bus_bits as f64 / 8.0;
        let properties = Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            driver: format!("CUDA {major}.{minor}, {compiler}, sm_{sm}"),
            memory_bytes,
            max_allocation_bytes: memory_bytes,
            peak_bandwidth: (bandwidth > 0.0).then_some(bandwidth),
            compute_units: ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            warp_sizes: vec![32],
            max_block_threads: ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block_extent: [
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            ],
            max_grid_extent: [
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            ],
            shared_memory_bytes: ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
            aspects: Properties::aspects_among(&[
                (Aspect::Fp64, true),
                (Aspect::ExactDivision, true),
                (Aspect::Subnormals, true),
                (Aspect::Atomics64, true),
                (Aspect::Images, true),
                (Aspect::HostMemory, has(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)),
                // Without concurrent access, the host crashes on a map while any kernel runs.
                (Aspect::ManagedMemory, has(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)),
                (
                    Aspect::VirtualMemory,
                    has(CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED),
                ),
            ]),
        };
        let cache_bytes = ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
        let max_pitch = ask(CU_DEVICE_ATTRIBUTE_MAX_PITCH)?;
        let has_pools = has(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
        Ok(Self {
            api,
            nvrtc,
            device,
            sm: sm as u32,
            properties,
            cache_bytes,
            max_pitch,
            has_pools,
        })
    }
}

pub(crate) struct CudaDevice {
    pub(super) gpu: Gpu,
    /// Retained at first use, since a context takes time and memory.
    context: Mutex<Option<Arc<Context>>>,
    is_imported: bool,
}

impl CudaDevice {
    fn new(gpu: Gpu) -> Self {
        Self { gpu, context: Mutex::new(None), is_imported: false }
    }

    /// # Safety
    /// `raw` is a context. It is ours to destroy if `is_owned`, and otherwise outlives the result.
    pub unsafe fn import(raw: CUcontext, is_owned: bool) -> Result<Self> {
        let api = Api::get()?;
        let hold = if is_owned { Hold::Owned } else { Hold::Borrowed };
        // SAFETY: the caller vouches for the context, and the driver names its device.
        unsafe {
            let _entered = api.enter(raw, false)?;
            let gpu = Gpu::query(api, get!(api, cuCtxGetDevice())?)?;
            gpu.nvrtc.clone()?;
            let context = Context::new(api, raw, gpu.device, gpu.max_pitch, hold);
            Ok(Self { gpu, context: Mutex::new(Some(Arc::new(context))), is_imported: true })
        }
    }

    pub(super) fn context(&self) -> Result<Arc<Context>> {
        let mut context = self.context.lock();
        if let Some(context) = &*context {
            return Ok(context.clone());
        }
        let Gpu { api, device, max_pitch, .. } = self.gpu;
        // SAFETY: the driver gave the device, and `Context` releases what is retained here.
        let new = unsafe {
            let raw = get!(api, cuDevicePrimaryCtxRetain(device))?;
            Context::new(api, raw, device, max_pitch, Hold::Primary)
        };
        Ok(context.insert(Arc::new(new)).clone())
    }

    pub fn native_context(&self) -> Result<CUcontext> {
        Ok(self.context()?.raw)
    }

    pub fn native_device(&self) -> CUdevice {
        self.gpu.device
    }

    /// # Safety
    /// `raw` is a stream. It is ours to destroy if `is_owned`, and otherwise outlives the result.
    pub unsafe fn import_stream(&self, raw: CUstream, is_owned: bool) -> Result<Box<dyn Stream>> {
        // SAFETY: the caller's promise is passed on.
        let stream =
            unsafe { CudaStream::import(self.context()?, raw, is_owned, self.gpu.has_pools) };
        Ok(Box::new(stream?))
    }

    /// # Safety
    /// As for [`CudaImage::import`].
    pub unsafe fn import_image(
        &self,
        array: CUarray,
        format: Format,
        rank: usize,
        is_owned: bool,
    ) -> Result<(Box<dyn Memory>, ImageShape)> {
        // SAFETY: the caller's promise is passed on.
        let (image, shape) =
            unsafe { CudaImage::import(self.context()?, array, format, rank, is_owned) }?;
        Ok((Box::new(image), shape))
    }

    /// # Safety
    /// As for [`CudaMemory::import`].
    pub unsafe fn import_memory(
        &self,
        address: usize,
        bytes: usize,
        is_owned: bool,
    ) -> Result<(Box<dyn Memory>, MemoryKind)> {
        // SAFETY: the caller's promise is passed on.
        let (memory, kind) =
            unsafe { CudaMemory::import(self.context()?, address, bytes, is_owned) }?;
        Ok((Box::new(memory), kind))
    }
}

impl Backend for CudaDevice {
    fn properties(&self) -> &Properties {
        &self.gpu.properties
    }

    fn target(&self) -> Option<Target> {
        let mut target = Target::standard(Language::Cuda);
        let sm = self.gpu.sm;
        #[cfg(feature = "testing")]
        let sm = std::env::var("GUANACO_AS_SM").map_or(sm, |older| older.parse().unwrap());
        target.features.atomic_add_f64 = sm >= 60;
        target.features.tall_f64_products = sm >= 90;
        target.features.matrix_unit = match sm {
            // No later GPU has Hopper's instructions for groups of warps.
            90 => MatrixUnit::Groups,
            80.. => MatrixUnit::Warps,
            _ => MatrixUnit::Threads,
        };
        Some(target)
    }

    fn hardware(&self) -> usize {
        self.gpu.device as usize
    }

    /// As in DPC++, contexts differ in what may share memory, and all use the primary one.
    fn new_context(&self, members: &[&dyn Backend]) -> Result<Members> {
        let again = |member: &&dyn Backend| Self::new(own::<Self>(*member).gpu.clone());
        Ok(members.iter().map(|member| Arc::new(again(member)) as _).collect())
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::new(self.context()?, self.gpu.has_pools)?))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        // The driver would grant it, and using it can hang the GPU.
        if request.kind == MemoryKind::Managed
            && let free = self.free_bytes()?
            && request.bytes > free
        {
            let message = format!(
                "cannot allocate {} bytes of managed memory: the GPU has {free} bytes free",
                request.bytes
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(Box::new(CudaMemory::allocate(self.context()?, request)?))
    }

    fn max_image_extent(&self, rank: usize) -> Result<[usize; 3]> {
        // The limits of textures and of surfaces, from x on.
        let limits: &[_] = match rank {
            1 => &[[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
            ]],
            2 => &[
                [
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
                ],
                [
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
                ],
            ],
            _ => &[
                [
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
                ],
                [
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
                ],
                [
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
                    CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
                ],
            ],
        };
        let (Gpu { api, device, .. }, mut most) = (&self.gpu, [usize::MAX; 3]);
        for (most, limits) in most.iter_mut().rev().zip(limits) {
            for &limit in limits {
                // SAFETY: the driver checks both numbers.
                let limit = unsafe { get!(api, cuDeviceGetAttribute(limit, *device)) }?;
                *most = (*most).min(limit as usize);
            }
        }
        Ok(most)
    }

    fn allocate_image(&self, shape: &ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(CudaImage::allocate(self.context()?, shape)?))
    }

    fn shares_host_memory(&self) -> bool {
        self.properties().has(Aspect::HostMemory)
    }

    unsafe fn wrap_host(&self, at: *mut u8, bytes: usize, pin: bool) -> Option<Box<dyn Memory>> {
        let context = pin.then(|| self.context())?.ok()?;
        // SAFETY: the caller's promise is passed on.
        let memory = unsafe { CudaMemory::register(context, at.expose_provenance(), bytes) };
        Some(Box::new(memory.ok()?))
    }

    fn fills(&self, size: BoxSize, pattern: usize) -> bool {
        size.is_row() && matches!(pattern, 1 | 2 | 4)
    }

    fn copies_boxes_slowly(&self) -> bool {
        true
    }

    /// All GPUs share one address space.
    fn reaches(&self, other: &dyn Backend) -> bool {
        (other as &dyn Any).is::<Self>()
    }

    fn build(&self, source: &Source) -> Result<Arc<dyn Function>> {
        kernel::build(&self.gpu, &self.context()?, source)
    }

    fn cache_bytes(&self) -> usize {
        self.gpu.cache_bytes
    }

    fn has_graphs(&self) -> bool {
        self.shares_host_memory()
    }

    unsafe fn instantiate(&self, nodes: &[Node]) -> Result<Box<dyn NativeGraph>> {
        // SAFETY: the caller's promise is passed on.
        Ok(Box::new(unsafe { graph::instantiate(self.context()?, nodes) }?))
    }

    fn pages(&self) -> Option<&dyn Pages> {
        self.properties().has(Aspect::VirtualMemory).then_some(self)
    }

    fn free_bytes(&self) -> Result<usize> {
        let (context, mut total) = (self.context()?, 0);
        let _entered = context.enter()?;
        // SAFETY: both pointers are to locals.
        unsafe { get!(context.api, cuMemGetInfo_v2(&raw mut total)) }
    }

    fn trim(&self) -> Result<()> {
        let context = self.context.lock().clone();
        context.map_or(Ok(()), |context| context.trim())
    }

    /// `cuDevicePrimaryCtxReset` would pull memory from under other libraries. The driver resets
    /// the context by itself when its last user lets go.
    fn reset(&self) -> Result<()> {
        self.gpu.api.check_usable()?;
        if !self.is_imported {
            *self.context.lock() = None;
        }
        Ok(())
    }
}
