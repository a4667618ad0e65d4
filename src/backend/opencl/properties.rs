//! What an OpenCL device says about itself.

use super::{
    api::Named,
    requirements::version_in,
    target::{CopyQuirks, Runtime},
};
use crate::{
    backend::{Aspect, Properties},
    compiler::Target,
    error::Result,
};
use opencl3::{device::*, platform::Platform};

#[derive(Clone)]
pub(super) struct Description {
    pub properties: Properties,
    pub target: Target,
    pub copy_quirks: CopyQuirks,
    pub svm_attempts: usize,
    pub is_nvidia: bool,
    /// Its compiler writes files, and ends the process if it cannot.
    pub needs_files: bool,
    pub device_type: cl_device_type,
    pub platform: Platform,
    /// Its threads are the host's, also if it emulates another device.
    pub runs_on_host: bool,
    /// The major version of OpenCL C to ask for. Without one it is 1.2.
    pub language: Option<u32>,
    /// What the runtime aligns a buffer to.
    pub base_align: usize,
    pub has_fine_grained_svm: bool,
}

pub(super) fn describe(device: Device) -> Result<Description> {
    ask(device).of("clGetDeviceInfo")
}

/// The latest OpenCL C after 1.2 that the device has. No one version fits all runtimes.
fn language(device: Device) -> opencl3::Result<Option<u32>> {
    // Only OpenCL 3.0 has this query, and there the older query answers 1.2.
    let listed = device.opencl_c_all_versions().unwrap_or_default();
    let listed =
        listed.iter().map(|own| own.version >> (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS));
    let named = version_in(&device.opencl_c_version()?).map(|(major, _)| major);
    Ok(listed.chain(named).filter(|major| (2..=3).contains(major)).max())
}

fn ask(device: Device) -> opencl3::Result<Description> {
    let bytes = |count: u64| usize::try_from(count).unwrap_or(usize::MAX);
    let extensions = device.extensions()?;
    let has = |name| extensions.split_whitespace().any(|extension| extension == name);
    let (single, svm) = (device.single_fp_config()?, device.svm_mem_capability());
    let platform = Platform::new(device.platform()?);
    let (runtime, version) = (platform.name()?, device.driver_version()?);
    let (version, device_type) = (version.trim(), device.dev_type()?);
    let (name, language) = (device.name()?, language(device)?);
    let features = device.opencl_c_features().unwrap_or_default();
    let facts = Runtime {
        name: &runtime,
        version,
        device: &name,
        is_cpu: device_type & CL_DEVICE_TYPE_CPU != 0,
        has_nvidia_attributes: has("cl_nv_device_attribute_query"),
        has_exact_division: single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        has_subnormals: single & CL_FP_DENORM != 0,
        has_device_scope: language == Some(2)
            || features.iter().any(|own| own.name.starts_with(b"__opencl_c_atomic_scope_device\0")),
        parameter_bytes: device.max_parameter_size()?,
    };
    // NVIDIA's later versions add nothing that inline PTX does not have.
    let language = language.filter(|_| !facts.is_nvidia());
    let mut target = facts.target();
    let warp_sizes = super::sub_groups::describe(device, &facts, language, &mut target)?;
    #[cfg(feature = "testing")]
    let target = super::target::as_tests_ask(target);
    let block = device.max_work_item_sizes()?;

    let properties = Properties {
        name: name.trim().into(),
        driver: format!("{runtime} {version}, {}", device.version()?.trim()),
        memory_bytes: bytes(device.global_mem_size()?),
        max_allocation_bytes: bytes(device.max_mem_alloc_size()?),
        peak_bandwidth: None,
        compute_units: device.max_compute_units()? as usize,
        warp_sizes,
        max_block_threads: device.max_work_group_size()?,
        max_block_extent: [2, 1, 0].map(|axis| block.get(axis).copied().unwrap_or(1)),
        // OpenCL has no query for these limits. These are CUDA's, which are the lowest in use.
        max_grid_extent: [65_535, 65_535, i32::MAX as usize],
        shared_memory_bytes: bytes(device.local_mem_size()?),
        aspects: Properties::aspects_among(&[
            (Aspect::Fp64, has("cl_khr_fp64")),
            (Aspect::ExactDivision, single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
            (Aspect::Subnormals, single & CL_FP_DENORM != 0),
            (
                Aspect::Atomics64,
                has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics"),
            ),
            (Aspect::Images, device.image_support()?),
            (Aspect::HostMemory, true),
            (Aspect::ManagedMemory, svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0),
            (Aspect::BufferLocation, has("cl_intel_mem_alloc_buffer_location")),
            (Aspect::MemoryChannel, has("cl_intel_mem_channel_property")),
        ]),
    };
    Ok(Description {
        properties,
        target,
        copy_quirks: facts.copy_quirks(),
        svm_attempts: facts.svm_attempts(),
        is_nvidia: facts.is_nvidia(),
        needs_files: facts.is_pocl() || facts.is_rusticl(),
        device_type,
        platform,
        runs_on_host: facts.runs_on_host(),
        language,
        base_align: device.mem_base_addr_align()? as usize / 8,
        has_fine_grained_svm: svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0,
    })
}
