//! What a launch's own arguments prove about a kernel: checks that cannot fail, tests of the position
//! that always go one way, and indices that fit 32 bits.
//!
//! A proof follows integers only, each as an [`interval`]. What is read from memory may be anything.

mod interval;
mod ranges;
mod run;

use super::Definitions;
use crate::{
    dense::{DenseMap, DenseSet},
    ir::{BinaryOp, Coordinate, Kernel, Op, Operand, Space, Stmt, Temp, walk},
    signature::Signature,
    sorting::sort_by_key,
};
use std::{collections::HashSet, ops::Range};

/// A larger or deeper kernel keeps its checks.
const MAX_STATEMENTS: usize = 50_000;
const MAX_DEPTH: usize = 96;
/// How many nested loops a thread's position is followed through, to find the tests that depend on
/// it.
const POSITION_ROUNDS: usize = 3;

/// Something that holds for every thread of a launch. `at` is a statement's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// No thread reaches this fault.
    NeverFaults { at: usize },
    /// The condition of this branch or select always has this value.
    Decided { at: usize, holds: bool },
    /// This `a % b` is just `a - b` if it `wraps`, and otherwise just `a`.
    Remainder { at: usize, wraps: bool },
    /// This 64-bit integer fits an `i32`, and so do those that it is computed from.
    Narrow(Temp),
}

pub type Claims = HashSet<Claim>;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Every claim but `Narrow`.
    Checks,
    Widths,
}

/// What is known of a launch.
pub struct Facts<'a> {
    pub words: &'a [u64],
    /// The numbers of the words that a proof may look at, sorted. The others may differ between
    /// launches that share it.
    pub known_words: &'a [usize],
    /// The elements or blocks that the proof is for. No axis is empty.
    pub indices: [Range<usize>; 3],
    pub threads: [usize; 3],
    pub warp_size: usize,
}

pub struct Proof {
    pub claims: Claims,
    /// How many faults it could not rule out, plus the tests of the position that may go either
    /// way.
    pub undecided: usize,
    /// What the proof cost to make.
    pub steps: usize,
}

/// What every proof about one kernel starts from.
#[derive(Default)]
pub struct Prover {
    /// How each integer is computed from other integers.
    ops: DenseMap<Temp, Op>,
    /// The size of each statement, counting those in its body.
    sizes: Vec<usize>,
    /// What is computed from a thread's position.
    positional: DenseSet<Temp>,
    /// Byte offsets into a region, which a GPU adds to a pointer in 64 bits anyway.
    offsets: DenseSet<Temp>,
    words: Vec<usize>,
}

fn is_within_depth(body: &[Stmt], depth: usize) -> bool {
    body.is_empty() || depth > 0 && body.iter().all(|stmt| is_within_depth(stmt.body(), depth - 1))
}

fn list_sizes(body: &[Stmt], sizes: &mut Vec<usize>) {
    for stmt in body {
        let number = sizes.len();
        sizes.push(0);
        list_sizes(stmt.body(), sizes);
        sizes[number] = sizes.len() - number;
    }
}

impl Prover {
    /// `None` if there is too much to prove.
    pub fn new(kernel: &Kernel, signature: &Signature) -> Option<Self> {
        let mut prover = is_within_depth(&kernel.body, MAX_DEPTH).then(Self::default)?;
        list_sizes(&kernel.body, &mut prover.sizes);
        if prover.sizes.len() > MAX_STATEMENTS {
            return None;
        }
        let (mut decisive, mut offsets, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        walk(&kernel.body, &mut |stmt| {
            stmt.decisive_operands(&mut decisive);
            let in_region = stmt.access().filter(|access| {
                matches!(access.space, Space::Parameter(_)) && !signature.is_in_block(access.space)
            });
            offsets.extend(in_region.map(|access| access.offset));
            let Stmt::Let { result, op } = stmt else { return };
            match *op {
                Op::Select { condition, .. } => decisive.push(condition),
                Op::Argument { offset } => arguments.push((*result, offset / 8)),
                _ => {}
            }
            if !result.ty.is_float() && op.operands().iter().all(|operand| !operand.ty().is_float())
            {
                prover.ops.insert(*result, op.clone());
            }
        });
        let definitions = Definitions::of(kernel);
        let deciding = definitions.closure_through(decisive, |operand| !operand.ty().is_float());
        arguments.retain(|&(temp, _)| deciding.temps.contains(temp));
        prover.words = arguments.into_iter().map(|(_, word)| word).collect();
        sort_by_key(&mut prover.words, |&own| own);
        prover.words.dedup();
        prover.mark_offsets(offsets);
        (0..POSITION_ROUNDS).for_each(|_| prover.mark_positions(&kernel.body, &definitions));
        Some(prover)
    }

    /// The parameters' words that decide a branch or an address, in order.
    pub fn words(&self) -> &[usize] {
        &self.words
    }

    /// `kernel` is the one that this prover was made for.
    pub fn prove(&self, kernel: &Kernel, facts: &Facts, goal: Goal) -> Proof {
        run::prove(self, kernel, facts, goal)
    }

    fn op(&self, operand: Operand) -> Option<&Op> {
        self.ops.get(operand.temp()?)
    }

    fn is_positional(&self, operand: Operand) -> bool {
        operand.temp().is_some_and(|temp| self.positional.contains(temp))
    }

    /// Marks the sums and products that make up these byte offsets, but not the indices in them.
    fn mark_offsets(&mut self, mut offsets: Vec<Operand>) {
        while let Some(offset) = offsets.pop() {
            if let Some(&Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Mul), left, right }) =
                self.op(offset)
                && offset.temp().is_some_and(|temp| self.offsets.insert(temp))
                && op == BinaryOp::Add
            {
                offsets.extend([left, right]);
            }
        }
    }

    fn mark_positions(&mut self, body: &[Stmt], definitions: &Definitions) {
        use Coordinate::{Block, Index, Thread};
        for stmt in body {
            if let Stmt::Loop(own) = stmt {
                own.params
                    .iter()
                    .for_each(|&param| self.inherit(param, definitions.incoming(param)));
            }
            self.mark_positions(stmt.body(), definitions);
            for &result in stmt.results() {
                match self.ops.get(result) {
                    Some(Op::Coordinate { which: Index | Thread | Block, .. }) => {
                        self.positional.insert(result);
                    }
                    Some(Op::Load { .. } | Op::Atomic { .. } | Op::Get { .. }) => {}
                    Some(op) => self.inherit(result, &op.operands()),
                    None => self.inherit(result, definitions.incoming(result)),
                }
            }
        }
    }

    fn inherit(&mut self, temp: Temp, sources: &[Operand]) {
        if sources.iter().any(|&source| self.is_positional(source)) {
            self.positional.insert(temp);
        }
    }
}
