//! The intrinsics that `src/linear/tile` makes matrix tiles from. Windows of a grid use the first
//! two as well.

use super::{
    Flow, Gather, Lowering,
    value::{Place, Store, Value},
};
use crate::{
    intrinsic::TileIntrinsic,
    ir::{Operand, Space, Stmt, Tensor, TensorOp},
    tiling::{TileNeeds, Tiling},
};

impl Lowering {
    pub(super) fn on_tiles(&mut self, intrinsic: &TileIntrinsic, args: &[Value]) -> Flow<Value> {
        match (intrinsic, args) {
            (TileIntrinsic::Offset, [reference]) => {
                self.in_memory(reference, &|_, _, _, at| Ok(at.into()))
            }
            (TileIntrinsic::PointAt, [reference, at]) => {
                let at = self.scalar(at.clone())?;
                self.in_memory(reference, &|this, _, store, _| {
                    this.borrow(&Place::At(store.clone(), at), false)
                })
            }
            // Only tiles need the rest, so a build without them leaves it out.
            _ if cfg!(not(feature = "linear")) => Err(self.defect("there are no tiles")),
            (&TileIntrinsic::Plan { plan, needs }, _) => {
                self.tile_needs = Some(needs.and(self.tile_needs.unwrap_or(TileNeeds::NONE)));
                self.constant(&plan(self.tiling.unwrap_or(Tiling::FIRST)))
            }
            (TileIntrinsic::Repeat, [len, is_unrolled, function]) => {
                let (len, function) = (self.planned(len)?, Place::Value(function.clone()));
                let item =
                    |this: &mut Self, at: Operand| this.call(function.clone(), &[at.into()], false);
                if self.planned(is_unrolled)? == 0 {
                    return self.generate(len, None, item);
                }
                Ok(Value::tuple((0..len).map(|at| item(self, Operand::size(at))).gather()?))
            }
            (TileIntrinsic::Item, [list, index, value @ ..]) => {
                let list = self.pointee(list)?;
                let item = match self.fields_of(&list) {
                    Some(_) => {
                        self.planned(index).and_then(|at| self.field(&list, &at.to_string()))
                    }
                    None => self.scalar(index.clone()).and_then(|at| self.element(&list, at)),
                }?;
                match value {
                    [value] => self.store(&item, value).map(|()| Value::unit()),
                    _ => self.load(&item),
                }
            }
            (TileIntrinsic::StayRolled, []) => {
                self.loops.last_mut().into_iter().for_each(|own| own.stays_rolled = true);
                Ok(Value::unit())
            }
            (TileIntrinsic::Staged(layout), [bytes, place]) => {
                let space = self.planned(bytes).map(|bytes| self.staging_area(bytes))?;
                let place = self.scalar(place.clone())?;
                self.borrow(&Place::At(Store::Memory(space, layout.clone()), place), false)
            }
            (
                &TileIntrinsic::Tensor(op @ (TensorOp::Address | TensorOp::Copy)),
                [from, rest, old],
            ) => self.in_memory(from, &|this, space, _, at| {
                let inputs = Value::tuple([at.into(), rest.clone()]);
                this.tensor(Tensor { op, memory: Some(space) }, &inputs, old)
            }),
            (&TileIntrinsic::Tensor(op), [inputs, old]) => {
                self.tensor(Tensor { op, memory: None }, inputs, old)
            }
            _ => Err(self.defect("an intrinsic has the wrong arguments")),
        }
    }

    fn planned(&mut self, value: &Value) -> Flow<usize> {
        let known = self.scalar(value.clone())?.known();
        known.map(|number| number as usize).ok_or_else(|| self.defect("a plan is not a constant"))
    }

    /// Calls `each` with the memory that `reference` points into and the offset there.
    fn in_memory(
        &mut self,
        reference: &Value,
        each: &dyn Fn(&mut Self, Space, &Store, Operand) -> Flow<Value>,
    ) -> Flow<Value> {
        let one = |this: &mut Self, place: &Place| match place {
            Place::At(store @ Store::Memory(space, _), at) => each(this, *space, store, *at),
            _ => Err(this.defect("a grid is not in memory")),
        };
        match self.pointee(reference)? {
            Place::Either(tag, places) => self.switch(tag, &places, &one),
            place => one(self, &place),
        }
    }

    /// Emits a tensor instruction, and gives a tuple with the new value of each scalar in `old`.
    fn tensor(&mut self, tensor: Tensor, inputs: &Value, old: &Value) -> Flow<Value> {
        let mut operands = Vec::new();
        self.list_scalars(inputs, &mut operands)?;
        let first_old = operands.len();
        self.list_scalars(old, &mut operands)?;
        let results =
            Vec::from_iter(operands[first_old..].iter().map(|own| self.ir.temp(own.ty())));
        let new = Value::tuple(results.iter().map(|&result| Operand::from(result).into()));
        self.ir.push(Stmt::Tensor { tensor, results, operands });
        Ok(new)
    }
}
