//! Merges the bounds checks of several indices that were read from memory into one branch, so that
//! no load waits for a check that it does not need.
//!
//! ```text
//! a = load; check a; load [a]          a = load; b = load
//! b = load; check b; load [b]    =>    if a or b is bad { .. as it was, up to check b .. }
//!                                      load [a]; load [b]
//! ```
//!
//! If the joint check fails, the statements run again in their original order, to find the fault
//! that came first. That is safe because they have no effects.

use crate::{
    analysis::Definitions,
    id_map::IdMap,
    ir::{
        BinaryOp, Build, Effect, Hook, Kernel, Label, Op, Operand, Plain, Rewriter, Stmt, Temp,
        rewrite,
    },
};

/// The most statements and checks of one group.
const MAX_STATEMENTS: usize = 512;
const MAX_CHECKS: usize = 16;
/// The longest chain in which a load with a checked index gives the next index.
const MAX_STAGES: usize = 2;
/// How many operations may lie between a load and an index.
const MAX_DEPTH: usize = 4;

pub(super) fn is_movable(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let { op, .. } if op.effect() <= Effect::Guarded)
}

/// Whether `stmt` is a block that only computes its results, so that later checks can move above
/// it.
pub(super) fn can_wait(stmt: &Stmt) -> bool {
    fn stays_inside(stmt: &Stmt, open: &mut Vec<Label>) -> bool {
        match stmt {
            Stmt::Jump { label, .. } => open.contains(label),
            Stmt::If { body, .. } => body.iter().all(|own| stays_inside(own, open)),
            Stmt::Block(block) => {
                open.push(block.label);
                block.body.iter().all(|own| stays_inside(own, open))
            }
            _ => is_movable(stmt),
        }
    }
    matches!(stmt, Stmt::Block(_)) && stays_inside(stmt, &mut Vec::new())
}

/// If `stmt` checks an index that is computed from loads among `earlier`, gives the results of
/// those loads.
pub(super) fn loaded_index(
    definitions: &Definitions,
    stmt: &Stmt,
    earlier: &[Stmt],
) -> Option<Vec<Temp>> {
    let [(condition, true)] = definitions.conjuncts(stmt.check()?, false)[..] else { return None };
    let (mut pending, mut loads) = (vec![(definitions.less_than(condition)?[0], 0)], Vec::new());
    while let Some((operand, depth)) = pending.pop() {
        let is_earlier = |temp: &Temp| earlier.iter().any(|stmt| stmt.results() == [*temp]);
        match (operand.temp().filter(is_earlier), definitions.op(operand)) {
            (Some(temp), Some(Op::Load { .. })) => loads.push(temp),
            (Some(_), Some(op)) if depth < MAX_DEPTH => {
                pending.extend(op.operands().into_iter().map(|operand| (operand, depth + 1)));
            }
            _ => {}
        }
    }
    (!loads.is_empty()).then_some(loads)
}

pub fn group_checks(kernel: &Kernel) -> Option<Kernel> {
    let mut grouping = Grouping { definitions: Definitions::of(kernel), has_grouped: false };
    let grouped =
        kernel.contains(&|stmt| stmt.check().is_some()).then(|| rewrite(kernel, &mut grouping));
    grouped.filter(|_| grouping.has_grouped)
}

struct Grouping<'a> {
    definitions: Definitions<'a>,
    has_grouped: bool,
}

impl Grouping<'_> {
    /// Assigns a *stage* to each statement at the start of `stmts`, up to the first that cannot
    /// move. The checks of one stage become one branch. A statement that follows a check and uses
    /// that check's loads gets a later stage.
    fn stages(&self, stmts: &[Stmt]) -> Vec<usize> {
        let (mut stages, mut checks, mut last) = (Vec::new(), 0, 0);
        // The first stage in which each temporary may be used from here on.
        let mut ready = IdMap::default();
        let stage_of = |stmt: &Stmt, ready: &IdMap<Temp, usize>| {
            let temps = stmt.operands().into_iter().filter_map(Operand::temp);
            temps.filter_map(|temp| ready.get(temp).copied()).max().unwrap_or(0)
        };
        for (position, stmt) in stmts.iter().enumerate().take(MAX_STATEMENTS) {
            let (mut stage, earlier) = (stage_of(stmt, &ready), &stmts[..position]);
            if is_movable(stmt) {
                ready.insert(stmt.results()[0], stage);
            } else if can_wait(stmt) {
                stage = MAX_STAGES;
                stmt.results().iter().for_each(|&result| _ = ready.insert(result, stage));
            } else if stage < MAX_STAGES
                && checks < MAX_CHECKS
                && let Some(loads) = loaded_index(&self.definitions, stmt, earlier)
            {
                (checks, last) = (checks + 1, last.max(stage + 1));
                for own in earlier.iter().filter(|own| is_movable(own)) {
                    let result = own.results()[0];
                    let after = if loads.contains(&result) { stage + 1 } else { 0 };
                    ready.insert(result, after.max(stage_of(own, &ready)).max(ready[result]));
                }
            } else {
                break;
            }
            stages.push(stage);
        }
        // Statements that no check depends on all go in the last stage. That keeps their order,
        // which needs the fewest registers.
        stages.into_iter().map(|stage| stage.min(last)).collect()
    }
}

impl<'a> Hook<'a> for Grouping<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let stages = &self.stages(stmts);
        let run = &stmts[..stages.len()];
        let in_stage = |stage| run.iter().enumerate().filter(move |own| stages[own.0] == stage);
        let checks = |stage| in_stage(stage).filter_map(|(at, stmt)| Some((at, stmt.check()?)));
        if checks(0).count() < 2 {
            to.copy(&mut Plain, run);
            return run.len();
        }
        self.has_grouped = true;
        for stage in 0..=MAX_STAGES {
            for (_, stmt) in in_stage(stage).filter(|own| own.1.check().is_none()) {
                to.statement(&mut Plain, stmt);
            }
            let Some((last, _)) = checks(stage).next_back() else { continue };
            let any_fails = checks(stage).fold(Operand::flag(false), |any, (_, fails)| {
                let fails = to.get(fails);
                to.binary(BinaryOp::Or, any, fails)
            });
            let done = (0..=stage).flat_map(in_stage).flat_map(|(_, stmt)| stmt.results());
            let done: Vec<_> = done.map(|&temp| (temp, to.get(temp.into()))).collect();
            if to.open_if(any_fails) {
                to.copy(&mut Plain, &run[..last]);
                to.copy(&mut Plain, run[last].body());
                to.close_if();
            }
            done.into_iter().for_each(|(temp, value)| to.bind(temp, value));
        }
        run.len()
    }
}
