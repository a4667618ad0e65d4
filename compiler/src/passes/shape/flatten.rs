//! Gathers a long row of early exits into few, for a compiler that has no jumps and little room for
//! nested branches. To it, all that follows an exit is inside an `else`.
//!
//! ```text
//!                              %3 = block @2 {
//! if %0 { jump @0 }              if %0 { jump @2 1 }
//! if %1 { jump @1 }     =>       if %1 { jump @2 2 }
//! ..                             jump @2 0
//!                              }
//!                              if %3 != 0 { if %3 == 1 { jump @0 }; jump @1 }
//!                              ..
//! ```

use crate::{
    dense::DenseSet,
    ir::{
        BinaryOp, Block, Build, Hook, Kernel, Label, Local, Loop, Operand, Rewriter, Stmt, rewrite,
        walk,
    },
    types::Type,
};

/// How many statements with exits become one.
const GROUP: usize = 4;
/// The deepest branches that such a compiler gets. llvmpipe has room for 80, and adds some itself.
pub const MOST_BRANCHES: usize = 72;
/// A kernel whose branches nest no deeper than this is left as it is. That is far below the limit,
/// because the estimate can be too low.
const FEW_BRANCHES: usize = 24;

/// Where a jump or `return` goes. `None` is the kernel's end.
type Destination = Option<Label>;

/// Visits the jumps and returns that leave these statements.
fn each_exit<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(Destination, &'a [Operand])) {
    let mut inside = DenseSet::default();
    walk(stmts, &mut |stmt| match stmt {
        Stmt::Block(Block { label, .. }) | Stmt::Loop(Loop { label, .. }) => {
            _ = inside.insert(*label)
        }
        Stmt::Jump { label, values } if !inside.contains(*label) => visit(Some(*label), values),
        Stmt::Return { .. } => visit(None, &[]),
        _ => {}
    });
}

/// Whether control may leave at this statement, and may also go on.
fn may_exit(stmt: &Stmt) -> bool {
    let mut has_exit = false;
    each_exit(std::slice::from_ref(stmt), &mut |_, _| has_exit = true);
    has_exit && !stmt.is_terminator()
}

/// About how deep the branches nest once all jumps are gone.
pub fn branch_depth(body: &[Stmt]) -> usize {
    let (mut exits, mut deepest) = (0, 0);
    for stmt in body.iter().filter(|stmt| !stmt.body().is_empty()) {
        let own = usize::from(!matches!(stmt, Stmt::Block(_)));
        deepest = deepest.max(exits + own + branch_depth(stmt.body()));
        exits += usize::from(may_exit(stmt));
    }
    deepest
}

/// One round of the pass, which leaves a quarter of the exits in each row. Faults must have become
/// jumps already.
pub fn flatten(kernel: &Kernel) -> Option<Kernel> {
    let mut groups = Groups { found: false };
    let flat = (branch_depth(&kernel.body) > FEW_BRANCHES).then(|| rewrite(kernel, &mut groups));
    flat.filter(|_| groups.found)
}

struct Groups {
    found: bool,
}

impl<'a> Hook<'a> for Groups {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        if stmts[0].body().is_empty() || !may_exit(&stmts[0]) {
            return 0;
        }
        let mut exiting = (0..stmts.len()).filter(|&at| may_exit(&stmts[at]));
        let (Some(last), Some(_)) = (exiting.nth(GROUP - 1), exiting.next()) else { return 0 };
        let (group, later) = stmts.split_at(last + 1);
        gather(to, group, later);
        self.found = true;
        group.len()
    }
}

fn code(number: usize) -> Operand {
    Operand::integer(Type::U32, number as i128)
}

fn gather<'a>(to: &mut Rewriter<'a, '_>, group: &'a [Stmt], later: &[Stmt]) {
    let mut used = DenseSet::default();
    walk(later, &mut |stmt| {
        stmt.each_operand(&mut |own| _ = own.temp().map(|temp| used.insert(temp)))
    });
    let kept = group.iter().flat_map(Stmt::results).filter(|&&temp| used.contains(temp));
    let kept = Vec::from_iter(kept.map(|&temp| (temp, to.scalar(Operand::zero(temp.ty)))));
    let mut exits: Vec<(Destination, Vec<Local>)> = Vec::new();
    each_exit(group, &mut |destination, values| {
        if exits.iter().all(|known| known.0 != destination) {
            let locals = values.iter().map(|value| to.scalar(Operand::zero(value.ty())));
            exits.push((destination, locals.collect()));
        }
    });
    // A variable that is declared in the group must stay in scope after the new block, so it is
    // declared before it. That takes a new variable, since the group may still use the old one's
    // earlier value.
    let renew = |stmt: &Stmt| {
        let Stmt::Declare { var } = *stmt else { return None };
        let variable = to.source.variable(var);
        let new = to.variable(variable);
        to.push(Stmt::Declare { var: new });
        Some((var, new))
    };
    let renewed = Vec::from_iter(group.iter().map(renew));

    let end = to.open_block();
    for (stmt, renewed) in group.chunks(1).zip(renewed) {
        match renewed {
            Some((var, new)) => to.bind_variable(var, new),
            None => to.copy(&mut Gathering { exits: &exits, end }, stmt),
        }
    }
    if to.is_reachable() {
        for &(temp, local) in &kept {
            let value = to.get(temp.into());
            to.set(local, value);
        }
        to.jump(end, vec![code(0)]);
    }
    let taken = to.close_block(&[Type::U32])[0];

    let has_left = to.by(BinaryOp::Ne, taken, 0);
    if to.open_if(has_left) {
        for (number, (destination, locals)) in (1..).zip(&exits) {
            let is_last = number == exits.len();
            let is_taken =
                if is_last { Operand::flag(true) } else { to.by(BinaryOp::Eq, taken, number) };
            if to.open_if(is_taken) {
                let values = Vec::from_iter(locals.iter().map(|&local| to.read(local)));
                match *destination {
                    Some(label) => to.jump_like(label, values),
                    None => to.push(Stmt::Return { values }),
                }
                to.close_if();
            }
        }
        to.close_if();
    }
    for (temp, local) in kept {
        let value = to.read(local);
        to.bind(temp, value);
    }
}

/// Sends each exit to the `end` of its group, with its number.
struct Gathering<'g> {
    exits: &'g [(Destination, Vec<Local>)],
    end: Label,
}

impl<'a> Hook<'a> for Gathering<'_> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let (destination, values) = match &stmts[0] {
            Stmt::Jump { label, values } => (Some(*label), values),
            Stmt::Return { values } => (None, values),
            _ => return 0,
        };
        let Some(at) = self.exits.iter().position(|exit| exit.0 == destination) else { return 0 };
        for (&local, value) in self.exits[at].1.iter().zip(to.get_all(values)) {
            to.set(local, value);
        }
        to.jump(self.end, vec![code(at + 1)]);
        1
    }
}
