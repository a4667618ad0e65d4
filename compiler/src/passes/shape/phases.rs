//! Takes every thread through every barrier, for a device on which a thread may not end or branch
//! before one.
//!
//! A thread that would jump past a barrier notes its destination in `skip`. It still goes through
//! each barrier, but leaves out the *stretches* of code between them until it has arrived. A thread
//! that faults skips to the end.
//!
//! ```text
//! A                              if skip == 0 { A }
//! if %0 {                        if skip == 0 and not %0 { skip = 7 }
//!   barrier               =>     barrier
//!   B                            if skip == 0 { B }
//! }                              if skip == 7 { skip = 0 }
//! ```
//!
//! The only branch that is left around a barrier is a loop's. All threads must take that alike, so
//! at the end of each round they learn whether one of them has faulted.
//!
//! Sub-groups need the same, since a lane may not end before an operation of its warp. So there
//! each warp operation counts as a barrier. In a loop that has only those, just the warp learns of
//! a fault, and not the whole block.

use super::fault_record::{Handler, width};
use crate::{
    analysis::Definitions,
    dense::DenseMap,
    ir::{
        Access, BinaryOp, Build, Builder, Effect, Hook, Kernel, Label, Local, Loop, LoopKind,
        Native, Op, Operand, Origin, Plain, Rewriter, Sharing, Space, Stmt, Temp, Vote, size, walk,
    },
    types::Type,
};

/// The `skip` of a thread that goes to the kernel's end. The codes for the ends of branches count
/// down from this, and those for labels count up from 1.
const ENDED: u32 = u32::MAX;

fn code(number: u32) -> Operand {
    Operand::integer(Type::U32, number.into())
}

/// If `body` has warp operations and no barrier, the source line of one of them.
fn only_warps_meet(body: &[Stmt]) -> Option<Origin> {
    let (mut found, mut has_barrier) = (None, false);
    walk(body, &mut |stmt| match *stmt {
        Stmt::WarpBarrier { origin }
        | Stmt::Let { op: Op::Shuffle { origin, .. } | Op::Vote { origin, .. }, .. } => {
            found = Some(origin);
        }
        _ => has_barrier |= stmt.is_barrier(),
    });
    found.filter(|_| !has_barrier)
}

struct Phases<'a> {
    definitions: Definitions<'a>,
    /// Tells the statements that every thread must reach: barriers, and perhaps warp operations.
    is_meeting: fn(&Stmt) -> bool,
    skip: Operand,
    /// The number of the next statement.
    next: usize,
    /// How many open branches hold a barrier.
    branches: u32,
    /// For each block or loop that holds a barrier, where a jump leaves its values.
    targets: DenseMap<Label, Vec<Local>>,
    /// A flag in the workspace that is set once a thread of the block has faulted. It exists only
    /// if a loop has to know.
    flag: Option<Access>,
}

/// `in_warps` takes the threads through warp operations too.
pub fn phases(kernel: &Kernel, in_warps: bool) -> Kernel {
    let mut ir = Builder::default();
    let needs_flag = kernel.contains(&|stmt| matches!(stmt, Stmt::Fault { .. }))
        && kernel
            .contains(&|stmt| matches!(stmt, Stmt::Loop(_)) && stmt.contains(&Stmt::is_barrier));
    let flag = needs_flag.then(|| {
        let access =
            Access::new(Space::Workspace, Operand::size(ir.workspace(4)), Sharing::Volatile);
        let thread = ir.rank(Native::Thread, Native::Threads);
        let is_first = ir.by(BinaryOp::Eq, thread, 0);
        ir.when(is_first, &mut |ir| ir.push(Stmt::Store { access, value: code(0) }));
        ir.barrier();
        access
    });
    let (definitions, targets) = (Definitions::of(kernel), DenseMap::default());
    let is_meeting = if in_warps { Stmt::is_collective } else { Stmt::is_barrier };
    Phases { definitions, is_meeting, skip: code(0), next: 0, branches: 0, targets, flag }
        .body(&mut Rewriter::new(kernel, &mut ir), &kernel.body);
    ir.finish(Vec::new())
}

impl<'a> Phases<'a> {
    fn body(&mut self, to: &mut Rewriter<'a, '_>, body: &'a [Stmt]) {
        let is_meeting = self.is_meeting;
        let waits = |stmt: &Stmt| stmt.contains(&is_meeting);
        for part in body.split_inclusive(waits) {
            match part {
                [stretch @ .., last] if waits(last) => {
                    self.stretch(to, stretch);
                    self.waiting(to, last);
                }
                _ => self.stretch(to, part),
            }
        }
    }

    fn is_skipping_to(&self, ir: &mut Builder, target: u32) -> Operand {
        ir.binary(BinaryOp::Eq, self.skip, code(target))
    }

    /// Lets a thread that was skipping to `target` run again.
    fn arrive(&mut self, ir: &mut Builder, target: u32) {
        let is_here = self.is_skipping_to(ir, target);
        self.skip = ir.select(is_here, code(0), self.skip);
    }

