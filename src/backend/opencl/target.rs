//! What each OpenCL runtime can do beyond the standard, and what it gets wrong.

use crate::compiler::{
    Language, Target,
    target::{Features, Quirks, Threads, Tuning},
};

/// A device, as far as its generated code depends on it.
#[derive(Default)]
pub(super) struct Runtime<'a> {
    /// The name of the platform.
    pub name: &'a str,
    /// The version of the driver.
    pub version: &'a str,
    /// The name of the device.
    pub device: &'a str,
    pub is_cpu: bool,
    /// It has NVIDIA's extension for attributes.
    pub has_nvidia_attributes: bool,
    /// It says that it can round the division and square root of `f32` correctly.
    pub has_exact_division: bool,
    pub has_subnormals: bool,
    /// Its OpenCL C has the memory scope of a device.
    pub has_device_scope: bool,
    pub parameter_bytes: usize,
}

/// Faults of a driver's copies, which the stream works around.
#[derive(Clone, Copy)]
pub(super) struct CopyQuirks {
    /// It copies the gaps of a box too, if that has as many rows as both pitches have bytes.
    pub mistakes_height_for_width: bool,
    /// In a copy from an image, it counts the offset into the buffer in pixels.
    pub scales_buffer_offset: bool,
    /// It refuses a box if the buffer ends within the gap after its last row or plane.
    pub wants_last_gap: bool,
}

impl Runtime<'_> {
    /// PoCL can drive NVIDIA's GPUs too, but takes no inline PTX.
    pub fn is_nvidia(&self) -> bool {
        self.name.starts_with("NVIDIA") && self.has_nvidia_attributes
    }

    pub fn is_pocl(&self) -> bool {
        self.name == "Portable Computing Language"
    }

    pub fn is_rusticl(&self) -> bool {
        self.name == "rusticl"
    }

    /// Its emulator of FPGAs is the same compiler.
    fn is_intel_cpu(&self) -> bool {
        self.name.starts_with("Intel") && (self.is_cpu || self.name.contains("Emulation"))
    }

    pub fn runs_on_host(&self) -> bool {
        self.is_cpu || self.is_intel_cpu()
    }

    pub fn copy_quirks(&self) -> CopyQuirks {
        let is_rusticl = self.is_rusticl();
        CopyQuirks {
            // Mesa 25.0 has both bugs.
            mistakes_height_for_width: is_rusticl,
            scales_buffer_offset: is_rusticl,
            wants_last_gap: self.is_nvidia(),
        }
    }

    /// How often to ask for shared virtual memory. While other threads allocate and free it, NVIDIA's
    /// driver 580 refuses about one request in six, however small, and each time by chance.
    pub fn svm_attempts(&self) -> usize {
        if self.is_nvidia() { 20 } else { 1 }
    }

    pub fn target(&self) -> Target {
        let standard = Target::standard(Language::OpenCl);
        let (is_nvidia, is_pocl) = (self.is_nvidia(), self.is_pocl());
        let is_rusticl = self.is_rusticl();
        // Mesa's imitation of a GPU, which runs threads as one does.
        let is_llvmpipe = is_rusticl && self.device.contains("llvmpipe");
        let threads = match (self.is_cpu && !is_llvmpipe, self.is_intel_cpu()) {
            (false, _) => Threads::Parallel,
            (true, true) => Threads::InLanes,
            (true, false) => Threads::InTurn,
        };
        Target {
            warp_size: if is_nvidia { 32 } else { 1 },
            features: Features {
                inline_ptx: is_nvidia,
                threads_may_leave_barriers: is_nvidia,
                orders_zeros: is_nvidia,
                // Intel's runtime for CPUs does not say so, but takes the option and then uses the
                // CPU's own instructions.
                exact_division: self.has_exact_division || self.is_cpu && self.is_intel_cpu(),
                subnormals: self.has_subnormals,
                // Any fence will do on x86, whose cores see each other's accesses in order.
                device_fence: self.has_device_scope
                    || is_nvidia
                    || self.runs_on_host() && cfg!(target_arch = "x86_64"),
                // PoCL reports the least that is allowed, and on a CPU has no limit.
                parameter_bytes: u16::try_from(self.parameter_bytes)
                    .ok()
                    .filter(|_| !(is_pocl && self.is_cpu)),
                ..standard.features
            },
            quirks: Quirks {
                // pocl/pocl#2269.
                repeats_loads: is_pocl && self.version.starts_with("7."),
                // It has been seen in version 3, and costs nothing.
                needs_wide_blocks: is_pocl,
                fails_on_branches_around_barriers: is_pocl,
                casts_math_arguments: is_pocl,
                widens_16_bit_negation: is_nvidia,
                flushes_atomic_sums: false,
                drops_endless_loops: is_nvidia || is_rusticl,
                // Seen in version 2026.2.1, with AVX-512.
                vectorises_array_updates: self.is_intel_cpu(),
                reorders_sums: self.is_intel_cpu(),
                // Versions 3.1 and 6.0 do not crash.
                crashes_on_merges_at_barriers: is_pocl && self.version.starts_with("5."),
                // Seen in version 2025.0.5, with AVX-512.
                miscompiles_byte_vectors: self.is_intel_cpu() && !self.is_cpu,
                // All five have been seen in Mesa 25.0, on llvmpipe.
                rewrites_arithmetic: is_rusticl,
                rounds_f64_remainders: is_rusticl,
                splits_f64_fma: is_rusticl,
                narrows_choices: is_rusticl,
                crashes_on_deep_branches: is_llvmpipe,
            },
            tuning: Tuning {
                threads,
                joins_accesses: is_nvidia,
                unrolls_barriers: !self.is_cpu && !is_pocl,
                ..standard.tuning
            },
            ..standard
        }
    }
}

