//! A body whose barriers every thread goes through, for OpenCL devices other than NVIDIA's.
//!
//! No branch leads around a barrier, since PoCL copies all later code for each one that does, and
//! miscompiles or aborts on many. A thread that takes such a branch notes in `skip` where it is
//! going, and leaves out the stretches between the barriers until it is there. One that faults skips
//! to the end, so that no barrier waits for it in vain.

use super::{Emitter, put};
use crate::compiler::ir::{Label, Stmt};

/// The `skip` of a thread that goes to the kernel's end. Those of branches count down from it, and
/// those of labels up from 1.
const ENDED: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Phases {
    /// The open blocks that hold a barrier.
    labels: Vec<Label>,
    /// How many open branches hold a barrier.
    branches: u32,
    /// The number of the stretch that is being emitted.
    stretch: usize,
}

impl Emitter<'_> {
    /// NVIDIA's barriers allow branches around them, and let a thread end at once.
    pub(super) fn has_phases(&self) -> bool {
        !self.has_ptx() && self.program.usage.has_barrier
    }

    /// Declares what [`Self::phased`] uses.
    pub(super) fn open_phases(&mut self) {
        put!(self, "u32 skip = 0;");
        if self.program.usage.can_fault {
            put!(self, "BLOCK_VARIABLE volatile u32 faulted_phase;");
            put!(self, "u32 phase = 1;");
            put!(self, "if (THREAD_IN_BLOCK == 0u) faulted_phase = 0;");
            put!(self, "BARRIER();");
        }
    }

    pub(super) fn phased(&mut self, body: &[Stmt]) {
        let mut follows_checkpoint = false;
        for part in body.split_inclusive(Stmt::waits) {
            let (stretch, waiting) = match part {
                [stretch @ .., last] if last.waits() => (stretch, Some(last)),
                _ => (part, None),
            };
            if !stretch.is_empty() {
                self.stretch(stretch);
            }
            match waiting {
                Some(Stmt::Barrier(_)) if follows_checkpoint && stretch.is_empty() => {}
                Some(stmt) => self.waiting(stmt),
                None => {}
            }
            follows_checkpoint = matches!(waiting, Some(Stmt::Checkpoint));
        }
    }

    /// Statements without a barrier.
    fn stretch(&mut self, body: &[Stmt]) {
        let number = self.phases.stretch;
        put!(self, "if (skip == 0u) {{");
        self.body(body);
        if body.iter().any(|stmt| stmt.contains(&|inner| self.may_give_up(inner))) {
            put!(self, "goto stretch{number};");
            put!(self, "faulted{number}: faulted_phase = phase; skip = {ENDED}u;");
            // Or a compiler would merge each value over each check, in quadratic time.
            self.forget_recent();
        }
        put!(self, "stretch{number}:;");
        put!(self, "}}");
        self.phases.stretch += 1;
    }

    fn may_give_up(&self, stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::Fault(..))
            || self.program.usage.may_wait_forever && matches!(stmt, Stmt::Loop(false, _))
    }

    fn waiting(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::If(condition, body) => {
                self.phases.branches += 1;
                let end = ENDED - self.phases.branches;
                put!(self, "if (skip == 0u && !{}) skip = {end}u;", self.operand(*condition));
                self.phased(body);
                put!(self, "if (skip == {end}u) skip = 0;");
                self.phases.branches -= 1;
            }
            Stmt::Block(label, body) => {
                self.phases.labels.push(*label);
                self.phased(body);
                self.phases.labels.pop();
                put!(self, "if (skip == {}u) skip = 0;", label.0);
            }
            Stmt::Loop(_, body) => {
                put!(self, "do {{");
                self.scope(|emitter| emitter.phased(body));
                // These keep a compiler from merging this test with the branches on either side.
                put!(self, "BARRIER();");
                put!(self, "}} while (skip == 0u);");
                put!(self, "BARRIER();");
            }
            // A thread that is past this barrier may fault while another still looks at the flag, so
            // neighbouring phases write different values.
            Stmt::Checkpoint => {
                put!(self, "BARRIER();");
                put!(self, "if (faulted_phase == phase) skip = {ENDED}u;");
                put!(self, "phase ^= 3u;");
            }
            _ => self.statement(stmt),
        }
    }

    /// What goes to the end of the block with this label.
    pub(super) fn exit(&self, label: Label) -> String {
        match self.phases.labels.contains(&label) {
            true => format!("skip = {}u; goto stretch{};", label.0, self.phases.stretch),
            false => format!("goto end{};", label.0),
        }
    }

    /// What ends a thread's work after a fault, in a stretch.
    pub(super) fn leave_phases(&self) -> String {
        format!("goto faulted{};", self.phases.stretch)
    }
}
