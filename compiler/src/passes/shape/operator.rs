//! Calls of a reduction's operator, on totals that are lists of scalars.

use super::{
    Callable,
    fault_record::{Handler, width},
};
use crate::{
    Combiner,
    ir::{BinaryOp, Build, Builder, Local, Operand},
    types::Type,
};

#[derive(Clone, Copy)]
pub struct Operator<'a> {
    pub combiner: &'a Combiner,
    pub function: Callable<'a>,
    /// The number of its first message, after the kernel's own.
    pub first_message: u32,
}

/// A variable for each scalar of a total.
pub(super) struct Total(Vec<Local>);

impl Total {
    pub fn read(&self, ir: &mut Builder) -> Vec<Operand> {
        self.0.iter().map(|&local| ir.read(local)).collect()
    }

    pub fn set(&self, ir: &mut Builder, values: &[Operand]) {
        self.0.iter().zip(values).for_each(|(&local, &value)| ir.set(local, value));
    }
}

impl Operator<'_> {
    pub(super) fn types(&self) -> Vec<Type> {
        self.combiner.scalars.iter().map(|scalar| scalar.1).collect()
    }

    pub(super) fn identity(&self, ir: &mut Builder) -> Total {
        let scalars = self.combiner.identity_scalars();
        Total(scalars.map(|value| ir.scalar(Operand::Constant(value))).collect())
    }

    /// Inlines one call of the operator. After a fault it gives the identity, so that the thread
    /// can go on to meet its barriers.
    pub(super) fn combine(&self, ir: &mut Builder, a: &[Operand], b: &[Operand]) -> Vec<Operand> {
        let offsets = Vec::from_iter(self.combiner.scalars.iter().map(|scalar| scalar.0));
        let total = self.identity(ir);
        Handler::around(ir, width(&self.function.kernel.body), &mut |ir, handler| {
            let handler = handler.numbering_from(self.first_message);
            let both = self.function.call(ir, &offsets, &[a, b], Some(handler));
            total.set(ir, &both);
        });
        total.read(ir)
    }

    /// Combines `values` as a binary tree. Their number is a power of two, but with a `len` only
    /// the first so many count.
    pub(super) fn tree(
        &self,
        ir: &mut Builder,
        values: &[Vec<Operand>],
        len: Option<Operand>,
    ) -> Vec<Operand> {
        let (mut values, mut span) = (values.to_vec(), 1);
        while values.len() > 1 {
            let pairs = values.chunks(2).enumerate().map(|(number, pair)| {
                let second = (2 * number + 1) * span;
                let has_both =
                    len.map_or(Operand::flag(true), |len| ir.by(BinaryOp::Gt, len, second));
                let both = &mut |ir: &mut Builder| self.combine(ir, &pair[0], &pair[1]);
                ir.if_else(has_both, &self.types(), both, &mut |_| pair[0].clone())
            });
            (values, span) = (pairs.collect(), 2 * span);
        }
        values.swap_remove(0)
    }
}
