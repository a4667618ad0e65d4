//! A reduction's operator after lowering.

use super::{
    Program,
    signature::Param,
    types::{Layout, Parameter, Scalar, Shape, Type},
};
use crate::error::{Error, ErrorKind, Result};
use std::hash::{Hash, Hasher};

/// There is one for each operator and type, so its address is its identity.
#[derive(Debug)]
pub struct Combiner {
    /// It takes two totals by value, and returns their combination.
    pub program: &'static Program,
    /// The bytes of the operator's identity.
    pub identity: Vec<u8>,
    /// The fault, if computing the identity had one. Its bytes are then zeros, and no launch runs.
    pub fault: Option<Error>,
    /// The offset and type of each scalar of a total, in the order that kernels return them.
    pub scalars: Vec<(usize, Type)>,
    /// For each scalar, the only values that it may have, or none if it may have any.
    pub valid: Vec<Vec<i128>>,
    /// The total has the same bits in whatever order the values are combined.
    pub is_orderless: bool,
}

impl Combiner {
    /// The size of the largest total that a reduction allows.
    pub const MAX_BYTES: usize = 512;
    /// The most threads of a block.
    pub const BLOCK_THREADS: usize = 256;
    /// What a round's leaves may take of shared memory. Every OpenCL device has twice as much.
    const ROUND_BYTES: usize = 16 << 10;
    const LONGEST_ROUND: usize = 1024;
    /// The most statements that all copies of the operator in one tile may have together.
    const TILE_STATEMENTS: usize = 400;

    /// `bytes` is the size of a total.
    pub fn new(
        program: &'static Program,
        bytes: usize,
        is_orderless: bool,
        identity: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let (mut scalars, mut valid) = (Vec::new(), Vec::new());
        if let Some(Param { kind: Parameter::Value(layout), .. }) = program.signature.params.first()
        {
            for_each_leaf(layout, 0, &mut |at, leaf| {
                if let Some(ty) = leaf.stored_type() {
                    scalars.push((at, ty));
                    valid.push(valid_values(&leaf.shape));
                }
            });
        }
        let why = match program.signature.globals.first() {
            Some(global) => {
                format!("it uses the static `{}`; make that a `const`", global.name())
            }
            None if scalars.is_empty() => "its type holds no number".into(),
            None => {
                let (identity, fault) = match identity() {
                    Ok(identity) => (identity, None),
                    Err(fault) => (vec![0; bytes], Some(fault)),
                };
                return Ok(Self { program, identity, fault, scalars, valid, is_orderless });
            }
        };
        Err(Error::new(ErrorKind::Compile, format!("cannot reduce with this operator: {why}")))
    }

    /// About what one call costs, with moving its values.
    pub fn statements(&self) -> usize {
        self.program.usage().statements + self.scalars.len()
    }

    /// How many leaves a block combines at once, which is a power of two.
    pub fn round(&self) -> usize {
        1 << (Self::ROUND_BYTES / self.identity.len()).min(Self::LONGEST_ROUND).ilog2()
    }

    /// The widest tile, which is a power of two.
    pub fn most_lanes(&self) -> usize {
        1 << (Self::TILE_STATEMENTS / self.statements()).max(1).ilog2()
    }

    /// How many blocks' totals a thread of the second pass combines at a time. A GPU's thread loads
    /// several, to wait for memory only once. One that `is_alone` in its block takes each by itself.
    pub fn partials_in_leaf(&self, is_alone: bool) -> usize {
        if is_alone { 1 } else { self.most_lanes().min(8) }
    }

    /// The scratch memory that both passes need, if each of `blocks` takes `run` leaves. A block
    /// stores its total, and a subtotal for each bit in the number of its rounds.
    pub fn scratch_bytes(&self, blocks: usize, run: usize) -> usize {
        let totals = |run: usize| 1 + run.div_ceil(self.round()).ilog2() as usize;
        (blocks * totals(run) + totals(blocks.next_power_of_two())) * self.identity.len()
    }

    pub fn identity_scalars(&self) -> impl Iterator<Item = Scalar> {
        self.scalars.iter().map(|&(offset, ty)| {
            let bytes = self.identity[offset..][..ty.bytes()].iter();
            Scalar::new(ty, bytes.rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        })
    }
}

/// Calls `visit` with the offset and layout of each part that is no array or record.
fn for_each_leaf(layout: &Layout, at: usize, visit: &mut dyn FnMut(usize, &Layout)) {
    match &layout.shape {
        Shape::Array(element, len) => {
            (0..*len).for_each(|index| for_each_leaf(element, at + index * element.size, visit))
        }
        Shape::Record(_, fields) => {
            fields.iter().for_each(|(offset, field)| for_each_leaf(field, at + offset, visit))
        }
        _ => visit(at, layout),
    }
}

/// The bits of each value of a `bool` or an enum. A number has too many to list.
fn valid_values(shape: &Shape) -> Vec<i128> {
    match shape {
        Shape::Bool => vec![0, 1],
        Shape::Enum(adt) => adt.variants.iter().map(|variant| variant.discriminant).collect(),
        _ => Vec::new(),
    }
}

impl PartialEq for Combiner {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Combiner {}

impl Hash for Combiner {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
