//! Puts threads' own arrays in the workspace, with the same element of all lanes side by side.
//!
//! ```text
//! %1 = get $0[%0]    =>    %1 = load workspace[(%0 * lanes + lane) * 4]
//! ```
//!
//! An array that is the same in all lanes is stored once. One that lives across a barrier is stored
//! for every thread of the block.

use super::{kept_type, rank, reserve, restored};
use crate::{
    analysis::Shapes,
    dense::DenseMap,
    ir::{
        Access, BinaryOp, Build, Builder, Kernel, Op, Operand, Sharing, Space, Stmt, Var,
        rewrite_each,
    },
    types::Type,
};

#[derive(Clone, Copy, PartialEq)]
enum Copies {
    One,
    ForLanes,
    ForThreads,
}

struct Layout<'a> {
    kernel: &'a Kernel,
    shapes: &'a Shapes,
    lanes: usize,
    threads: [usize; 3],
    places: DenseMap<Var, (usize, Copies)>,
    bytes: usize,
}

/// `lanes` is the most lanes of a gang, and `threads` the extent of a block.
pub fn arrays(kernel: &Kernel, shapes: &Shapes, lanes: usize, threads: [usize; 3]) -> Kernel {
    let mut layout = Layout {
        kernel,
        shapes,
        lanes,
        threads,
        places: DenseMap::default(),
        bytes: kernel.workspace_bytes,
    };
    layout.place(&kernel.body);
    let rewritten = rewrite_each(kernel, &mut |to, stmt| {
        let (var, index, value) = match *stmt {
            Stmt::Declare { var } if kernel.variable(var).len != 1 => return true,
            Stmt::Declare { var } => {
                (var, Operand::size(0), Some(Operand::zero(kernel.variable(var).ty)))
            }
            Stmt::Set { var, index, value } => (var, index, Some(value)),
            Stmt::Let { op: Op::Get { var, index }, .. } => (var, index, None),
            _ => return false,
        };
        let (ty, is_linear, index) =
            (kernel.variable(var).ty, shapes.get(index).is_linear(), to.get(index));
        let access = layout.access(to, var, index, is_linear);
        if let Some(value) = value.map(|value| to.get(value)) {
            let value = to.cast(value, kept_type(ty));
            to.push(Stmt::Store { access, value });
        } else {
            let kept = to.load(kept_type(ty), access);
            let value = restored(to, kept, ty);
            to.bind_all(stmt.results(), &[value]);
        }
        true
    });
    Kernel { workspace_bytes: layout.bytes, ..rewritten }
}

impl Layout<'_> {
    /// Gives each array that `body` declares a place in the workspace. Returns whether `body` has a
    /// barrier.
    fn place(&mut self, body: &[Stmt]) -> bool {
        body.iter().rfold(false, |meets_barrier, stmt| {
            if let Stmt::Declare { var } = *stmt {
                let copies = match (meets_barrier, self.shapes.varies(var)) {
                    (true, _) => Copies::ForThreads,
                    (_, true) => Copies::ForLanes,
                    _ => Copies::One,
                };
                // A pass may have copied the declaration. Keep the earlier place, unless this copy
                // needs one for each thread.
                if self.places.get(var).is_none_or(|own| own.1 != copies && meets_barrier) {
                    let array = self.kernel.variable(var);
                    let bytes = array.len * kept_type(array.ty).bytes() * self.pitch(copies);
                    self.places.insert(var, (reserve(&mut self.bytes, bytes), copies));
                }
            }
            self.place(stmt.body()) | stmt.is_barrier() | meets_barrier
        })
    }

    fn pitch(&self, copies: Copies) -> usize {
        match copies {
            Copies::One => 1,
            Copies::ForLanes => self.lanes,
            // An odd number of cache lines spreads an array over the cache's sets.
            Copies::ForThreads => self.threads.iter().product::<usize>().next_multiple_of(16) | 16,
        }
    }

    fn access(&self, ir: &mut Builder, var: Var, index: Operand, is_linear: bool) -> Access {
        let (start, copies) = self.places[var];
        let own = match copies {
            Copies::One => Operand::size(0),
            Copies::ForLanes => ir.op(Type::U64, Op::Lane),
            Copies::ForThreads => rank(ir, self.threads),
        };
        // A gather is quicker with indices of 32 bits.
        let ty = if is_linear { Type::U64 } else { Type::I32 };
        let [own, index] = [own, index].map(|value| ir.cast(value, ty));
        let element = ir.offset(own, index, Operand::integer(ty, self.pitch(copies) as i128));
        let element = ir.cast(element, Type::U64);
        let offset = ir.by(BinaryOp::Mul, element, kept_type(self.kernel.variable(var).ty).bytes());
        Access::new(Space::Workspace, ir.by(BinaryOp::Add, offset, start), Sharing::Private)
    }
}
