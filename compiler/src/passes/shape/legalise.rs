//! Replaces each operation that a device lacks, or gets wrong, by some that it has.
//!
//! ```text
//!                                %1 = select (%0 is in range), %0, 0.0
//! %3: i32 = cast %0       =>     %2: i32 = truncate %1
//!                                %3 = select (%0 is too high), 2147483647, select ..
//! ```

use super::{
    atomics::atomic,
    scalar_loops::{keep_array_updates_scalar, keep_sums_scalar},
};
use crate::{
    Target,
    ir::{
        Access, AtomicOp, BinaryOp, Build, Builder, Kernel, MathFn, Native, Op, Operand, Origin,
        Sharing, Space, Stmt, UnaryOp, Vote, rewrite_each,
    },
    types::Type,
};

struct Legaliser {
    target: Target,
    /// The threads of a block along the driver's axes, if the code may rely on them.
    block: Option<[usize; 3]>,
    /// The offset in the workspace of the counter for counting barriers, once one needs it.
    count: Option<usize>,
    /// The offset of the memory through which lanes shuffle, likewise.
    lanes: Option<usize>,
}

pub fn legalise(kernel: &Kernel, target: Target, block: Option<[usize; 3]>) -> Kernel {
    let block = block.map(|block| target.arrange(block, block));
    let mut legaliser = Legaliser { target, block, count: None, lanes: None };
    let mut legal = rewrite_each(kernel, &mut |to, stmt| match stmt {
        Stmt::Let { result, .. } => {
            let Stmt::Let { op, .. } = to.mapped(stmt) else { return false };
            let value = legaliser.replace(to, result.ty, &op);
            value.map(|value| to.bind(*result, value)).is_some()
        }
        Stmt::WarpBarrier { .. } => target.warp_size == 1,
        _ => false,
    });
    if target.quirks.vectorises_array_updates {
        keep_array_updates_scalar(&mut legal.body);
    }
    if target.quirks.reorders_sums {
        keep_sums_scalar(&mut legal.body);
    }
    legal
}

impl Legaliser {
    fn replace(&mut self, ir: &mut Builder, ty: Type, op: &Op) -> Option<Operand> {
        let Target { warp_size, features, quirks, .. } = self.target;
        match *op {
            Op::Cast { value } if value.ty().is_float() && !ty.is_float() => {
                Some(saturated(ir, value, ty))
            }
            Op::Unary { .. } | Op::Binary { .. } | Op::Cast { .. } if ty.bits() == 16 => {
                quirks.widens_16_bit_negation.then(|| by_way_of_32_bits(ir, ty, op))?
            }
            Op::Math { function: function @ (MathFn::Min | MathFn::Max), ref arguments } => {
                (!features.orders_zeros).then(|| with_ordered_zeros(ir, function, arguments))?
            }
            Op::Math { function, ref arguments } if quirks.casts_math_arguments => {
                guarded(ir, function, arguments)
            }
            Op::Native { which: Native::Threads, axis } => {
                self.block.map(|block| Operand::integer(ty, block[axis] as i128))
            }
            Op::Load { access } if quirks.repeats_loads && access.sharing == Sharing::Racy => {
                Some(ir.load(ty, Access { sharing: Sharing::Volatile, ..access }))
            }
            Op::Atomic { op, access, value, .. } => atomic(ir, self.target, op, access, value),
            Op::Shuffle { value, .. } if warp_size == 1 => Some(value),
            // A constant lane makes this a broadcast, which the driver does quickly at any size of
            // warp.
            Op::Shuffle { value, lane: lane @ Operand::Temp(_), origin } => {
                self.shuffle_in_memory(ir, value, lane, origin)
            }
            Op::Vote { vote: Vote::SameByte, .. } if warp_size == 1 => Some(Operand::size(1)),
            Op::Vote { value, .. } if warp_size == 1 => Some(ir.cast(value, ty)),
            Op::BarrierCount { holds, .. } if !features.counting_barrier => {
                Some(self.count(ir, holds))
            }
            _ => None,
        }
    }

    fn shuffle_in_memory(
        &mut self,
        ir: &mut Builder,
        value: Operand,
        lane: Operand,
        origin: Origin,
    ) -> Option<Operand> {
        let (bytes, size) = (self.target.shuffle_bytes(self.block?)?, self.target.warp_size);
        let start = Operand::size(*self.lanes.get_or_insert_with(|| ir.workspace(bytes)));
        let own = ir.rank(Native::Thread, Native::Threads);
        // Keep the lane within the warp. A thread that is only being taken along by `phases` may
        // name any.
        let (first, lane) =
            (ir.by(BinaryOp::And, own, !(size - 1)), ir.by(BinaryOp::And, lane, size - 1));
        let [own, other] = [own, ir.binary(BinaryOp::Or, first, lane)].map(|rank| {
            let rank = ir.cast(rank, Type::U64);
            Access::new(Space::Workspace, ir.offset(start, rank, Operand::size(4)), Sharing::Racy)
        });
        ir.push(Stmt::Store { access: own, value });
        ir.push(Stmt::WarpBarrier { origin });
        let moved = ir.load(Type::U32, other);
        ir.push(Stmt::WarpBarrier { origin });
        Some(moved)
    }

