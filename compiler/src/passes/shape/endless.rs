//! Protects a loop that may never end from a compiler which assumes that all loops do. Such a
//! compiler would drop `while i >= x.len() {}`, and run on into an `x[i]` whose check we have
//! removed.
//!
//! ```text
//! loop @1 (%2 = %0) may_wait {         loop @1 (%2 = %0) may_wait may_not_end {
//!   if %2 == 1 { jump @0 %2 }     =>     fence block
//!   ..                                   if %2 == 1 { jump @0 %2 }
//! ```
//!
//! The mark costs nothing, and is enough for a loop whose result is needed. The others get a fence.

use crate::{
    analysis::Definitions,
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Effect, FenceScope, Kernel, Loop, Op, Operand, Sharing, Stmt, walk, walk_mut},
};

pub fn endless(kernel: &mut Kernel) {
    let (definitions, mut needs_fence) = (Definitions::of(kernel), DenseMap::default());
    walk(&kernel.body, &mut |stmt| {
        if let Stmt::Loop(own) = stmt
            && own.kind.may_wait
            && definitions.counter(own).is_none_or(|counter| counter.step.known().unwrap_or(0) <= 0)
        {
            needs_fence.insert(own.label, !has_result(own, &definitions));
        }
    });
    walk_mut(&mut kernel.body, &mut |stmt| {
        if let Stmt::Loop(own) = stmt
            && let Some(&needs_fence) = needs_fence.get(own.label)
        {
            own.kind.may_not_end = true;
            if needs_fence {
                own.body.insert(0, Stmt::Fence { scope: FenceScope::Block });
            }
        }
    });
}

/// Whether the loop has a result or an effect that cannot be known without running its rounds.
fn has_result(own: &Loop, definitions: &Definitions) -> bool {
    let (mut inner_labels, mut equated, mut leaving) =
        (DenseSet::default(), DenseSet::default(), Vec::new());
    inner_labels.insert(own.label);
    let mut meets_others = false;
    walk(&own.body, &mut |stmt| match stmt {
        Stmt::Block(inner) => _ = inner_labels.insert(inner.label),
        Stmt::Loop(inner) => _ = inner_labels.insert(inner.label),
        Stmt::Jump { label, .. } if inner_labels.contains(*label) => {}
        // If the loop ends when a value equals one from outside, a compiler knows that result
        // without running the loop.
        Stmt::Let { op: Op::Binary { op: BinaryOp::Eq | BinaryOp::Ne, left, right }, .. } => {
            for (value, other) in [(left, right), (right, left)] {
                let value = value.temp().filter(|_| definitions.is_outside(*other, own.label));
                value.into_iter().for_each(|value| _ = equated.insert(value));
            }
        }
        _ if stmt.is_collective()
            || stmt.access().is_some_and(|own| own.sharing == Sharing::Volatile) =>
        {
            meets_others = true
        }
        Stmt::Let { op: Op::Atomic { .. }, .. } => meets_others = true,
        _ if stmt.effect() == Effect::Writes => leaving.extend(stmt.operands()),
        _ => {}
    });
    let is_news = |value: &Operand| {
        !definitions.is_outside(*value, own.label)
            && value.temp().is_some_and(|temp| !equated.contains(temp))
    };
    meets_others || leaving.iter().any(is_news)
}
