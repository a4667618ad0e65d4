//! Finds a block kernel's place in its launch from the driver's grid.
//!
//! ```text
//! %0 = block.x                   %0 = add (argument: this pass's first block), cast native.block.x
//! %1 = threads_in_block.x  =>    %1 = 256
//! ```

use crate::{
    Target,
    abi::header,
    ir::{BinaryOp, Build, Builder, Coordinate, Kernel, Native, Op, Operand, Stmt, rewrite_each},
    types::Type,
};

struct Grid {
    block: Option<[usize; 3]>,
    /// The driver's axis for each of the kernel's.
    axes: [usize; 3],
}

/// `block` is the threads of a block, if the code may rely on them.
pub fn coordinates(kernel: &Kernel, target: Target, block: Option<[usize; 3]>) -> Kernel {
    let grid = Grid { block, axes: target.arrange([0, 1, 2], block.unwrap_or([1; 3])) };
    rewrite_each(kernel, &mut |to, stmt| {
        let Stmt::Let { result, op } = stmt else { return false };
        let value = match *op {
            Op::Coordinate { which: Coordinate::BlocksInGrid, axis } => {
                to.word(header::extent(axis))
            }
            Op::Coordinate { which: Coordinate::Block, axis } => {
                let (first, own) =
                    (to.word(header::first_block(axis)), to.native(Native::Block, grid.axes[axis]));
                let own = to.cast(own, Type::U64);
                to.binary(BinaryOp::Add, first, own)
            }
            Op::Coordinate { which: Coordinate::ThreadsInBlock, axis } => grid.threads(to, axis),
            Op::Coordinate { axis, .. } => grid.thread(to, axis),
            Op::WarpSize => Operand::size(target.warp_size),
            Op::WarpIndex => {
                let rank = (0..3).fold(Operand::zero(Type::U32), |outer, axis| {
                    let (index, len) = (grid.thread(to, axis), grid.threads(to, axis));
                    to.offset(index, outer, len)
                });
                to.by(BinaryOp::Div, rank, target.warp_size)
            }
            _ => return false,
        };
        let value = to.cast(value, Type::U64);
        to.bind(*result, value);
        true
    })
}

impl Grid {
    fn threads(&self, ir: &mut Builder, axis: usize) -> Operand {
        match self.block {
            Some(block) => Operand::integer(Type::U32, block[axis] as i128),
            None => ir.native(Native::Threads, self.axes[axis]),
        }
    }

    fn thread(&self, ir: &mut Builder, axis: usize) -> Operand {
        match self.block {
            Some(block) if block[axis] == 1 => Operand::zero(Type::U32),
            _ => ir.native(Native::Thread, self.axes[axis]),
        }
    }
}
