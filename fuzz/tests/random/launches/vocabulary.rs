//! What a random kernel's function takes.

use guanaco::prelude::*;
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, Element)]
pub struct Args<const D: usize> {
    pub extent: [usize; D],
    pub threads: [usize; D],
    /// The length of the shared tile.
    pub tile: usize,
    pub near: [usize; 2],
    pub rounds: usize,
    pub large: usize,
    pub signed: i32,
    pub scale: f32,
}

#[device]
pub struct Position<const D: usize> {
    pub index: [usize; D],
    pub thread: [usize; D],
    pub block: [usize; D],
}

#[device]
impl<const D: usize> Position<D> {
    /// Where an index would be in blocks of `threads`.
    pub fn of(index: [usize; D], threads: [usize; D]) -> Self {
        let thread = std::array::from_fn(|axis| index[axis] % threads[axis]);
        Self { index, thread, block: std::array::from_fn(|axis| index[axis] / threads[axis]) }
    }
}

#[device]
pub fn is_inside<const D: usize>(index: [usize; D], extent: [usize; D]) -> bool {
    let along = |axis: usize| axis >= D || index[axis] < extent[axis];
    along(0) && along(1) && along(2)
}

#[device]
pub fn tile_value(slot: usize) -> u32 {
    slot as u32 * 7 + 1
}

/// An element. It is never a NaN, and different ones give different sums.
#[device]
pub trait Value: Element + PartialEq + Debug {
    fn from_sum(sum: u64) -> Self;
    fn to_sum(self) -> u64;
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(i8)]
pub enum Dense {
    A = -2,
    B,
    C,
    D,
    E,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub enum Sparse {
    A = 300,
    B = 0,
    C = -7,
}

macro_rules! values {
    ($($ty:ty: |$sum:ident| $from:expr, |$value:ident| $to:expr;)*) => { $(
        #[device]
        impl Value for $ty {
            fn from_sum(sum: u64) -> Self {
                // Every bit of the sum matters.
                let $sum = sum ^ sum >> 32;
                $from
            }

            fn to_sum(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )* };
}

values! {
    u8: |sum| (sum % 251) as u8, |value| value as u64;
    i16: |sum| (sum ^ sum >> 16) as i16, |value| value as u64;
    u32: |sum| sum as u32, |value| value as u64;
    u64: |sum| sum, |value| value;
    f32: |sum| (sum as u32 % 65_521) as f32, |value| value.to_bits() as u64;
    f64: |sum| sum as u32 as f64, |value| value.to_bits();
    [u8; 3]: |sum| [sum as u8, (sum >> 8) as u8, (sum >> 16 ^ sum >> 24) as u8],
        |value| (value[0] as u64) << 16 | (value[1] as u64) << 8 | value[2] as u64;
    [f32; 2]: |sum| [sum as u16 as f32, (sum >> 16) as u16 as f32],
        |value| (value[0].to_bits() as u64) << 32 | value[1].to_bits() as u64;
    (u16, f64): |sum| (sum as u16, (sum >> 16) as u16 as f64),
        |value| value.0 as u64 | value.1.to_bits();
    bool: |sum| sum % 251 < 125, |value| value as u64;
    Dense: |sum| [Dense::A, Dense::B, Dense::C, Dense::D, Dense::E][(sum % 5) as usize],
        |value| value as u8 as u64;
    (Sparse, [bool; 2], Dense): |sum| (
        match sum % 3 { 0 => Sparse::A, 1 => Sparse::B, _ => Sparse::C },
        [sum % 7 < 3, sum % 11 < 5],
        Dense::from_sum(sum),
    ), |value| (value.0 as u16 as u64) << 10 | (value.1[0] as u64) << 9 | (value.1[1] as u64) << 8 | value.2.to_sum();
}
