//! The loads of an element kernel that walk through memory in step with its index.
//!
//! They are found by running the kernel's integer arithmetic at a few indices. That is a guess, fit
//! for prefetching and nothing else.

use crate::compiler::{
    Program,
    dense::DenseMap,
    ir::{Coordinate, Label, Op, Operand, Space, Stmt, Temp, UnaryOp, Var},
    types::{Scalar, Type},
};
use std::collections::{BinaryHeap, HashMap};

/// A load that follows another this closely finds its bytes in a near cache.
const TRAIL_BYTES: isize = 256 << 10;
/// A deeper part of a kernel is not looked at.
const MAX_DEPTH: usize = 64;

/// At the index `i`, it reads the parameter's byte `start + i · steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stream {
    pub param: u16,
    pub steps: [isize; 3],
    pub start: isize,
}

impl Stream {
    #[inline(always)]
    pub fn at(&self, [z, y, x]: [usize; 3]) -> isize {
        let part = |axis: usize, index: usize| self.steps[axis].wrapping_mul(index as isize);
        self.start.wrapping_add(part(0, z)).wrapping_add(part(1, y)).wrapping_add(part(2, x))
    }
}

impl Program {
    /// The foremost streams that move on along a row, other than the kernel's own elements.
    pub(crate) fn streams(&self, words: &[u64], extent: [usize; 3]) -> Vec<Stream> {
        let offsets = |index| {
            let mut trial = Trial { words, index, ..Trial::default() };
            trial.run(&self.body, MAX_DEPTH);
            trial.loads
        };
        let (middle, elsewhere) = (extent.map(|len| len / 2), extent.map(|len| len / 3));
        let neighbours = [0, 1, 2].map(|axis| {
            let mut index = middle;
            index[axis] += usize::from(index[axis] + 1 < extent[axis]);
            offsets(index)
        });
        let control = offsets(elsewhere);
        let stream = |(load, &(param, offset)): (Temp, &(u16, isize))| {
            let step = |axis: usize| Some(neighbours[axis].get(load)?.1.wrapping_sub(offset));
            let mut stream = Stream { param, steps: [step(0)?, step(1)?, step(2)?], start: 0 };
            stream.start = offset.wrapping_sub(stream.at(middle));
            (stream.steps[2] > 0 && stream.at(elsewhere) == control.get(load)?.1).then_some(stream)
        };
        let mut streams =
            BinaryHeap::from_iter(offsets(middle).iter().filter_map(stream)).into_sorted_vec();
        streams.reverse();
        streams.dedup_by(|behind, ahead| {
            (behind.param, behind.steps) == (ahead.param, ahead.steps)
                && ahead.start.saturating_sub(behind.start) <= TRAIL_BYTES
        });
        streams
    }
}

/// One index's way through a kernel. What depends on memory or floats stays unknown.
#[derive(Default)]
struct Trial<'a> {
    words: &'a [u64],
    index: [usize; 3],
    temps: DenseMap<Temp, i128>,
    variables: HashMap<(Var, i128), Option<i128>>,
    /// The parameter and byte offset of each.
    loads: DenseMap<Temp, (u16, isize)>,
}

impl Trial<'_> {
    /// Returns the block that it leaves, if any. It goes both ways at an unknown condition.
    fn run(&mut self, body: &[Stmt], depth: usize) -> Option<Label> {
        let depth = depth.checked_sub(1)?;
        body.iter().find_map(|stmt| match stmt {
            Stmt::Let(temp, ty, op, operands) => {
                if let Op::Load(Space::Parameter(param)) = op {
                    self.loads.insert(*temp, (*param, self.value(operands[0])? as isize));
                }
                let value = self.evaluate(*ty, *op, operands).filter(|_| !ty.is_float())?;
                self.temps.insert(*temp, Scalar::new(*ty, value as u64).integer());
                None
            }
            Stmt::Set(var, at, value) => {
                self.variables.insert((*var, self.value(*at)?), self.value(*value));
                None
            }
            Stmt::If(condition, inner) => match self.value(*condition) {
                Some(0) => None,
                known => self.run(inner, depth).filter(|_| known.is_some()),
            },
            Stmt::Block(label, inner) => self.run(inner, depth).filter(|left| left != label),
            Stmt::Exit(label) => Some(*label),
            _ => None,
        })
    }

    fn value(&self, operand: Operand) -> Option<i128> {
        match operand {
            Operand::Temp(temp, _) => self.temps.get(temp).copied(),
            Operand::Constant(_) => operand.known(),
        }
    }

    fn evaluate(&self, ty: Type, op: Op, operands: &[Operand]) -> Option<i128> {
        let operand = |number: usize| self.value(operands[number]);
        match op {
            Op::Unary(UnaryOp::Neg) => Some(-operand(0)?),
            Op::Unary(UnaryOp::Not) if ty == Type::Bool => Some(1 - operand(0)?),
            Op::Binary(op) => op.fold(operands[0].ty(), operand(0)?, operand(1)?),
            Op::Cast => operand(0),
            Op::Select => operand(if operand(0)? == 0 { 2 } else { 1 }),
            Op::Argument(offset) => Some((self.words[offset / 8] >> (offset % 8 * 8)).into()),
            Op::Coordinate(Coordinate::Index, axis) => Some(self.index[axis] as i128),
            Op::Get(var) => *self.variables.get(&(var, operand(0)?))?,
            _ => None,
        }
    }
}
