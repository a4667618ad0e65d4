//! Checks that a kernel keeps the rules of [the IR](super).

use super::{
    AtomicOp, BinaryOp, Kernel, Label, Op, Operand, Sharing, Stmt, Temp, UnaryOp, Var, Vote,
};
use crate::{
    dense::{DenseMap, DenseSet},
    types::Type,
};

type Verdict = Result<(), String>;

struct Verifier<'a> {
    kernel: &'a Kernel,
    defined: DenseSet<Temp>,
    in_scope: DenseMap<Temp, Type>,
    /// How many enclosing lists have declared each variable.
    declarations: DenseMap<Var, usize>,
    labels: DenseSet<Label>,
    /// What a jump to each enclosing label defines.
    open: DenseMap<Label, &'a [Temp]>,
}

/// Says which rule `kernel` breaks first.
pub fn verify(kernel: &Kernel) -> Verdict {
    let (defined, in_scope, declarations, labels, open) = Default::default();
    Verifier { kernel, defined, in_scope, declarations, labels, open }.closed(&kernel.body)
}

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn is_integer(ty: Type) -> bool {
    !ty.is_float() && ty != Type::Bool
}

fn have_types(values: &[Operand], types: impl Iterator<Item = Type>) -> bool {
    values.iter().map(|value| value.ty()).eq(types)
}

impl<'a> Verifier<'a> {
    fn closed(&mut self, body: &'a [Stmt]) -> Verdict {
        require(body.last().is_some_and(Stmt::is_terminator), "control falls out of a body")?;
        self.body(body)
    }

    fn body(&mut self, body: &'a [Stmt]) -> Verdict {
        for (position, stmt) in body.iter().enumerate() {
            let is_last = position + 1 == body.len();
            require(is_last || !stmt.is_terminator(), "a statement cannot be reached")?;
            self.statement(stmt).map_err(|rule| match stmt.body() {
                [] => format!("{rule}, in {stmt:?}"),
                _ => rule,
            })?;
            self.define(stmt.results())?;
        }
        for stmt in body {
            stmt.results().iter().for_each(|&result| _ = self.in_scope.remove(result));
            if let Stmt::Declare { var } = stmt {
                *self.declarations.entry(*var).get_or_insert(1) -= 1;
            }
        }
        Ok(())
    }

    fn define(&mut self, temps: &[Temp]) -> Verdict {
        temps.iter().try_for_each(|&temp| {
            self.in_scope.insert(temp, temp.ty);
            require(self.defined.insert(temp), "a temporary is defined twice")
        })
    }

