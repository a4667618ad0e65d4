//! Gives spilled values their slots, and moves cold code out of the way.

use super::{
    Class, Machine, Op, Value,
    allocate::{Allocation, Item},
    function::Function,
    moves::{Move, in_order},
    step::{Place, Program, Step},
};
use crate::sorting::sort_by_key;
use std::{cmp::Reverse, collections::BinaryHeap};

/// The first slot is kept free, as a temporary for breaking a cycle of copies.
const SPARE_BYTES: usize = 64;

/// Gives each spilled value a slot. Returns the offset of each value's slot, and the bytes of all
/// slots.
fn slots(function: &Function, allocation: &Allocation, machine: Machine) -> (Vec<u32>, usize) {
    let lives = &allocation.liveness.lives;
    let mut spans = Vec::from_iter(lives.iter().map(|life| (life.start, life.end.max(life.start))));
    // The next value of a loop's parameter shares that parameter's slot, if the old value is dead
    // by then. That saves a copy in each round.
    let mut owners = Vec::from_iter(0..lives.len());
    let mut has_heir = vec![false; lives.len()];
    for instruction in &function.instructions {
        let Op::Jump(label) = instruction.op else { continue };
        let end = allocation.liveness.loop_ends[label.index()];
        let pairs = function.parameters[label.index()].iter().zip(&instruction.operands);
        for (parameter, value) in
            pairs.filter(|_| end > 0).map(|own| (own.0.index(), own.1.index()))
        {
            spans[parameter].1 = end;
            let is_after =
                lives[value].start >= lives[parameter].end.max(lives[parameter].start + 1);
            if is_after
                && owners[value] == value
                && !std::mem::replace(&mut has_heir[parameter], true)
            {
                owners[value] = parameter;
            }
        }
    }
    let root = |mut value: usize| {
        while owners[value] != value {
            value = owners[value];
        }
        value
    };
    let mut spilled =
        Vec::from_iter((0..lives.len()).filter(|&own| allocation.is_spilled[own]).map(root));
    sort_by_key(&mut spilled, |&value| (spans[value].0, value));
    spilled.dedup();
    let (mut offsets, mut bytes) = (vec![0; lives.len()], SPARE_BYTES);
    for is_vector in [true, false] {
        // The slots so far, each with the position from which it is free again.
        let mut taken = BinaryHeap::<Reverse<(usize, u32)>>::new();
        for &value in &spilled {
            if (function.class(Value(value as u32)) == Class::Vector) != is_vector {
                continue;
            }
            offsets[value] = match taken.peek() {
                Some(&Reverse((end, offset))) if end < spans[value].0 => {
                    taken.pop().map_or(0, |_| offset)
                }
                _ => {
                    bytes += if is_vector { machine.vector_bytes() } else { 8 };
                    bytes as u32
                }
            };
            taken.push(Reverse((spans[value].1, offsets[value])));
        }
    }
    ((0..lives.len()).map(|value| offsets[root(value)]).collect(), bytes.next_multiple_of(64))
}

/// How an open branch is laid out.
enum Branch {
    /// Its body follows the test, and the code after the body has this mark. The body of one that
    /// is `Apart` goes to the function's end.
    InLine(usize),
    Apart,
}

pub(super) fn layout(function: &Function, allocation: Allocation, machine: Machine) -> Program {
    let (offsets, spill_bytes) = slots(function, &allocation, machine);
    let placed = |place| match place {
        Place::Slot(value) => Place::Slot(offsets[value as usize]),
        other => other,
    };
    let copies = |moves: &[Move]| {
        let moves =
            moves.iter().map(|&own| Move { to: placed(own.to), from: placed(own.from), ..own });
        in_order(moves.collect(), machine, Place::Slot(SPARE_BYTES as u32))
    };
    let (mut parts, mut is_apart) = ([Vec::new(), Vec::new()], false);
    let (mut branches, mut marks) = (Vec::new(), function.parameters.len());
    let mut items = &allocation.items[..];
    while let [item, rest @ ..] = items {
        items = rest;
        let steps = &mut parts[usize::from(is_apart)];
        match item {
            Item::Step(step) => {
                let mut step = step.clone();
                match &mut step {
                    Step::Do { operands, .. } => {
                        operands.iter_mut().for_each(|own| *own = placed(*own))
                    }
                    Step::Copy { from, .. } => *from = placed(*from),
                    &mut Step::Mark { number, .. } => fall_into(steps, number),
                    _ => {}
                }
                steps.push(step);
            }
            &Item::Defined(value, from) if allocation.is_spilled[value.index()] => {
                steps.push(Step::Copy {
                    class: function.class(value),
                    to: placed(Place::Slot(value.0)),
                    from,
                });
            }
            Item::Defined(..) => {}
            Item::Jump(label, moves) => {
                steps.extend(copies(moves));
                steps.push(Step::Goto(label.index()));
            }
            &Item::When { condition, ty, operands, mut is_cold } => {
                let branch = |condition, mark| Step::Branch {
                    condition,
                    ty,
                    operands: operands.map(placed),
                    mark,
                };
                if let [Item::Jump(label, moves), Item::End, rest @ ..] = items {
                    if copies(moves).is_empty() {
                        steps.push(branch(condition, label.index()));
                        items = rest;
                        continue;
                    }
                    is_cold = true;
                }
                if is_cold && !is_apart {
                    steps.push(branch(condition, marks));
                    parts[1].push(Step::Mark { number: marks, is_loop: false });
                    branches.push(Branch::Apart);
                    is_apart = true;
                } else {
                    steps.push(branch(condition.negated(), marks));
                    branches.push(Branch::InLine(marks));
                }
                marks += 1;
            }
            Item::End => match branches.pop() {
                Some(Branch::InLine(number)) => steps.push(Step::Mark { number, is_loop: false }),
                _ => is_apart = false,
            },
        }
    }
    Program { steps: parts.concat(), marks, spill_bytes }
}

/// If the last step is a jump to `mark`, which is about to follow, drops that jump.
pub(super) fn fall_into(steps: &mut Vec<Step>, mark: usize) {
    let last = steps.iter().rposition(|step| !matches!(step, Step::Mark { .. }));
    if let Some(last) = last.filter(|&last| matches!(steps[last], Step::Goto(to) if to == mark)) {
        steps.remove(last);
    }
}
