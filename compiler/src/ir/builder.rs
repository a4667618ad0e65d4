//! Appends statements, and leaves out what is known already.
//!
//! It folds constants, reuses a value that is in scope, decides a condition that an enclosing or
//! earlier branch has tested, and drops what cannot be reached. Every pass that rebuilds a kernel
//! gets that for nothing.

use super::{
    BinaryOp, Block, Build, Effect, Kernel, Label, Loop, LoopKind, Op, Operand, Stmt, Temp,
    UnaryOp, Var, Variable, fold,
};
use crate::{dense::DenseMap, types::Type};
use std::collections::HashMap;

/// A point to which the builder can go back, as the lengths that its lists had then.
#[derive(Clone, Copy)]
struct Mark {
    stmts: usize,
    facts: usize,
    temps: u32,
}

/// Something that holds until its scope ends.
enum Fact {
    Computed(Temp),
    Decided(Temp),
}

struct Scope {
    start: Mark,
    kind: ScopeKind,
    jumps: usize,
    /// The start of the first statement in this scope that contains a jump to its label.
    first_jump: Mark,
    /// Each value that all jumps to it so far agree on.
    agreed: Vec<Option<Operand>>,
}

enum ScopeKind {
    If(Operand),
    Block(Label),
    /// Without its body.
    Loop(Loop),
}

#[derive(Default)]
pub struct Builder {
    /// Its body has the statements of all open scopes, one scope after the other.
    kernel: Kernel,
    scopes: Vec<Scope>,
    /// The position in `scopes` that each label has or had.
    depths: Vec<usize>,
    temps: u32,
    definitions: DenseMap<Temp, Op>,
    computed: HashMap<(Op, Type), Temp>,
    decided: DenseMap<Temp, bool>,
    facts: Vec<Fact>,
    is_unreachable: bool,
}

impl Build for Builder {
    fn op(&mut self, ty: Type, mut op: Op) -> Operand {
        if self.is_unreachable {
            return Operand::zero(ty);
        }
        op.each_operand_mut(&mut |operand| *operand = self.resolve(*operand));
        if let Some(simpler) = fold(ty, &op).or_else(|| self.peephole(ty, &op)) {
            return self.resolve(simpler);
        }
        let key = (op, ty);
        let is_reusable = key.0.effect() <= Effect::Guarded;
        if is_reusable && let Some(&earlier) = self.computed.get(&key) {
            return self.resolve(earlier.into());
        }
        let result = self.temp(ty);
        if is_reusable {
            self.definitions.insert(result, key.0.clone());
            self.computed.insert(key.clone(), result);
            self.facts.push(Fact::Computed(result));
        }
        self.push(Stmt::Let { result, op: key.0 });
        result.into()
    }
}

impl Builder {
    /// The kernel, which returns values of these types.
    pub fn finish(mut self, results: Vec<Type>) -> Kernel {
        self.push(Stmt::Return { values: results.iter().map(|&ty| Operand::zero(ty)).collect() });
        Kernel { results, ..self.kernel }
    }

    pub fn is_reachable(&self) -> bool {
        !self.is_unreachable
    }

    pub fn temp(&mut self, ty: Type) -> Temp {
        self.temps += 1;
        Temp { id: self.temps - 1, ty }
    }

    /// A variable that has yet to be declared.
    pub fn variable(&mut self, variable: Variable) -> Var {
        self.kernel.variables.push(variable);
        Var(self.kernel.variables.len() as u32 - 1)
    }

    /// The offset of so many new bytes of the workspace, which is aligned for any scalar.
    pub fn workspace(&mut self, bytes: usize) -> usize {
        let offset = self.kernel.workspace_bytes;
        self.kernel.workspace_bytes += bytes.next_multiple_of(8);
        offset
    }

    /// How an operand is computed, if that is from its own operands alone.
    pub fn definition(&self, operand: Operand) -> Option<&Op> {
        self.definitions.get(operand.temp()?)
    }

    /// Appends a statement that has no body and is no jump.
    pub fn push(&mut self, stmt: Stmt) {
        if !self.is_unreachable {
            self.is_unreachable = stmt.is_terminator();
            self.kernel.body.push(stmt);
        }
    }

