//! What a launch needs to combine its kernel's results.

use super::KernelCache;
use crate::{
    backend::launch::FaultDecoder,
    compiler::{Combiner, FAULT_WORDS, Program},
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
pub(super) struct ReductionFaults(pub &'static Program, pub &'static Combiner);

impl FaultDecoder for ReductionFaults {
    fn decode(&self, record: &[u64; FAULT_WORDS]) -> Error {
        let (Self(kernel, combiner), own) = (self, u64::from(Combiner::OWN_FAULT));
        let mut plain = *record;
        plain[0] &= !own;
        let source = if record[0] & own == 0 { kernel } else { combiner.program };
        kernel.decode_fault(&source.messages, &plain)
    }
}
