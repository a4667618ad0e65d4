//! How a closure's body uses the mutable variables around it, field by field.
//!
//! As in rustc, a use ends at an array, at an enum and at a reference.

use super::{
    Flow, Lowering,
    capture::has_state,
    value::{Head, Place, field_position},
};
use crate::compiler::{
    syntax::{Closure, Expr, Local, Pat, Piece, Site, Stmt},
    twin::Fact,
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

/// Where an expression or pattern is, seen from the last field that could be captured by itself.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Field,
    /// In an element or a variant of it.
    Inside,
    /// Behind the reference that it holds.
    Behind,
}

#[derive(Clone)]
struct Spot {
    local: Local,
    path: Vec<usize>,
    place: Place,
    reach: Reach,
    /// What taking the field by value does.
    by_value: Kind,
}

struct Search<'a> {
    lowering: &'a mut Lowering,
    closure: &'static Closure,
    /// In an inner `move` closure, which takes by value whatever it names.
    is_moving: bool,
    uses: Vec<Use>,
}

impl Lowering {
    pub(super) fn uses_in(&mut self, closure: &'static Closure) -> Flow<Vec<Use>> {
        let mut search = Search { lowering: self, closure, is_moving: false, uses: Vec::new() };
        if closure.captures.iter().any(|capture| capture.1) {
            search.value(&closure.body)?;
        }
        Ok(search.uses)
    }
}

