//! The loads of an element kernel that walk through memory in step with its index.
//!
//! They are found by running the kernel's integer arithmetic at a few indices. That is a guess, fit
//! for prefetching and nothing else.

use crate::compiler::{
    dense::DenseMap,
    ir::{Coordinate, Kernel, Label, Op, Operand, Space, Stmt, Temp, fold},
    types::Scalar,
};

/// A load that follows another this closely finds its bytes in a near cache.
const TRAIL_BYTES: isize = 256 << 10;
/// A deeper part of a kernel is not looked at.
const MAX_DEPTH: usize = 64;

/// At the index `i`, it reads the parameter's byte `start + i · steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct AffineLoad {
    pub param: u16,
    pub steps: [isize; 3],
    pub start: isize,
}

impl AffineLoad {
    #[inline(always)]
    pub fn at(&self, [z, y, x]: [usize; 3]) -> isize {
        let part = |axis: usize, index: usize| self.steps[axis].wrapping_mul(index as isize);
        self.start.wrapping_add(part(0, z)).wrapping_add(part(1, y)).wrapping_add(part(2, x))
    }
}

/// The foremost of the loads that move on along a row, other than of the kernel's own elements.
pub(super) fn affine_loads(kernel: &Kernel, words: &[u64], extent: [usize; 3]) -> Vec<AffineLoad> {
    let trial = |index| {
        let mut trial = Trial { words, index, ..Trial::default() };
        trial.run(&kernel.body, MAX_DEPTH);
        trial
    };
    let (middle, elsewhere) = (extent.map(|len| len / 2), extent.map(|len| len / 3));
    let neighbours = [0, 1, 2].map(|axis| {
        let mut index = middle;
        index[axis] += usize::from(index[axis] + 1 < extent[axis]);
        trial(index)
    });
    let (own, control) = (trial(middle), trial(elsewhere));
    let affine = |&(temp, param): &(Temp, u16)| {
        let offset = own.offsets[temp];
        let step = |axis: usize| Some(neighbours[axis].offsets.get(temp)?.wrapping_sub(offset));
        let mut load = AffineLoad { param, steps: [step(0)?, step(1)?, step(2)?], start: 0 };
        load.start = offset.wrapping_sub(load.at(middle));
        (load.steps[2] > 0 && load.at(elsewhere) == *control.offsets.get(temp)?).then_some(load)
    };
    let mut loads = Vec::from_iter(own.loads.iter().filter_map(affine));
    loads.sort_unstable_by(|a, b| b.cmp(a));
    loads.dedup_by(|behind, ahead| {
        (behind.param, behind.steps) == (ahead.param, ahead.steps)
            && ahead.start.saturating_sub(behind.start) <= TRAIL_BYTES
    });
    loads
}

/// One index's way through a kernel. What depends on memory stays unknown.
#[derive(Default)]
struct Trial<'a> {
    words: &'a [u64],
    index: [usize; 3],
    constants: DenseMap<Temp, Operand>,
    /// Each load at a known offset, with its parameter.
    loads: Vec<(Temp, u16)>,
    offsets: DenseMap<Temp, isize>,
}

impl Trial<'_> {
    /// Gives the jump that it leaves by, if any. It goes both ways at an unknown condition.
    fn run<'k>(&mut self, body: &'k [Stmt], depth: usize) -> Option<(Label, &'k [Operand])> {
        let depth = depth.checked_sub(1)?;
        body.iter().find_map(|stmt| match stmt {
            Stmt::Let { result, op } => {
                let value = self.evaluate(*result, &op.map(&|operand| self.get(operand)))?;
                self.constants.insert(*result, value);
                None
            }
            Stmt::If { condition, body } => match self.get(*condition).known() {
                Some(0) => None,
                known => self.run(body, depth).filter(|_| known.is_some()),
            },
            Stmt::Block(block) => match self.run(&block.body, depth)? {
                (label, values) if label == block.label => {
                    for (&result, &value) in block.results.iter().zip(values) {
                        self.constants.insert(result, self.get(value));
                    }
                    None
                }
                jump => Some(jump),
            },
            Stmt::Jump { label, values } => Some((*label, &values[..])),
            _ => None,
        })
    }

    fn get(&self, operand: Operand) -> Operand {
        operand.temp().and_then(|temp| self.constants.get(temp).copied()).unwrap_or(operand)
    }

    fn evaluate(&mut self, result: Temp, op: &Op) -> Option<Operand> {
        match *op {
            Op::Argument { offset } => Some(Operand::Constant(Scalar::new(
                result.ty,
                self.words[offset / 8] >> (offset % 8 * 8),
            ))),
            Op::Coordinate { which: Coordinate::Index, axis } => {
                Some(Operand::size(self.index[axis]))
            }
            Op::Load { access } if let Space::Parameter(param) = access.space => {
                self.offsets.insert(result, access.offset.known()? as isize);
                self.loads.push((result, param));
                None
            }
            _ => fold(result.ty, op),
        }
    }
}
