//! Substitutes what is known of a block on a CPU: its extent, and that each warp is a single
//! thread. In a block of one thread it also removes the barriers.
//!
//! ```text
//! %0 = threads_in_block.x        %0 = 256
//! %1 = vote.any %2         =>    %1 = %2
//! ```

use super::rank;
use crate::{
    ir::{Build, Coordinate, FenceScope, Kernel, Op, Operand, Stmt, Vote, rewrite_each},
    passes::shape::saturated,
};

/// This also spells out how a cast from a float saturates, since the machine's instruction does
/// not.
pub fn lone_warps(kernel: &Kernel, threads: [usize; 3]) -> Kernel {
    rewrite_each(kernel, &mut |to, stmt| {
        let (result, op) = match stmt {
            Stmt::Let { result, op } => (*result, op.map(&|operand| to.get(operand))),
            Stmt::Barrier { .. } => return threads == [1; 3],
            _ => {
                return matches!(
                    stmt,
                    Stmt::WarpBarrier { .. } | Stmt::Fence { scope: FenceScope::Block }
                );
            }
        };
        let value = match op {
            Op::Coordinate { which: Coordinate::ThreadsInBlock, axis } => {
                Operand::size(threads[axis])
            }
            Op::Coordinate { which: Coordinate::Thread, axis } if threads[axis] == 1 => {
                Operand::size(0)
            }
            Op::WarpSize | Op::Vote { vote: Vote::SameByte, .. } => Operand::size(1),
            Op::WarpIndex => rank(to, threads),
            Op::Shuffle { value, .. } | Op::Vote { value, .. } => to.cast(value, result.ty),
            Op::BarrierCount { holds, .. } if threads == [1; 3] => to.cast(holds, result.ty),
            Op::Cast { value } if value.ty().is_float() && !result.ty.is_float() => {
                saturated(to, value, result.ty)
            }
            _ => return false,
        };
        to.bind(result, value);
        true
    })
}
