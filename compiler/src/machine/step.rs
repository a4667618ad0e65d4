//! Instructions on a machine's own registers, in the order in which they are encoded.

use super::{Class, Condition, Op};
use crate::types::Type;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    /// By its number in the instruction set.
    Register(Class, u8),
    Immediate(u64),
    /// As an [`Address`](super::Address), of integer registers.
    Memory {
        base: u8,
        index: Option<u8>,
        scale: u8,
        offset: i32,
    },
    /// A spilled value, which starts so many bytes below the frame's address.
    Slot(u32),
    /// A constant vector, at this byte of the pool.
    Pool(u32),
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// An instruction. Each operand is a register, unless `Machine::reads_memory` or
    /// `Op::takes_immediate` allows more. Its address, if any, comes last. The result may share a
    /// register with any operand.
    Do {
        op: Op,
        ty: Type,
        result: Option<Place>,
        operands: SmallVec<[Place; 4]>,
    },
    /// Copies to a register or a slot, from any place but `Memory`.
    Copy {
        class: Class,
        to: Place,
        from: Place,
    },
    /// Jumps to a mark if the condition holds for two integers.
    Branch {
        condition: Condition,
        ty: Type,
        operands: [Place; 2],
        mark: usize,
    },
    Goto(usize),
    Mark {
        number: usize,
        is_loop: bool,
    },
}

pub(super) struct Program {
    pub steps: Vec<Step>,
    /// The number of marks, which are the targets of jumps.
    pub marks: usize,
    pub spill_bytes: usize,
}

/// Where the pool of constants starts, after so many bytes of instructions.
pub(super) fn pool_start(instruction_bytes: usize) -> usize {
    instruction_bytes.next_multiple_of(64)
}