    pub fn jump(&mut self, label: Label, values: Vec<Operand>) {
        if self.is_unreachable {
            return;
        }
        let depth = self.depths[label.0 as usize];
        let here = self.scopes.get(depth + 1).map_or(self.mark(), |inner| inner.start);
        let target = &mut self.scopes[depth];
        if target.jumps == 0 {
            (target.first_jump, target.agreed) = (here, values.iter().copied().map(Some).collect());
        }
        target.jumps += 1;
        for (agreed, value) in target.agreed.iter_mut().zip(&values) {
            agreed.take_if(|agreed| agreed != value);
        }
        self.push(Stmt::Jump { label, values });
    }

    /// `operand`, or what it is known to be here.
    pub fn resolve(&self, operand: Operand) -> Operand {
        let decided = |operand: Operand| self.decided.get(operand.temp()?).copied();
        match (decided(operand), self.definition(operand)) {
            (Some(holds), _) => Operand::flag(holds),
            (_, Some(&Op::Select { condition, then, otherwise })) => match decided(condition) {
                Some(holds) => self.resolve(if holds { then } else { otherwise }),
                None => operand,
            },
            (_, Some(&Op::Unary { op: UnaryOp::Not, value })) => {
                decided(value).map_or(operand, |holds| Operand::flag(!holds))
            }
            _ => operand,
        }
    }

    /// Takes it that `condition` has this value for the rest of the scope.
    pub fn assume(&mut self, condition: Operand, holds: bool) {
        let Some(temp) = condition.temp().filter(|&temp| !self.decided.contains_key(temp)) else {
            return;
        };
        self.decided.insert(temp, holds);
        self.facts.push(Fact::Decided(temp));
        match (self.definition(condition), holds) {
            (Some(&Op::Unary { op: UnaryOp::Not, value }), _) => self.assume(value, !holds),
            (Some(&Op::Binary { op: BinaryOp::And, left, right }), true)
            | (Some(&Op::Binary { op: BinaryOp::Or, left, right }), false) => {
                self.assume(left, holds);
                self.assume(right, holds);
            }
            _ => {}
        }
    }

    fn mark(&self) -> Mark {
        Mark { stmts: self.kernel.body.len(), facts: self.facts.len(), temps: self.temps }
    }

    fn open(&mut self, start: Mark, kind: ScopeKind) {
        self.scopes.push(Scope { start, kind, jumps: 0, first_jump: start, agreed: Vec::new() });
    }

    fn close(&mut self) -> Scope {
        self.scopes.pop().expect("scopes are closed as they were opened")
    }

    /// The label of the scope that is opened next.
    fn label(&mut self) -> Label {
        self.depths.push(self.scopes.len());
        Label(self.depths.len() as u32 - 1)
    }

    /// Takes out the statements since `mark`, and forgets what they showed.
    fn cut(&mut self, mark: Mark) -> Vec<Stmt> {
        for fact in self.facts.drain(mark.facts..) {
            match fact {
                Fact::Computed(temp) => {
                    self.computed.remove(&(self.definitions[temp].clone(), temp.ty));
                }
                Fact::Decided(temp) => _ = self.decided.remove(temp),
            }
        }
        self.is_unreachable = false;
        self.kernel.body.split_off(mark.stmts)
    }

    /// Starts a branch, and says whether it can be taken. Close it only if it can.
    pub fn open_if(&mut self, condition: Operand) -> bool {
        let condition = self.resolve(condition);
        if self.is_unreachable || condition.known() == Some(0) {
            return false;
        }
        self.open(self.mark(), ScopeKind::If(condition));
        self.assume(condition, true);
        true
    }

    pub fn close_if(&mut self) {
        if let Scope { start, kind: ScopeKind::If(condition @ Operand::Temp(_)), .. } = self.close()
        {
            let body = self.cut(start);
            self.push_if(condition, body);
        }
    }

    fn push_if(&mut self, condition: Operand, body: Vec<Stmt>) {
        let Some(leaves) = body.last().map(Stmt::is_terminator) else { return };
        self.push(Stmt::If { condition, body });
        if leaves {
            self.assume(condition, false);
        }
    }

    pub fn open_block(&mut self) -> Label {
        let label = self.label();
        self.open(self.mark(), ScopeKind::Block(label));
        label
    }

