//! Writes out the rounds of a short loop whose number of rounds is a constant.
//!
//! ```text
//! loop @1 (%0 = 0) {
//!   if not lt %0, 2 { jump @0 }       set $0[0], %1
//!   set $0[%0], %1              =>    set $0[1], %1
//!   jump @1 add %0, 1                 jump @0
//! }
//! ```
//!
//! It counts the rounds by running the loop on its constants, so the loop may have any shape.

use super::promote::MAX_PROMOTED;
use crate::{
    dense::DenseMap,
    ir::{Hook, Kernel, Label, Loop, Op, Operand, Rewriter, Stmt, Temp, fold, rewrite, size},
    types::Type,
};

/// The most rounds of a loop that is unrolled, and the most statements of all its rounds together.
struct Limits {
    rounds: usize,
    statements: usize,
}

const PLAIN: Limits = Limits { rounds: 64, statements: 1024 };
/// For a loop whose unrolling gives a private array constant indices, and so puts it in registers.
const INDEXING: Limits = Limits { rounds: MAX_PROMOTED, statements: 4096 };
/// The statements of one overflow check: the test, its branch and its fault.
const CHECK_STATEMENTS: usize = 3;
/// Counting the rounds of one loop is given up after so many statements.
const MAX_STEPS: usize = 1 << 15;

/// How much a kernel may still grow. It makes the size of the result linear in that of the source.
pub struct Allowance {
    statements: usize,
    takes_barriers: bool,
}

impl Allowance {
    pub fn new(kernel: &Kernel, takes_barriers: bool) -> Self {
        Self { statements: 4 * INDEXING.statements + 2 * size(&kernel.body), takes_barriers }
    }
}

pub fn unroll(kernel: &Kernel, allowance: &mut Allowance) -> Option<Kernel> {
    if !kernel.contains(&|stmt| matches!(stmt, Stmt::Loop(_))) {
        return None;
    }
    let mut unrolling = Unrolling { allowance, values: DenseMap::default(), has_unrolled: false };
    let unrolled = rewrite(kernel, &mut unrolling);
    unrolling.has_unrolled.then_some(unrolled)
}

struct Unrolling<'p> {
    allowance: &'p mut Allowance,
    /// The values of a [`Trial`]. The map is empty between trials, and is kept to save allocating
    /// it.
    values: DenseMap<Temp, Operand>,
    has_unrolled: bool,
}

impl<'a> Hook<'a> for Unrolling<'_> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let Stmt::Loop(own) = &stmts[0] else { return 0 };
        let mut trial = Trial {
            to,
            values: &mut self.values,
            assigned: Vec::new(),
            arrivals: Vec::new(),
            takes_barriers: self.allowance.takes_barriers,
            tally: Tally::default(),
            steps: 0,
        };
        let (rounds, statements) = (trial.rounds(own), trial.tally.statements);
        trial.assigned.into_iter().for_each(|temp| _ = self.values.remove(temp));
        let Some(rounds) = rounds.filter(|_| statements <= self.allowance.statements) else {
            return 0;
        };
        self.has_unrolled = true;
        let left = self.allowance.statements;
        let mut params = to.get_all(&own.initial);
        for _ in 0..rounds {
            params = to.copy_round(self, own, &params);
        }
        // The trial has counted the inner loops already.
        self.allowance.statements = self.allowance.statements.min(left - statements);
        // Copy what is left of the loop. The builder folds all that the trial did, so this is
        // unreachable and adds nothing. It only keeps the result right if the two should ever
        // disagree.
        to.copy_loop(self, own, &params);
        1
    }
}

/// Counts of what the unrolled code would contain.
#[derive(Clone, Copy, Default)]
struct Tally {
    statements: usize,
    /// How many of the statements check for overflow. Most of those will be proved away, so they do
    /// not count towards the limits.
    checks: usize,
    /// Conditions that constants have decided.
    decided: usize,
    /// Indices of private arrays and tables that have become constants.
    indices: usize,
    loops: usize,
    barriers: usize,
}

/// A trial run of a loop, which follows its constants and leaves every other value unknown.
struct Trial<'t, 'a, 'b> {
    to: &'t Rewriter<'a, 'b>,
    values: &'t mut DenseMap<Temp, Operand>,
    assigned: Vec<Temp>,
    /// For each open label, the constants that all jumps to it agree on, if there has been a jump.
    arrivals: Vec<(Label, Option<Vec<Option<Operand>>>)>,
    takes_barriers: bool,
    tally: Tally,
    steps: usize,
}

