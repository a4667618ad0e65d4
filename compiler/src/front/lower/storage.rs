//! Cells: where mutable variables live. A cell takes its shape from what is stored in it.
//!
//! An array of structs is a struct of arrays, so that every leaf is one variable of the IR. A cell
//! inside arrays has one position for each combination of their indices.
//!
//! An array is copied into its variable only once something indexes or changes it there. Until then
//! the cell stands for the value itself, so passing an array on costs nothing.

use super::{
    Flow, Gather, Lowering, Stop,
    listing::Time,
    value::{Array, Elements, HeadId, Names, Place, Store, Value},
};
use crate::{
    ir::{Build, Label, Operand, Stmt, Table, Var},
    types::Type,
};
use std::{rc::Rc, sync::Arc};

/// An array of up to this many scalars is handled element by element, and a larger one in a loop.
pub(super) const MAX_UNROLLED: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CellId(pub u32);

pub(super) struct Cell {
    pub shape: Shape,
    pub positions: usize,
    /// It holds an array's elements, or one field of each of them.
    is_element: bool,
    /// The cell of the whole variable that it is part of. `made` is when that was declared.
    pub root: CellId,
    pub made: Time,
    last_read: Time,
    /// Set in the root of a *frozen* copy, which cannot change. It is when the copy was filled.
    frozen: Option<Time>,
}

#[derive(Clone)]
pub(super) enum Shape {
    Empty,
    Scalar(Var),
    Record(Names, Rc<[CellId]>),
    Array(usize, CellId),
    /// The tag, and the payload of each case that has been stored.
    Choice(Var, Vec<(HeadId, CellId)>),
    Unchanged(Unchanged),
}

/// An array that has been assigned to a variable, and not yet copied into it.
#[derive(Clone)]
pub(super) struct Unchanged {
    array: Rc<Array>,
    /// The place of that assignment, where the copy goes if one turns out to be needed.
    patch: Label,
    last_read: Time,
}

/// One item in the key of a constant array. Arrays with equal keys share a table.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum TablePart {
    Scalar(Operand),
    Record(Names, usize),
    Array(usize),
    Case(Operand),
}

/// A loop that is being lowered.
pub(super) struct OpenLoop {
    pub started: Time,
    /// The loop ends whatever values it reads.
    pub is_counted: bool,
    pub stays_rolled: bool,
    /// A cell's shape grew after the body had read it. The next round could see a case that the
    /// read did not handle, so the body must be lowered again.
    pub is_stale: bool,
}

impl Lowering {
    pub(super) fn new_cell(&mut self) -> CellId {
        let (root, made) = (CellId(self.cells.len() as u32), self.ir.tick());
        self.cells.push(Cell {
            shape: Shape::Empty,
            positions: 1,
            is_element: false,
            root,
            made,
            last_read: 0,
            frozen: None,
        });
        root
    }

    /// A cell for the elements of an array.
    pub(super) fn new_elements(&mut self, len: usize) -> CellId {
        let id = self.new_cell();
        let cell = &mut self.cells[id.0 as usize];
        (cell.positions, cell.is_element) = (len, true);
        id
    }

    /// A cell for a field of `whole`, or for its elements if it has a `len`.
    fn part_of(&mut self, whole: CellId, len: Option<usize>) -> CellId {
        let Cell { positions, is_element, root, made, .. } = self.cells[whole.0 as usize];
        let part = self.new_elements(positions.saturating_mul(len.unwrap_or(1)));
        let cell = &mut self.cells[part.0 as usize];
        (cell.root, cell.made) = (root, made);
        cell.is_element = is_element || len.is_some();
        part
    }

    /// Forbids further writes to a copy of an array, which any number of values may share.
    pub(super) fn freeze(&mut self, copy: CellId, filled: Time) {
        self.cells[copy.0 as usize].frozen = Some(filled);
    }

    /// When the cell was filled, if it is part of a frozen copy.
    pub(super) fn frozen(&self, id: CellId) -> Option<Time> {
        self.cells[self.cells[id.0 as usize].root.0 as usize].frozen
    }

