//! The bytes of an instruction: its prefixes, and how it names its operands.

use super::{Machine, Place, RBX, RSP};
use crate::machine::Class;

/// An instruction of AVX or AVX-512. Its operands are `reg`, `vvvv` and `rm` in Intel's manual.
#[derive(Clone, Copy)]
pub(super) struct Opcode {
    /// The prefix as VEX encodes it: 0 for none, 1 for 66, 2 for F3 and 3 for F2.
    prefix: u8,
    /// The opcode map: 1 for 0F, 2 for 0F38 and 3 for 0F3A.
    map: u8,
    byte: u8,
    is_wide: bool,
    /// It is encoded with VEX even on AVX-512, where others have EVEX.
    is_vex: bool,
    /// The bytes of its vectors, if not the machine's.
    length: Option<usize>,
    /// It accesses a whole vector of memory. EVEX then counts a short displacement in vectors.
    is_whole: bool,
    mask: u8,
    zeroes: bool,
    immediate: Option<u8>,
    /// For a gather or scatter, the vector register that takes the place of the address's index.
    indices: Option<u8>,
}

impl Opcode {
    /// Takes the bytes as Intel's manual writes them, such as `0x66_0f38_18`. The prefix may be
    /// left out.
    pub const fn new(code: u32) -> Self {
        let (map, prefix) = match code >> 8 & 0xff {
            0x38 => (2, code >> 24),
            0x3a => (3, code >> 24),
            _ => (1, code >> 16),
        };
        let prefix = match prefix {
            0x66 => 1,
            0xf3 => 2,
            0xf2 => 3,
            _ => 0,
        };
        Self {
            prefix,
            map,
            byte: code as u8,
            is_wide: false,
            is_vex: false,
            length: None,
            is_whole: true,
            mask: 0,
            zeroes: false,
            immediate: None,
            indices: None,
        }
    }

    pub fn wide(self, is_wide: bool) -> Self {
        Self { is_wide, ..self }
    }

    pub fn vex(self, bytes: usize) -> Self {
        Self { is_vex: true, ..self.length(bytes) }
    }

    pub fn length(self, bytes: usize) -> Self {
        Self { length: Some(bytes), ..self.part() }
    }

    /// Marks an instruction that accesses less than a whole vector of memory.
    pub fn part(self) -> Self {
        Self { is_whole: false, ..self }
    }

    pub fn masked(self, mask: Place, zeroes: bool) -> Self {
        Self { mask: number(mask), zeroes, ..self }
    }

    pub fn with(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }

    pub fn indexed(self, indices: Place) -> Self {
        Self { indices: Some(number(indices)), ..self.part() }
    }
}

/// For an operand that the instruction does not have.
pub(super) const NONE: Place = Place::Register(Class::Vector, 0);

pub(super) fn number(register: Place) -> u8 {
    match register {
        Place::Register(_, number) => number,
        _ => unreachable!("{register:?} was to be in a register"),
    }
}

pub(super) struct Encoder {
    pub machine: Machine,
    pub bytes: Vec<u8>,
    /// The references to the pool of constants: where each one's displacement ends, and the byte of
    /// the pool that it wants.
    pub pool_uses: Vec<(usize, usize)>,
}

/// The registers in an `rm` operand: the base or the operand itself, and the index.
fn registers(rm: Place) -> (u8, u8) {
    match rm {
        Place::Register(_, own) => (own, 0),
        Place::Memory { base, index, .. } => (base, index.unwrap_or(0)),
        _ => (0, 0),
    }
}

impl Encoder {
    pub fn new(machine: Machine) -> Self {
        Self { machine, bytes: Vec::new(), pool_uses: Vec::new() }
    }

    /// Adds the distance from `end` to `target` to the displacement in the four bytes before `end`.
    pub fn patch(&mut self, end: usize, target: usize) {
        let bytes = &mut self.bytes[end - 4..end];
        let bias = i32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
        bytes.copy_from_slice(&(bias + (target as isize - end as isize) as i32).to_le_bytes());
    }

