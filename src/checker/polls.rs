//! Finds the reads that poll a value which atomics change, as in a spin loop. Those are not
//! reported as races.

use crate::compiler::{
    analysis::Definitions,
    dense::DenseSet,
    ir::{Kernel, Op, Sharing, Space, Stmt, Temp, walk},
};

/// The loads that come right before a fence, give a compare-exchange its expected value, or decide a
/// branch that is in an open loop or that an atomic on the same memory follows.
pub(super) fn polls(kernel: &Kernel) -> DenseSet<Temp> {
    let (mut polls, mut undecided) = (DenseSet::default(), Vec::new());
    let (mut conditions, mut expectations) = (Vec::new(), Vec::new());
    let mut last_load: Option<(Temp, Space)> = None;
    walk(&kernel.body, &mut |stmt| match *stmt {
        Stmt::Let { result, op: Op::Load { access } } if access.sharing >= Sharing::Racy => {
            last_load = Some((result, access.space));
        }
        Stmt::Let { op: Op::Atomic { access, expected, .. }, .. } => {
            undecided
                .extend(last_load.take().filter(|load| load.1 == access.space).map(|load| load.0));
            expectations.extend(expected);
        }
        Stmt::Fence { .. } => {
            last_load.take().into_iter().for_each(|load| _ = polls.insert(load.0))
        }
        Stmt::If { condition, .. } => conditions.push(condition),
        Stmt::Loop(ref own) if own.kind.may_wait => walk(&own.body, &mut |inner| {
            if let Stmt::Let { result, op: Op::Load { .. } } = inner {
                undecided.push(*result);
            }
        }),
        Stmt::Store { access, .. } if access.sharing >= Sharing::Racy => last_load = None,
        _ if stmt.is_barrier() => last_load = None,
        _ => {}
    });
    if undecided.is_empty() && expectations.is_empty() {
        return polls;
    }
    let definitions = Definitions::of(kernel);
    let (deciding, expected) =
        (definitions.closure(conditions).temps, definitions.closure(expectations).temps);
    undecided
        .into_iter()
        .filter(|&load| deciding.contains(load))
        .for_each(|load| _ = polls.insert(load));
    walk(&kernel.body, &mut |stmt| {
        stmt.results()
            .iter()
            .filter(|&&own| expected.contains(own))
            .for_each(|&own| _ = polls.insert(own));
    });
    polls
}
