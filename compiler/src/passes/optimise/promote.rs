//! Replaces a variable with temporaries if it is a scalar, or an array that has only constant
//! indices. LLVM calls this mem2reg and scalar replacement of aggregates.
//!
//! ```text
//! declare $0: [f32; 2]
//! set $0[1], %0                  %3 = block @0 {
//! if %1 {                 =>       if %1 { jump @0 %2 }
//!   set $0[1], %2                  jump @0 %0
//! }                              }
//! %3 = get $0[1]
//! ```

use crate::{
    dense::{DenseMap, DenseSet},
    id_map::IdMap,
    ir::{Hook, Kernel, Label, Operand, Rewriter, Stmt, Temp, Var, rewrite, walk},
    types::Type,
};
use std::{ops::Range, rc::Rc};

/// A longer array would not fit the registers anyway.
pub(super) const MAX_PROMOTED: usize = 256;

/// The number of an element among those of all promoted variables.
type Slot = usize;

#[derive(Default)]
struct Promotion {
    slots: DenseMap<Var, Range<Slot>>,
    /// What each element holds here.
    values: Vec<Operand>,
    /// An undo log: each element that has been set, with the value that it had before.
    trail: Vec<(Slot, Operand)>,
    /// For each statement with a body, the elements from outside that it sets.
    changed: IdMap<*const Stmt, Rc<[Slot]>>,
    /// The same lists by label, for the open blocks and loops. Their jumps pass these elements
    /// along.
    carried: DenseMap<Label, Rc<[Slot]>>,
}

/// A statement that [`Promotion::survey`] is inside of. They are numbered in the order of the text.
struct Open {
    number: usize,
    changed: Vec<Slot>,
}

pub fn promote(kernel: &Kernel) -> Option<Kernel> {
    let (mut declared, mut indexed) = (Vec::new(), DenseSet::default());
    walk(&kernel.body, &mut |stmt| match (stmt, stmt.indexed()) {
        (Stmt::Declare { var }, _) => declared.push(*var),
        (_, Some((var, index))) => {
            let len = kernel.variable(var).len;
            if len > MAX_PROMOTED || len > 1 && index.known().is_none_or(|at| at >= len as i128) {
                indexed.insert(var);
            }
        }
        _ => {}
    });
    let mut promotion = Promotion::default();
    for var in declared {
        let (variable, first) = (kernel.variable(var), promotion.values.len());
        if !indexed.contains(var)
            && variable.len <= MAX_PROMOTED
            && !promotion.slots.contains_key(var)
        {
            promotion.values.resize(first + variable.len.max(1), Operand::zero(variable.ty));
            promotion.slots.insert(var, first..promotion.values.len());
        }
    }
    if promotion.values.is_empty() {
        return None;
    }
    let mut noted = vec![0; promotion.values.len()];
    promotion.survey(&kernel.body, &mut Vec::new(), &mut 0, &mut noted);
    Some(rewrite(kernel, &mut promotion))
}

impl Promotion {
    /// The element that a statement reads or writes, if its variable is promoted.
    fn slot(&self, stmt: &Stmt) -> Option<Slot> {
        let (var, index) = stmt.indexed()?;
        let slots = self.slots.get(var)?;
        Some(slots.start + if slots.len() == 1 { 0 } else { index.known()? as usize })
    }

    /// Fills in `changed`. `noted` has, for each element, the number of the innermost open
    /// statement that already lists it or declares it, so that no element is listed twice.
    fn survey(
        &mut self,
        body: &[Stmt],
        open: &mut Vec<Open>,
        count: &mut usize,
        noted: &mut [usize],
    ) {
        let innermost = open.last().map_or(0, |own| own.number);
        for stmt in body {
            match stmt {
                Stmt::Declare { var } if let Some(slots) = self.slots.get(*var) => {
                    noted[slots.clone()].fill(innermost);
                }
                Stmt::Set { .. } if let Some(slot) = self.slot(stmt) => {
                    let newer = open.iter_mut().rev().take_while(|own| own.number > noted[slot]);
                    newer.for_each(|own| own.changed.push(slot));
                    noted[slot] = innermost;
                }
                _ if !stmt.body().is_empty() => {
                    *count += 1;
                    open.push(Open { number: *count, changed: Vec::new() });
                    self.survey(stmt.body(), open, count, noted);
                    let changed = open.pop().map(|own| own.changed).unwrap_or_default();
                    self.changed.insert(stmt, changed.into());
                }
                _ => {}
            }
        }
    }

