//! What a kernel makes of a launch, and how that differs from what the lowered one does.

use super::{Audit, Reach, Record, Stage, regions::Saved};
use crate::{
    checker::difference::{other_bytes, other_scalar},
    compiler::{abi, types::Parameter},
    host::fault_of,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::checker) struct Fault {
    /// The position of the block or index in its launch, and that of the thread in the block.
    pub block: usize,
    pub rank: usize,
    pub record: Record,
}

#[derive(Clone, Default)]
pub(super) struct Outcome {
    /// An unshaped kernel's are sorted.
    pub faults: Vec<Fault>,
    pub regions: Vec<Saved>,
    /// The bits of the scalars that an unshaped kernel returns, for one index after the other.
    pub results: Vec<u64>,
    /// The bytes of a shaped reduction's total.
    pub total: Option<Vec<u8>>,
}

impl Audit {
    pub(super) fn difference(
        &self,
        stage: &Stage,
        actual: &Outcome,
        expected: &Outcome,
    ) -> Option<String> {
        if !actual.faults.is_empty() || !expected.faults.is_empty() {
            // After a fault nobody may read the memory.
            return match stage.reach {
                Reach::Grid => self.unknown_fault(&actual.faults, &expected.faults),
                _ => self.other_fault(&actual.faults, &expected.faults),
            };
        }
        let in_regions =
            actual.regions.iter().zip(&expected.regions).find_map(|(actual, expected)| {
                let layout = self.program.signature.param(actual.param).kind.region()?;
                let why = other_bytes(layout, &actual.bytes, &expected.bytes)?;
                Some(format!("in parameter {}, {why}", actual.param))
            });
        let in_results = || {
            let types = &stage.kernel.results;
            let mut results = actual.results.iter().zip(&expected.results).enumerate();
            results.find_map(|(at, (&actual, &expected))| {
                let why = other_scalar(types[at % types.len()], actual, expected)?;
                Some(format!("the result at position {} {why}", at / types.len()))
            })
        };
        let in_total = || {
            let operator = self.variant.specialisation.reduction?.program;
            let Parameter::Value(layout) = &operator.signature.param(0).kind else { return None };
            let why = other_bytes(layout, actual.total.as_ref()?, expected.total.as_ref()?)?;
            Some(format!("in the total, {why}"))
        };
        in_regions.or_else(in_results).or_else(in_total)
    }

    fn show(&self, fault: &Fault) -> String {
        let operator = self.variant.specialisation.reduction.map(|combiner| combiner.program);
        let mut record = fault.record.clone();
        record.resize(abi::Record::Long.words(), 0);
        fault_of(&self.program, operator, &record).to_string()
    }

    /// Each index or thread must have the fault that it had, and no other.
    fn other_fault(&self, actual: &[Fault], expected: &[Fault]) -> Option<String> {
        let only_in = |these: &[Fault], those: &[Fault]| {
            let fault = these.iter().find(|fault| those.binary_search(fault).is_err())?;
            Some(format!("thread {} at position {}: {}", fault.rank, fault.block, self.show(fault)))
        };
        let gained = only_in(actual, expected).map(|fault| format!("it adds a fault to {fault}"));
        gained.or_else(|| {
            only_in(expected, actual).map(|fault| format!("it loses the fault of {fault}"))
        })
    }

    /// A shaped kernel may report the fault of any index, or one of a reduction's operator.
    fn unknown_fault(&self, actual: &[Fault], expected: &[Fault]) -> Option<String> {
        if actual.is_empty() {
            return Some(format!("it reports no fault, and should: {}", self.show(&expected[0])));
        }
        let mut known = Vec::from_iter(expected.iter().map(|fault| &fault.record));
        known.sort_unstable();
        let operator =
            self.variant.specialisation.reduction.map_or(0, |own| own.program.messages.len());
        let first = self.program.messages.len() + 1;
        let is_known = |fault: &&Fault| {
            (first..first + operator).contains(&(fault.record[0] as usize))
                || known.binary_search(&&fault.record).is_ok()
        };
        let unknown = actual.iter().find(|fault| !is_known(fault))?;
        Some(format!("it reports a fault that no index has: {}", self.show(unknown)))
    }
}
