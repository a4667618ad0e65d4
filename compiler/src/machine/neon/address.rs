//! Addresses. An instruction can add an index or a short offset to its base, but not both. So any
//! other address is first computed in the register `ADDRESS`. That is remembered, since the next
//! access is often close by.

use super::{
    ADDRESS, Encoder, POOL, Place, SLOTS, Type,
    encode::{flag, short_number},
    opcodes::*,
};

/// `base + index * scale + offset`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    base: u8,
    index: Option<u8>,
    scale: u8,
    offset: i64,
}

impl Address {
    pub fn has(self, register: u8) -> bool {
        self.base == register || self.index == Some(register)
    }

    /// How far it is from `other`, if that is known.
    fn after(self, other: Self) -> Option<i64> {
        (Self { offset: other.offset, ..self } == other).then_some(self.offset - other.offset)
    }
}

/// The fields that encode `offset` in an access of so many bytes, or `None` if it is too long for
/// them.
fn short_offset(offset: i64, bytes: usize) -> Option<u32> {
    match (offset / bytes as i64, offset % bytes as i64) {
        (count @ 0..0x1000, 0) => Some(SCALED_OFFSET | (count as u32) << 10),
        _ => (-0x100..0x100).contains(&offset).then_some((offset as u32 & 0x1ff) << 12),
    }
}

impl Encoder {
    fn address_of(&self, place: Place) -> Address {
        let at = |base, offset| Address { base, index: None, scale: 1, offset };
        match place {
            Place::Memory { base, index, scale, offset } => {
                Address { base, index, scale, offset: offset.into() }
            }
            Place::Slot(below) => at(SLOTS, self.spill_bytes as i64 - i64::from(below)),
            Place::Pool(offset) => at(POOL, offset.into()),
            _ => unreachable!("{place:?} is not in memory"),
        }
    }

    /// Gives a register that holds the address of `place`. It may overwrite `ADDRESS`, and no
    /// other.
    pub(super) fn pointer(&mut self, place: Place) -> u8 {
        self.in_register(self.address_of(place))
    }

    fn in_register(&mut self, address: Address) -> u8 {
        let Address { mut base, mut index, scale, mut offset } = address;
        if index.is_none() && offset == 0 {
            return base;
        }
        let is_short = |offset: &i64| short_number(offset.unsigned_abs()).is_some();
        let held = self.address.replace(address);
        if let Some(step) = held.and_then(|held| address.after(held)).filter(is_short) {
            (base, index, offset) = (ADDRESS, None, step);
        }
        if !is_short(&offset) {
            self.set(ADDRESS, offset as u64);
            self.binary(ADD | WIDE, ADDRESS, base, ADDRESS);
            base = ADDRESS;
        } else if offset != 0 {
            self.arithmetic(ADD, Type::U64, ADDRESS, base, Place::Immediate(offset as u64));
            base = ADDRESS;
        }
        if let Some(index) = index {
            self.binary(ADD | WIDE | scale.ilog2() << 10, ADDRESS, base, index);
        }
        ADDRESS
    }

    /// Loads or stores so many bytes of a register.
    pub(super) fn access(&mut self, opcode: u32, bytes: usize, register: u8, place: Place) {
        let opcode = opcode | if bytes == 16 { WHOLE_VECTOR } else { bytes.ilog2() << 30 };
        let address @ Address { base, index, scale, offset } = self.address_of(place);
        match (index, short_offset(offset, bytes)) {
            (None, Some(fields)) => return self.unary(opcode | fields, register, base),
            (Some(index), _) if offset == 0 && (scale == 1 || usize::from(scale) == bytes) => {
                let opcode = opcode | INDEXED | flag(SCALED_INDEX, scale > 1);
                return self.binary(opcode, register, base, index);
            }
            _ => {}
        }
        let held = self.address.and_then(|held| address.after(held));
        let (rest, fields) = (held.into_iter().chain([offset, offset & 0xfff, offset & 0xff]))
            .find_map(|rest| Some((rest, short_offset(rest, bytes)?)))
            .expect("every access adds 8 bits");
        let base = self.in_register(Address { offset: offset - rest, ..address });
        self.unary(opcode | fields, register, base);
    }
}
