//! Reading, writing, borrowing and taking apart places.

use super::{
    Flow, Gather, Lowering, Stop,
    storage::Shape,
    value::{Head, HeadId, Names, Place, Store, Value, field_position},
};
use crate::{
    ir::{Access, Build, Operand, Sharing, Space, Stmt},
    types::{self, Layout},
};
use std::rc::Rc;

impl Lowering {
    pub(super) fn load(&mut self, place: &Place) -> Flow<Value> {
        match place {
            Place::Value(value) => Ok(value.clone()),
            Place::At(Store::Cell(cell), at) => self.read_cell(*cell, *at),
            Place::At(Store::Memory(space, layout), at) => self.read_memory(*space, layout, *at),
            Place::Run(store, first, len, _) => match len.known() {
                Some(len) => self.read_elements(store, *first, len as usize),
                None => Err(self.defect("a slice is read as a whole")),
            },
            Place::Either(tag, places) => self.switch(*tag, places, &Self::load),
            Place::Parts(names, parts) => {
                Ok(Value::Record(names, parts.iter().map(|part| self.load(part)).gather()?.into()))
            }
        }
    }

    pub(super) fn store(&mut self, place: &Place, value: &Value) -> Flow<()> {
        if let Place::At(Store::Cell(cell), _) | Place::Run(Store::Cell(cell), ..) = place {
            self.note_store(*cell);
        }
        match (place, value) {
            (Place::At(Store::Cell(cell), at), _) => self.write_cell(*cell, *at, value),
            (Place::At(Store::Memory(space, layout), at), _) => {
                self.write_memory(*space, layout, *at, value)
            }
            (Place::Run(store, first, ..), Value::Array(array)) => {
                self.write_elements(store, *first, array)
            }
            (Place::Either(tag, places), _) => self
                .switch(*tag, places, &|this, place| {
                    this.store(place, value).map(|()| Value::unit())
                })
                .map(drop),
            _ => {
                Err(self.refusal("a temporary value is assigned to; give it a name with `let mut`"))
            }
        }
    }

    fn read_memory(&mut self, space: Space, layout: &Layout, at: Operand) -> Flow<Value> {
        self.spend(1)?;
        Ok(match &layout.shape {
            types::Shape::Scalar(_) | types::Shape::Bool | types::Shape::Enum(_) => {
                self.note_line();
                let bits = layout.stored_type().map(|ty| self.ir.load(ty, access(space, at)));
                self.stored_value(&layout.shape, bits)
            }
            types::Shape::Packed(..) => return Err(self.defect("an argument is in memory")),
            types::Shape::Array(element, len) => {
                self.read_elements(&Store::Memory(space, Layout::clone(element)), at, *len)?
            }
            types::Shape::Record(names, fields) => {
                let fields = fields.iter().map(|(offset, layout)| {
                    let at = self.ir.offset(at, Operand::size(*offset), Operand::size(1));
                    self.read_memory(space, layout, at)
                });
                Value::Record(names, fields.gather()?.into())
            }
        })
    }

    fn write_memory(
        &mut self,
        space: Space,
        layout: &Layout,
        at: Operand,
        value: &Value,
    ) -> Flow<()> {
        self.spend(1)?;
        match (&layout.shape, value) {
            (types::Shape::Scalar(_) | types::Shape::Bool, Value::Scalar(_))
            | (types::Shape::Enum(_), Value::Choice(..)) => {
                if let Some(value) = self.stored_bits(value)? {
                    self.note_line();
                    self.ir.push(Stmt::Store { access: access(space, at), value });
                }
            }
            (types::Shape::Array(element, _), Value::Array(array)) => {
                self.write_elements(&Store::Memory(space, Layout::clone(element)), at, array)?;
            }
            (types::Shape::Record(_, fields), Value::Record(_, values)) => {
                for ((offset, layout), value) in fields.iter().zip(values.iter()) {
                    let at = self.ir.offset(at, Operand::size(*offset), Operand::size(1));
                    self.write_memory(space, layout, at, value)?;
                }
            }
            _ => return Err(self.defect("an element is assigned a value of another shape")),
        }
        Ok(())
    }

