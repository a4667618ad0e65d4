//! Instructions on integer registers. They may use `rax` and `rdx` as they like.

use super::{
    Condition, Encoder, Op, Place, RAX, RDX, Type,
    encode::{NONE, Opcode, number},
    integer,
};

/// The operand as an immediate of 32 bits, if it is a constant that fits one.
fn short(operand: Place, is_wide: bool) -> Option<i32> {
    let Place::Immediate(bits) = operand else { return None };
    if is_wide { i32::try_from(bits as i64).ok() } else { Some(bits as i32) }
}

impl Encoder {
    /// Copies an integer without changing the flags, so that it may come between a comparison and
    /// its use.
    pub(super) fn copy_integer(&mut self, to: Place, from: Place) {
        match (to, from) {
            _ if to == from => {}
            (Place::Register(_, to), Place::Immediate(bits)) => {
                let is_wide = bits > u32::MAX.into();
                self.with_register(0xb8, is_wide, to);
                self.bytes.extend(&bits.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
            }
            (Place::Register(_, to), _) => self.plain(&[0x8b], true, to, from),
            (_, Place::Register(_, from)) => self.plain(&[0x89], true, from, to),
            _ => {
                self.copy_integer(integer(RDX), from);
                self.copy_integer(to, integer(RDX));
            }
        }
    }

    /// Sets a register to a value of this type, from a register or from memory.
    pub(super) fn extend(&mut self, ty: Type, to: Place, from: Place) {
        let opcode: &[u8] = match ty {
            Type::Bool | Type::U8 => &[0x0f, 0xb6],
            Type::U16 => &[0x0f, 0xb7],
            Type::I8 => &[0x0f, 0xbe],
            Type::I16 => &[0x0f, 0xbf],
            Type::I32 => &[0x63],
            _ => &[0x8b],
        };
        self.plain(opcode, ty.is_signed() || ty.bits() == 64, number(to), from);
    }

    fn without_constant(&mut self, operand: Place) -> Place {
        let Place::Immediate(_) = operand else { return operand };
        self.copy_integer(integer(RDX), operand);
        integer(RDX)
    }

    /// `to = to op operand`, for `add`, `or`, `and`, `sub`, `xor` or `cmp`. Those share one
    /// encoding, in which `which` is the operation.
    fn arithmetic(&mut self, which: u8, is_wide: bool, to: Place, operand: Place) {
        if let Some(value) = short(operand, is_wide) {
            let is_byte = i8::try_from(value).is_ok();
            self.plain(&[if is_byte { 0x83 } else { 0x81 }], is_wide, which, to);
            return self.bytes.extend(&value.to_le_bytes()[..if is_byte { 1 } else { 4 }]);
        }
        let operand = self.without_constant(operand);
        self.plain(&[which << 3 | 3], is_wide, number(to), operand);
    }

    /// Sets the flags, and gives the code of the condition.
    pub(super) fn compare(&mut self, condition: Condition, ty: Type, a: Place, b: Place) -> u8 {
        match b {
            Place::Immediate(0) => self.plain(&[0x85], true, number(a), a),
            _ => self.arithmetic(7, true, a, b),
        }
        let codes = if ty.is_signed() { [4, 5, 12, 14, 15, 13] } else { [4, 5, 2, 6, 7, 3] };
        codes[condition as usize]
    }

    pub(super) fn on_integers(&mut self, op: Op, ty: Type, to: Place, operands: &[Place]) {
        let (is_wide, target, a) = (ty.bits() == 64, number(to), operands[0]);
        let b = operands.get(1).copied().unwrap_or(NONE);
        match (op, b) {
            (Op::Extend, _) => self.extend(ty, to, a),
            (Op::CountOnes | Op::LeadingZeros | Op::TrailingZeros, _) => {
                let byte = match op {
                    Op::CountOnes => 0xb8,
                    Op::LeadingZeros => 0xbd,
                    _ => 0xbc,
                };
                self.bytes.push(0xf3);
                self.plain(&[0x0f, byte], is_wide, target, a);
            }
            (Op::Compare(condition), _) => {
                let code = self.compare(condition, ty, a, b);
                self.copy_integer(to, Place::Immediate(0));
                self.plain(&[0x0f, 0x90 | code], false, 0, to);
            }
            (Op::Choose(condition), _) => {
                let (code, [then, otherwise]) =
                    (self.compare(condition, ty, a, b), [2, 3].map(|at| operands[at]));
                let (code, first, other) =
                    if to == then { (code ^ 1, then, otherwise) } else { (code, otherwise, then) };
                self.copy_integer(to, first);
                self.plain(&[0x0f, 0x40 | code], true, target, other);
            }
            (Op::Div | Op::MulHigh, _) => {
                self.copy_integer(integer(RAX), a);
                self.plain(&[0x33], false, RDX, integer(RDX));
                let (which, result) =
                    if op == Op::Div { (6, RAX) } else { (4 + u8::from(ty.is_signed()), RDX) };
                self.plain(&[0xf7], is_wide, which, b);
                self.copy_integer(to, integer(result));
            }
            (Op::RotateLeft, Place::Immediate(count)) => {
                let rorx = Opcode::new(0xf2_0f3a_f0).vex(16).wide(is_wide);
                self.avx(rorx.with(ty.bits() as u8 - count as u8), to, NONE, a);
            }
            (Op::Shl | Op::Shr, Place::Immediate(count)) => {
                let which = if op == Op::Shl { 4 } else { 5 + 2 * u8::from(ty.is_signed()) };
                self.copy_integer(to, a);
                self.plain(&[0xc1], is_wide, which, to);
                self.bytes.push(count as u8);
            }
            (Op::Shl | Op::Shr, _) => {
                let prefix = if op == Op::Shl { 0x66 } else { 0xf2 + u32::from(ty.is_signed()) };
                self.avx(Opcode::new(prefix << 24 | 0x0f38_f7).vex(16).wide(is_wide), to, b, a);
            }
            (Op::Mul, _) if let Some(factor) = short(b, is_wide) => {
                self.plain(&[0x69], is_wide, target, a);
                self.bytes.extend(factor.to_le_bytes());
            }
            (Op::Add, _)
                if to != a && (matches!(b, Place::Register(..)) || short(b, is_wide).is_some()) =>
            {
                let offset = short(b, is_wide);
                let index = offset.is_none().then(|| number(b));
                let sum =
                    Place::Memory { base: number(a), index, scale: 1, offset: offset.unwrap_or(0) };
                self.plain(&[0x8d], is_wide, target, sum);
            }
            _ => {
                let [a, b] = if to == b && op.is_commutative(ty) { [b, a] } else { [a, b] };
                let work = if to == b && to != a { integer(RAX) } else { to };
                self.copy_integer(work, a);
                match op {
                    Op::Add => self.arithmetic(0, is_wide, work, b),
                    Op::Or => self.arithmetic(1, is_wide, work, b),
                    Op::And => self.arithmetic(4, is_wide, work, b),
                    Op::Sub => self.arithmetic(5, is_wide, work, b),
                    Op::Xor => self.arithmetic(6, is_wide, work, b),
                    Op::Mul => {
                        let b = self.without_constant(b);
                        self.plain(&[0x0f, 0xaf], is_wide, number(work), b);
                    }
                    _ => unreachable!("{op:?} is not for integer registers"),
                }
                self.copy_integer(to, work);
            }
        }
    }
}
