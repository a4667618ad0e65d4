//! Copies a kernel into a [`Builder`], with the changes that a pass makes on the way.

use super::{Block, Build, Builder, Kernel, Label, Loop, Operand, Stmt, Temp, Var, walk};
use crate::{
    dense::{DenseMap, DenseSet},
    types::Type,
};
use std::ops::{Deref, DerefMut};

/// What a pass does differently from a copy.
pub trait Hook<'a> {
    /// Writes a replacement for the first few of `stmts`, and returns how many it has replaced. If
    /// it returns 0, the first statement is copied.
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize;
}

/// No change.
pub struct Plain;

impl<'a> Hook<'a> for Plain {
    fn rewrite(&mut self, _: &mut Rewriter<'a, '_>, _: &'a [Stmt]) -> usize {
        0
    }
}

/// A builder, and what the names of the source stand for in it. A statement may be copied many
/// times; its names then stand for the latest copy.
pub struct Rewriter<'a, 'b> {
    pub source: &'a Kernel,
    ir: &'b mut Builder,
    temps: DenseMap<Temp, Operand>,
    variables: DenseMap<Var, Var>,
    labels: DenseMap<Label, Label>,
    /// The parameters that some round of their loop changes. The others are left out.
    changing: DenseSet<Temp>,
    /// The parameters of each label that is copied as a loop.
    loops: DenseMap<Label, &'a [Temp]>,
}

pub fn rewrite<'a>(kernel: &'a Kernel, hook: &mut dyn Hook<'a>) -> Kernel {
    let mut ir = Builder::default();
    ir.workspace(kernel.workspace_bytes);
    Rewriter::new(kernel, &mut ir).copy(hook, &kernel.body);
    ir.finish(kernel.results.clone())
}

/// For a pass that looks at one statement at a time. `change` says whether it has written it.
pub fn rewrite_each(
    kernel: &Kernel,
    change: &mut dyn FnMut(&mut Rewriter, &Stmt) -> bool,
) -> Kernel {
    struct Each<'f>(&'f mut dyn FnMut(&mut Rewriter, &Stmt) -> bool);

    impl<'a> Hook<'a> for Each<'_> {
        fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
            (self.0)(to, &stmts[0]).into()
        }
    }

    rewrite(kernel, &mut Each(change))
}

impl<'a, 'b> Rewriter<'a, 'b> {
    pub fn new(source: &'a Kernel, ir: &'b mut Builder) -> Self {
        let (mut open, mut changing) = (DenseMap::<Label, &Loop>::default(), DenseSet::default());
        walk(&source.body, &mut |stmt| match stmt {
            Stmt::Loop(own) => _ = open.insert(own.label, own),
            Stmt::Jump { label, values } if let Some(own) = open.get(*label) => {
                for ((&param, first), next) in own.params.iter().zip(&own.initial).zip(values) {
                    if next != first && *next != param.into() {
                        changing.insert(param);
                    }
                }
            }
            _ => {}
        });
        let (temps, variables, labels, loops) = Default::default();
        Self { source, ir, temps, variables, labels, changing, loops }
    }

    /// What an operand of the source has become.
    pub fn get(&self, operand: Operand) -> Operand {
        operand.temp().map_or(operand, |temp| self.ir.resolve(self.temps[temp]))
    }

