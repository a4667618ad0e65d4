//! Ranges of integers, and what each operation of the IR makes of them.

use crate::{
    ir::{BinaryOp, UnaryOp},
    types::Type,
};

/// The integers from `low` to `high`, both included. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    /// The values that are safe to compute in an `i32`. `i32::MIN` is left out, since `%` can
    /// overflow on it.
    pub const NARROW: Self = Self::new(-(i32::MAX as i128), i32::MAX as i128);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of(ty: Type) -> Self {
        let (low, high) = ty.limits();
        Self::new(low, high)
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.max(other.low), self.high.min(other.high)))
            .filter(|both| both.low <= both.high)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// Widening: an interval that also covers `next`. An end that has to move jumps far, so that
    /// the analysis of a loop converges in a few rounds.
    pub fn widened(self, next: Self, ty: Type) -> Self {
        const STOPS: [i128; 3] = [0, 1 << 30, Interval::NARROW.high];
        let all = Self::of(ty);
        let beyond = |end: i128| STOPS.into_iter().find(|&stop| stop >= end).unwrap_or(i128::MAX);
        Self::new(
            if next.low < self.low { all.low.max(-beyond(-next.low)) } else { self.low },
            if next.high > self.high { all.high.min(beyond(next.high)) } else { self.high },
        )
    }

    /// What these values become when they wrap into `ty`.
    pub fn wrapped(self, ty: Type) -> Self {
        let all = Self::of(ty);
        if self.is_within(all) {
            return self;
        }
        let turns = |end: i128| end.saturating_sub(all.low) >> ty.bits();
        let shift = turns(self.low) << ty.bits();
        let moved = Self::new(self.low - shift, self.high.saturating_sub(shift));
        if moved.is_within(all) { moved } else { all }
    }

    /// The sums, before they wrap.
    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    /// The differences, before they wrap.
    pub fn minus(self, other: Self) -> Self {
        Self::new(self.low - other.high, self.high - other.low)
    }

    /// The sums, differences or products, before they wrap. A product may saturate, but only far
    /// beyond the range of any type.
    pub fn unwrapped(self, op: BinaryOp, other: Self) -> Self {
        match op {
            BinaryOp::Add => self.plus(other),
            BinaryOp::Sub => self.minus(other),
            _ => self.corners(other, |a, b| Some(a.saturating_mul(b))).expect("all have a product"),
        }
    }

    /// The results of an operation that only rises or only falls in each operand.
    fn corners(self, other: Self, op: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let at = |a, b| op(a, b).map(Self::point);
        let lows = at(self.low, other.low)?.hull(at(self.low, other.high)?);
        Some(lows.hull(at(self.high, other.low)?).hull(at(self.high, other.high)?))
    }

    /// The quotients, if the divisor is positive.
    pub fn over(self, divisor: Self) -> Option<Self> {
        self.corners(divisor, |a, b| (b > 0).then(|| a / b))
    }

    /// The values that the comparison `a op b` can have, given that `self` is the range of `a - b`.
    pub fn compared(self, op: BinaryOp) -> Self {
        let (less, equal, greater) = (self.low < 0, self.low <= 0 && 0 <= self.high, self.high > 0);
        let (may_hold, may_fail) = match op {
            BinaryOp::Eq => (equal, less || greater),
            BinaryOp::Ne => (less || greater, equal),
            BinaryOp::Lt => (less, equal || greater),
            BinaryOp::Le => (less || equal, greater),
            BinaryOp::Gt => (greater, less || equal),
            _ => (equal || greater, less),
        };
        Self::new((!may_fail).into(), may_hold.into())
    }

    /// `ty` is the operand's type. `None` means that the result may have any value.
    pub fn unary(self, op: UnaryOp, ty: Type) -> Option<Self> {
        match op {
            UnaryOp::Not if ty == Type::Bool => Some(Self::point(1).minus(self)),
            UnaryOp::Not => Some(Self::point(-1).minus(self).wrapped(ty)),
            UnaryOp::Neg => Some(Self::point(0).minus(self).wrapped(ty)),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros => Some(Self::new(0, ty.bits().into())),
            _ => None,
        }
    }

    /// `ty` is the first operand's type. `None` means that the result may have any value.
    pub fn binary(self, op: BinaryOp, other: Self, ty: Type) -> Option<Self> {
        use BinaryOp::*;
        let (a, b) = (self, other);
        let (are_natural, singles) = (a.low >= 0 && b.low >= 0, a.single().zip(b.single()));
        let is_count = b.is_within(Self::new(0, i128::from(ty.bits()) - 1));
        let all_bits = || (1 << (128 - a.high.max(b.high).leading_zeros())) - 1;
        let exact = match (op, singles) {
            (Eq | Ne | Lt | Le | Gt | Ge, _) => return Some(a.minus(b).compared(op)),
            (Add, _) => a.plus(b),
            (Sub, _) => a.minus(b),
            (Mul, _) => a.corners(b, i128::checked_mul)?,
            (MulHigh, _) => a.corners(b, |a, b| Some(a.checked_mul(b)? >> 64))?,
            (Div, _) => a.over(b)?,
            (Rem, _) => {
                let any =
                    Self::new(a.low.clamp(1 - b.high.max(1), 0), a.high.min(b.high - 1).max(0));
                match a.over(b)?.single() {
                    Some(times) => {
                        a.minus(b.corners(Self::point(times), i128::checked_mul)?).overlap(any)?
                    }
                    None => any,
                }
            }
            (And, Some((a, b))) => Self::point(a & b),
            (Or, Some((a, b))) => Self::point(a | b),
            (Xor, Some((a, b))) => Self::point(a ^ b),
            (And, _) => Self::new(
                0,
                [a, b].into_iter().filter(|mask| mask.low >= 0).map(|mask| mask.high).min()?,
            ),
            (Or, _) if are_natural => {
                Self::new(a.low.max(b.low), (a.high + b.high).min(all_bits()))
            }
            (Xor, _) if are_natural => Self::new(0, all_bits()),
            (Shl, _) if is_count => a.corners(b, |a, count| a.checked_mul(1 << count))?,
            (Shr, _) if is_count => a.corners(b, |a, count| Some(a >> count))?,
            (Shr, _) => a.hull(Self::point(0)),
            _ => return None,
        };
        Some(exact.wrapped(ty))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Scalar;

    /// A random interval whose ends are near zero or the type's limits, where the special cases
    /// are.
    fn some_interval(random: &mut fastrand::Rng, ty: Type) -> Interval {
        let all = Interval::of(ty);
        let mut end = || {
            let near =
                [0, 0, 0, all.low, all.high, 1 << random.u32(..ty.bits())][random.usize(..6)];
            (near + random.i128(-9..=9)).clamp(all.low, all.high)
        };
        Interval::point(end()).hull(Interval::point(end()))
    }

    fn some_value(random: &mut fastrand::Rng, Interval { low, high }: Interval) -> i128 {
        [low, high, random.i128(low..=high)][random.usize(..3)]
    }

    #[test]
    fn every_result_lies_in_its_interval() {
        use BinaryOp::*;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let ty = [Type::U8, Type::I8, Type::I32, Type::U64, Type::I64][random.usize(..5)];
            let (first, second) = (some_interval(&mut random, ty), some_interval(&mut random, ty));
            let (a, b) = (some_value(&mut random, first), some_value(&mut random, second));
            let count = b as u32 % ty.bits();
            let results = [
                (Add, Some(a + b)),
                (Sub, Some(a - b)),
                (Mul, Some(a.wrapping_mul(b))),
                (MulHigh, Some(a.wrapping_mul(b) >> 64)),
                (Div, a.checked_div(b)),
                (Rem, a.checked_rem(b)),
                (And, Some(a & b)),
                (Or, Some(a | b)),
                (Xor, Some(a ^ b)),
                (Shl, Some(a << count)),
                (Shr, Some(a >> count)),
                (Eq, Some((a == b).into())),
                (Ne, Some((a != b).into())),
                (Lt, Some((a < b).into())),
                (Le, Some((a <= b).into())),
                (Gt, Some((a > b).into())),
                (Ge, Some((a >= b).into())),
            ];
            let holds = |range: Option<Interval>, value: i128| {
                let value = Interval::point(Scalar::new(ty, value as u64).integer());
                range
                    .is_none_or(|range| value.is_within(range) && range.is_within(Interval::of(ty)))
            };
            for (op, result) in results {
                let range = first.binary(op, second, ty);
                assert!(
                    result.is_none_or(|result| holds(range, result)),
                    "{a} {op:?} {b} in {ty}: {range:?}"
                );
            }
            assert!(
                holds(first.unary(UnaryOp::Not, ty), !a)
                    && holds(first.unary(UnaryOp::Neg, ty), -a)
            );
            assert!(first.hull(second).is_within(first.widened(second, ty)));
        }
    }
}
