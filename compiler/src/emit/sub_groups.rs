//! Warp operations on OpenCL's sub-groups. All lanes of one reach each operation together.
//!
//! OpenCL does not say which work-items share a sub-group, and Intel's runtime starts a new one with each
//! row. So the driver gets the block as one row, and a thread takes its `rank` from its place in its sub-group.

use super::dialect::Helpers;
use crate::{
    ir::{Native, Vote},
    target::{Shuffles, SubGroups},
    types::Type,
};

const PRAGMA: &str =
    "#ifdef cl_khr_subgroups\n#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n#endif";

/// The sub-groups of a kernel that has warp operations.
#[derive(Clone, Copy)]
pub(super) struct Warps {
    pub device: SubGroups,
    pub size: usize,
}

impl Warps {
    fn is_amd(self) -> bool {
        self.device.shuffles == Shuffles::Amd
    }

    /// What fixes the size, where the driver would otherwise choose it.
    pub fn attribute(self) -> String {
        match self.device.takes_required_size {
            true => format!("__attribute__((intel_reqd_sub_group_size({}))) ", self.size),
            false => String::new(),
        }
    }

    /// Declares `rank`. It comes before any other use of a sub-group.
    pub fn rank(self, helpers: &mut Helpers) -> String {
        if self.is_amd() {
            // The hardware fills its wavefronts in this order.
            return "const u32 rank = (u32)get_local_id(0);".into();
        }
        helpers.define("cl_khr_subgroups", PRAGMA.into());
        format!("const u32 rank = get_sub_group_id() * {}u + get_sub_group_local_id();", self.size)
    }

    pub fn barrier(self) -> &'static str {
        if self.device.barriers_stop_the_block {
            return "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
        }
        if !self.is_amd() {
            return "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";
        }
        r#"__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"); __builtin_amdgcn_wave_barrier(); __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");"#
    }

    pub fn shuffle(self, value: &str, lane: &str, is_constant: bool) -> String {
        // A thread that `phases` takes along may name any lane.
        let lane = format!("{lane} & {}u", self.size - 1);
        match self.device.shuffles {
            Shuffles::Khronos | Shuffles::Intel if is_constant => {
                format!("sub_group_broadcast({value}, {lane})")
            }
            Shuffles::Khronos => format!("sub_group_shuffle({value}, {lane})"),
            Shuffles::Intel => format!("intel_sub_group_shuffle({value}, {lane})"),
            Shuffles::Amd => {
                format!("(u32)__builtin_amdgcn_ds_bpermute((i32)({lane}) * 4, (i32){value})")
            }
        }
    }

    pub fn vote(self, helpers: &mut Helpers, vote: Vote, value: &str) -> String {
        // With 64 lanes, Intel's CPU runtime has only a quick ballot.
        let by_ballot = self.is_amd() || self.device.has_ballot;
        match vote {
            Vote::Any if by_ballot => self.ballot(helpers, value) + " != 0u",
            Vote::All if by_ballot => self.ballot(helpers, &format!("!{value}")) + " == 0u",
            Vote::Any => format!("sub_group_any({value}) != 0"),
            Vote::All => format!("sub_group_all({value}) != 0"),
            Vote::Ballot => self.ballot(helpers, value),
            Vote::SameByte => {
                let (mask, all) = (self.mask(), self.ballot(helpers, "true"));
                let ballot = self.ballot(helpers, "is_set");
                let body = format!(
                    "{mask} same = {all};\n  \
                     for (u32 bit = 1u; bit < 256u; bit *= 2u) {{\n    \
                     const bool is_set = (value & bit) != 0u;\n    \
                     same &= {ballot} ^ (({mask})is_set - 1u);\n  \
                     }}\n  \
                     return same;"
                );
                helpers.call(mask, "warp_same_byte", "u32 value", &body, value)
            }
        }
    }

    /// The type that has a bit for each lane.
    fn mask(self) -> Type {
        if self.size > 32 { Type::U64 } else { Type::U32 }
    }

    fn ballot(self, helpers: &mut Helpers, holds: &str) -> String {
        let mask = self.mask();
        let body = if self.is_amd() {
            // Clang has the ballot builtin since version 16. In the older `uicmp`, 33 means "not
            // equal".
            let ballot = format!("__builtin_amdgcn_ballot_w{}", self.size);
            format!(
                "#if __has_builtin({ballot})\n  return {ballot}(holds);\n  \
                 #else\n  return ({mask})__builtin_amdgcn_uicmp(holds, 0u, 33);\n  #endif"
            )
        } else if !self.device.has_ballot {
            format!("return sub_group_reduce_add(({mask})holds << get_sub_group_local_id());")
        } else if mask == Type::U64 {
            "const uint4 bits = sub_group_ballot(holds); return upsample(bits.y, bits.x);".into()
        } else {
            "return sub_group_ballot(holds).x;".into()
        };
        helpers.call(mask, "warp_ballot", "bool holds", &body, holds)
    }
}

/// A thread's index or its block's extent along an axis of `block`, which the driver runs as one row.
pub(super) fn in_flat_block(which: Native, axis: usize, block: [usize; 3]) -> Option<String> {
    let [outer, inner] = [&block[..axis], &block[axis + 1..]].map(|own| own.iter().product());
    Some(match (which, outer, inner) {
        (Native::Block | Native::Blocks, ..) => return None,
        (Native::Threads, ..) => format!("{}u", block[axis]),
        (Native::Thread, 1_usize, 1_usize) => "rank".into(),
        (Native::Thread, 1, _) => format!("rank / {inner}u"),
        (Native::Thread, ..) => format!("rank / {inner}u % {}u", block[axis]),
    })
}
