//! Drops the instructions and parameters whose values nothing uses.

use super::{Op, Value, function::Function};

pub(super) fn dead_code(function: &mut Function) {
    let Function { instructions, parameters, values, .. } = function;
    let (mut sources, mut pending) = (vec![Vec::<Value>::new(); values.len()], Vec::new());
    for instruction in &*instructions {
        if let Op::Jump(label) | Op::Loop(label) = instruction.op {
            for (parameter, &value) in parameters[label.index()].iter().zip(&instruction.operands) {
                sources[parameter.index()].push(value);
            }
        } else if let Some(result) = instruction.result.filter(|_| !instruction.has_effect()) {
            sources[result.index()].extend_from_slice(&instruction.inputs());
        } else {
            pending.extend_from_slice(&instruction.inputs());
        }
    }
    let mut is_used = vec![false; values.len()];
    while let Some(value) = pending.pop() {
        is_used[value.index()] = true;
        pending.append(&mut sources[value.index()]);
    }
    instructions.retain_mut(|instruction| {
        if let Op::Jump(label) | Op::Loop(label) = instruction.op {
            let mut parameters = parameters[label.index()].iter();
            instruction
                .operands
                .retain(|_| parameters.next().is_some_and(|own| is_used[own.index()]));
        }
        instruction.has_effect() || instruction.result.is_some_and(|own| is_used[own.index()])
    });
    parameters.iter_mut().for_each(|own| own.retain(|parameter| is_used[parameter.index()]));
}
