//! An OpenCL device in a context.

use super::{
    api::{Named, Owned, not_null},
    context::LazyContext,
    image::OpenClImage,
    kernel::{self, Kernel},
    memory::OpenClMemory,
    properties::{Description, describe},
    requirements,
    stream::OpenClStream,
};
use crate::{
    backend::{
        AllocRequest, Backend, BoxSize, ImageShape, Members, Memory, Properties, Stream, Tag,
        launch::Function, own,
    },
    compiler::{Source, Target},
    error::{Error, ErrorKind, Result},
};
use opencl3::{
    context::{
        Context,
        context::{CL_CONTEXT_DEVICES, get_context_info},
    },
    device::{
        CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device, SubDevice,
    },
    error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED},
    platform::get_platforms,
    types::{cl_context, cl_device_id, cl_device_type},
};
use parking_lot::Mutex;
use std::sync::Arc;

/// If threads race to the first query, PoCL tells some of them that it has no devices.
static ENUMERATION: Mutex<()> = Mutex::new(());

/// The type of a tag's devices, its name, and what provides such devices.
fn device_type(tag: Tag) -> (cl_device_type, &'static str, &'static str) {
    match tag {
        Tag::SyclCpu => {
            (CL_DEVICE_TYPE_CPU, "CPU", "PoCL (pocl-opencl-icd) or Intel's CPU runtime")
        }
        Tag::SyclGpu => (CL_DEVICE_TYPE_GPU, "GPU", "the OpenCL driver of the GPU's vendor"),
        _ => (CL_DEVICE_TYPE_ACCELERATOR, "accelerator", "the OpenCL runtime of its vendor"),
    }
}

/// Khronos's loader cuts this list short in the process's environment when it starts, and a child
/// process would then miss devices.
fn keeping_icd_files<R>(start: impl FnOnce() -> R) -> R {
    const NAME: &str = "OCL_ICD_FILENAMES";
    let (before, result) = (std::env::var_os(NAME), start());
    if let Some(before) = before.filter(|own| std::env::var_os(NAME).is_some_and(|now| now != *own))
    {
        // SAFETY: Rust's readers take a lock. The variable exists, so the C library only swaps its
        // pointer, and frees nothing that the process started with.
        unsafe { std::env::set_var(NAME, before) };
    }
    result
}

/// One context for each platform that has devices of the tag.
pub(crate) fn discover(tag: Tag) -> Result<Vec<Members>> {
    let (wanted, name, runtime) = device_type(tag);
    let absent = |why: String| Error::new(ErrorKind::Unavailable, why);
    let _alone = ENUMERATION.lock();
    let platforms = match keeping_icd_files(get_platforms) {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(absent(format!(
                "libOpenCL was not found; install an OpenCL loader (ocl-icd-libopencl1) and {runtime}"
            )));
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.of("clGetPlatformIDs")?,
    };
    // One broken runtime or unfit device must not hide the others.
    let (mut contexts, mut failures) = (Vec::new(), String::new());
    let mut note = |error: Error| failures += &format!(" ({error})");
    for platform in platforms {
        let ids = platform.get_devices(wanted).of("clGetDeviceIDs").map_err(&mut note);
        // SAFETY: the platform gave these devices.
        let fit = |id| unsafe { retain_if_fit(id) }.map_err(&mut note).ok();
        let devices = ids.into_iter().flatten().filter_map(fit).collect();
        let found = members(LazyContext::new(platform, devices, None)).map_err(&mut note);
        contexts.extend(found.ok().filter(|members| !members.is_empty()));
    }
    if contexts.is_empty() {
        let usable = if failures.is_empty() { "" } else { " that can be used" };
        return Err(absent(format!(
            "no OpenCL platform has any {name}{usable}{failures}; install {runtime}"
        )));
    }
    Ok(contexts)
}

/// # Safety
/// `id` is null or a device.
unsafe fn retain_if_fit(id: cl_device_id) -> Result<Owned<SubDevice>> {
    requirements::check(Device::new(not_null(id)?))?;
    // SAFETY: the caller vouches for it.
    unsafe { Owned::retain(id) }
}

fn members(context: LazyContext) -> Result<Members> {
    let context = Arc::new(context);
    let member = |index| Ok(Arc::new(OpenClDevice::new(context.clone(), index)?) as _);
    (0..context.devices.len()).map(member).collect()
}

