//! Whether a block kernel is written for any number of threads.

use super::{Definitions, Shapes, Spread};
use crate::ir::{Coordinate, Kernel, Op, Operand, Stmt, walk};

/// Whether a loop steps by the size of the block, as `block_elements` does, and no write is one that
/// each thread would repeat.
pub fn shares_its_work(kernel: &Kernel) -> bool {
    let mut params = Vec::new();
    walk(&kernel.body, &mut |stmt| {
        if let Stmt::Loop(own) = stmt {
            params.extend(own.params.iter().map(|&param| Operand::from(param)));
        }
    });
    let steering = Definitions::of(kernel).closure(params).temps;
    let strides = kernel.contains(&|stmt| {
        matches!(stmt, Stmt::Let { result, op: Op::Coordinate { which: Coordinate::ThreadsInBlock, axis: 2 } }
            if steering.contains(*result))
    });
    strides && !repeats_a_write(&kernel.body, &Shapes::of(kernel, Spread::Axis(2)))
}

fn repeats_a_write(body: &[Stmt], shapes: &Shapes) -> bool {
    for stmt in body {
        match stmt {
            Stmt::If { condition, body } if !shapes.is_uniform(*condition) => {
                // Only some threads get to what follows.
                if matches!(body.last(), Some(Stmt::Jump { .. } | Stmt::Return { .. })) {
                    return false;
                }
            }
            Stmt::Store { access, value }
            | Stmt::Let { op: Op::Atomic { access, value, .. }, .. }
                if shapes.is_uniform(access.offset) && shapes.is_uniform(*value) =>
            {
                return true;
            }
            _ if repeats_a_write(stmt.body(), shapes) => return true,
            _ => {}
        }
    }
    false
}
