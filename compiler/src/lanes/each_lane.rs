//! Operations that have no vector instruction, done for one active lane after the other.

use super::{Gang, Held, Helper, frame, gang::lane_type, sum::Sum};
use crate::{
    ir::{self, Access, AtomicOp, Operand, Temp, evaluate},
    machine::{Address, Assembly, Condition, Op, Value},
    types::Type,
};

/// Writes the code for one lane. It gets that lane's operands in integer registers, with floats as
/// their bits, and gives its result in the same way.
type Visit<'f> = &'f mut dyn FnMut(&mut Assembly, &[Value]) -> Option<Value>;

/// A value in a form from which single lanes can be read: a formula, or a row of scratch memory.
pub(super) enum Lanes {
    Linear(Sum, Type),
    Stored(Address, Type),
}

/// The type that a value has in an integer register, where a float is just its bits.
fn bits_type(ty: Type) -> Type {
    if ty.is_float() { ty.unsigned() } else { ty }
}

impl Lanes {
    pub fn get(&self, code: &mut Assembly, lane: Value) -> Value {
        match *self {
            Self::Linear(ref sum, _) if sum.stride == 0 => sum.register(code),
            Self::Linear(ref sum, ty) => {
                let own =
                    sum.clone().plus(code, Sum::of(code, lane).times(sum.stride)).register(code);
                code.op(Op::Extend, ty, &[own])
            }
            Self::Stored(row, ty) => match code.known(lane) {
                Some(lane) => code.load(ty, row.moved(lane as isize * ty.bytes() as isize)),
                None => code.load(ty, row.indexed(lane, ty.bytes())),
            },
        }
    }
}

/// # Safety
/// The frame's call has an [`evaluate::Function`] and its operands.
unsafe extern "C" fn evaluate_call(frame: *mut u8) {
    // SAFETY: as the caller says, and the frame is this thread's own.
    unsafe {
        let call = frame.add(frame::CALL).cast::<[u64; 4]>();
        let [_, a, b, c] = *call;
        (*call)[0] = call.cast::<evaluate::Function>().read()(a, b, c);
    }
}

pub(super) fn call(code: &mut Assembly, helper: Helper, words: &[Value]) -> Value {
    for (number, &word) in words.iter().enumerate() {
        code.store(Type::U64, word, Address::in_frame(frame::CALL + 8 * number));
    }
    code.effect(Op::Call(helper as usize));
    code.load(Type::U64, Address::in_frame(frame::CALL))
}

