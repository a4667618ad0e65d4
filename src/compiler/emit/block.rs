//! The entry point of a block kernel, and its barriers.

use super::{Emitter, element::AXES, put};
use crate::compiler::{
    Program,
    ir::{Op, Stmt},
    types::Parameter,
};

impl Program {
    /// The bytes of shared memory that generated code may need for itself.
    pub(crate) const RESERVED_SHARED_BYTES: usize = 32;

    pub(crate) fn uses_shared(&self) -> bool {
        !self.shared_offsets.is_empty()
            || self.params.iter().any(|param| matches!(param.0, Parameter::Shared(..)))
    }
}

impl Emitter<'_> {
    pub(super) fn block_kernel(&mut self, name: &str) {
        let program = self.program;
        let has = |test: fn(&Stmt) -> bool| program.body.iter().any(|stmt| stmt.contains(&test));
        if let Some([z, y, x]) = self.specialisation.block {
            put!(self, "#undef THREADS");
            put!(self, "#define THREADS(axis) THREADS_##axis");
            put!(self, "#define THREADS_z {z}u\n#define THREADS_y {y}u\n#define THREADS_x {x}u");
            let axis = self.specialisation.target.leading_axis([z, y, x]);
            if axis != 2 {
                put!(self, "#undef AXIS_x\n#define AXIS_x {}", 2 - axis);
                put!(self, "#undef AXIS_{0}\n#define AXIS_{0} 0", AXES[axis]);
            }
        }
        self.open_entry(name);
        if self.is_cuda() {
            for axis in ["z", "y", "x"] {
                put!(self, "__builtin_assume(THREAD({axis}) < THREADS({axis}));");
            }
        }
        if !self.is_cuda() && has(|stmt| matches!(stmt, Stmt::Let(_, _, Op::BarrierCount(_), _))) {
            let pin = if self.specialisation.target.repeats_loads { "volatile " } else { "" };
            put!(self, "BLOCK_VARIABLE {pin}u32 count;");
        }
        if self.has_phases() {
            self.open_phases();
        }
        if program.uses_shared() {
            match self.is_cuda() {
                true => put!(self, "extern __shared__ __align__(16) char shared[];"),
                false => put!(self, "LOCAL char* shared = (LOCAL char*)shared_memory;"),
            }
        }
        for (number, (_, word)) in program
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| matches!(param.0, Parameter::Shared(..)))
        {
            put!(self, "LOCAL char* p{number} = shared + w->at[{word}];");
        }
        if self.has_ptx()
            && has(|stmt| {
                matches!(
                    stmt,
                    Stmt::WarpBarrier(_) | Stmt::Let(_, _, Op::Shuffle(_) | Op::Vote(..), _)
                )
            })
        {
            put!(
                self,
                "u32 lanes = THREADS_IN_BLOCK % 32u == 0u ? 0xffffffffu : 0xffffffffu >> (32u - min(32u, THREADS_IN_BLOCK - (THREAD_IN_BLOCK & ~31u)));"
            );
        }
        self.declared_body();
        put!(self, "}}");
    }

    /// Emits a barrier, and returns how many threads came to it with `holds`.
    pub(super) fn barrier_count(&mut self, holds: &str) -> String {
        if self.is_cuda() {
            return format!("(u32)__syncthreads_count({holds})");
        }
        put!(self, "BARRIER();");
        put!(self, "if (THREAD_IN_BLOCK == 0u) count = 0;");
        put!(self, "BARRIER();");
        put!(self, "if ({holds}) atomic_inc(&count);");
        put!(self, "BARRIER();");
        "count".into()
    }
}
