//! What a launch needs to combine its kernel's results.

use super::Compiled;
use crate::{
    backend::launch::FaultDecoder,
    compiler::{Combiner, FAULT_WORDS, Program, header},
    error::{Error, Result},
    kernel::host::{Total, catch_fault},
    runtime::Allocation,
};
use std::sync::Arc;

/// How a kernel's results are combined, and where the total goes.
pub(crate) struct Reduce<'a> {
    pub operator: Operator,
    pub allocation: &'a Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
}

/// A reduction's operator, without its types.
#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub compiled: &'static Compiled,
    pub combiner: &'static Combiner,
    /// The operator as rustc compiled it.
    pub combine: fn(&[u8], &[u8]) -> Total,
}

impl Operator {
    /// Combines `partials` as a tree on the host, and stores their total where the launch wants it.
    ///
    /// # Safety
    /// `words` and `bases` are those of a running launch that was planned with this operator.
    pub(super) unsafe fn finish(
        &self,
        kernel: &Program,
        partials: &[Total],
        words: &[u64],
        bases: &[*mut u8],
    ) -> Result<()> {
        let mut total = Total::new();
        if let Some((place, why)) = catch_fault(&false.into(), || total = self.total(partials)) {
            return Err(kernel.fault(place, &why));
        }
        // SAFETY: the plan put the result's allocation last, and the offset of its element in the
        // header. A total has that element's size.
        unsafe {
            let to = bases[bases.len() - 1].add(words[header::RESULT] as usize);
            to.copy_from(total.as_ptr(), total.len());
        }
        Ok(())
    }

    fn total(&self, partials: &[Total]) -> Total {
        match partials {
            [] => Total::from_slice(&self.combiner.identity),
            [only] => only.clone(),
            _ => {
                let (first, second) = partials.split_at(partials.len().next_power_of_two() / 2);
                (self.combine)(&self.total(first), &self.total(second))
            }
        }
    }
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
