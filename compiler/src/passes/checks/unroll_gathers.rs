//! Partly unrolls a loop that checks an index which was read from memory, so that `group_checks`
//! can start the loads of several rounds together. A device's compiler does not unroll a loop with
//! such exits.
//!
//! ```text
//! loop (k = start) {                   loop (k = start) {
//!   if not k < end { jump @0 }           if not k < end - 3 { jump @1 k }
//!   A(k)                        =>       A(k); A(k + 1); A(k + 2); A(k + 3)
//! }                                    }
//!                                      loop (k = the rest) { .. as it was .. }
//! ```

use super::group_checks::{can_wait, is_movable, loaded_index};
use crate::{
    analysis::{Counter, Definitions, Direction},
    ir::{
        BinaryOp, Build, Hook, Kernel, Loop, LoopKind, Operand, Plain, Rewriter, Stmt, rewrite,
        size,
    },
};

const ROUNDS: i128 = 4;
/// A longer round has enough other work to hide the latency of its load.
const MAX_STATEMENTS: usize = 128;

pub fn unroll_gathers(kernel: &Kernel) -> Option<Kernel> {
    let mut unrolling = Unrolling(Definitions::of(kernel));
    let has_any = kernel.contains(&|stmt| unrolling.gathering_loop(stmt).is_some());
    has_any.then(|| rewrite(kernel, &mut unrolling))
}

struct Unrolling<'a>(Definitions<'a>);

impl<'a> Unrolling<'a> {
    /// If `stmt` is a loop that suits this pass, gives it, its counter, and how far the counter
    /// moves from the first of [`ROUNDS`] rounds to the last.
    fn gathering_loop<'s>(&self, stmt: &'s Stmt) -> Option<(&'s Loop, Counter<'s>, Operand)> {
        let Stmt::Loop(own) = stmt else { return None };
        let (last, round) = own.body.split_last().filter(|_| own.body.len() <= MAX_STATEMENTS)?;
        let counter = self.0.counter(own).filter(|counter| {
            counter.decides_alone
                && counter.direction == Direction::Below
                && last.jumps_to(own.label)
        })?;
        let lead = counter.step.known()? * (ROUNDS - 1);
        let is_gather = |stmt| loaded_index(&self.0, stmt, round).is_some();
        let is_plain = |stmt| {
            is_movable(stmt)
                || can_wait(stmt)
                || is_gather(stmt)
                || std::ptr::eq(stmt, counter.test)
        };
        let fits = (1..counter.param.ty.limits().1).contains(&lead);
        (fits
            && round.iter().all(is_plain)
            && round.iter().any(is_gather)
            && size(round) <= MAX_STATEMENTS)
            .then(|| (own, counter, Operand::integer(counter.param.ty, lead)))
    }
}

impl<'a> Hook<'a> for Unrolling<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let Some((own, counter, lead)) = self.gathering_loop(&stmts[0]) else { return 0 };
        let (bound, ty) = (to.get(counter.bound), counter.param.ty);
        let (has_room, early) =
            (to.binary(BinaryOp::Lt, lead, bound), to.binary(BinaryOp::Sub, bound, lead));
        let limit = to.select(has_room, early, Operand::integer(ty, ty.limits().0));

        let (rest, initial) = (to.open_block(), to.get_all(&own.initial));
        let kind = LoopKind { stays_rolled: true, ..own.kind };
        let (again, mut params) = to.open_loop(initial, kind);
        to.bind_all(&own.params, &params);
        let index = to.get(counter.param.into());
        let is_near_end = to.binary(BinaryOp::Ge, index, limit);
        to.when(is_near_end, &mut |ir| ir.jump(rest, params.clone()));
        for _ in 0..ROUNDS {
            params = to.copy_round(&mut Without(counter.test), own, &params);
        }
        to.jump(again, params);
        to.close_loop();
        let params = to.close_for(&own.params);
        to.copy_loop(&mut Plain, own, &params);
        1
    }
}

struct Without<'a>(&'a Stmt);

impl<'a> Hook<'a> for Without<'a> {
    fn rewrite(&mut self, _: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        std::ptr::eq(self.0, &stmts[0]).into()
    }
}
