//! Computes, before a loop, the least and the greatest value that an integer will have in it.

use crate::{
    analysis::{Counter, Definitions, Direction},
    ir::{BinaryOp, Build, Label, Op, Operand, Rewriter, Temp},
    types::Type,
};

/// How many operations may lie between an index and the counters that it follows.
const MAX_DEPTH: usize = 8;

/// The least and greatest value, as `u64`s. They are right only if `is_valid` is true at run time,
/// which means that no value on the way is negative or wraps.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub least: Operand,
    pub greatest: Operand,
    pub is_valid: Operand,
}

pub(super) struct Spans<'d, 'a> {
    pub definitions: &'d Definitions<'a>,
    /// The loop before which the spans are computed.
    pub outer: Label,
    /// The counters that are in range at the statement at hand.
    pub counters: Vec<(Temp, Span)>,
}

fn all(to: &mut Rewriter, conditions: &[Operand]) -> Operand {
    conditions.iter().fold(Operand::flag(true), |all, &condition| to.and(all, condition))
}

impl Spans<'_, '_> {
    pub fn is_fixed(&self, operand: Operand) -> bool {
        self.definitions.is_outside(operand, self.outer)
    }

    /// Adds the span of a counter, which is that of the outer loop or of one inside it. A counter
    /// whose bounds change between the outer loop's rounds is left out.
    pub fn add(&mut self, to: &mut Rewriter, counter: &Counter) {
        use BinaryOp::*;
        let Counter { param, start, bound, step, direction, .. } = *counter;
        let parts =
            [start, bound, step].map(|part| self.is_fixed(part).then(|| self.of(to, part))?);
        let [Some(start), Some(bound), Some(step)] = parts else { return };
        let are_valid = all(to, &[start.is_valid, bound.is_valid, step.is_valid]);
        let (start, bound, step) = (start.least, bound.least, step.least);
        let (least, greatest, runs) = match direction {
            Direction::Below => (start, to.by(Sub, bound, 1), to.binary(Lt, start, bound)),
            Direction::UpTo => (start, bound, to.binary(Le, start, bound)),
            Direction::Above => (to.by(Add, bound, 1), start, to.binary(Lt, bound, start)),
        };
        let mut span = Span { least, greatest, is_valid: all(to, &[are_valid, runs]) };
        if direction != Direction::Above {
            // A step past the last value must not wrap round into the range.
            let room = to.binary(Sub, Operand::integer(Type::U64, param.ty.limits().1), greatest);
            if direction == Direction::UpTo || step.known() != Some(1) {
                let fits = to.binary(Le, step, room);
                span.is_valid = to.and(span.is_valid, fits);
            }
            if step.known().is_some_and(|step| step > 1) {
                let distance = to.binary(Sub, greatest, least);
                let spare = to.binary(Rem, distance, step);
                span.greatest = to.binary(Sub, greatest, spare);
            }
        }
        self.counters.push((param, span));
    }

    /// Whether `operand` is computed only from counters and from values that the loop does not
    /// change.
    pub fn follows_counters(&self, operand: Operand, depth: usize) -> bool {
        let is_followed = |op: &Op| {
            matches!(op, Op::Unary { .. } | Op::Binary { .. } | Op::Cast { .. } | Op::Select { .. })
                && op.operands().iter().all(|&own| self.follows_counters(own, depth + 1))
        };
        self.is_fixed(operand)
            || self.counters.iter().any(|counter| operand == counter.0.into())
            || depth < MAX_DEPTH && self.definitions.op(operand).is_some_and(is_followed)
    }

    pub fn of(&self, to: &mut Rewriter, operand: Operand) -> Option<Span> {
        self.within(to, operand, MAX_DEPTH)
    }

    /// A condition before the loop under which `left op right` never wraps.
    pub fn fits(
        &self,
        to: &mut Rewriter,
        op: BinaryOp,
        [left, right]: [Operand; 2],
    ) -> Option<Operand> {
        let ty = left.ty();
        // A signed difference is often negative, which would send the loop the slow way.
        if op == BinaryOp::Sub && ty.is_signed() {
            return None;
        }
        let (left, right) = (self.of(to, left)?, self.of(to, right)?);
        let span = combine(to, op, left, right, ty)?;
        let fits =
            to.binary(BinaryOp::Le, span.greatest, Operand::integer(Type::U64, ty.limits().1));
        Some(to.and(span.is_valid, fits))
    }

    fn within(&self, to: &mut Rewriter, operand: Operand, depth: usize) -> Option<Span> {
        let ty = operand.ty();
        if ty.is_float() || ty == Type::Bool {
            return None;
        }
        if let Some(counter) = self.counters.iter().find(|counter| operand == counter.0.into()) {
            return Some(counter.1);
        }
        let span = if self.is_fixed(operand) {
            let value = to.get(operand);
            let value = to.cast(value, Type::U64);
            Span { least: value, greatest: value, is_valid: Operand::flag(true) }
        } else {
            let depth = depth.checked_sub(1)?;
            match *self.definitions.op(operand)? {
                Op::Cast { value } => self.within(to, value, depth)?,
                Op::Binary { op, left, right } => {
                    let (left, right) =
                        (self.within(to, left, depth)?, self.within(to, right, depth)?);
                    combine(to, op, left, right, ty)?
                }
                _ => return None,
            }
        };
        // The span is valid only if it fits the type. A negative value fails that too, since it is
        // huge as a `u64`.
        let fits = match ty == Type::U64 || self.is_fixed(operand) && !ty.is_signed() {
            true => Operand::flag(true),
            false => {
                to.binary(BinaryOp::Le, span.greatest, Operand::integer(Type::U64, ty.limits().1))
            }
        };
        let is_valid = to.and(span.is_valid, fits);
        (is_valid.known() != Some(0)).then_some(Span { is_valid, ..span })
    }
}

fn combine(to: &mut Rewriter, op: BinaryOp, a: Span, b: Span, ty: Type) -> Option<Span> {
    use BinaryOp::*;
    let constant = b.least.known().filter(|_| b.least == b.greatest);
    let is_count = constant.is_some_and(|count| count < ty.bits().into());
    let (low, high) = match op {
        Add | Mul => (b.least, b.greatest),
        Sub => (b.greatest, b.least),
        Shl if is_count => {
            let factor = Operand::size(1 << constant?);
            return combine(to, Mul, a, Span { least: factor, greatest: factor, ..b }, ty);
        }
        Shr if is_count => (b.least, b.least),
        Div if constant.is_some_and(|divisor| divisor > 0) => (b.least, b.least),
        _ => return None,
    };
    let (least, greatest) = (to.binary(op, a.least, low), to.binary(op, a.greatest, high));
    let is_exact = match op {
        Add => to.binary(Le, a.greatest, greatest),
        Sub => to.binary(Le, low, a.least),
        Mul => {
            let carried = to.binary(MulHigh, a.greatest, high);
            to.by(Eq, carried, 0)
        }
        _ => Operand::flag(true),
    };
    Some(Span { least, greatest, is_valid: all(to, &[a.is_valid, b.is_valid, is_exact]) })
}
