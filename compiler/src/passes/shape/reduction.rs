//! Makes the element loop of a reduction, which combines results in the order that
//! the library's module `op` states: as a binary tree over their row-major positions.
//!
//! A *leaf* is the total of one tile. A block takes a run of leaves, a round at a time. Both are powers
//! of two, and so whole branches of that tree. A second pass of the same kernel, with one block, has
//! the blocks' totals in place of results, and a few of those in each leaf.
//!
//! ```text
//!                                for each round of this block's run {
//!                                  for each leaf of this thread { store workspace[leaf], %0 }
//! return %0               =>       combine the workspace
//!                                  in the first thread, combine that with earlier rounds
//!                                }
//!                                in the first thread, store partials[block], total
//! ```

use super::{
    Elements,
    element_loop::least,
    fault_record::{Handler, width},
    operator::{Operator, Total},
    pairwise::Pairwise,
    tile::Tile,
};
use crate::{
    Combiner,
    abi::header,
    ir::{
        Access,
        BinaryOp::{self, Add, Div, Eq, Le, Mul, Sub},
        Build, Builder, Kernel, LoopKind, Native, Operand, Sharing, Space, Stmt,
    },
    types::Type,
};

/// A thread's leaves of a whole round are straight code up to this size, so that their loads overlap.
const STRAIGHT_STATEMENTS: usize = 800;

struct Reduction<'a> {
    elements: Elements<'a>,
    operator: Operator<'a>,
    workspace: Pairwise<'a>,
    /// How many values this pass combines. `partials` is the same number in the second pass, and 0
    /// in the first.
    count: Operand,
    partials: Operand,
}

pub fn reduction(elements: Elements, operator: Operator) -> Kernel {
    let ir = &mut Builder::default();
    let (partials, positions) = (elements.header(ir, header::PARTIALS), elements.count(ir));
    let count = ir.no_wrap(Add, partials, positions);
    let workspace = Pairwise::new(ir, operator, count.ty(), elements.shape.takes_runs);
    let (reduction, total) =
        (Reduction { elements, operator, workspace, count, partials }, operator.identity(ir));
    match elements.shape.takes_runs {
        // A thread that has a block to itself meets no barrier, so a fault can end its run.
        true => Handler::around(ir, reduction.fault_width(), &mut |ir, handler| {
            reduction.rounds(ir, &total, &|ir, first, len| {
                reduction.fill_alone(ir, first, len, handler)
            });
        }),
        false => reduction.rounds(ir, &total, &|ir, first, len| reduction.fill(ir, first, len)),
    }
    workspace.in_first_thread(ir, &mut |ir| reduction.deliver(ir, &total));
    std::mem::take(ir).finish(Vec::new())
}

fn div_ceil(ir: &mut Builder, value: Operand, divisor: usize) -> Operand {
    let value = ir.cast(value, value.ty().unsigned());
    let raised = ir.by(Add, value, divisor - 1);
    ir.by(Div, raised, divisor)
}

