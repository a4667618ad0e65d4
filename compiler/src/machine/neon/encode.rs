//! Encodes instructions as words, and finds out which constants fit into them.

use super::{
    Machine, Place, Type,
    address::Address,
    control::{Jump, Reach},
    opcodes::{WIDE, WIDE_LANES},
};

pub(super) struct Encoder {
    pub machine: Machine,
    pub words: Vec<u32>,
    pub spill_bytes: usize,
    pub reach: Reach,
    pub jumps: Vec<Jump>,
    /// What the register for addresses is known to hold.
    pub address: Option<Address>,
}

impl Encoder {
    pub fn new(machine: Machine, spill_bytes: usize, reach: Reach) -> Self {
        Self { machine, words: Vec::new(), spill_bytes, reach, jumps: Vec::new(), address: None }
    }

    /// An instruction with two registers, which are `Rd` and `Rn` in Arm's manual.
    pub fn unary(&mut self, opcode: u32, to: u8, a: u8) {
        self.words.push(opcode | u32::from(a) << 5 | u32::from(to));
    }

    /// One with a third register, `Rm`.
    pub fn binary(&mut self, opcode: u32, to: u8, a: u8, b: u8) {
        self.unary(opcode | u32::from(b) << 16, to, a);
    }
}

pub(super) fn number(place: Place) -> u8 {
    let Place::Register(_, number) = place else { unreachable!("{place:?} is no register") };
    number
}

pub(super) fn flag(bit: u32, is_set: bool) -> u32 {
    if is_set { bit } else { 0 }
}

/// The bit that makes an instruction on integer registers as wide as `ty`.
pub(super) fn width(ty: Type) -> u32 {
    flag(WIDE, ty.bits() == 64)
}

/// The bit that does so for an instruction on lanes or floats.
pub(super) fn lane_width(ty: Type) -> u32 {
    flag(WIDE_LANES, ty.bits() == 64)
}

/// The field for a number that is added or subtracted, which has 12 bits and may be shifted by 12.
pub(super) fn short_number(size: u64) -> Option<u32> {
    match size {
        ..0x1000 => Some((size as u32) << 10),
        _ => (size & !0xff_f000 == 0).then_some(1 << 22 | size as u32 >> 2),
    }
}

/// The fields that encode `bits` as the constant of a logical instruction. Only a rotated run of
/// ones fits there, which may repeat.
pub(super) fn bitmask(bits: u64, ty: Type) -> Option<u32> {
    let bits = if ty.bits() == 64 { bits } else { u64::from(bits as u32) * 0x1_0000_0001 };
    let period = [2, 4, 8, 16, 32, 64].into_iter().find(|&own| bits.rotate_right(own) == bits)?;
    let ones = bits.count_ones() * period / 64;
    let start = (bits & !bits.rotate_left(1)).trailing_zeros();
    ((1..period).contains(&ones) && bits.rotate_right(start).trailing_ones() == ones).then(|| {
        let (rotation, length) = ((period - start) % period, !(2 * period - 1) & 63 | (ones - 1));
        flag(1 << 22, period == 64) | rotation << 16 | length << 10
    })
}
