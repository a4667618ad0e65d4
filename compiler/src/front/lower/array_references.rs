//! Keeps a reference to an immutable array right when a mutable variable carries it round a loop.
//!
//! Lowering treats such an array as a value, and puts it in memory (a *frozen* copy) only where it
//! is indexed at run time. A copy inside a loop is refilled in the next round, but in Rust a
//! reference to the earlier array may still be alive. So a variable outside that loop stores the
//! array's contents, and not just a pointer to the copy.

use super::{
    Flow, Lowering,
    sequence::MAX_SELECTED,
    storage::{CellId, Shape},
    value::{Head, HeadId, Place, Store, Value},
};
use crate::ir::{BinaryOp, Build, Operand};
use std::rc::Rc;

impl Lowering {
    /// Checks a `value` that is about to be stored in `target`. If it is a reference that would go
    /// stale, gives the value to store instead.
    pub(super) fn kept_in(&mut self, target: CellId, value: &Value) -> Flow<Option<Value>> {
        let Value::Choice(tag, cases) = value else { return Ok(None) };
        let (mut kept, mut has_changed) = (Vec::new(), false);
        for (id, payload) in cases.iter() {
            let case = Value::Choice(id.tag(), Rc::new([(*id, payload.clone())]));
            let changed = self.kept_case(target, *id, &case)?;
            has_changed |= changed.is_some();
            kept.push((*id, changed.unwrap_or(case)));
        }
        has_changed.then(|| self.switch(*tag, &kept, &|_, case| Ok(case.clone()))).transpose()
    }

    /// Does that for one case of a choice. Its code runs even if the value turns out to be another
    /// case, so it must not trust a position in the payload.
    fn kept_case(&mut self, target: CellId, id: HeadId, case: &Value) -> Flow<Option<Value>> {
        match self.head(id) {
            // Point at a long array, so that it is not copied at each use of the variable.
            Head::Snapshot(Some(len)) if len > MAX_SELECTED => {
                let Place::Value(Value::Array(array)) = self.pointee(case)? else {
                    return Ok(None);
                };
                let copy = self.spill(&array)?;
                let whole =
                    Place::Run(Store::Cell(copy), Operand::size(0), Operand::size(len), true);
                (!self.outlives(target, copy)).then(|| self.borrow(&whole, false)).transpose()
            }
            Head::Pointer(Store::Cell(copy))
            | Head::ArrayPointer(Store::Cell(copy), _)
            | Head::SlicePointer(Store::Cell(copy))
                if self.outlives(target, copy) =>
            {
                self.pointee(case).and_then(|place| self.by_value(copy, place)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Whether `target` lives longer than the contents of the frozen `copy`: it is outside a loop
    /// that refills the copy in each round.
    fn outlives(&self, target: CellId, copy: CellId) -> bool {
        let made = self.cells[target.0 as usize].made;
        let is_in_loop =
            |filled| self.loops.iter().any(|open| made < open.started && open.started < filled);
        self.frozen(copy).is_some_and(is_in_loop)
            && !matches!(self.cells[copy.0 as usize].shape, Shape::Empty)
    }

    /// A reference to `place` that carries the contents which it needs, and so no longer depends on
    /// `copy`.
    fn by_value(&mut self, copy: CellId, place: Place) -> Flow<Value> {
        let (positions, zero) = (self.cells[copy.0 as usize].positions, Operand::size(0));
        match place {
            Place::At(_, at) => {
                let is_inside = self.ir.binary(BinaryOp::Lt, at, Operand::size(positions));
                let at = self.ir.select(is_inside, at, zero);
                let value = self.read_cell(copy, at)?;
                self.borrow(&Place::Value(value), false)
            }
            Place::Run(store, first, len, is_array) => {
                let whole = self.read_elements(&store, zero, positions)?;
                let fixed = len.known().filter(|_| is_array).map(|len| len as usize);
                let payload = Value::tuple([whole, first.into(), len.into()]);
                Ok(self.case(Head::Excerpt(positions, fixed), payload))
            }
            _ => Err(self.defect("a pointer has no position")),
        }
    }
}
