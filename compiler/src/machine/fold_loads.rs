//! Lets the only user of a loaded vector read it from memory, which saves an instruction and a register.

use super::{Class, Machine, Op, function::Function};

pub(super) fn fold_loads(function: &mut Function, machine: Machine) {
    let mut uses = vec![0_u32; function.values.len()];
    for input in function.instructions.iter().flat_map(|own| own.inputs()) {
        uses[input.index()] += 1;
    }
    let mut loaded_at = vec![0; uses.len()];
    // No load may pass a store, or enter a branch or a loop.
    let mut last_effect = 0;
    let mut is_folded = vec![false; function.instructions.len()];
    let whole = if machine.is_scalar { Op::Splat } else { Op::Load };
    for position in 0..is_folded.len() {
        let own = &function.instructions[position];
        let Some(result) = own.result.filter(|_| !own.has_effect()) else {
            last_effect = position;
            continue;
        };
        if own.memory.is_some() {
            if own.op == whole && own.ty.bytes() >= 4 && function.class(result) == Class::Vector {
                loaded_at[result.index()] = position;
            }
            continue;
        }
        let Some(last) = own.operands.len().checked_sub(1) else { continue };
        let is_foldable = |&at: &usize| {
            let value = own.operands[at].index();
            (at == last || own.op.is_commutative(own.ty))
                && uses[value] == 1
                && loaded_at[value] > last_effect
                && machine.reads_memory(own.op, own.ty, Class::Vector, last)
                && (!machine.is_scalar || machine.reads_one_lane(own.op, own.ty))
        };
        if let Some(at) = (0..=last).rev().find(is_foldable) {
            let load = loaded_at[own.operands[at].index()];
            function.instructions[position].memory = function.instructions[load].memory;
            function.instructions[position].operands.remove(at);
            is_folded[load] = true;
        }
    }
    let mut is_folded = is_folded.into_iter();
    function.instructions.retain(|_| is_folded.next() == Some(false));
}
