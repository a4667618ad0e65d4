//! Which sub-groups of a device can be warps: those whose size is known before a kernel is built.

use super::{api::Named, requirements::version_in, target::Runtime};
use crate::{
    compiler::{
        FlatBlock, Target,
        sorting::sort_by_key,
        target::{Shuffles, SubGroups, Threads},
    },
    error::{Error, ErrorKind, Result},
};
use cl3::ext::CL_DEVICE_SUB_GROUP_SIZES_INTEL;
use opencl3::{
    device::{Device, cl_device_id},
    kernel::{CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, Kernel, get_kernel_sub_group_info},
};

/// A ballot has a bit for each lane.
const MAX_LANES: usize = u64::BITS as usize;

/// What a device says of its sub-groups. A number that it does not know is 0.
#[derive(Default)]
pub(super) struct Answers<'a> {
    pub extensions: &'a str,
    /// It has OpenCL 2.1, and so tells the size that a kernel was built for.
    pub tells_size: bool,
    /// Kernels are built as OpenCL C 2.0 or later, which Khronos's functions need.
    pub has_c2: bool,
    /// Rusticl has these also without Intel's extension.
    pub listed: Vec<usize>,
    pub wavefront: usize,
    /// The generation of an AMD GPU, such as 9 for gfx90a.
    pub gfx: u32,
    pub preferred_multiple: usize,
    pub max_threads: usize,
    pub max_sub_groups: usize,
}

/// Gives `target` the device's sub-groups, and lists its warp sizes from the widest.
pub(super) fn describe(
    device: Device,
    runtime: &Runtime,
    language: Option<u32>,
    target: &mut Target,
) -> opencl3::Result<Vec<usize>> {
    let listed = device.get_data(CL_DEVICE_SUB_GROUP_SIZES_INTEL).unwrap_or_default();
    let answers = Answers {
        extensions: &device.extensions()?,
        tells_size: version_in(&device.version()?) >= Some((2, 1)),
        has_c2: language.is_some(),
        listed: listed.as_chunks().0.iter().map(|&size| usize::from_ne_bytes(size)).collect(),
        wavefront: device.wavefront_width_amd().unwrap_or(0) as usize,
        gfx: device.gfxip_major_amd().unwrap_or(0),
        preferred_multiple: device.preferred_work_group_size_multiple().unwrap_or(0),
        max_threads: device.max_work_group_size()?,
        max_sub_groups: device.max_num_sub_groups().unwrap_or(0) as usize,
    };
    Ok(match answers.usable(runtime).filter(|_| !target.features.inline_ptx) {
        Some((sub_groups, sizes)) => {
            (target.features.sub_groups, target.warp_size) = (Some(sub_groups), sizes[0]);
            if target.tuning.threads == Threads::InLanes {
                // Intel's CPU runtime takes about 20 times as long with 32 lanes as with 16.
                target.tuning.widest_quick_shuffle = 16;
            }
            sizes
        }
        None => vec![target.warp_size],
    })
}

impl Answers<'_> {
    fn has(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|extension| extension == name)
    }

    pub fn usable(&self, runtime: &Runtime) -> Option<(SubGroups, Vec<usize>)> {
        let (shuffles, takes_required_size) =
            (self.shuffles(runtime)?, self.has("cl_intel_required_subgroup_size"));
        let mut sizes = if shuffles == Shuffles::Amd {
            vec![self.wavefront]
        } else if takes_required_size || self.listed.len() == 1 {
            self.listed.clone()
        } else if runtime.name == "ARM Platform"
            && self.preferred_multiple * self.max_sub_groups == self.max_threads
        {
            // A Mali has one width, which no query gives. These two must agree on it.
            vec![self.preferred_multiple]
        } else {
            // Its compiler chooses for each kernel.
            return None;
        };
        sizes.retain(|&size| size.is_power_of_two() && size <= MAX_LANES);
        sort_by_key(&mut sizes, |&size| std::cmp::Reverse(size));
        let sub_groups = SubGroups {
            shuffles,
            has_ballot: self.has_c2 && self.has("cl_khr_subgroup_ballot"),
            takes_required_size,
            // llvmpipe 25.0 ends a block once its first sub-group has passed its last barrier.
            barriers_stop_the_block: runtime.is_rusticl() && runtime.is_cpu,
        };
        (*sizes.first()? > 1).then_some((sub_groups, sizes))
    }

    fn shuffles(&self, runtime: &Runtime) -> Option<Shuffles> {
        if runtime.name.starts_with("AMD") && self.has("cl_amd_device_attribute_query") {
            // "LC" is its Clang. From gfx10 on, a shuffle stays within a half of 64 lanes.
            let reaches_all = self.gfx >= 8 && (self.gfx < 10 || self.wavefront == 32);
            return (runtime.version.contains(",LC)") && reaches_all).then_some(Shuffles::Amd);
        }
        // PoCL 5 and 7 take a required size, but make each operation a barrier of the whole block. So
        // warps cannot take different paths, and one that lacks lanes reads past its block.
        if runtime.is_pocl() || !self.tells_size {
            None
        } else if self.has_c2 && self.has("cl_khr_subgroup_shuffle") {
            Some(Shuffles::Khronos)
        } else {
            self.has("cl_intel_subgroups").then_some(Shuffles::Intel)
        }
    }
}