    /// A mutable variable with no value yet.
    pub(super) fn declare(&mut self) -> Place {
        Place::At(Store::Cell(self.new_cell()), Operand::size(0))
    }

    /// A mutable variable that holds `value`.
    pub(super) fn variable(&mut self, value: &Value) -> Flow<Place> {
        let place = self.declare();
        self.store(&place, value)?;
        Ok(place)
    }

    /// The shape of a cell. This notes the read, so that a loop is lowered again if the shape grows
    /// later.
    pub(super) fn shape(&mut self, id: CellId) -> Shape {
        let now = self.ir.tick();
        let cell = &mut self.cells[id.0 as usize];
        cell.last_read = now;
        cell.shape.clone()
    }

    /// As [`Self::shape`], for code that needs the places of an array's elements.
    pub(super) fn shape_in_place(&mut self, id: CellId) -> Flow<Shape> {
        let cell = &mut self.cells[id.0 as usize];
        if let Shape::Unchanged(Unchanged { array, patch, last_read }) = cell.shape.clone() {
            // Only earlier reads of the whole array could miss a later write, so only those still
            // count.
            (cell.shape, cell.last_read) = (Shape::Empty, last_read);
            let (value, effects) = (Value::Array(array), std::mem::take(&mut self.effects));
            self.on_edge(patch, |this| this.copy_into(id, Operand::size(0), &value))?;
            self.effects = effects;
        }
        Ok(self.shape(id))
    }

    /// Whether copying `array` into the cell can be put off. It can if this is the cell's first
    /// store, and no loop repeats it while the cell lives.
    fn can_stand_for(&self, id: CellId, array: &Array) -> bool {
        let cell = &self.cells[id.0 as usize];
        matches!(cell.shape, Shape::Empty)
            && !cell.is_element
            && self.loops.last().is_none_or(|open| open.started < cell.made)
            && self.has_only_numbers(array)
    }

    fn has_only_numbers(&self, array: &Array) -> bool {
        match &array.elements {
            Elements::Listed(values) => values.first().is_some_and(|first| self.is_numbers(first)),
            Elements::Repeated(value) => self.is_numbers(value),
            Elements::Stored(cell) => self.holds_numbers(*cell),
        }
    }

    fn is_numbers(&self, value: &Value) -> bool {
        match value {
            Value::Scalar(_) => true,
            Value::Record(_, fields) => fields.iter().all(|field| self.is_numbers(field)),
            Value::Array(array) => self.has_only_numbers(array),
            Value::Choice(..) => false,
        }
    }

    fn holds_numbers(&self, id: CellId) -> bool {
        match &self.cells[id.0 as usize].shape {
            Shape::Scalar(_) | Shape::Unchanged(_) => true,
            Shape::Record(_, fields) => fields.iter().all(|&field| self.holds_numbers(field)),
            Shape::Array(_, element) => self.holds_numbers(*element),
            Shape::Empty | Shape::Choice(..) => false,
        }
    }

    fn grow(&mut self, id: CellId, shape: Shape) {
        let cell = &mut self.cells[id.0 as usize];
        cell.shape = shape;
        if let Some(open) = self
            .loops
            .iter_mut()
            .find(|open| cell.made < open.started && open.started < cell.last_read)
        {
            open.is_stale = true;
        }
    }

    /// Gives the cell the outermost shape of `value`, and room for each of its cases.
    fn shape_for(&mut self, id: CellId, value: &Value) -> Shape {
        let Cell { ref shape, positions, made, .. } = self.cells[id.0 as usize];
        let old = shape.clone();
        let mut shape = match (&old, value) {
            (Shape::Empty, Value::Scalar(scalar)) => {
                Shape::Scalar(self.ir.variable(scalar.ty(), positions, made))
            }
            (Shape::Empty, Value::Record(names, fields)) => {
                Shape::Record(names, fields.iter().map(|_| self.part_of(id, None)).collect())
            }
            (Shape::Empty, Value::Array(array)) => {
                Shape::Array(array.len, self.part_of(id, Some(array.len)))
            }
            (Shape::Empty, Value::Choice(..)) => {
                Shape::Choice(self.ir.variable(Type::U32, positions, made), Vec::new())
            }
            _ => old.clone(),
        };
        let mut grew = matches!(old, Shape::Empty);
        if let (Shape::Choice(_, known), Value::Choice(_, cases)) = (&mut shape, value) {
            for (head, _) in cases.iter() {
                if known.iter().all(|(own, _)| own != head) {
                    known.push((*head, self.part_of(id, None)));
                    grew = true;
                }
            }
        }
        if grew {
            self.grow(id, shape.clone());
        }
        shape
    }

