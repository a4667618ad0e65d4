//! Instructions that keep the width of a vector's lanes.

use super::{
    Condition, Encoder, Op, Place, SCRATCH_VECTOR as SCRATCH, Type,
    encode::{flag, lane_width, number},
    opcodes::{UNSIGNED, UPPER, WIDE_LANES, first, lanes::*},
};

/// The flag that makes an instruction unsigned, if `ty` is.
pub(super) fn sign(ty: Type) -> u32 {
    flag(UNSIGNED, !ty.is_signed())
}

impl Encoder {
    pub(super) fn copy_vector(&mut self, to: u8, from: u8) {
        if to != from {
            self.binary(ORR, to, from, from);
        }
    }

    /// The opcode of an operation on one or two vectors, if a single instruction does it.
    fn plain(&self, op: Op, ty: Type) -> Option<u32> {
        let floating = |first, all| if self.machine.is_scalar { first } else { all };
        let sized = match (op, ty.is_float()) {
            (Op::And, _) => return Some(AND),
            (Op::Or, _) => return Some(ORR),
            (Op::Xor, _) => return Some(EOR),
            (Op::Not, _) => return Some(NOT),
            (Op::NoLanes, _) => return Some(MOVI),
            (Op::PermuteBytes, _) => return Some(TBL),
            (Op::Add, true) => floating(first::FADD, FADD),
            (Op::Sub, true) => floating(first::FSUB, FSUB),
            (Op::Mul, true) => floating(first::FMUL, FMUL),
            (Op::Div, true) => floating(first::FDIV, FDIV),
            (Op::Sqrt, true) => floating(first::FSQRT, FSQRT),
            (Op::Round(mode), true) => [FRINTN, FRINTM, FRINTP, FRINTZ][mode as usize],
            (Op::Compare(Condition::Eq), true) => FCMEQ,
            (Op::Convert { from }, true) => SCVTF | sign(from),
            (Op::Convert { .. }, false) => FCVTZS | sign(ty),
            (Op::Add, false) => ADD,
            (Op::Sub, false) => SUB,
            (Op::Mul, false) => MUL,
            (Op::Min, false) => SMIN | sign(ty),
            (Op::Max, false) => SMAX | sign(ty),
            (Op::Shl, false) => SSHL,
            (Op::LeadingZeros, false) => CLZ,
            (Op::Compare(Condition::Eq), false) => CMEQ,
            (Op::Unzip { is_odd }, _) => [UZP1, UZP2][usize::from(is_odd)],
            (Op::Zip { is_upper }, _) => [ZIP1, ZIP2][usize::from(is_upper)],
            _ => return None,
        };
        Some(sized | lane_width(ty))
    }

    pub(super) fn on_vectors(&mut self, op: Op, ty: Type, to: u8, operands: &[Place]) {
        if let &[value, Place::Immediate(count)] = operands {
            return self.shift(op, ty, to, number(value), count as u32);
        }
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).copied().map_or(0, number));
        if let Some(opcode) = self.plain(op, ty) {
            return self.binary(opcode, to, a, b);
        }
        let wide = lane_width(ty);
        match op {
            Op::AndNot => self.binary(BIC, to, b, a),
            Op::Select => self.select(to, a, b, c),
            Op::Compare(Condition::Lt) if !ty.is_float() => {
                self.binary(CMGT | sign(ty) | wide, to, b, a);
            }
            Op::Compare(Condition::Lt) => self.binary(FCMGT | wide, to, b, a),
            Op::Compare(Condition::Le) if ty.is_float() => self.binary(FCMGE | wide, to, b, a),
            Op::Compare(Condition::Ne) if ty.is_float() => {
                self.binary(FCMEQ | wide, to, a, b);
                self.unary(NOT, to, to);
            }
            // NEON's own minimum and maximum treat NaNs and zeros differently.
            Op::Min | Op::Max => {
                let mask = if to == a || to == b { SCRATCH } else { to };
                let [greater, less] = if op == Op::Min { [b, a] } else { [a, b] };
                self.binary(FCMGT | wide, mask, greater, less);
                self.select(to, mask, a, b);
            }
            Op::MulAdd if self.machine.is_scalar => {
                self.binary(first::FMADD | wide | u32::from(c) << 10, to, a, b);
            }
            Op::MulAdd => {
                let sum = if to != c && (to == a || to == b) { SCRATCH } else { to };
                self.copy_vector(sum, c);
                self.binary(FMLA | wide, sum, a, b);
                self.copy_vector(to, sum);
            }
            Op::Shr => {
                self.unary(NEG | wide, SCRATCH, b);
                self.binary(SSHL | sign(ty) | wide, to, a, SCRATCH);
            }
            Op::MulHigh => {
                self.binary(SMULL | sign(ty), SCRATCH, a, b);
                self.binary(SMULL | sign(ty) | UPPER, to, a, b);
                self.binary(UZP2, to, SCRATCH, to);
            }
            Op::MulHalves => {
                self.truncate_lanes(32, SCRATCH, a);
                self.truncate_lanes(32, to, b);
                self.binary(SMULL | UNSIGNED, to, SCRATCH, to);
            }
            Op::CountOnes => {
                self.unary(CNT, to, a);
                (0..ty.bytes().ilog2())
                    .for_each(|size| self.unary(UADDLP | (size * WIDE_LANES), to, to));
            }
            _ => self.convert(op, ty, to, operands),
        }
    }

    /// NEON has three instructions that select, and each overwrites a different operand. Take the
    /// one that needs no copy.
    fn select(&mut self, to: u8, mask: u8, then: u8, otherwise: u8) {
        if to == otherwise {
            self.binary(BIT, to, then, mask);
        } else if to == then {
            self.binary(BIF, to, otherwise, mask);
        } else {
            self.copy_vector(to, mask);
            self.binary(BSL, to, then, otherwise);
        }
    }

    fn shift(&mut self, op: Op, ty: Type, to: u8, value: u8, count: u32) {
        let (left, right) = ((ty.bits() + count) << 16, (2 * ty.bits() - count) << 16);
        match op {
            _ if count == 0 => self.copy_vector(to, value),
            Op::Shl => self.unary(SHL | left, to, value),
            Op::Shr => self.unary(SSHR | sign(ty) | right, to, value),
            _ => {
                // A rotation is a shift right by `bits - count` and an insertion shifted left by
                // `count`. Both have the same field.
                let work = if to == value { SCRATCH } else { to };
                self.unary(SSHR | UNSIGNED | left, work, value);
                self.unary(SLI | left, work, value);
                self.copy_vector(to, work);
            }
        }
    }
}
