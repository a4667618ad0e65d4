//! Loads and stores.

use super::{
    Class, Encoder, Op, Place, RAX, Type,
    encode::{NONE, Opcode, number},
    integer,
    vector::{SCRATCH, SCRATCH_MASK, is_wide},
};
use crate::ir::AtomicOp;

impl Encoder {
    /// The instruction that fills a vector from values of this type.
    fn loading(&self, ty: Type) -> Opcode {
        match ty {
            Type::I8 => Opcode::new(0x66_0f38_21).part(),
            Type::I16 => Opcode::new(0x66_0f38_23).part(),
            Type::U8 => Opcode::new(0x66_0f38_31).part(),
            Type::U16 => Opcode::new(0x66_0f38_33).part(),
            _ => self.packed(0x10, ty),
        }
    }

    /// A gather or scatter clears its mask as it goes. So this gives it a scratch copy of `mask`,
    /// or one with all lanes set.
    fn spent_mask(&mut self, mask: Option<&Place>) -> Place {
        match (self.machine.is_avx512(), mask) {
            (true, Some(&mask)) => self.copy_mask(SCRATCH_MASK, mask),
            (true, None) => self.avx(Opcode::new(0x0f_46).vex(32), SCRATCH_MASK, NONE, NONE),
            (false, Some(&mask)) => self.copy_vector(SCRATCH, mask),
            (false, None) => self.avx(Opcode::new(0x66_0f_76), SCRATCH, SCRATCH, SCRATCH),
        }
        if self.machine.is_avx512() { SCRATCH_MASK } else { SCRATCH }
    }

    pub(super) fn load(&mut self, op: Op, ty: Type, to: Place, operands: &[Place]) {
        let Some((&memory, operands)) = operands.split_last() else { return };
        let is_avx512 = self.machine.is_avx512();
        match (op, to) {
            (Op::Load, Place::Register(Class::Integer, _)) => self.extend(ty, to, memory),
            (Op::Load, _) => self.avx(self.loading(ty), to, NONE, memory),
            (Op::LoadBlock, _) => self.avx(Opcode::new(0x0f_10).length(16), to, NONE, memory),
            (Op::LoadMasked, _) if is_avx512 => {
                self.avx(self.loading(ty).masked(operands[0], true), to, NONE, memory);
            }
            (Op::LoadMasked, _) => {
                self.avx(
                    Opcode::new(0x66_0f38_2c + u32::from(is_wide(ty))),
                    to,
                    operands[0],
                    memory,
                );
            }
            (Op::Atomic(op), _) => {
                const LOCK: u8 = 0xf0;
                let (opcode, value): (&[u8], _) = match op {
                    AtomicOp::Add => (&[0x0f, 0xc1], RAX),
                    AtomicOp::Swap => (&[0x87], RAX),
                    _ => (&[0x0f, 0xb1], number(operands[1])),
                };
                self.copy_integer(integer(RAX), operands[0]);
                self.bytes.push(LOCK);
                self.plain(opcode, is_wide(ty), value, memory);
                self.extend(ty, to, integer(RAX));
            }
            _ => {
                let mask = self.spent_mask(operands.get(1));
                let gather = Opcode::new(0x66_0f38_90 + u32::from(is_wide(ty)));
                let gather = gather.wide(is_wide(ty)).indexed(operands[0]);
                // Zero the register first. The instruction keeps the lanes that it does not load,
                // and so would wait for whatever last wrote them.
                self.avx(Opcode::new(0x66_0f_ef).length(16), to, to, to);
                match is_avx512 {
                    true => self.avx(gather.masked(mask, false), to, NONE, memory),
                    false => self.avx(gather, to, mask, memory),
                }
            }
        }
    }

    pub(super) fn store(&mut self, op: Op, ty: Type, operands: &[Place]) {
        let (value, memory) = (operands[0], operands[operands.len() - 1]);
        let whole = match ty.bytes() {
            1 => Opcode::new(0xf3_0f38_31).part(),
            2 => Opcode::new(0xf3_0f38_33).part(),
            _ => self.packed(0x11, ty),
        };
        let is_avx512 = self.machine.is_avx512();
        match (op, value) {
            (Op::Prefetch, _) => self.plain(&[0x0f, 0x18], false, 1, memory),
            (Op::Store, Place::Register(Class::Integer, value)) => {
                self.bytes.extend((ty.bytes() == 2).then_some(0x66));
                self.plain(
                    &[if ty.bytes() == 1 { 0x88 } else { 0x89 }],
                    is_wide(ty),
                    value,
                    memory,
                );
            }
            (Op::Store, _) if ty.bytes() >= 4 || is_avx512 => self.avx(whole, value, NONE, memory),
            (Op::Store, _) => {
                self.pack(value);
                if ty.bytes() == 2 {
                    return self.avx(Opcode::new(0x0f_11).length(16), SCRATCH, NONE, memory);
                }
                self.avx(Opcode::new(0x66_0f_67).length(16), SCRATCH, SCRATCH, SCRATCH);
                self.avx(self.one_lane(0x11, Type::F64), SCRATCH, NONE, memory);
            }
            (Op::Stream, _) => self.avx(Opcode::new(0x0f_2b), value, NONE, memory),
            (Op::StoreFirst, _) => self.avx(self.one_lane(0x11, ty), value, NONE, memory),
            (Op::StoreBlock(0), _) => {
                self.avx(Opcode::new(0x0f_11).length(16), value, NONE, memory)
            }
            (Op::StoreBlock(block), _) => {
                self.avx(Opcode::new(0x66_0f3a_19).part().with(block), value, NONE, memory)
            }
            (Op::StoreMasked, _) if is_avx512 => {
                self.avx(whole.masked(operands[1], false), value, NONE, memory)
            }
            (Op::StoreMasked, _) => {
                self.avx(
                    Opcode::new(0x66_0f38_2e + u32::from(is_wide(ty))),
                    value,
                    operands[1],
                    memory,
                );
            }
            (Op::Scatter, _) => {
                let mask = self.spent_mask(operands[..operands.len() - 1].get(2));
                let scatter = Opcode::new(0x66_0f38_a0 + u32::from(is_wide(ty))).wide(is_wide(ty));
                self.avx(scatter.indexed(operands[1]).masked(mask, false), value, NONE, memory);
            }
            _ => unreachable!("{op:?} has a result"),
        }
    }
}
