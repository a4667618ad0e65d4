//! Instructions from lanes of one width to another, and between vectors and integer registers.

use super::{
    Class, Encoder, Op, Place, SCRATCH, SCRATCH_VECTOR, Type,
    encode::{flag, lane_width, number, width},
    opcodes::{ORR, UNSIGNED, UPPER, WIDE, WIDE_LANES, first, lanes},
    vector::sign,
};

/// The field that names a lane of this type.
fn lane(ty: Type, number: u8) -> u32 {
    ((2 * u32::from(number) + 1) * ty.bytes() as u32) << 16
}

impl Encoder {
    /// Doubles the width of lanes that have so many bits. `flags` may be [`UNSIGNED`] and [`UPPER`].
    pub(super) fn extend_lanes(&mut self, bits: u32, flags: u32, to: u8, from: u8) {
        self.unary(lanes::SSHLL | flags | bits << 16, to, from);
    }

    /// Halves the width of lanes, to so many bits.
    pub(super) fn truncate_lanes(&mut self, bits: u32, to: u8, from: u8) {
        self.unary(lanes::XTN | ((bits / 8).ilog2() * WIDE_LANES), to, from);
    }

    fn first(&mut self, ty: Type, to: u8, vector: u8) {
        match ty.is_signed() && ty.bits() < 64 {
            true => self.unary(lanes::SMOV | lane(ty, 0), to, vector),
            false => self.unary(first::FMOV_TO_INTEGER | width(ty) | lane_width(ty), to, vector),
        }
    }

    pub(super) fn convert(&mut self, op: Op, ty: Type, to: u8, operands: &[Place]) {
        let [a, b] = [0, operands.len() - 1].map(|at| number(operands[at]));
        let is_scalar = self.machine.is_scalar;
        match op {
            Op::Widen { from: Type::F32, is_upper } => {
                self.unary(lanes::FCVTL | WIDE_LANES | flag(UPPER, is_upper), to, a);
            }
            Op::Widen { from, is_upper } => {
                self.extend_lanes(32, sign(from) | flag(UPPER, is_upper), to, a);
                if ty.is_float() {
                    self.unary(lanes::SCVTF | WIDE_LANES, to, to);
                }
            }
            Op::Narrow if is_scalar => {
                let opcode = if ty.is_float() { lanes::FCVTN } else { lanes::FCVTZS };
                self.unary(opcode | WIDE_LANES, to, a);
            }
            Op::Narrow if ty.is_float() => {
                let work = if to == b { SCRATCH_VECTOR } else { to };
                self.unary(lanes::FCVTN | WIDE_LANES, work, a);
                self.unary(lanes::FCVTN | WIDE_LANES | UPPER, work, b);
                self.copy_vector(to, work);
            }
            Op::Narrow => {
                self.unary(lanes::FCVTZS | WIDE_LANES, SCRATCH_VECTOR, b);
                self.unary(lanes::FCVTZS | WIDE_LANES, to, a);
                self.binary(lanes::UZP1, to, to, SCRATCH_VECTOR);
            }
            Op::FromHalf => {
                self.truncate_lanes(16, to, a);
                self.unary(lanes::FCVTL, to, to);
            }
            Op::ToHalf => {
                self.unary(lanes::FCVTN, to, a);
                self.extend_lanes(16, UNSIGNED, to, to);
            }
            Op::Splat => match operands[0] {
                Place::Register(Class::Integer, _) => self.unary(lanes::DUP | lane(ty, 0), to, a),
                _ => self.unary(lanes::DUP_LANE | lane(ty, 0), to, a),
            },
            Op::InsertLane(number) => {
                self.copy_vector(to, a);
                self.unary(lanes::INS | lane(ty, number), to, b);
            }
            Op::First => self.first(ty, to, a),
            Op::FromInteger => self.unary(first::SCVTF | lane_width(ty), to, a),
            Op::ToInteger => self.unary(first::FCVTZS | lane_width(ty), to, a),
            Op::MaskBits | Op::AnyLane if is_scalar => {
                self.first(Type::U32, to, a);
                self.bit_field(Type::U32, to, to, [0, 0]);
            }
            Op::AnyLane => {
                self.binary(lanes::UMAXP, SCRATCH_VECTOR, a, a);
                self.first(Type::U64, to, SCRATCH_VECTOR);
            }
            // Narrow the lanes so that all fit an integer register. There each pair of lanes meets
            // at two neighbouring bits, which one instruction extracts.
            Op::MaskBits => {
                let half = ty.bits() / 2;
                self.truncate_lanes(half, SCRATCH_VECTOR, a);
                self.first(Type::U64, SCRATCH, SCRATCH_VECTOR);
                self.bit_field(Type::U64, to, SCRATCH, [half - 1, half]);
                if half == 16 {
                    self.bit_field(Type::U64, SCRATCH, SCRATCH, [47, 48]);
                    self.binary(ORR | WIDE | 2 << 10, to, to, SCRATCH);
                }
            }
            _ => unreachable!("{op:?} is not for vectors of {ty}"),
        }
    }
}
