//! The *stages* of a kernel: its IR as each pass left it, earliest first.

use crate::compiler::{
    History, Proved,
    ir::{Kernel, Stmt, size, walk},
};
use std::sync::Arc;

/// A kernel as a pass has left it.
#[derive(Clone)]
pub(crate) struct Stage {
    pub pass: &'static str,
    pub kernel: Arc<Kernel>,
    /// What the pass was given, if that is one kernel.
    pub(super) before: Option<Arc<Kernel>>,
    pub(super) reach: Reach,
}

/// What a kernel is run for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// Each index or thread of the user's launch.
    Everywhere,
    /// The indices inside the margin. The edge's form takes the others.
    InsideMargin,
    /// Each thread of the driver's grid.
    Grid,
}

/// What a pass has done to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    /// Its name in the pipeline.
    pub pass: &'static str,
    /// Negative if the kernel has become shorter.
    pub added_statements: isize,
    /// A copy of a loop counts as one.
    pub added_loops: isize,
}

impl Stage {
    pub fn change(&self) -> Change {
        let added = |count: fn(&[Stmt]) -> usize| {
            let before = self.before.as_ref().map_or(0, |before| count(&before.body));
            count(&self.kernel.body) as isize - before as isize
        };
        Change { pass: self.pass, added_statements: added(size), added_loops: added(loops) }
    }
}

fn loops(body: &[Stmt]) -> usize {
    let mut count = 0;
    walk(body, &mut |stmt| count += usize::from(matches!(stmt, Stmt::Loop(_))));
    count
}

pub(super) fn list(Proved { inner, edge, .. }: Proved, shaped: &History) -> Vec<Stage> {
    let mut stages = after(&History::new(), &edge.history, Reach::Everywhere);
    stages.extend(after(&edge.history, &inner.history, Reach::InsideMargin));
    stages.extend(after(&inner.history, shaped, Reach::Grid));
    stages
}

/// The passes of `history` that have changed its kernel since it parted from `known`.
fn after(known: &History, history: &History, reach: Reach) -> Vec<Stage> {
    let shared = known.iter().zip(history).take_while(|(a, b)| Arc::ptr_eq(&a.1, &b.1)).count();
    let stages = history.iter().enumerate().skip(shared).map(|(at, (pass, kernel))| Stage {
        pass,
        kernel: kernel.clone(),
        before: at.checked_sub(1).map(|at| history[at].1.clone()),
        reach,
    });
    stages.filter(|stage| stage.before.as_ref() != Some(&stage.kernel)).collect()
}
