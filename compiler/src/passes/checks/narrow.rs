//! Computes in an `i32` the 64-bit integers that a proof has shown to be small. A GPU does that in
//! one step, and a vector holds twice as many.
//!
//! ```text
//!                                %3: i32 = cast %0
//! %2: u64 = add %0, 1     =>     %4: i32 = add.no_wrap %3, 1
//!                                %2: u64 = cast %4
//! ```
//!
//! The builder drops the casts between one such operation and the next.

use crate::{
    analysis::{Claim, Claims},
    dense::DenseMap,
    ir::{BinaryOp, Build, Hook, Kernel, Label, Op, Operand, Rewriter, Stmt, Temp, rewrite},
    types::Type,
};

struct Narrowing<'a> {
    claims: &'a Claims,
    /// What a jump to each label defines.
    targets: DenseMap<Label, &'a [Temp]>,
}

pub fn narrow(kernel: &Kernel, claims: &Claims) -> Kernel {
    rewrite(kernel, &mut Narrowing { claims, targets: DenseMap::default() })
}

impl Narrowing<'_> {
    fn ty(&self, temp: Temp) -> Type {
        if self.claims.contains(&Claim::Narrow(temp)) { Type::I32 } else { temp.ty }
    }

    /// The source's `values`, as they are passed for `temps`.
    fn pass(&self, to: &mut Rewriter, temps: &[Temp], values: &[Operand]) -> Vec<Operand> {
        let values = temps.iter().zip(to.get_all(values));
        values.map(|(&temp, value)| to.cast(value, self.ty(temp))).collect()
    }
}

fn receive(to: &mut Rewriter, temps: &[Temp], values: &[Operand]) {
    for (&temp, &value) in temps.iter().zip(values) {
        let value = to.cast(value, temp.ty);
        to.bind(temp, value);
    }
}

fn in_32_bits(to: &mut Rewriter, op: &Op) -> Operand {
    use BinaryOp::*;
    let short = |to: &mut Rewriter, operand: Operand, ty| {
        let operand = to.get(operand);
        to.cast(operand, ty)
    };
    match *op {
        Op::Binary { op, left, right } => {
            let is_unsigned = matches!(op, Div | Rem | Shr) && !left.ty().is_signed();
            let ty = if is_unsigned { Type::U32 } else { Type::I32 };
            let (left, right) = (short(to, left, ty), short(to, right, ty));
            match op {
                Add | Sub | Mul => to.no_wrap(op, left, right),
                _ if is_unsigned => {
                    let unsigned = to.binary(op, left, right);
                    to.cast(unsigned, Type::I32)
                }
                _ => to.binary(op, left, right),
            }
        }
        Op::Select { condition, then, otherwise } => {
            let (then, otherwise) = (short(to, then, Type::I32), short(to, otherwise, Type::I32));
            let condition = to.get(condition);
            to.select(condition, then, otherwise)
        }
        Op::Cast { value } => short(to, value, Type::I32),
        _ => unreachable!("a proof claims no other operation to be narrow"),
    }
}

impl<'a> Hook<'a> for Narrowing<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match &stmts[0] {
            Stmt::Let { result, op } if self.claims.contains(&Claim::Narrow(*result)) => {
                let value = in_32_bits(to, op);
                receive(to, &[*result], &[value]);
            }
            Stmt::Block(block) => {
                self.targets.insert(block.label, &block.results);
                to.enter(block);
                to.copy(self, &block.body);
                let types = Vec::from_iter(block.results.iter().map(|&result| self.ty(result)));
                let values = to.close_block(&types);
                receive(to, &block.results, &values);
            }
            Stmt::Loop(own) => {
                self.targets.insert(own.label, &own.params);
                let initial = self.pass(to, &own.params, &own.initial);
                let (label, params) = to.open_loop(initial, own.kind);
                to.redirect(own.label, label);
                receive(to, &own.params, &params);
                to.copy(self, &own.body);
                to.close_loop();
            }
            Stmt::Jump { label, values } => {
                let (values, label) =
                    (self.pass(to, self.targets[*label], values), to.label(*label));
                to.jump(label, values);
            }
            _ => return 0,
        }
        1
    }
}
