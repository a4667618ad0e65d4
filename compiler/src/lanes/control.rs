//! Branches, blocks and loops.
//!
//! A branch that all active lanes take alike becomes a real branch. Otherwise the lanes that jump
//! are masked off, and wait with their values at the jump's label. If no lane is left active,
//! control goes to the nearest label where some may be waiting. So no code ever runs with an empty
//! mask.

use super::{Gang, Held, Parts, frame, mask::Mask, prefetch::Round, sum::Sum};
use crate::{
    analysis::Shape,
    ir::{self, Effect, Loop, MathFn, Operand, Stmt, Temp, walk},
    machine::{Address, Condition, Label, Op, Value},
    types::Type,
};
use std::ops::Range;

/// The most vector operations that are computed speculatively, to save a branch.
const MAX_SPECULATED: usize = 24;

pub(super) struct Scope<'a> {
    /// The label of the block or loop. The scope of a branch has none.
    label: Option<ir::Label>,
    temps: &'a [Temp],
    target: Label,
    /// The range of [`Gang::waiting`] that holds the lanes which wait at this label: their mask,
    /// and then the values that they bring. It is empty if lanes never wait here.
    waiting: Range<usize>,
    /// For a loop, the entries of [`Gang::waiting`] that its body may change, which go round with
    /// it. A jump to a block passes all entries.
    carried: Option<Vec<usize>>,
    /// Fewer lanes may arrive here than entered the scope, so a jump passes their mask too.
    is_narrowed: bool,
}

impl<'a> Gang<'a> {
    /// Writes the code of the whole kernel, and gives its results. `None` means that it always
    /// faults.
    pub fn run(&mut self) -> Option<Vec<Held>> {
        let body = &self.body.kernel.body;
        self.statements(body);
        let Some(Stmt::Return { values }) = body.last().filter(|_| self.code.is_reachable()) else {
            return None;
        };
        Some(values.iter().map(|&value| self.held(value)).collect())
    }

    fn statements(&mut self, mut body: &'a [Stmt]) {
        while let [stmt, rest @ ..] = body
            && self.code.is_reachable()
        {
            match stmt {
                Stmt::If { condition, body } if self.body.shapes.is_uniform(*condition) => {
                    self.branch(*condition, body)
                }
                Stmt::If { condition, body } => self.part_ways(*condition, body, rest),
                Stmt::Block(own) => {
                    let (is_parted, is_narrowed) = self.kind(own.label);
                    let values = self.block(
                        Some(own.label),
                        &own.results,
                        is_parted,
                        is_narrowed,
                        &mut |this| this.statements(&own.body),
                    );
                    values.inspect(|values| self.receive(&own.results, values));
                    if is_parted && is_narrowed {
                        self.skip_if_idle(rest);
                    }
                }
                Stmt::Loop(own) => self.repeat(own),
                Stmt::Jump { label, values } => self.jump(self.depth_of(*label), values),
                Stmt::Fault { message, values } => self.fault(*message, values),
                Stmt::Return { .. } => {}
                _ => self.statement(stmt),
            }
            body = rest;
        }
    }

    fn kind(&self, label: ir::Label) -> (bool, bool) {
        (self.body.shapes.is_parted(label), self.body.shapes.is_narrowed(label))
    }

    fn depth_of(&self, label: ir::Label) -> usize {
        self.scopes
            .iter()
            .rposition(|scope| scope.label == Some(label))
            .expect("a jump is inside its label")
    }

    /// The depths of the open scopes that `body` jumps to.
    fn targets(&self, body: &[Stmt]) -> Vec<usize> {
        let mut depths = Vec::new();
        walk(body, &mut |stmt| {
            if let Stmt::Jump { label, .. } = stmt {
                let depth = self.scopes.iter().rposition(|scope| scope.label == Some(*label));
                depths.extend(depth.filter(|own| !depths.contains(own)));
            }
        });
        depths
    }

    fn active_parts(&mut self) -> Parts {
        let active = self.active_mask();
        self.mask_parts(&active, self.body.mask_type)
    }

