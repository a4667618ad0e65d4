//! x86-64, with AVX2 or AVX-512.
//!
//! Functions follow the System V convention on every system, and their calls suit that of Windows too.
#![expect(clippy::unusual_byte_groupings, reason = "an opcode is grouped as prefix, map and byte")]

mod encode;
mod integer;
mod memory;
mod vector;

use super::{
    Class, Condition, Machine, Op,
    step::{Place, Program, Step, pool_start},
};
use crate::types::Type;
use encode::Encoder;

const RAX: u8 = 0;
const RCX: u8 = 1;
const RDX: u8 = 2;
const RBX: u8 = 3;
const RSP: u8 = 4;
const RDI: u8 = 7;
/// The callee-saved registers.
const SAVED: [u8; 6] = [RBX, 5, 12, 13, 14, 15];
/// The stack that a function reserves: 32 bytes that a callee may use on Windows, and 8 that keep
/// it aligned to 16.
const CALL_BYTES: Place = Place::Immediate(40);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstructionSet {
    Avx512,
    Avx2,
}

impl InstructionSet {
    /// The widest first.
    pub const ALL: &[Self] = &[Self::Avx512, Self::Avx2];

    pub fn name(self) -> &'static str {
        ["avx512", "avx2"][self as usize]
    }

    /// Whether this CPU has it.
    pub fn is_present(self) -> bool {
        macro_rules! has {
            ($($feature:tt)*) => {
                cfg_select! {
                    target_arch = "x86_64" => $(is_x86_feature_detected!($feature))&&*,
                    _ => false,
                }
            };
        }
        has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "popcnt")
            && (self == Self::Avx2 || has!("avx512f" "avx512vl" "avx512bw" "avx512dq" "avx512cd"))
    }

    pub fn vector_bytes(self) -> usize {
        [64, 32][self as usize]
    }

    /// The set with the narrowest vectors that every CPU with this one also has. Scalar code uses
    /// it.
    pub fn narrowest(self) -> Self {
        Self::Avx2
    }
}

impl Machine {
    fn is_avx512(self) -> bool {
        self.set == InstructionSet::Avx512
    }

    pub fn mask_class(self) -> Class {
        if self.is_avx512() { Class::Mask } else { Class::Vector }
    }

    /// Whether the machine has an instruction for `op`, when its first operand is of this class. If
    /// not, it is emulated.
    pub fn has(self, op: Op, ty: Type, class: Class) -> bool {
        use {Op::*, Type::*};
        match op {
            AnyLane => false,
            _ if class != Class::Vector => true,
            MulHigh | CountOnes | Not => false,
            Unzip { .. } => !self.is_avx512(),
            _ if self.is_avx512() => true,
            RotateLeft | LeadingZeros | PermuteTwo | Scatter => false,
            Mul | Min | Max => !matches!(ty, I64 | U64),
            Shr => ty != I64,
            Compare(Condition::Lt) => !matches!(ty, U32 | U64),
            Convert { from } => ty == I32 || from == I32,
            LoadMasked | StoreMasked => ty.bytes() >= 4,
            _ => true,
        }
    }

    /// Whether a masked store is about as quick as a plain one. AMD's for AVX2 is not.
    pub fn masks_stores_cheaply(self) -> bool {
        self.is_avx512()
    }

    /// The registers that values may be given.
    pub(super) fn registers(self, class: Class) -> &'static [u8] {
        const NUMBERS: &[u8] = &[
            1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
            25, 26, 27, 28, 29, 30, 31,
        ];
        match class {
            Class::Integer => &[1, 6, 7, 8, 9, 10, 11, 14, 15, 5, 12, 13],
            Class::Vector => &NUMBERS[..if self.is_avx512() { 31 } else { 15 }],
            Class::Mask => &NUMBERS[1..if self.is_avx512() { 7 } else { 1 }],
        }
    }

    /// A scratch register, which holds nothing between two steps.
    pub(super) fn scratch(self, class: Class) -> u8 {
        u8::from(class == Class::Mask)
    }

    pub(super) fn frame_register(self) -> u8 {
        RBX
    }

    /// Whether the operand with this number and class may be in memory, if no other is.
    pub(super) fn reads_memory(self, op: Op, ty: Type, class: Class, number: usize) -> bool {
        use Op::*;
        match (class, op) {
            (Class::Integer, Add | Sub | And | Or | Xor | Compare(_) | When { .. }) => number == 1,
            (Class::Integer, Mul) => number == 1,
            (Class::Integer | Class::Mask, _) => false,
            _ if op.is_commutative(ty) => true,
            (_, Compare(_)) if !ty.is_float() && !self.is_avx512() => number == 0,
            (
                _,
                Sub | Div | Min | Max | AndNot | Compare(_) | Select | Zip { .. } | PermuteBytes,
            ) => number == 1,
            (_, MulAdd) => true,
            _ => false,
        }
    }

    /// Whether an instruction of scalar code reads only one float from an operand in memory, and
    /// not a whole vector.
    pub(super) fn reads_one_lane(self, op: Op, ty: Type) -> bool {
        use Op::*;
        ty.is_float() && matches!(op, Add | Sub | Mul | Div | Min | Max | MulAdd | Compare(_))
    }
}

