//! Places [`Stmt::Checkpoint`]s and [`Stmt::Rejoin`]s, so that the threads of a block part ways only
//! between two barriers.
//!
//! A thread that faults jumps to the next checkpoint in the text. It computes nothing more, so it
//! cannot follow a branch: there must be a checkpoint between a fault and the next statement that
//! steers the whole block. Mostly that statement is a barrier, and the two become one.
//!
//! PoCL needs the same of every other branch. It copies the code after a barrier for each edge that
//! leads to where the block's paths join, and then sends all threads where the first one went.

use super::uniformity::Skeleton;
use crate::compiler::{
    Program,
    ir::{Label, Op, Operand, Stmt, Temp, Var, Variable, walk},
    types::Type,
};
use std::collections::HashSet;

struct Placement<'a> {
    program: &'a mut Program,
    skeleton: &'a Skeleton,
    next: usize,
    last_label: u32,
    /// Since the last barrier a fault may have happened, threads may have parted, and paths of the
    /// whole block may have joined.
    may_have_faulted: bool,
    may_have_parted: bool,
    has_joined: bool,
}

/// Exits that only some threads take. They first wait for the others, with a flag set.
type Deferred = Vec<(Label, Var)>;

pub(super) fn insert(program: &mut Program, skeleton: &Skeleton) {
    let (mut body, mut last_label) = (std::mem::take(&mut program.body), 0);
    walk(&body, &mut |stmt| {
        if let Stmt::Block(label, _) = stmt {
            last_label = last_label.max(label.0);
        }
    });
    let (may_have_faulted, may_have_parted, has_joined) = (false, false, false);
    Placement {
        program,
        skeleton,
        next: 0,
        last_label,
        may_have_faulted,
        may_have_parted,
        has_joined,
    }
    .body(&mut body, None);
    program.body = body;
}

/// Whether its C has a branch, or calls a function of the device's library that may have one.
fn may_branch(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::Let(_, _, Op::Select | Op::Atomic(..) | Op::Image(..), _) => true,
        Stmt::Let(_, ty, _, operands) => {
            ty.is_float() || operands.iter().any(|operand| operand.ty().is_float())
        }
        _ => !matches!(stmt, Stmt::Set(..) | Stmt::Store(..)),
    }
}

/// Whether `stmt` has an exit to a label that is neither its own nor one of `inside`.
fn escapes(stmt: &Stmt, inside: &mut HashSet<Label>) -> bool {
    if let Stmt::Block(label, _) = stmt {
        inside.insert(*label);
    }
    matches!(stmt, Stmt::Exit(label) if !inside.contains(label))
        || stmt.body().iter().any(|inner| escapes(inner, inside))
}

impl Placement<'_> {
    /// `body` is one that all threads of a block enter or none, and `label` is at its end.
    fn body(&mut self, body: &mut Vec<Stmt>, label: Option<Label>) -> Deferred {
        let mut first_escape = None;
        for stmt in std::mem::take(body) {
            let ordinary = if self.skeleton.contains(&self.next) {
                self.next += 1;
                self.steering(stmt, body)
            } else {
                walk(std::slice::from_ref(&stmt), &mut |inner| {
                    self.next += 1;
                    // Open loops give up once another thread has faulted, which is like a fault.
                    self.may_have_faulted |= matches!(inner, Stmt::Fault(..))
                        || self.program.usage.may_wait_forever
                            && matches!(inner, Stmt::Loop(false, _));
                });
                vec![stmt]
            };
            for stmt in ordinary {
                if may_branch(&stmt) {
                    body.extend(std::mem::take(&mut self.has_joined).then_some(Stmt::Rejoin));
                    self.may_have_parted = true;
                }
                if first_escape.is_none() && escapes(&stmt, &mut HashSet::new()) {
                    first_escape = Some(body.len());
                }
                body.push(stmt);
            }
        }
        // Nothing steers after an exit that only some threads take.
        let mut deferred = Deferred::new();
        if let Some(first) = first_escape {
            self.last_label += 1;
            let (end, mut tail) = (Label(self.last_label), body.split_off(first));
            self.defer(&mut tail, end, label, &mut HashSet::new(), &mut deferred);
            body.push(Stmt::Block(end, tail));
        }
        self.settle(body);
        deferred
    }

    /// Appends a statement of the skeleton, and gives those that take the exits which it deferred.
    fn steering(&mut self, mut stmt: Stmt, before: &mut Vec<Stmt>) -> Vec<Stmt> {
        if stmt.is_barrier() {
            (self.may_have_parted, self.has_joined) = (false, false);
        }
        if !matches!(stmt, Stmt::Block(..)) {
            self.settle(before);
        }
        let (had_joined, has_barrier) = (self.has_joined, stmt.contains(&Stmt::is_barrier));
        let deferred = match &mut stmt {
            Stmt::Block(label, inner) => self.body(inner, Some(*label)),
            Stmt::If(_, inner) => self.body(inner, None),
            Stmt::Loop(is_counted, inner) => {
                // Its exits are uniform, so only a vote could make it wait for another thread.
                *is_counted |= !has_barrier;
                self.body(inner, None)
            }
            _ => Deferred::new(),
        };
        self.has_joined = match &stmt {
            Stmt::If(_, inner) if matches!(inner.last(), Some(Stmt::Exit(_))) => had_joined,
            Stmt::If(..) | Stmt::Block(..) => true,
            _ => self.has_joined,
        };
        let mut exits = Vec::new();
        for (label, flag) in deferred {
            let temp = Temp(self.program.temps as u32);
            self.program.temps += 1;
            before.push(Stmt::Set(flag, Operand::size(0), Operand::flag(false)));
            exits.extend([
                Stmt::Let(
                    temp,
                    Type::Bool,
                    Op::Get(flag),
                    [Operand::size(0)].into_iter().collect(),
                ),
                Stmt::If(Operand::Temp(temp, Type::Bool), vec![Stmt::Exit(label)]),
            ]);
        }
        before.push(stmt);
        exits
    }

    /// Leads each exit out of `body` to `end`. One to `next`, which follows `end`, needs no flag.
    fn defer(
        &mut self,
        body: &mut Vec<Stmt>,
        end: Label,
        next: Option<Label>,
        inside: &mut HashSet<Label>,
        deferred: &mut Deferred,
    ) {
        for mut stmt in std::mem::take(body) {
            match &mut stmt {
                Stmt::Block(label, _) => drop(inside.insert(*label)),
                Stmt::Exit(label) if !inside.contains(label) => {
                    let target = std::mem::replace(label, end);
                    if Some(target) != next {
                        let flag = self.flag(target, deferred);
                        body.push(Stmt::Set(flag, Operand::size(0), Operand::flag(true)));
                    }
                }
                _ => {}
            }
            if let Some(inner) = stmt.body_mut() {
                self.defer(inner, end, next, inside, deferred);
            }
            body.push(stmt);
        }
    }

    fn flag(&mut self, label: Label, deferred: &mut Deferred) -> Var {
        if let Some(&(_, flag)) = deferred.iter().find(|earlier| earlier.0 == label) {
            return flag;
        }
        let flag = Var(self.program.variables.len() as u32);
        self.program.variables.push(Variable { ty: Type::Bool, len: 1, table: None });
        deferred.push((label, flag));
        flag
    }

    fn settle(&mut self, body: &mut Vec<Stmt>) {
        let may_have_parted = std::mem::take(&mut self.may_have_parted);
        if std::mem::take(&mut self.may_have_faulted) {
            body.push(Stmt::Checkpoint);
        } else if may_have_parted {
            body.push(Stmt::Rejoin);
        }
    }
}