    /// Writes a block, and gives the values for its `temps`, or `None` if its end is never reached.
    /// If it `is_parted`, lanes may arrive at its end at different times, and so wait there.
    fn block(
        &mut self,
        label: Option<ir::Label>,
        temps: &'a [Temp],
        is_parted: bool,
        is_narrowed: bool,
        body: &mut dyn FnMut(&mut Self),
    ) -> Option<Vec<Value>> {
        let (start, entered, masks) =
            (self.waiting.len(), self.active.clone(), self.parts(self.body.mask_type));
        if is_parted {
            let none = self.no_lanes().parts[0];
            self.waiting.resize(start + masks, none);
            for &temp in temps {
                let is_mask = temp.ty == Type::Bool && !self.body.shapes.is_uniform(temp.into());
                self.waiting.resize(
                    self.waiting.len() + self.width(temp),
                    if is_mask { none } else { Value::UNDEFINED },
                );
            }
        }
        let (target, waiting) = (self.code.open_block(), start..self.waiting.len());
        self.scopes.push(Scope { label, temps, target, waiting, carried: None, is_narrowed });
        body(self);
        self.scopes.pop();
        self.waiting.truncate(start);
        self.active = entered;
        let mut values = self.code.close_block(target)?;
        self.waiting = values.drain(..start).collect();
        if is_parted || is_narrowed {
            let arrived = self.varying_mask(&values[..masks]);
            self.active = if is_narrowed { Some(arrived) } else { self.active.take() };
            values.drain(..masks);
        }
        // No lane gets here if every jump that would bring a value comes after a fault.
        if values.contains(&Value::UNDEFINED) {
            self.skip();
            return None;
        }
        Some(values)
    }

    fn repeat(&mut self, own: &'a Loop) {
        let (is_parted, is_narrowed) = self.kind(own.label);
        let carried = self
            .targets(&own.body)
            .into_iter()
            .flat_map(|depth| self.scopes[depth].waiting.clone());
        let carried = Vec::from_iter(carried);
        let initial = self.arguments(Some(&carried), is_narrowed, &own.params, &own.initial);
        let (target, params) = self.code.open_loop(&initial);
        carried.iter().zip(&params).for_each(|(&at, &value)| self.waiting[at] = value);
        let mut params = &params[carried.len()..];
        if is_narrowed {
            let masks = params.split_off(..self.parts(self.body.mask_type)).unwrap_or_default();
            self.active = Some(self.varying_mask(masks));
        }
        self.receive(&own.params, params);
        let (label, waiting) = (Some(own.label), self.waiting.len()..self.waiting.len());
        self.scopes.push(Scope {
            label,
            temps: &own.params,
            target,
            waiting,
            carried: Some(carried.clone()),
            is_narrowed,
        });
        let outer = self.round.replace(Round { of: own, prefetched: Vec::new() });
        if !is_parted {
            self.statements(&own.body);
        } else if let Some(values) =
            self.block(label, &own.params, true, is_narrowed, &mut |this| {
                this.statements(&own.body)
            })
        {
            if is_narrowed {
                self.skip_if_idle(&[]);
            }
            let mut all = self.arguments(Some(&carried), is_narrowed, &[], &[]);
            all.extend(values);
            self.code.jump(target, &all);
        }
        self.round = outer;
        self.scopes.pop();
        self.code.close_loop();
    }

    /// All that a jump passes in the machine code: the `carried` entries of [`Gang::waiting`], the
    /// active lanes if it is `with_mask`, and then the kernel's own `values`.
    fn arguments(
        &mut self,
        carried: Option<&[usize]>,
        with_mask: bool,
        temps: &[Temp],
        values: &[Operand],
    ) -> Vec<Value> {
        let mut all = Vec::from_iter(carried.into_iter().flatten().map(|&at| self.waiting[at]));
        if with_mask {
            all.extend(self.active_parts());
        }
        temps.iter().zip(values).for_each(|(&temp, &value)| all.extend(self.passed(temp, value)));
        all
    }

    fn jump(&mut self, depth: usize, values: &[Operand]) {
        let Scope { temps, target, ref waiting, ref carried, is_narrowed, .. } = self.scopes[depth];
        if !waiting.is_empty() {
            self.wait(depth, values);
            return self.skip();
        }
        let carried = carried.clone().unwrap_or_else(|| (0..waiting.end).collect());
        let all = self.arguments(Some(&carried), is_narrowed, temps, values);
        self.code.jump(target, &all);
    }

    /// Adds the active lanes to those that wait at a scope.
    fn wait(&mut self, depth: usize, values: &[Operand]) {
        let Scope { temps, waiting: Range { start: mut at, .. }, .. } = self.scopes[depth];
        let (ty, active) = (self.body.mask_type, self.active_parts());
        let mut update =
            |this: &mut Self, change: &mut dyn FnMut(&mut Self, &[Value]) -> Parts, len: usize| {
                let old = Parts::from_slice(&this.waiting[at..at + len]);
                let new = change(this, &old);
                this.waiting[at..at + len].copy_from_slice(&new);
                at += len;
            };
        update(self, &mut |this, old| this.map(Op::Or, ty, &[old, &active]), active.len());
        for (&temp, &value) in temps.iter().zip(values) {
            let new = self.passed(temp, value);
            let merged = &mut |this: &mut Self, old: &[Value]| match this.active.clone() {
                _ if this.body.shapes.get(temp.into()).is_linear() => new.clone(),
                _ if temp.ty == Type::Bool => {
                    let set = this.map(Op::And, ty, &[&new, &active]);
                    this.map(Op::Or, ty, &[old, &set])
                }
                Some(mask) if old[0] != Value::UNDEFINED => {
                    this.blend(super::gang::lane_type(temp.ty), &mask, &new, old)
                }
                _ => new.clone(),
            };
            update(self, merged, new.len());
        }
    }

