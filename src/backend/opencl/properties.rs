//! What an OpenCL device says about itself.

use super::{
    api::{Named, Object, kind},
    target::Runtime,
};
use crate::{
    backend::{Aspect, Properties},
    compiler::Target,
    error::Result,
};
use cl3::{device::get_device_info, ext::*, info_type::InfoType, platform::get_platform_info};

#[derive(Clone)]
pub(super) struct Description {
    pub properties: Properties,
    pub target: Target,
    pub is_nvidia: bool,
    pub is_pocl: bool,
    pub device_type: cl_device_type,
    /// The address of the `cl_platform_id`.
    pub platform: usize,
    /// What the runtime aligns a buffer to.
    pub base_align: usize,
    pub has_fine_grained_svm: bool,
}

pub(super) fn describe(device: &Object<kind::Device>) -> Result<Description> {
    let ask = |what| get_device_info(device.raw(), what).of("clGetDeviceInfo");
    let text = |what| ask(what).map(|info| String::from(info).trim().to_owned());
    let bytes = |what| ask(what).map(|info| usize::try_from(info.to_ulong()).unwrap_or(usize::MAX));
    // An older runtime does not know the question, which means that it has none of these.
    let flags = |what| ask(what).map_or(0, InfoType::to_ulong);

    let extensions = text(CL_DEVICE_EXTENSIONS)?;
    let has = |name| extensions.split_whitespace().any(|extension| extension == name);
    let (single, svm) = (flags(CL_DEVICE_SINGLE_FP_CONFIG), flags(CL_DEVICE_SVM_CAPABILITIES));
    let platform = ask(CL_DEVICE_PLATFORM)?.to_ptr() as usize;
    let runtime = get_platform_info(platform as cl_platform_id, CL_PLATFORM_NAME);
    let runtime = String::from(runtime.of("clGetPlatformInfo")?);
    let version = text(CL_DRIVER_VERSION)?;
    let device_type = ask(CL_DEVICE_TYPE)?.to_ulong();
    let facts = Runtime {
        name: &runtime,
        version: &version,
        is_cpu: device_type & CL_DEVICE_TYPE_CPU != 0,
        has_nvidia_attributes: has("cl_nv_device_attribute_query"),
        has_exact_division: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
    };
    let target = facts.target();
    #[cfg(feature = "testing")]
    let target = super::target::as_tests_ask(target);
    let block = ask(CL_DEVICE_MAX_WORK_ITEM_SIZES)?.to_vec_size();

    let properties = Properties {
        name: text(CL_DEVICE_NAME)?,
        driver: format!("{runtime} {version}, {}", text(CL_DEVICE_VERSION)?),
        memory_bytes: bytes(CL_DEVICE_GLOBAL_MEM_SIZE)?,
        max_allocation_bytes: bytes(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        peak_bandwidth: None,
        compute_units: ask(CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint() as usize,
        warp_sizes: vec![target.warp_size],
        max_block_threads: ask(CL_DEVICE_MAX_WORK_GROUP_SIZE)?.to_size(),
        max_block_extent: [2, 1, 0].map(|axis| block.get(axis).copied().unwrap_or(1)),
        // OpenCL cannot be asked. These are CUDA's, which are the lowest in use.
        max_grid_extent: [65_535, 65_535, i32::MAX as usize],
        shared_memory_bytes: bytes(CL_DEVICE_LOCAL_MEM_SIZE)?,
        aspects: Properties::aspects_among(&[
            (Aspect::Fp64, has("cl_khr_fp64")),
            (Aspect::ExactDivision, single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
            (Aspect::Subnormals, single & CL_FP_DENORM != 0),
            (
                Aspect::Atomics64,
                has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
            ),
            (Aspect::Images, ask(CL_DEVICE_IMAGE_SUPPORT)?.to_uint() != 0),
            (Aspect::HostMemory, true),
            (Aspect::ManagedMemory, svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0),
            (Aspect::BufferLocation, has("cl_intel_mem_alloc_buffer_location")),
            (Aspect::MemoryChannel, has("cl_intel_mem_channel_property")),
        ]),
    };
    Ok(Description {
        properties,
        target,
        is_nvidia: facts.is_nvidia(),
        is_pocl: facts.is_pocl(),
        device_type,
        platform,
        base_align: ask(CL_DEVICE_MEM_BASE_ADDR_ALIGN)?.to_uint() as usize / 8,
        has_fine_grained_svm: svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
    })
}
