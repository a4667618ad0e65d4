//! Passes that get a kernel ready to run in a CPU's lanes.

mod arrays;
mod join_accesses;
mod lone_warps;
mod regions;
mod slots;
mod whole_rounds;

pub use arrays::arrays;
pub use join_accesses::join_accesses;
pub use lone_warps::lone_warps;
pub use regions::{COUNT, NEXT, STATE, regions};
pub use whole_rounds::whole_rounds;

use crate::{
    ir::{Build, Builder, Coordinate, Op, Operand},
    types::Type,
};

/// The type in which a thread keeps a value in memory, so that it fills a lane.
fn kept_type(ty: Type) -> Type {
    if ty.bits() >= 32 {
        ty
    } else if ty.is_signed() {
        Type::I32
    } else {
        Type::U32
    }
}

fn restored(ir: &mut Builder, kept: Operand, ty: Type) -> Operand {
    if ty == Type::Bool { ir.by(crate::ir::BinaryOp::Ne, kept, 0) } else { ir.cast(kept, ty) }
}

/// This thread's row-major position in a block of these `threads`.
fn rank(ir: &mut Builder, threads: [usize; 3]) -> Operand {
    (0..3).filter(|&axis| threads[axis] > 1).fold(Operand::size(0), |outer, axis| {
        let own = ir.op(Type::U64, Op::Coordinate { which: Coordinate::Thread, axis });
        ir.offset(own, outer, Operand::size(threads[axis]))
    })
}

/// Reserves so many bytes at the end of the workspace, aligned to a cache line, and gives their
/// offset.
fn reserve(workspace_bytes: &mut usize, bytes: usize) -> usize {
    let offset = workspace_bytes.next_multiple_of(64);
    *workspace_bytes = offset + bytes;
    offset
}
