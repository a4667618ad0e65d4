//! Where each temporary comes from, and where it is used.
//!
//! A statement's *number* is its position in the order of [`walk`](crate::ir::walk).

use crate::{
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Kernel, Label, Op, Operand, Stmt, Temp, UnaryOp, Var},
};
use std::ops::Range;

#[derive(Default)]
pub struct Definitions<'a> {
    ops: DenseMap<Temp, &'a Op>,
    /// For a block's result or a loop's parameter, the value that each jump passes. A loop's
    /// initial value comes first.
    incoming: DenseMap<Temp, Vec<Operand>>,
    /// The indices and values of each variable's assignments.
    assigned: DenseMap<Var, Vec<Operand>>,
    defined_at: DenseMap<Temp, usize>,
    last_used_at: DenseMap<Temp, usize>,
    spans: DenseMap<Label, Range<usize>>,
    /// The results or parameters of each label.
    targets: DenseMap<Label, &'a [Temp]>,
    count: usize,
}

#[derive(Default)]
pub struct Reached {
    pub temps: DenseSet<Temp>,
    pub variables: DenseSet<Var>,
}

impl<'a> Definitions<'a> {
    pub fn of(kernel: &'a Kernel) -> Self {
        let mut all = Self::default();
        all.note(&kernel.body);
        all
    }

    fn note(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            let number = self.count;
            self.count += 1;
            stmt.each_operand(&mut |operand| {
                operand
                    .temp()
                    .into_iter()
                    .for_each(|temp| _ = self.last_used_at.insert(temp, number));
            });
            let (defined, label) = match stmt {
                Stmt::Block(block) => (&block.results[..], Some(block.label)),
                Stmt::Loop(own) => (&own.params[..], Some(own.label)),
                _ => (stmt.results(), None),
            };
            defined.iter().for_each(|&temp| _ = self.defined_at.insert(temp, number));
            label.into_iter().for_each(|label| _ = self.targets.insert(label, defined));
            match stmt {
                Stmt::Let { result, op } => _ = self.ops.insert(*result, op),
                Stmt::Set { var, index, value } => {
                    self.assigned.entry(*var).get_or_insert_default().extend([*index, *value]);
                }
                Stmt::Loop(own) => self.arrive(own.label, &own.initial),
                Stmt::Jump { label, values } => self.arrive(*label, values),
                _ => {}
            }
            self.note(stmt.body());
            label.into_iter().for_each(|label| _ = self.spans.insert(label, number..self.count));
        }
    }

    fn arrive(&mut self, label: Label, values: &[Operand]) {
        for (&temp, &value) in self.targets[label].iter().zip(values) {
            self.incoming.entry(temp).get_or_insert_default().push(value);
        }
    }

    /// The operation that computes an operand. `None` for a constant, a block's result or a loop's
    /// parameter.
    pub fn op(&self, operand: Operand) -> Option<&'a Op> {
        self.ops.get(operand.temp()?).copied()
    }

    pub fn incoming(&self, temp: Temp) -> &[Operand] {
        self.incoming.get(temp).map_or(&[], Vec::as_slice)
    }

    /// Whether an operand that is in scope in the block or loop `label` comes from outside.
    pub fn is_outside(&self, operand: Operand, label: Label) -> bool {
        operand.temp().is_none_or(|temp| self.defined_at[temp] < self.spans[label].start)
    }

    /// Whether the statement with this number, or a later one, uses `temp`.
    pub fn is_used_from(&self, temp: Temp, number: usize) -> bool {
        self.last_used_at.get(temp).is_some_and(|&last| last >= number)
    }

    /// The number of the last statement that uses `temp`, or 0.
    pub fn last_use(&self, temp: Temp) -> usize {
        self.last_used_at.get(temp).copied().unwrap_or(0)
    }

    /// The numbers of a block or loop and of the statements in it.
    pub fn span(&self, label: Label) -> Range<usize> {
        self.spans[label].clone()
    }

    /// What follows if `condition` has the value `holds`: simpler conditions, each with its value.
    /// For example, a true `a && !b` gives a true `a` and a false `b`.
    pub fn conjuncts(&self, condition: Operand, holds: bool) -> Vec<(Operand, bool)> {
        /// A condition that uses its parts several times could expand exponentially.
        const MOST_STEPS: usize = 32;
        let (mut pending, mut all) = (vec![(condition, holds)], Vec::new());
        for _ in 0..MOST_STEPS {
            let Some((condition, holds)) = pending.pop() else { break };
            match (self.op(condition), holds) {
                (Some(&Op::Unary { op: UnaryOp::Not, value }), _) => pending.push((value, !holds)),
                (Some(&Op::Binary { op: BinaryOp::And, left, right }), true)
                | (Some(&Op::Binary { op: BinaryOp::Or, left, right }), false) => {
                    pending.extend([(right, holds), (left, holds)]);
                }
                _ => all.push((condition, holds)),
            }
        }
        all.append(&mut pending);
        all
    }

    /// The operands of `condition`, if that is an integer's `lt`.
    pub fn less_than(&self, condition: Operand) -> Option<[Operand; 2]> {
        match *self.op(condition)? {
            Op::Binary { op: BinaryOp::Lt, left, right } if !left.ty().is_float() => {
                Some([left, right])
            }
            _ => None,
        }
    }

    /// Everything that flows into `roots`.
    pub fn closure(&self, roots: Vec<Operand>) -> Reached {
        self.closure_through(roots, |_| true)
    }

    /// As [`Self::closure`], but follows only the values for which `passes` is true.
    pub fn closure_through(&self, mut roots: Vec<Operand>, passes: fn(Operand) -> bool) -> Reached {
        let mut reached = Reached::default();
        while let Some(operand) = roots.pop() {
            let Some(temp) =
                operand.temp().filter(|&temp| passes(operand) && reached.temps.insert(temp))
            else {
                continue;
            };
            roots.extend(self.incoming(temp));
            let Some(op) = self.op(operand) else { continue };
            op.each_operand(&mut |operand| roots.push(*operand));
            if let Op::Get { var, .. } = *op
                && reached.variables.insert(var)
            {
                roots.extend(self.assigned.get(var).into_iter().flatten());
            }
        }
        reached
    }
}

impl Stmt {
    /// The operands that choose what runs or which memory is touched.
    pub fn decisive_operands(&self, all: &mut Vec<Operand>) {
        match self {
            Self::If { condition: at, .. } | Self::Let { op: Op::Lookup { index: at, .. }, .. } => {
                all.push(*at);
            }
            Self::Let { op: Op::ReadPixel { at, .. }, .. } => all.extend(at),
            Self::WritePixel { at, .. } => all.extend(at),
            _ => {
                all.extend(self.access().map(|access| access.offset));
                all.extend(self.indexed().map(|(_, index)| index));
            }
        }
    }
}
