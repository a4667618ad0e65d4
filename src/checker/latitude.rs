//! Whether a launch has only one right result. If the manual allows several, as with `fast_math`, a
//! difference from the second run proves nothing.

use super::polls::polls;
use crate::compiler::{
    Program,
    dense::DenseSet,
    intrinsic::MathFn,
    ir::{AtomicOp, Kernel, Op, Stmt, UnaryOp, walk},
    types::{Parameter, Scalar, Type},
};

/// Whether the result is unique, as far as the kernel's code shows. [`doubts`] covers the cases
/// that depend on run-time values.
pub(super) fn is_fixed(program: &Program) -> bool {
    let is_open = |stmt: &Stmt| match stmt {
        Stmt::Let { op: Op::Math { function, .. }, .. } => !function.is_exact(),
        Stmt::Let { op, .. } => {
            matches!(op, Op::WarpSize | Op::WarpIndex | Op::Shuffle { .. } | Op::Vote { .. })
        }
        _ => matches!(stmt, Stmt::WarpBarrier { .. } | Stmt::Fence { .. }),
    };
    let (kernel, mut params) = (program.kernel(), program.signature.params.iter());
    let has_atomics =
        kernel.contains(&|stmt| matches!(stmt, Stmt::Let { op: Op::Atomic { .. }, .. }));
    !(program.fast_math
        || program.choices.may_change_values()
        || !program.has_uniform_barriers
        || params.any(|param| matches!(param.kind, Parameter::Image(..)))
        || kernel.contains(&is_open)
        || has_atomics && (depends_on_order(kernel) || has_polls(kernel)))
}

fn has_polls(kernel: &Kernel) -> bool {
    let polls = polls(kernel);
    kernel.contains(&|stmt| stmt.results().iter().any(|&own| polls.contains(own)))
}

/// Whether the order of the kernel's atomics shows.
pub(super) fn depends_on_order(kernel: &Kernel) -> bool {
    let (mut used, mut updates) = (DenseSet::default(), Vec::new());
    walk(&kernel.body, &mut |stmt| {
        stmt.operands().iter().filter_map(|own| own.temp()).for_each(|temp| _ = used.insert(temp));
        if let Stmt::Let { op: Op::Atomic { op, access, .. }, .. } = *stmt
            && !updates.contains(&(access.space, op))
        {
            updates.push((access.space, op));
        }
    });
    kernel.contains(&|stmt| {
        let Stmt::Let { result, op: Op::Atomic { op, access, .. } } = stmt else { return false };
        used.contains(*result)
            || result.ty.is_float()
            || matches!(op, AtomicOp::Swap | AtomicOp::CompareSwap)
            || updates.iter().any(|(space, other)| *space == access.space && other != op)
    })
}

/// Takes the type and the bits of an operation's first and last operand.
pub(super) type Doubt = fn(Type, [u64; 2]) -> bool;

/// A test of whether `op` has several right results for given operands. It has if it exposes the
/// bits of a NaN, or chooses between two zeros, which a `const fn` leaves to std.
pub(super) fn doubts(op: &Op) -> Option<Doubt> {
    fn has_nan(ty: Type, operands: [u64; 2]) -> bool {
        operands.iter().any(|&bits| Scalar::new(ty, bits).float().is_nan())
    }
    match op {
        Op::Reinterpret { value } if value.ty().is_float() => Some(has_nan),
        Op::Unary { op: UnaryOp::ToHalf, .. } | Op::Math { function: MathFn::CopySign, .. } => {
            Some(has_nan)
        }
        Op::Math { function: MathFn::Min | MathFn::Max, .. } => Some(|ty, operands| {
            let [a, b] = operands.map(|bits| Scalar::new(ty, bits));
            has_nan(ty, operands) || a != b && a.float() == b.float()
        }),
        _ => None,
    }
}
