//! Loads before a loop what each round would load again from read-only memory.
//!
//! ```text
//!                                      if not start < end { jump @0 }
//! loop (k = start) {                   %1 = load param0[%0]
//!   if not k < end { jump @0 }   =>    loop (k = start) {
//!   %1 = load param0[%0]                 if not k < end { jump @0 }
//! ```
//!
//! A load is valid only behind its checks and the loop's test. So the first round's statements up to
//! it, which change nothing, are repeated before the loop. The builder then reuses their values.

use crate::ir::{Effect, Hook, Kernel, Loop, Op, Plain, Rewriter, Stmt, rewrite};

/// How far into a round a load is looked for.
const MAX_STATEMENTS: usize = 64;

pub fn hoist_loads(kernel: &Kernel) -> Option<Kernel> {
    let has_any = kernel.contains(&|stmt| repeated_start(stmt).is_some());
    has_any.then(|| rewrite(kernel, &mut Hoisting))
}

fn only_computes(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Let { op, .. } if op.effect() <= Effect::Guarded)
}

/// A loop, and its statements up to the last load that is the same in all rounds.
fn repeated_start(stmt: &Stmt) -> Option<(&Loop, &[Stmt])> {
    let Stmt::Loop(own) = stmt else { return None };
    let leaves = |body: &[Stmt]| {
        body.split_last().is_some_and(|(last, rest)| {
            last.is_terminator() && !last.jumps_to(own.label) && rest.iter().all(only_computes)
        })
    };
    let (mut changing, mut len) = (own.params.to_vec(), 0);
    for (number, stmt) in own.body.iter().enumerate().take(MAX_STATEMENTS) {
        match stmt {
            Stmt::Let { result, op } if only_computes(stmt) => {
                let operands = op.operands();
                if operands.iter().any(|own| own.temp().is_some_and(|own| changing.contains(&own)))
                {
                    changing.push(*result);
                } else if matches!(op, Op::Load { .. }) {
                    len = number + 1;
                }
            }
            Stmt::If { body, .. } if leaves(body) => {}
            _ => break,
        }
    }
    // Not for a loop with a barrier: this adds a branch around it, which is costly on some drivers.
    (len > 0 && !stmt.contains(&Stmt::is_collective)).then(|| (own, &own.body[..len]))
}

struct Hoisting;

impl<'a> Hook<'a> for Hoisting {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        if let Some((own, start)) = repeated_start(&stmts[0]) {
            let initial = to.get_all(&own.initial);
            to.bind_all(&own.params, &initial);
            to.copy(&mut Plain, start);
            return (!to.is_reachable()).into();
        }
        0
    }
}
