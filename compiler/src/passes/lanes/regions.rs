//! Cuts a block kernel at its barriers. A *region* is all that a thread does from its start, or from
//! one barrier, up to the next that it meets. All threads run one region, and then all the next.
//!
//! ```text
//! %1 = load ..           0: %1 = load ..
//! barrier                   store workspace[this thread's], %1; store workspace[STATE], 1
//! store .., %1     =>    1: %1 = load workspace[this thread's]
//! return                    store .., %1; store workspace[STATE], 0
//! ```

use super::{kept_type, rank, reserve, restored, slots::Slots};
use crate::{
    analysis::{Definitions, Shape, Shapes, check_uniformity, same_in_block},
    dense::{DenseMap, DenseSet},
    id_map::IdMap,
    ir::{
        Access, AtomicOp, BinaryOp, Build, Builder, Effect, Hook, Kernel, Label, Op, Operand,
        Rewriter, Sharing, Space, Stmt, Temp, rewrite, size, walk,
    },
    types::Type,
};

/// The offset in the workspace of the number of the next region. That is 0 once the block has
/// ended.
pub const STATE: usize = 0;
/// A value that a whole block shares is kept in two words, this many bytes apart. Threads read the
/// first as a constant and write the second, and the block copies that to the first between
/// regions.
pub const NEXT: usize = 8;
/// The offset of such a pair, which counts the threads that passed `true` to a barrier. Its second
/// word starts at 0 in each region.
pub const COUNT: usize = 8;

/// The cost of recomputing a vector operation, where one on integer registers costs 1. That is not
/// 0, or each region would recompute whole chains of them from the kernel's start.
const VECTOR_COST: usize = 64;
/// Computing a value again is quicker than keeping it, if that takes up to four vector operations.
const MAX_RECOMPUTED: usize = 5 * VECTOR_COST - 1;
/// With more barriers than this, a branch that has one gets an extra cut after it. Otherwise the
/// code that follows would be copied for each way to get there.
const FEW_BARRIERS: usize = 8;
/// All regions together may be at most this many times as large as the kernel.
const MAX_GROWTH: usize = 32;
/// An instruction's displacement must reach all of the workspace.
const MAX_BYTES: usize = 1 << 30;

/// How a value gets across a barrier.
#[derive(Clone, Copy)]
enum Passage {
    /// It is computed again after the barrier, at this cost.
    Recomputed(usize),
    ForBlock,
    ForThread,
}

/// A place between two statements where all threads meet.
struct Cut<'a> {
    /// The way to it, from the outside in. For each enclosing list, this is the rest of that list
    /// from the statement that contains the cut, or that the cut follows.
    path: Vec<&'a [Stmt]>,
    /// What is needed after it, in the order of definition.
    live: Vec<Temp>,
}

struct Cutting<'a> {
    definitions: Definitions<'a>,
    shapes: &'a Shapes,
    threads: [usize; 3],
    same_in_block: DenseSet<Temp>,
    passages: DenseMap<Temp, Passage>,
    offsets: DenseMap<Temp, usize>,
    bytes: usize,
    cuts_at_joins: bool,
    cuts: Vec<Cut<'a>>,
    /// The number of the cut just before a statement.
    cut_before: IdMap<*const Stmt, usize>,
}

/// The position of a walk through the kernel.
#[derive(Default)]
struct Cursor<'a> {
    path: Vec<&'a [Stmt]>,
    number: usize,
    /// The number of each enclosing loop. `scope` has each temporary in scope, with the number of
    /// loops around its definition.
    loops: Vec<usize>,
    scope: Vec<(Temp, usize)>,
}

