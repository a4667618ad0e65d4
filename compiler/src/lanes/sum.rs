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
/// The largest constant that goes into an address's 32-bit displacement. It leaves room for the
/// offsets of lanes and fields.
const MAX_DISPLACEMENT: i64 = 1 << 30;

/// In lane `n` it is `terms + constant + n * stride + index`, cut to the bits of the value's type.
/// If all lanes share it, the sum is in the type's range already.
#[derive(Clone, Default)]
pub(super) struct Sum {
    pub terms: SmallVec<[(Value, i64); 3]>,
    pub constant: i64,
    /// What each lane has more than the one before it.
    pub stride: i64,
    /// A term that differs from lane to lane. Only a 64-bit sum has one.
    pub index: Option<Index>,
}

/// A term of a sum that has a separate value in each lane.
#[derive(Clone)]
pub(super) struct Index {
    pub parts: Parts,
    /// `I32`, `U32` or `U64`.
    pub ty: Type,
    pub scale: i64,
    /// The kernel's value that the parts hold, if there is one. Its definition may show a pattern
    /// in the addresses.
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

    /// Adds two sums, of which at most one may have an index.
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

    /// The first lane's value as an address, without the index. If it `may_index`, the term that
    /// changes most often becomes the address's scaled index, so that the rest is computed outside
    /// the loop.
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
