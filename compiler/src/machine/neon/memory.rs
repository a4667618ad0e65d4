//! Loads and stores.

use super::{
    Class, Condition, Encoder, Op, Place, SCRATCH, SCRATCH_VECTOR, STATUS, Type, ZERO,
    encode::{flag, number, width},
    integer::code,
    opcodes::*,
};
use crate::ir::AtomicOp;

/// The bytes of memory that fill a vector with values of this type. Narrow ones are widened to 32
/// bits.
fn bytes_of_vector(ty: Type) -> usize {
    4 * ty.bytes().min(4)
}

impl Encoder {
    pub(super) fn copy(&mut self, class: Class, to: Place, from: Place) {
        let is_integer = class == Class::Integer;
        let (load, store, bytes) =
            if is_integer { (LDUR, STUR, 8) } else { (LDUR_VECTOR, STUR_VECTOR, 16) };
        match (to, from) {
            _ if to == from => {}
            (Place::Register(_, to), Place::Register(_, from)) => match is_integer {
                true => self.copy_integer(to, from),
                false => self.copy_vector(to, from),
            },
            (Place::Register(_, to), Place::Immediate(bits)) => self.set(to, bits),
            (Place::Register(_, to), _) => self.access(load, bytes, to, from),
            (_, Place::Register(_, from)) => self.access(store, bytes, from, to),
            _ => {
                let scratch = Place::Register(class, self.machine.scratch(class));
                self.copy(class, scratch, from);
                self.copy(class, to, scratch);
            }
        }
    }

    pub(super) fn load(&mut self, op: Op, ty: Type, result: Place, operands: &[Place], at: Place) {
        let (to, wide) = (number(result), flag(1 << 10, ty.bits() == 64));
        match (op, result) {
            (Op::Load, Place::Register(Class::Integer, _)) => {
                let opcode = if ty.is_signed() && ty.bits() < 64 { LDURS } else { LDUR };
                self.access(opcode, ty.bytes(), to, at);
            }
            (Op::Load, _) => {
                self.access(LDUR_VECTOR, bytes_of_vector(ty), to, at);
                for bits in [8, 16].into_iter().filter(|&bits| bits >= ty.bits()) {
                    self.extend_lanes(bits, flag(UNSIGNED, !ty.is_signed()), to, to);
                }
            }
            (Op::LoadBlock, _) => self.access(LDUR_VECTOR, 16, to, at),
            (Op::Splat, _) if self.machine.is_scalar => {
                self.access(LDUR_VECTOR, ty.bytes(), to, at)
            }
            (Op::Splat, _) => {
                let pointer = self.pointer(at);
                self.unary(LD1R | wide, to, pointer);
            }
            (Op::InsertLane(lane), _) => {
                let (pointer, word) = (self.pointer(at), u32::from(lane) * ty.bits() / 32);
                self.copy_vector(to, number(operands[0]));
                self.unary(LD1 | wide | (word / 2) << 30 | (word % 2) << 12, to, pointer);
            }
            (Op::Atomic(op), _) => self.atomic(op, ty, to, operands, at),
            _ => unreachable!("{op:?} reads no memory"),
        }
    }

    pub(super) fn store(&mut self, op: Op, ty: Type, operands: &[Place]) {
        let at = operands[operands.len() - 1];
        match (op, operands[0]) {
            (Op::Prefetch, _) => self.access(PRFUM, 8, 0, at),
            (Op::Store, Place::Register(Class::Integer, value)) => {
                self.access(STUR, ty.bytes(), value, at);
            }
            // A streaming store is a plain one. These CPUs notice when whole lines are written, and
            // then do not read them first.
            (Op::Store | Op::Stream, Place::Register(_, mut value)) => {
                for bits in [16, 8].into_iter().filter(|&bits| bits >= ty.bits()) {
                    self.truncate_lanes(bits, SCRATCH_VECTOR, value);
                    value = SCRATCH_VECTOR;
                }
                self.access(STUR_VECTOR, bytes_of_vector(ty), value, at);
            }
            (Op::StoreFirst, value) => self.access(STUR_VECTOR, ty.bytes(), number(value), at),
            (Op::StoreBlock(0), value) => self.access(STUR_VECTOR, 16, number(value), at),
            _ => unreachable!("{op:?} writes no memory"),
        }
    }

    fn atomic(&mut self, op: AtomicOp, ty: Type, to: u8, operands: &[Place], at: Place) {
        let (pointer, size) = (self.pointer(at), flag(1 << 30, ty.bits() == 64));
        let [first, last] = [0, operands.len() - 1].map(|at| number(operands[at]));
        if std::arch::is_aarch64_feature_detected!("lse") {
            return match op {
                AtomicOp::Add => self.binary(LDADD | size, to, pointer, last),
                AtomicOp::Swap => self.binary(SWP | size, to, pointer, last),
                _ => {
                    self.copy_integer(SCRATCH, first);
                    self.binary(CAS | size, last, pointer, SCRATCH);
                    self.copy_integer(to, SCRATCH);
                }
            };
        }
        let again = self.words.len();
        self.unary(LDXR | size, SCRATCH, pointer);
        match op {
            AtomicOp::Add => self.binary(ADD | width(ty), SCRATCH, SCRATCH, last),
            AtomicOp::Swap => {}
            _ => {
                // If the old value is not the expected one, skip the store and the jump back.
                self.binary(SUBS | width(ty), ZERO, SCRATCH, first);
                self.words.push(B_COND | 3 << 5 | code(Condition::Ne, ty));
            }
        }
        self.binary(STXR | size, if op == AtomicOp::Add { SCRATCH } else { last }, pointer, STATUS);
        let back = (1 << 19) - (self.words.len() - again) as u32;
        self.unary(CBNZ | back << 5, STATUS, 0);
        match op {
            AtomicOp::Add => self.binary(SUB | width(ty), to, SCRATCH, last),
            _ => self.copy_integer(to, SCRATCH),
        }
    }
}