impl Gang<'_> {
    pub(super) fn first_active(&mut self) -> Value {
        if self.active.is_none() {
            return self.code.integer(0);
        }
        let bits = self.active_bits();
        self.code.op(Op::TrailingZeros, Type::U64, &[bits])
    }

    pub(super) fn last_active(&mut self) -> Value {
        if self.active.is_none() {
            return self.code.integer(self.lanes() as u64 - 1);
        }
        let bits = self.active_bits();
        let above = self.code.op(Op::LeadingZeros, Type::U64, &[bits]);
        self.code.by(Op::Xor, Type::U64, above, 63)
    }

    fn row(number: usize) -> Address {
        assert!(number < frame::SCRATCH_ROWS);
        Address::in_frame(frame::SCRATCH + number * frame::SCRATCH_ROW)
    }

    /// Makes the lanes of a value readable one by one, if need be through this `row` of scratch
    /// memory.
    pub(super) fn apart(&mut self, held: &Held, ty: Type, row: usize) -> Lanes {
        let first = match held {
            Held::Sum(sum) if sum.index.is_none() => return Lanes::Linear(sum.clone(), ty),
            Held::Vectors(parts)
                if self.parts(ty) == 1 && (self.is_uniform || self.code.machine.is_scalar) =>
            {
                self.code.op(Op::First, bits_type(ty), parts)
            }
            Held::Mask(mask) if mask.is_uniform => self.any(mask),
            _ => {
                for (number, part) in self.vectors_of(held, ty).into_iter().enumerate() {
                    let offset = number * self.code.machine.vector_bytes();
                    self.code.store(lane_type(ty), part, Self::row(row).moved(offset as isize));
                }
                return Lanes::Stored(Self::row(row), bits_type(lane_type(ty)));
            }
        };
        Lanes::Linear(Sum::of(self.code, first), ty)
    }

    pub(super) fn lane_of(&mut self, held: &Held, ty: Type, lane: Value) -> Value {
        self.apart(held, ty, 0).get(self.code, lane)
    }

    /// Turns the bits in an integer register into a value of `ty` that all lanes share.
    pub(super) fn with_bits(&mut self, bits: Value, ty: Type) -> Held {
        match ty.is_float() {
            true => Held::Vectors([self.code.op(Op::Splat, ty, &[bits])][..].into()),
            false => self.in_register(bits),
        }
    }

    /// Writes a loop that runs `visit` for each active lane in turn. If there is a `result` type,
    /// the results are gathered into vectors again.
    pub(super) fn each_lane(
        &mut self,
        operands: &[(Held, Type)],
        result: Option<Type>,
        visit: Visit,
    ) -> Option<Held> {
        let operands =
            Vec::from_iter((1..).zip(operands).map(|(row, (held, ty))| self.apart(held, *ty, row)));
        let mut at = |code: &mut Assembly, lane| {
            let operands = Vec::from_iter(operands.iter().map(|own| own.get(code, lane)));
            visit(code, &operands)
        };
        if self.is_uniform || self.code.machine.is_scalar {
            let first = self.code.integer(0);
            return at(self.code, first).zip(result).map(|(bits, ty)| self.with_bits(bits, ty));
        }
        let (bits, ty) = (self.active_bits(), result.map(lane_type));
        let code = &mut *self.code;
        let (done, (again, left)) = (code.open_block(), code.open_loop(&[bits]));
        let lane = code.op(Op::TrailingZeros, Type::U64, &left);
        if let Some((value, ty)) = at(code, lane).zip(ty) {
            code.store(bits_type(ty), value, Self::row(0).indexed(lane, ty.bytes()));
        }
        let below = code.by(Op::Sub, Type::U64, left[0], 1);
        let left = code.op(Op::And, Type::U64, &[left[0], below]);
        code.jump_if(left, again, &[left]);
        code.jump(done, &[]);
        code.close_loop();
        code.close_block(done);
        let bytes = self.code.machine.vector_bytes();
        let part = |ty, number: usize| (ty, Self::row(0).moved((number * bytes) as isize));
        let parts = Vec::from_iter(
            (0..self.parts(ty?)).map(|number| part(ty.unwrap_or(Type::U32), number)),
        );
        Some(Held::Vectors(
            parts.into_iter().map(|(ty, at)| self.code.load_vector(ty, at)).collect(),
        ))
    }

    pub(super) fn typed(&mut self, operands: &[Operand]) -> Vec<(Held, Type)> {
        operands.iter().map(|&own| (self.held(own), own.ty())).collect()
    }

    /// Computes an operation on floats by calling the interpreter's function for it, lane by lane.
    pub(super) fn interpreted(&mut self, ty: Type, op: &ir::Op) -> Held {
        let (function, _) =
            evaluate::function(op, ty).expect("every operation on numbers has a function");
        let (function, operands) =
            (self.code.integer(function as usize as u64), self.typed(&op.operands()));
        let visit: Visit = &mut |code, operands| {
            Some(call(code, evaluate_call, &[&[function], operands].concat()))
        };
        self.each_lane(&operands, Some(ty), visit).expect("it has a result")
    }

    pub(super) fn atomic(
        &mut self,
        result: Temp,
        op: AtomicOp,
        access: Access,
        values: &[Operand],
    ) -> Option<Held> {
        let (ty, is_used) = (result.ty, self.definitions.is_used_from(result, 0));
        let (place, is_alone) =
            (self.place(access), self.context.signature.is_in_block(access.space));
        let is_counting = op == AtomicOp::Add
            && !ty.is_float()
            && place.is_uniform()
            && self.body.shapes.is_uniform(values[0]);
        if is_counting && !is_used {
            let (bits, step) = (self.active_bits(), self.register(values[0]));
            let count = self.code.op(Op::CountOnes, Type::U64, &[bits]);
            let (all, at) =
                (self.code.op(Op::Mul, Type::U64, &[count, step]), place.address(self.code, true));
            update(self.code, op, ty, at, &[all], is_alone);
            return None;
        }
        let is_whole = self.active.is_none() && !self.is_uniform && !self.code.machine.is_scalar;
        if let ([value], true) = (values, is_alone && is_whole && !is_used) {
            // Unroll the loop over the lanes, which would take longer than these short updates.
            let (addresses, held) = (self.addresses(&place), self.held(*value));
            let values = self.apart(&held, ty, 1);
            for lane in 0..self.lanes() {
                let (at, lane) = (self.address(&addresses, lane), self.code.integer(lane as u64));
                let value = values.get(self.code, lane);
                update(self.code, op, ty, at, &[value], is_alone);
            }
            return None;
        }
        let operands = [vec![(Held::Sum(place), Type::U64)], self.typed(values)].concat();
        self.each_lane(&operands, is_used.then_some(ty), &mut |code, operands| {
            Some(update(code, op, ty, Address::at(operands[0], 0), &operands[1..], is_alone))
        })
    }
}

