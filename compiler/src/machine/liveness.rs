//! Where each value is needed. A *position* is the number of an instruction.

use super::{
    Op, Value,
    function::{Function, Source},
};
use std::ops::Range;

/// A use in cold code counts as this far away.
const FAR: usize = usize::MAX / 2;

#[derive(Clone, Default)]
pub(super) struct Life {
    /// Where it is defined, or where a jump first passes it.
    pub start: usize,
    /// Its last use, or the end of a loop that uses it and does not define it.
    pub end: usize,
    /// The positions of its uses outside cold code, in order.
    uses: Vec<u32>,
    /// If `end` is the end of a loop, the start of that loop. Otherwise 0.
    loop_start: usize,
    /// A label's parameter for which a jump passes this value. The two should share a register.
    pub passed_for: Option<Value>,
}

impl Life {
    /// About when it is next used, from `position` on. In a loop, that may be in the next round.
    pub fn next_use(&self, position: usize) -> usize {
        let next =
            |from: usize| self.uses.get(self.uses.partition_point(|&at| (at as usize) < from));
        match (next(position), next(self.loop_start)) {
            (Some(&at), _) => at as usize,
            (None, Some(&at)) if self.loop_start > 0 => self.end + (at as usize - self.loop_start),
            _ => FAR,
        }
    }

    pub fn uses_within(&self, span: &Range<usize>) -> usize {
        let before = |end: usize| self.uses.partition_point(|&at| (at as usize) < end);
        before(span.end) - before(span.start + 1)
    }
}

pub(super) struct Liveness {
    pub lives: Vec<Life>,
    /// The position of each loop's end, by its label.
    pub loop_ends: Vec<usize>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let (mut loop_ends, mut open) = (vec![0; function.parameters.len()], Vec::new());
        for (position, instruction) in function.instructions.iter().enumerate() {
            match instruction.op {
                Op::Loop(label) => open.push(label),
                Op::EndLoop => loop_ends[open.pop().map_or(0, |label| label.index())] = position,
                _ => {}
            }
        }
        let mut lives = vec![Life::default(); function.values.len()];
        let (mut loops, mut branches) = (Vec::<Range<usize>>::new(), Vec::new());
        // The position of each definition. A loop that starts here or later does not contain it,
        // and so keeps the value alive to its end.
        let mut defined_at = vec![0; lives.len()];
        for (position, instruction) in function.instructions.iter().enumerate() {
            for input in instruction.inputs() {
                let life = &mut lives[input.index()];
                if branches.last() != Some(&true) {
                    life.uses.push(position as u32);
                }
                let outer = loops.partition_point(|own| own.start < defined_at[input.index()]);
                match loops.get(outer) {
                    Some(own) => (life.loop_start, life.end) = (own.start, own.end),
                    None => (life.loop_start, life.end) = (0, position),
                }
            }
            if let Some(result) = instruction.result {
                (lives[result.index()].start, defined_at[result.index()]) = (position, position);
            }
            match instruction.op {
                Op::When { is_cold, .. } => {
                    branches.push(is_cold || branches.last() == Some(&true))
                }
                Op::End => _ = branches.pop(),
                Op::Loop(label) => loops.push(position..loop_ends[label.index()]),
                Op::EndLoop => _ = loops.pop(),
                _ => {}
            }
            let (Op::Jump(label) | Op::Loop(label) | Op::Join(label)) = instruction.op else {
                continue;
            };
            for (number, &parameter) in function.parameters[label.index()].iter().enumerate() {
                let life = &mut lives[parameter.index()];
                if life.start == 0 {
                    life.start = position;
                }
                match (instruction.op, instruction.operands.get(number)) {
                    (Op::Jump(_), Some(&value)) if function.source(value) == Source::Computed => {
                        lives[value.index()].passed_for = Some(parameter);
                    }
                    (Op::Jump(_), _) => {}
                    _ => defined_at[parameter.index()] = position + 1,
                }
            }
        }
        Self { lives, loop_ends }
    }

    pub fn life(&self, value: Value) -> &Life {
        &self.lives[value.index()]
    }
}
