//! What a closure without `move` holds of a mutable variable.
//!
//! rustc may move a field into it, or borrow only what a reference in the variable points to. The
//! variable can then be assigned while the closure lives, which must not show in the closure. So a
//! closure that leaves the variable as it is gets a copy.

use super::{
    Flow, Lowering,
    storage::{CellId, Shape},
    value::{Place, Store},
};
use crate::compiler::syntax::{Closure, Expr, Local, Pat, Piece, Site, Stmt};

/// How a closure's body may change a place.
enum Change {
    Direct,
    /// If the method at this site takes `&mut self`.
    Receiver(Site),
    /// If it holds a closure with a state.
    Call,
}

impl Lowering {
    /// `place`, which is where `local` lives, or its present value.
    pub(super) fn captured(
        &mut self,
        closure: &'static Closure,
        local: Local,
        place: Place,
    ) -> Flow<Place> {
        let Place::At(Store::Cell(cell), _) = place else { return Ok(place) };
        let (mut has_array, mut has_reference, mut is_unset) = (false, false, false);
        self.each_part(cell, &mut |shape, is_reference| {
            has_array |= matches!(shape, Shape::Array(..) | Shape::Unchanged(_));
            is_unset |= matches!(shape, Shape::Empty);
            has_reference |= is_reference;
        });
        // Indexing borrows a whole array, which then cannot change, and a copy would cost.
        if is_unset || has_array && !has_reference {
            return Ok(place);
        }
        let is_reference = self.holds_reference(cell);
        let mut changes = Vec::new();
        walk(&closure.body, &mut |target, change| {
            // The parts of what a reference points to are no parts of the variable.
            let whole = if is_reference { target } else { root(target) };
            changes.extend(matches!(whole, Expr::Local(own) if *own == local).then_some(change));
        });
        for change in changes {
            let is_real = match change {
                Change::Direct => true,
                Change::Call => !is_reference,
                Change::Receiver(site) => {
                    self.callee(site)?.params.first().is_some_and(|passing| {
                        passing.is_mutable && passing.depth > usize::from(is_reference)
                    })
                }
            };
            if is_real {
                return Ok(place);
            }
        }
        self.load(&place).map(Place::Value)
    }

    pub(super) fn contains_reference(&self, cell: CellId) -> bool {
        let mut found = false;
        self.each_part(cell, &mut |_, is_reference| found |= is_reference);
        found
    }

    fn holds_reference(&self, cell: CellId) -> bool {
        matches!(&self.cells[cell.0 as usize].shape,
            Shape::Choice(_, cases) if cases.iter().any(|case| self.head(case.0).is_reference()))
    }

    /// Visits a cell and its fields, each with whether it holds a reference.
    fn each_part(&self, cell: CellId, visit: &mut impl FnMut(&Shape, bool)) {
        let (shape, is_reference) =
            (&self.cells[cell.0 as usize].shape, self.holds_reference(cell));
        visit(shape, is_reference);
        match shape {
            Shape::Record(_, fields) => {
                fields.iter().for_each(|&field| self.each_part(field, visit))
            }
            Shape::Choice(_, cases) if !is_reference => {
                cases.iter().for_each(|case| self.each_part(case.1, visit));
            }
            _ => {}
        }
    }
}

/// The place that `place` is a field or an element of.
fn root(place: &Expr) -> &Expr {
    match place {
        Expr::Field(whole, _) | Expr::Index(_, _, whole, _) | Expr::Coerce(_, whole) => root(whole),
        _ => place,
    }
}