    fn count(&mut self, ir: &mut Builder, holds: Operand) -> Operand {
        let offset = Operand::size(*self.count.get_or_insert_with(|| ir.workspace(4)));
        let access = Access::new(Space::Workspace, offset, Sharing::Volatile);
        let thread = ir.rank(Native::Thread, Native::Threads);
        let is_first = ir.by(BinaryOp::Eq, thread, 0);
        // A thread may still be reading the last count.
        ir.barrier();
        ir.when(is_first, &mut |ir| {
            ir.push(Stmt::Store { access, value: Operand::zero(Type::U32) })
        });
        ir.barrier();
        ir.when(holds, &mut |ir| {
            let value = Operand::integer(Type::U32, 1);
            ir.op(Type::U32, Op::Atomic { op: AtomicOp::Add, access, expected: None, value });
        });
        ir.barrier();
        let count = ir.load(Type::U32, access);
        ir.cast(count, Type::U64)
    }
}

/// A cast from a float as Rust does it: it saturates, and gives 0 for NaN. The limits that it
/// compares with are 0 or powers of two, and so are exact as floats.
pub fn saturated(ir: &mut Builder, value: Operand, ty: Type) -> Operand {
    let (least, greatest) = ty.limits();
    let [low, high] = [least, greatest + 1].map(|limit| Operand::float(value.ty(), limit as f64));
    let (is_above_low, is_below_high) =
        (ir.binary(BinaryOp::Gt, value, low), ir.binary(BinaryOp::Lt, value, high));
    let is_inside = ir.and(is_above_low, is_below_high);
    let inside = ir.select(is_inside, value, Operand::zero(value.ty()));
    let whole = ir.op(ty, Op::Truncate { value: inside });
    let is_low =
        if least == 0 { Operand::flag(false) } else { ir.binary(BinaryOp::Le, value, low) };
    let (is_high, raised) = (
        ir.binary(BinaryOp::Ge, value, high),
        ir.select(is_low, Operand::integer(ty, least), whole),
    );
    ir.select(is_high, Operand::integer(ty, greatest), raised)
}

/// A minimum or maximum that takes -0 to be less than +0. Equal operands can differ only in that
/// sign, so `or` or `and` of their bits chooses between them.
fn with_ordered_zeros(
    ir: &mut Builder,
    function: MathFn,
    arguments: &[Operand],
) -> Option<Operand> {
    let is_no_zero = |own: &Operand| matches!(own, Operand::Constant(own) if own.float() != 0.0);
    let &[a, b] = arguments else { return None };
    if arguments.iter().any(is_no_zero) {
        return None;
    }
    let (ty, op) = (a.ty(), if function == MathFn::Min { BinaryOp::Or } else { BinaryOp::And });
    let [left, right] = [a, b].map(|own| ir.reinterpret(own, ty.unsigned()));
    let (bits, is_tie) = (ir.binary(op, left, right), ir.binary(BinaryOp::Eq, a, b));
    let tied = ir.reinterpret(bits, ty);
    let other = ir.op(ty, Op::Math { function, arguments: arguments.into() });
    Some(ir.select(is_tie, tied, other))
}

/// Computes a 16-bit result as a `u32` that the device's compiler cannot narrow.
fn by_way_of_32_bits(ir: &mut Builder, ty: Type, op: &Op) -> Option<Operand> {
    use BinaryOp::{Add, Mul, Sub};
    let (op, left, right) = match *op {
        Op::Unary { op: UnaryOp::Neg, value } => (Sub, Operand::zero(ty), value),
        Op::Binary { op: op @ (Add | Sub | Mul), left, right } => (op, left, right),
        Op::Cast { value } if value.ty().bits() > 16 => (Add, value, Operand::zero(ty)),
        _ => return None,
    };
    let (left, right) = (ir.cast(left, Type::U32), ir.cast(right, Type::U32));
    let wide = ir.binary(op, left, right);
    let hidden = ir.unary(UnaryOp::Opaque, wide);
    Some(ir.cast(hidden, ty))
}

/// Guards a function of one argument, so that it is not called where the argument is its own
/// result. That is a NaN, or for rounding a number too large to have a fraction.
fn guarded(ir: &mut Builder, function: MathFn, arguments: &[Operand]) -> Option<Operand> {
    let &[value] = arguments else { return None };
    let ty = value.ty();
    let call =
        |ir: &mut Builder, function| ir.op(ty, Op::Math { function, arguments: arguments.into() });
    let is_needed = match function {
        MathFn::Abs | MathFn::Sqrt => return None,
        MathFn::RoundTiesEven => {
            let digits = if ty == Type::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
            let size = call(ir, MathFn::Abs);
            ir.binary(BinaryOp::Lt, size, Operand::float(ty, (1_u64 << (digits - 1)) as f64))
        }
        _ => ir.binary(BinaryOp::Eq, value, value),
    };
    Some(ir.if_else(is_needed, &[ty], &mut |ir| vec![call(ir, function)], &mut |_| vec![value])[0])
}
