//! Blocks, branches and loops of the source.

use super::{
    Flow, Lowering, Stop,
    join::JoinId,
    unless_diverged,
    value::{Head, Place, Value},
};
use crate::{
    ir::{BinaryOp, Build, Operand},
    syntax::{Arm, Expr, Label, Pat, Site, Stmt},
};

/// An open `for` loop. Its iterator's twin does the looping, and calls this with each item.
#[derive(Clone, Copy)]
pub(super) struct LoopBody {
    /// How many frames were open at the loop. Those of the iterator's twin come after them.
    frames: usize,
    label: Label,
    done: JoinId,
    pattern: &'static Pat,
    body: &'static Expr,
}

/// Whether a condition binds variables.
fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::And(left, right) => has_let(left) || has_let(right),
        other => matches!(other, Expr::Let(..)),
    }
}

impl Lowering {
    pub(super) fn control(&mut self, expr: &'static Expr) -> Flow<Value> {
        match expr {
            Expr::Block(stmts, tail) => {
                stmts.iter().try_for_each(|stmt| self.statement(stmt))?;
                self.value(tail)
            }
            Expr::And(left, right) | Expr::Or(left, right) => {
                let (left, decisive) = (self.truth(left)?, matches!(expr, Expr::Or(..)));
                let is_decided = if decisive { left } else { self.ir.not(left) };
                self.region(|this, done| {
                    this.when(is_decided, |this| this.leave(done, Operand::flag(decisive).into()))?;
                    this.value(right)
                })
            }
            Expr::If(condition, then, otherwise) => self.region(|this, done| {
                this.provided(condition, |this| {
                    this.value(then).and_then(|value| this.leave(done, value))
                })?;
                this.value(otherwise)
            }),
            Expr::Match(scrutinee, arms) => {
                self.place(scrutinee).and_then(|place| self.arms(&place, arms))
            }
            Expr::Labelled(label, body) => {
                self.region(|this, done| this.labelled(*label, done, None, body))
            }
            Expr::Loop(label, body) => {
                let is_counted = self.frame().tree.is_builtin;
                self.region(|this, done| {
                    this.looping(is_counted, |this| this.round(*label, done, body))
                })
            }
            Expr::For(label, sites, pattern, source, body) => {
                self.for_loop(*label, *sites, pattern, source, body)
            }
            Expr::Break(label, value) => {
                let (value, (done, _)) = (self.value(value)?, self.targets(*label)?);
                self.leave(done, value)
            }
            Expr::Continue(label) => {
                let next = self
                    .targets(*label)?
                    .1
                    .ok_or_else(|| self.defect("`continue` names a block"))?;
                self.leave(next, Value::unit())
            }
            Expr::Return(value) => {
                let (value, exit) = (self.value(value)?, self.frame().exit);
                self.leave(exit, value)
            }
            Expr::Try(value) => self.value(value).and_then(|value| self.question_mark(value)),
            _ => Err(self.defect("an expression is out of place")),
        }
    }

    fn truth(&mut self, condition: &'static Expr) -> Flow<Operand> {
        self.value(condition).and_then(|value| self.scalar(value))
    }

    /// Runs `body` only if `condition` holds, with the variables that it binds.
    fn provided(
        &mut self,
        condition: &'static Expr,
        body: impl FnOnce(&mut Self) -> Flow<()>,
    ) -> Flow<()> {
        if !has_let(condition) {
            let holds = self.truth(condition)?;
            return self.when(holds, body);
        }
        self.attempt(|this, failed| this.test(condition, failed).and_then(|()| body(this)))
    }

    /// Runs `body`, which may jump to the join that it is given. Either way, control continues
    /// after it.
    pub(super) fn attempt(&mut self, body: impl FnOnce(&mut Self, JoinId) -> Flow<()>) -> Flow<()> {
        self.region(|this, failed| body(this, failed).map(|()| Value::unit())).map(drop)
    }

    /// Leaves for `failed` unless `condition` holds.
    pub(super) fn test(&mut self, condition: &'static Expr, failed: JoinId) -> Flow<()> {
        match condition {
            Expr::And(left, right) => {
                self.test(left, failed).and_then(|()| self.test(right, failed))
            }
            Expr::Let(pattern, value) => {
                self.place(value).and_then(|place| self.matches(pattern, None, place, Some(failed)))
            }
            _ => self.truth(condition).and_then(|holds| self.require(holds, Some(failed))),
        }
    }