impl Trial<'_, '_, '_> {
    fn get(&self, operand: Operand) -> Operand {
        let Some(temp) = operand.temp() else { return operand };
        let outer = || Some(self.to.get(operand)).filter(|outer| outer.temp().is_none());
        self.values.get(temp).copied().or_else(outer).unwrap_or(operand)
    }

    fn constants(&self, operands: &[Operand]) -> Vec<Option<Operand>> {
        let constant = |&operand| Some(self.get(operand)).filter(|value| value.temp().is_none());
        operands.iter().map(constant).collect()
    }

    fn set(&mut self, temp: Temp, value: Option<Operand>) {
        let value = value.filter(|value| value.temp().is_none());
        if self.values.insert(temp, value.unwrap_or(temp.into())).is_none() {
            self.assigned.push(temp);
        }
    }

    fn set_all(&mut self, temps: &[Temp], values: &[Option<Operand>]) {
        temps.iter().zip(values).for_each(|(&temp, &value)| self.set(temp, value));
    }

    /// How many rounds the loop has, if it is to be unrolled.
    fn rounds(&mut self, own: &Loop) -> Option<usize> {
        let (before, mut params) = (self.tally, self.constants(&own.initial));
        for round in 1.. {
            let decided = self.tally.decided;
            self.set_all(&own.params, &params);
            let next = self.labelled(own.label, &own.body);
            let Tally { statements, checks, indices, loops, barriers, .. } = self.tally;
            let limits = if indices > before.indices { INDEXING } else { PLAIN };
            if self.steps > MAX_STEPS
                || own.kind.stays_rolled
                || round > limits.rounds + 1
                || statements - before.statements > limits.statements + checks - before.checks
                || loops > before.loops && indices == before.indices && next.is_some()
                || barriers > before.barriers && !self.takes_barriers
            {
                break;
            }
            match next {
                None => return Some(round),
                Some(next) if next == params || self.tally.decided == decided => break,
                Some(next) => params = next,
            }
        }
        self.tally = before;
        None
    }

    /// Runs the body of a block or loop, and gives the constants that its jumps pass to its own
    /// label. `None` if there are none.
    fn labelled(&mut self, label: Label, body: &[Stmt]) -> Option<Vec<Option<Operand>>> {
        self.arrivals.push((label, None));
        self.body(body);
        self.arrivals.pop()?.1
    }

    /// Says whether control passes the last statement.
    fn body(&mut self, body: &[Stmt]) -> bool {
        body.iter().all(|stmt| {
            self.steps += 1;
            self.steps <= MAX_STEPS && self.statement(stmt)
        })
    }

    fn statement(&mut self, stmt: &Stmt) -> bool {
        let index = match stmt {
            Stmt::Let { op: Op::Lookup { index, .. }, .. } => Some(*index),
            _ => stmt
                .indexed()
                .filter(|own| self.to.source.variable(own.0).len <= MAX_PROMOTED)
                .map(|own| own.1),
        };
        let is_new_constant =
            |index: Operand| index.known().is_none() && self.get(index).known().is_some();
        self.tally.indices += usize::from(index.is_some_and(is_new_constant));
        self.tally.barriers += usize::from(stmt.is_barrier());
        match stmt {
            Stmt::Let { result, op: op @ Op::Overflows { .. } } => {
                let value = fold(result.ty, &op.map(&|operand| self.get(operand)));
                self.tally.statements += usize::from(value.is_none());
                self.tally.checks += if value.is_none() { CHECK_STATEMENTS } else { 0 };
                self.set(*result, value);
            }
            Stmt::Let { result, op } => {
                let value = fold(result.ty, &op.map(&|operand| self.get(operand)));
                self.tally.statements += usize::from(value.is_none());
                self.tally.decided += usize::from(
                    result.ty == Type::Bool && value.and_then(Operand::known).is_some(),
                );
                self.set(*result, value);
            }
            Stmt::If { condition, body } => match self.get(*condition).known() {
                Some(holds) => {
                    self.tally.decided += 1;
                    return holds == 0 || self.body(body);
                }
                None => {
                    self.tally.statements += 1;
                    self.body(body);
                }
            },
            Stmt::Block(block) => match self.labelled(block.label, &block.body) {
                Some(values) => self.set_all(&block.results, &values),
                None => return false,
            },
            Stmt::Loop(own) => {
                if self.rounds(own).is_none() {
                    self.tally.loops += 1;
                    self.set_all(&own.params, &vec![None; own.params.len()]);
                    self.labelled(own.label, &own.body);
                }
            }
            Stmt::Jump { label, values } => {
                let values = self.constants(values);
                if let Some((_, arrived)) = self.arrivals.iter_mut().rfind(|open| open.0 == *label)
                {
                    let agreed = arrived.get_or_insert_with(|| values.clone());
                    for (agreed, value) in agreed.iter_mut().zip(values) {
                        agreed.take_if(|agreed| Some(*agreed) != value);
                    }
                }
            }
            _ => {
                self.tally.statements += 1;
                stmt.results().iter().for_each(|&result| self.set(result, None));
            }
        }
        !stmt.is_terminator()
    }
}
