//! What a launch's own arguments prove about a kernel: checks that cannot fail, tests of the position
//! that always go one way, and indices that fit 32 bits.
//!
//! A proof follows integers only, each as an [`interval`]. What is read from memory may be anything.

mod interval;
mod outline;
mod relations;
mod rewrite;
mod run;
mod state;

use crate::compiler::{
    Program,
    ir::{Stmt, Temp, Var},
};
use outline::Outline;
use std::{collections::HashSet, ops::Range};

/// A larger or deeper kernel keeps its checks.
const MAX_STATEMENTS: usize = 20_000;
const MAX_DEPTH: usize = 96;

/// Something that holds for every thread of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// No thread reaches the fault with this message.
    NeverFaults(u32),
    /// Wherever this condition is tested, it has this value.
    Decided(Temp, bool),
    /// This `a % b` is `a - b` if it wraps, and otherwise `a`.
    Remainder {
        of: Temp,
        wraps: bool,
    },
    /// This 64-bit integer fits an `i32`.
    Narrow(Temp),
    NarrowVariable(Var),
}

pub(crate) type Claims = HashSet<Claim>;

/// What is known of a launch.
pub(crate) struct Facts<'a> {
    pub words: &'a [u64],
    /// The elements or blocks that the proof is for. No axis is empty.
    pub indices: [Range<usize>; 3],
    pub threads: [usize; 3],
    pub warp_size: usize,
}

pub(crate) struct Proof {
    pub claims: Claims,
    /// How many faults, and tests of the position, it has left open.
    pub doubts: usize,
    /// What it cost.
    pub steps: usize,
}

pub(crate) struct Prover(Outline);

fn is_within_depth(body: &[Stmt], depth: usize) -> bool {
    body.is_empty() || depth > 0 && body.iter().all(|stmt| is_within_depth(stmt.body(), depth - 1))
}

impl Prover {
    /// `None` if there is nothing to prove, or too much.
    pub fn new(program: &Program) -> Option<Self> {
        let is_modest =
            program.usage.statements <= MAX_STATEMENTS && is_within_depth(&program.body, MAX_DEPTH);
        (is_modest && !program.is_checked)
            .then(|| Self(Outline::of(program)))
            .filter(|prover| !prover.0.slots.is_empty())
    }

    /// The parameters' words that a proof depends on.
    pub fn words(&self) -> impl Iterator<Item = usize> {
        self.0.words.iter().copied()
    }

    pub fn prove(&self, program: &Program, facts: &Facts) -> Proof {
        run::Run::new(program, &self.0, facts).finish()
    }
}

impl Program {
    /// This kernel, for the threads of which `claims` hold.
    pub(crate) fn assuming(&self, claims: Claims) -> Result<Self, String> {
        let mut program = Self {
            body: rewrite::body(&self.body, &claims),
            claims,
            params: self.params.clone(),
            variables: self.variables.clone(),
            messages: self.messages.clone(),
            shared_offsets: self.shared_offsets.clone(),
            shared_arrays: self.shared_arrays.clone(),
            globals: self.globals.clone(),
            usage: super::Usage::default(),
            ..*self
        };
        super::run(&mut program).map(|()| program)
    }
}