    /// Pads to a multiple of 32 bytes with as few no-ops as possible, so that a short loop is
    /// fetched at once.
    pub fn align(&mut self) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let gap @ 1.. = self.bytes.len().wrapping_neg() % 32 {
            self.bytes.extend(NOPS[gap.min(8) - 1]);
        }
    }

    /// An instruction that has its register in its opcode.
    pub fn with_register(&mut self, opcode: u8, is_wide: bool, register: u8) {
        if is_wide || register >= 8 {
            self.bytes.push(0x40 | u8::from(is_wide) << 3 | register >> 3);
        }
        self.bytes.push(opcode | register & 7);
    }

    /// An instruction on integer registers. It always gets a REX prefix, without which the low
    /// bytes of some registers cannot be named.
    pub fn plain(&mut self, opcode: &[u8], is_wide: bool, reg: u8, rm: Place) {
        let (base, index) = registers(rm);
        self.bytes
            .push(0x40 | u8::from(is_wide) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3);
        self.bytes.extend(opcode);
        self.operands(reg, rm, Some(1), 0);
    }

    pub fn avx(&mut self, op: Opcode, reg: Place, vvvv: Place, mut rm: Place) {
        if let (Place::Memory { index, .. }, Some(indices)) = (&mut rm, op.indices) {
            *index = Some(indices);
        }
        let (reg, vvvv, (base, index)) = (number(reg), number(vvvv), registers(rm));
        let length = op.length.unwrap_or(self.machine.vector_bytes());
        let (size, wide) = ((length / 32) as u8, u8::from(op.is_wide) << 7);
        let inverted = |value: u8, bit: u8, to: u8| (!value >> bit & 1) << to;
        let source = (!vvvv & 15) << 3 | op.prefix;
        let mut unit = Some(1);
        if self.machine.is_avx512() && !op.is_vex {
            let x = if let Place::Register(..) = rm {
                inverted(base, 4, 6)
            } else {
                inverted(index, 3, 6)
            };
            self.bytes.extend([
                0x62,
                inverted(reg, 3, 7) | x | inverted(base, 3, 5) | inverted(reg, 4, 4) | op.map,
                wide | source | 4,
                u8::from(op.zeroes) << 7
                    | size << 5
                    | inverted(op.indices.unwrap_or(vvvv), 4, 3)
                    | op.mask,
            ]);
            unit = op.is_whole.then_some(length as i32);
        } else if op.map == 1 && !op.is_wide && base < 8 && index < 8 {
            self.bytes.extend([0xc5, inverted(reg, 3, 7) | source | size << 2]);
        } else {
            let extensions = inverted(reg, 3, 7) | inverted(index, 3, 6) | inverted(base, 3, 5);
            self.bytes.extend([0xc4, extensions | op.map, wide | source | size << 2]);
        }
        self.bytes.push(op.byte);
        self.operands(reg, rm, unit, op.immediate.is_some().into());
        self.bytes.extend(op.immediate);
    }

    /// Encodes the operands: ModRM, SIB and displacement. A one-byte displacement counts in
    /// `unit`s. `trailing` is the bytes of the instruction still to come, which a reference to the
    /// pool must allow for.
    fn operands(&mut self, reg: u8, rm: Place, unit: Option<i32>, trailing: i32) {
        let reg = (reg & 7) << 3;
        let (base, index, scale, offset) = match rm {
            Place::Register(_, own) => return self.bytes.push(0xc0 | reg | own & 7),
            Place::Pool(offset) => {
                self.bytes.push(reg | 5);
                self.bytes.extend((-trailing).to_le_bytes());
                return self.pool_uses.push((self.bytes.len(), offset as usize));
            }
            Place::Slot(below) => (RBX, None, 1, -(below as i32)),
            Place::Memory { base, index, scale, offset } => (base & 7, index, scale, offset),
            Place::Immediate(_) => unreachable!("a constant was to be in a register"),
        };
        let short = unit
            .filter(|unit| offset % unit == 0)
            .and_then(|unit| i8::try_from(offset / unit).ok());
        let short = short.or((offset == 0).then_some(0));
        // Two bases are special in this encoding: `rbp` always needs a displacement, and `rsp` an
        // index byte.
        let mode = if offset == 0 && base != 5 {
            0
        } else if short.is_some() {
            0x40
        } else {
            0x80
        };
        if index.is_some() || base == RSP {
            let index = index.unwrap_or(RSP) & 7;
            self.bytes.extend([mode | reg | 4, (scale.ilog2() as u8) << 6 | index << 3 | base]);
        } else {
            self.bytes.push(mode | reg | base);
        }
        match mode {
            0 => {}
            0x40 => self.bytes.extend(short.map(|own| own as u8)),
            _ => self.bytes.extend(offset.to_le_bytes()),
        }
    }
}
