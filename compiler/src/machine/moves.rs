//! Orders the register copies of a jump. They are meant to happen all at once, so none may
//! overwrite what another still has to read.

use super::{
    Class, Machine,
    step::{Place, Step},
};

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub class: Class,
    pub to: Place,
    pub from: Place,
}

/// Puts the copies in an order that is safe. No two may have the same target. `spare` is a free
/// slot for breaking a cycle.
pub(super) fn in_order(mut moves: Vec<Move>, machine: Machine, spare: Place) -> Vec<Step> {
    moves.retain(|own| own.to != own.from);
    let mut steps = Vec::new();
    while !moves.is_empty() {
        let is_free = |own: &Move| moves.iter().all(|other| other.from != own.to);
        if let Some(free) = moves.iter().position(is_free) {
            let Move { class, to, from } = moves.swap_remove(free);
            steps.push(Step::Copy { class, to, from });
            continue;
        }
        // Only cycles are left, so save one source first. The scratch register will do, unless a
        // copy between two slots needs it.
        let is_between_slots =
            |own: &Move| matches!((own.to, own.from), (Place::Slot(_), Place::Slot(_)));
        let Move { class, from, .. } = moves[0];
        let to = match moves.iter().any(is_between_slots) {
            true => spare,
            false => Place::Register(class, machine.scratch(class)),
        };
        steps.push(Step::Copy { class, to, from });
        moves[0].from = to;
    }
    steps
}
