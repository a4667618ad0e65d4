//! `char`, which is its code as a `u32`.

use super::{mirrors::FromTwin, pretend};
use crate::{
    compiler::types::{Constant, Type},
    twin::{Data, Primitive},
};
use guanaco_macros::builtin;

impl Primitive for char {
    const __TYPE: Type = Type::U32;
}

impl Data for char {
    fn __constant(&self) -> Constant {
        u32::from(*self).__constant()
    }
}

#[builtin]
impl FromTwin<u8> for char {
    fn from(byte: u8) -> Self {
        byte as char
    }
}

#[builtin]
impl FromTwin<char> for u32 {
    fn from(character: char) -> Self {
        character as u32
    }
}

#[builtin(extension)]
impl CharTwin for char {
    fn from_u32(code: u32) -> Option<char> {
        matches!(code, ..0xd800 | 0xe000..=0x10_ffff).then_some(pretend(code))
    }
}
