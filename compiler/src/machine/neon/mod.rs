//! AArch64 as of ARMv8.0, with the atomics of ARMv8.1 where the CPU has them.
//!
//! Functions follow what the conventions of Linux, macOS and Windows have in common. They leave `x18`
//! alone, and keep a frame record.

mod address;
mod control;
mod convert;
mod encode;
mod integer;
mod memory;
mod opcodes;
#[cfg(test)]
mod tests;
mod vector;

use super::{
    Class, Condition, Machine, Op,
    step::{Place, Program, Step},
};
use crate::types::Type;
use control::Reach;
use encode::{Encoder, number};

/// The register that says whether an exclusive store has failed.
const STATUS: u8 = 15;
/// Holds the part of an address that does not fit in its instruction.
const ADDRESS: u8 = 16;
const SCRATCH: u8 = 17;
const FRAME: u8 = 19;
/// Points at the lowest slot, since an instruction's offset reaches much further up than down.
const SLOTS: u8 = 20;
const POOL: u8 = 21;
/// The zero register. To some instructions, this number means the stack pointer.
const ZERO: u8 = 31;
const SCRATCH_VECTOR: u8 = 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    Neon,
}

impl InstructionSet {
    pub const ALL: &[Self] = &[Self::Neon];

    pub fn name(self) -> &'static str {
        "neon"
    }

    /// Whether this CPU has it.
    pub fn is_present(self) -> bool {
        std::arch::is_aarch64_feature_detected!("neon")
    }

    pub fn vector_bytes(self) -> usize {
        16
    }

    /// The set with the narrowest vectors that every CPU with this one also has. Scalar code uses
    /// it.
    pub fn narrowest(self) -> Self {
        self
    }
}

impl Machine {
    pub fn mask_class(self) -> Class {
        Class::Vector
    }

    /// Whether the machine has an instruction for `op`, when its first operand is of this class. If
    /// not, it is emulated.
    pub fn has(self, op: Op, ty: Type, class: Class) -> bool {
        use {Op::*, Type::*};
        match op {
            _ if class != Class::Vector => true,
            Permute | PermuteTwo | LoadMasked | StoreMasked | Gather | Scatter => false,
            Mul | MulHigh | Min | Max | LeadingZeros => !matches!(ty, I64 | U64),
            _ => true,
        }
    }

    /// Whether a masked store is about as quick as a plain one.
    pub fn masks_stores_cheaply(self) -> bool {
        false
    }

    /// The registers that values may be given. Those that a function must save come last.
    pub(super) fn registers(self, class: Class) -> &'static [u8] {
        match class {
            Class::Integer => {
                &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 22, 23, 24, 25, 26, 27, 28]
            }
            Class::Vector => &[
                0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
                8, 9, 10, 11, 12, 13, 14, 15,
            ],
            Class::Mask => &[],
        }
    }

    /// A scratch register, which holds nothing between two steps.
    pub(super) fn scratch(self, class: Class) -> u8 {
        if class == Class::Integer { SCRATCH } else { SCRATCH_VECTOR }
    }

    pub(super) fn frame_register(self) -> u8 {
        FRAME
    }

    /// No operand may be in memory, since only loads and stores reach it.
    pub(super) fn reads_memory(self, _: Op, _: Type, _: Class, _: usize) -> bool {
        false
    }

    pub(super) fn reads_one_lane(self, _: Op, _: Type) -> bool {
        false
    }
}

pub(super) fn assemble(program: &Program, machine: Machine) -> Vec<u8> {
    [Reach::Near, Reach::Far, Reach::Any]
        .into_iter()
        .find_map(|reach| assemble_with(program, machine, reach))
        .expect("a function has less than 2 GiB")
}

/// Encodes the program with jumps of this `reach`. `None` if one of them is too short.
fn assemble_with(program: &Program, machine: Machine, reach: Reach) -> Option<Vec<u8>> {
    let mut encoder = Encoder::new(machine, program.spill_bytes, reach);
    let (saved, exit) = (control::saved_pairs(program), program.marks);
    let mut marks = vec![0; exit + 1];
    encoder.enter(&saved);
    for step in &program.steps {
        match *step {
            Step::Do { op: Op::Return, .. } => encoder.jump(exit),
            Step::Do { op, ty, result, ref operands } => {
                encoder.instruction(op, ty, result, operands);
            }
            Step::Copy { class, to, from } => encoder.copy(class, to, from),
            Step::Branch { condition, ty, operands: [a, b], mark } => {
                encoder.branch(condition, ty, number(a), b, mark);
            }
            Step::Goto(mark) => encoder.jump(mark),
            Step::Mark { number, is_loop } => {
                if is_loop {
                    encoder.align();
                }
                marks[number] = encoder.words.len();
                encoder.address = None;
            }
        }
        if let Some(Place::Register(Class::Integer, register)) = target(step) {
            encoder.address.take_if(|address| address.has(register));
        }
    }
    marks[exit] = encoder.words.len();
    encoder.leave(&saved);
    encoder.link(&marks)?;
    Some(encoder.words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The place that a step overwrites, if any.
fn target(step: &Step) -> Option<Place> {
    match *step {
        Step::Do { result, .. } => result,
        Step::Copy { to, .. } => Some(to),
        _ => None,
    }
}

impl Encoder {
    fn instruction(&mut self, op: Op, ty: Type, result: Option<Place>, operands: &[Place]) {
        let is_integer = |own: &Place| matches!(own, Place::Register(Class::Integer, _));
        match (op, result, operands) {
            (Op::Call(address), ..) => self.call(address),
            (Op::Fence, ..) => self.words.push(opcodes::DMB_ISH),
            (_, None, _) => self.store(op, ty, operands),
            (_, Some(to), [others @ .., memory @ Place::Memory { .. }]) => {
                self.load(op, ty, to, others, *memory);
            }
            (_, Some(to), _) if is_integer(&to) && is_integer(&operands[0]) => {
                self.on_integers(op, ty, number(to), operands);
            }
            (_, Some(to), _) => self.on_vectors(op, ty, number(to), operands),
        }
    }
}
