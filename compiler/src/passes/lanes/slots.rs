//! Finds the values that can cross barriers in one slot of a thread's memory.
//!
//! A loop's parameter and its next value are mostly needed at different barriers. If they share a
//! slot, going round the loop copies nothing.

use crate::{
    analysis::Definitions,
    dense::DenseMap,
    ir::{Kernel, Stmt, Temp, walk},
};

/// The most barriers that one slot serves. The limit keeps the time of this pass linear.
const MAX_CUTS: usize = 64;

#[derive(Default)]
pub(super) struct Slots {
    /// A union-find forest: for each value, another with the same slot that is nearer to the slot's
    /// owner.
    parents: DenseMap<Temp, Temp>,
    /// For an owner, the numbers of the cuts at which its slot is in use.
    cuts: DenseMap<Temp, Vec<usize>>,
}

impl Slots {
    pub fn keep(&mut self, temp: Temp, cut: usize) {
        self.cuts.entry(temp).get_or_insert_default().push(cut);
    }

    /// Gives each parameter and result the slot of what is passed for it, unless a cut needs both.
    pub fn share(&mut self, kernel: &Kernel, definitions: &Definitions) {
        walk(&kernel.body, &mut |stmt| {
            let defined = if let Stmt::Loop(own) = stmt { &own.params } else { stmt.results() };
            for &temp in defined {
                for value in definitions.incoming(temp).iter().filter_map(|own| own.temp()) {
                    let owners = [temp, value].map(|own| self.owner(own));
                    self.join(owners);
                }
            }
        });
    }

    fn join(&mut self, [from, to]: [Temp; 2]) {
        let [a, b] = [from, to].map(|own| self.cuts.get(own).map_or(&[][..], Vec::as_slice));
        if from != to && a.len() + b.len() <= MAX_CUTS && a.iter().all(|cut| !b.contains(cut)) {
            let cuts = self.cuts.remove(from).unwrap_or_default();
            self.cuts.entry(to).get_or_insert_default().extend(cuts);
            self.parents.insert(from, to);
        }
    }

    /// The value that stands for all those in this one's slot.
    pub fn owner(&mut self, mut temp: Temp) -> Temp {
        while let Some(&parent) = self.parents.get(temp) {
            // Skipping a step keeps the next search short.
            let next = self.parents.get(parent).copied().unwrap_or(parent);
            self.parents.insert(temp, next);
            temp = next;
        }
        temp
    }
}