/// `GUANACO_AS_GPU` gives a CPU the code for GPUs, so that tests can run that where there is none.
#[cfg(feature = "testing")]
pub(super) fn as_tests_ask(mut target: Target) -> Target {
    if std::env::var_os("GUANACO_AS_GPU").is_some() {
        target.tuning.threads = Threads::Parallel;
        target.tuning.joins_accesses = true;
    }
    target
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quirks(name: &str, version: &str, is_cpu: bool) -> Quirks {
        Runtime { name, version, is_cpu, ..Runtime::default() }.target().quirks
    }

    #[test]
    fn a_driver_pays_only_for_its_own_faults() {
        for name in ["AMD Accelerated Parallel Processing", "Intel(R) OpenCL Graphics"] {
            assert_eq!(quirks(name, "7.1", false), Quirks::default());
        }
        let intel =
            Quirks { vectorises_array_updates: true, reorders_sums: true, ..Quirks::default() };
        assert_eq!(quirks("Intel(R) OpenCL", "2026.21", true), intel);
        let pocl = |version| quirks("Portable Computing Language", version, true);
        let crashes =
            ["3.1", "5.0+debian", "7.1"].map(|own| pocl(own).crashes_on_merges_at_barriers);
        assert_eq!(crashes, [false, true, false]);
        let mesa =
            |device| Runtime { name: "rusticl", device, ..Runtime::default() }.target().quirks;
        let (gpu, cpu) = (mesa("AMD Radeon RX 6600"), mesa("llvmpipe (LLVM 19.1.7, 256 bits)"));
        assert!(gpu.rewrites_arithmetic && gpu.narrows_choices && !gpu.crashes_on_deep_branches);
        assert_eq!(cpu, Quirks { crashes_on_deep_branches: true, ..gpu });
        assert!(pocl("7.1").repeats_loads && !pocl("3.1").repeats_loads);
        assert!(
            pocl("3.1").fails_on_branches_around_barriers && !pocl("3.1").vectorises_array_updates
        );
    }
}