    fn statement(&mut self, stmt: &'static Stmt) -> Flow<()> {
        match stmt {
            Stmt::Do(expr) => self.value(expr).map(drop),
            Stmt::Let(pattern, value, None) => {
                self.place(value).and_then(|place| self.bind(pattern, place))
            }
            Stmt::Let(pattern, value, Some(otherwise)) => {
                let place = self.place(value)?;
                self.attempt(|this, bound| {
                    this.attempt(|this, failed| {
                        this.matches(pattern, None, place, Some(failed))?;
                        this.leave(bound, Value::unit())
                    })?;
                    this.value(otherwise).map(drop)
                })
            }
            Stmt::Declare(locals) => {
                for local in *locals {
                    let place = self.declare();
                    self.frame().locals.insert(*local, place);
                }
                Ok(())
            }
        }
    }

    fn arms(&mut self, scrutinee: &Place, arms: &'static [Arm]) -> Flow<Value> {
        self.region(|this, done| {
            for (position, Arm { pattern, guard, body }) in arms.iter().enumerate() {
                this.attempt(|this, failed| {
                    // rustc has proved that the arms cover everything.
                    let can_fail = position + 1 < arms.len() || guard.is_some();
                    this.matches(pattern, *guard, scrutinee.clone(), can_fail.then_some(failed))?;
                    this.value(body).and_then(|value| this.leave(done, value))
                })?;
            }
            Err(Stop::Diverged)
        })
    }

    fn targets(&mut self, label: Label) -> Flow<(JoinId, Option<JoinId>)> {
        let found =
            self.frame().labels.iter().rfind(|open| open.0 == label).map(|open| (open.1, open.2));
        found.ok_or_else(|| self.defect("a label is not in scope"))
    }

    fn labelled(
        &mut self,
        label: Label,
        done: JoinId,
        next: Option<JoinId>,
        body: &'static Expr,
    ) -> Flow<Value> {
        self.frame().labels.push((label, done, next));
        let value = self.value(body);
        self.frame().labels.pop();
        value
    }

    /// One round of a loop.
    fn round(&mut self, label: Label, done: JoinId, body: &'static Expr) -> Flow<()> {
        self.region(|this, next| this.labelled(label, done, Some(next), body)).map(drop)
    }

    fn for_loop(
        &mut self,
        label: Label,
        [start, drive]: [Site; 2],
        pattern: &'static Pat,
        source: &'static Expr,
        body: &'static Expr,
    ) -> Flow<Value> {
        let (source, start) = (self.value(source)?, self.callee(start)?);
        let iterator = self.invoke(&start, vec![source], false)?;
        let drive = self.callee(drive)?;
        self.region(|this, done| {
            let visit = this.case(Head::LoopBody(this.loop_bodies.len()), Value::unit());
            this.loop_bodies.push(LoopBody {
                frames: this.frames.len(),
                label,
                done,
                pattern,
                body,
            });
            let ended = this.invoke(&drive, vec![iterator, visit], false);
            this.loop_bodies.pop();
            ended
        })
    }

    /// Lowers one round of the open `for` loop with this number. The iterator's frames are set
    /// aside meanwhile, so that the body sees its own function's variables.
    pub(super) fn visit(&mut self, number: usize, item: Value) -> Flow<Value> {
        let LoopBody { frames, label, done, pattern, body } = self.loop_bodies[number];
        let drivers = self.frames.split_off(frames);
        let ended =
            self.bind(pattern, Place::Value(item)).and_then(|()| self.round(label, done, body));
        self.frames.extend(drivers);
        ended.map(|()| Value::unit())
    }

    /// `?` on an `Option`, or on a `Result` whose error needs no conversion.
    fn question_mark(&mut self, value: Value) -> Flow<Value> {
        let Value::Choice(tag, cases) = value else {
            return Err(self.defect("`?` is used on a plain value"));
        };
        let (exit, mut output) = (self.frame().exit, Err(Stop::Diverged));
        for (id, payload) in cases.iter() {
            match self.head(*id) {
                Head::Variant(adt, at) if matches!(adt.variants[at].name, "Some" | "Ok") => {
                    output = Ok(Place::Value(payload.clone()))
                }
                head => {
                    let (is_this, residual) = (
                        self.ir.binary(BinaryOp::Eq, tag, id.tag()),
                        self.case(head, payload.clone()),
                    );
                    unless_diverged(self.when(is_this, |this| this.leave(exit, residual)))?;
                }
            }
        }
        let field = self.field(&output?, "0")?;
        self.load(&field)
    }
}