/// Writes one lane's atomic update, and gives the old value. If it `is_alone`, no other OS thread
/// uses this memory, so a plain load and store will do.
fn update(
    code: &mut Assembly,
    op: AtomicOp,
    ty: Type,
    at: Address,
    values: &[Value],
    is_alone: bool,
) -> Value {
    let (bits, value) = (ty.unsigned(), values[values.len() - 1]);
    let extended = |code: &mut Assembly, old| code.op(Op::Extend, bits_type(ty), &[old]);
    let changed = |code: &mut Assembly, old: Value| {
        let (old, wide) = (extended(code, old), if ty.is_signed() { Type::I64 } else { Type::U64 });
        let (condition, operands) = match op {
            AtomicOp::Add if ty.is_float() => {
                let floats = [old, value].map(|own| code.op(Op::Splat, ty, &[own]));
                let sum = code.op(Op::Add, ty, &floats);
                return code.op(Op::First, bits, &[sum]);
            }
            AtomicOp::Add => return code.op(Op::Add, wide, &[old, value]),
            AtomicOp::And => return code.op(Op::And, wide, &[old, value]),
            AtomicOp::Or => return code.op(Op::Or, wide, &[old, value]),
            AtomicOp::Xor => return code.op(Op::Xor, wide, &[old, value]),
            AtomicOp::Swap => return value,
            AtomicOp::Min => (Condition::Lt, [value, old]),
            AtomicOp::Max => (Condition::Gt, [value, old]),
            AtomicOp::CompareSwap => (Condition::Eq, [old, values[0]]),
        };
        let wins = code.op(Op::Compare(condition), wide, &operands);
        code.select(wide, wins, value, old)
    };
    let atomically = |code: &mut Assembly, op, values: &[Value]| {
        code.read(Op::Atomic(op), bits, crate::machine::Class::Integer, values, at)
    };
    let is_native = matches!(op, AtomicOp::Swap | AtomicOp::CompareSwap)
        || op == AtomicOp::Add && !ty.is_float();
    let old = if is_alone {
        let old = code.load(bits, at);
        let new = changed(code, old);
        code.store(bits, new, at);
        old
    } else if is_native {
        atomically(code, op, values)
    } else {
        let (first, done) = (code.load(bits, at), code.open_block());
        let (again, expected) = code.open_loop(&[first]);
        let new = changed(code, expected[0]);
        let seen = atomically(code, AtomicOp::CompareSwap, &[expected[0], new]);
        let has_lost = code.op(Op::Compare(Condition::Ne), Type::U64, &[seen, expected[0]]);
        code.jump_if(has_lost, again, &[seen]);
        code.jump(done, &[seen]);
        code.close_loop();
        code.close_block(done).map_or(first, |values| values[0])
    };
    extended(code, old)
}
