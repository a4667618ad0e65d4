//! Proves that all threads of a block reach each barrier together, and all lanes each warp operation.

use crate::compiler::{
    Program,
    ir::{Coordinate, Label, Op, Operand, Stmt},
};
use std::collections::HashSet;

/// Among which threads a value, or the path taken, is the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    Block,
    Warp,
    Thread,
}

/// The exits that leave a statement, each with how uniformly it is taken.
type Escapes = Vec<(Label, Spread)>;

/// The statements that the whole block goes through together and that steer it: those that hold a
/// barrier, or an exit that is taken by all threads or none. Each is known by its number in
/// [`walk`](crate::compiler::ir::walk)'s order.
pub(super) type Skeleton = HashSet<usize>;

struct Analysis<'a> {
    program: &'a Program,
    temps: Vec<Spread>,
    variables: Vec<Spread>,
    /// For each statement, by number: how uniformly control leaves it early, if it is a loop.
    loops: Vec<Spread>,
    next: usize,
    changed: bool,
    skeleton: Skeleton,
    refusal: Option<String>,
}

pub(super) fn check(program: &Program) -> Result<Skeleton, String> {
    let mut analysis = Analysis {
        program,
        temps: vec![Spread::Block; program.temps],
        variables: vec![Spread::Block; program.variables.len()],
        loops: vec![Spread::Block; program.usage.statements],
        next: 0,
        changed: true,
        skeleton: Skeleton::new(),
        refusal: None,
    };
    while std::mem::take(&mut analysis.changed) {
        (analysis.next, analysis.skeleton) = (0, Skeleton::new());
        analysis.body(&program.body, Spread::Block);
    }
    analysis.refusal.map_or(Ok(analysis.skeleton), Err)
}

fn widest(escapes: &Escapes) -> Spread {
    escapes.iter().map(|escape| escape.1).max().unwrap_or_default()
}

fn raise(spread: &mut Spread, to: Spread, changed: &mut bool) {
    *changed |= to > *spread;
    *spread = to.max(*spread);
}

impl Analysis<'_> {
    fn of(&self, operand: Operand) -> Spread {
        if let Operand::Temp(temp, _) = operand {
            self.temps[temp.0 as usize]
        } else {
            Spread::Block
        }
    }

    /// Returns the exits that leave `body`, and whether it holds a barrier.
    fn body(&mut self, body: &[Stmt], mut control: Spread) -> (Escapes, bool) {
        let (mut escapes, mut has_barrier) = (Escapes::new(), false);
        for stmt in body {
            let number = self.next;
            self.next += 1;
            let (own, holds_barrier) = self.statement(stmt, number, control);
            if holds_barrier || own.iter().any(|escape| escape.1 == Spread::Block) {
                self.skeleton.insert(number);
            }
            (control, has_barrier) = (control.max(widest(&own)), has_barrier || holds_barrier);
            for escape in own {
                if !escapes.contains(&escape) {
                    escapes.push(escape);
                }
            }
        }
        (escapes, has_barrier)
    }

    fn statement(&mut self, stmt: &Stmt, number: usize, control: Spread) -> (Escapes, bool) {
        let operands =
            stmt.operands().into_iter().map(|operand| self.of(operand)).max().unwrap_or_default();
        self.require_uniform(stmt, control);
        match stmt {
            Stmt::If(_, inner) => return self.body(inner, control.max(operands)),
            Stmt::Block(label, inner) => {
                let (mut escapes, has_barrier) = self.body(inner, control);
                escapes.retain(|escape| escape.0 != *label);
                return (escapes, has_barrier);
            }
            Stmt::Loop(_, inner) => {
                let (escapes, has_barrier) = self.body(inner, control.max(self.loops[number]));
                raise(&mut self.loops[number], widest(&escapes), &mut self.changed);
                return (escapes, has_barrier);
            }
            Stmt::Exit(label) => return (vec![(*label, control)], false),
            Stmt::Set(var, ..) => {
                raise(&mut self.variables[var.0 as usize], control.max(operands), &mut self.changed)
            }
            Stmt::Let(temp, _, op, arguments) => {
                let spread = match op {
                    Op::Coordinate(Coordinate::Thread, _) | Op::Atomic(..) => Spread::Thread,
                    Op::Load(space) if self.program.is_racy(*space) => Spread::Thread,
                    Op::Get(var) => operands.max(self.variables[var.0 as usize]),
                    Op::WarpIndex | Op::Vote(..) => Spread::Warp,
                    Op::Shuffle(_) => {
                        self.of(arguments[0]).min(self.of(arguments[1]).max(Spread::Warp))
                    }
                    Op::BarrierCount(_) => Spread::Block,
                    _ => operands,
                };
                raise(&mut self.temps[temp.0 as usize], spread, &mut self.changed);
            }
            _ => {}
        }
        (Escapes::new(), stmt.is_barrier())
    }

    fn require_uniform(&mut self, stmt: &Stmt, control: Spread) {
        let (what, group, origin) = match stmt {
            Stmt::Barrier(origin) | Stmt::Let(_, _, Op::BarrierCount(origin), _)
                if control > Spread::Block =>
            {
                ("barrier", "block", origin)
            }
            Stmt::WarpBarrier(origin)
            | Stmt::Let(_, _, Op::Shuffle(origin) | Op::Vote(_, origin), _)
                if control > Spread::Warp =>
            {
                ("warp operation", "warp", origin)
            }
            _ => return,
        };
        self.refusal.get_or_insert_with(|| {
            format!(
                "the {what} at {origin} may be reached by only some threads of a {group}: a branch, loop or early exit \
                 before it depends on the thread's index or on `Cells` or `Shared`. Move it out of the branch, or decide \
                 with a vote such as `sync_or`"
            )
        });
    }
}
