//! Closures: what one holds of the variables that it names, and how its body finds them again.
//!
//! Without `move`, rustc captures each field by itself, as the body's uses of it need. What the body
//! changes is borrowed, unless it also moves it. What it only reads cannot change while the closure
//! lives, so a copy does as well as a reference, and is right too where rustc moves.

use super::{
    Flow, Gather, Lowering,
    storage::{CellId, Shape},
    uses::{Kind, Use},
    value::{ByAddress, Head, Place, Store, Value},
};
use crate::compiler::syntax::{Closure, Local};
use std::{collections::HashMap, rc::Rc};

/// A variable that a closure changes and has borrowed, though rustc may have moved it in. That makes
/// a difference only if the variable is assigned while the closure lives.
pub(super) struct DoubtfulCapture {
    closure: ByAddress<&'static Closure>,
    cell: CellId,
    is_assigned: bool,
}

impl Lowering {
    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Value> {
        let site = self.frame().site;
        let uses = if closure.moves { Vec::new() } else { self.uses_in(closure)? };
        let mut captures = Vec::new();
        self.doubtful_captures.retain(|own| own.closure != ByAddress(closure));
        for (local, _) in closure.captures {
            // A name that hygiene hides is listed too, and may have no value.
            let place =
                self.frame().locals.get(local).cloned().unwrap_or(Place::Value(Value::unit()));
            captures.push(if closure.moves {
                self.load(&place)?
            } else {
                let own = Vec::from_iter(uses.iter().filter(|used| used.local == *local));
                self.capture(closure, &place, &own, 0)?
            });
        }
        self.frame().site = site;
        let description = ByAddress(self.frame().description.clone());
        Ok(self.case(Head::Closure(ByAddress(closure), description), Value::tuple(captures)))
    }

    /// What a closure holds of `place`, which is `depth` fields into its variable.
    fn capture(
        &mut self,
        closure: &'static Closure,
        place: &Place,
        uses: &[&Use],
        depth: usize,
    ) -> Flow<Value> {
        let has = |kind| uses.iter().any(|used| used.kind == kind);
        let is_whole = uses.iter().any(|used| used.path.len() == depth);
        let is_split = matches!(place, Place::Parts(..));
        if uses.is_empty() && !is_split {
            return self.borrow(place, false);
        }
        let is_copied = !has(Kind::Change)
            && (!self.is_costly(place) || is_whole && (has(Kind::Move) || has(Kind::MoveOrCopy)));
        if is_copied {
            let copy = Place::Value(self.load(place)?);
            return self.borrow(&copy, false);
        }
        if !is_whole && let Some((names, count)) = self.fields_of(place) {
            let parts = (0..count).map(|position| {
                let own = uses.iter().copied().filter(|used| used.path[depth] == position);
                let field = self.field(place, &position.to_string())?;
                self.capture(closure, &field, &Vec::from_iter(own), depth + 1)
            });
            let parts = Value::Record(names, parts.gather()?.into());
            return Ok(self.case(Head::CapturedFields, parts));
        }
        if has(Kind::Move) {
            let value = self.load(place)?;
            return Ok(self.case(Head::Moved, value));
        }
        if let Place::At(Store::Cell(cell), _) = *place
            && has(Kind::Change)
            && (has(Kind::MoveOrCopy)
                || self.heads_of(place).iter().any(|&id| self.head(id).is_reference()))
        {
            self.doubtful_captures.push(DoubtfulCapture {
                closure: ByAddress(closure),
                cell,
                is_assigned: false,
            });
        }
        self.borrow(place, false)
    }

    /// Notes an assignment with `=`. One in a closure's body is taken for that closure's own.
    pub(super) fn note_assignment(&mut self, target: &Place) {
        let Place::At(Store::Cell(assigned), _) = *target else { return };
        if !self.frames.iter().any(|frame| frame.is_closure) {
            let cells = &self.cells;
            for capture in &mut self.doubtful_captures {
                capture.is_assigned |=
                    [capture.cell, cells[capture.cell.0 as usize].root].contains(&assigned);
            }
        }
    }

    /// Whether a copy of the place would copy an array, or read what has no value.
    pub(super) fn is_costly(&self, place: &Place) -> bool {
        match place {
            Place::Value(_) => false,
            Place::At(Store::Cell(cell), _) => self.is_costly_cell(*cell),
            Place::Either(_, places) => places.iter().any(|case| self.is_costly(&case.1)),
            Place::Parts(_, parts) => parts.iter().any(|part| self.is_costly(part)),
            Place::At(..) | Place::Run(..) => true,
        }
    }

    fn is_costly_cell(&self, cell: CellId) -> bool {
        match &self.cells[cell.0 as usize].shape {
            Shape::Scalar(_) => false,
            Shape::Record(_, fields) => fields.iter().any(|&field| self.is_costly_cell(field)),
            Shape::Choice(_, cases) => cases
                .iter()
                .any(|case| !self.head(case.0).is_reference() && self.is_costly_cell(case.1)),
            Shape::Empty | Shape::Array(..) | Shape::Unchanged(_) => true,
        }
    }

    /// The places that a closure's body knows its captures by.
    pub(super) fn captures(
        &mut self,
        closure: &'static Closure,
        payload: Place,
    ) -> Flow<HashMap<Local, Place>> {
        if self
            .doubtful_captures
            .iter()
            .any(|own| own.is_assigned && own.closure == ByAddress(closure))
        {
            return Err(self.refusal(
                "a closure is called after a variable that it changes was assigned; write `move`, or pass the variable as an argument",
            ));
        }
        // A closure that is called once may change its own captures without being `mut`.
        let payload = if has_state(closure) { self.writable(payload)? } else { payload };
        let mut captures = HashMap::new();
        for (position, (local, _)) in closure.captures.iter().enumerate() {
            let mut place = self.field(&payload, &position.to_string())?;
            if !closure.moves {
                place = self.load(&place).and_then(|held| self.captured_place(&held))?;
            }
            captures.insert(*local, place);
        }
        Ok(captures)
    }

    /// The inverse of [`Self::capture`].
    fn captured_place(&mut self, held: &Value) -> Flow<Place> {
        let Value::Choice(tag, cases) = held else {
            return Err(self.defect("a closure has lost a capture"));
        };
        let places = cases.iter().map(|(id, payload)| {
            let place = match (self.head(*id), payload) {
                // A closure that moves is called only once.
                (Head::Moved, _) => self.variable(payload)?,
                (Head::CapturedFields, Value::Record(names, parts)) => {
                    let parts = parts.iter().map(|part| self.captured_place(part)).gather()?;
                    Place::Parts(names, parts.into())
                }
                _ => self.pointee(&Value::Choice(id.tag(), Rc::new([(*id, payload.clone())])))?,
            };
            Ok((*id, place))
        });
        super::place::either(*tag, places.gather()?)
    }
}

/// Whether a call may change the closure itself.
pub(super) fn has_state(closure: &Closure) -> bool {
    closure.moves && closure.captures.iter().any(|capture| capture.1)
}