    fn set(&mut self, slot: Slot, value: Operand) {
        self.trail.push((slot, std::mem::replace(&mut self.values[slot], value)));
    }

    /// Copies a body, and then gives the elements the values that they had before.
    fn copy_body<'a>(
        &mut self,
        to: &mut Rewriter<'a, '_>,
        body: &'a [Stmt],
        end: Option<(Label, &[Slot])>,
    ) {
        let mark = self.trail.len();
        to.copy(self, body);
        if let Some((label, slots)) = end {
            to.jump(label, self.with(Vec::new(), slots));
        }
        for (slot, value) in self.trail.drain(mark..).rev() {
            self.values[slot] = value;
        }
    }

    /// `values`, followed by the present values of these elements.
    fn with(&self, mut values: Vec<Operand>, slots: &[Slot]) -> Vec<Operand> {
        values.extend(slots.iter().map(|&slot| self.values[slot]));
        values
    }

    /// Takes apart what [`Self::with`] has put together.
    fn receive(&mut self, to: &mut Rewriter, temps: &[Temp], slots: &[Slot], values: &[Operand]) {
        to.bind_all(temps, values);
        slots.iter().zip(&values[temps.len()..]).for_each(|(&slot, &value)| self.set(slot, value));
    }

    fn close_block(&mut self, to: &mut Rewriter, results: &[Temp], slots: &[Slot]) {
        let elements = slots.iter().map(|&slot| self.values[slot].ty());
        let types: Vec<Type> = results.iter().map(|result| result.ty).chain(elements).collect();
        let values = to.close_block(&types);
        self.receive(to, results, slots, &values);
    }
}

impl<'a> Hook<'a> for Promotion {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let stmt = &stmts[0];
        let changed =
            (!stmt.body().is_empty()).then(|| self.changed[std::ptr::from_ref(stmt)].clone());
        match (stmt, self.slot(stmt), changed) {
            (Stmt::Declare { var }, ..) if let Some(slots) = self.slots.get(*var) => {
                slots
                    .clone()
                    .for_each(|slot| self.set(slot, Operand::zero(self.values[slot].ty())));
            }
            (Stmt::Set { value, .. }, Some(slot), _) => self.set(slot, to.get(*value)),
            (Stmt::Let { result, .. }, Some(slot), _) => to.bind(*result, self.values[slot]),
            (Stmt::If { condition, body }, _, Some(slots)) => {
                let rejoins = !slots.is_empty() && !body[body.len() - 1].is_terminator();
                let end = rejoins.then(|| (to.open_block(), &*slots));
                let condition = to.get(*condition);
                if to.open_if(condition) {
                    self.copy_body(to, body, end);
                    to.close_if();
                }
                if let Some((label, _)) = end {
                    to.jump(label, self.with(Vec::new(), &slots));
                    self.close_block(to, &[], &slots);
                }
            }
            (Stmt::Block(block), _, Some(slots)) => {
                to.enter(block);
                self.carried.insert(block.label, slots.clone());
                self.copy_body(to, &block.body, None);
                self.close_block(to, &block.results, &slots);
            }
            (Stmt::Loop(own), _, Some(slots)) => {
                let initial = self.with(to.get_all(&own.initial), &slots);
                let (label, params) = to.open_loop(initial, own.kind);
                to.redirect(own.label, label);
                self.receive(to, &own.params, &slots, &params);
                self.carried.insert(own.label, slots);
                self.copy_body(to, &own.body, None);
                to.close_loop();
            }
            (Stmt::Jump { label, values }, ..) => {
                let values = self.with(to.get_all(values), &self.carried[*label]);
                let label = to.label(*label);
                to.jump(label, values);
            }
            _ => return 0,
        }
        1
    }
}
