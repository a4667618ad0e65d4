//! Instructions on vectors and masks.

use super::{
    Class, Condition, Encoder, Op, Place, Type,
    encode::{NONE, Opcode, number},
};

pub(super) const SCRATCH: Place = Place::Register(Class::Vector, 0);
pub(super) const SCRATCH_MASK: Place = Place::Register(Class::Mask, 1);

fn is_register(place: Place) -> bool {
    matches!(place, Place::Register(..))
}

/// Whether lanes of this type have 64 bits.
pub(super) fn is_wide(ty: Type) -> bool {
    ty.bytes() == 8
}

impl Encoder {
    pub(super) fn copy_vector(&mut self, to: Place, from: Place) {
        match (is_register(to), is_register(from)) {
            _ if to == from => {}
            (true, true) => self.avx(Opcode::new(0x0f_28), to, NONE, from),
            (true, false) => self.avx(Opcode::new(0x0f_10), to, NONE, from),
            (false, true) => self.avx(Opcode::new(0x0f_11), from, NONE, to),
            (false, false) => {
                self.copy_vector(SCRATCH, from);
                self.copy_vector(to, SCRATCH);
            }
        }
    }

    pub(super) fn copy_mask(&mut self, to: Place, from: Place) {
        match (is_register(to), is_register(from)) {
            (true, _) => self.avx(Opcode::new(0x0f_90).vex(16), to, NONE, from),
            (false, true) => self.avx(Opcode::new(0x0f_91).vex(16), from, NONE, to),
            (false, false) => self.copy_integer(to, from),
        }
    }

    /// An instruction whose opcode is the same for both widths of lanes. AVX-512 tells them apart
    /// by the W bit, and AVX2 need not.
    pub(super) fn sized(&self, code: u32, ty: Type) -> Opcode {
        Opcode::new(code).wide(is_wide(ty) && self.machine.is_avx512())
    }

    /// An instruction on all lanes of floats, whose prefix says whether they are `f32` or `f64`.
    pub(super) fn packed(&self, byte: u32, ty: Type) -> Opcode {
        self.sized(if is_wide(ty) { 0x66_0f_00 } else { 0x0f_00 } | byte, ty)
    }

    /// As [`Self::packed`], except that scalar code gets the form for the first lane alone.
    fn floating(&self, byte: u32, ty: Type) -> Opcode {
        if self.machine.is_scalar { self.one_lane(byte, ty) } else { self.packed(byte, ty) }
    }

    pub(super) fn one_lane(&self, byte: u32, ty: Type) -> Opcode {
        self.sized(if is_wide(ty) { 0xf2_0f_00 } else { 0xf3_0f_00 } | byte, ty).length(16)
    }

    /// `vinsertf128` or `vextractf128`, for half a vector.
    fn half(&self, code: u32) -> Opcode {
        Opcode::new(code + if self.machine.is_avx512() { 2 } else { 0 }).part().with(1)
    }

    /// Puts the low 16 bits of each lane next to each other, in the scratch register.
    pub(super) fn pack(&mut self, vector: Place) {
        if self.machine.is_avx512() {
            return self.avx(Opcode::new(0xf3_0f38_33), vector, NONE, SCRATCH);
        }
        let upper = if self.machine.is_scalar { vector } else { SCRATCH };
        if !self.machine.is_scalar {
            self.avx(self.half(0x66_0f3a_19), vector, NONE, SCRATCH);
        }
        self.avx(Opcode::new(0x66_0f38_2b).length(16), SCRATCH, vector, upper);
    }

