//! GPUs for which `.ci/compilers` has a compiler, as their drivers would describe them.

use super::{sub_groups::Answers, target::Runtime};
use crate::compiler::Target;

/// The names of the platforms, and their drivers' versions.
const AMD: [&str; 2] = ["AMD Accelerated Parallel Processing", "3590.0 (HSA1.1,LC)"];
const INTEL: [&str; 2] = ["Intel(R) OpenCL Graphics", "22.43.24595"];

/// The name and target of each. It has warps of `warp_size` if it can, and otherwise its widest.
pub(crate) fn gpus(warp_size: usize) -> [(&'static str, Target); 4] {
    let target =
        |[name, version]: [&str; 2], answers: Answers, has_exact_division, parameter_bytes| {
            let runtime = Runtime {
                name,
                version,
                has_exact_division,
                has_subnormals: true,
                has_device_scope: true,
                parameter_bytes,
                ..Runtime::default()
            };
            let answers = Answers { tells_size: true, has_c2: true, ..answers };
            let (sub_groups, sizes) = answers.usable(&runtime).expect("it has sub-groups");
            let mut target = runtime.target();
            target.features.sub_groups = Some(sub_groups);
            target.warp_size = if sizes.contains(&warp_size) { warp_size } else { sizes[0] };
            target
        };
    let amd = |gfx, wavefront| {
        let extensions = "cl_amd_device_attribute_query";
        Answers { extensions, gfx, wavefront, ..Answers::default() }
    };
    let intel = |extensions, listed| Answers { extensions, listed, ..Answers::default() };
    // The first stands for an old driver, which has less.
    let old = "cl_intel_required_subgroup_size cl_intel_subgroups";
    let new = "cl_intel_required_subgroup_size cl_khr_subgroup_shuffle cl_khr_subgroup_ballot";
    [
        ("gfx90a", target(AMD, amd(9, 64), true, 1024)),
        ("gfx1030", target(AMD, amd(10, 32), true, 1024)),
        ("skl", target(INTEL, intel(old, vec![8, 16, 32]), false, 1024)),
        ("acm-g10", target(INTEL, intel(new, vec![8, 16, 32]), true, 2048)),
    ]
}