    /// Statements without a barrier.
    fn stretch(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) {
        self.next += size(stmts);
        if stmts
            .iter()
            .all(|stmt| matches!(stmt, Stmt::Let { op, .. } if op.effect() == Effect::Pure))
        {
            return to.copy(&mut Plain, stmts);
        }
        let is_declaration = |stmt: &&Stmt| matches!(stmt, Stmt::Declare { .. });
        stmts.iter().filter(is_declaration).for_each(|stmt| to.statement(&mut Plain, stmt));
        let results = stmts.iter().flat_map(Stmt::results).copied();
        let kept: Vec<Temp> =
            results.filter(|&temp| self.definitions.is_used_from(temp, self.next)).collect();
        let skipping = |skip| {
            [skip].into_iter().chain(kept.iter().map(|temp| Operand::zero(temp.ty))).collect()
        };

        let (end, is_active) = (to.open_block(), self.is_skipping_to(to, 0));
        let is_idle = to.not(is_active);
        to.when(is_idle, &mut |ir| ir.jump(end, skipping(self.skip)));
        let (exit, handler) = (to.open_block(), Handler::open(to, width(stmts)));
        for stmt in stmts.chunks(1).filter(|stmt| !is_declaration(&&stmt[0])) {
            to.copy(&mut Stretch { targets: &self.targets, exit, handler }, stmt);
        }
        if to.is_reachable() {
            let values =
                [code(0)].into_iter().chain(kept.iter().map(|&temp| to.get(temp.into()))).collect();
            to.jump(end, values);
        }
        handler.close(to);
        self.flag.into_iter().for_each(|access| to.push(Stmt::Store { access, value: code(1) }));
        to.jump(exit, vec![code(ENDED)]);
        let target = to.close_block(&[Type::U32])[0];
        to.jump(end, skipping(target));

        let types = Vec::from_iter([Type::U32].into_iter().chain(kept.iter().map(|temp| temp.ty)));
        let values = to.close_block(&types);
        self.skip = values[0];
        to.bind_all(&kept, &values[1..]);
    }

    /// A barrier, or a statement that holds one.
    fn waiting(&mut self, to: &mut Rewriter<'a, '_>, stmt: &'a Stmt) {
        self.next += 1;
        match stmt {
            Stmt::If { condition, body } => {
                self.branches += 1;
                let (end, condition) = (ENDED - self.branches, to.get(*condition));
                let (is_active, next) =
                    (self.is_skipping_to(to, 0), to.select(condition, code(0), code(end)));
                self.skip = to.select(is_active, next, self.skip);
                self.body(to, body);
                self.arrive(to, end);
                self.branches -= 1;
            }
            Stmt::Block(block) => {
                let locals = block.results.iter().map(|result| to.scalar(Operand::zero(result.ty)));
                self.targets.insert(block.label, locals.collect());
                self.body(to, &block.body);
                self.receive(to, block.label, &block.results);
                self.arrive(to, block.label.0 + 1);
            }
            Stmt::Loop(own) => self.repeat(to, own),
            // A warp operation can run as it is. A lane skips it only together with its whole warp,
            // or after a fault.
            _ if stmt.is_warp_operation() => to.statement(&mut Plain, stmt),
            _ => {
                let (mut barrier, is_active) = (to.mapped(stmt), self.is_skipping_to(to, 0));
                barrier.each_operand_mut(&mut |holds| *holds = to.and(*holds, is_active));
                to.finish(barrier);
            }
        }
    }

    fn receive(&self, to: &mut Rewriter, label: Label, temps: &[Temp]) {
        let values = Vec::from_iter(self.targets[label].iter().map(|&local| to.read(local)));
        to.bind_all(temps, &values);
    }

    fn repeat(&mut self, to: &mut Rewriter<'a, '_>, own: &'a Loop) {
        let initial = to.get_all(&own.initial);
        self.targets.insert(own.label, initial.into_iter().map(|value| to.scalar(value)).collect());
        let done = to.open_block();
        let (again, params) = to.open_loop(vec![self.skip], LoopKind::default());
        self.skip = params[0];
        self.receive(to, own.label, &own.params);
        self.body(to, &own.body);
        let of_warps = only_warps_meet(&own.body);
        match of_warps {
            Some(origin) => {
                let value = self.is_skipping_to(to, ENDED);
                let has_ended = to.op(Type::Bool, Op::Vote { vote: Vote::Any, value, origin });
                self.skip = to.select(has_ended, code(ENDED), self.skip);
            }
            None => self.end_round_of_block(to),
        }
        let goes_on = self.is_skipping_to(to, own.label.0 + 1);
        to.when(goes_on, &mut |ir| ir.jump(again, vec![code(0)]));
        to.jump(done, vec![self.skip]);
        to.close_loop();
        self.skip = to.close_block(&[Type::U32])[0];
        if of_warps.is_none() {
            to.barrier();
        }
    }

    fn end_round_of_block(&mut self, ir: &mut Builder) {
        // The barriers around the test keep a compiler from merging it with the branches near it.
        ir.barrier();
        if let Some(flag) = self.flag {
            let seen = ir.load(Type::U32, flag);
            let has_faulted = ir.by(BinaryOp::Ne, seen, 0);
            self.skip = ir.select(has_faulted, code(ENDED), self.skip);
            // No thread may go on and set the flag while another has yet to read it.
            ir.barrier();
        }
    }
}

/// Sends whatever leaves a stretch to its `exit`, with where it is going.
struct Stretch<'p> {
    targets: &'p DenseMap<Label, Vec<Local>>,
    exit: Label,
    handler: Handler,
}

impl<'a> Hook<'a> for Stretch<'_> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        match &stmts[0] {
            Stmt::Jump { label, values } if let Some(locals) = self.targets.get(*label) => {
                locals
                    .iter()
                    .zip(to.get_all(values))
                    .for_each(|(&local, value)| to.set(local, value));
                to.jump(self.exit, vec![code(label.0 + 1)]);
            }
            Stmt::Return { .. } => to.jump(self.exit, vec![code(ENDED)]),
            Stmt::Fault { message, values } => {
                let values = to.get_all(values);
                self.handler.fault(to, *message, &values);
            }
            _ => return 0,
        }
        1
    }
}
