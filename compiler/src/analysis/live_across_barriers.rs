//! How much a thread keeps across barriers, on a runtime that runs a block's threads in turn.
//!
//! Such a runtime saves those values for every thread of the block. This assumes the worst: that
//! each SSA value gets a place of its own, and no place is reused.

use crate::{
    dense::{DenseMap, DenseSet},
    ir::{Kernel, Operand, Stmt, Temp, Var},
};
use std::collections::HashMap;

/// A driver's compiler splits an array into scalars if it can unroll the loops over it. It does not
/// for arrays longer than this.
const UNROLLED_ELEMENTS: usize = 256;

/// What is written and read in each stretch between two barriers.
#[derive(Default)]
struct Stretches {
    current: usize,
    /// The stretch in which each temporary is computed. It is removed once it has been counted.
    temps: DenseMap<Temp, usize>,
    temp_bytes: usize,
    first_use: DenseMap<Var, usize>,
    kept_variables: DenseSet<Var>,
    /// How many statements of a stretch write a variable.
    writes: HashMap<(Var, usize), usize>,
}

impl Stretches {
    fn visit(&mut self, body: &[Stmt]) {
        for stmt in body {
            for temp in stmt.operands().into_iter().filter_map(Operand::temp) {
                if self.temps.get(temp).is_some_and(|&stretch| stretch != self.current) {
                    self.temps.remove(temp);
                    self.temp_bytes += temp.ty.bytes();
                }
            }
            if let Some((var, _)) = stmt.indexed()
                && *self.first_use.entry(var).get_or_insert(self.current) != self.current
            {
                self.kept_variables.insert(var);
            }
            stmt.results().iter().for_each(|&result| _ = self.temps.insert(result, self.current));
            match stmt {
                Stmt::Set { var, .. } => *self.writes.entry((*var, self.current)).or_default() += 1,
                Stmt::Loop(own) => {
                    own.params.iter().for_each(|&param| _ = self.temps.insert(param, self.current));
                }
                _ => {}
            }
            let step = usize::from(stmt.contains(&Stmt::is_barrier));
            self.current += step;
            self.visit(stmt.body());
            self.current += step;
        }
    }
}

/// The bytes of all versions of the values that one stretch writes and another uses.
pub fn bytes_across_barriers(kernel: &Kernel) -> usize {
    let mut stretches = Stretches::default();
    stretches.visit(&kernel.body);
    let Stretches { temp_bytes, kept_variables, writes, .. } = stretches;
    let kept = writes.into_iter().filter(|((var, _), _)| kept_variables.contains(*var));
    kept.fold(temp_bytes, |bytes, ((var, _), writes)| {
        let variable = kernel.variable(var);
        bytes + variable.len.min(writes.max(UNROLLED_ELEMENTS)) * variable.ty.bytes()
    })
}
