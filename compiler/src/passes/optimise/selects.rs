//! If-conversion: computes both arms of a short branch, and selects the result.
//!
//! ```text
//! %3 = block @0 {
//!   if %1 { jump @0 0 }          %2 = sub %0, 3
//!   %2 = sub %0, 3        =>     %3 = select %1, 0, %2
//!   jump @0 %2
//! }
//! ```

use crate::ir::{
    Block, Build, Effect, Hook, Kernel, Label, MathFn, Op, Operand, Plain, Rewriter, Stmt, rewrite,
};

/// The most operations that are computed speculatively, or added as selects.
const MAX_COST: usize = 16;

pub fn selects(kernel: &Kernel) -> Option<Kernel> {
    let is_candidate = |stmt: &Stmt| matches!(stmt, Stmt::Block(block) if is_short(block));
    kernel.contains(&is_candidate).then(|| rewrite(kernel, &mut Selects))
}

fn is_short(block: &Block) -> bool {
    let mut allowance = MAX_COST;
    pay(&block.body, block.label, &mut allowance).is_some()
}

/// Takes the cost of `body` off the `allowance`. `None` if that runs out, or if `body` does more
/// than compute and jump to `label`.
fn pay(body: &[Stmt], label: Label, allowance: &mut usize) -> Option<()> {
    for stmt in body {
        let cost = match stmt {
            Stmt::Let { op, .. } if is_cheap(op) => 1,
            Stmt::If { body, .. } => {
                *allowance = allowance.checked_sub(1)?;
                pay(body, label, allowance).map(|()| 0)?
            }
            Stmt::Block(inner) => {
                *allowance = allowance.checked_sub(1)?;
                pay(&inner.body, inner.label, allowance).map(|()| 0)?
            }
            Stmt::Jump { label: to, values } if *to == label => values.len() / 2,
            _ => return None,
        };
        *allowance = allowance.checked_sub(cost)?;
    }
    Some(())
}

fn is_cheap(op: &Op) -> bool {
    use MathFn::{Abs, CopySign, Max, Min, MulAdd};
    match op {
        Op::Math { function, .. } => matches!(function, Abs | CopySign | Max | Min | MulAdd),
        _ => op.effect() == Effect::Pure && !op.is_long_division(),
    }
}

struct Selects;

/// A jump: under which condition it is taken if no earlier one is, and its values.
type Edge = (Operand, Vec<Operand>);

impl<'a> Hook<'a> for Selects {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match &stmts[0] {
            Stmt::Block(block) if is_short(block) => flatten(to, block),
            _ => return 0,
        }
        1
    }
}

fn flatten<'a>(to: &mut Rewriter<'a, '_>, block: &'a Block) {
    let mut edges = Vec::new();
    compute(to, &block.body, Operand::flag(true), &mut edges);
    let chosen = edges.into_iter().rev().reduce(|(_, later), (condition, values)| {
        let pairs = values.into_iter().zip(later);
        (condition, pairs.map(|(then, otherwise)| to.select(condition, then, otherwise)).collect())
    });
    to.bind_all(&block.results, &chosen.map(|edge| edge.1).unwrap_or_default());
}

fn compute<'a>(
    to: &mut Rewriter<'a, '_>,
    body: &'a [Stmt],
    is_reached: Operand,
    edges: &mut Vec<Edge>,
) {
    for stmt in body {
        match stmt {
            Stmt::If { condition, body } => {
                let condition = to.get(*condition);
                let is_entered = to.and(is_reached, condition);
                compute(to, body, is_entered, edges);
            }
            Stmt::Block(inner) => flatten(to, inner),
            Stmt::Jump { values, .. } => edges.push((is_reached, to.get_all(values))),
            _ => to.statement(&mut Plain, stmt),
        }
    }
}