impl Reduction<'_> {
    fn fault_width(&self) -> usize {
        width(&self.elements.inner.kernel.body).max(width(&self.elements.edge.kernel.body))
    }

    fn lanes(&self) -> usize {
        self.elements.shape.tile[2]
    }

    fn partials_in_leaf(&self) -> usize {
        self.operator.combiner.partials_in_leaf(self.elements.shape.takes_runs)
    }

    fn constant(&self, value: usize) -> Operand {
        self.elements.constant(value)
    }

    /// Combines this block's run, and leaves the `total` with its first thread. `fill` stores the
    /// leaves of one round, given the first and their number.
    fn rounds(
        &self,
        ir: &mut Builder,
        total: &Total,
        fill: &dyn Fn(&mut Builder, Operand, Operand),
    ) {
        let (ty, room) = (self.count.ty(), self.operator.combiner.round());
        let (block, run) =
            (self.elements.native(ir, Native::Block, 2), self.elements.header(ir, header::RUN));
        let (start, is_first_pass) = (ir.no_wrap(Mul, block, run), ir.by(Eq, self.partials, 0));
        let of_results = div_ceil(ir, self.count, self.lanes());
        let of_partials = div_ceil(ir, self.count, self.partials_in_leaf());
        let leaves = ir.select(is_first_pass, of_results, of_partials);
        let leaves = ir.cast(leaves, ty);
        let left = ir.no_wrap(Sub, leaves, start);
        let own = least(ir, left, run);
        let (room, kind) =
            (self.constant(room), LoopKind { stays_rolled: true, ..Default::default() });
        ir.count_up([self.constant(0), own, room], kind, &mut |ir, done| {
            let (first, left) = (ir.no_wrap(Add, start, done), ir.no_wrap(Sub, own, done));
            let len = least(ir, left, room);
            fill(ir, first, len);
            self.workspace.combine(ir, len, &mut |ir, values| {
                let (round, is_last) = (ir.binary(Div, done, room), ir.binary(Le, left, room));
                total.set(ir, values);
                self.carry(ir, total, round, is_last);
            });
        });
    }

    /// Combines a round's total with the earlier ones, in the way that a binary counter carries.
    /// Each set bit of the number of rounds so far has a subtotal, which is stored behind the
    /// blocks' totals. The last round combines them all.
    fn carry(&self, ir: &mut Builder, total: &Total, round: Operand, is_last: Operand) {
        let [block, blocks] =
            [Native::Block, Native::Blocks].map(|own| self.elements.native(ir, own, 2));
        let behind = ir.no_wrap(Add, self.partials, blocks);
        let (lowest, done) = (ir.no_wrap(Add, behind, block), ir.open_block());
        let kind = LoopKind { stays_rolled: true, ..LoopKind::default() };
        let (again, params) = ir.open_loop(vec![round, lowest], kind);
        let (bits, slot) = (params[0], params[1]);
        let (bit, is_over) = (ir.by(BinaryOp::And, bits, 1), ir.by(Eq, bits, 0));
        let (is_clear, has_more) = (ir.by(Eq, bit, 0), ir.not(is_last));
        let waits = ir.and(is_clear, has_more);
        ir.when(waits, &mut |ir| {
            let start = self.start_of_partial(ir, slot);
            self.store(ir, Space::Partials, start, total);
            ir.jump(done, Vec::new());
        });
        ir.when(is_over, &mut |ir| ir.jump(done, Vec::new()));
        let is_set = ir.not(is_clear);
        ir.when(is_set, &mut |ir| {
            let (earlier, later) = (self.partial(ir, slot), total.read(ir));
            let both = self.operator.combine(ir, &earlier, &later);
            total.set(ir, &both);
        });
        let next = vec![ir.by(BinaryOp::Shr, bits, 1), ir.no_wrap(Add, slot, blocks)];
        ir.jump(again, next);
        ir.close_loop();
        ir.close_block(&[]);
    }

    /// The threads of a block take the leaves in turn, so that their accesses are neighbours.
    fn fill(&self, ir: &mut Builder, first: Operand, len: Operand) {
        let done = ir.open_block();
        if self.is_straight() {
            let is_whole = self.is_whole(ir, first, len);
            ir.when(is_whole, &mut |ir| {
                self.fill_whole(ir, first);
                ir.jump(done, Vec::new());
            });
        }
        let Pairwise { thread, threads, .. } = self.workspace;
        let (leaves, kind) = ([thread, len, threads], self.elements.seldom_repeated());
        let is_second_pass = ir.by(BinaryOp::Ne, self.partials, 0);
        ir.when(is_second_pass, &mut |ir| {
            ir.count_up(leaves, kind, &mut |ir, leaf| self.leaf_of_partials(ir, first, leaf));
            ir.jump(done, Vec::new());
        });
        ir.count_up(leaves, kind, &mut |ir, leaf| {
            let position = self.position(ir, first, leaf);
            let left = ir.no_wrap(Sub, self.count, position);
            let lanes = Vec::from_iter((0..self.lanes()).map(|_| self.operator.identity(ir)));
            // After a fault the total means nothing, but the thread must still meet the barriers.
            Handler::around(ir, self.fault_width(), &mut |ir, handler| {
                self.results(ir, position, &lanes, handler);
            });
            let values = Vec::from_iter(lanes.iter().map(|lane| lane.read(ir)));
            let total = self.operator.tree(ir, &values, Some(left));
            self.workspace.store(ir, leaf, &total);
        });
        ir.close_block(&[]);
    }

    fn leaf_of_partials(&self, ir: &mut Builder, first: Operand, leaf: Operand) {
        let (width, number) = (self.partials_in_leaf(), ir.no_wrap(Add, first, leaf));
        let position = ir.no_wrap(Mul, number, self.constant(width));
        let left = ir.no_wrap(Sub, self.count, position);
        let last = ir.no_wrap(Sub, self.count, self.constant(1));
        let values = Vec::from_iter((0..width).map(|member| {
            let wanted = ir.no_wrap(Add, position, self.constant(member));
            let index = least(ir, wanted, last);
            self.partial(ir, index)
        }));
        let total = self.operator.tree(ir, &values, Some(left));
        self.workspace.store(ir, leaf, &total);
    }

    fn position(&self, ir: &mut Builder, first: Operand, leaf: Operand) -> Operand {
        let leaf = ir.no_wrap(Add, first, leaf);
        ir.no_wrap(Mul, leaf, self.constant(self.lanes()))
    }

    /// Runs the kernel on the tile at `position`, and puts each index's result in its own one of
    /// `lanes`. At the end of the launch some keep the identity.
    fn results(&self, ir: &mut Builder, position: Operand, lanes: &[Total], handler: Handler) {
        let (first, types) = (self.elements.index_at(ir, position), self.operator.types());
        self.elements.each_tile(ir, first, &mut |ir, tile| {
            let mut whole = lanes.iter().filter(|_| tile.extent[2] == lanes.len());
            tile.run(ir, &types, Some(handler), &mut |ir, result| match whole.next() {
                Some(total) => total.set(ir, result),
                None => {
                    let own = ir.no_wrap(Sub, tile.first[2], first[2]);
                    for (lane, total) in lanes.iter().enumerate() {
                        let is_here = ir.by(Eq, own, lane);
                        ir.when(is_here, &mut |ir| total.set(ir, result));
                    }
                }
            });
        });
    }

    fn is_straight(&self) -> bool {
        let (usage, combiner) = (self.elements.inner.usage, self.operator.combiner);
        let statements = (usage.statements + combiner.statements()) * self.lanes();
        self.elements.shape.margin == [0; 3]
            && !(usage.can_fault || usage.has_loop)
            && combiner.round() > Combiner::BLOCK_THREADS
            && statements * combiner.round() / Combiner::BLOCK_THREADS <= STRAIGHT_STATEMENTS
    }

    /// Whether this is a full round of the first pass in a block of the usual size, which is what
    /// `fill_whole` needs.
    fn is_whole(&self, ir: &mut Builder, first: Operand, len: Operand) -> Operand {
        let end = self.position(ir, first, len);
        let conditions = [
            ir.by(Eq, self.partials, 0),
            ir.by(Eq, len, self.operator.combiner.round()),
            ir.by(Eq, self.workspace.threads, Combiner::BLOCK_THREADS),
            ir.binary(Le, end, self.count),
        ];
        conditions.into_iter().fold(Operand::flag(true), |all, holds| ir.and(all, holds))
    }

    fn fill_whole(&self, ir: &mut Builder, first: Operand) {
        let (mut leaves, mut starts, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for before in (0..self.operator.combiner.round()).step_by(Combiner::BLOCK_THREADS) {
            let leaf = ir.no_wrap(Add, self.workspace.thread, self.constant(before));
            let position = self.position(ir, first, leaf);
            leaves.push(leaf);
            starts.push(self.elements.index_at(ir, position));
        }
        let tile = self.elements.tile(self.elements.inner, starts[0], self.elements.shape.tile);
        let types = self.operator.types();
        tile.run_rows(ir, &starts, &types, None, &mut |_, own| results.push(own.to_vec()));
        for (leaf, results) in leaves.into_iter().zip(results.chunks(self.lanes())) {
            let total = self.operator.tree(ir, results, None);
            self.workspace.store(ir, leaf, &total);
        }
    }

    /// One thread takes all leaves, a row at a time, in loops that a compiler can vectorise.
    fn fill_alone(&self, ir: &mut Builder, first: Operand, len: Operand, handler: Handler) {
        let (zero, types) = (self.constant(0), self.operator.types());
        let (done, is_second_pass) = (ir.open_block(), ir.by(BinaryOp::Ne, self.partials, 0));
        ir.when(is_second_pass, &mut |ir| {
            ir.count_up([zero, len, self.constant(1)], LoopKind::default(), &mut |ir, leaf| {
                let index = ir.no_wrap(Add, first, leaf);
                let values = self.partial(ir, index);
                self.workspace.store(ir, leaf, &values);
            });
            ir.jump(done, Vec::new());
        });
        let (again, params) = ir.open_loop(vec![zero], LoopKind::default());
        let (position, left) = (ir.no_wrap(Add, first, params[0]), ir.no_wrap(Sub, len, params[0]));
        let is_over = ir.by(Eq, left, 0);
        ir.when(is_over, &mut |ir| ir.jump(done, Vec::new()));
        let index = self.elements.index_at(ir, position);
        let shift = ir.no_wrap(Sub, params[0], index[2]);
        let end = self.elements.run(ir, index, left, &mut |ir, tile: Tile| {
            let leaf = ir.no_wrap(Add, tile.first[2], shift);
            tile.run(ir, &types, Some(handler), &mut |ir, own| self.workspace.store(ir, leaf, own));
        });
        let next = ir.no_wrap(Add, end, shift);
        ir.jump(again, vec![next]);
        ir.close_loop();
        ir.close_block(&[]);
    }

    fn start_of_partial(&self, ir: &mut Builder, index: Operand) -> Operand {
        let index = ir.cast(index, Type::U64);
        ir.by(Mul, index, self.operator.combiner.identity.len())
    }

    fn partial(&self, ir: &mut Builder, index: Operand) -> Vec<Operand> {
        let start = self.start_of_partial(ir, index);
        let load = |&(offset, ty)| {
            let access = Access::new(Space::Partials, ir.by(Add, start, offset), Sharing::Racy);
            ir.load(ty, access)
        };
        self.operator.combiner.scalars.iter().map(load).collect()
    }

    fn store(&self, ir: &mut Builder, space: Space, start: Operand, total: &Total) {
        let Combiner { scalars, valid, .. } = self.operator.combiner;
        for ((&(offset, ty), valid), mut value) in scalars.iter().zip(valid).zip(total.read(ir)) {
            // After a fault a total has any bits, and even a poisoned buffer holds only valid values.
            if let (Space::Total, [first, others @ ..]) = (space, valid.as_slice()) {
                value = others.iter().fold(Operand::integer(ty, *first), |other, &own| {
                    let is_this = ir.binary(Eq, value, Operand::integer(ty, own));
                    ir.select(is_this, Operand::integer(ty, own), other)
                });
            }
            let access = Access::new(space, ir.by(Add, start, offset), Sharing::Racy);
            ir.push(Stmt::Store { access, value });
        }
    }

    /// Stores a block's total: as the result, if it is the only block.
    fn deliver(&self, ir: &mut Builder, total: &Total) {
        let [block, blocks] = [Native::Block, Native::Blocks].map(|own| ir.native(own, 2));
        let (result, partial) = (ir.word(header::RESULT), self.start_of_partial(ir, block));
        let store = |ir: &mut Builder, space, start| {
            self.store(ir, space, start, total);
            Vec::new()
        };
        let is_alone = ir.by(Eq, blocks, 1);
        let as_result = &mut |ir: &mut Builder| store(ir, Space::Total, result);
        ir.if_else(is_alone, &[], as_result, &mut |ir| store(ir, Space::Partials, partial));
    }
}