/// Cuts `kernel` into its regions, which all use the workspace of the first. `None` if they would
/// be too large.
pub fn regions(kernel: &Kernel, shapes: &Shapes, threads: [usize; 3]) -> Option<Vec<Kernel>> {
    let mut barriers = 0;
    walk(&kernel.body, &mut |stmt| barriers += usize::from(stmt.is_barrier()));
    let mut cutting = Cutting {
        definitions: Definitions::of(kernel),
        shapes,
        threads,
        same_in_block: same_in_block(kernel),
        passages: DenseMap::default(),
        offsets: DenseMap::default(),
        bytes: kernel.workspace_bytes,
        cuts_at_joins: barriers > FEW_BARRIERS && check_uniformity(kernel).is_ok(),
        cuts: vec![Cut { path: Vec::new(), live: Vec::new() }],
        cut_before: IdMap::default(),
    };
    cutting.find_cuts(&kernel.body, &mut Cursor::default());
    cutting.find_places(kernel);
    if cutting.bytes > MAX_BYTES {
        return None;
    }
    let mut allowance = MAX_GROWTH * size(&kernel.body);
    let region = |cut: &Cut| {
        let region = cutting.region(kernel, cut);
        allowance = (allowance + 16 * cut.live.len()).checked_sub(size(&region.body))?;
        Some(region)
    };
    cutting.cuts.iter().map(region).collect()
}

impl<'a> Cutting<'a> {
    fn find_cuts(&mut self, body: &'a [Stmt], at: &mut Cursor<'a>) {
        let in_scope = at.scope.len();
        let last_meeting = body.iter().rposition(|stmt| stmt.contains(&Stmt::is_barrier));
        for (position, stmt) in body.iter().enumerate() {
            at.path.push(&body[position..]);
            at.number += 1;
            let (temps, loops) = (at.scope.len(), at.loops.len());
            if let Stmt::Loop(own) = stmt {
                at.loops.push(at.number);
                self.define(&own.params, at);
            }
            self.find_cuts(stmt.body(), at);
            at.scope.truncate(temps);
            at.loops.truncate(loops);
            if !stmt.is_barrier() {
                self.define(stmt.results(), at);
            }
            // All threads reach the later barrier, so they all pass here too, and this can be a
            // cut.
            let is_join = self.cuts_at_joins
                && Some(position) < last_meeting
                && stmt.contains(&Stmt::is_barrier);
            if let Some(next) = body
                .get(position + 1)
                .filter(|next| is_join && !stmt.is_barrier() && !next.is_barrier())
            {
                self.cut_before.insert(next, self.cuts.len());
                self.cut(at);
            } else if stmt.is_barrier() {
                self.cut_before.insert(stmt, self.cuts.len());
                self.cut(at);
                self.define(stmt.results(), at);
            }
            at.path.pop();
        }
        at.scope.truncate(in_scope);
    }

    fn define(&mut self, temps: &[Temp], at: &mut Cursor) {
        for &temp in temps {
            let own = if self.shapes.get(temp.into()).is_linear() { 1 } else { VECTOR_COST };
            let op = self.definitions.op(temp.into());
            let op =
                op.filter(|op| op.effect() <= Effect::Guarded && !matches!(op, Op::Load { .. }));
            let cost = op.and_then(|op| {
                op.operands().iter().filter_map(|own| own.temp()).try_fold(own, |sum, operand| {
                    match self.passages[operand] {
                        Passage::Recomputed(cost) => Some(sum + cost),
                        Passage::ForBlock => Some(sum),
                        Passage::ForThread => None,
                    }
                })
            });
            // A varying value is as good when it is loaded again. An index would lose its shape, so
            // spend more on recomputing that.
            let most = if self.shapes.get(temp.into()) == Shape::Varying {
                2 * VECTOR_COST - 1
            } else {
                MAX_RECOMPUTED
            };
            let passage = match cost {
                Some(cost) if cost <= most => Passage::Recomputed(cost),
                _ if self.same_in_block.contains(temp) => Passage::ForBlock,
                _ => Passage::ForThread,
            };
            self.passages.insert(temp, passage);
            at.scope.push((temp, at.loops.len()));
        }
    }

    fn cut(&mut self, at: &Cursor<'a>) {
        let (mut live, mut needed) = (Vec::new(), DenseSet::default());
        for &(temp, loops) in at.scope.iter().rev() {
            let from = at.loops.get(loops).copied().unwrap_or(at.number);
            if !needed.contains(temp) && !self.definitions.is_used_from(temp, from) {
                continue;
            }
            live.push(temp);
            if let Passage::Recomputed(_) = self.passages[temp] {
                let operands =
                    self.definitions.op(temp.into()).map(Op::operands).unwrap_or_default();
                operands.iter().filter_map(|own| own.temp()).for_each(|own| _ = needed.insert(own));
            }
        }
        live.reverse();
        self.cuts.push(Cut { path: at.path.clone(), live });
    }