pub(super) fn assemble(program: &Program, machine: Machine) -> Vec<u8> {
    let mut encoder = Encoder::new(machine);
    SAVED.into_iter().for_each(|register| encoder.with_register(0x50, false, register));
    encoder.on_integers(Op::Sub, Type::U64, integer(RSP), &[integer(RSP), CALL_BYTES]);
    encoder.copy_integer(integer(RBX), integer(RDI));
    let (mut marks, mut jumps) = (vec![0; program.marks], Vec::new());
    for step in &program.steps {
        match *step {
            Step::Do { op, ty, result, ref operands } => {
                encoder.instruction(op, ty, result, operands)
            }
            Step::Copy { class: Class::Integer, to, from } => encoder.copy_integer(to, from),
            Step::Copy { class: Class::Vector, to, from } => encoder.copy_vector(to, from),
            Step::Copy { class: Class::Mask, to, from } => encoder.copy_mask(to, from),
            Step::Branch { condition, ty, operands: [a, b], mark } => {
                let code = encoder.compare(condition, ty, a, b);
                encoder.bytes.extend([0x0f, 0x80 | code, 0, 0, 0, 0]);
                jumps.push((encoder.bytes.len(), mark));
            }
            Step::Goto(mark) => {
                encoder.bytes.extend([0xe9, 0, 0, 0, 0]);
                jumps.push((encoder.bytes.len(), mark));
            }
            Step::Mark { number, is_loop } => {
                if is_loop {
                    encoder.align();
                }
                marks[number] = encoder.bytes.len();
            }
        }
    }
    let pool = pool_start(encoder.bytes.len());
    for (end, mark) in jumps {
        encoder.patch(end, marks[mark]);
    }
    for (end, offset) in std::mem::take(&mut encoder.pool_uses) {
        encoder.patch(end, pool + offset);
    }
    encoder.bytes
}

fn integer(number: u8) -> Place {
    Place::Register(Class::Integer, number)
}

impl Encoder {
    fn instruction(&mut self, op: Op, ty: Type, result: Option<Place>, operands: &[Place]) {
        const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
        let is_integer = |own: &Place| matches!(own, Place::Register(Class::Integer, _));
        match (op, result) {
            (Op::Return, _) => {
                self.bytes.extend(VZEROUPPER);
                self.on_integers(Op::Add, Type::U64, integer(RSP), &[integer(RSP), CALL_BYTES]);
                SAVED
                    .into_iter()
                    .rev()
                    .for_each(|register| self.with_register(0x58, false, register));
                self.bytes.push(0xc3);
            }
            (Op::Call(address), _) => {
                self.bytes.extend(VZEROUPPER);
                [RDI, RCX]
                    .into_iter()
                    .for_each(|own| self.copy_integer(integer(own), integer(RBX)));
                self.copy_integer(integer(RAX), Place::Immediate(address as u64));
                self.plain(&[0xff], false, 2, integer(RAX));
            }
            (Op::Fence, _) => self.bytes.extend([0x0f, 0xae, 0xf0]),
            (_, None) => self.store(op, ty, operands),
            (Op::Load | Op::LoadBlock | Op::LoadMasked | Op::Gather | Op::Atomic(_), Some(to)) => {
                self.load(op, ty, to, operands);
            }
            (_, Some(to)) if is_integer(&to) && is_integer(&operands[0]) => {
                self.on_integers(op, ty, to, operands);
            }
            (_, Some(to)) => self.on_vectors(op, ty, to, operands),
        }
    }
}