pub(crate) struct OpenClDevice {
    pub(super) context: Arc<LazyContext>,
    index: usize,
    pub(super) description: Description,
    /// The device owns the kernels. Functions are cached for ever, and would keep the context alive
    /// if they did.
    pub(super) kernels: Mutex<Vec<Arc<Kernel>>>,
    /// The buffers that are permanent arguments of those kernels. A kernel does not keep them
    /// alive.
    pub(super) tables: Mutex<Vec<Owned<opencl3::memory::Buffer<u8>>>>,
}

impl OpenClDevice {
    fn new(context: Arc<LazyContext>, index: usize) -> Result<Self> {
        let description = describe(Device::new(context.devices[index].id()))?;
        Ok(Self {
            context,
            index,
            description,
            kernels: Mutex::default(),
            tables: Mutex::default(),
        })
    }

    /// The pair of a context that other code made and one of its devices, which is of this tag.
    ///
    /// # Safety
    /// Each handle is null or an object of its type.
    pub unsafe fn import(tag: Tag, context: cl_context, id: cl_device_id) -> Result<Self> {
        // SAFETY: the caller vouches for both.
        let (context, device) = unsafe { (Owned::<Context>::retain(context)?, retain_if_fit(id)?) };
        let listed = get_context_info(context.get(), CL_CONTEXT_DEVICES).of("clGetContextInfo")?;
        if !listed.to_vec_intptr().contains(&(id as isize)) {
            return Err(Error::invalid("the OpenCL device is not in the OpenCL context"));
        }
        let (description, (wanted, name, _)) = (describe(Device::new(id))?, device_type(tag));
        if description.device_type & wanted == 0 {
            let own_name = &description.properties.name;
            return Err(Error::invalid(format!("\"{own_name}\" is no {name}; use its own tag")));
        }
        Self::new(Arc::new(LazyContext::new(description.platform, vec![device], Some(context))), 0)
    }

    pub fn native_device(&self) -> &Owned<SubDevice> {
        &self.context.devices[self.index]
    }

    pub fn native_context(&self) -> Result<&Owned<Context>> {
        self.context.get()
    }

    /// Fails unless the context that an object reports is this device's.
    pub(super) fn check_context(&self, reported: cl_context, object: &str) -> Result<()> {
        if reported == self.native_context()?.get() {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "the {object} belongs to another OpenCL context than the device; import that context"
        )))
    }
}

impl Backend for OpenClDevice {
    fn properties(&self) -> &Properties {
        &self.description.properties
    }

    fn target(&self) -> Option<Target> {
        Some(self.description.target)
    }

    fn hardware(&self) -> usize {
        self.native_device().id() as usize
    }

    fn new_context(&self, others: &[&dyn Backend]) -> Result<Members> {
        let platform = self.context.platform;
        let device = |other: &&dyn Backend| match own::<Self>(*other) {
            other if other.context.platform.id() == platform.id() => {
                other.native_device().try_clone()
            }
            other => Err(Error::invalid(format!(
                "\"{}\" and \"{}\" are on different OpenCL platforms, so no context can hold both",
                self.properties().name,
                other.properties().name
            ))),
        };
        members(LazyContext::new(platform, others.iter().map(device).collect::<Result<_>>()?, None))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(OpenClStream::new(self)?))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        Ok(Box::new(OpenClMemory::allocate(self, request)?))
    }

    fn max_image_extent(&self, rank: usize) -> Result<[usize; 3]> {
        let device = Device::new(self.native_device().id());
        let [z, y, x] = match rank {
            3 => [
                device.image3d_max_depth(),
                device.image3d_max_height(),
                device.image3d_max_width(),
            ],
            _ => [Ok(1), device.image2d_max_height(), device.image2d_max_width()],
        }
        .map(|len| len.of("clGetDeviceInfo"));
        Ok([z?, y?, x?])
    }

    fn allocate_image(&self, shape: &ImageShape) -> Result<Box<dyn Memory>> {
        Ok(Box::new(OpenClImage::allocate(self, shape)?))
    }

    fn shares_host_memory(&self) -> bool {
        false
    }

    /// Some runtimes count a fill's elements in 32 bits.
    fn fills(&self, size: BoxSize, pattern: usize) -> bool {
        size.is_row() && size.row_bytes < 1 << 31 && pattern.is_power_of_two() && pattern <= 128
    }

    fn copies_boxes_slowly(&self) -> bool {
        !self.description.target.is_cpu()
    }

    fn build(&self, source: &Source) -> Result<Arc<dyn Function>> {
        kernel::build(self, source)
    }
}
