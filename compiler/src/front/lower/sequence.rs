//! Arrays and slices: their elements, their parts and their bounds checks.

use super::{
    Flow, Gather, Lowering, Stop,
    storage::{MAX_UNROLLED, Shape},
    value::{Array, Elements, Place, Store, Value},
};
use crate::{
    description::Received,
    ir::{BinaryOp, Build, Operand},
    types::{self, Layout, Type},
};
use std::rc::Rc;

/// An immutable array up to this length is indexed by a chain of selections, which keeps it in
/// registers.
pub(super) const MAX_SELECTED: usize = 4;

/// What indexes a sequence.
pub(super) enum Key {
    One(Operand),
    /// The start, the exclusive end, and a flag that is false if an inclusive end of `usize::MAX`
    /// has made that wrap.
    Range(Operand, Operand, Operand),
}

/// Words a bad range's message as std does. The words are the start, the exclusive end and the
/// length.
fn bad_range<const IS_INCLUSIVE: bool>(words: &mut Received) -> Option<String> {
    let (start, end, len) = (words.word()?, words.word()?, words.word()?);
    let last = end.wrapping_sub(1);
    let end = if IS_INCLUSIVE && last >= len { last } else { end };
    Some(match () {
        () if start > len => {
            format!("range start index {start} out of range for slice of length {len}")
        }
        () if start > end && end <= len => {
            format!("slice index starts at {start} but ends at {end}")
        }
        () => format!("range end index {end} out of range for slice of length {len}"),
    })
}

impl Lowering {
    pub(super) fn array(&mut self, len: usize, elements: Elements) -> Value {
        Value::Array(Rc::new(Array { len, elements, made: self.ir.tick(), spilled: None.into() }))
    }

    pub(super) fn listed(&mut self, elements: Vec<Value>) -> Value {
        self.array(elements.len(), Elements::Listed(elements))
    }

    /// The place that is `index` elements past the position `first`.
    fn nth(&mut self, store: &Store, first: Operand, index: Operand) -> Place {
        Place::At(store.clone(), self.advance(store, first, index))
    }

    fn advance(&mut self, store: &Store, first: Operand, index: Operand) -> Operand {
        let stride = if let Store::Memory(_, layout) = store { layout.size } else { 1 };
        self.ir.offset(first, index, Operand::size(stride))
    }

    /// Runs `body` for each index below `len`, unrolled or as a loop.
    pub(super) fn repeat(
        &mut self,
        len: usize,
        unroll: bool,
        mut body: impl FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        if unroll {
            return (0..len).try_for_each(|index| body(self, Operand::size(index)));
        }
        self.count_up_to(Operand::size(len), body)
    }

