//! Runs a kernel for all of a launch's threads at once, with an interval for each integer.

use super::{Claim, Claims, Facts, Goal, Proof, Prover, interval::Interval, ranges::Ranges};
use crate::{
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Kernel, Label, Loop, Op, Operand, Stmt, Temp, walk},
};

/// A proof that takes more steps than this, some tens of milliseconds' worth, is given up.
const MAX_STEPS: usize = 1 << 21;

struct TooLong;

struct Run<'a> {
    prover: &'a Prover,
    goal: Goal,
    ranges: Ranges<'a>,
    /// For each label, the ranges of the values that jumps have passed so far.
    arrivals: DenseMap<Label, Vec<Interval>>,
    /// The number of each open label's statement.
    numbers: DenseMap<Label, usize>,
    /// The number of the loop whose parameters are being widened. Such a trial round makes no
    /// claims, and does not leave the loop.
    trial: Option<usize>,
    decisions: Claims,
    undecided: usize,
    is_fault_reached: Vec<bool>,
    wide: DenseSet<Temp>,
}

/// Code that no thread reaches gets the claims that it would have if all went well there. Launches
/// that differ only in what they reach can then share one form of the kernel.
pub(super) fn prove(prover: &Prover, kernel: &Kernel, facts: &Facts, goal: Goal) -> Proof {
    let mut run = Run {
        prover,
        goal,
        ranges: Ranges::new(prover, facts),
        arrivals: DenseMap::default(),
        numbers: DenseMap::default(),
        trial: None,
        decisions: Claims::new(),
        undecided: 0,
        is_fault_reached: vec![false; prover.sizes.len()],
        wide: DenseSet::default(),
    };
    if run.body(&kernel.body, 0).is_err() {
        return Proof { claims: Claims::new(), undecided: usize::MAX, steps: run.ranges.steps };
    }
    let mut claims =
        if goal == Goal::Checks { std::mem::take(&mut run.decisions) } else { Claims::new() };
    let mut at = 0;
    walk(&kernel.body, &mut |stmt| {
        match goal {
            Goal::Checks if matches!(stmt, Stmt::Fault { .. }) && !run.is_fault_reached[at] => {
                claims.insert(Claim::NeverFaults { at });
            }
            Goal::Checks => {}
            Goal::Widths => {
                let narrow = run.candidates(stmt).iter().filter(|&&temp| {
                    !run.wide.contains(temp)
                        && (is_long(temp.into()) || matches!(stmt, Stmt::Let { .. }))
                });
                claims.extend(narrow.map(|&temp| Claim::Narrow(temp)));
            }
        }
        at += 1;
    });
    Proof { claims, undecided: run.undecided, steps: run.ranges.steps }
}

fn is_long(operand: Operand) -> bool {
    operand.ty().bits() == 64 && !operand.ty().is_float()
}