/// Fails unless the driver has built `kernel` for the sub-groups that its source counts on.
pub(super) fn verify(
    device: cl_device_id,
    target: Target,
    kernel: &Kernel,
    block: FlatBlock,
) -> Result<()> {
    let found = if target.features.sub_groups.is_some_and(|own| own.shuffles == Shuffles::Amd) {
        // That is the kernel's wavefront.
        kernel.get_work_group_size_multiple(device).of("clGetKernelWorkGroupInfo")?
    } else {
        let (local, what) = ([block.threads, 1, 1], CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
        let (bytes, local) = (size_of_val(&local), local.as_ptr().cast());
        let size = get_kernel_sub_group_info(kernel.get(), device, what, bytes, local);
        size.of("clGetKernelSubGroupInfo")?.to_size()
    };
    check_size(found, block)
}

fn check_size(found: usize, FlatBlock { threads, warp_size }: FlatBlock) -> Result<()> {
    // A block that is one sub-group is the same at any size, and some drivers give its length.
    if found.min(threads) == warp_size.min(threads) {
        return Ok(());
    }
    let why = format!(
        "the driver has built a kernel for warps of {warp_size} lanes with sub-groups of {found}; \
         ask for another size with `WorkDiv::with_warp_size`, or update the driver"
    );
    Err(Error::new(ErrorKind::Compile, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KHRONOS: &str = "cl_khr_subgroup_shuffle cl_khr_subgroup_ballot";
    const INTEL: &str = "cl_intel_subgroups cl_intel_required_subgroup_size";

    fn modern(extensions: &'static str, listed: &[usize]) -> Answers<'static> {
        let listed = listed.into();
        Answers { extensions, listed, tells_size: true, has_c2: true, ..Answers::default() }
    }

    fn usable(answers: Answers) -> Option<(Shuffles, Vec<usize>)> {
        usable_on("", "", answers)
    }

    fn usable_on(name: &str, version: &str, answers: Answers) -> Option<(Shuffles, Vec<usize>)> {
        let found = answers.usable(&Runtime { name, version, ..Runtime::default() });
        found.map(|(sub_groups, sizes)| (sub_groups.shuffles, sizes))
    }

    #[test]
    fn a_size_must_be_required_or_the_only_one() {
        let required = modern(INTEL, &[8, 16, 24, 64, 128]);
        assert_eq!(usable(required), Some((Shuffles::Intel, vec![64, 16, 8])));
        assert_eq!(usable(modern(KHRONOS, &[8])), Some((Shuffles::Khronos, vec![8])));
        for listed in [&[32, 64][..], &[], &[0], &[1], &[128]] {
            assert_eq!(usable(modern(KHRONOS, listed)), None, "{listed:?}");
        }
        assert_eq!(usable(modern("cl_khr_subgroups", &[8])), None);
        assert_eq!(usable(Answers { has_c2: false, ..modern(KHRONOS, &[8]) }), None);
        assert_eq!(usable(Answers { tells_size: false, ..modern(INTEL, &[8]) }), None);
        assert_eq!(usable_on("Portable Computing Language", "7.1", modern(INTEL, &[8])), None);
    }

    #[test]
    fn a_wavefront_needs_clang_and_a_shuffle_across_all_of_it() {
        let amd = |driver, gfx, wavefront| {
            let (platform, extensions) =
                ("AMD Accelerated Parallel Processing", "cl_amd_device_attribute_query");
            usable_on(
                platform,
                driver,
                Answers { extensions, gfx, wavefront, ..Answers::default() },
            )
        };
        assert_eq!(amd("3590.0 (HSA1.1,LC)", 9, 64), Some((Shuffles::Amd, vec![64])));
        assert_eq!(amd("3608.0 (PAL,LC)", 11, 32), Some((Shuffles::Amd, vec![32])));
        assert_eq!(amd("3608.0 (PAL,LC)", 10, 64), None);
        assert_eq!(amd("3590.0 (HSA1.1,LC)", 7, 64), None);
        assert_eq!(amd("3188.4 (PAL,HSAIL)", 9, 64), None);
    }

    #[test]
    fn a_mali_has_the_width_on_which_its_limits_agree() {
        let with = |platform, max_sub_groups| {
            let (preferred_multiple, max_threads, rest) = (16, 1024, modern(KHRONOS, &[]));
            usable_on(
                platform,
                "",
                Answers { preferred_multiple, max_threads, max_sub_groups, ..rest },
            )
        };
        assert_eq!(with("ARM Platform", 64), Some((Shuffles::Khronos, vec![16])));
        assert_eq!(with("ARM Platform", 128), None);
        assert_eq!(with("QUALCOMM Snapdragon(TM)", 64), None);
    }

    #[test]
    fn a_kernel_that_was_built_for_another_size_is_refused() {
        let check = |found, threads| check_size(found, FlatBlock { threads, warp_size: 32 });
        assert!([check(32, 75), check(32, 5), check(5, 5)].iter().all(Result::is_ok));
        assert!([check(64, 75), check(4, 5)].iter().all(Result::is_err));
        let error = check(16, 75).unwrap_err().to_string();
        assert!(error.contains("warps of 32 lanes with sub-groups of 16"), "{error}");
    }
}
