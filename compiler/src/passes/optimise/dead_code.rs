//! Removes the values, variables, results and parameters that nothing needs.
//!
//! ```text
//! %1, %2 = block @0 {            %1 = block @0 {
//!   %3 = mul %0, 2        =>       ..
//!   jump @0 %0, %3                 jump @0 %0
//! }                              }
//! return %1                      return %1
//! ```

use crate::{
    analysis::Definitions,
    dense::{DenseMap, DenseSet},
    ir::{Block, Effect, Kernel, Label, Loop, Stmt, Temp, Var, walk},
};

struct Sweep {
    temps: DenseSet<Temp>,
    variables: DenseSet<Var>,
    /// Whether each value of a jump to the label is needed.
    needed: DenseMap<Label, Vec<bool>>,
}

pub fn dead_code(kernel: &mut Kernel) {
    let mut roots = Vec::new();
    walk(&kernel.body, &mut |stmt| match stmt {
        Stmt::Let { result, op } if op.effect() >= Effect::Writes => roots.push((*result).into()),
        Stmt::Let { .. } | Stmt::Set { .. } | Stmt::Jump { .. } | Stmt::Loop(_) => {}
        _ => stmt.each_operand(&mut |operand| roots.push(*operand)),
    });
    let live = Definitions::of(kernel).closure(roots);
    Sweep { temps: live.temps, variables: live.variables, needed: DenseMap::default() }
        .body(&mut kernel.body);
}

fn keep<T>(values: &mut Vec<T>, needed: &[bool]) {
    let mut needed = needed.iter();
    values.retain(|_| needed.next() == Some(&true));
}

impl Sweep {
    fn body(&mut self, body: &mut Vec<Stmt>) {
        body.retain_mut(|stmt| {
            match stmt {
                Stmt::Let { result, .. } => return self.temps.contains(*result),
                Stmt::Declare { var } | Stmt::Set { var, .. } => {
                    return self.variables.contains(*var);
                }
                Stmt::Jump { label, values } => keep(values, &self.needed[*label]),
                Stmt::If { body, .. } => {
                    self.body(body);
                    return !body.is_empty();
                }
                Stmt::Block(Block { label, results, body }) => self.labelled(*label, results, body),
                Stmt::Loop(Loop { label, params, initial, body, .. }) => {
                    self.labelled(*label, params, body);
                    keep(initial, &self.needed[*label]);
                }
                _ => {}
            }
            true
        });
    }

    fn labelled(&mut self, label: Label, temps: &mut Vec<Temp>, body: &mut Vec<Stmt>) {
        self.needed.insert(label, temps.iter().map(|&temp| self.temps.contains(temp)).collect());
        keep(temps, &self.needed[label]);
        self.body(body);
    }
}
