//! Jumps and calls, and a function's start and end.

use super::{
    ADDRESS, Class, Condition, Encoder, FRAME, POOL, Place, Program, SCRATCH, SLOTS, Type, ZERO,
    opcodes::*, target,
};
use crate::machine::step::pool_start;

/// The frame pointer and the return address.
const FRAME_RECORD: Pair = Pair { class: Class::Integer, first: 29 };

/// How far a function's jumps can go. Each needs more instructions than the one before.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// 1 MiB.
    Near,
    /// 128 MiB.
    Far,
    /// 2 GiB.
    Any,
}

/// An instruction whose distance is filled in at the end. It refers to a mark, or without one to
/// the pool of constants.
pub(super) struct Jump {
    word: usize,
    mark: Option<usize>,
    reach: Reach,
}

/// Two neighbouring registers, which one instruction saves.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    class: Class,
    first: u8,
}

/// The callee-saved registers that the function overwrites, and so must restore.
pub(super) fn saved_pairs(program: &Program) -> Vec<Pair> {
    let mut written = [1 << FRAME | 1 << SLOTS | 1 << POOL, 0_u32];
    for place in program.steps.iter().filter_map(target) {
        if let Place::Register(class, number) = place {
            written[class as usize] |= 1 << number;
        }
    }
    [(Class::Integer, 19..29), (Class::Vector, 8..16)]
        .into_iter()
        .flat_map(|(class, numbers)| numbers.step_by(2).map(move |first| Pair { class, first }))
        .filter(|pair| written[pair.class as usize] >> pair.first & 3 != 0)
        .collect()
}

impl Encoder {
    fn on_stack(&mut self, [integers, floats]: [u32; 2], Pair { class, first }: Pair) {
        let opcode = if class == Class::Integer { integers } else { floats };
        self.words.push(opcode | u32::from(first + 1) << 10 | u32::from(first));
    }

    pub(super) fn enter(&mut self, saved: &[Pair]) {
        const STACK: u8 = ZERO;
        self.on_stack([PUSH, PUSH_FLOATS], FRAME_RECORD);
        self.unary(ADD ^ WITH_NUMBER | WIDE, FRAME_RECORD.first, STACK);
        saved.iter().for_each(|&pair| self.on_stack([PUSH, PUSH_FLOATS], pair));
        self.copy_integer(FRAME, 0);
        self.arithmetic(SUB, Type::U64, SLOTS, FRAME, Place::Immediate(self.spill_bytes as u64));
        self.locate(POOL, None);
    }

    pub(super) fn leave(&mut self, saved: &[Pair]) {
        for &pair in saved.iter().rev().chain([&FRAME_RECORD]) {
            self.on_stack([POP, POP_FLOATS], pair);
        }
        self.words.push(RET);
    }

    /// Aligns a loop's start to four instructions, which is the least that a core fetches at once.
    pub(super) fn align(&mut self) {
        self.words.resize(self.words.len().next_multiple_of(4), NOP);
    }

    pub(super) fn call(&mut self, address: usize) {
        self.copy_integer(0, FRAME);
        self.set(SCRATCH, address as u64);
        self.unary(BLR, 0, SCRATCH);
        self.address = None;
    }

    /// Sets a register to the address of a mark, or else of the pool. `adrp` would need to know
    /// where in its page the code is.
    fn locate(&mut self, to: u8, mark: Option<usize>) {
        self.jumps.push(Jump { word: self.words.len(), mark, reach: Reach::Any });
        self.unary(ADR, to, 0);
        self.unary(MOVZ, SCRATCH, 0);
        self.unary(MOVK | 1 << 21, SCRATCH, 0);
        self.binary(ADD_SXTW, to, to, SCRATCH);
    }

    pub(super) fn jump(&mut self, mark: usize) {
        if self.reach == Reach::Any {
            self.locate(ADDRESS, Some(mark));
            return self.unary(BR, 0, ADDRESS);
        }
        self.jumps.push(Jump { word: self.words.len(), mark: Some(mark), reach: Reach::Far });
        self.words.push(B);
    }

    pub(super) fn branch(&mut self, condition: Condition, ty: Type, a: u8, b: Place, mark: usize) {
        let is_near = self.reach == Reach::Near;
        let opcode = match (if is_near { condition } else { condition.negated() }, b) {
            (Condition::Eq, Place::Immediate(0)) => CBZ | WIDE | u32::from(a),
            (Condition::Ne, Place::Immediate(0)) => CBNZ | WIDE | u32::from(a),
            (condition, _) => B_COND | self.compare(condition, ty, a, b),
        };
        let word = self.words.len();
        self.words.push(opcode);
        if is_near {
            return self.jumps.push(Jump { word, mark: Some(mark), reach: Reach::Near });
        }
        self.jump(mark);
        self.words[word] |= ((self.words.len() - word) as u32) << 5;
    }

    /// Fills in the distances of all jumps. `None` if one is out of reach. `marks` are positions in
    /// words.
    pub(super) fn link(&mut self, marks: &[usize]) -> Option<()> {
        let pool = pool_start(4 * self.words.len()) / 4;
        for &Jump { word, mark, reach } in &self.jumps {
            let distance = mark.map_or(pool, |mark| marks[mark]) as i64 - word as i64;
            let field = |bits: u32| {
                matches!(distance >> (bits - 1), -1 | 0).then_some(distance as u32 & !(!0 << bits))
            };
            match reach {
                Reach::Near => self.words[word] |= field(19)? << 5,
                Reach::Far => self.words[word] |= field(26)?,
                Reach::Any => {
                    let bytes = field(30)? << 2;
                    self.words[word + 1] |= (bytes & 0xffff) << 5;
                    self.words[word + 2] |= bytes >> 16 << 5;
                }
            }
        }
        Some(())
    }
}
