//! What a launch needs to combine its kernel's results.

use super::KernelCache;
use crate::{
    backend::launch::FaultDecoder,
    compiler::{Program, abi::FAULT_WORDS},
    error::Error,
    host::Reduction,
    runtime::Allocation,
};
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

/// Knows the faults of a kernel and of its operator.
pub(super) struct ReductionFaults(pub &'static Program, pub &'static Program);

impl FaultDecoder for ReductionFaults {
    fn decode(&self, record: &[u64; FAULT_WORDS]) -> Error {
        self.0.decode_fault(Some(self.1), record)
    }
}
