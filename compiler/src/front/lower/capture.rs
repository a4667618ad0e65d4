//! Closures: what one holds of the variables that it names, and how its body finds them again.
//!
//! Without `move`, rustc captures each field separately, by reference or by value as the body
//! needs. We can do with less. What the body changes is borrowed, unless the body also moves it.
//! What it only reads is copied: that cannot change while the closure lives, so a copy is right
//! whether rustc borrows or moves it.

use super::{
    Flow, Gather, Lowering,
    storage::{CellId, Shape},
    uses::{Kind, Use},
    value::{ByAddress, Head, Place, Store, Value},
};
use crate::{
    id_map::IdMap,
    syntax::{Closure, Local},
};
use std::rc::Rc;

impl Lowering {
    pub(super) fn closure(&mut self, closure: &'static Closure) -> Flow<Value> {
        let site = self.frame().site;
        let uses = if closure.moves { Vec::new() } else { self.uses_in(closure)? };
        let mut captures = Vec::new();
        for (local, _) in closure.captures {
            // The list may have a name that a macro's hygiene hides from the body. That may have no
            // value yet.
            let place =
                self.frame().locals.get(*local).cloned().unwrap_or(Place::Value(Value::unit()));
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

    /// Captures `place`, which lies `depth` fields deep in its variable, as these `uses` need it.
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
        if uses.is_empty() {
            let held = if depth == 0 && !is_split {
                place.clone()
            } else {
                Place::Value(self.hollow(place)?)
            };
            return self.borrow(&held, false);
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
        if has(Kind::Move) || has(Kind::Change) && self.is_owned(closure, place, uses, depth)? {
            self.owning_closures.insert(closure);
            let value = self.load(place)?;
            return Ok(self.case(Head::Moved, value));
        }
        self.borrow(place, false)
    }

    /// A stand-in for a field that is not captured. It has the field's structure and no data, since
    /// a pattern may still take it apart.
    fn hollow(&mut self, place: &Place) -> Flow<Value> {
        let (names, count) = self.fields_of(place).unwrap_or_default();
        let fields = (0..count).map(|position| {
            self.field(place, &position.to_string()).and_then(|field| self.hollow(&field))
        });
        Ok(Value::Record(names, fields.gather()?.into()))
    }

    /// Whether the closure owns a place that it changes, for the cases in which the types do not
    /// say whether it is moved.
    fn is_owned(
        &mut self,
        closure: &'static Closure,
        place: &Place,
        uses: &[&Use],
        depth: usize,
    ) -> Flow<bool> {
        // A `&mut` is either moved or reborrowed, depending on where it is used.
        let may_move = uses.iter().any(|used| used.kind == Kind::MoveOrCopy)
            || self.heads_of(place).iter().any(|&id| self.head(id).is_reference());
        // The library's own closures never outlive what they capture, so borrowing is always right
        // for them.
        Ok(may_move
            && !self.frame().tree.is_builtin
            && self.may_own(closure, uses[0].local, &uses[0].path[..depth])?)
    }

    /// Whether a call may change the closure itself.
    pub(super) fn has_state(&self, closure: &'static Closure) -> bool {
        closure.moves && closure.captures.iter().any(|capture| capture.1)
            || self.owning_closures.contains(closure)
    }

    /// Whether the place is better borrowed than copied, because a copy would take an array along
    /// or read something that has no value yet.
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

    /// The place of each captured variable, for the closure's body.
    pub(super) fn captures(
        &mut self,
        closure: &'static Closure,
        payload: Place,
    ) -> Flow<IdMap<Local, Place>> {
        // A closure that is called once may change its own captures without being `mut`.
        let payload = if self.has_state(closure) { self.writable(payload)? } else { payload };
        let mut captures = IdMap::default();
        for (position, (local, _)) in closure.captures.iter().enumerate() {
            let mut place = self.field(&payload, &position.to_string())?;
            if !closure.moves {
                place = self.captured_place(&place)?;
            }
            captures.insert(*local, place);
        }
        Ok(captures)
    }

    /// The place that a capture stands for. This undoes [`Self::capture`].
    fn captured_place(&mut self, held: &Place) -> Flow<Place> {
        let (tag, mut places) = (self.tag(held)?, Vec::new());
        for id in self.heads_of(held) {
            let payload = self.payload(held, id)?;
            let place = match (self.head(id), self.fields_of(&payload)) {
                (Head::Moved, _) => payload,
                (Head::CapturedFields, Some((names, count))) => {
                    let parts = (0..count).map(|position| {
                        let part = self.field(&payload, &position.to_string())?;
                        self.captured_place(&part)
                    });
                    Place::Parts(names, parts.gather()?.into())
                }
                _ => {
                    let payload = self.load(&payload)?;
                    self.pointee(&Value::Choice(id.tag(), Rc::new([(id, payload)])))?
                }
            };
            places.push((id, place));
        }
        super::place::either(tag, places)
    }
}