    pub(super) fn write_cell(&mut self, id: CellId, at: Operand, value: &Value) -> Flow<()> {
        self.spend(1)?;
        if self.frozen(id).is_some() {
            return Err(self.refusal(
                "an element of a constant or temporary is changed; copy it to a `let mut` first",
            ));
        }
        if let Value::Array(array) = value {
            if self.can_stand_for(id, array) {
                let (array, patch) = (array.clone(), self.ir.patch());
                self.grow(id, Shape::Unchanged(Unchanged { array, patch, last_read: 0 }));
                return Ok(());
            }
            if matches!(self.cells[id.0 as usize].shape, Shape::Unchanged(_)) {
                self.shape_in_place(id)?;
            }
        }
        self.copy_into(id, at, value)
    }

    fn copy_into(&mut self, id: CellId, at: Operand, value: &Value) -> Flow<()> {
        let kept = self.kept_in(id, value)?;
        let value = kept.as_ref().unwrap_or(value);
        match (self.shape_for(id, value), value) {
            (Shape::Scalar(var), Value::Scalar(scalar)) => self.ir.set(var, at, *scalar),
            (Shape::Record(_, cells), Value::Record(_, fields)) if cells.len() == fields.len() => {
                cells
                    .iter()
                    .zip(fields.iter())
                    .try_for_each(|(&cell, field)| self.write_cell(cell, at, field))?;
            }
            (Shape::Array(len, element), Value::Array(array)) if len == array.len => {
                let first = self.ir.offset(Operand::size(0), at, Operand::size(len));
                self.write_elements(&Store::Cell(element), first, array)?;
            }
            (Shape::Choice(var, cells), Value::Choice(tag, cases)) => {
                self.ir.set(var, at, *tag);
                for (head, cell) in cells {
                    if let Some((_, payload)) = cases.iter().find(|case| case.0 == head) {
                        self.write_cell(cell, at, payload)?;
                    }
                }
            }
            _ => return Err(self.defect("a variable is assigned a value of another shape")),
        }
        Ok(())
    }

    pub(super) fn read_cell(&mut self, id: CellId, at: Operand) -> Flow<Value> {
        self.spend(1)?;
        Ok(match self.shape(id) {
            // rustc has proved that no path reads a variable before it has a value.
            Shape::Empty => return Err(Stop::Diverged),
            Shape::Scalar(var) => self.ir.get(var, at).into(),
            Shape::Unchanged(unchanged) => {
                let (array, last_read) = (unchanged.array.clone(), self.ir.tick());
                self.cells[id.0 as usize].shape =
                    Shape::Unchanged(Unchanged { last_read, ..unchanged });
                Value::Array(array)
            }
            Shape::Record(names, cells) => Value::Record(
                names,
                cells.iter().map(|&cell| self.read_cell(cell, at)).gather()?.into(),
            ),
            Shape::Array(len, element) => {
                let first = self.ir.offset(Operand::size(0), at, Operand::size(len));
                self.read_elements(&Store::Cell(element), first, len)?
            }
            Shape::Choice(var, cells) => {
                let tag = self.cell_tag(var, &cells, at);
                Value::Choice(
                    tag,
                    cells
                        .into_iter()
                        .map(|(head, cell)| Ok((head, self.read_cell(cell, at)?)))
                        .gather()?
                        .into(),
                )
            }
        })
    }

    pub(super) fn cell_tag(
        &mut self,
        var: Var,
        cases: &[(HeadId, CellId)],
        at: Operand,
    ) -> Operand {
        match cases {
            [(only, _)] => only.tag(),
            _ => self.ir.get(var, at),
        }
    }

