//! The statements that lowering has made so far.
//!
//! This is looser than the IR in two ways. Lowering can go back and add statements to an earlier
//! place, since it often learns late what that needs. And it may use a temporary outside the branch
//! that computed it. [`scopes`](super::scopes) makes valid IR of the result.

use crate::{
    dense::DenseMap,
    ir::{
        Block, Build, Effect, Kernel, Label, Loop, LoopKind, Op, Operand, Stmt, Table, Temp, Var,
        Variable, fold,
    },
    types::Type,
};

/// Counts up through lowering, so that events can be ordered.
pub(super) type Time = u64;

struct OpenList {
    opened: Time,
    stmts: Vec<Stmt>,
}

#[derive(Default)]
pub(super) struct Listing {
    open: Vec<OpenList>,
    clock: Time,
    temps: u32,
    labels: u32,
    pub variables: Vec<Variable>,
    /// For each of `variables`, when the source variable that it is part of was declared.
    pub made: Vec<Time>,
    pub loop_starts: DenseMap<Label, Time>,
    /// The variables that are constant tables.
    pub tables: DenseMap<Var, Table>,
    /// The statements that each patch has been filled with.
    patches: DenseMap<Label, Vec<Stmt>>,
    /// How many statements have been made, including discarded ones.
    pub emitted: usize,
    /// When the last statement was made whose effect other threads or the host can observe.
    pub last_effect: Time,
}

impl Build for Listing {
    #[inline(never)]
    fn op(&mut self, ty: Type, op: Op) -> Operand {
        fold(ty, &op).unwrap_or_else(|| {
            let result = self.temp(ty);
            self.push(Stmt::Let { result, op });
            result.into()
        })
    }
}

impl Listing {
    pub fn new() -> Self {
        Self { open: vec![OpenList { opened: 0, stmts: Vec::new() }], ..Self::default() }
    }

    pub fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    pub fn temp(&mut self, ty: Type) -> Temp {
        self.temps += 1;
        Temp { id: self.temps - 1, ty }
    }

    #[inline(never)]
    pub fn push(&mut self, stmt: Stmt) {
        self.emitted += 1;
        if matches!(stmt, Stmt::Store { .. } | Stmt::WritePixel { .. })
            || matches!(&stmt, Stmt::Let { op, .. } if op.effect() >= Effect::Writes)
        {
            self.last_effect = self.tick();
        }
        self.extend([stmt]);
    }

    pub fn push_block(&mut self, label: Label, body: Vec<Stmt>) {
        self.push(Stmt::Block(Block { label, results: Vec::new(), body }));
    }

    pub fn push_loop(&mut self, started: Time, kind: LoopKind, body: Vec<Stmt>) {
        let label = self.label();
        self.loop_starts.insert(label, started);
        self.push(Stmt::Loop(Loop { label, params: Vec::new(), initial: Vec::new(), kind, body }));
    }

    pub fn extend(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        self.open.last_mut().expect("the outermost list stays open").stmts.extend(stmts);
    }

    /// Statements go to a new list until [`Listing::close`].
    #[inline(never)]
    pub fn open(&mut self) {
        let opened = self.tick();
        self.open.push(OpenList { opened, stmts: Vec::new() });
    }

    #[inline(never)]
    pub fn close(&mut self) -> Vec<Stmt> {
        self.open.pop().expect("lists are closed as they were opened").stmts
    }

    /// Appends `stmts` to the list that was innermost at `time` and is still open, which moves them
    /// out of later loops. Returns when that list was opened, for [`Listing::is_open`].
    pub fn hoist(&mut self, time: Time, stmts: Vec<Stmt>) -> Time {
        let list = self.open.iter_mut().rfind(|list| list.opened <= time);
        let list = list.expect("the outermost list opened first");
        list.stmts.extend(stmts);
        list.opened
    }

    pub fn is_open(&self, opened: Time) -> bool {
        self.open.iter().any(|list| list.opened == opened)
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Makes a *patch*: a place in the listing that can be filled with statements later.
    #[inline(never)]
    pub fn patch(&mut self) -> Label {
        let patch = self.label();
        self.patches.insert(patch, Vec::new());
        self.push_block(patch, Vec::new());
        patch
    }

    pub fn fill(&mut self, patch: Label, stmts: Vec<Stmt>) {
        self.patches.entry(patch).get_or_insert_default().extend(stmts);
    }

    pub fn variable(&mut self, ty: Type, len: usize, made: Time) -> Var {
        self.variables.push(Variable { ty, len });
        self.made.push(made);
        Var(self.variables.len() as u32 - 1)
    }

    pub fn get(&mut self, var: Var, index: Operand) -> Operand {
        let op = match self.tables.get(var) {
            Some(table) => Op::Lookup { table: table.clone(), index },
            None => Op::Get { var, index },
        };
        self.op(self.variables[var.0 as usize].ty, op)
    }

    pub fn set(&mut self, var: Var, index: Operand, value: Operand) {
        self.push(Stmt::Set { var, index, value });
    }

    /// The kernel, which returns values of these types.
    pub fn finish(mut self, results: Vec<Type>) -> Kernel {
        let (listed, mut body) = (self.close(), Vec::new());
        self.settle(listed, &mut body);
        end(
            &mut body,
            Stmt::Return { values: results.iter().map(|&ty| Operand::zero(ty)).collect() },
        );
        self.repair_scopes(&mut body);
        Kernel { body, results, variables: self.variables, workspace_bytes: 0 }
    }

    /// Puts the patches in place, and ends each body with its first terminator.
    fn settle(&mut self, listed: Vec<Stmt>, body: &mut Vec<Stmt>) {
        for mut stmt in listed {
            if body.last().is_some_and(Stmt::is_terminator) {
                return;
            }
            if let Stmt::Block(block) = &stmt
                && let Some(patch) = self.patches.remove(block.label)
            {
                self.settle(patch, body);
                continue;
            }
            if let Some(inner) = stmt.body_mut() {
                self.settle(std::mem::take(inner), inner);
            }
            if let Stmt::Block(Block { label, body, .. }) | Stmt::Loop(Loop { label, body, .. }) =
                &mut stmt
            {
                end(body, Stmt::Jump { label: *label, values: Vec::new() });
            }
            body.push(stmt);
        }
    }
}

fn end(body: &mut Vec<Stmt>, terminator: Stmt) {
    if !body.last().is_some_and(Stmt::is_terminator) {
        body.push(terminator);
    }
}
