//! Finds a loop's counter: a parameter that moves towards a bound by the same step in each round.

use super::Definitions;
use crate::ir::{BinaryOp, Loop, Op, Operand, Stmt, Temp};

/// A loop's counter. Its start, step and bound all come from outside the loop.
#[derive(Clone, Copy)]
pub struct Counter<'a> {
    pub param: Temp,
    pub start: Operand,
    pub bound: Operand,
    pub step: Operand,
    pub direction: Direction,
    /// The branch that leaves the loop, at the start or the end of a round. The counter is in range
    /// everywhere in the loop, except before a test at the start.
    pub test: &'a Stmt,
    /// The part of its condition that compares the counter with the bound.
    pub comparison: Temp,
    /// The counter is the only reason for which `test` leaves the loop.
    pub decides_alone: bool,
}

/// The condition under which the loop goes on.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// `counter < bound`, and it rises.
    Below,
    /// `counter <= bound`, and it rises.
    UpTo,
    /// `counter > bound`, and it falls by 1.
    Above,
}

impl Definitions<'_> {
    pub fn counter<'a>(&self, own: &'a Loop) -> Option<Counter<'a>> {
        // In `while k < n - 1`, the overflow check of the bound comes before the test. It goes the
        // same way in every round, so look past it.
        let is_steady = |fails: Operand| {
            matches!(self.op(fails), Some(Op::Overflows { .. }))
                && self.is_outside(fails, own.label)
        };
        let is_control = |stmt: &&Stmt| {
            !matches!(stmt, Stmt::Let { .. } | Stmt::Jump { .. })
                && !stmt.check().is_some_and(is_steady)
        };
        self.tested_by(own, own.body.iter().find(is_control)?).or_else(|| {
            // With the test at the end, a round that starts at the bound runs too, as in `for k in
            // a..=b`.
            let last = self.tested_by(own, own.body.iter().rfind(is_control)?)?;
            let is_inclusive = (last.direction, last.step.known()) == (Direction::Below, Some(1))
                && self.incoming(last.param).len() == 2
                && own.body.last()?.jumps_to(own.label);
            is_inclusive.then_some(Counter { direction: Direction::UpTo, ..last })
        })
    }

    fn tested_by<'a>(&self, own: &Loop, test: &'a Stmt) -> Option<Counter<'a>> {
        let Stmt::If { condition, body } = test else { return None };
        if !body.last()?.is_terminator() || test.contains(&|stmt| stmt.jumps_to(own.label)) {
            return None;
        }
        let conjuncts = self.conjuncts(*condition, false);
        conjuncts.iter().find_map(|&(condition, holds)| {
            let Op::Binary { op, left, right } = *self.op(condition)? else { return None };
            let is_inside = |operand| !self.is_outside(operand, own.label);
            let (counter, bound, direction) = match (op, holds, is_inside(left)) {
                _ if left.ty().is_float() || is_inside(left) == is_inside(right) => return None,
                (BinaryOp::Lt, true, true) => (left, right, Direction::Below),
                (BinaryOp::Lt, true, false) => (right, left, Direction::Above),
                (BinaryOp::Lt, false, false) => (right, left, Direction::UpTo),
                (BinaryOp::Eq, false, true) if right.known() == Some(left.ty().limits().0) => {
                    (left, right, Direction::Above)
                }
                _ => return None,
            };
            let param = counter.temp().filter(|param| own.params.contains(param))?;
            let [start, next, others @ ..] = self.incoming(param) else { return None };
            let step = match (self.op(*next)?, direction) {
                (&Op::Binary { op: BinaryOp::Sub, left, right }, Direction::Above) => {
                    (left == counter && right.known() == Some(1)).then_some(right)?
                }
                (_, Direction::Above) => return None,
                (&Op::Binary { op: BinaryOp::Add, left, right }, _) if left == counter => right,
                (&Op::Binary { op: BinaryOp::Add, left, right }, _) if right == counter => left,
                _ => return None,
            };
            let is_steady =
                !is_inside(step) && others.iter().all(|other| self.op(*other) == self.op(*next));
            let (start, decides_alone) = (*start, conjuncts.len() == 1);
            is_steady.then_some(Counter {
                param,
                start,
                bound,
                step,
                direction,
                test,
                comparison: condition.temp()?,
                decides_alone,
            })
        })
    }
}