    pub fn get_all(&self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    pub fn bind(&mut self, temp: Temp, value: Operand) {
        self.temps.insert(temp, value);
    }

    pub fn bind_all(&mut self, temps: &[Temp], values: &[Operand]) {
        temps.iter().zip(values).for_each(|(&temp, &value)| self.bind(temp, value));
    }

    pub fn bind_variable(&mut self, var: Var, new: Var) {
        self.variables.insert(var, new);
    }

    /// Sends the source's jumps to `label` to a new block or loop, with all their values.
    pub fn redirect(&mut self, label: Label, to: Label) {
        self.labels.insert(label, to);
        self.loops.remove(label);
    }

    pub fn label(&self, label: Label) -> Label {
        self.labels[label]
    }

    fn var(&mut self, var: Var) -> Var {
        *self
            .variables
            .entry(var)
            .get_or_insert_with(|| self.ir.variable(self.source.variable(var)))
    }

    pub fn copy(&mut self, hook: &mut dyn Hook<'a>, mut stmts: &'a [Stmt]) {
        while !stmts.is_empty() && self.ir.is_reachable() {
            let count = hook.rewrite(self, stmts);
            if count == 0 {
                self.statement(hook, &stmts[0]);
            }
            stmts = &stmts[count.max(1)..];
        }
    }

    /// Copies a statement as it is. The hook sees those in its body.
    pub fn statement(&mut self, hook: &mut dyn Hook<'a>, stmt: &'a Stmt) {
        match stmt {
            Stmt::If { condition, body } => {
                if self.ir.open_if(self.get(*condition)) {
                    self.copy(hook, body);
                    self.ir.close_if();
                }
            }
            Stmt::Block(block) => {
                self.enter(block);
                self.copy(hook, &block.body);
                self.leave(block);
            }
            Stmt::Loop(own) => self.copy_loop(hook, own, &self.get_all(&own.initial)),
            Stmt::Jump { label, values } => self.jump_like(*label, self.get_all(values)),
            _ => {
                let mapped = self.mapped(stmt);
                self.finish(mapped);
            }
        }
    }

    /// Jumps to where the source's jumps to `label` go, with these new values.
    pub fn jump_like(&mut self, label: Label, mut values: Vec<Operand>) {
        if let Some(params) = self.loops.get(label) {
            values = self.of_changing(params, &values);
        }
        self.ir.jump(self.labels[label], values);
    }

    /// A statement without a body, in the new names but for its results.
    pub fn mapped(&mut self, stmt: &Stmt) -> Stmt {
        let mut stmt = stmt.clone();
        stmt.each_operand_mut(&mut |operand| *operand = self.get(*operand));
        if let Stmt::Declare { var }
        | Stmt::Set { var, .. }
        | Stmt::Let { op: super::Op::Get { var, .. }, .. } = &mut stmt
        {
            *var = self.var(*var);
        }
        stmt
    }

    /// Appends what [`Self::mapped`] gave.
    pub fn finish(&mut self, mut stmt: Stmt) {
        if let Stmt::Let { result, op } = stmt {
            let value = self.ir.op(result.ty, op);
            return self.bind(result, value);
        }
        if let Stmt::LoadVector { results, .. } | Stmt::Tensor { results, .. } = &mut stmt {
            for result in results {
                let new = self.ir.temp(result.ty);
                self.bind(std::mem::replace(result, new), new.into());
            }
        }
        self.ir.push(stmt);
    }

    /// Opens the copy of a block.
    pub fn enter(&mut self, block: &Block) {
        let label = self.ir.open_block();
        self.redirect(block.label, label);
    }

    pub fn leave(&mut self, block: &Block) {
        let values = self.close_for(&block.results);
        self.bind_all(&block.results, &values);
    }

    /// Closes a block whose results have the types of these.
    pub fn close_for(&mut self, like: &[Temp]) -> Vec<Operand> {
        let types: Vec<Type> = like.iter().map(|temp| temp.ty).collect();
        self.ir.close_block(&types)
    }

    /// Copies a loop that starts with these new values.
    pub fn copy_loop(&mut self, hook: &mut dyn Hook<'a>, own: &'a Loop, initial: &[Operand]) {
        let (label, params) = self.ir.open_loop(self.of_changing(&own.params, initial), own.kind);
        self.labels.insert(own.label, label);
        self.loops.insert(own.label, &own.params);
        let mut params = params.into_iter();
        for (&param, &first) in own.params.iter().zip(initial) {
            let value = self.changing.contains(param).then(|| params.next()).flatten();
            self.bind(param, value.unwrap_or(first));
        }
        self.copy(hook, &own.body);
        self.ir.close_loop();
    }

    /// Copies one round of a loop, and gives the parameters of the next.
    pub fn copy_round(
        &mut self,
        hook: &mut dyn Hook<'a>,
        own: &'a Loop,
        params: &[Operand],
    ) -> Vec<Operand> {
        self.bind_all(&own.params, params);
        let next = self.ir.open_block();
        self.redirect(own.label, next);
        self.copy(hook, &own.body);
        self.close_for(&own.params)
    }

    fn of_changing(&self, params: &[Temp], values: &[Operand]) -> Vec<Operand> {
        let pairs = params.iter().zip(values);
        pairs.filter(|(param, _)| self.changing.contains(**param)).map(|pair| *pair.1).collect()
    }
}

impl Deref for Rewriter<'_, '_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.ir
    }
}

impl DerefMut for Rewriter<'_, '_> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.ir
    }
}
