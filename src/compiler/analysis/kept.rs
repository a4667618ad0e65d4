//! How much a thread keeps across barriers, on a runtime that runs a block's threads in turn.
//!
//! PoCL gives each version of such a value a place of its own for every thread, and never shares one.

use crate::compiler::{
    Program,
    dense::{DenseMap, DenseSet},
    ir::{Op, Operand, Stmt, Temp, Var},
};
use std::collections::HashMap;

/// A compiler turns an array into scalars if it can unroll the loops over it, which longer ones stop.
const UNROLLED_ELEMENTS: usize = 256;

/// What is written and read in each stretch between two barriers.
#[derive(Default)]
struct Stretches {
    current: usize,
    /// Where each temporary is computed, until a later stretch reads it.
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
            for operand in stmt.operands() {
                if let Operand::Temp(temp, ty) = operand
                    && self.temps.get(temp).is_some_and(|&stretch| stretch != self.current)
                {
                    self.temps.remove(temp);
                    self.temp_bytes += ty.bytes();
                }
            }
            if let Stmt::Set(var, ..) | Stmt::Let(_, _, Op::Get(var), _) = stmt
                && *self.first_use.entry(*var).get_or_insert(self.current) != self.current
            {
                self.kept_variables.insert(*var);
            }
            match stmt {
                Stmt::Let(temp, ..) => _ = self.temps.insert(*temp, self.current),
                Stmt::Set(var, ..) => *self.writes.entry((*var, self.current)).or_default() += 1,
                _ => {}
            }
            let step = usize::from(stmt.waits());
            self.current += step;
            self.visit(stmt.body());
            self.current += step;
        }
    }
}

/// The bytes of all versions of the values that one stretch writes and another uses.
pub(super) fn bytes(program: &Program) -> usize {
    let mut stretches = Stretches::default();
    stretches.visit(&program.body);
    let Stretches { temp_bytes, kept_variables, writes, .. } = stretches;
    let kept = writes.into_iter().filter(|((var, _), _)| kept_variables.contains(*var));
    kept.fold(temp_bytes, |bytes, ((var, _), writes)| {
        let variable = &program.variables[var.0 as usize];
        bytes + variable.len.min(writes.max(UNROLLED_ELEMENTS)) * variable.ty.bytes()
    })
}
