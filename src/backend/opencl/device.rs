//! An OpenCL device in a context.

use super::{
    api::{Named, Object, kind},
    context::Context,
    image::OpenClImage,
    kernel::{self, Kernel},
    memory::OpenClMemory,
    properties::{Description, describe},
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
use cl3::{
    context::get_context_info,
    device::{get_device_ids, get_device_info},
    ext::*,
    platform::get_platform_ids,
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
    if !cl3::is_opencl_runtime_available() {
        return Err(absent(format!(
            "libOpenCL was not found; install an OpenCL loader (ocl-icd-libopencl1) and {runtime}"
        )));
    }
    let platforms = match keeping_icd_files(get_platform_ids) {
        Err(CL_PLATFORM_NOT_FOUND_KHR) => Vec::new(),
        other => other.of("clGetPlatformIDs")?,
    };
    let (mut contexts, mut failure) = (Vec::new(), None);
    for platform in platforms {
        let open = || {
            let ids = get_device_ids(platform, wanted).of("clGetDeviceIDs")?;
            // SAFETY: the platform gave these devices.
            let devices = ids.into_iter().map(|id| unsafe { Object::retain(id) });
            members(Context::new(platform as usize, devices.collect::<Result<_>>()?, None))
        };
        // One broken runtime must not hide the devices of the others.
        match open() {
            Ok(members) if members.is_empty() => {}
            Ok(members) => contexts.push(members),
            Err(error) => failure = Some(format!(" ({error})")),
        }
    }
    if contexts.is_empty() {
        let failure = failure.unwrap_or_default();
        return Err(absent(format!(
            "no OpenCL platform has any {name}{failure}; install {runtime}"
        )));
    }
    Ok(contexts)
}

fn members(context: Context) -> Result<Members> {
    let context = Arc::new(context);
    let member = |index| Ok(Arc::new(OpenClDevice::new(context.clone(), index)?) as _);
    (0..context.devices.len()).map(member).collect()
}

pub(crate) struct OpenClDevice {
    pub(super) context: Arc<Context>,
    index: usize,
    pub(super) description: Description,
    /// Functions are cached for good. They would keep the context alive if they owned these.
    pub(super) kernels: Mutex<Vec<Arc<Kernel>>>,
}

impl OpenClDevice {
    fn new(context: Arc<Context>, index: usize) -> Result<Self> {
        let description = describe(&context.devices[index])?;
        Ok(Self { context, index, description, kernels: Mutex::default() })
    }

    /// The pair of a context that other code made and one of its devices, which is of this tag.
    pub fn import(
        tag: Tag,
        context: Object<kind::Context>,
        device: Object<kind::Device>,
    ) -> Result<Self> {
        let listed = get_context_info(context.raw(), CL_CONTEXT_DEVICES).of("clGetContextInfo")?;
        if !listed.to_vec_intptr().contains(&(device.raw() as isize)) {
            return Err(Error::invalid("the OpenCL device is not in the OpenCL context"));
        }
        let (description, (wanted, name, _)) = (describe(&device)?, device_type(tag));
        if description.device_type & wanted == 0 {
            let own_name = &description.properties.name;
            return Err(Error::invalid(format!("\"{own_name}\" is no {name}; use its own tag")));
        }
        Self::new(Arc::new(Context::new(description.platform, vec![device], Some(context))), 0)
    }

    pub fn native_device(&self) -> &Object<kind::Device> {
        &self.context.devices[self.index]
    }

    pub fn native_context(&self) -> Result<&Object<kind::Context>> {
        self.context.get()
    }

    /// Fails unless the context that an object reports is this device's.
    pub(super) fn check_context(&self, reported: isize, object: &str) -> Result<()> {
        if reported == self.native_context()?.raw() as isize {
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
        self.native_device().raw() as usize
    }

    fn new_context(&self, others: &[&dyn Backend]) -> Result<Members> {
        let platform = self.context.platform;
        let device = |other: &&dyn Backend| match own::<Self>(*other) {
            other if other.context.platform == platform => other.native_device().try_clone(),
            other => Err(Error::invalid(format!(
                "\"{}\" and \"{}\" are on different OpenCL platforms, so no context can hold both",
                self.properties().name,
                other.properties().name
            ))),
        };
        members(Context::new(platform, others.iter().map(device).collect::<Result<_>>()?, None))
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(OpenClStream::new(self)?))
    }

    fn allocate(&self, request: &AllocRequest) -> Result<Box<dyn Memory>> {
        Ok(Box::new(OpenClMemory::allocate(self, request)?))
    }

    fn max_image_extent(&self, rank: usize) -> Result<[usize; 3]> {
        let ask = |what| {
            get_device_info(self.native_device().raw(), what)
                .of("clGetDeviceInfo")
                .map(|it| it.to_size())
        };
        Ok(match rank {
            3 => [
                ask(CL_DEVICE_IMAGE3D_MAX_DEPTH)?,
                ask(CL_DEVICE_IMAGE3D_MAX_HEIGHT)?,
                ask(CL_DEVICE_IMAGE3D_MAX_WIDTH)?,
            ],
            _ => [1, ask(CL_DEVICE_IMAGE2D_MAX_HEIGHT)?, ask(CL_DEVICE_IMAGE2D_MAX_WIDTH)?],
        })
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
