//! Gives constant indices to a private array whose computed ones have only a few values, such as the
//! pivot of a small matrix. `promote` can then keep it in registers.
//!
//! ```text
//! %1 = select %0, 2, 3           %2 = get $0[2]
//! %4 = get $0[%1]         =>     %3 = get $0[3]
//!                                %4 = select (eq %1, 2), %2, %3
//! ```

use crate::{
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Build, Kernel, Op, Operand, Stmt, Temp, fold, rewrite_each, walk},
    types::Type,
};
use smallvec::SmallVec;

/// With more values than this, the selects cost more than memory does.
const MAX_VALUES: usize = 8;
/// Any index of an array this short is worth selecting by.
const MAX_SHORT: usize = 4;
/// A longer array would not fit the registers together with its selects.
const MAX_LEN: usize = 64;

type Values = SmallVec<[Operand; MAX_VALUES]>;

/// The integers that can have only a few values, each with those values.
#[derive(Default)]
struct Few(DenseMap<Temp, Values>);

pub fn few_indices(kernel: &Kernel) -> Option<Kernel> {
    let (mut few, mut computed, mut excluded) = (Few::default(), Vec::new(), DenseSet::default());
    walk(&kernel.body, &mut |stmt| {
        if let Stmt::Let { result, op } = stmt {
            *few.0.entry(*result) = few.of_result(result.ty, op);
        }
        if let Some((var, index @ Operand::Temp(_))) = stmt.indexed() {
            computed.push(var);
            if few.indices(index, kernel.variable(var).len).is_none() {
                excluded.insert(var);
            }
        }
    });
    computed.into_iter().find(|&var| !excluded.contains(var))?;
    Some(rewrite_each(kernel, &mut |to, stmt| {
        let Some((var, index @ Operand::Temp(_))) =
            stmt.indexed().filter(|own| !excluded.contains(own.0))
        else {
            return false;
        };
        let (array, mapped) = (kernel.variable(var), to.mapped(stmt));
        let (Some(indices), Some((var, index))) = (few.indices(index, array.len), mapped.indexed())
        else {
            return false;
        };
        let mut chosen = None;
        for at in indices {
            let (old, is_here) =
                (to.op(array.ty, Op::Get { var, index: at }), to.binary(BinaryOp::Eq, index, at));
            if let Stmt::Set { value, .. } = mapped {
                let value = to.select(is_here, value, old);
                to.push(Stmt::Set { var, index: at, value });
            } else {
                chosen = Some(chosen.map_or(old, |earlier| to.select(is_here, old, earlier)));
            }
        }
        to.bind_all(stmt.results(), &[chosen.unwrap_or(Operand::zero(array.ty))]);
        true
    }))
}

impl Few {
    fn of(&self, operand: Operand) -> Option<Values> {
        match operand {
            Operand::Temp(temp) => self.0.get(temp).cloned(),
            Operand::Constant(_) => operand.known().map(|_| [operand][..].into()),
        }
    }

    fn of_result(&self, ty: Type, op: &Op) -> Option<Values> {
        let all: Values = match *op {
            _ if ty.is_float() => return None,
            Op::Select { then, otherwise, .. } => {
                self.of(then)?.into_iter().chain(self.of(otherwise)?).collect()
            }
            Op::Cast { value } | Op::Binary { left: value, right: Operand::Constant(_), .. } => {
                let with = |own| {
                    fold(ty, &op.map(&|operand| if operand == value { own } else { operand }))
                };
                self.of(value)?.into_iter().map(with).collect::<Option<_>>()?
            }
            _ => return None,
        };
        let distinct = all.iter().enumerate().filter(|&(at, own)| !all[..at].contains(own));
        Some(distinct.map(|(_, &own)| own).collect())
            .filter(|values: &Values| values.len() <= MAX_VALUES)
    }

    /// The values that an index in bounds can have.
    fn indices(&self, index: Operand, len: usize) -> Option<Values> {
        let any = || (len <= MAX_SHORT).then(|| (0..len).map(Operand::size).collect());
        let mut values = self.of(index).or_else(any).filter(|_| len <= MAX_LEN)?;
        values.retain(|value| value.known().is_some_and(|value| value < len as i128));
        Some(values)
    }
}
