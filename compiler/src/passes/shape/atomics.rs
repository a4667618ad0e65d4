//! Makes a compare-exchange loop of each atomic operation that a device lacks.
//!
//! ```text
//!                                loop @0 (%2 = load param0[%0] volatile) {
//! atomic.add param0[%0], %1  =>    %3 = atomic.compare_swap param0[%0], %2, add %2, %1
//!                                  if %3 != %2 { jump @0 %3 }
//! ```

use crate::{
    Target,
    ir::{Access, AtomicOp, BinaryOp, Build, Builder, LoopKind, MathFn, Op, Operand, Sharing},
    types::Type,
};

/// A sum with a term this large involves no subnormal.
const LEAST_SAFE_TERM: f64 = 1e-29;

/// The old value, unless the device can do the operation as it is.
pub(super) fn atomic(
    ir: &mut Builder,
    target: Target,
    op: AtomicOp,
    access: Access,
    value: Operand,
) -> Option<Operand> {
    let (ty, features) = (value.ty(), target.features);
    let is_native = match (op, ty) {
        (AtomicOp::Add, Type::F32) => features.atomic_add_f32,
        (AtomicOp::Add, Type::F64) => features.atomic_add_f64,
        (AtomicOp::Add | AtomicOp::Swap | AtomicOp::CompareSwap, _) => true,
        _ => ty.bits() < 64 || features.all_atomics64,
    };
    if !is_native {
        return Some(retrying(ir, op, access, value));
    }
    (ty == Type::F32 && target.quirks.flushes_atomic_sums).then(|| {
        let size = ir.op(ty, Op::Math { function: MathFn::Abs, arguments: [value][..].into() });
        let is_tiny = ir.binary(BinaryOp::Lt, size, Operand::float(ty, LEAST_SAFE_TERM));
        let native = &mut |ir: &mut Builder| {
            vec![ir.op(ty, Op::Atomic { op, access, expected: None, value })]
        };
        ir.if_else(is_tiny, &[ty], &mut |ir| vec![retrying(ir, op, access, value)], native)[0]
    })
}

/// It compares bits, so that a NaN ends the loop.
fn retrying(ir: &mut Builder, op: AtomicOp, access: Access, value: Operand) -> Operand {
    let (ty, bits) = (value.ty(), value.ty().unsigned());
    let (first, done) =
        (ir.load(bits, Access { sharing: Sharing::Volatile, ..access }), ir.open_block());
    let (again, params) = ir.open_loop(vec![first], LoopKind::default());
    let (expected, old) = (params[0], ir.reinterpret(params[0], ty));
    let new = match op {
        AtomicOp::Add => ir.binary(BinaryOp::Add, old, value),
        AtomicOp::And => ir.binary(BinaryOp::And, old, value),
        AtomicOp::Or => ir.binary(BinaryOp::Or, old, value),
        AtomicOp::Xor => ir.binary(BinaryOp::Xor, old, value),
        AtomicOp::Min | AtomicOp::Max => {
            let wins = ir.binary(
                if op == AtomicOp::Min { BinaryOp::Lt } else { BinaryOp::Gt },
                value,
                old,
            );
            ir.select(wins, value, old)
        }
        AtomicOp::Swap | AtomicOp::CompareSwap => unreachable!("every device has these"),
    };
    let value = ir.reinterpret(new, bits);
    let seen = ir.op(
        bits,
        Op::Atomic { op: AtomicOp::CompareSwap, access, expected: Some(expected), value },
    );
    let has_lost = ir.binary(BinaryOp::Ne, seen, expected);
    ir.when(has_lost, &mut |ir| ir.jump(again, vec![seen]));
    ir.jump(done, vec![old]);
    ir.close_loop();
    ir.close_block(&[ty])[0]
}