    /// How many scalars one position of a cell has.
    pub(super) fn cell_width(&self, id: CellId) -> usize {
        match &self.cells[id.0 as usize].shape {
            Shape::Empty | Shape::Scalar(_) => 1,
            Shape::Unchanged(unchanged) => unchanged.array.len,
            Shape::Record(_, cells) => {
                cells.iter().fold(0, |sum, &cell| sum.saturating_add(self.cell_width(cell)))
            }
            Shape::Array(len, element) => len.saturating_mul(self.cell_width(*element)),
            Shape::Choice(_, cases) => {
                cases.iter().fold(1, |sum, case| sum.saturating_add(self.cell_width(case.1)))
            }
        }
    }

    /// Copies an immutable array into a frozen cell, so that it can be indexed at run time. An
    /// earlier copy is reused while it is in scope.
    pub(super) fn spill(&mut self, array: &Array) -> Flow<CellId> {
        match (&array.elements, array.spilled.get()) {
            (Elements::Stored(cell), _) => return Ok(*cell),
            (_, Some((cell, block))) if self.ir.is_open(block) => return Ok(cell),
            _ => {}
        }
        let mut parts = Vec::new();
        let (cell, block) = if self.constant_parts(array, &mut parts) {
            (self.table(array, parts)?, 0)
        } else {
            // Put the copy where the array was made, so that a loop which reads it does not copy it
            // in each round.
            let cell = self.new_elements(array.len);
            self.ir.open();
            let written = self.write_elements(&Store::Cell(cell), Operand::size(0), array);
            let stmts = self.ir.close();
            written?;
            (cell, self.ir.hoist(array.made, stmts))
        };
        self.freeze(cell, block);
        array.spilled.set(Some((cell, block)));
        Ok(cell)
    }

    /// Says whether an array is constant, and adds its key to `parts`.
    fn constant_parts(&self, array: &Array, parts: &mut Vec<TablePart>) -> bool {
        let Elements::Listed(elements) = &array.elements else { return false };
        parts.push(TablePart::Array(array.len));
        elements.iter().all(|element| self.constant_value(element, parts))
    }

    fn constant_value(&self, value: &Value, parts: &mut Vec<TablePart>) -> bool {
        match value {
            Value::Scalar(scalar) => {
                parts.push(TablePart::Scalar(*scalar));
                matches!(scalar, Operand::Constant(_))
            }
            Value::Record(names, fields) => {
                parts.push(TablePart::Record(names, fields.len()));
                fields.iter().all(|field| self.constant_value(field, parts))
            }
            Value::Array(array) => self.constant_parts(array, parts),
            Value::Choice(tag, cases) => {
                parts.push(TablePart::Case(*tag));
                matches!(&**cases, [(_, payload)] if self.constant_value(payload, parts))
            }
        }
    }

    /// A cell whose variables are read-only tables of the constant `array`.
    fn table(&mut self, array: &Array, key: Vec<TablePart>) -> Flow<CellId> {
        if let Some(&cell) = self.tables.get(&key) {
            return Ok(cell);
        }
        // Data is not code, so it does not count towards the kernel's size.
        let spent = (std::mem::take(&mut self.steps), std::mem::take(&mut self.ir.emitted));
        let cell = self.new_elements(array.len);
        self.ir.open();
        let written = self.write_elements(&Store::Cell(cell), Operand::size(0), array);
        for stmt in self.ir.close() {
            if let Stmt::Set {
                var,
                index: Operand::Constant(at),
                value: Operand::Constant(value),
            } = stmt
            {
                let len = self.ir.variables[var.0 as usize].len;
                let table =
                    self.ir.tables.entry(var).get_or_insert_with(|| Table(vec![0; len].into()));
                Arc::make_mut(&mut table.0)[at.bits as usize] = value.bits;
            }
        }
        (self.steps, self.ir.emitted) = spent;
        written.map_err(|_| {
            self.refusal(
                "a constant table is too large to be part of a kernel; pass it in a buffer",
            )
        })?;
        self.tables.insert(key, cell);
        Ok(cell)
    }
}