    /// Gives an offset in the workspace to each value that is kept.
    fn find_places(&mut self, kernel: &Kernel) {
        let (mut slots, mut places) = (Slots::default(), DenseMap::default());
        for (number, cut) in self.cuts.iter().enumerate() {
            let is_own = |temp: &&Temp| matches!(self.passages[**temp], Passage::ForThread);
            cut.live.iter().filter(is_own).for_each(|&temp| slots.keep(temp, number));
        }
        slots.share(kernel, &self.definitions);
        let threads: usize = self.threads.iter().product();
        for &temp in self.cuts.iter().flat_map(|cut| &cut.live) {
            let (place, bytes) = match self.passages[temp] {
                Passage::Recomputed(_) => continue,
                Passage::ForBlock => (self.offsets.entry(temp), 2 * NEXT),
                Passage::ForThread => {
                    (places.entry(slots.owner(temp)), threads * kept_type(temp.ty).bytes())
                }
            };
            let offset = *place.get_or_insert_with(|| reserve(&mut self.bytes, bytes));
            self.offsets.insert(temp, offset);
        }
    }

    /// Where a thread keeps a value, and the amount by which its own value differs from the stored
    /// one. A linear value is stored once for each gang, so that it stays linear.
    fn own_place(&self, ir: &mut Builder, temp: Temp) -> (Access, Option<Operand>) {
        let (mut thread, mut step) = (rank(ir, self.threads), None);
        if let Shape::Linear(stride) = self.shapes.get(temp.into()) {
            let lane = ir.op(Type::U64, Op::Lane);
            thread = ir.binary(BinaryOp::Sub, thread, lane);
            let own = ir.by(BinaryOp::Mul, lane, stride as usize);
            step = (stride != 0).then(|| ir.cast(own, temp.ty));
        }
        let offset = ir.by(BinaryOp::Mul, thread, kept_type(temp.ty).bytes());
        (workspace(ir.by(BinaryOp::Add, offset, self.offsets[temp]), Sharing::Private), step)
    }

    fn region(&self, kernel: &'a Kernel, cut: &Cut<'a>) -> Kernel {
        let mut ir = Builder::default();
        let to = &mut Rewriter::new(kernel, &mut ir);
        let mut region = Region {
            cutting: self,
            done: to.open_block(),
            first: DenseMap::default(),
            passed: None,
        };
        let mut unchanged = Unchanged::default();
        for &temp in &cut.live {
            let (ty, offset) = (kept_type(temp.ty), self.offsets.get(temp).copied().unwrap_or(0));
            let value = match (self.passages[temp], self.definitions.op(temp.into())) {
                (Passage::Recomputed(_), Some(op)) => {
                    let op = op.map(&|operand| to.get(operand));
                    to.op(temp.ty, op)
                }
                (Passage::ForBlock, _) => {
                    to.load(ty, workspace(Operand::size(offset), Sharing::Constant))
                }
                _ => {
                    let (access, step) = self.own_place(to, temp);
                    let kept = to.load(ty, access);
                    access.offset.temp().map(|offset| unchanged.loaded.insert(offset, kept));
                    step.map_or(kept, |step| to.binary(BinaryOp::Add, kept, step))
                }
            };
            let value = restored(to, value, temp.ty);
            to.bind(temp, value);
            region.first.insert(temp, value);
        }
        if cut.path.is_empty() {
            to.copy(&mut region, &kernel.body);
        } else {
            region.resume(to, &cut.path);
        }
        to.close_block(&[]);
        Kernel { workspace_bytes: self.bytes, ..rewrite(&ir.finish(Vec::new()), &mut unchanged) }
    }
}

/// Drops each store that writes to a slot the value that it already has. Such stores become visible
/// only once a region's loops have turned into straight code.
#[derive(Default)]
struct Unchanged {
    /// What the slot at each offset had at the region's start.
    loaded: DenseMap<Temp, Operand>,
}