impl Run<'_> {
    /// The temporaries of a statement that `narrow` could compute in 32 bits.
    fn candidates<'s>(&self, stmt: &'s Stmt) -> &'s [Temp] {
        let is_candidate = match stmt {
            Stmt::Loop(own) => return &own.params,
            Stmt::Block(_) => true,
            Stmt::Let { result, op } => match *op {
                Op::Binary { op, left, .. } => {
                    is_long(left)
                        && op != BinaryOp::MulHigh
                        && !self.prover.offsets.contains(*result)
                }
                Op::Select { then, .. } => is_long(then),
                Op::Cast { value } => is_long(value) && result.ty.is_float(),
                _ => false,
            },
            _ => false,
        };
        if is_candidate { stmt.results() } else { &[] }
    }

    /// Runs statements from the one with this number on, and says whether control passes the last.
    fn body(&mut self, body: &[Stmt], mut at: usize) -> Result<bool, TooLong> {
        for stmt in body {
            self.ranges.steps += 1;
            if self.ranges.steps > MAX_STEPS {
                return Err(TooLong);
            }
            if !self.statement(stmt, at)? {
                return Ok(false);
            }
            at += self.prover.sizes[at];
        }
        Ok(true)
    }

    fn statement(&mut self, stmt: &Stmt, at: usize) -> Result<bool, TooLong> {
        match stmt {
            Stmt::Let { result, op } => {
                if !result.ty.is_float() {
                    self.ranges.define(*result);
                }
                if self.trial.is_none() {
                    self.note(*result, op, at);
                }
            }
            Stmt::If { condition, body } => {
                return self.branch(*condition, body, stmt.check().is_some(), at);
            }
            Stmt::Block(block) => {
                let Some(values) = self.labelled(block.label, &block.body, at)? else {
                    return Ok(false);
                };
                self.bind(&block.results, &values);
            }
            Stmt::Loop(own) => self.repeat(own, at)?,
            Stmt::Jump { label, values } if Some(self.numbers[*label]) >= self.trial => {
                let values = Vec::from_iter(values.iter().map(|&value| self.ranges.revised(value)));
                let arrived = self.arrivals.entry(*label).get_or_insert_with(|| values.clone());
                arrived.iter_mut().zip(values).for_each(|(all, value)| *all = all.hull(value));
            }
            Stmt::Fault { .. } if self.trial.is_none() => {
                self.is_fault_reached[at] = true;
                self.undecided += 1;
            }
            _ => {}
        }
        Ok(!stmt.is_terminator())
    }

    fn branch(
        &mut self,
        condition: Operand,
        body: &[Stmt],
        is_check: bool,
        at: usize,
    ) -> Result<bool, TooLong> {
        let mark = self.ranges.mark();
        let can_enter = self.ranges.learn(condition, true);
        let rejoins = can_enter && self.body(body, at + 1)?;
        self.ranges.undo(mark);

        self.ranges.learns_index_only = is_check && self.goal == Goal::Checks;
        let can_skip = self.ranges.learn(condition, false);
        self.ranges.learns_index_only = false;
        if rejoins || !can_skip {
            self.ranges.undo(mark);
        }
        if !is_check && self.trial.is_none() {
            self.decide(condition, (can_enter != can_skip).then_some(can_enter), at);
        }
        // Go on even after a check that must fail. The later checks are still needed, since loads
        // may move above this one.
        Ok(can_skip || rejoins || is_check)
    }

    /// Claims a branch's outcome only if it depends on the thread's position. A claim about a flag
    /// in the arguments would compile a new form for each value of that flag.
    fn decide(&mut self, condition: Operand, outcome: Option<bool>, at: usize) {
        self.claim(condition, outcome.map(|holds| Claim::Decided { at, holds }));
    }

    fn claim(&mut self, about: Operand, claim: Option<Claim>) {
        if self.prover.is_positional(about) {
            self.undecided += usize::from(claim.is_none());
            self.decisions.extend(claim);
        }
    }

    /// Runs the body of a block or loop, and gives the ranges that its jumps pass to its own label.
    /// `None` if there are none.
    fn labelled(
        &mut self,
        label: Label,
        body: &[Stmt],
        at: usize,
    ) -> Result<Option<Vec<Interval>>, TooLong> {
        let mark = self.ranges.mark();
        self.numbers.insert(label, at);
        self.body(body, at + 1)?;
        self.ranges.undo(mark);
        Ok(self.arrivals.remove(label))
    }

    fn bind(&mut self, temps: &[Temp], values: &[Interval]) {
        for (&temp, &range) in temps.iter().zip(values) {
            self.ranges.set(temp, range);
            if self.trial.is_none() && !range.is_within(Interval::NARROW) {
                self.wide.insert(temp);
            }
        }
    }

    /// Runs a loop. Trial rounds widen the parameters' ranges until a round stays within them, and
    /// a last round makes the claims.
    fn repeat(&mut self, own: &Loop, at: usize) -> Result<(), TooLong> {
        let initial =
            Vec::from_iter(own.initial.iter().map(|&value| self.ranges.reconsidered(value)));
        let (mut params, outer) = (initial.clone(), self.trial.replace(at));
        let settled = loop {
            self.bind(&own.params, &params);
            let Some(next) = self.labelled(own.label, &own.body, at)? else { break initial };
            if next.iter().zip(&params).all(|(next, &all)| next.is_within(all)) {
                break initial.iter().zip(next).map(|(first, next)| first.hull(next)).collect();
            }
            for ((all, next), param) in params.iter_mut().zip(next).zip(&own.params) {
                *all = all.widened(next, param.ty);
            }
        };
        self.trial = outer;
        self.bind(&own.params, &settled);
        self.labelled(own.label, &own.body, at).map(drop)
    }

    /// Notes what holds of an operation that has just run.
    fn note(&mut self, result: Temp, op: &Op, at: usize) {
        let mut operands = op.operands();
        match *op {
            Op::Select { condition, .. } => {
                let outcome = self.ranges.revised(condition).single();
                self.decide(condition, outcome.map(|holds| holds == 1), at);
                // The arm that is not chosen need not fit 32 bits, so only the result counts.
                operands.clear();
            }
            Op::Binary { op: BinaryOp::Rem, left, right } if !result.ty.is_float() => {
                let quotient = self.ranges.revised(left).over(self.ranges.get(right));
                let times =
                    quotient.and_then(Interval::single).filter(|times| matches!(times, 0 | 1));
                self.claim(
                    result.into(),
                    times.map(|times| Claim::Remainder { at, wraps: times == 1 }),
                );
            }
            Op::Binary { op: BinaryOp::Shl | BinaryOp::Shr, right, .. }
                if !self.ranges.get(right).is_within(Interval::new(0, 31)) =>
            {
                self.wide.insert(result);
            }
            _ => {}
        }
        if self.goal == Goal::Widths {
            let mut longs = operands.into_iter().chain([result.into()]).filter(|&own| is_long(own));
            if !longs.all(|own| self.ranges.revised(own).is_within(Interval::NARROW)) {
                self.wide.insert(result);
            }
        }
    }
}