    /// Finds a part of a place with `to`, which must emit no branch. For a place that is one of
    /// several, it does so in each.
    pub(super) fn project(
        &mut self,
        place: &Place,
        to: &mut dyn FnMut(&mut Self, &Place) -> Flow<Place>,
    ) -> Flow<Place> {
        let Place::Either(tag, places) = place else { return to(self, place) };
        let mut projected = Vec::new();
        for (head, place) in places.iter() {
            projected.extend(
                super::unless_diverged(self.project(place, to))?.map(|place| (*head, place)),
            );
        }
        either(*tag, projected)
    }

    /// A field of a struct or tuple.
    pub(super) fn field(&mut self, place: &Place, name: &str) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            let field = match place {
                Place::Value(Value::Record(names, fields)) => field_position(names, name)
                    .and_then(|at| fields.get(at))
                    .cloned()
                    .map(Place::Value),
                Place::Parts(names, parts) => {
                    field_position(names, name).and_then(|at| parts.get(at)).cloned()
                }
                Place::At(Store::Cell(cell), at) => match this.shape(*cell) {
                    Shape::Empty => return Err(Stop::Diverged),
                    Shape::Record(names, cells) => field_position(names, name)
                        .and_then(|field| cells.get(field))
                        .map(|&cell| Place::At(Store::Cell(cell), *at)),
                    _ => None,
                },
                Place::At(
                    Store::Memory(space, Layout { shape: types::Shape::Record(names, fields), .. }),
                    at,
                ) => field_position(names, name).and_then(|field| fields.get(field)).map(
                    |(offset, layout)| {
                        let at = this.ir.offset(*at, Operand::size(*offset), Operand::size(1));
                        Place::At(Store::Memory(*space, layout.clone()), at)
                    },
                ),
                _ => None,
            };
            field.ok_or_else(|| {
                this.refusal(format!(
                    "the field `{name}` is reached through a type that is not marked #[device]"
                ))
            })
        })
    }

    /// The names and the number of the fields, if the place holds a struct or tuple.
    pub(super) fn fields_of(&mut self, place: &Place) -> Option<(Names, usize)> {
        match place {
            Place::Value(Value::Record(names, fields)) => Some((names, fields.len())),
            Place::Parts(names, parts) => Some((names, parts.len())),
            Place::At(
                Store::Memory(_, Layout { shape: types::Shape::Record(names, fields), .. }),
                _,
            ) => Some((names, fields.len())),
            Place::At(Store::Cell(cell), _) => match self.shape(*cell) {
                Shape::Record(names, cells) => Some((names, cells.len())),
                _ => None,
            },
            Place::Either(_, places) => places.iter().find_map(|case| self.fields_of(&case.1)),
            _ => None,
        }
    }

    /// The cases that the place can hold. There are none unless it holds a choice.
    pub(super) fn heads_of(&mut self, place: &Place) -> Vec<HeadId> {
        match place {
            Place::Value(Value::Choice(_, cases)) => cases.iter().map(|case| case.0).collect(),
            Place::At(Store::Cell(cell), _) => match self.shape(*cell) {
                Shape::Choice(_, cases) => cases.iter().map(|case| case.0).collect(),
                _ => Vec::new(),
            },
            Place::At(Store::Memory(_, Layout { shape: types::Shape::Enum(adt), .. }), _) => {
                self.variant_heads(adt).map(HeadId).collect()
            }
            Place::Either(_, places) => places.iter().fold(Vec::new(), |mut heads, (_, place)| {
                let new: Vec<_> =
                    self.heads_of(place).into_iter().filter(|head| !heads.contains(head)).collect();
                heads.extend(new);
                heads
            }),
            _ => Vec::new(),
        }
    }

    /// The tag of the choice in a place.
    pub(super) fn tag(&mut self, place: &Place) -> Flow<Operand> {
        match place {
            Place::Value(Value::Choice(tag, _)) => Ok(*tag),
            Place::At(Store::Cell(cell), at) => match self.shape(*cell) {
                Shape::Choice(var, cases) => Ok(self.cell_tag(var, &cases, *at)),
                _ => Err(Stop::Diverged),
            },
            Place::At(Store::Memory(_, Layout { shape: types::Shape::Enum(_), .. }), _) => {
                self.load(place).and_then(|value| self.tag(&Place::Value(value)))
            }
            Place::Either(tag, places) => {
                let tag =
                    self.switch(*tag, places, &|this, place| this.tag(place).map(Value::from))?;
                self.scalar(tag)
            }
            _ => Err(self.defect("a value is not an enum")),
        }
    }

    /// The payload of the choice in a place, on the assumption that it is the case `head`.
    pub(super) fn payload(&mut self, place: &Place, head: HeadId) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            let payload = match place {
                Place::Value(Value::Choice(_, cases)) => cases
                    .iter()
                    .find(|case| case.0 == head)
                    .map(|case| Place::Value(case.1.clone())),
                Place::At(Store::Cell(cell), at) => match this.shape(*cell) {
                    Shape::Choice(_, cases) => cases
                        .iter()
                        .find(|case| case.0 == head)
                        .map(|case| Place::At(Store::Cell(case.1), *at)),
                    _ => None,
                },
                Place::At(Store::Memory(_, Layout { shape: types::Shape::Enum(_), .. }), _) => {
                    Some(Place::Value(Value::unit()))
                }
                _ => None,
            };
            payload.ok_or(Stop::Diverged)
        })
    }

    /// `place`, or a mutable copy if it is a temporary.
    pub(super) fn writable(&mut self, place: Place) -> Flow<Place> {
        match place {
            Place::Value(value) => self.variable(&value),
            _ => Ok(place),
        }
    }

    pub(super) fn borrow(&mut self, place: &Place, is_mutable: bool) -> Flow<Value> {
        let (head, payload) = match place {
            Place::Value(value) if is_mutable => {
                return self.variable(value).and_then(|place| self.borrow(&place, true));
            }
            Place::Value(value @ Value::Array(array)) => {
                (Head::Snapshot(Some(array.len)), value.clone())
            }
            Place::Value(value) => (Head::Snapshot(None), value.clone()),
            Place::At(store, at) => (Head::Pointer(store.clone()), (*at).into()),
            Place::Run(store, first, len, is_array) => match len.known().filter(|_| *is_array) {
                Some(len) => (Head::ArrayPointer(store.clone(), len as usize), (*first).into()),
                None => (
                    Head::SlicePointer(store.clone()),
                    Value::tuple([(*first).into(), (*len).into()]),
                ),
            },
            Place::Either(tag, places) => {
                return self.switch(*tag, places, &|this, place| this.borrow(place, is_mutable));
            }
            Place::Parts(..) => return Err(self.defect("a closure borrows more than it captured")),
        };
        Ok(self.case(head, payload))
    }

    /// What the reference `value` points to.
    pub(super) fn pointee(&mut self, value: &Value) -> Flow<Place> {
        let Value::Choice(tag, cases) = value else {
            return Err(
                self.refusal("`*` is used on a value that is not a reference; call a method")
            );
        };
        let places = cases.iter().map(|(id, payload)| {
            let place = match (self.head(*id), payload) {
                (Head::Snapshot(_), _) => Place::Value(payload.clone()),
                (Head::Pointer(store), Value::Scalar(at)) => Place::At(store, *at),
                (Head::ArrayPointer(store, len), Value::Scalar(first)) => {
                    Place::Run(store, *first, Operand::size(len), true)
                }
                (Head::SlicePointer(store), Value::Record(_, parts)) => Place::Run(
                    store,
                    self.scalar(parts[0].clone())?,
                    self.scalar(parts[1].clone())?,
                    false,
                ),
                (Head::Excerpt(_, fixed), Value::Record(_, parts))
                    if let Value::Array(whole) = &parts[0] =>
                {
                    let (first, len) =
                        (self.scalar(parts[1].clone())?, self.scalar(parts[2].clone())?);
                    let store = Store::Cell(self.spill(whole)?);
                    Place::Run(store, first, fixed.map_or(len, Operand::size), fixed.is_some())
                }
                _ => {
                    return Err(self.refusal(
                        "a string can only be passed on or printed in a kernel; use bytes",
                    ));
                }
            };
            Ok((*id, place))
        });
        either(*tag, places.gather()?)
    }

    /// What the place points to, if it holds a reference.
    pub(super) fn follow(&mut self, place: &Place) -> Flow<Option<Place>> {
        match self.heads_of(place).first().map(|&id| self.head(id)) {
            Some(head) if head.is_reference() => {
                let reference = self.load(place)?;
                self.pointee(&reference).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The place, then what it points to, and so on.
    fn chain(&mut self, place: Place) -> Flow<Vec<Place>> {
        let mut chain = vec![place];
        while let Some(next) = self.follow(&chain[chain.len() - 1])? {
            chain.push(next);
        }
        Ok(chain)
    }

    /// The place behind all references.
    pub(super) fn innermost(&mut self, mut place: Place) -> Flow<Place> {
        while let Some(next) = self.follow(&place)? {
            place = next;
        }
        Ok(place)
    }

    pub(super) fn dereference_all(&mut self, value: Value) -> Flow<Value> {
        let place = self.innermost(Place::Value(value))?;
        self.load(&place)
    }

    /// How many references `value` starts with.
    pub(super) fn depth_of(&mut self, value: &Value) -> Flow<usize> {
        Ok(self.chain(Place::Value(value.clone()))?.len() - 1)
    }

    /// Borrows or follows `place` until the value starts with `depth` references, as rustc does to
    /// a method's receiver.
    pub(super) fn adjust(&mut self, place: Place, depth: usize, is_mutable: bool) -> Flow<Value> {
        let chain = self.chain(place)?;
        // The guards in `twin/hiding.rs` look through only three references for a method that would
        // take the call.
        if chain.len() > depth + 4 && !self.frame().tree.is_library {
            return Err(self.refusal(
                "a method is called through more than three references; write `*` before the receiver",
            ));
        }
        match chain.len().checked_sub(depth) {
            _ if depth == 0 => self.load(&chain[chain.len() - 1]),
            Some(position) => self.borrow(&chain[position], is_mutable),
            None => Err(self.defect("a receiver needs two references")),
        }
    }

    /// Drops the outer references of `value` that a deref coercion would.
    pub(super) fn coerce(&mut self, value: Value, depth: usize) -> Flow<Value> {
        if depth == 0 {
            return Ok(value);
        }
        let chain = self.chain(Place::Value(value.clone()))?;
        match chain.len().checked_sub(depth + 1) {
            Some(position) if position > 0 => self.load(&chain[position]),
            _ => Ok(value),
        }
    }
}

/// An access that counts as racy for now. Its real sharing is filled in at the end, when it is
/// known which statics are written.
pub(super) fn access(space: Space, offset: Operand) -> Access {
    Access::new(space, offset, Sharing::Racy)
}

pub(super) fn either(tag: Operand, mut places: Vec<(HeadId, Place)>) -> Flow<Place> {
    match places.len() {
        0 => Err(Stop::Diverged),
        1 => Ok(places.remove(0).1),
        _ => Ok(Place::Either(tag, Rc::from(places))),
    }
}