    /// Gives the block's results, which have these types. If there are none, its last jump may be
    /// left out.
    pub fn close_block(&mut self, types: &[Type]) -> Vec<Operand> {
        let Some(&Scope { kind: ScopeKind::Block(label), .. }) = self.scopes.last() else {
            unreachable!("the innermost scope is a block")
        };
        self.jump(label, Vec::new());
        let Scope { jumps, first_jump, agreed, .. } = self.close();
        if jumps == 0 {
            return types.iter().map(|&ty| Operand::zero(ty)).collect();
        }
        if jumps == 1
            && let Some(values) = take_jump(&mut self.kernel.body, label)
        {
            self.is_unreachable = false;
            return values;
        }
        // What comes before the first jump stays outside, and so stays in scope.
        let mut body = self.cut(first_jump);
        if let Some(values) = self.as_branch(label, jumps, &mut body) {
            return values;
        }
        let results: Vec<_> = types.iter().map(|&ty| self.temp(ty)).collect();
        let is_outer = |value: &Operand| value.temp().is_none_or(|temp| temp.id < first_jump.temps);
        let values = results.iter().zip(agreed);
        let values = values.map(|(&own, agreed)| agreed.filter(is_outer).unwrap_or(own.into()));
        let values = values.collect();
        self.push(Stmt::Block(Block { label, results, body }));
        values
    }

    /// Appends the body of a block without the block, if one branch can stand for it.
    fn as_branch(
        &mut self,
        label: Label,
        jumps: usize,
        body: &mut Vec<Stmt>,
    ) -> Option<Vec<Operand>> {
        let [Stmt::If { condition, body: then }, rest @ ..] = &mut body[..] else { return None };
        let condition = *condition;
        let is_bare = matches!(rest.last(), Some(Stmt::Jump { label: to, values }) if *to == label && values.is_empty());
        if jumps > 2 || jumps == 2 && !(is_bare && (then.len() == 1 || rest.len() == 1)) {
            return None;
        }
        let values = take_jump(then, label)?;
        let (then, mut otherwise) = (std::mem::take(then), body.split_off(1));
        take_jump(&mut otherwise, label);
        if otherwise.is_empty() {
            self.push_if(condition, then);
        } else {
            let fails = self.not(condition);
            self.push_if(fails, otherwise);
            self.kernel.body.extend(then);
        }
        Some(values)
    }

    /// Gives the loop's label and parameters.
    pub fn open_loop(&mut self, initial: Vec<Operand>, kind: LoopKind) -> (Label, Vec<Operand>) {
        let (start, label) = (self.mark(), self.label());
        let params: Vec<_> = initial.iter().map(|value| self.temp(value.ty())).collect();
        let values = params.iter().map(|&param| param.into()).collect();
        self.open(start, ScopeKind::Loop(Loop { label, params, initial, kind, body: Vec::new() }));
        (label, values)
    }

    pub fn close_loop(&mut self) {
        let Scope { start, kind: ScopeKind::Loop(mut own), jumps, .. } = self.close() else {
            unreachable!("the innermost scope is a loop")
        };
        if self.kernel.body.len() == start.stmts {
            return;
        }
        self.test_first(own.label, start);
        own.body = self.cut(start);
        if jumps > 0 {
            return self.push(Stmt::Loop(own));
        }
        let Loop { label, params, initial, body, .. } = own;
        let first_round = vec![Stmt::Jump { label, values: initial }];
        self.push(Stmt::Block(Block { label, results: params, body: first_round }));
        self.kernel.body.extend(body);
        self.is_unreachable = true;
    }

    /// Turns a loop that ends in `if more { ..; again }; leave` into one that leaves in a branch.
    fn test_first(&mut self, label: Label, start: Mark) {
        let [.., Stmt::If { condition, body }, leave @ Stmt::Jump { .. }] =
            &mut self.kernel.body[start.stmts..]
        else {
            return;
        };
        if body.len() < 2 || !body[body.len() - 1].jumps_to(label) || leave.jumps_to(label) {
            return;
        }
        let (value, round, leave) = (*condition, std::mem::take(body), leave.clone());
        let fails = self.temp(Type::Bool);
        self.kernel.body.truncate(self.kernel.body.len() - 2);
        self.kernel.body.extend([
            Stmt::Let { result: fails, op: Op::Unary { op: UnaryOp::Not, value } },
            Stmt::If { condition: fails.into(), body: vec![leave] },
        ]);
        self.kernel.body.extend(round);
    }
}

/// Removes the last statement if it jumps to `label`, and gives its values.
fn take_jump(body: &mut Vec<Stmt>, label: Label) -> Option<Vec<Operand>> {
    match body.pop_if(|last| last.jumps_to(label))? {
        Stmt::Jump { values, .. } => Some(values),
        _ => None,
    }
}
