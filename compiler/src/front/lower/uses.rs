//! How code uses the mutable variables that a closure captures, field by field and in order.
//!
//! As in rustc, a use ends at an array, at an enum and at a reference.

use super::{
    Flow, Lowering,
    value::{Head, Place, field_position},
};
use crate::{
    description::Fact,
    syntax::{Arm, Closure, Expr, Label, Local, Pat, Piece, Site, Stmt},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Read,
    Change,
    Move,
    /// By value, where the twin could not tell whether the type is `Copy`.
    MoveOrCopy,
}

pub(super) struct Use {
    pub local: Local,
    /// The position of a field, then of a field in that, and so on.
    pub path: Vec<usize>,
    pub kind: Kind,
}

/// One event in a function's flow of control, in just enough detail to follow rustc's check of
/// moves.
pub(super) enum Step {
    Use(Use),
    /// A whole variable or field is assigned with `=`.
    Assign(Use),
    /// A variable is declared. `Name` is any mention of one that the closure does not capture
    /// mutably.
    Bind(Local),
    Name(Local),
    /// The closure that is being examined is made here.
    Closure,
    Target(usize),
    Jump(usize),
    /// A jump that may not be taken.
    Branch(usize),
    Return,
    /// Control does not get past this.
    Stop,
}

/// How far an expression or pattern reaches past the last field that could be captured separately.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Field,
    /// Into an element or a variant of that field.
    Inside,
    /// Through the reference that the field holds.
    Behind,
}

#[derive(Clone)]
struct Spot {
    local: Local,
    path: Vec<usize>,
    place: Place,
    reach: Reach,
    /// Whether taking the field by value reads it or moves it.
    by_value: Kind,
}

struct Search<'a> {
    lowering: &'a mut Lowering,
    closure: &'static Closure,
    /// In an inner `move` closure, which takes by value whatever it names.
    is_moving: bool,
    /// The search is inside a closure's body. Everything there counts as a use at the moment when
    /// the closure is made.
    is_in_closure: bool,
    steps: Vec<Step>,
    targets: usize,
    /// The targets of `break` and `continue`, for each open label.
    labels: Vec<(Label, usize, usize)>,
}

impl Lowering {
    pub(super) fn uses_in(&mut self, closure: &'static Closure) -> Flow<Vec<Use>> {
        let mut uses = Vec::new();
        if closure.captures.iter().any(|capture| capture.1) {
            for step in self.search(closure, &closure.body, true)? {
                if let Step::Use(used) = step {
                    uses.push(used);
                }
            }
        }
        Ok(uses)
    }

    /// The steps of the function or closure that makes `closure`.
    pub(super) fn steps_around(&mut self, closure: &'static Closure) -> Flow<Vec<Step>> {
        let (tree, outer) = (self.frame().tree, self.frame().closure);
        self.search(closure, outer.map_or(&tree.body, |outer| &outer.body), false)
    }

    fn search(
        &mut self,
        closure: &'static Closure,
        code: &'static Expr,
        is_in_closure: bool,
    ) -> Flow<Vec<Step>> {
        let mut search = Search {
            lowering: self,
            closure,
            is_moving: false,
            is_in_closure,
            steps: Vec::new(),
            targets: 0,
            labels: Vec::new(),
        };
        search.value(code)?;
        search.steps.push(Step::Return);
        Ok(search.steps)
    }
}

