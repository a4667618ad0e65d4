//! Which temporaries and variables a value is computed from.

use crate::compiler::{
    dense::{DenseMap, DenseSet},
    ir::{Op, Operand, Operands, Stmt, Temp, Var, walk},
};

#[derive(Default)]
pub(super) struct Dependencies<'a> {
    temps: DenseMap<Temp, (&'a Op, &'a Operands)>,
    /// The indices and values of each variable's assignments.
    variables: DenseMap<Var, Vec<Operand>>,
}

#[derive(Default)]
pub(super) struct Reached {
    pub temps: DenseSet<Temp>,
    pub variables: DenseSet<Var>,
}

impl<'a> Dependencies<'a> {
    pub fn of(body: &'a [Stmt]) -> Self {
        let mut all = Self::default();
        walk(body, &mut |stmt| match stmt {
            Stmt::Let(temp, _, op, operands) => drop(all.temps.insert(*temp, (op, operands))),
            Stmt::Set(var, at, value) => {
                all.variables.entry(*var).get_or_insert_default().extend([*at, *value])
            }
            _ => {}
        });
        all
    }

    /// Everything that flows into `roots`.
    pub fn closure(&self, roots: Vec<Operand>) -> Reached {
        self.closure_through(roots, |_| true)
    }

    /// As [`Self::closure`], but only by way of the values that `passes`.
    pub fn closure_through(&self, mut roots: Vec<Operand>, passes: fn(Operand) -> bool) -> Reached {
        let mut reached = Reached::default();
        while let Some(operand) = roots.pop() {
            if let Operand::Temp(temp, _) = operand
                && passes(operand)
                && reached.temps.insert(temp)
                && let Some((op, operands)) = self.temps.get(temp)
            {
                roots.extend(operands.iter());
                if let Op::Get(var) = op
                    && reached.variables.insert(*var)
                {
                    roots.extend(self.variables.get(*var).into_iter().flatten());
                }
            }
        }
        reached
    }
}