impl<'a> Hook<'a> for Unchanged {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let Stmt::Store { access, value } = stmts[0] else { return 0 };
        let offset = access.offset.temp().filter(|_| access.space == Space::Workspace);
        let loaded = offset.and_then(|offset| self.loaded.get(offset));
        loaded.is_some_and(|&loaded| to.get(loaded) == to.get(value)).into()
    }
}

fn workspace(offset: Operand, sharing: Sharing) -> Access {
    Access::new(Space::Workspace, offset, sharing)
}

struct Region<'c, 'a> {
    cutting: &'c Cutting<'a>,
    done: Label,
    /// The value that each live temporary had at the region's start. One that is unchanged need not
    /// be stored.
    first: DenseMap<Temp, Operand>,
    /// The statement just after the cut at which this region starts. That cut must not end the
    /// region at once.
    passed: Option<&'a Stmt>,
}

impl<'a> Region<'_, 'a> {
    /// Copies the code that follows a cut, given the `path` to it. It finishes the innermost list
    /// first, and then each enclosing one.
    fn resume(&mut self, to: &mut Rewriter<'a, '_>, path: &[&'a [Stmt]]) {
        let [[stmt, rest @ ..], inner @ ..] = path else { return };
        match stmt {
            Stmt::Let { result, op: Op::BarrierCount { .. } } => {
                let count = to.load(Type::U32, workspace(Operand::size(COUNT), Sharing::Constant));
                let count = to.cast(count, result.ty);
                to.bind(*result, count);
            }
            _ if inner.is_empty() => self.passed = rest.first().filter(|_| !stmt.is_barrier()),
            Stmt::Block(block) => {
                to.enter(block);
                self.resume(to, inner);
                to.leave(block);
            }
            Stmt::Loop(own) => {
                let next = to.open_block();
                to.redirect(own.label, next);
                self.resume(to, inner);
                let params = to.close_for(&own.params);
                to.copy_loop(self, own, &params);
            }
            _ => self.resume(to, inner),
        }
        to.copy(self, rest);
    }

    fn leave_for(&self, to: &mut Rewriter, number: usize) {
        let cutting = self.cutting;
        for &temp in &cutting.cuts[number].live {
            let mut value = to.get(temp.into());
            let access = match cutting.passages[temp] {
                Passage::Recomputed(_) => continue,
                _ if self.first.get(temp) == Some(&value) => continue,
                Passage::ForBlock => {
                    workspace(Operand::size(cutting.offsets[temp] + NEXT), Sharing::Racy)
                }
                Passage::ForThread => {
                    let (access, step) = cutting.own_place(to, temp);
                    value = step.map_or(value, |step| to.binary(BinaryOp::Sub, value, step));
                    access
                }
            };
            let value = to.cast(value, kept_type(temp.ty));
            to.push(Stmt::Store { access, value });
        }
        let access = workspace(Operand::size(STATE), Sharing::Private);
        to.push(Stmt::Store { access, value: Operand::size(number) });
        to.jump(self.done, Vec::new());
    }
}

impl<'a> Hook<'a> for Region<'_, 'a> {
    fn rewrite(&mut self, to: &mut Rewriter<'a, '_>, stmts: &'a [Stmt]) -> usize {
        let (stmt, cutting) = (&stmts[0], self.cutting);
        let is_passed = self.passed.take().is_some();
        let number = match cutting.cut_before.get(stmt) {
            Some(&number) if !is_passed => number,
            _ if let Stmt::Return { .. } = stmt => 0,
            _ => return 0,
        };
        if let Stmt::Let { op: Op::BarrierCount { holds, .. }, .. } = *stmt {
            let (holds, access) =
                (to.get(holds), workspace(Operand::size(COUNT + NEXT), Sharing::Racy));
            let value = Operand::integer(Type::U32, 1);
            to.when(holds, &mut |ir| {
                _ = ir
                    .op(Type::U32, Op::Atomic { op: AtomicOp::Add, access, expected: None, value })
            });
        }
        self.leave_for(to, number);
        1
    }
}
