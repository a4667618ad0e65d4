//! The kinds of device that are simulated. For each feature and quirk, one of them has it and one
//! lacks it.

use crate::{
    backend::{Aspect, Properties},
    compiler::{
        Language, Target,
        target::{Quirks, SubGroups, Threads},
    },
};

/// Interpreting is slow, so small launches must take the paths of large ones.
const LEAST_TUNED_POSITIONS: u32 = 64;
/// Wider and narrower than the groups of a block's collectives.
const SUB_GROUP_SIZES: [usize; 2] = [64, 8];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Model {
    /// A GPU with warps and all that CUDA promises.
    CudaGpu,
    /// A CPU that takes runs of elements, and whose driver has every fault.
    QuirkyCpu,
    /// A GPU with sub-groups, and otherwise the least that OpenCL promises. Its grid is so small that
    /// launches exceed it.
    PlainGpu,
}

impl Model {
    pub const ALL: [Self; 3] = [Self::CudaGpu, Self::QuirkyCpu, Self::PlainGpu];

    pub(super) fn target(self) -> Target {
        let language = if self == Self::CudaGpu { Language::Cuda } else { Language::OpenCl };
        let mut target = Target::standard(language);
        target.tuning.least_tuned_positions = LEAST_TUNED_POSITIONS;
        match self {
            Self::CudaGpu => {}
            Self::QuirkyCpu => {
                (target.tuning.threads, target.tuning.unrolls_barriers) = (Threads::InTurn, false);
                target.quirks = Quirks {
                    repeats_loads: true,
                    needs_wide_blocks: true,
                    fails_on_branches_around_barriers: true,
                    casts_math_arguments: true,
                    widens_16_bit_negation: true,
                    flushes_atomic_sums: true,
                    vectorises_array_updates: true,
                    reorders_sums: true,
                    drops_endless_loops: true,
                    crashes_on_merges_at_barriers: true,
                    miscompiles_byte_vectors: true,
                    rewrites_arithmetic: true,
                    rounds_f64_remainders: true,
                    splits_f64_fma: true,
                    narrows_choices: true,
                    crashes_on_deep_branches: true,
                };
            }
            Self::PlainGpu => {
                (target.features.exact_division, target.features.subnormals) = (false, false);
                target.warp_size = SUB_GROUP_SIZES[0];
                target.tuning.widest_quick_shuffle = 16;
                target.features.sub_groups = Some(SubGroups::default());
            }
        }
        target
    }

    pub(super) fn properties(self, host: &Properties) -> Properties {
        let target = self.target();
        let is_kept = |aspect: &Aspect| match aspect {
            Aspect::Images | Aspect::VirtualMemory => false,
            Aspect::ExactDivision => target.features.exact_division,
            _ => true,
        };
        Properties {
            name: format!("simulated {self:?}"),
            compute_units: 1,
            warp_sizes: match self {
                Self::PlainGpu => SUB_GROUP_SIZES.into(),
                _ => vec![target.warp_size],
            },
            max_grid_extent: match self {
                Self::PlainGpu => [8, 12, 16],
                _ => [65_535, 65_535, i32::MAX as usize],
            },
            shared_memory_bytes: 48 << 10,
            aspects: host.aspects.iter().copied().filter(is_kept).collect(),
            ..host.clone()
        }
    }
}
