//! Refuses effects in code that std runs an unspecified number of times, where a device could not
//! follow the host. Prints and faults do not count.

use super::{
    Flow, Lowering,
    listing::Time,
    storage::CellId,
    value::{Head, Store, Value},
};

/// When each variable was assigned, and when each borrowed iterator advanced, in order of time.
#[derive(Default)]
pub(super) struct Effects {
    assigned: Vec<(Time, CellId)>,
    advanced: Vec<(Time, CellId)>,
}

fn after(start: Time, events: &[(Time, CellId)]) -> impl Iterator<Item = CellId> {
    events.iter().rev().take_while(move |event| event.0 > start).map(|event| event.1)
}

impl Lowering {
    pub(super) fn note_store(&mut self, cell: CellId) {
        self.effects.assigned.push((self.ir.tick(), self.cells[cell.0 as usize].root));
    }

    /// Whether a variable that is older than `start` has changed since.
    pub(super) fn has_assigned_since(&self, start: Time) -> bool {
        after(start, &self.effects.assigned).any(|cell| self.cells[cell.0 as usize].made < start)
    }

    /// Allows a borrowed iterator to advance, where std's `zip` would advance it just as far. In a
    /// fold or in `eq`, std may take another number of items, so there it stays an effect.
    pub(super) fn note_advance(&mut self, iterator: &Value) {
        let mut consumers = self.frames.iter().rev().take_while(|frame| frame.tree.is_builtin);
        if !consumers
            .any(|frame| matches!(frame.description.name, "fold" | "fold_in_loop" | "are_equal"))
        {
            let (now, variables) = (self.ir.tick(), self.variables_behind(iterator));
            self.effects.advanced.extend(variables.into_iter().map(|variable| (now, variable)));
        }
    }

    pub(super) fn refuse_effects(&mut self, start: &Value, own: &Value, why: &str) -> Flow<()> {
        let start = self.scalar(start.clone())?.known();
        let start = start.ok_or_else(|| self.defect("a time is not known"))? as Time;
        let mut exempt = self.variables_behind(own);
        exempt.extend(after(start, &self.effects.advanced));
        let is_seen = |variable: CellId| {
            self.cells[variable.0 as usize].made < start && !exempt.contains(&variable)
        };
        if self.ir.last_effect > start || after(start, &self.effects.assigned).any(is_seen) {
            return Err(self.refusal(why));
        }
        Ok(())
    }

    /// The variables that a reference may point into.
    fn variables_behind(&self, reference: &Value) -> Vec<CellId> {
        let Value::Choice(_, cases) = reference else { return Vec::new() };
        let variables = cases.iter().filter_map(|case| match self.head(case.0) {
            Head::Pointer(Store::Cell(cell)) => Some(self.cells[cell.0 as usize].root),
            _ => None,
        });
        variables.collect()
    }
}
