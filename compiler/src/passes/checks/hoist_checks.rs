//! Moves a bounds check out of a loop, if its index follows the loop's counter.
//!
//! ```text
//! loop (k = start) {                   if start < end and end - 1 < len {
//!   if not k < end { jump @0 }           loop (k = start) { .. without the check .. }
//!   if not k < len { fault }    =>     }
//!   ..                                 loop (k = start) { .. as it was .. }
//! }
//! ```
//!
//! If the test fails, the loop runs as it was, and so faults where and how it would have.

use super::span::Spans;
use crate::{
    analysis::Definitions,
    id_map::IdSet,
    ir::{BinaryOp, Build, Hook, Kernel, Loop, Op, Operand, Plain, Rewriter, Stmt, rewrite},
};

/// A longer loop spends too little of its time on checks to be worth compiling twice.
const MAX_STATEMENTS: usize = 2000;

struct Hoisting<'a> {
    definitions: Definitions<'a>,
    /// The checks that the copy at hand leaves out.
    hoisted: IdSet<*const Stmt>,
}

pub fn hoist_checks(kernel: &Kernel) -> Option<Kernel> {
    let is_candidate = |stmt: &Stmt| {
        matches!(stmt, Stmt::Loop(_)) && stmt.contains(&|inner| inner.check().is_some())
    };
    kernel.contains(&is_candidate).then(|| {
        rewrite(
            kernel,
            &mut Hoisting { definitions: Definitions::of(kernel), hoisted: IdSet::default() },
        )
    })
}

impl<'a> Hook<'a> for Hoisting<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let stmt = &stmts[0];
        let Stmt::Loop(own) = stmt else {
            return (!stmt.body().is_empty() && self.hoisted.contains(stmt)).into();
        };
        // Not for a loop with a barrier or warp operation: threads that took different copies of it
        // would never meet.
        if self.definitions.span(own.label).len() > MAX_STATEMENTS
            || stmt.contains(&Stmt::is_collective)
        {
            return 0;
        }
        let spans =
            Spans { definitions: &self.definitions, outer: own.label, counters: Vec::new() };
        let mut search = Search {
            spans,
            earlier: &self.hoisted,
            found: Vec::new(),
            all_pass: Operand::flag(true),
        };
        search.in_loop(to, own);
        let Search { found, all_pass, .. } = search;
        if found.is_empty() || !to.open_if(all_pass) {
            return 0;
        }
        found.iter().for_each(|&check| _ = self.hoisted.insert(check));
        to.statement(self, stmt);
        to.close_if();
        to.statement(&mut Plain, stmt);
        1
    }
}

struct Search<'s, 'a> {
    spans: Spans<'s, 'a>,
    earlier: &'s IdSet<*const Stmt>,
    found: Vec<*const Stmt>,
    /// A condition before the loop, which is true if none of the checks found so far can fail.
    all_pass: Operand,
}

impl Search<'_, '_> {
    fn in_loop(&mut self, to: &mut Rewriter, own: &Loop) {
        let outer_counters = self.spans.counters.len();
        let counter = self.spans.definitions.counter(own);
        counter.inspect(|counter| self.spans.add(to, counter));
        for stmt in
            own.body.iter().filter(|&stmt| counter.is_none_or(|own| !std::ptr::eq(own.test, stmt)))
        {
            // After a branch on a counter that may start the next round, the later checks are
            // guarded by it, so stop. If that branch only leaves the loop, go on.
            if !self.visit(to, stmt) && stmt.contains(&|inner| inner.jumps_to(own.label)) {
                break;
            }
        }
        self.spans.counters.truncate(outer_counters);
    }

    /// Looks for checks in a statement, and says whether to go on after it. A branch on a counter,
    /// such as `if k > 0`, may be there to keep an index in bounds. A check that it guards is left
    /// alone, since it would always send the loop the slow way.
    fn visit(&mut self, to: &mut Rewriter, stmt: &Stmt) -> bool {
        match stmt {
            _ if self.earlier.contains(stmt) => {}
            _ if let Some(fails) = stmt.check() => {
                if let Some(passes) =
                    self.always(to, fails, false).filter(|own| own.known() != Some(0))
                {
                    self.all_pass = to.and(self.all_pass, passes);
                    self.found.push(stmt);
                }
            }
            Stmt::If { condition, body } if self.is_on_counters(*condition) => {
                return !body.last().is_some_and(Stmt::is_terminator);
            }
            Stmt::Loop(own) => self.in_loop(to, own),
            _ => _ = stmt.body().iter().all(|inner| self.visit(to, inner)),
        }
        true
    }

    fn is_on_counters(&self, condition: Operand) -> bool {
        let parts = [true, false].map(|holds| self.spans.definitions.conjuncts(condition, holds));
        parts.iter().flatten().any(|&(part, _)| self.spans.follows_counters(part, 0))
    }

    /// A condition before the loop under which `condition` has the value `holds` in every round.
    fn always(&self, to: &mut Rewriter, condition: Operand, holds: bool) -> Option<Operand> {
        let mut all = Operand::flag(true);
        for (part, holds) in self.spans.definitions.conjuncts(condition, holds) {
            let own = if self.spans.is_fixed(part) {
                let part = to.get(part);
                if holds { part } else { to.not(part) }
            } else if let Some(&Op::Overflows { op, left, right }) = self.spans.definitions.op(part)
                && !holds
            {
                self.spans.fits(to, op, [left, right])?
            } else {
                let [left, right] = self.spans.definitions.less_than(part)?;
                match holds {
                    true => self.ordered(to, left, BinaryOp::Lt, right)?,
                    false => self.ordered(to, right, BinaryOp::Le, left)?,
                }
            };
            all = to.and(all, own);
        }
        Some(all)
    }

    /// A condition before the loop under which `low < high` or `low <= high` holds in every round.
    fn ordered(
        &self,
        to: &mut Rewriter,
        low: Operand,
        op: BinaryOp,
        high: Operand,
    ) -> Option<Operand> {
        let (below, above) = (self.spans.of(to, low)?, self.spans.of(to, high)?);
        let are_valid = to.and(below.is_valid, above.is_valid);
        // The two ends of a range such as `at..at + 4` move together.
        if let Some(&Op::Binary { op: BinaryOp::Add, left, right }) =
            self.spans.definitions.op(high)
            && op == BinaryOp::Le
            && (left == low || right == low)
            && !self.spans.is_fixed(high)
        {
            return Some(are_valid);
        }
        (self.spans.is_fixed(low) || self.spans.is_fixed(high)).then(|| {
            let holds = to.binary(op, below.greatest, above.least);
            to.and(are_valid, holds)
        })
    }
}
