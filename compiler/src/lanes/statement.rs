//! Writes the statements that are not control flow.

use super::{Gang, Held, each_lane::call, frame, sum::Sum};
use crate::{
    abi::header,
    ir::{self, Coordinate, Operand, Sharing, Space, Stmt, Temp},
    machine::{Address, Assembly, Op, Value},
    types::Type,
};

/// Loads a word of the frame that stays the same during a call.
pub(super) fn parameter(code: &mut Assembly, offset: usize) -> Value {
    code.load_constant(Op::Load, Type::U64, Address::in_frame(offset))
}

/// Loads word `number` of an array. The frame has that array's address at the offset `array`.
pub(super) fn entry(code: &mut Assembly, array: usize, number: usize) -> Value {
    let array = parameter(code, array);
    code.load_constant(Op::Load, Type::U64, Address::at(array, 8 * number))
}

impl Gang<'_> {
    pub(super) fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let { result, op } => {
                self.is_uniform = self.body.shapes.is_uniform((*result).into())
                    && !matches!(op, ir::Op::Vote { .. });
                if let Some(held) = self.compute(*result, op) {
                    self.held.insert(*result, held);
                }
                self.is_uniform = false;
            }
            Stmt::LoadVector { results, access } => {
                let fields = self.load(*access, results[0].ty, results.len());
                results
                    .iter()
                    .zip(fields)
                    .for_each(|(&result, held)| _ = self.held.insert(result, held));
            }
            Stmt::Store { access, value } => self.store(*access, &[*value]),
            Stmt::StoreVector { access, values } => self.store(*access, values),
            Stmt::Fence { .. } => self.code.effect(Op::Fence),
            Stmt::Put { value } => {
                let (operands, put) = (self.typed(&[*value]), self.context.helpers.put);
                self.each_lane(&operands, None, &mut |code, word| Some(call(code, put, word)));
            }
            _ => unreachable!("{stmt:?} is gone before code is generated"),
        }
    }

    fn given(&self, offset: usize) -> Option<Held> {
        self.given.iter().find(|given| given.0 == offset).map(|given| given.1.clone())
    }

    /// Writes an operation and gives its value. That may be `None` if nothing uses it.
    fn compute(&mut self, result: Temp, op: &ir::Op) -> Option<Held> {
        let ty = result.ty;
        Some(match *op {
            ir::Op::Argument { offset } if self.body.takes_values => self.given(offset)?,
            ir::Op::Argument { offset } => {
                let at = Address::at(parameter(self.code, frame::WORDS), offset);
                match ty.is_float() {
                    true => Held::Vectors([self.code.load_constant(Op::Splat, ty, at)][..].into()),
                    false => {
                        let value = self.code.load_constant(Op::Load, ty, at);
                        self.in_register(value)
                    }
                }
            }
            ir::Op::Coordinate { which: Coordinate::BlocksInGrid, axis } => {
                let blocks = entry(self.code, frame::WORDS, header::extent(axis));
                self.in_register(blocks)
            }
            ir::Op::Coordinate { which: Coordinate::Block, axis } => {
                self.in_register(self.block[axis])
            }
            ir::Op::Coordinate { axis, .. } => {
                let stride = i64::from(!self.is_uniform);
                Held::Sum(Sum {
                    stride,
                    ..Sum::of(self.code, self.first[axis]).moved(stride * self.skipped as i64)
                })
            }
            ir::Op::Lane => Held::Sum(Sum { stride: (!self.is_uniform).into(), ..Sum::default() }),
            ir::Op::Load { access }
                if (access.space, access.sharing) == (Space::Workspace, Sharing::Constant) =>
            {
                self.given(access.offset.known()? as usize)?
            }
            ir::Op::Load { access } => self.load(access, ty, 1).pop()?,
            ir::Op::Lookup { ref table, index } => self.look_up(table, index, ty),
            ir::Op::Atomic { op, access, expected, value } => {
                return self.atomic(
                    result,
                    op,
                    access,
                    &Vec::from_iter(expected.into_iter().chain([value])),
                );
            }
            ir::Op::Vote { value, .. } => {
                let all = self.surely(value, true).unwrap_or_else(|| self.code.integer(0));
                self.in_register(all)
            }
            ir::Op::Open { message, printed } => {
                let message = self.code.integer((self.body.first_message + message).into());
                let count = self.register(printed.unwrap_or(Operand::size(usize::MAX)));
                let has_room = call(self.code, self.context.helpers.open, &[message, count]);
                self.in_register(has_room)
            }
            _ => self.arithmetic(result, op),
        })
    }
}
