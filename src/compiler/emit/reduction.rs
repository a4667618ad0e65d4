//! The fused reduction: each block combines its threads' totals, and a second pass those of the blocks.

use super::{Emitter, Specialisation, put};
use crate::compiler::{
    header,
    ir::BinaryOp,
    types::{Combine, Type},
};

impl Emitter<'_> {
    /// `each_element` emits the loop that adds to `total`, and leaves for `done` after a fault.
    pub(super) fn reduction(
        &mut self,
        combine: Combine,
        ty: Type,
        each_element: impl FnOnce(&mut Self),
    ) {
        self.define_combine(combine, ty);
        put!(self, "BLOCK_VARIABLE {ty} tree[{}];", Specialisation::REDUCTION_THREADS);
        put!(self, "{ty} total = {};", self.constant(combine.identity(ty)));
        put!(
            self,
            "for (u64 i = THREAD_IN_BLOCK; i < w->at[{}]; i += THREADS_IN_BLOCK) total = combine(total, partials[i]);",
            header::PARTIALS
        );
        each_element(self);
        put!(self, "done: tree[THREAD_IN_BLOCK] = total;");
        put!(self, "for (u32 width = THREADS_IN_BLOCK / 2; width > 0; width /= 2) {{");
        put!(self, "BARRIER();");
        put!(
            self,
            "if (THREAD_IN_BLOCK < width) tree[THREAD_IN_BLOCK] = combine(tree[THREAD_IN_BLOCK], tree[THREAD_IN_BLOCK + width]);"
        );
        put!(self, "}}");
        put!(self, "if (THREAD_IN_BLOCK == 0u) {{");
        put!(
            self,
            "if (BLOCKS(z) * BLOCKS(y) * BLOCKS(x) == 1u) *(GLOBAL {ty}*)(results + w->at[{}]) = tree[0];",
            header::RESULT
        );
        put!(
            self,
            "else partials[(BLOCK(z) * BLOCKS(y) + BLOCK(y)) * BLOCKS(x) + BLOCK(x)] = tree[0];"
        );
        put!(self, "}}");
    }

    fn define_combine(&mut self, combine: Combine, ty: Type) {
        // A NaN wins, and -0 counts as less than +0, so that the order makes no difference.
        let extreme = |beats: &str, sign: &str| match ty.is_float() {
            true => format!(
                "a != a || a {beats} b || (a == b && (AS_{}(a) >> {}) {sign} 0) ? a : b",
                ty.unsigned(),
                ty.bits() - 1
            ),
            false => format!("a {beats} b ? a : b"),
        };
        let result = match combine {
            Combine::Sum => self.binary(BinaryOp::Add, ty, "a", "b"),
            Combine::Product => self.binary(BinaryOp::Mul, ty, "a", "b"),
            Combine::Min => extreme("<", "!="),
            Combine::Max => extreme(">", "=="),
        };
        self.helpers.insert(
            "combine".into(),
            format!("FUNCTION {ty} combine({ty} a, {ty} b) {{ return {result}; }}"),
        );
    }
}
