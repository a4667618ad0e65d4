//! Instructions on an unlimited number of virtual registers, in static single assignment.

use super::Op;
use crate::types::Type;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// The function's argument, which has a register of its own.
    pub const FRAME: Self = Self(0);
    /// What a jump passes for a parameter that nothing will read.
    pub const UNDEFINED: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

impl Label {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A kind of register. A machine without registers for masks keeps those in vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Integer,
    Vector,
    Mask,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Frame,
    Undefined,
    /// It is the result of an instruction, or a parameter of a label.
    Computed,
    Integer(u64),
    /// A constant vector, at this byte of the pool of constants that follows the code.
    Pool(u32),
}

/// `base + index * scale + offset`, where the scale is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub index: Option<Value>,
    pub scale: u8,
    pub offset: i32,
}

impl Address {
    pub fn at(base: Value, offset: usize) -> Self {
        Self { base, index: None, scale: 1, offset: offset as i32 }
    }

    pub fn in_frame(offset: usize) -> Self {
        Self::at(Value::FRAME, offset)
    }

    /// The element `index` of an array that starts here, and has elements of this size.
    pub fn indexed(self, index: Value, bytes: usize) -> Self {
        Self { index: Some(index), scale: bytes as u8, ..self }
    }

    pub fn moved(self, bytes: isize) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Instruction {
    pub op: Op,
    pub ty: Type,
    pub result: Option<Value>,
    pub operands: SmallVec<[Value; 4]>,
    /// The address that it accesses. This counts as one more operand, after the others.
    pub memory: Option<Address>,
}

impl Instruction {
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        Self { op, ty, result: None, operands: operands.into(), memory: None }
    }

    /// Its operands, and those of its address.
    pub fn inputs(&self) -> SmallVec<[Value; 8]> {
        let mut inputs = SmallVec::from_slice(&self.operands);
        if let Some(Address { base, index, .. }) = self.memory {
            inputs.push(base);
            inputs.extend(index);
        }
        inputs
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        self.result.is_none() || matches!(self.op, Op::Atomic(_))
    }
}

#[derive(Default)]
pub(super) struct Function {
    pub instructions: Vec<Instruction>,
    pub values: Vec<(Class, Source)>,
    /// The parameters of each label.
    pub parameters: Vec<Vec<Value>>,
    pub pool: Vec<u8>,
}

impl Function {
    pub fn class(&self, value: Value) -> Class {
        self.values[value.index()].0
    }

    pub fn source(&self, value: Value) -> Source {
        self.values[value.index()].1
    }
}
