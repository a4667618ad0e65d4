//! What a launch needs to combine its kernel's results.

use super::KernelCache;
use crate::{host::Reduction, runtime::Allocation};
use std::sync::Arc;

/// How a kernel's results are combined, and where the total goes.
pub(crate) struct Reduce<'a> {
    /// The kernel that combines two results.
    pub operator: &'static KernelCache,
    pub reduction: Reduction,
    pub allocation: &'a Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
}