    pub(super) fn count_up_to(
        &mut self,
        len: Operand,
        mut body: impl FnMut(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        let (now, zero) = (self.ir.tick(), Operand::size(0));
        let counter = self.ir.variable(Type::U64, 1, now);
        self.ir.set(counter, zero, zero);
        let each = |this: &mut Self, done| {
            this.looping(true, |this| {
                let index = this.ir.get(counter, zero);
                let more = this.ir.binary(BinaryOp::Lt, index, len);
                this.require(more, Some(done))?;
                let next = this.ir.binary(BinaryOp::Add, index, Operand::size(1));
                this.ir.set(counter, zero, next);
                body(this, index)
            })
        };
        self.region(each).map(drop)
    }

    fn is_small(&self, store: &Store, len: usize) -> bool {
        let width = match store {
            Store::Cell(cell) => self.cell_width(*cell),
            Store::Memory(_, layout) => layout.size / layout.align.min(8),
        };
        width.max(1).saturating_mul(len) <= MAX_UNROLLED
    }

    pub(super) fn read_elements(
        &mut self,
        store: &Store,
        first: Operand,
        len: usize,
    ) -> Flow<Value> {
        let read = |this: &mut Self, index| {
            let place = this.nth(store, first, index);
            this.load(&place)
        };
        if self.is_small(store, len) {
            let elements = (0..len).map(|index| read(self, Operand::size(index))).gather()?;
            return Ok(self.listed(elements));
        }
        self.generate(len, None, read)
    }

    /// Makes a large array in a loop, with what `element` gives for each index. `first` is element
    /// 0, if that has been made already.
    pub(super) fn generate(
        &mut self,
        len: usize,
        first: Option<Value>,
        mut element: impl FnMut(&mut Self, Operand) -> Flow<Value>,
    ) -> Flow<Value> {
        let (copy, made) = (self.new_elements(len), usize::from(first.is_some()));
        if let Some(first) = first {
            self.write_cell(copy, Operand::size(0), &first)?;
        }
        self.repeat(len - made, false, |this, number| {
            let index = this.ir.by(BinaryOp::Add, number, made);
            element(this, index).and_then(|value| this.write_cell(copy, index, &value))
        })?;
        let now = self.ir.tick();
        self.freeze(copy, now);
        Ok(self.array(len, Elements::Stored(copy)))
    }

    pub(super) fn write_elements(
        &mut self,
        store: &Store,
        first: Operand,
        array: &Array,
    ) -> Flow<()> {
        let unroll = match &array.elements {
            Elements::Listed(_) => true,
            Elements::Repeated(Value::Array(_)) => array.len <= MAX_SELECTED,
            Elements::Repeated(_) => array.len <= MAX_UNROLLED,
            Elements::Stored(_) => array.len == 0,
        };
        self.repeat(array.len, unroll, |this, index| {
            let element = this.array_element(array, index)?;
            let (value, place) = (this.load(&element)?, this.nth(store, first, index));
            this.store(&place, &value)
        })
    }

    fn array_element(&mut self, array: &Array, index: Operand) -> Flow<Place> {
        Ok(match (&array.elements, index.known()) {
            (Elements::Repeated(value), _) => Place::Value(value.clone()),
            (Elements::Listed(values), Some(index)) => {
                Place::Value(values.get(index as usize).ok_or(Stop::Diverged)?.clone())
            }
            (Elements::Listed(values), None)
                if (1..=MAX_SELECTED).contains(&array.len)
                    && matches!(values[0], Value::Scalar(_)) =>
            {
                let mut chosen = self.scalar(values[0].clone())?;
                for (position, value) in values.iter().enumerate().skip(1) {
                    let (is_here, value) = (
                        self.ir.binary(BinaryOp::Eq, index, Operand::size(position)),
                        self.scalar(value.clone())?,
                    );
                    chosen = self.ir.select(is_here, value, chosen);
                }
                Place::Value(chosen.into())
            }
            _ => Place::At(Store::Cell(self.spill(array)?), index),
        })
    }

    /// The store, first position and length of the elements in a place.
    fn run(&mut self, place: &Place) -> Flow<(Store, Operand, Operand)> {
        match place {
            Place::Run(store, first, len, _) => Ok((store.clone(), *first, *len)),
            Place::Value(Value::Array(array)) => {
                Ok((Store::Cell(self.spill(array)?), Operand::size(0), Operand::size(array.len)))
            }
            Place::At(
                Store::Memory(space, Layout { shape: types::Shape::Array(element, len), .. }),
                at,
            ) => Ok((Store::Memory(*space, Layout::clone(element)), *at, Operand::size(*len))),
            Place::At(Store::Cell(cell), at) => match self.shape_in_place(*cell)? {
                Shape::Array(len, element) => {
                    let len = Operand::size(len);
                    Ok((Store::Cell(element), self.ir.offset(Operand::size(0), *at, len), len))
                }
                _ => Err(Stop::Diverged),
            },
            _ => Err(self.defect("a value is not an array")),
        }
    }

    pub(super) fn is_sequence(&mut self, place: &Place) -> bool {
        match place {
            Place::Run(..) | Place::Value(Value::Array(_)) => true,
            Place::At(Store::Memory(_, layout), _) => {
                matches!(layout.shape, types::Shape::Array(..))
            }
            Place::At(Store::Cell(cell), _) => matches!(self.shape(*cell), Shape::Array(..)),
            Place::Either(_, places) => places.iter().any(|(_, place)| self.is_sequence(place)),
            Place::Value(_) | Place::Parts(..) => false,
        }
    }

    pub(super) fn len(&mut self, place: &Place) -> Flow<Operand> {
        match place {
            Place::Value(Value::Array(array)) => Ok(Operand::size(array.len)),
            Place::Either(tag, places) => {
                let len =
                    self.switch(*tag, places, &|this, place| this.len(place).map(Value::from))?;
                self.scalar(len)
            }
            _ => self.run(place).map(|run| run.2),
        }
    }

    /// The element at an index that is in bounds.
    pub(super) fn element(&mut self, place: &Place, index: Operand) -> Flow<Place> {
        self.project(place, &mut |this, place| match place {
            Place::Value(Value::Array(array)) => this.array_element(array, index),
            _ => this.run(place).map(|(store, first, _)| this.nth(&store, first, index)),
        })
    }

    /// `len` elements from `start`, which are in bounds.
    pub(super) fn part(
        &mut self,
        place: &Place,
        start: Operand,
        len: Operand,
        is_array: bool,
    ) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            let (store, first, _) = this.run(place)?;
            let first = this.advance(&store, first, start);
            Ok(Place::Run(store, first, len, is_array))
        })
    }

    /// The elements of a sequence's arrays, as one slice.
    pub(super) fn flattened(&mut self, place: &Place) -> Flow<Place> {
        self.project(place, &mut |this, place| {
            let (store, first, len) = this.run(place)?;
            // The elements of an empty array have no shape, so there is no inner length to find.
            if len.known() == Some(0) {
                return Ok(Place::Run(store, first, len, false));
            }
            let (store, first, width) = this.run(&Place::At(store, first))?;
            Ok(Place::Run(store, first, this.ir.binary(BinaryOp::Mul, len, width), false))
        })
    }

    pub(super) fn key(&mut self, key: &Value, len: Operand) -> Flow<Key> {
        let Value::Record(names, parts) = key else {
            return self.scalar(key.clone()).map(Key::One);
        };
        let mut part = |name| {
            names
                .iter()
                .position(|own| *own == name)
                .map(|at| self.scalar(parts[at].clone()))
                .transpose()
        };
        let (start, end, last, is_exhausted) =
            (part("start")?, part("end")?, part("last")?, part("is_exhausted")?);
        let start = start.unwrap_or(Operand::size(0));
        let Some(last) = last else {
            return Ok(Key::Range(start, end.unwrap_or(len), Operand::flag(true)));
        };
        let end = self.ir.binary(BinaryOp::Add, last, Operand::size(1));
        let start = self.ir.select(is_exhausted.unwrap_or(Operand::flag(false)), end, start);
        Ok(Key::Range(start, end, self.ir.binary(BinaryOp::Ne, end, Operand::size(0))))
    }

    pub(super) fn contains(&mut self, key: &Key, len: Operand) -> Operand {
        match *key {
            Key::One(index) => self.ir.binary(BinaryOp::Lt, index, len),
            Key::Range(start, end, fits) => {
                let (ordered, inside) = (
                    self.ir.binary(BinaryOp::Le, start, end),
                    self.ir.binary(BinaryOp::Le, end, len),
                );
                let both = self.ir.binary(BinaryOp::And, ordered, inside);
                self.ir.binary(BinaryOp::And, both, fits)
            }
        }
    }

    /// The part of a sequence at a key that is in bounds.
    pub(super) fn take(&mut self, place: &Place, key: &Key) -> Flow<Place> {
        match *key {
            Key::One(index) => self.element(place, index),
            Key::Range(start, end, _) => {
                let len = self.ir.binary(BinaryOp::Sub, end, start);
                self.part(place, start, len, false)
            }
        }
    }

    pub(super) fn index(&mut self, place: &Place, key: &Value) -> Flow<Place> {
        let len = self.len(place)?;
        let is_inclusive = matches!(key, Value::Record(names, _) if names.contains(&"last"));
        let key = self.key(key, len)?;
        let is_inside = self.contains(&key, len);
        match key {
            Key::One(index) => self.check(
                is_inside,
                "index out of bounds: the len is {} but the index is {}",
                &[len, index],
            )?,
            Key::Range(start, end, _) => {
                let show = if is_inclusive { bad_range::<true> } else { bad_range::<false> };
                self.check_showing(is_inside, show, &[start, end, len])?
            }
        }
        self.take(place, &key)
    }

    /// Indexes a `View`, `Cells` or `Shared`, which is a record of a pointer, an extent and strides.
    /// An index that lacks the last axis gives a row.
    pub(super) fn index_grid(&mut self, grid: &Place, index: &Value) -> Flow<Place> {
        let [first, extent, strides] = ["first", "extent", "strides"]
            .map(|name| self.field(grid, name).and_then(|part| self.load(&part)));
        let (extent, strides) = (self.numbers(&extent?)?, self.numbers(&strides?)?);
        let index = self.numbers(index)?;
        let list = vec!["{}"; index.len()].join(", ");
        let (width, noun) =
            (extent.get(index.len()), if index.len() < extent.len() { "row" } else { "index" });
        // Each axis has a check of its own, which can be proved or hoisted without the others.
        for (axis, &len) in extent[..index.len()].iter().enumerate() {
            // Above rank 3, name only the axis. The whole index and extent would make a long fault,
            // which slows every launch.
            let (bounds, lens) = match extent.len() {
                ..=3 if width.is_none() => (format!("extent [{list}]"), &*extent),
                _ => (format!("length {{}} on axis {axis}"), &extent[axis..=axis]),
            };
            let is_inside = self.ir.binary(BinaryOp::Lt, index[axis], len);
            let text = format!("{noun} [{list}] is out of bounds for {bounds}");
            self.check(is_inside, &text, &[&*index, lens].concat())?;
        }
        let mut position = Operand::size(0);
        for axis in 0..index.len() {
            // The innermost stride is always 1. Use the constant, since a handle that went through
            // a variable no longer shows that.
            let stride = if axis + 1 == extent.len() { Operand::size(1) } else { strides[axis] };
            position = self.ir.offset(position, index[axis], stride);
        }
        let first = self.pointee(&first?)?;
        self.project(&first, &mut |this, first| match first {
            Place::At(store, at) => Ok(match (width, this.advance(store, *at, position)) {
                (Some(&width), at) => Place::Run(store.clone(), at, width, false),
                (None, at) => Place::At(store.clone(), at),
            }),
            _ => Err(this.defect("a grid is not in memory")),
        })
    }

    /// The scalars of a short array, or the one scalar that `value` is.
    pub(super) fn numbers(&mut self, value: &Value) -> Flow<Vec<Operand>> {
        let Value::Array(array) = value else { return Ok(vec![self.scalar(value.clone())?]) };
        let number = |index| {
            let element = self.array_element(array, Operand::size(index))?;
            self.load(&element).and_then(|value| self.scalar(value))
        };
        (0..array.len).map(number).collect()
    }
}
