//! An integer kept as a sum of multiples of registers, and computed only when it is needed. An
//! address can often take the terms as its base, index and offset, with no arithmetic.

use super::Parts;
use crate::{
    ir::Operand,
    machine::{Address, Assembly, Op, Value},
    sorting::sort_by_key,
    types::Type,
};
use smallvec::SmallVec;

/// The most terms of a sum. Each holds a register for as long as the sum is in use.
const MAX_TERMS: usize = 6;
/// What is left of 32 bits for the lanes and fields of an access.
const MAX_DISPLACEMENT: i64 = 1 << 30;

/// A lane's value is the low bits of the sum. One that all lanes share is extended already.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
    /// What is added for each lane before this one.
    pub stride: i64,
    /// Only a sum of 64 bits has one.
    pub index: Option<Index>,
}

/// A term of a sum that has a separate value in each lane.
#[derive(Clone)]
pub(super) struct Index {
    pub parts: Parts,
    /// `I32`, `U32` or `U64`.
    pub ty: Type,
    pub scale: i64,
    /// The integer that it is, if that is the kernel's own.
    pub source: Option<Operand>,
}

impl Sum {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn of(code: &Assembly, value: Value) -> Self {
        match code.known(value) {
            Some(bits) => Self::constant(bits as i64),
            None => Self { terms: [(value, 1)][..].into(), ..Self::default() },
        }
    }

    pub fn indexed(parts: Parts, ty: Type, source: Operand) -> Self {
        Self { index: Some(Index { parts, ty, scale: 1, source: Some(source) }), ..Self::default() }
    }

    pub fn is_uniform(&self) -> bool {
        self.stride == 0 && self.index.is_none()
    }

    pub fn moved(&self, by: i64) -> Self {
        Self { constant: self.constant.wrapping_add(by), ..self.clone() }
    }

    pub fn times(mut self, factor: i64) -> Self {
        let factors = self.terms.iter_mut().map(|term| &mut term.1);
        let scale = self.index.as_mut().map(|index| &mut index.scale);
        for own in factors.chain(scale).chain([&mut self.constant, &mut self.stride]) {
            *own = own.wrapping_mul(factor);
        }
        self
    }

    /// At most one of the two has an index.
    pub fn plus(mut self, code: &mut Assembly, other: Self) -> Self {
        for (value, factor) in other.terms {
            match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        if self.terms.len() > MAX_TERMS {
            self.terms = [(total(code, &self.terms, 0), 1)][..].into();
        }
        Self {
            terms: self.terms,
            constant: self.constant.wrapping_add(other.constant),
            stride: self.stride.wrapping_add(other.stride),
            index: self.index.or(other.index),
        }
    }

    /// The first lane's value, without the index.
    pub fn register(&self, code: &mut Assembly) -> Value {
        total(code, &self.terms, self.constant)
    }

    /// Likewise, as an address. If it `may_index`, what changes most often is scaled by the access.
    pub fn address(&self, code: &mut Assembly, may_index: bool) -> Address {
        let offset =
            if self.constant.unsigned_abs() < MAX_DISPLACEMENT as u64 { self.constant } else { 0 };
        let mut terms = ordered(code, &self.terms);
        let index = (may_index && terms.len() > 1).then(|| terms.pop()).flatten();
        let base = total(code, &terms, self.constant - offset);
        let address = Address::at(base, 0).moved(offset as isize);
        match index {
            Some((index, factor @ (1 | 2 | 4 | 8))) => address.indexed(index, factor as usize),
            Some(term) => address.indexed(total(code, &[term], 0), 1),
            None => address,
        }
    }
}

/// What changes least often comes first, so that its sum is computed outside more loops.
fn ordered(code: &Assembly, terms: &[(Value, i64)]) -> SmallVec<[(Value, i64); 3]> {
    let mut terms = SmallVec::from_slice(terms);
    sort_by_key(&mut terms, |term: &(Value, i64)| (code.depth(term.0), term.0));
    terms
}

fn total(code: &mut Assembly, terms: &[(Value, i64)], constant: i64) -> Value {
    let constant = code.integer(constant as u64);
    ordered(code, terms).into_iter().fold(constant, |sum, (value, factor)| match factor {
        -1 => code.op(Op::Sub, Type::U64, &[sum, value]),
        _ => {
            let term = code.by(Op::Mul, Type::U64, value, factor as u64);
            code.op(Op::Add, Type::U64, &[sum, term])
        }
    })
}
