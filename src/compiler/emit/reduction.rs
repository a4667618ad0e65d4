//! The fused reduction: each block combines its threads' totals, and a second pass those of the blocks.

use super::{Emitter, put};
use crate::compiler::{Combiner, header};

/// The second pass is one block, whose time is that of its loads in a row. So a thread asks for
/// this many bytes at once, unless the copies of the operator would have too many statements.
const BATCH_BYTES: usize = 64;
const BATCH_STATEMENTS: usize = 400;

impl Emitter<'_> {
    /// Defines `Total`, with a member `s<offset>` for each scalar, and the operator as `COMBINE`.
    pub(super) fn define_combine(&mut self, combiner: &'static Combiner) {
        // With the widest first, it is no larger than the Rust type.
        let mut members = String::new();
        for bytes in [8, 4, 2, 1] {
            let scalars = combiner.scalars.iter().filter(|(_, ty)| ty.bytes() == bytes);
            members.extend(scalars.map(|(at, ty)| format!("{ty} s{at}; ")));
        }
        put!(self, "typedef struct {{ {members}}} Total;");
        put!(self, "FUNCTION Total identity() {{");
        put!(self, "Total total;");
        for ((at, _), value) in combiner.scalars.iter().zip(combiner.identity_scalars()) {
            put!(self, "total.s{at} = {};", self.constant(value));
        }
        put!(self, "return total;");
        put!(self, "}}");

        let (param, arg) = match combiner.program.usage.can_fault {
            true => (", GLOBAL u64* fault", ", fault"),
            false => ("", ""),
        };
        put!(self, "FUNCTION bool combine(Total* result, const Total a, const Total b{param}) {{");
        let kernel = std::mem::replace(&mut self.program, combiner.program);
        self.declared_body();
        self.program = kernel;
        put!(self, "return true;");
        put!(self, "}}");
        // After a fault the total means nothing, but the thread must still meet the barriers.
        put!(self, "#define COMBINE(total, other) combine(&total, total, other{arg})");
        put!(self, "");
    }

    /// The reduction's operator, if that is what is being emitted.
    pub(super) fn open_combiner(&self) -> Option<&'static Combiner> {
        self.specialisation.reduction.filter(|own| std::ptr::eq(own.program, self.program))
    }

    /// What the operator reads at this offset of its arguments.
    pub(super) fn combined_scalar(&self, offset: usize) -> String {
        let [a, b] = [0, 1].map(|number| 8 * self.program.params[number].1);
        if offset < b { format!("a.s{}", offset - a) } else { format!("b.s{}", offset - b) }
    }

    /// Adds this thread's share of the first pass's results to `total`. That pass itself has none.
    fn add_partials(&mut self, combiner: &Combiner) {
        let copies = BATCH_STATEMENTS / combiner.program.usage.statements.max(1);
        let batch = (BATCH_BYTES / combiner.identity.len().max(4)).min(copies).max(1);
        put!(self, "const u32 count = w->at[{}], batches = count / {batch}u;", header::PARTIALS);
        self.forbid_unrolling();
        put!(self, "for (u32 i = THREAD_IN_BLOCK; i < batches; i += THREADS_IN_BLOCK) {{");
        put!(self, "GLOBAL const Total* batch = partials + i * {batch}u;");
        (0..batch).for_each(|i| put!(self, "COMBINE(total, batch[{i}]);"));
        put!(self, "}}");
        self.forbid_unrolling();
        put!(
            self,
            "for (u32 i = batches * {batch}u + THREAD_IN_BLOCK; i < count; i += THREADS_IN_BLOCK) COMBINE(total, partials[i]);"
        );
    }

    /// `each_element` emits the loop that adds to `total`, and leaves for `done` after a fault.
    pub(super) fn reduction(&mut self, combiner: &Combiner, each_element: impl FnOnce(&mut Self)) {
        put!(self, "BLOCK_VARIABLE Total tree[{}];", combiner.block_threads());
        put!(self, "GLOBAL Total* partials = (GLOBAL Total*)scratch;");
        put!(self, "Total total = identity();");
        self.add_partials(combiner);
        each_element(self);
        put!(self, "done: tree[THREAD_IN_BLOCK] = total;");
        put!(self, "BARRIER();");
        put!(self, "for (u32 width = THREADS_IN_BLOCK / 2; width > 0; width /= 2) {{");
        put!(self, "if (THREAD_IN_BLOCK < width) {{");
        put!(self, "Total own = tree[THREAD_IN_BLOCK];");
        put!(self, "COMBINE(own, tree[THREAD_IN_BLOCK + width]);");
        put!(self, "tree[THREAD_IN_BLOCK] = own;");
        put!(self, "}}");
        put!(self, "BARRIER();");
        put!(self, "}}");
        put!(self, "if (THREAD_IN_BLOCK == 0u) {{");
        put!(self, "if (BLOCKS(z) * BLOCKS(y) * BLOCKS(x) == 1u) {{");
        for (at, ty) in &combiner.scalars {
            put!(
                self,
                "*(GLOBAL {ty}*)(results + w->at[{}] + {at}) = tree[0].s{at};",
                header::RESULT
            );
        }
        put!(self, "}} else {{");
        put!(self, "partials[(BLOCK(z) * BLOCKS(y) + BLOCK(y)) * BLOCKS(x) + BLOCK(x)] = tree[0];");
        put!(self, "}}");
        put!(self, "}}");
    }
}
