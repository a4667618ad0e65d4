//! Places [`Stmt::Checkpoint`]s, so that no fault leaves a barrier waiting.
//!
//! A thread that faults computes nothing more, so it cannot follow a branch: there must be a
//! checkpoint between a fault and the next statement that steers the whole block. Mostly that
//! statement is a barrier, and the two become one.

use super::uniformity::Skeleton;
use crate::compiler::ir::{Stmt, walk};

struct Placement<'a> {
    skeleton: &'a Skeleton,
    /// Open loops give up once another thread has faulted, which is like a fault of their own.
    loops_give_up: bool,
    next: usize,
    /// A fault may have happened since the last checkpoint.
    is_pending: bool,
}

pub(super) fn insert(body: &mut Vec<Stmt>, skeleton: &Skeleton, loops_give_up: bool) {
    Placement { skeleton, loops_give_up, next: 0, is_pending: false }.body(body);
}

impl Placement<'_> {
    fn body(&mut self, body: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(body) {
            if self.skeleton.contains(&self.next) {
                self.next += 1;
                self.steering(&mut stmt, body);
            } else {
                walk(std::slice::from_ref(&stmt), &mut |inner| {
                    self.next += 1;
                    self.is_pending |= matches!(inner, Stmt::Fault(..))
                        || self.loops_give_up && matches!(inner, Stmt::Loop(false, _));
                });
            }
            body.push(stmt);
        }
    }

    fn steering(&mut self, stmt: &mut Stmt, before: &mut Vec<Stmt>) {
        if !matches!(stmt, Stmt::Block(..)) {
            self.settle(before);
        }
        let (is_loop, has_barrier) =
            (matches!(stmt, Stmt::Loop(..)), stmt.contains(&Stmt::is_barrier));
        if let Stmt::Loop(is_counted, _) = stmt {
            // Its exits are uniform, so only a vote could make it wait for another thread.
            *is_counted |= !has_barrier;
        }
        if let Some(inner) = stmt.body_mut() {
            self.body(inner);
            if is_loop {
                self.settle(inner);
            }
        }
    }

    fn settle(&mut self, body: &mut Vec<Stmt>) {
        if std::mem::take(&mut self.is_pending) {
            body.push(Stmt::Checkpoint);
        }
    }
}