    /// The instruction for an operation that takes two vectors and gives a third.
    fn binary(&self, op: Op, ty: Type) -> Option<Opcode> {
        let either = |narrow, wide| self.sized(if is_wide(ty) { wide } else { narrow }, ty);
        let unsigned = if ty.is_signed() { 0 } else { 2 };
        Some(match (op, ty.is_float()) {
            (Op::Add, true) => self.floating(0x58, ty),
            (Op::Mul, true) => self.floating(0x59, ty),
            (Op::Sub, true) => self.floating(0x5c, ty),
            (Op::Min, true) => self.floating(0x5d, ty),
            (Op::Div, true) => self.floating(0x5e, ty),
            (Op::Max, true) => self.floating(0x5f, ty),
            (Op::And, true) => self.packed(0x54, ty),
            (Op::AndNot, true) => self.packed(0x55, ty),
            (Op::Or, true) => self.packed(0x56, ty),
            (Op::Xor, true) => self.packed(0x57, ty),
            (Op::Zip { is_upper }, _) => self.packed(0x14 + u32::from(is_upper), ty),
            (Op::Add, _) => either(0x66_0f_fe, 0x66_0f_d4),
            (Op::Sub, _) => either(0x66_0f_fa, 0x66_0f_fb),
            (Op::Mul, _) => self.sized(0x66_0f38_40, ty),
            (Op::MulHalves, _) => self.sized(0x66_0f_f4, ty),
            (Op::Min, _) => self.sized(0x66_0f38_39 + unsigned, ty),
            (Op::Max, _) => self.sized(0x66_0f38_3d + unsigned, ty),
            (Op::And, _) => Opcode::new(0x66_0f_db),
            (Op::AndNot, _) => Opcode::new(0x66_0f_df),
            (Op::Or, _) => Opcode::new(0x66_0f_eb),
            (Op::Xor, _) => Opcode::new(0x66_0f_ef),
            (Op::Shl, _) => Opcode::new(0x66_0f38_47).wide(is_wide(ty)),
            (Op::Shr, _) => Opcode::new(0x66_0f38_45 + u32::from(ty.is_signed())).wide(is_wide(ty)),
            (Op::PermuteBytes, _) => Opcode::new(0x66_0f38_00),
            _ => return None,
        })
    }

