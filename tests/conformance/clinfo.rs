//! The properties of OpenCL devices are those that `clinfo` reads.

use crate::support;
use guanaco::prelude::*;
use std::collections::HashMap;

/// What `clinfo --raw` says of the first device with this name, in lines such as
/// `[POCL/0]  CL_DEVICE_MAX_COMPUTE_UNITS  2`.
fn facts<'a>(report: &'a str, name: &str) -> HashMap<&'a str, &'a str> {
    let lines = report.lines().filter_map(|line| {
        let (device, rest) = line.split_once(']')?;
        let (key, value) = rest.trim().split_once(' ')?;
        Some((device, key, value.trim()))
    });
    let own = lines.clone().find(|&(_, key, value)| key == "CL_DEVICE_NAME" && value == name);
    let own = own.unwrap_or_else(|| panic!("clinfo does not know \"{name}\":\n{report}")).0;
    lines.filter(|line| line.0 == own).map(|(_, key, value)| (key, value)).collect()
}

fn agree<A: Acc>(dev: &Device<A>) -> Result<()> {
    let Ok(output) = support::command("clinfo").arg("--raw").output() else {
        support::note_left_out("clinfo is not installed");
        return Ok(());
    };
    let report = String::from_utf8_lossy(&output.stdout);
    let facts = facts(&report, dev.name());
    let words =
        |key: &str| facts.get(&*format!("CL_DEVICE_{key}")).unwrap_or(&"").split_whitespace();
    let numbers = |key| Vec::from_iter(words(key).rev().map(|word| word.parse::<usize>().unwrap()));
    let has = |key, word| words(key).any(|own| own == word);

    for key in ["CL_DRIVER_VERSION", "CL_DEVICE_VERSION"] {
        assert!(dev.driver().contains(facts[key]), "{key} of {}", dev.driver());
    }
    assert!(has("TYPE", format!("CL_DEVICE_TYPE_{}", A::NAME["sycl-".len()..].to_uppercase())));
    for (key, ours) in [
        ("GLOBAL_MEM_SIZE", dev.memory_bytes()),
        ("MAX_MEM_ALLOC_SIZE", dev.max_allocation_bytes()),
        ("MAX_COMPUTE_UNITS", dev.compute_units()),
        ("MAX_WORK_GROUP_SIZE", dev.max_block_threads()),
        ("LOCAL_MEM_SIZE", dev.shared_memory_bytes()),
    ] {
        assert_eq!(numbers(key), [ours], "{key}");
    }
    assert_eq!(numbers("MAX_WORK_ITEM_SIZES"), dev.max_block_extent());
    let sizes =
        ["SUB_GROUP_SIZES_INTEL", "WARP_SIZE_NV", "WAVEFRONT_WIDTH_AMD"].map(numbers).concat();
    let is_listed = |size: &usize| *size == 1 || sizes.is_empty() || sizes.contains(size);
    assert!(dev.warp_sizes().iter().all(is_listed), "{:?} among {sizes:?}", dev.warp_sizes());

    let has = |key, word: &str| has(key, word.into());
    let atomics =
        ["base", "extended"].map(|own| has("EXTENSIONS", &format!("cl_khr_int64_{own}_atomics")));
    for (aspect, is_there) in [
        (Aspect::Fp64, has("EXTENSIONS", "cl_khr_fp64")),
        (Aspect::ExactDivision, has("SINGLE_FP_CONFIG", "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT")),
        (Aspect::Subnormals, has("SINGLE_FP_CONFIG", "CL_FP_DENORM")),
        (Aspect::Atomics64, atomics == [true; 2]),
        (Aspect::Images, has("IMAGE_SUPPORT", "CL_TRUE")),
        (Aspect::BufferLocation, has("EXTENSIONS", "cl_intel_mem_alloc_buffer_location")),
        (Aspect::MemoryChannel, has("EXTENSIONS", "cl_intel_mem_channel_property")),
    ] {
        assert_eq!(dev.has(aspect), is_there, "{aspect:?}");
    }
    // clinfo does not ask a device of OpenCL 1.2, which may have it all the same.
    if facts.contains_key("CL_DEVICE_SVM_CAPABILITIES") {
        assert_eq!(
            dev.has(Aspect::ManagedMemory),
            has("SVM_CAPABILITIES", "CL_DEVICE_SVM_COARSE_GRAIN_BUFFER")
        );
    }
    Ok(())
}

#[test]
fn sycl_cpu() {
    support::run::<SyclCpu>(agree);
}

#[test]
fn sycl_gpu() {
    support::run::<SyclGpu>(agree);
}

#[test]
fn sycl_accelerator() {
    support::run::<SyclAccelerator>(agree);
}