impl Search<'_> {
    #[inline(never)]
    fn step(&mut self, step: Step) {
        if !self.is_in_closure || matches!(step, Step::Use(_) | Step::Name(_)) {
            self.steps.push(step);
        }
    }

    fn target(&mut self) -> usize {
        self.targets += 1;
        self.targets
    }

    fn note(&mut self, spot: Option<Spot>, kind: Kind) {
        let Some(Spot { local, path, place, reach, by_value }) = spot else { return };
        let kind = match if self.is_moving { by_value } else { kind } {
            _ if reach == Reach::Behind => Kind::Read,
            Kind::MoveOrCopy if self.holds_reference(&place) => Kind::Read,
            kind => kind,
        };
        self.step(Step::Use(Use { local, path, kind }));
    }

    fn take(&mut self, spot: Option<Spot>) {
        let whole = spot.as_ref().filter(|spot| spot.reach == Reach::Field);
        let kind = whole.map_or(Kind::Read, |spot| spot.by_value);
        self.note(spot, kind);
    }

    fn by_value(&mut self, site: Site) -> Kind {
        match self.lowering.frame().description.facts[site as usize] {
            Some(Fact::IsMoved(true)) => Kind::Move,
            Some(Fact::IsMoved(false)) => Kind::Read,
            _ => Kind::MoveOrCopy,
        }
    }

    fn holds_reference(&mut self, place: &Place) -> bool {
        let heads = self.lowering.heads_of(place);
        heads.first().is_some_and(|&id| self.lowering.head(id).is_reference())
    }

    fn inside(&mut self, mut spot: Spot) -> Spot {
        if spot.reach == Reach::Field {
            let is_behind = self.holds_reference(&spot.place);
            spot.reach = if is_behind { Reach::Behind } else { Reach::Inside };
        }
        spot
    }

    fn field(&mut self, mut spot: Spot, name: &str) -> Flow<Spot> {
        let fields = self.lowering.fields_of(&spot.place).filter(|_| spot.reach == Reach::Field);
        let Some(position) = fields.and_then(|(names, _)| field_position(names, name)) else {
            return Ok(self.inside(spot));
        };
        spot.place = self.lowering.field(&spot.place, name)?;
        spot.path.push(position);
        Ok(spot)
    }

    /// The part of a captured variable that `expr` names, if any. Its use is not noted yet.
    fn place(&mut self, expr: &'static Expr) -> Flow<Option<Spot>> {
        Ok(match *expr {
            Expr::Local(local) if self.closure.captures.contains(&(local, true)) => {
                let place = self.lowering.frame().locals.get(local).cloned();
                let (reach, by_value) = (Reach::Field, Kind::MoveOrCopy);
                place.map(|place| Spot { local, path: Vec::new(), place, reach, by_value })
            }
            Expr::Local(local) => {
                self.step(Step::Name(local));
                None
            }
            Expr::Captured(site, place) => {
                let by_value = self.by_value(site);
                self.place(place)?.map(|spot| Spot { by_value, ..spot })
            }
            Expr::Field(base, name) => {
                self.place(base)?.map(|spot| self.field(spot, name)).transpose()?
            }
            Expr::Index(_, _, base, key) => {
                let spot = self.place(base)?;
                self.value(key)?;
                spot.map(|spot| self.inside(spot))
            }
            Expr::Deref(base) => self.place(base)?.map(|spot| self.inside(spot)),
            _ => self.value(expr).map(|()| None)?,
        })
    }

    fn used(&mut self, expr: &'static Expr, kind: Kind) -> Flow<()> {
        self.place(expr).map(|spot| self.note(spot, kind))
    }

    fn values(&mut self, exprs: &[&'static Expr]) -> Flow<()> {
        exprs.iter().try_for_each(|expr| self.value(expr))
    }

    fn list(&mut self, exprs: &'static [Expr]) -> Flow<()> {
        exprs.iter().try_for_each(|expr| self.value(expr))
    }

    fn value(&mut self, expr: &'static Expr) -> Flow<()> {
        match *expr {
            Expr::Bool(_) | Expr::Text(_) | Expr::Constant(_) => Ok(()),
            Expr::Function(_) => Ok(()),
            Expr::Local(_)
            | Expr::Captured(..)
            | Expr::Field(..)
            | Expr::Index(..)
            | Expr::Deref(_) => self.place(expr).map(|spot| self.take(spot)),
            Expr::Borrow(true, target) => self.used(target, Kind::Change),
            Expr::Borrow(false, target) => self.used(target, Kind::Read),
            Expr::Compare(_, a, b) => self.used(a, Kind::Read).and(self.used(b, Kind::Read)),
            Expr::Update(_, _, target, value) => {
                self.value(value).and(self.used(target, Kind::Change))
            }
            Expr::Method(site, _, receiver, args) => {
                self.receiver(site, receiver).and(self.list(args)).map(|()| self.returned(site))
            }
            Expr::Call(_, _, &Expr::Function(site), args) => {
                self.list(args).map(|()| self.returned(site))
            }
            Expr::Call(_, _, callee, args) => self.called(callee).and(self.list(args)),
            Expr::Assign(pattern @ Pat::Place(_), value) => {
                self.value(value).and(self.pattern(pattern, None))
            }
            Expr::Assign(pattern, Expr::Coerce(_, value)) => self.matched(pattern, value),
            Expr::Assign(pattern, value) => self.matched(pattern, value),
            Expr::Match(scrutinee, arms) => self.arms(scrutinee, arms),
            Expr::Block(stmts, tail) => {
                stmts.iter().try_for_each(|stmt| self.statement(stmt)).and(self.value(tail))
            }
            Expr::Closure(inner) => {
                let outer = (self.is_moving, self.is_in_closure);
                (self.is_moving, self.is_in_closure) = (self.is_moving | inner.moves, true);
                self.value(&inner.body)?;
                (self.is_moving, self.is_in_closure) = outer;
                if std::ptr::eq(inner, self.closure) {
                    self.step(Step::Closure);
                }
                Ok(())
            }
            Expr::Tuple(list) | Expr::Array(list) | Expr::Operator(_, list) => self.list(list),
            Expr::Build(_, _, fields, base) => {
                fields.iter().try_for_each(|field| self.value(&field.1))?;
                base.map_or(Ok(()), |base| self.other_fields(base, fields))
            }
            Expr::Range(start, end, _) => {
                self.values(start.as_slice()).and(self.values(end.as_slice()))
            }
            Expr::Repeat(_, inner) | Expr::Coerce(_, inner) | Expr::Cast(_, inner) => {
                self.value(inner)
            }
            Expr::Return(inner) => self.value(inner).map(|()| self.step(Step::Return)),
            Expr::Try(inner) => {
                let passed = self.target();
                self.value(inner)?;
                self.step(Step::Branch(passed));
                self.step(Step::Return);
                self.step(Step::Target(passed));
                Ok(())
            }
            Expr::And(..) | Expr::Or(..) | Expr::Let(..) => {
                let done = self.target();
                self.condition(expr, done).map(|()| self.step(Step::Target(done)))
            }
            Expr::If(condition, then, otherwise) => {
                let (failed, done) = (self.target(), self.target());
                self.condition(condition, failed).and(self.value(then))?;
                self.step(Step::Jump(done));
                self.step(Step::Target(failed));
                self.value(otherwise).map(|()| self.step(Step::Target(done)))
            }
            Expr::Labelled(label, body) | Expr::Loop(label, body) => {
                self.labelled(label, expr, body)
            }
            Expr::For(label, _, _, source, body) => {
                self.value(source).and(self.labelled(label, expr, body))
            }
            Expr::Break(label, inner) => self.value(inner).map(|()| self.leave(label, false)),
            Expr::Continue(label) => {
                self.leave(label, true);
                Ok(())
            }
            Expr::Print(_, pieces) => self.pieces(pieces),
            Expr::Panic(_, pieces) => self.pieces(pieces).map(|()| self.step(Step::Stop)),
        }
    }

    fn pieces(&mut self, pieces: &'static [Piece]) -> Flow<()> {
        pieces.iter().try_for_each(|piece| match piece {
            Piece::Argument(_, value) => self.used(value, Kind::Read),
            _ => Ok(()),
        })
    }

    /// Ends the path after a call of a function that never returns.
    fn returned(&mut self, site: Site) {
        if !self.is_in_closure && self.lowering.callee(site).is_ok_and(|own| own.result.is_never) {
            self.step(Step::Stop);
        }
    }

    fn statement(&mut self, stmt: &'static Stmt) -> Flow<()> {
        match stmt {
            Stmt::Do(expr) => self.value(expr)?,
            Stmt::Let(pattern, value, None) => self.matched(pattern, value)?,
            Stmt::Let(pattern, value, Some(otherwise)) => {
                let (spot, bound) = (self.place(value)?, self.target());
                self.step(Step::Branch(bound));
                self.value(otherwise)?;
                self.step(Step::Stop);
                self.step(Step::Target(bound));
                self.pattern(pattern, spot)?;
            }
            Stmt::Declare(locals) => locals.iter().for_each(|&local| self.step(Step::Bind(local))),
        }
        Ok(())
    }

    /// Goes to `failed` if the condition does not hold.
    fn condition(&mut self, condition: &'static Expr, failed: usize) -> Flow<()> {
        match *condition {
            Expr::And(a, b) => self.condition(a, failed).and(self.condition(b, failed)),
            Expr::Or(a, b) => {
                let (second, holds) = (self.target(), self.target());
                self.condition(a, second)?;
                self.step(Step::Jump(holds));
                self.step(Step::Target(second));
                self.condition(b, failed).map(|()| self.step(Step::Target(holds)))
            }
            Expr::Let(pattern, value) => {
                let spot = self.place(value)?;
                self.step(Step::Branch(failed));
                self.pattern(pattern, spot)
            }
            _ => self.value(condition).map(|()| self.step(Step::Branch(failed))),
        }
    }

    fn arms(&mut self, scrutinee: &'static Expr, arms: &'static [Arm]) -> Flow<()> {
        let (spot, done) = (self.place(scrutinee)?, self.target());
        for arm in arms {
            let next = self.target();
            self.step(Step::Branch(next));
            self.pattern(&arm.pattern, spot.clone())?;
            arm.guard.map_or(Ok(()), |guard| self.condition(guard, next))?;
            self.value(&arm.body)?;
            self.step(Step::Jump(done));
            self.step(Step::Target(next));
        }
        self.step(Step::Stop);
        self.step(Step::Target(done));
        Ok(())
    }

    /// Follows a loop or a labelled block. `whole` is that expression.
    fn labelled(&mut self, label: Label, whole: &'static Expr, body: &'static Expr) -> Flow<()> {
        let (done, next) = (self.target(), self.target());
        self.step(Step::Target(next));
        if let Expr::For(_, _, pattern, ..) = whole {
            self.step(Step::Branch(done));
            self.pattern(pattern, None)?;
        }
        self.labels.push((label, done, next));
        self.value(body)?;
        self.labels.pop();
        if !matches!(whole, Expr::Labelled(..)) {
            self.step(Step::Jump(next));
        }
        self.step(Step::Target(done));
        Ok(())
    }

    fn leave(&mut self, label: Label, continues: bool) {
        if let Some(&(_, done, next)) = self.labels.iter().rfind(|open| open.0 == label) {
            self.step(Step::Jump(if continues { next } else { done }));
        }
    }

    /// `..base`, which takes the fields that are not `given`.
    fn other_fields(&mut self, base: &'static Expr, given: &[(&str, Expr)]) -> Flow<()> {
        let Some(spot) = self.place(base)? else { return Ok(()) };
        let fields = self.lowering.fields_of(&spot.place).filter(|_| spot.reach == Reach::Field);
        let Some((names, count)) = fields else {
            self.note(Some(spot), Kind::Read);
            return Ok(());
        };
        let kind = if spot.by_value == Kind::Read { Kind::Read } else { Kind::MoveOrCopy };
        for position in 0..count {
            if given.iter().all(|field| field_position(names, field.0) != Some(position)) {
                let field = self.field(spot.clone(), &position.to_string())?;
                self.note(Some(Spot { by_value: kind, ..field }), kind);
            }
        }
        Ok(())
    }

    fn receiver(&mut self, site: Site, receiver: &'static Expr) -> Flow<()> {
        let Some(spot) = self.place(receiver)? else { return Ok(()) };
        let passing = self.lowering.callee(site)?.params.first().copied().unwrap_or_default();
        let is_reference = spot.reach == Reach::Field && self.holds_reference(&spot.place);
        match passing.depth {
            0 | 1 if is_reference => self.note(Some(spot), Kind::Read),
            0 => self.take(Some(spot)),
            _ => self.note(Some(spot), if passing.is_mutable { Kind::Change } else { Kind::Read }),
        }
        Ok(())
    }

    fn called(&mut self, callee: &'static Expr) -> Flow<()> {
        let Some(spot) = self.place(callee)? else { return Ok(()) };
        // The library calls a closure only while the original is alive, so it can always borrow it
        // and spare the copy.
        let is_builtin = self.lowering.frame().tree.is_builtin;
        let heads = self.lowering.heads_of(&spot.place);
        let may_change = spot.reach == Reach::Inside
            || heads.into_iter().any(|id| match self.lowering.head(id) {
                Head::Closure(closure, _) => is_builtin || self.lowering.has_state(closure.0),
                _ => false,
            });
        self.note(may_change.then(|| spot.clone()), Kind::Change);
        self.note(Some(spot), Kind::MoveOrCopy);
        Ok(())
    }

    fn matched(&mut self, pattern: &'static Pat, value: &'static Expr) -> Flow<()> {
        self.place(value).and_then(|spot| self.pattern(pattern, spot))
    }

    fn pattern(&mut self, pattern: &'static Pat, spot: Option<Spot>) -> Flow<()> {
        match *pattern {
            Pat::Wild | Pat::Rest => {
                self.note(spot.filter(|spot| spot.reach != Reach::Field), Kind::Read)
            }
            Pat::Equal(_) | Pat::Range(..) => self.note(spot, Kind::Read),
            Pat::Place(target) => {
                self.note(spot, Kind::MoveOrCopy);
                match self.place(target)? {
                    Some(Spot { local, path, reach: Reach::Field, .. }) if !self.is_in_closure => {
                        self.step(Step::Assign(Use { local, path, kind: Kind::Change }))
                    }
                    target => self.note(target, Kind::Change),
                }
            }
            Pat::Bind(local, reference, _, inner) => {
                let binding = self.closure.bindings.iter().find(|binding| binding.0 == local);
                let kind = match reference {
                    Some(true) => Kind::Change,
                    Some(false) => Kind::Read,
                    None => binding.map_or(Kind::MoveOrCopy, |binding| self.by_value(binding.1)),
                };
                self.note(spot.clone(), kind);
                self.step(Step::Bind(local));
                self.pattern(inner, spot)?;
            }
            Pat::Any(cases) | Pat::Cases(cases, _) => {
                cases.iter().try_for_each(|case| self.pattern(case, spot.clone()))?;
            }
            Pat::Deref(inner) => self.elements(std::slice::from_ref(inner), spot)?,
            Pat::Slice(parts) => self.elements(parts, spot)?,
            Pat::Tuple(_, parts) => {
                let Some(count) = self.record(&spot) else {
                    return self.elements(parts, spot);
                };
                let rest = parts.iter().position(|part| matches!(part, Pat::Rest));
                for (at, part) in parts.iter().enumerate().filter(|part| Some(part.0) != rest) {
                    let is_after = rest.is_some_and(|rest| at > rest);
                    let position = if is_after { count + at - parts.len() } else { at };
                    self.field_pattern(part, &spot, &position.to_string())?;
                }
            }
            Pat::Struct(_, fields) => {
                if self.record(&spot).is_none() {
                    self.note(spot.clone(), Kind::Read);
                }
                fields.iter().try_for_each(|(name, part)| self.field_pattern(part, &spot, name))?;
            }
        }
        Ok(())
    }

    /// The number of fields at this spot, if they can be captured one by one.
    fn record(&mut self, spot: &Option<Spot>) -> Option<usize> {
        let spot = spot.as_ref().filter(|spot| spot.reach == Reach::Field)?;
        self.lowering.fields_of(&spot.place).map(|(_, count)| count)
    }

    fn field_pattern(&mut self, part: &'static Pat, of: &Option<Spot>, name: &str) -> Flow<()> {
        let field = of.clone().map(|spot| self.field(spot, name)).transpose()?;
        // A field may be `Copy` though the whole is not, so how it is taken is unknown again.
        self.pattern(part, field.map(|spot| Spot { by_value: Kind::MoveOrCopy, ..spot }))
    }

    fn elements(&mut self, parts: &'static [Pat], spot: Option<Spot>) -> Flow<()> {
        let spot = spot.map(|spot| self.inside(spot));
        self.note(spot.clone(), Kind::Read);
        parts.iter().try_for_each(|part| self.pattern(part, spot.clone()))
    }
}
