//! Makes the element loop of a reduction. Each thread combines its results and each block its
//! threads' totals. A second pass of the same kernel, with one block, combines those of the blocks.
//!
//! ```text
//!                                total = this thread's share of the first pass's totals
//! return %0               =>     for each of its indices { total = combine(total, %0) }
//!                                store workspace[thread], total; combine those as a tree
//!                                if it is the first thread { store partials[block], total }
//! ```

use super::{
    Callable, Elements,
    fault_record::{Handler, width},
};
use crate::compiler::{
    Combiner,
    abi::header,
    ir::{
        Access, BinaryOp, Build, Builder, Kernel, Local, LoopKind, Native, Operand, Sharing, Space,
        Stmt, size,
    },
    types::Type,
};

/// The second pass is one block, whose time is that of its loads in a row. So a thread asks for
/// this many bytes at once, unless the copies of the operator would have too many statements.
const BATCH_BYTES: usize = 64;
const BATCH_STATEMENTS: usize = 400;

#[derive(Clone, Copy)]
pub(crate) struct Operator<'a> {
    pub combiner: &'a Combiner,
    pub function: Callable<'a>,
    /// The number of its first message, after the kernel's own.
    pub first_message: u32,
}

/// The scalars of a total.
type Total = [Local];

pub(crate) fn reduction(elements: Elements, operator: Operator) -> Kernel {
    let ir = &mut Builder::default();
    let total = operator.identity(ir);
    let kernels = [elements.inner.kernel, elements.edge.kernel, operator.function.kernel];
    let fault_width = kernels.iter().map(|kernel| width(&kernel.body)).fold(0, usize::max);
    // After a fault the total means nothing, but the thread must still meet the barriers.
    Handler::around(ir, fault_width, &mut |ir, handler| {
        operator.add_partials(ir, &total, elements.seldom_repeated(), handler);
        elements.each_share(ir, &mut |ir, first| {
            let part = operator.identity(ir);
            elements.each_tile(ir, first, &mut |ir, tile| {
                tile.run(ir, &operator.types(), Some(handler), &mut |ir, result| {
                    operator.add(ir, &part, result, handler);
                });
            });
            let part = read(ir, &part);
            operator.add(ir, &total, &part, handler);
        });
    });
    let thread = ir.rank(Native::Thread, Native::Threads);
    operator.combine_block(ir, &total, thread);
    let is_first = ir.by(BinaryOp::Eq, thread, 0);
    ir.when(is_first, &mut |ir| operator.deliver(ir, &total));
    std::mem::take(ir).finish(Vec::new())
}

fn read(ir: &mut Builder, total: &Total) -> Vec<Operand> {
    total.iter().map(|&local| ir.read(local)).collect()
}

/// The scalar at `offset` in the item with a `u32` index, of items of `size` bytes.
fn item(ir: &mut Builder, space: Space, index: Operand, size: usize, offset: usize) -> Access {
    let index = ir.cast(index, Type::U64);
    Access::new(space, ir.offset(Operand::size(offset), index, Operand::size(size)), Sharing::Racy)
}

