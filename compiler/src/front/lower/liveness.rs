//! Decides whether a closure owns a variable that it changes, in the cases where the types do not
//! say.
//!
//! If the function goes on to use the variable without assigning it first, rustc cannot have moved
//! it. If it does not, nothing sees the changes, so owning it is right whatever rustc did.

use super::{
    Flow, Lowering,
    uses::{Step, Use},
};
use crate::{
    id_map::IdMap,
    syntax::{Closure, Local},
};

/// What may happen to a variable after some step, until it gets a new value.
#[derive(Default)]
struct Future {
    is_used: bool,
    returns: bool,
    /// The steps that give it a new value.
    renewals: Vec<usize>,
}

/// Walks along all paths from `starts`, and calls `goes_on` once with each step. A path ends where
/// that returns false.
fn follow(steps: &[Step], starts: &[usize], goes_on: &mut dyn FnMut(usize) -> bool) {
    let mut targets = IdMap::default();
    for (at, step) in steps.iter().enumerate() {
        if let Step::Target(target) = step {
            targets.insert(*target, at);
        }
    }
    let (mut open, mut seen) =
        (Vec::from_iter(starts.iter().map(|start| start + 1)), vec![false; steps.len()]);
    while let Some(at) = open.pop() {
        if std::mem::replace(&mut seen[at], true) || !goes_on(at) {
            continue;
        }
        match &steps[at] {
            Step::Return | Step::Stop => {}
            Step::Jump(target) => open.push(targets[*target]),
            Step::Branch(target) => open.extend([at + 1, targets[*target]]),
            _ => open.push(at + 1),
        }
    }
}

fn future(steps: &[Step], start: usize, local: Local, path: &[usize]) -> Future {
    let is_within = |used: &Use| used.local == local && path.starts_with(&used.path);
    let mut future = Future::default();
    follow(steps, &[start], &mut |at| {
        let is_renewed = match &steps[at] {
            Step::Bind(bound) => *bound == local,
            Step::Assign(used) if is_within(used) => true,
            Step::Use(used) | Step::Assign(used) => {
                future.is_used |=
                    is_within(used) || used.local == local && used.path.starts_with(path);
                false
            }
            Step::Return => {
                future.returns = true;
                false
            }
            _ => false,
        };
        future.renewals.extend(is_renewed.then_some(at));
        !is_renewed
    });
    future
}

/// Whether the closure that is made at `start` is bound to a name that is still used after one of
/// the `renewals`.
fn outlives(steps: &[Step], start: usize, renewals: &[usize]) -> bool {
    let Step::Bind(name) = steps[start + 1] else { return false };
    let mut is_named = false;
    follow(steps, renewals, &mut |at| {
        is_named |= matches!(steps[at], Step::Name(own) if own == name);
        at != start + 1
    });
    is_named
}

impl Lowering {
    /// Whether `closure`, which is being made, may own the field of `local` at `path`.
    pub(super) fn may_own(
        &mut self,
        closure: &'static Closure,
        local: Local,
        path: &[usize],
    ) -> Flow<bool> {
        let steps = self.steps_around(closure)?;
        let start = steps.iter().position(|step| matches!(step, Step::Closure));
        let start = start.ok_or_else(|| self.defect("a closure is not in its function"))?;
        let Future { is_used, returns, renewals } = future(&steps, start, local, path);
        // A variable that an outer closure has captured may still be used after that closure
        // returns.
        let is_outer =
            self.frame().closure.is_some_and(|own| own.captures.contains(&(local, true)));
        Ok(!is_used && (!(returns && is_outer) || outlives(&steps, start, &renewals)))
    }
}