/// Tells `note` of each place in `expr` that may be changed.
fn walk(expr: &'static Expr, note: &mut dyn FnMut(&Expr, Change)) {
    let mut parts: Vec<&Expr> = Vec::new();
    let mut patterns: Vec<(&Pat, &Expr)> = Vec::new();
    match expr {
        Expr::Bool(_) | Expr::Text(_) | Expr::Constant(_) | Expr::Local(_) | Expr::Function(_) => {}
        Expr::Continue(_) => {}
        Expr::Borrow(true, target) => {
            note(target, Change::Direct);
            parts.push(target);
        }
        Expr::Update(_, _, target, value) => {
            note(target, Change::Direct);
            parts.extend([target, value]);
        }
        Expr::Method(site, _, receiver, args) => {
            note(receiver, Change::Receiver(*site));
            parts.extend(args.iter().chain([*receiver]));
        }
        Expr::Call(_, _, callee, args) => {
            note(callee, Change::Call);
            parts.extend(args.iter().chain([*callee]));
        }
        Expr::Assign(pattern, value) | Expr::Let(pattern, value) => {
            patterns.push((pattern, value));
            parts.push(value);
        }
        Expr::Match(scrutinee, arms) => {
            patterns.extend(arms.iter().map(|arm| (&arm.pattern, *scrutinee)));
            parts.extend(arms.iter().flat_map(|arm| arm.guard.into_iter().chain([&arm.body])));
            parts.push(scrutinee);
        }
        Expr::Block(stmts, tail) => {
            for stmt in *stmts {
                match stmt {
                    Stmt::Do(expr) => parts.push(expr),
                    Stmt::Let(pattern, value, otherwise) => {
                        patterns.push((pattern, value));
                        parts.extend(otherwise.iter().chain([&value]));
                    }
                    Stmt::Declare(_) => {}
                }
            }
            parts.push(tail);
        }
        Expr::Closure(closure) => parts.push(&closure.body),
        Expr::Tuple(list) | Expr::Array(list) | Expr::Operator(_, list) => parts.extend(*list),
        Expr::Build(_, _, fields, base) => {
            parts.extend(fields.iter().map(|field| &field.1).chain(*base));
        }
        Expr::Range(start, end, _) => parts.extend(start.iter().chain(end)),
        Expr::Repeat(_, inner)
        | Expr::Field(inner, _)
        | Expr::Deref(inner)
        | Expr::Borrow(false, inner)
        | Expr::Coerce(_, inner)
        | Expr::Cast(_, inner)
        | Expr::Labelled(_, inner)
        | Expr::Loop(_, inner)
        | Expr::Break(_, inner)
        | Expr::Return(inner)
        | Expr::Try(inner) => parts.push(inner),
        Expr::Index(_, _, a, b)
        | Expr::Compare(_, a, b)
        | Expr::And(a, b)
        | Expr::Or(a, b)
        | Expr::For(_, _, _, a, b) => parts.extend([a, b]),
        Expr::If(condition, then, otherwise) => parts.extend([condition, then, otherwise]),
        Expr::Panic(_, pieces) | Expr::Print(_, pieces) => {
            parts.extend(pieces.iter().filter_map(|piece| match piece {
                Piece::Argument(_, value) => Some(*value),
                _ => None,
            }));
        }
    }
    parts.into_iter().for_each(|part| walk(part, note));
    patterns.into_iter().for_each(|(pattern, source)| walk_pattern(pattern, source, note));
}

fn walk_pattern(pattern: &'static Pat, source: &Expr, note: &mut dyn FnMut(&Expr, Change)) {
    match pattern {
        Pat::Wild | Pat::Rest | Pat::Equal(_) | Pat::Range(..) => {}
        Pat::Place(target) => {
            note(target, Change::Direct);
            walk(target, note);
        }
        Pat::Bind(_, reference, _, inner) => {
            if *reference == Some(true) {
                note(source, Change::Direct);
            }
            walk_pattern(inner, source, note);
        }
        Pat::Deref(inner) => walk_pattern(inner, source, note),
        Pat::Tuple(_, parts) | Pat::Slice(parts) | Pat::Any(parts) | Pat::Cases(parts, _) => {
            parts.iter().for_each(|part| walk_pattern(part, source, note));
        }
        Pat::Struct(_, fields) => {
            fields.iter().for_each(|field| walk_pattern(&field.1, source, note))
        }
    }
}
