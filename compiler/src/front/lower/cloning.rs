//! The clone of a closure, which clones each variable or field that the closure owns.

use super::{
    Flow, Gather, Lowering,
    value::{Head, Place, Value, field_position},
};
use crate::{
    description::{Description, Fact},
    intrinsic::UNKNOWN_CLONE,
    syntax::{Expr, Local, Owned},
};

/// A place that a `move` closure names, as a variable and a path of fields.
struct Part {
    local: Local,
    fields: Vec<&'static str>,
    owned: &'static Owned,
}

impl Part {
    fn of(owned: &'static Owned) -> Option<Self> {
        let (mut place, mut fields) = (&owned.place, Vec::new());
        while let Expr::Field(base, name) = *place {
            fields.insert(0, name);
            place = base;
        }
        let Expr::Local(local) = *place else { return None };
        Some(Self { local, fields, owned })
    }
}

impl Lowering {
    /// Copies what is in a place, but clones the closures in it.
    pub(super) fn clone_function(&mut self, place: &Place) -> Flow<Value> {
        if let Some((names, count)) = self.fields_of(place) {
            let fields = (0..count).map(|at| {
                self.field(place, &at.to_string()).and_then(|field| self.clone_function(&field))
            });
            return Ok(Value::Record(names, fields.gather()?.into()));
        }
        let cases = Vec::from_iter(self.heads_of(place).into_iter().map(|id| (id, id)));
        if !cases
            .iter()
            .any(|case| matches!(self.head(case.0), Head::Closure(..) | Head::Variant(..)))
        {
            return self.load(place);
        }
        let tag = self.tag(place)?;
        self.switch(tag, &cases, &|this, &id| {
            let (head, payload) = (this.head(id), this.payload(place, id)?);
            let captures = match &head {
                // A closure without `move` that an iterator can hold has only references, so a copy
                // is a clone.
                Head::Closure(closure, description) if closure.0.moves => {
                    let parts = Vec::from_iter(closure.0.owned.iter().filter_map(Part::of));
                    let captures = closure.0.captures.iter().enumerate().map(|(at, capture)| {
                        let own =
                            Vec::from_iter(parts.iter().filter(|part| part.local == capture.0));
                        let place = this.field(&payload, &at.to_string())?;
                        this.clone_capture(&place, &own, 0, &description.0)
                    });
                    Value::tuple(captures.gather()?)
                }
                Head::Variant(..) => this.clone_function(&payload)?,
                _ => this.load(&payload)?,
            };
            Ok(this.case(head, captures))
        })
    }

    fn holds_closure(&mut self, place: &Place) -> bool {
        self.heads_of(place).into_iter().any(|id| matches!(self.head(id), Head::Closure(..)))
    }

    /// Clones a capture. `place` lies `depth` fields deep in its variable, and `parts` are the
    /// closure's uses of it or of its fields.
    fn clone_capture(
        &mut self,
        place: &Place,
        parts: &[&Part],
        depth: usize,
        description: &Description,
    ) -> Flow<Value> {
        let whole = Vec::from_iter(parts.iter().filter(|part| part.fields.len() == depth));
        let is_reference = self.heads_of(place).into_iter().any(|id| self.head(id).is_reference());
        let fields = self.fields_of(place);
        if self.holds_closure(place) {
            return self.clone_function(place);
        }
        let sites = whole.iter().find_map(|part| part.owned.sites);
        let Some([clone, is_moved]) = sites.filter(|_| !is_reference) else {
            let Some((names, count)) = fields.filter(|_| !parts.is_empty()) else {
                return self.load(place);
            };
            let fields = (0..count).map(|at| {
                let is_in_field = |part: &&Part| {
                    part.fields.get(depth).and_then(|name| field_position(names, name)) == Some(at)
                };
                let own = Vec::from_iter(parts.iter().copied().filter(is_in_field));
                let field = self.field(place, &at.to_string())?;
                self.clone_capture(&field, &own, depth + 1, description)
            });
            return Ok(Value::Record(names, fields.gather()?.into()));
        };
        // A pattern captures only the fields that it names, so the whole value's own `clone` might
        // not be the one that rustc calls. A built-in `clone` is safe, since it only clones each
        // field.
        let may_be_split = fields.is_some() && whole.iter().all(|part| part.owned.is_matched);
        if let Some(Fact::Callee(clone)) = description.facts[clone as usize] {
            let clone = self.describe(clone)?;
            if clone.is_builtin || !may_be_split {
                let reference = self.borrow(place, false)?;
                return self.invoke(&clone, vec![reference], false);
            }
        }
        match description.facts[is_moved as usize] {
            Some(Fact::IsMoved(false)) => self.load(place),
            _ => Err(self.refusal(UNKNOWN_CLONE)),
        }
    }
}
