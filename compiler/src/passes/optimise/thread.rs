//! Jump threading: if the values that a jump carries decide a later branch, it goes straight to
//! that side of the branch. That removes an `Option` which is made and then matched, and a `&&`
//! which is then tested.
//!
//! ```text
//! %1 = block @0 {                block @0 {
//!   if %0 { jump @0 true }         block @1 {
//!   ..; jump @0 false     =>         if %0 { jump @1 }
//! }                                  ..; jump @0
//! if %1 { A; return }              }
//!                                  A; return
//!                                }
//! ```

use crate::{
    analysis::Definitions,
    dense::DenseMap,
    ir::{
        Block, Effect, Hook, Kernel, Label, Op, Operand, Plain, Rewriter, Stmt, Temp, fold,
        rewrite, walk,
    },
};

/// The most operations between the block and the branch.
const MAX_BETWEEN: usize = 24;
/// The most of those operations that may depend on the block's results, since each jump gets a copy
/// of them.
const MAX_COPIED: usize = 8;

/// A block and the branch that follows it.
#[derive(Clone)]
struct Fork<'a> {
    block: &'a Block,
    between: &'a [Stmt],
    /// Those of `between` that depend on the block.
    dependent: Vec<&'a Stmt>,
    /// The branch, or a block that starts with it.
    next: &'a Stmt,
    condition: Operand,
}

struct Threading<'a> {
    /// By the label of the block.
    forks: DenseMap<Label, Fork<'a>>,
    /// For such a block that is open: where to go if the branch is taken, and if it is not.
    sides: DenseMap<Label, [Label; 2]>,
}

pub fn thread(kernel: &Kernel) -> Option<Kernel> {
    let (definitions, mut forks, mut has_any) =
        (Definitions::of(kernel), DenseMap::default(), false);
    let mut search = |body| {
        for fork in (0..<[Stmt]>::len(body)).filter_map(|at| Fork::find(&body[at..], &definitions))
        {
            has_any = true;
            forks.insert(fork.block.label, fork);
        }
    };
    search(&kernel.body[..]);
    walk(&kernel.body, &mut |stmt| search(stmt.body()));
    has_any.then(|| rewrite(kernel, &mut Threading { forks, sides: DenseMap::default() }))
}

impl<'a> Fork<'a> {
    fn find(stmts: &'a [Stmt], definitions: &Definitions) -> Option<Self> {
        let [Stmt::Block(block), rest @ ..] = stmts else { return None };
        let is_pure =
            |stmt: &Stmt| matches!(stmt, Stmt::Let { op, .. } if op.effect() == Effect::Pure);
        let count = rest.iter().take(MAX_BETWEEN).position(|stmt| !is_pure(stmt))?;
        let (between, next) = (&rest[..count], &rest[count]);

        let (mut temps, mut dependent) = (block.results.clone(), Vec::new());
        for stmt in between {
            if stmt.operands().iter().any(|own| own.temp().is_some_and(|own| temps.contains(&own)))
            {
                temps.extend(stmt.results());
                dependent.push(stmt);
            }
        }
        // The branch may lie at the start of other blocks. The fork's block then moves inside
        // those, so its results must not be used after them.
        let mut branch = next;
        while let Stmt::Block(outer) = branch {
            let end = definitions.span(outer.label).end;
            if temps.iter().any(|&temp| definitions.is_used_from(temp, end)) {
                return None;
            }
            branch = &outer.body[0];
        }
        let Stmt::If { condition, .. } = branch else { return None };
        let fork = Self { block, between, dependent, next, condition: *condition };
        let jumps = definitions.incoming(*block.results.first()?).len();
        let is_worthwhile = fork.dependent.len() <= MAX_COPIED
            && (0..jumps).any(|jump| fork.is_decided_by(jump, definitions));
        is_worthwhile.then_some(fork)
    }

    fn is_decided_by(&self, jump: usize, definitions: &Definitions) -> bool {
        let mut computed: Vec<(Temp, Operand)> = Vec::new();
        let value = |operand: Operand, computed: &[(Temp, Operand)]| {
            let Some(temp) = operand.temp() else { return operand };
            match computed.iter().find(|own| own.0 == temp) {
                Some(own) => own.1,
                None if self.block.results.contains(&temp) => definitions.incoming(temp)[jump],
                None => operand,
            }
        };
        for stmt in &self.dependent {
            if let Stmt::Let { result, op } = stmt {
                let op: Op = op.map(&|operand| value(operand, &computed));
                computed.extend(fold(result.ty, &op).map(|value| (*result, value)));
            }
        }
        value(self.condition, &computed).known().is_some()
    }

    /// Computes the condition for these results of the block.
    fn test(&self, to: &mut Rewriter<'a, '_>, results: &[Operand]) -> Operand {
        to.bind_all(&self.block.results, results);
        self.dependent.iter().for_each(|stmt| to.statement(&mut Plain, stmt));
        to.get(self.condition)
    }
}

impl<'a> Threading<'a> {
    /// Writes the fork's block, and `stmt`, which is the branch or a block that starts with it.
    fn sink(&mut self, to: &mut Rewriter<'a, '_>, fork: &Fork<'a>, stmt: &'a Stmt) {
        if let Stmt::Block(outer) = stmt {
            to.enter(outer);
            self.sink(to, fork, &outer.body[0]);
            to.copy(self, &outer.body[1..]);
            return to.leave(outer);
        }
        let (skipped, taken) = (to.open_block(), to.open_block());
        self.sides.insert(fork.block.label, [taken, skipped]);
        to.copy(self, &fork.block.body);

        let results = to.close_for(&fork.block.results);
        let condition = fork.test(to, &results);
        to.assume(condition, true);
        to.copy(self, stmt.body());
        let rejoins = to.is_reachable();
        to.jump(skipped, results);

        let results = to.close_for(&fork.block.results);
        let condition = fork.test(to, &results);
        if !rejoins {
            to.assume(condition, false);
        }
    }
}

impl<'a> Hook<'a> for Threading<'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match &stmts[0] {
            Stmt::Jump { label, values }
                if let Some(&[taken, skipped]) = self.sides.get(*label) =>
            {
                let values = to.get_all(values);
                let condition = self.forks[*label].test(to, &values);
                to.when(condition, &mut |ir| ir.jump(taken, values.clone()));
                to.jump(skipped, values);
                1
            }
            Stmt::Block(block) if let Some(fork) = self.forks.get(block.label).cloned() => {
                for stmt in fork.between {
                    if !fork.dependent.iter().any(|own| std::ptr::eq(*own, stmt)) {
                        to.statement(&mut Plain, stmt);
                    }
                }
                self.sink(to, &fork, fork.next);
                fork.between.len() + 2
            }
            _ => 0,
        }
    }
}
