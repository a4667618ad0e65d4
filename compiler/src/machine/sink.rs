//! Moves what only one cold branch needs into that branch.

use super::{Op, function::Function};
use crate::sorting::sort_by_key;

/// Where a value is used.
#[derive(Clone, Copy, PartialEq)]
enum Users {
    None,
    /// In the cold branch that starts at this position.
    Branch(usize),
    Many,
}

pub(super) fn sink(function: &mut Function) {
    let instructions = std::mem::take(&mut function.instructions);
    // For each instruction, the outermost cold branch that it is in. Those that move are entered
    // below.
    let (mut branches, mut open) = (Vec::new(), Vec::<Option<usize>>::new());
    for (position, instruction) in instructions.iter().enumerate() {
        let around = open.last().copied().flatten();
        branches.push(around);
        match instruction.op {
            Op::When { is_cold, .. } => open.push(around.or(is_cold.then_some(position))),
            Op::End => _ = open.pop(),
            _ => {}
        }
    }
    let mut users = vec![Users::None; function.values.len()];
    let mut order = Vec::from_iter((0..instructions.len()).map(|position| (position, 0)));
    for (position, instruction) in instructions.iter().enumerate().rev() {
        let is_free = instruction.memory.is_none() && branches[position].is_none();
        if let Some(Users::Branch(start)) =
            instruction.result.filter(|_| is_free).map(|own| users[own.index()])
        {
            (branches[position], order[position]) = (Some(start), (start, 1 + position));
        }
        let here = branches[position].map_or(Users::Many, Users::Branch);
        for input in instruction.inputs() {
            let users = &mut users[input.index()];
            *users = if *users == Users::None || *users == here { here } else { Users::Many };
        }
    }
    let mut ordered = Vec::from_iter(order.into_iter().zip(instructions));
    sort_by_key(&mut ordered, |own| own.0);
    function.instructions = ordered.into_iter().map(|own| own.1).collect();
}
