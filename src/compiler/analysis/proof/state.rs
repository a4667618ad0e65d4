//! What is known at one point of a kernel, and what a branch's condition adds to that.

use super::{
    interval::Interval,
    outline::{Name, Outline, Slot},
};
use crate::compiler::{
    ir::{BinaryOp, Op, Operand, UnaryOp},
    types::Type,
};
use smallvec::SmallVec;

/// How many definitions back a condition is followed.
const REACH: u32 = 8;

#[derive(Clone)]
pub(super) struct State<'a> {
    outline: &'a Outline,
    pub ranges: Vec<Interval>,
    /// Whether a temporary still equals the variable that it was read from.
    pub is_current: Vec<bool>,
    /// The flags that await their test. States that differ in them are kept apart until then.
    pub flags: SmallVec<[(Slot, i128); 2]>,
}

impl<'a> State<'a> {
    /// Everything starts at zero, as in generated code.
    pub fn new(outline: &'a Outline) -> Self {
        let slots = outline.slots.len();
        Self {
            outline,
            ranges: vec![Interval::point(0); slots],
            is_current: vec![false; slots],
            flags: SmallVec::new(),
        }
    }

    /// The values of an integer or `bool`.
    pub fn range(&self, operand: Operand) -> Interval {
        match (operand.known(), self.outline.slot(operand)) {
            (Some(value), _) => Interval::point(value),
            (_, Some(slot)) => self.ranges[slot],
            _ => Interval::of(operand.ty()),
        }
    }

    /// Takes in what another path knows.
    pub fn join(&mut self, other: &Self) {
        self.ranges.iter_mut().zip(&other.ranges).for_each(|(own, other)| *own = own.hull(*other));
        self.is_current.iter_mut().zip(&other.is_current).for_each(|(own, other)| *own &= other);
    }

    /// Takes in the end of a loop's round, and says whether that was news. Temporaries settle by
    /// themselves once the variables have, unless `is_late`.
    pub fn widen(&mut self, end: &Self, is_late: bool) -> bool {
        let mut changed = false;
        for (slot, followed) in self.outline.slots.iter().enumerate() {
            let (old, new) = (self.ranges[slot], end.ranges[slot]);
            changed |= !new.is_within(old) || self.is_current[slot] && !end.is_current[slot];
            self.is_current[slot] &= end.is_current[slot];
            let jumps = is_late || matches!(followed.name, Name::Var(_));
            self.ranges[slot] = if jumps { old.widened(new, followed.ty) } else { old.hull(new) };
        }
        changed
    }

    /// The values of `a - b`. A test for overflow compares a sum with its own term.
    pub fn difference(&self, a: Operand, b: Operand) -> Interval {
        let excess = |sum: Operand, term: Operand| match self.outline.definition(sum)? {
            (Op::Binary(BinaryOp::Add), &([first, rest] | [rest, first])) if first == term => self
                .range(first)
                .plus(self.range(rest))
                .is_within(Interval::of(sum.ty()))
                .then(|| self.range(rest)),
            _ => None,
        };
        let plain = self.range(a).minus(self.range(b));
        let related = excess(a, b).or_else(|| Some(Interval::point(0).minus(excess(b, a)?)));
        related.and_then(|related| related.overlap(plain)).unwrap_or(plain)
    }

    /// The state where `condition` has this value, or `None` if it cannot have.
    pub fn given(mut self, condition: Operand, holds: bool) -> Option<Self> {
        self.confine(condition, Interval::point(holds.into()), REACH).map(|()| self)
    }

    /// Learns that `operand` lies within `bounds`. `None` if it cannot.
    fn confine(&mut self, operand: Operand, bounds: Interval, reach: u32) -> Option<()> {
        let (old, outline) = (self.range(operand), self.outline);
        let new = old.overlap(bounds)?;
        let Some(slot) = outline.slot(operand).filter(|_| new != old) else { return Some(()) };
        self.ranges[slot] = new;
        let (Some((op, operands)), Some(reach)) =
            (outline.definition(operand), reach.checked_sub(1))
        else {
            return Some(());
        };
        let (ty, all) = (operand.ty(), Interval::of(operand.ty()));
        match (op, operands) {
            (Op::Get(var), _) if self.is_current[slot] => {
                if let Some(variable) = outline.variable(var) {
                    self.ranges[variable] = self.ranges[variable].overlap(new)?;
                }
            }
            (Op::Cast, &[a]) if self.range(a).is_within(all) => self.confine(a, new, reach)?,
            (Op::Unary(UnaryOp::Not), &[a]) if ty == Type::Bool => {
                self.confine(a, Interval::point(1).minus(new), reach)?
            }
            (Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b]) if ty == Type::Bool => {
                // Both are like the result if one unlike it would decide, or else the one that can be.
                let neutral = Interval::point((op == BinaryOp::And).into());
                for (this, other) in [(a, b), (b, a)] {
                    if new == neutral || self.range(other) == neutral {
                        self.confine(this, new, reach)?;
                    }
                }
            }
            (Op::Binary(op), &[a, b]) if op.is_comparison() => {
                self.relate(a, op, new.low == 1, b, reach)?
            }
            (Op::Binary(BinaryOp::Add), &[a, b])
                if self.range(a).plus(self.range(b)).is_within(all) =>
            {
                self.confine(a, new.minus(self.range(b)), reach)?;
                self.confine(b, new.minus(self.range(a)), reach)?;
            }
            (Op::Binary(BinaryOp::Sub), &[a, b])
                if self.range(a).minus(self.range(b)).is_within(all) =>
            {
                self.confine(a, new.plus(self.range(b)), reach)?;
                self.confine(b, self.range(a).minus(new), reach)?;
            }
            _ => {}
        }
        Some(())
    }

    /// Learns that the comparison `a op b` has the value `holds`.
    fn relate(
        &mut self,
        a: Operand,
        op: BinaryOp,
        holds: bool,
        b: Operand,
        reach: u32,
    ) -> Option<()> {
        use BinaryOp::*;
        const FAR: i128 = 1 << 65;
        let differences = match (op, holds) {
            (Eq, true) | (Ne, false) => Interval::point(0),
            (Lt, true) | (Ge, false) => Interval::new(-FAR, -1),
            (Le, true) | (Gt, false) => Interval::new(-FAR, 0),
            (Gt, true) | (Le, false) => Interval::new(1, FAR),
            (Ge, true) | (Lt, false) => Interval::new(0, FAR),
            // An interval can lose only its ends.
            _ => match self.range(a).minus(self.range(b)) {
                Interval { low: 0, .. } => Interval::new(1, FAR),
                Interval { high: 0, .. } => Interval::new(-FAR, -1),
                _ => return Some(()),
            },
        };
        self.confine(a, self.range(b).plus(differences), reach)?;
        self.confine(b, self.range(a).minus(differences), reach)
    }
}