    /// Jumps to the nearest label at which lanes may be waiting. It is for when no lane is active
    /// here.
    fn skip(&mut self) {
        match self.scopes.iter().rfind(|scope| !scope.waiting.is_empty()) {
            Some(scope) => self.code.jump(scope.target, &self.waiting[..scope.waiting.end]),
            None => self.code.leave(),
        }
    }

    /// Branches past `rest` if no lane is active, unless `rest` is so brief that a branch would
    /// cost more.
    fn skip_if_idle(&mut self, rest: &[Stmt]) {
        if let Some(active) =
            self.active.clone().filter(|_| self.code.is_reachable() && !self.is_brief(rest))
        {
            let is_idle = self.none(&active);
            if self.code.open_when(is_idle, false) {
                self.skip();
                self.code.close_when();
            }
        }
    }

    /// Whether `body` is a little arithmetic and then a jump at which lanes wait. Such code is
    /// harmless and cheap even with no active lane, so it needs no branch around it.
    fn is_brief(&self, body: &[Stmt]) -> bool {
        let Some((Stmt::Jump { label, .. }, lets)) = body.split_last() else { return false };
        let is_cheap = |stmt: &Stmt| match stmt {
            Stmt::Let { op, .. } if op.is_long_division() => false,
            Stmt::Let { op: ir::Op::Math { function, .. }, .. } => {
                function.is_exact() && !matches!(function, MathFn::Sqrt | MathFn::Remainder)
            }
            Stmt::Let { op, .. } => {
                op.effect() == Effect::Pure
                    || matches!(op, ir::Op::NoWrap { .. } | ir::Op::Truncate { .. })
            }
            _ => false,
        };
        lets.len() * self.vectors <= MAX_SPECULATED
            && lets.iter().all(is_cheap)
            && self.body.shapes.is_parted(*label)
    }

    /// Writes `body`, to run if the integer register `holds` is not zero. `body` must not fall
    /// through.
    fn when(&mut self, holds: Value, is_cold: bool, body: &mut dyn FnMut(&mut Self)) {
        if self.code.open_when(holds, is_cold) {
            let before = (self.active.clone(), self.waiting.clone());
            body(self);
            (self.active, self.waiting) = before;
            self.code.close_when();
        }
    }

    /// Handles a branch whose `body` only jumps, and whose `condition` is an `or` of several
    /// reasons. A reason that all lanes share gets a real branch, which costs less than merging it
    /// into a mask. Returns the other reasons, each with the value for which a lane stays.
    fn jump_early(&mut self, condition: Operand, body: &'a [Stmt]) -> Vec<(Operand, bool)> {
        let [Stmt::Jump { .. }] = body else { return vec![(condition, false)] };
        let mut reasons = self.definitions.conjuncts(condition, false);
        reasons.retain(|&(reason, stays)| {
            let is_shared = self.body.shapes.is_uniform(reason);
            if is_shared {
                let flag = self.register(reason);
                let leaves = if stays { self.code.not(flag) } else { flag };
                self.when(leaves, false, &mut |this| this.statements(body));
            }
            !is_shared
        });
        reasons
    }

    fn branch(&mut self, condition: Operand, body: &'a [Stmt]) {
        if self.jump_early(condition, body).is_empty() {
            return;
        }
        let holds = self.register(condition);
        if let Some(last) = body.last().filter(|last| last.is_terminator()) {
            return self.when(holds, matches!(last, Stmt::Fault { .. }), &mut |this| {
                this.statements(body)
            });
        }
        let is_narrowed =
            self.targets(body).into_iter().any(|depth| !self.scopes[depth].waiting.is_empty());
        self.block(None, &[], false, is_narrowed, &mut |this| {
            let (fails, depth) = (this.code.not(holds), this.scopes.len() - 1);
            this.when(fails, false, &mut |this| this.jump(depth, &[]));
            this.statements(body);
            this.jump(depth, &[]);
        });
    }

