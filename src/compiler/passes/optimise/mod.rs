//! Passes that make any kernel faster, on any device.

mod dead_code;
mod few_indices;
mod hoist;
mod promote;
mod selects;
mod thread;
mod unroll;

pub(crate) use dead_code::dead_code;
pub(crate) use few_indices::few_indices;
pub(crate) use hoist::hoist;
pub(crate) use promote::promote;
pub(crate) use selects::selects;
pub(crate) use thread::thread;
pub(crate) use unroll::{Allowance, unroll};

use crate::compiler::ir::{Kernel, Plain, rewrite};

/// Propagates constants and copies, and computes each value once. The builder does all that, so
/// this is only a copy.
pub(crate) fn simplify(kernel: &Kernel) -> Kernel {
    rewrite(kernel, &mut Plain)
}
