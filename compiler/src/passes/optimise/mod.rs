//! Passes that make any kernel faster, on any device.

mod dead_code;
mod few_indices;
mod hoist;
mod promote;
mod selects;
mod thread;
mod unroll;

pub use dead_code::dead_code;
pub use few_indices::few_indices;
pub use hoist::hoist;
pub use promote::promote;
pub use selects::selects;
pub use thread::thread;
pub use unroll::{Allowance, unroll};

use crate::ir::{Kernel, Plain, rewrite};

/// Propagates constants and copies, and computes each value once. The builder does all that, so
/// this is only a copy.
pub fn simplify(kernel: &Kernel) -> Kernel {
    rewrite(kernel, &mut Plain)
}
