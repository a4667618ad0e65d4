//! How much stack a kernel gets on a CPU.

use crate::{compiler::analysis::Usage, stack::USUAL_BYTES};

const MOST_BYTES: usize = 256 << 20;
/// A debug build copies an array at each call that takes or returns it, as an iterator's do.
const ARRAY_COPIES: usize = 128;
/// Calls, and the checker's decoder, nest no deeper than a kernel has statements.
const STATEMENT_BYTES: usize = 8 << 10;

/// The stack that is ample for a kernel. Only the pages that it touches take memory.
#[inline]
pub(crate) fn stack_bytes(usage: &Usage) -> usize {
    let statements = usage.statements.min(MOST_BYTES / STATEMENT_BYTES);
    (USUAL_BYTES / 2 + ARRAY_COPIES * usage.array_bytes + STATEMENT_BYTES * statements)
        .min(MOST_BYTES)
}
