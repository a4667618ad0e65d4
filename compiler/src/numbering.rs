//! Computes the `Idx` of a launch over ranges. The coordinates of such a launch start at 0 like
//! those of any other, so only lowering needs to know of the ranges.
//!
//! ```text
//! over((3..9).step_by(2))   =>   Idx([i]) with i = start + 2 * coordinate
//! ```

use super::{
    abi::{Axes, MAX_RANK, RangeWords},
    ir::{Build, Operand},
};

/// A step up to this is a constant in the code, so that lanes need not gather.
const LONGEST_KNOWN_STEP: usize = 4;

/// The distance between neighbouring indices or elements, as far as code depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Known(u8),
    InWords,
}

impl Step {
    pub const ONE: Self = Self::Known(1);

    pub fn of(step: usize) -> Self {
        if step <= LONGEST_KNOWN_STEP { Self::Known(step as u8) } else { Self::InWords }
    }

    /// The step as an operand: a constant if it is known, and otherwise the launch's `word`.
    pub fn operand(self, ir: &mut impl Build, word: usize) -> Operand {
        match self {
            Self::Known(step) => Operand::size(step.into()),
            Self::InWords => ir.word(word),
        }
    }
}

/// What a kernel is lowered for, unless its indices are its coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Numbering([Step; MAX_RANK]);

impl Numbering {
    pub fn of(starts: Axes, steps: Axes) -> Option<Self> {
        (starts != [0; MAX_RANK] || steps != [1; MAX_RANK]).then(|| Self(steps.map(Step::of)))
    }

    /// Turns the coordinates of the last axes into indices.
    pub(super) fn apply(self, ir: &mut impl Build, ranges: RangeWords, index: &mut [Operand]) {
        for (axis, index) in (MAX_RANK - index.len()..).zip(index) {
            let (start, step) =
                (ir.word(ranges.start(axis)), self.0[axis].operand(ir, ranges.step(axis)));
            *index = ir.offset(start, *index, step);
        }
    }
}

/// The index at these coordinates.
#[inline(always)]
pub fn index_at(mut place: Axes, starts: Axes, steps: Axes) -> Axes {
    for axis in 0..MAX_RANK {
        place[axis] = starts[axis].wrapping_add(place[axis].wrapping_mul(steps[axis]));
    }
    place
}