    /// Writes a branch that only some lanes may take. `rest` is the code after it.
    fn part_ways(&mut self, condition: Operand, body: &'a [Stmt], rest: &[Stmt]) {
        let mut mask = self.no_lanes();
        for (number, (reason, stays)) in self.jump_early(condition, body).into_iter().enumerate() {
            let own = self.mask(reason, self.body.mask_type);
            let own = if stays { own.negated() } else { own };
            mask = if number == 0 { own } else { self.logic(Op::Or, &mask, &own) };
        }
        let (taken, escapes) = (self.among_active(&mask), !self.targets(body).is_empty());
        if !escapes && matches!(body.last(), Some(Stmt::Fault { .. })) {
            return self.check(condition, &taken, body);
        }
        let others = self.among_active(&mask.negated());
        if let Some((Stmt::Jump { label, values }, lets)) =
            body.split_last().filter(|_| self.is_brief(body))
        {
            self.statements(lets);
            self.active = Some(taken);
            self.wait(self.depth_of(*label), values);
            self.active = Some(others);
            return self.skip_if_idle(rest);
        }
        self.block(None, &[], true, escapes, &mut |this| {
            let is_idle = this.none(&taken);
            this.when(is_idle, false, &mut Self::skip);
            this.active = Some(taken.clone());
            this.statements(body);
            this.jump(this.scopes.len() - 1, &[]);
        });
        if escapes {
            let goes_on = body.last().is_some_and(|last| !last.is_terminator());
            self.active = Some(match self.active.clone().filter(|_| goes_on) {
                Some(stayed) => self.logic(Op::Or, &others, &stayed),
                None => others,
            });
            self.skip_if_idle(rest);
        }
    }

    /// Writes a branch whose `body` only faults. The code after it needs no mask, because the first
    /// lane to fault ends the whole call.
    fn check(&mut self, condition: Operand, failing: &Mask, body: &'a [Stmt]) {
        let exactly = &mut |this: &mut Self| {
            let fails = this.any(failing);
            this.when(fails, true, &mut |this| {
                this.active = Some(failing.clone());
                this.statements(body);
            });
        };
        let Some(passes) = self.surely(condition, false).filter(|_| self.active.is_none()) else {
            return exactly(self);
        };
        let (done, may_fail) = (self.code.open_block(), self.code.not(passes));
        self.when(may_fail, true, &mut |this| {
            exactly(this);
            this.code.jump(done, &[]);
        });
        self.code.jump(done, &[]);
        self.code.close_block(done);
    }

    /// A quick test that `condition` has the value `holds` in all lanes, as an integer register of
    /// 0 or 1. It compares only the first and last lanes of linear values, so a 0 proves nothing.
    /// `None` if the condition has no such test.
    pub(super) fn surely(&mut self, condition: Operand, holds: bool) -> Option<Value> {
        let mut tests = Vec::new();
        for (part, holds) in self.definitions.conjuncts(condition, holds) {
            if self.body.shapes.is_uniform(part) {
                let flag = self.register(part);
                tests.push(if holds { flag } else { self.code.not(flag) });
                continue;
            }
            let [left, right] = self.definitions.less_than(part)?;
            let ty = if left.ty().is_signed() { Type::I64 } else { Type::U64 };
            let ([least_left, most_left], [least_right, most_right]) =
                (self.ends(left)?, self.ends(right)?);
            let last = if holds {
                (Condition::Lt, most_left, least_right)
            } else {
                (Condition::Le, most_right, least_left)
            };
            let orders =
                [(Condition::Le, least_left, most_left), (Condition::Le, least_right, most_right)];
            for (condition, a, b) in orders.into_iter().filter(|own| own.1 != own.2).chain([last]) {
                tests.push(self.code.op(Op::Compare(condition), ty, &[a, b]));
            }
        }
        tests.into_iter().reduce(|a, b| self.code.op(Op::And, Type::U64, &[a, b]))
    }

    /// The least and the greatest lane of a linear integer, if it does not wrap between them.
    fn ends(&mut self, operand: Operand) -> Option<[Value; 2]> {
        let Shape::Linear(stride) = self.body.shapes.get(operand) else { return None };
        let (first, span) = (self.register(operand), stride * (self.lanes() as i64 - 1));
        Some([span.min(0), span.max(0)].map(|step| {
            let end = Sum::of(self.code, first).moved(step).register(self.code);
            if stride == 0 { end } else { self.code.op(Op::Extend, operand.ty(), &[end]) }
        }))
    }

    fn fault(&mut self, message: u32, values: &[Operand]) {
        let (lane, mark) = (
            self.first_active(),
            self.code.integer((self.body.first_message + message + 1).into()),
        );
        self.code.store(Type::U64, mark, Address::in_frame(frame::FAULT));
        for (number, &value) in (1..).zip(values) {
            let held = self.held(value);
            let word = self.lane_of(&held, value.ty(), lane);
            self.code.store(Type::U64, word, Address::in_frame(frame::FAULT + 8 * number));
        }
        self.code.leave();
    }
}