impl Search<'_> {
    fn note(&mut self, spot: Option<Spot>, kind: Kind) {
        let Some(Spot { local, path, place, reach, by_value }) = spot else { return };
        let kind = match if self.is_moving { by_value } else { kind } {
            _ if reach == Reach::Behind => Kind::Read,
            Kind::MoveOrCopy if self.holds_reference(&place) => Kind::Read,
            kind => kind,
        };
        self.uses.push(Use { local, path, kind });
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
                let place = self.lowering.frame().locals.get(&local).cloned();
                let (reach, by_value) = (Reach::Field, Kind::MoveOrCopy);
                place.map(|place| Spot { local, path: Vec::new(), place, reach, by_value })
            }
            Expr::Local(_) => None,
            Expr::Captured(site, place) => {
                let by_value = self.by_value(site);
                self.place(place)?.map(|spot| Spot { by_value, ..spot })
            }
            Expr::Field(base, name) => {
                self.place(base)?.map(|spot| self.field(spot, name)).transpose()?
            }
            Expr::Index(_, _, base, key) => {
                self.value(key)?;
                self.place(base)?.map(|spot| self.inside(spot))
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
            Expr::Function(_) | Expr::Continue(_) => Ok(()),
            Expr::Local(_)
            | Expr::Captured(..)
            | Expr::Field(..)
            | Expr::Index(..)
            | Expr::Deref(_) => self.place(expr).map(|spot| self.take(spot)),
            Expr::Borrow(true, target) => self.used(target, Kind::Change),
            Expr::Borrow(false, target) => self.used(target, Kind::Read),
            Expr::Compare(_, a, b) => self.used(a, Kind::Read).and(self.used(b, Kind::Read)),
            Expr::Update(_, _, target, value) => {
                self.used(target, Kind::Change).and(self.value(value))
            }
            Expr::Method(site, _, receiver, args) => {
                self.receiver(site, receiver).and(self.list(args))
            }
            Expr::Call(_, _, callee, args) => self.called(callee).and(self.list(args)),
            Expr::Assign(pattern @ Pat::Place(_), value) => {
                self.pattern(pattern, None).and(self.value(value))
            }
            Expr::Assign(pattern, Expr::Coerce(_, value)) => self.matched(pattern, value),
            Expr::Assign(pattern, value) | Expr::Let(pattern, value) => {
                self.matched(pattern, value)
            }
            Expr::Match(scrutinee, arms) => {
                let spot = self.place(scrutinee)?;
                arms.iter().try_for_each(|arm| {
                    self.pattern(&arm.pattern, spot.clone())?;
                    self.values(arm.guard.as_slice()).and(self.value(&arm.body))
                })
            }
            Expr::Block(stmts, tail) => {
                for stmt in stmts {
                    match stmt {
                        Stmt::Do(expr) => self.value(expr)?,
                        Stmt::Let(pattern, value, otherwise) => {
                            self.matched(pattern, value).and(self.values(otherwise.as_slice()))?
                        }
                        Stmt::Declare(_) => {}
                    }
                }
                self.value(tail)
            }
            Expr::Closure(inner) => {
                let was_moving = self.is_moving;
                self.is_moving |= inner.moves;
                self.value(&inner.body).map(|()| self.is_moving = was_moving)
            }
            Expr::Tuple(list) | Expr::Array(list) | Expr::Operator(_, list) => self.list(list),
            Expr::Build(_, _, fields, base) => {
                fields.iter().try_for_each(|field| self.value(&field.1))?;
                base.map_or(Ok(()), |base| self.used(base, Kind::MoveOrCopy))
            }
            Expr::Range(start, end, _) => {
                self.values(start.as_slice()).and(self.values(end.as_slice()))
            }
            Expr::Repeat(_, inner)
            | Expr::Coerce(_, inner)
            | Expr::Cast(_, inner)
            | Expr::Labelled(_, inner)
            | Expr::Loop(_, inner)
            | Expr::Break(_, inner)
            | Expr::Return(inner)
            | Expr::Try(inner) => self.value(inner),
            Expr::And(a, b) | Expr::Or(a, b) | Expr::For(_, _, _, a, b) => self.values(&[a, b]),
            Expr::If(condition, then, otherwise) => self.values(&[condition, then, otherwise]),
            Expr::Panic(_, pieces) | Expr::Print(_, pieces) => {
                pieces.iter().try_for_each(|piece| match piece {
                    Piece::Argument(_, value) => self.used(value, Kind::Read),
                    _ => Ok(()),
                })
            }
        }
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
        // The library calls its functions while they live, so it is spared the copies.
        let is_builtin = self.lowering.frame().tree.is_builtin;
        let heads = self.lowering.heads_of(&spot.place);
        let may_change = spot.reach == Reach::Inside
            || heads.into_iter().any(|id| match self.lowering.head(id) {
                Head::Closure(closure, _) => is_builtin || has_state(closure.0),
                _ => false,
            });
        self.note(Some(spot), if may_change { Kind::Change } else { Kind::MoveOrCopy });
        Ok(())
    }

    fn matched(&mut self, pattern: &'static Pat, value: &'static Expr) -> Flow<()> {
        self.place(value).and_then(|spot| self.pattern(pattern, spot))
    }

    fn pattern(&mut self, pattern: &'static Pat, spot: Option<Spot>) -> Flow<()> {
        match *pattern {
            Pat::Wild | Pat::Rest => {}
            Pat::Equal(_) | Pat::Range(..) => self.note(spot, Kind::Read),
            Pat::Place(target) => {
                self.note(spot, Kind::MoveOrCopy);
                self.used(target, Kind::Change)?;
            }
            Pat::Bind(local, reference, _, inner) => {
                let binding = self.closure.bindings.iter().find(|binding| binding.0 == local);
                let kind = match reference {
                    Some(true) => Kind::Change,
                    Some(false) => Kind::Read,
                    None => binding.map_or(Kind::MoveOrCopy, |binding| self.by_value(binding.1)),
                };
                self.note(spot.clone(), kind);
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

    /// How many fields there are, if they can be captured one by one.
    fn record(&mut self, spot: &Option<Spot>) -> Option<usize> {
        let spot = spot.as_ref().filter(|spot| spot.reach == Reach::Field)?;
        self.lowering.fields_of(&spot.place).map(|(_, count)| count)
    }

    fn field_pattern(&mut self, part: &'static Pat, of: &Option<Spot>, name: &str) -> Flow<()> {
        let field = of.clone().map(|spot| self.field(spot, name)).transpose()?;
        // Whether the whole is `Copy` says little of a field.
        self.pattern(part, field.map(|spot| Spot { by_value: Kind::MoveOrCopy, ..spot }))
    }

    fn elements(&mut self, parts: &'static [Pat], spot: Option<Spot>) -> Flow<()> {
        let spot = spot.map(|spot| self.inside(spot));
        self.note(spot.clone(), Kind::Read);
        parts.iter().try_for_each(|part| self.pattern(part, spot.clone()))
    }
}
