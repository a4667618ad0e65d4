//! Instructions on integer registers. They may use the scratch registers as they like.

use super::{
    Condition, Encoder, Op, Place, SCRATCH, SCRATCH_VECTOR, Type, ZERO,
    encode::{bitmask, flag, lane_width, number, short_number, width},
    opcodes::*,
};

/// The code by which an instruction tests the flags for this condition.
pub(super) fn code(condition: Condition, ty: Type) -> u32 {
    let codes = if ty.is_signed() { [0, 1, 11, 13, 12, 10] } else { [0, 1, 3, 9, 8, 2] };
    codes[condition as usize]
}

impl Encoder {
    pub(super) fn copy_integer(&mut self, to: u8, from: u8) {
        if to != from {
            self.binary(ORR | WIDE, to, ZERO, from);
        }
    }

    /// Sets a register to a constant, 16 bits at a time unless it is a bitmask.
    pub(super) fn set(&mut self, to: u8, bits: u64) {
        let quarters = [0, 1, 2, 3].map(|at| (at, u32::from((bits >> (16 * at)) as u16)));
        let others = |filler: u32| quarters.into_iter().filter(move |own| own.1 != filler);
        let (opcode, filler) =
            if others(0xffff).count() < others(0).count() { (MOVN, 0xffff) } else { (MOVZ, 0) };
        if let Some(fields) = bitmask(bits, Type::U64).filter(|_| others(filler).count() > 1) {
            return self.unary(ORR ^ WITH_BITMASK | WIDE | fields, to, ZERO);
        }
        let mut others = others(filler);
        let (at, first) = others.next().unwrap_or(quarters[0]);
        self.unary(opcode | WIDE | at << 21 | (first ^ filler) << 5, to, 0);
        others.for_each(|(at, own)| self.unary(MOVK | WIDE | at << 21 | own << 5, to, 0));
    }

    fn without_constant(&mut self, operand: Place) -> u8 {
        let Place::Immediate(bits) = operand else { return number(operand) };
        self.set(SCRATCH, bits);
        SCRATCH
    }

    /// Adds or subtracts.
    pub(super) fn arithmetic(&mut self, opcode: u32, ty: Type, to: u8, a: u8, b: Place) {
        if let Place::Immediate(bits) = b {
            let value = if ty.bits() == 64 { bits as i64 } else { (bits as i32).into() };
            if let Some(field) = short_number(value.unsigned_abs()) {
                let opcode = opcode ^ WITH_NUMBER ^ flag(NEGATED, value < 0);
                return self.unary(opcode | width(ty) | field, to, a);
            }
        }
        self.with_registers(opcode, ty, to, a, b);
    }

    fn logic(&mut self, opcode: u32, ty: Type, to: u8, a: u8, b: Place) {
        match b {
            Place::Immediate(bits) if let Some(fields) = bitmask(bits, ty) => {
                self.unary(opcode ^ WITH_BITMASK | width(ty) | fields, to, a);
            }
            _ => self.with_registers(opcode, ty, to, a, b),
        }
    }

    fn with_registers(&mut self, opcode: u32, ty: Type, to: u8, a: u8, b: Place) {
        let b = self.without_constant(b);
        self.binary(opcode | width(ty), to, a, b);
    }

    /// `sbfm` or `ubfm`: moves the bits `first..=last` to the bottom, and extends them by the
    /// type's sign. If `first` is above `last`, it instead moves the bits `0..=last` up by the
    /// type's width less `first`.
    pub(super) fn bit_field(&mut self, ty: Type, to: u8, a: u8, [first, last]: [u32; 2]) {
        let opcode = if ty.is_signed() { SBFM } else { UBFM };
        self.unary(opcode | width(ty) | lane_width(ty) | first << 16 | last << 10, to, a);
    }

    /// Sets the flags, and gives the code of the condition.
    pub(super) fn compare(&mut self, condition: Condition, ty: Type, a: u8, b: Place) -> u32 {
        self.arithmetic(SUBS, Type::U64, ZERO, a, b);
        code(condition, ty)
    }

    pub(super) fn on_integers(&mut self, op: Op, ty: Type, to: u8, operands: &[Place]) {
        let (a, b, bits) = (number(operands[0]), operands.get(1).copied(), ty.bits());
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        let whole = if ty.is_signed() { Type::I64 } else { Type::U64 };
        match (op, b) {
            (Op::Extend, _) => self.bit_field(whole, to, a, [0, bits - 1]),
            (Op::LeadingZeros, _) => self.unary(CLZ | width(ty), to, a),
            (Op::TrailingZeros, _) => {
                self.unary(RBIT | width(ty), to, a);
                self.unary(CLZ | width(ty), to, to);
            }
            (Op::CountOnes, _) => {
                let opcode = first::FMOV_FROM_INTEGER | width(ty) | lane_width(ty);
                self.unary(opcode, SCRATCH_VECTOR, a);
                self.unary(lanes::CNT, SCRATCH_VECTOR, SCRATCH_VECTOR);
                self.unary(lanes::ADDV, SCRATCH_VECTOR, SCRATCH_VECTOR);
                self.unary(first::FMOV_TO_INTEGER, to, SCRATCH_VECTOR);
            }
            (Op::Compare(condition), Some(b)) => {
                let code = self.compare(condition.negated(), ty, a, b);
                self.binary(CSINC | code << 12, to, ZERO, ZERO);
            }
            (Op::Choose(condition), Some(b)) => {
                let code = self.compare(condition, ty, a, b);
                self.binary(CSEL | WIDE | code << 12, to, number(operands[2]), number(operands[3]));
            }
            (Op::Add, Some(b)) => self.arithmetic(ADD, ty, to, a, b),
            (Op::Sub, Some(b)) => self.arithmetic(SUB, ty, to, a, b),
            (Op::And, Some(b)) => self.logic(AND, ty, to, a, b),
            (Op::Or, Some(b)) => self.logic(ORR, ty, to, a, b),
            (Op::Xor, Some(b)) => self.logic(EOR, ty, to, a, b),
            (Op::Mul, Some(b)) => self.with_registers(MUL, ty, to, a, b),
            (Op::Div, Some(b)) => self.with_registers(UDIV, ty, to, a, b),
            (Op::MulHigh, Some(b)) if bits == 64 => {
                self.with_registers(by_sign(SMULH, UMULH), ty, to, a, b);
            }
            (Op::MulHigh, Some(b)) => {
                self.with_registers(by_sign(SMULL, UMULL), ty, to, a, b);
                self.bit_field(whole, to, to, [32, 63]);
            }
            (Op::Shl, Some(Place::Immediate(count))) => {
                let kept = bits - count as u32;
                self.bit_field(ty.unsigned(), to, a, [kept % bits, kept - 1]);
            }
            (Op::Shr, Some(Place::Immediate(count))) => {
                self.bit_field(ty, to, a, [count as u32, bits - 1]);
            }
            (Op::RotateLeft, Some(Place::Immediate(count))) => {
                let right = (bits - count as u32) % bits;
                self.binary(EXTR | width(ty) | lane_width(ty) | right << 10, to, a, a);
            }
            (Op::Shl, Some(b)) => self.with_registers(LSLV, ty, to, a, b),
            (Op::Shr, Some(b)) => self.with_registers(by_sign(ASRV, LSRV), ty, to, a, b),
            _ => unreachable!("{op:?} is not for integer registers"),
        }
    }
}