    fn labelled(&mut self, label: Label, temps: &'a [Temp], body: &'a [Stmt]) -> Verdict {
        require(self.labels.insert(label), "a label is defined twice")?;
        self.open.insert(label, temps);
        self.closed(body)?;
        self.open.remove(label);
        Ok(())
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Verdict {
        for temp in stmt.operands().into_iter().filter_map(Operand::temp) {
            require(self.in_scope.get(temp) == Some(&temp.ty), "a temporary is not in scope")?;
        }
        if let Some(access) = stmt.access() {
            require(access.offset.ty() == Type::U64, "an offset is not a u64")?;
            let reads =
                matches!(stmt, Stmt::Let { op: Op::Load { .. }, .. } | Stmt::LoadVector { .. });
            require(reads || access.sharing != Sharing::Constant, "constant memory is written")?;
        }
        if let Some((var, index)) = stmt.indexed() {
            let is_declared = self.declarations.get(var).is_some_and(|&count| count > 0);
            require(is_declared, "a variable is not in scope")?;
            require(index.ty() == Type::U64, "an index is not a u64")?;
        }
        let is_typed = match stmt {
            Stmt::Let { result, op } => self.is_typed(op, result.ty),
            Stmt::Declare { var } => {
                *self.declarations.entry(*var).get_or_insert(0) += 1;
                (var.0 as usize) < self.kernel.variables.len()
            }
            Stmt::Set { var, value, .. } => self.kernel.variable(*var).ty == value.ty(),
            Stmt::LoadVector { results, .. } => {
                !results.is_empty() && results.iter().all(|own| own.ty == results[0].ty)
            }
            Stmt::StoreVector { values, .. } => {
                !values.is_empty() && values.iter().all(|own| own.ty() == values[0].ty())
            }
            Stmt::Tensor { results, operands, .. } => {
                let earlier = &operands[operands.len().saturating_sub(results.len())..];
                have_types(earlier, results.iter().map(|own| own.ty))
            }
            Stmt::If { condition, body } => {
                self.body(body).map(|()| condition.ty() == Type::Bool)?
            }
            Stmt::Block(block) => return self.labelled(block.label, &block.results, &block.body),
            Stmt::Loop(own) => {
                self.define(&own.params)?;
                self.labelled(own.label, &own.params, &own.body)?;
                own.params.iter().for_each(|&param| _ = self.in_scope.remove(param));
                have_types(&own.initial, own.params.iter().map(|param| param.ty))
            }
            Stmt::Jump { label, values } => {
                let temps = self.open.get(*label).ok_or("a label is not in scope")?;
                have_types(values, temps.iter().map(|temp| temp.ty))
            }
            Stmt::Return { values } => have_types(values, self.kernel.results.iter().copied()),
            Stmt::Store { .. }
            | Stmt::WritePixel { .. }
            | Stmt::Fault { .. }
            | Stmt::Put { .. }
            | Stmt::Barrier { .. }
            | Stmt::WarpBarrier { .. }
            | Stmt::Fence { .. }
            | Stmt::Line { .. } => true,
        };
        require(is_typed, "the types do not fit")
    }

    fn is_typed(&self, op: &Op, ty: Type) -> bool {
        use {BinaryOp::*, UnaryOp::*};
        let takes = |types: &[Type]| have_types(&op.operands(), types.iter().copied());
        match *op {
            Op::Unary { op, value } => match op {
                Neg => takes(&[ty]) && ty != Type::Bool,
                Not => takes(&[ty]) && !ty.is_float(),
                CountOnes | LeadingZeros => {
                    ty == Type::U32 && matches!(value.ty(), Type::U32 | Type::U64)
                }
                FromHalf => ty == Type::F32 && takes(&[Type::U16]),
                ToHalf => ty == Type::U16 && takes(&[Type::F32]),
                Opaque => ty == Type::U32 && takes(&[ty]),
            },
            Op::Binary { op, left, right } => match op {
                Add | Sub | Mul | Div | Rem => takes(&[ty, ty]) && ty != Type::Bool,
                MulHigh => takes(&[ty, ty]) && is_integer(ty) && ty.bits() == 64,
                And | Or | Xor => takes(&[ty, ty]) && !ty.is_float(),
                Shl | Shr => left.ty() == ty && is_integer(ty) && is_integer(right.ty()),
                Eq | Ne | Lt | Le | Gt | Ge => ty == Type::Bool && left.ty() == right.ty(),
            },
            Op::NoWrap { op, .. } => {
                matches!(op, Add | Sub | Mul)
                    && matches!(ty, Type::I32 | Type::I64)
                    && takes(&[ty, ty])
            }
            Op::Overflows { op, left, right } => {
                matches!(op, Add | Sub | Mul)
                    && ty == Type::Bool
                    && is_integer(left.ty())
                    && left.ty() == right.ty()
            }
            Op::Truncate { value } => value.ty().is_float() && is_integer(ty),
            Op::Reinterpret { value } => {
                value.ty().bits() == ty.bits() && value.ty().is_float() != ty.is_float()
            }
            Op::Select { .. } => takes(&[Type::Bool, ty, ty]),
            Op::Math { ref arguments, .. } => ty.is_float() && takes(&vec![ty; arguments.len()]),
            Op::Coordinate { axis, .. } => ty == Type::U64 && axis < 3,
            Op::Native { axis, .. } => ty == Type::U32 && axis < 3,
            Op::WarpSize | Op::WarpIndex | Op::Lane => ty == Type::U64,
            Op::Get { var, .. } => self.kernel.variable(var).ty == ty,
            Op::Lookup { .. } => takes(&[Type::U64]),
            Op::Atomic { op: AtomicOp::CompareSwap, .. } => takes(&[Type::U64, ty, ty]),
            Op::Atomic { .. } => takes(&[Type::U64, ty]),
            Op::Shuffle { .. } => ty == Type::U32 && takes(&[ty, ty]),
            Op::Vote { vote, .. } => match vote {
                Vote::Any | Vote::All => ty == Type::Bool && takes(&[Type::Bool]),
                Vote::Ballot => ty == Type::U64 && takes(&[Type::Bool]),
                Vote::SameByte => ty == Type::U64 && takes(&[Type::U32]),
            },
            Op::Open { printed, .. } => {
                ty == Type::Bool && printed.is_none_or(|_| takes(&[Type::U64]))
            }
            Op::BarrierCount { .. } => ty == Type::U64 && takes(&[Type::Bool]),
            Op::Cast { .. } | Op::Argument { .. } | Op::Load { .. } | Op::ReadPixel { .. } => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Block;

    #[test]
    fn each_broken_rule_is_named() {
        let temp = Temp { id: 0, ty: Type::U64 };
        let define = || Stmt::Let { result: temp, op: Op::WarpSize };
        let print = || Stmt::Put { value: temp.into() };
        let end = || Stmt::Return { values: Vec::new() };
        let branch = |condition, body| Stmt::If { condition, body };
        let jump = |values| Stmt::Jump { label: Label(0), values };
        let block = |body| Stmt::Block(Block { label: Label(0), results: vec![temp], body });
        let set = Stmt::Set { var: Var(0), index: Operand::size(0), value: Operand::size(0) };
        let cases = [
            (vec![block(vec![jump(vec![Operand::size(1)])]), print(), end()], ""),
            (vec![define()], "control falls out"),
            (vec![end(), end()], "a statement cannot be reached"),
            (vec![define(), define(), end()], "a temporary is defined twice"),
            (
                vec![branch(Operand::flag(true), vec![define()]), print(), end()],
                "a temporary is not in",
            ),
            (vec![branch(Operand::size(1), vec![end()]), end()], "the types do not fit"),
            (vec![block(vec![jump(Vec::new())]), end()], "the types do not fit"),
            (vec![jump(Vec::new())], "a label is not in scope"),
            (vec![set, end()], "a variable is not in scope"),
        ];
        for (body, rule) in cases {
            let verdict = verify(&Kernel { body, ..Kernel::default() });
            assert_eq!(verdict.is_ok(), rule.is_empty(), "{verdict:?}");
            assert!(verdict.err().unwrap_or_default().starts_with(rule), "{rule}");
        }
    }
}