impl Operator<'_> {
    fn types(&self) -> Vec<Type> {
        self.combiner.scalars.iter().map(|scalar| scalar.1).collect()
    }

    fn identity(&self, ir: &mut Builder) -> Vec<Local> {
        self.combiner.identity_scalars().map(|value| ir.scalar(Operand::Constant(value))).collect()
    }

    fn add(&self, ir: &mut Builder, total: &Total, other: &[Operand], handler: Handler) {
        let offsets = Vec::from_iter(self.combiner.scalars.iter().map(|scalar| scalar.0));
        let (own, handler) = (read(ir, total), handler.numbering_from(self.first_message));
        let sum = self.function.call(ir, &offsets, &[&own, other], Some(handler));
        total.iter().zip(sum).for_each(|(&local, value)| ir.set(local, value));
    }

    fn partial(&self, ir: &mut Builder, index: Operand, number: usize) -> Vec<Operand> {
        let bytes = self.combiner.identity.len();
        let load = |&(offset, ty)| {
            let access = item(ir, Space::Partials, index, bytes, number * bytes + offset);
            ir.load(ty, access)
        };
        self.combiner.scalars.iter().map(load).collect()
    }

    /// Adds this thread's share of the first pass's results. That pass itself has none.
    fn add_partials(&self, ir: &mut Builder, total: &Total, kind: LoopKind, handler: Handler) {
        let copies = BATCH_STATEMENTS / size(&self.function.kernel.body);
        let batch = (BATCH_BYTES / self.combiner.identity.len().max(4)).min(copies).max(1);
        let (thread, threads) =
            (ir.rank(Native::Thread, Native::Threads), ir.count(Native::Threads));
        let count = ir.word(header::PARTIALS);
        let count = ir.cast(count, Type::U32);
        let batches = ir.by(BinaryOp::Div, count, batch);
        let add_batches = |ir: &mut Builder, range, batch| {
            ir.count_up(range, kind, &mut |ir, number| {
                let first = ir.by(BinaryOp::Mul, number, batch);
                let partials =
                    Vec::from_iter((0..batch).map(|number| self.partial(ir, first, number)));
                partials.iter().for_each(|partial| self.add(ir, total, partial, handler));
            });
        };
        add_batches(ir, [thread, batches, threads], batch);
        if batch > 1 {
            let rest = ir.offset(thread, batches, Operand::integer(Type::U32, batch as i128));
            add_batches(ir, [rest, count, threads], 1);
        }
    }

    /// Leaves the block's total with its first thread.
    fn combine_block(&self, ir: &mut Builder, total: &Total, thread: Operand) {
        let types = self.types();
        let threads = self.combiner.block_threads();
        let tree = Vec::from_iter(types.iter().map(|&ty| (ir.workspace(threads * ty.bytes()), ty)));
        let publish = |ir: &mut Builder| {
            for (&(offset, ty), value) in tree.iter().zip(read(ir, total)) {
                let access = item(ir, Space::Workspace, thread, ty.bytes(), offset);
                ir.push(Stmt::Store { access, value });
            }
        };
        publish(ir);
        ir.barrier();

        let (done, threads) = (ir.open_block(), ir.count(Native::Threads));
        let (again, params) = ir.open_loop(vec![threads], LoopKind::default());
        let half = ir.by(BinaryOp::Shr, params[0], 1);
        let (is_over, is_active) =
            (ir.by(BinaryOp::Eq, half, 0), ir.binary(BinaryOp::Lt, thread, half));
        ir.when(is_over, &mut |ir| ir.jump(done, Vec::new()));
        ir.when(is_active, &mut |ir| {
            let partner = ir.binary(BinaryOp::Add, thread, half);
            let load = |&(offset, ty): &(usize, Type)| {
                let access = item(ir, Space::Workspace, partner, ty.bytes(), offset);
                ir.load(ty, access)
            };
            let other = Vec::from_iter(tree.iter().map(load));
            Handler::around(ir, width(&self.function.kernel.body), &mut |ir, handler| {
                self.add(ir, total, &other, handler);
            });
            publish(ir);
        });
        ir.barrier();
        ir.jump(again, vec![half]);
        ir.close_loop();
        ir.close_block(&[]);
    }

    /// Stores a block's total: as the result, if it is the only block.
    fn deliver(&self, ir: &mut Builder, total: &Total) {
        let (values, blocks) = (read(ir, total), ir.count(Native::Blocks));
        let store = |ir: &mut Builder, space, start: Operand| {
            for (&(offset, _), &value) in self.combiner.scalars.iter().zip(&values) {
                let access = Access::new(space, ir.by(BinaryOp::Add, start, offset), Sharing::Racy);
                ir.push(Stmt::Store { access, value });
            }
            Vec::new()
        };
        let (is_alone, result) = (ir.by(BinaryOp::Eq, blocks, 1), ir.word(header::RESULT));
        let block = ir.rank(Native::Block, Native::Blocks);
        let partial = item(ir, Space::Partials, block, self.combiner.identity.len(), 0).offset;
        let as_result = &mut |ir: &mut Builder| store(ir, Space::Total, result);
        ir.if_else(is_alone, &[], as_result, &mut |ir| store(ir, Space::Partials, partial));
    }
}
