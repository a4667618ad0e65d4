//! Finds each temporary's definition, and which temporaries are equal.
//!
//! Both need a read to come after its assignment on every path: only then can no loop have changed
//! an operand in between.

use super::outline::{Outline, Slot};
use crate::compiler::{
    dense::DenseMap,
    ir::{Label, Op, Operand, Operands, Stmt},
};
use std::collections::HashMap;

pub(super) struct Relations<'a> {
    outline: &'a mut Outline,
    /// What every path to here has assigned, in order.
    assigned: Vec<Slot>,
    is_assigned: Vec<bool>,
    is_read_early: Vec<bool>,
    /// The last temporary that had been assigned when each label was first left for.
    first_exits: DenseMap<Label, Option<Slot>>,
    computed: HashMap<(Op, Operands), Operand>,
    /// For each temporary, the first that has its value.
    originals: HashMap<Operand, Operand>,
}

impl<'a> Relations<'a> {
    pub fn new(outline: &'a mut Outline) -> Self {
        Self {
            is_assigned: vec![false; outline.slots.len()],
            is_read_early: vec![false; outline.slots.len()],
            outline,
            assigned: Vec::new(),
            first_exits: DenseMap::default(),
            computed: HashMap::new(),
            originals: HashMap::new(),
        }
    }

    pub fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            let mut is_regular = true;
            for operand in stmt.operands() {
                if let Some(slot) =
                    self.outline.slot(operand).filter(|&slot| !self.is_assigned[slot])
                {
                    is_regular = false;
                    self.outline.slots[slot].definition = None;
                    self.is_read_early[slot] = true;
                }
            }
            let last = self.assigned.last().copied();
            self.body(stmt.body());
            match stmt {
                Stmt::Let(temp, ty, op, operands) => {
                    self.assign(Operand::Temp(*temp, *ty), *op, operands, is_regular)
                }
                Stmt::If(..) => self.forget_after(last),
                Stmt::Exit(label) => _ = self.first_exits.entry(*label).get_or_insert(last),
                Stmt::Block(label, _) => {
                    if let Some(last) = self.first_exits.remove(*label) {
                        self.forget_after(last);
                    }
                }
                _ => {}
            }
        }
    }

    /// Temporaries have their slots in the order of the text.
    fn forget_after(&mut self, last: Option<Slot>) {
        while let Some(slot) = self.assigned.pop_if(|slot| Some(*slot) > last) {
            self.is_assigned[slot] = false;
        }
    }

    fn assign(&mut self, result: Operand, op: Op, operands: &Operands, is_regular: bool) {
        let Some(slot) = self.outline.slot(result) else { return };
        self.assigned.push(slot);
        self.is_assigned[slot] = true;
        if !is_regular
            || self.is_read_early[slot]
            || operands.iter().any(|operand| operand.ty().is_float())
        {
            return;
        }
        self.outline.slots[slot].definition = Some((op, operands.clone()));
        if !matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Cast | Op::Coordinate(..)) {
            return;
        }
        let originals =
            operands.iter().map(|operand| *self.originals.get(operand).unwrap_or(operand));
        let key = (op, originals.collect());
        let earlier =
            self.computed.insert(key, result).filter(|earlier| earlier.ty() == result.ty());
        if let Some(earlier) = earlier
            && let Some(equal) = self.outline.slot(earlier)
            && self.is_assigned[equal]
        {
            self.outline.slots[slot].equal = Some(equal);
            self.originals.insert(result, *self.originals.get(&earlier).unwrap_or(&earlier));
        }
    }
}
