//! Lets a loop give up if it may be waiting for a thread that has faulted.
//!
//! ```text
//! loop @0 may_wait {             loop @0 may_wait {
//!   ..                    =>       if it is time and load fault_record[0] != 0 { fault }
//! }                                ..
//! ```
//!
//! The first fault has claimed the record by then, so the loop's own fault does not replace its
//! message.

use super::fault_record::has_faulted;
use crate::{
    ir::{BinaryOp, Build, Builder, Hook, Kernel, Local, Op, Operand, Rewriter, Sharing, Stmt},
    types::Type,
};

/// How many rounds pass between two looks at the record.
const ROUNDS: usize = 1 << 14;

/// Call this after `pin`, and only if some thread of the launch can fault.
pub fn watch(kernel: &Kernel) -> Option<Kernel> {
    let hears_others = |stmt: &Stmt| match stmt {
        Stmt::Let { op: Op::Load { access }, .. } => access.sharing == Sharing::Volatile,
        // A warp operation counts too, since a lane that has faulted gives its warp any value and
        // no vote.
        _ => stmt.is_collective() || matches!(stmt, Stmt::Let { op: Op::Atomic { .. }, .. }),
    };
    let may_wait = |stmt: &Stmt| matches!(stmt, Stmt::Loop(own) if own.kind.may_wait);
    (kernel.contains(&may_wait) && kernel.contains(&hears_others)).then(|| {
        let mut ir = Builder::default();
        let mut watch = Watch { rounds: ir.scalar(Operand::zero(Type::U32)), starts_round: false };
        Rewriter::new(kernel, &mut ir).copy(&mut watch, &kernel.body);
        ir.finish(kernel.results.clone())
    })
}

struct Watch {
    rounds: Local,
    starts_round: bool,
}

impl<'a> Hook<'a> for Watch {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        if self.starts_round {
            let before = to.read(self.rounds);
            let rounds = to.by(BinaryOp::Add, before, 1);
            to.set(self.rounds, rounds);
            let since = to.by(BinaryOp::And, rounds, ROUNDS - 1);
            let is_time = to.by(BinaryOp::Eq, since, 0);
            to.when(is_time, &mut |ir| {
                let is_over = has_faulted(ir);
                ir.when(is_over, &mut |ir| ir.push(Stmt::Fault { message: 0, values: Vec::new() }));
            });
        }
        self.starts_round = matches!(&stmts[0], Stmt::Loop(own) if own.kind.may_wait);
        0
    }
}