    pub(super) fn on_vectors(&mut self, op: Op, ty: Type, to: Place, operands: &[Place]) {
        let [mut a, mut b, c] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(NONE));
        if (op.is_commutative(ty) || op == Op::MulAdd) && !is_register(a) {
            (a, b) = (b, a);
        }
        let is_mask = |place| matches!(place, Place::Register(Class::Mask, _));
        if is_mask(to) && (is_mask(a) || op == Op::NoLanes) {
            return self.on_masks(op, ty, to, a, b);
        }
        if let Place::Immediate(count) = b {
            return self.shift(op, ty, to, a, count as u8);
        }
        if let Some(opcode) = self.binary(op, ty) {
            return self.avx(opcode, to, a, b);
        }
        let wide = u32::from(is_wide(ty));
        match op {
            Op::NoLanes => self.avx(Opcode::new(0x66_0f_ef), to, to, to),
            Op::Sqrt => self.avx(
                self.floating(0x51, ty),
                to,
                if self.machine.is_scalar { a } else { NONE },
                a,
            ),
            Op::Round(mode) => {
                self.avx(self.sized(0x66_0f3a_08 + wide, ty).with(8 | mode as u8), to, NONE, a)
            }
            Op::LeadingZeros => self.avx(self.sized(0x66_0f38_44, ty), to, NONE, a),
            Op::MulAdd => self.mul_add(ty, to, a, b, c),
            Op::Compare(condition) => self.compare_lanes(condition, ty, to, a, b),
            Op::Select if is_mask(a) => {
                self.avx(self.sized(0x66_0f38_65, ty).masked(a, false), to, c, b)
            }
            Op::Select => self.avx(Opcode::new(0x66_0f3a_4a + wide).with(number(a) << 4), to, c, b),
            Op::Unzip { is_odd } => {
                let within = match is_wide(ty) {
                    true => self.packed(0x14 + u32::from(is_odd), ty),
                    false => Opcode::new(0x0f_c6).with(if is_odd { 0xdd } else { 0x88 }),
                };
                self.avx(within, to, a, b);
                if !self.machine.is_scalar {
                    self.avx(Opcode::new(0x66_0f3a_01).wide(true).with(0xd8), to, NONE, to);
                }
            }
            Op::Permute => self.avx(Opcode::new(0x66_0f38_16), to, b, a),
            Op::PermuteTwo => {
                let work = if to != a && (to == b || to == c) { SCRATCH } else { to };
                self.copy_vector(work, a);
                self.avx(Opcode::new(0x66_0f38_7f), work, c, b);
                self.copy_vector(to, work);
            }
            Op::InsertLane(lane) => {
                self.avx(
                    Opcode::new(0x66_0f3a_22).wide(is_wide(ty)).length(16).with(lane),
                    to,
                    a,
                    b,
                );
            }
            Op::InsertBlock(block) => {
                self.avx(Opcode::new(0x66_0f3a_18).part().with(block), to, a, b)
            }
            Op::Splat => self.splat(ty, to, a),
            Op::First => {
                self.avx(Opcode::new(0x66_0f_7e).wide(is_wide(ty)).length(16), a, NONE, to);
                if ty.is_signed() && !is_wide(ty) {
                    self.extend(ty, to, to);
                }
            }
            Op::MaskBits if is_mask(a) => {
                self.avx(Opcode::new(wide * 0x66_00_00 + 0x0f_93).vex(16), to, NONE, a)
            }
            Op::MaskBits => self.avx(self.packed(0x50, ty), to, NONE, a),
            _ => self.convert(op, ty, to, a, b),
        }
    }

    fn shift(&mut self, op: Op, ty: Type, to: Place, value: Place, count: u8) {
        let (which, byte) = match op {
            Op::RotateLeft => (1, 0x72),
            Op::Shr if ty.is_signed() => (4, 0x72),
            _ => (if op == Op::Shl { 6 } else { 2 }, 0x72 + u32::from(is_wide(ty))),
        };
        let which = Place::Register(Class::Vector, which);
        self.avx(self.sized(0x66_0f_00 | byte, ty).with(count), which, to, value);
    }

    /// FMA has three forms, which differ in the operand that they overwrite and the one that may be
    /// in memory. Take the one that needs no copy.
    fn mul_add(&mut self, ty: Type, to: Place, a: Place, b: Place, c: Place) {
        let [a, b] = if to == b { [b, a] } else { [a, b] };
        let (byte, first, second, third) = match to == a {
            true if is_register(b) => (0xa8, a, b, c),
            true => (0x98, a, c, b),
            false => (0xb8, c, a, b),
        };
        // Scalar code must not copy `first` from memory, since that would read a whole vector.
        let (byte, first, second, third) = if is_register(first) || !self.machine.is_scalar {
            (byte, first, second, third)
        } else {
            (0xa8, a, b, c)
        };
        self.copy_vector(to, first);
        let opcode = Opcode::new(0x66_0f38_00 | (byte + u32::from(self.machine.is_scalar)));
        self.avx(opcode.wide(is_wide(ty)), to, second, third);
    }

    fn compare_lanes(&mut self, condition: Condition, ty: Type, to: Place, a: Place, b: Place) {
        let either = |narrow, wide| Opcode::new(if is_wide(ty) { wide } else { narrow });
        if ty.is_float() {
            self.avx(
                self.floating(0xc2, ty).with([0, 4, 0x11, 0x12][condition as usize]),
                to,
                a,
                b,
            );
        } else if self.machine.is_avx512() {
            let opcode = self.sized(0x66_0f3a_1e + u32::from(ty.is_signed()), ty);
            self.avx(opcode.with((condition == Condition::Lt).into()), to, a, b);
        } else if condition == Condition::Eq {
            self.avx(either(0x66_0f_76, 0x66_0f38_29), to, a, b);
        } else {
            self.avx(either(0x66_0f_66, 0x66_0f38_37), to, b, a);
        }
    }

    fn splat(&mut self, ty: Type, to: Place, mut from: Place) {
        if let Place::Register(Class::Integer, _) = from {
            if self.machine.is_avx512() {
                return self.avx(self.sized(0x66_0f38_7c, ty), to, NONE, from);
            }
            self.avx(Opcode::new(0x66_0f_6e).wide(is_wide(ty)).length(16), to, NONE, from);
            from = to;
        }
        match (self.machine.is_scalar, is_register(from)) {
            (true, true) => self.copy_vector(to, from),
            (true, false) => self.avx(self.one_lane(0x10, ty), to, NONE, from),
            _ => self.avx(
                self.sized(0x66_0f38_18 + u32::from(is_wide(ty)), ty).part(),
                to,
                NONE,
                from,
            ),
        }
    }

    fn convert(&mut self, op: Op, ty: Type, to: Place, mut a: Place, b: Place) {
        use Type::*;
        match op {
            Op::Convert { from } => {
                let code = match (from, ty) {
                    (I32, _) => 0x0f_5b,
                    (_, I32) => 0xf3_0f_5b,
                    (I64, _) => 0xf3_0f_e6,
                    (_, I64) => 0x66_0f_7a,
                    (U32, _) => 0xf2_0f_7a,
                    (U64, _) => 0xf3_0f_7a,
                    (_, U32) => 0x0f_78,
                    _ => 0x66_0f_78,
                };
                self.avx(self.sized(code, ty), to, NONE, a);
            }
            Op::Widen { from, is_upper } => {
                if is_upper {
                    self.avx(self.half(0x66_0f3a_19), a, NONE, SCRATCH);
                    a = SCRATCH;
                }
                let code = match from {
                    F32 => 0x0f_5a,
                    I32 if ty == F64 => 0xf3_0f_e6,
                    I32 => 0x66_0f38_25,
                    _ => 0x66_0f38_35,
                };
                self.avx(Opcode::new(code), to, NONE, a);
            }
            Op::Narrow => {
                let opcode = self.sized(if ty == F32 { 0x66_0f_5a } else { 0x66_0f_e6 }, F64);
                if self.machine.is_scalar {
                    return self.avx(opcode, to, NONE, a);
                }
                self.avx(opcode, SCRATCH, NONE, b);
                self.avx(opcode, to, NONE, a);
                self.avx(self.half(0x66_0f3a_18), to, to, SCRATCH);
            }
            Op::FromHalf => {
                self.pack(a);
                self.avx(Opcode::new(0x66_0f38_13), to, NONE, SCRATCH);
            }
            Op::ToHalf => {
                self.avx(Opcode::new(0x66_0f3a_1d).with(0), a, NONE, SCRATCH);
                self.avx(Opcode::new(0x66_0f38_33), to, NONE, SCRATCH);
            }
            Op::FromInteger => {
                // Zero the register first. The instruction keeps its other lanes, and so would wait
                // for whatever last wrote them.
                self.avx(Opcode::new(0x0f_57).length(16), to, to, to);
                self.avx(self.one_lane(0x2a, ty).wide(true), to, to, a);
            }
            Op::ToInteger => self.avx(self.one_lane(0x2c, ty).wide(true), to, NONE, a),
            _ => unreachable!("{op:?} is not for vectors"),
        }
    }

    /// An operation on AVX-512's mask registers. A mask for 64-bit lanes must keep zeros in its
    /// upper byte.
    fn on_masks(&mut self, op: Op, ty: Type, to: Place, a: Place, b: Place) {
        let sized = |byte: u32| Opcode::new(if is_wide(ty) { 0x66_0f_00 } else { 0x0f_00 } | byte);
        match op {
            Op::And => self.avx(sized(0x41).vex(32), to, a, b),
            Op::AndNot => self.avx(sized(0x42).vex(32), to, a, b),
            Op::Or => self.avx(sized(0x45).vex(32), to, a, b),
            Op::Xor => self.avx(sized(0x47).vex(32), to, a, b),
            Op::NoLanes => self.avx(sized(0x47).vex(32), to, NONE, NONE),
            Op::Not => self.avx(sized(0x44).vex(16), to, NONE, a),
            Op::Widen { is_upper: false, .. } => self.avx(sized(0x90).vex(16), to, NONE, a),
            Op::Widen { .. } => {
                self.avx(Opcode::new(0x66_0f3a_30).vex(16).wide(true).with(8), to, NONE, a)
            }
            Op::Unzip { .. } => self.avx(Opcode::new(0x66_0f_4b).vex(32), to, b, a),
            _ => unreachable!("{op:?} is not for masks"),
        }
    }
}
