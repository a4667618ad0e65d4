//! Runs a launch after each pass of the compiler, and names the first pass that changes it.
//!
//! Each kernel starts from the same memory, must keep the [`promise`]s of the IR, and must have the
//! [`outcome`] of the lowered one. No race is looked for, and the kernel must have none. Nothing is
//! printed, and images are not supported.

mod outcome;
mod promise;
mod regions;
mod run;
mod stage;

pub(super) use outcome::Fault;
pub(super) use promise::Step;
pub use stage::Change;
pub(crate) use stage::Stage;

use super::latitude::depends_on_order;
use crate::{
    compiler::{
        History, Program, Variant,
        abi::{self, header},
        ir::size,
    },
    error::{Error, ErrorKind, Result},
};
use outcome::Outcome;
use regions::Regions;
use stage::Reach;
use std::sync::Arc;

/// A report shows the kernel before and after the pass, unless it has more statements.
const MAX_SHOWN_STATEMENTS: usize = 600;

/// The words of a claimed fault record, without the zeros at their end.
pub(crate) type Record = Vec<u64>;

fn record_of(words: impl Iterator<Item = u64>) -> Record {
    let mut record = Vec::from_iter(words.take(abi::Record::Long.words()));
    while record.pop_if(|word| *word == 0).is_some() {}
    record
}

/// One function of a device, with its kernel as each pass left it.
pub(crate) struct Audit {
    program: Arc<Program>,
    variant: Variant,
    /// The first is the lowered kernel.
    pub stages: Vec<Stage>,
}

/// What a driver would be given, with the slowest axis first.
pub(crate) struct Grid<'a> {
    pub blocks: [usize; 3],
    pub threads: [usize; 3],
    pub words: &'a [u64],
}

impl Audit {
    /// `shaped` is the history of the kernel that the device's compiler would get.
    pub fn new(program: Arc<Program>, variant: Variant, shaped: &History) -> Self {
        Self { program, variant, stages: stage::list(variant.proved, shaped) }
    }

    /// Runs one grid, or both grids of a reduction. Memory is left as the last stage leaves it, and
    /// the result is that stage's fault record, if it faulted.
    ///
    /// # Safety
    /// `bases` has the allocation of each region and then that of a reduction's total. Nothing else
    /// uses those that the launch writes, or writes the others.
    pub unsafe fn run(&self, grids: &[Grid], bases: &[*mut u8]) -> Result<Option<Record>> {
        // SAFETY: the caller's promise is passed on, and `regions` ends with this call.
        let mut regions = unsafe { Regions::new(&self.program, grids[0].words, bases) };
        let (start, is_comparable) = (regions.save(), !depends_on_order(self.program.kernel()));
        let (mut expected, mut last) = (None::<Outcome>, Outcome::default());
        for (number, stage) in self.stages.iter().enumerate() {
            regions.restore(&start);
            // SAFETY: as above. `regions` touches the memory only between runs.
            last = unsafe { self.run_stage(stage, grids, bases) }
                .map_err(|broken| self.blame(number, &broken.to_string()))?;
            last.regions = regions.save();
            let expected = expected
                .get_or_insert_with(|| Outcome { total: self.combine(&last), ..last.clone() });
            if is_comparable && let Some(why) = self.difference(stage, &last, expected) {
                return Err(self.blame(number, &why));
            }
            // A total of floats depends on the order, which the first shaped kernel fixes.
            expected.total = expected.total.take().or(last.total.clone());
        }
        if let Some(total) = &last.total {
            let at = bases[bases.len() - 1].wrapping_add(grids[0].words[header::RESULT] as usize);
            // SAFETY: the caller lends this allocation, and the plan has put the total inside it.
            unsafe { at.copy_from_nonoverlapping(total.as_ptr(), total.len()) };
        }
        Ok(last.faults.first().map(|fault| fault.record.clone()))
    }

    fn blame(&self, number: usize, why: &str) -> Error {
        let Stage { pass, kernel, before, reach } = &self.stages[number];
        let mut text = format!(
            "the pass `{pass}` breaks kernel `{}` (stage {number} of {}): {why}",
            self.program.name,
            self.stages.len()
        );
        match reach {
            Reach::Everywhere => {}
            Reach::InsideMargin => text += &format!("\nmargin {:?}", self.variant.proved.margin),
            Reach::Grid => text += &format!("\n{:?}", self.variant.specialisation),
        }
        if size(&kernel.body) <= MAX_SHOWN_STATEMENTS {
            text.extend(before.iter().map(|before| format!("\n; before\n{before}")));
            text += &format!("\n; after\n{kernel}");
        }
        Error::new(ErrorKind::Compile, text)
    }
}
