//! Which reads of racy memory look for what atomics leave there, and so do not race with them.

use super::Dependencies;
use crate::compiler::{
    Program,
    dense::DenseSet,
    ir::{AtomicOp, Op, Space, Stmt, Temp, walk},
};

impl Program {
    /// The loads that come right before a fence, give a compare-exchange its expected value, or
    /// decide a branch that is in an open loop or that an atomic on the same memory follows.
    pub(crate) fn polls(&self) -> DenseSet<Temp> {
        let (mut polls, mut undecided) = (DenseSet::default(), DenseSet::default());
        let (mut conditions, mut expected) = (Vec::new(), Vec::new());
        let mut last_load: Option<(Temp, Space)> = None;
        walk(&self.body, &mut |stmt| match stmt {
            Stmt::Let(temp, _, Op::Load(space), _) if self.is_racy(*space) => {
                last_load = Some((*temp, *space));
            }
            Stmt::Let(_, _, Op::Atomic(op, space), operands) => {
                undecided
                    .extend(last_load.take().filter(|load| load.1 == *space).map(|load| load.0));
                expected.extend((*op == AtomicOp::CompareSwap).then(|| operands[1]));
            }
            Stmt::Fence(_) => polls.extend(last_load.take().map(|load| load.0)),
            Stmt::If(condition, _) => conditions.push(*condition),
            Stmt::Loop(false, body) => walk(body, &mut |inner| {
                if let Stmt::Let(temp, _, Op::Load(_), _) = inner {
                    undecided.insert(*temp);
                }
            }),
            Stmt::Store(space, ..) if self.is_racy(*space) => last_load = None,
            _ if stmt.is_barrier() => last_load = None,
            _ => {}
        });
        if !undecided.is_empty() || !expected.is_empty() {
            let dependencies = Dependencies::of(&self.body);
            let deciding = dependencies.closure(conditions).temps;
            polls.extend(deciding.iter().filter(|&temp| undecided.contains(temp)));
            polls.extend(dependencies.closure(expected).temps.iter());
        }
        polls
    }
}
