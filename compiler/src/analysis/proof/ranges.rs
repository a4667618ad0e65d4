//! The values that each integer may have at one point of a kernel, and what a branch adds to that.

use super::{Facts, Prover, interval::Interval};
use crate::{
    abi::header,
    dense::DenseMap,
    ir::{BinaryOp, Coordinate, Op, Operand, Temp, UnaryOp},
    types::{Scalar, Type},
};

/// How many definitions back the consequences of a condition are followed.
const REACH: u32 = 8;
/// How many definitions back a value is computed again, with what has been learnt since.
const REVISION: u32 = 3;
/// Reading this many entries of a table counts as a step.
const ENTRIES_PER_STEP: usize = 16;

/// How many of the latest lessons are searched for a comparison of two integers.
const MEMORY: usize = 64;
/// How many are searched for an operation's overflow check. Few are enough, since the check comes
/// just before the operation.
const RECENT: usize = 8;
/// Beyond any difference of two integers.
const FAR: i128 = 1 << 65;

/// A fact that holds because a branch was taken, or was not.
enum Lesson {
    Narrowed {
        temp: Temp,
        from: Interval,
    },
    /// A branch has compared two integers, so `left - right` is in this range. Their own ranges
    /// cannot show that.
    Ordered {
        left: Operand,
        right: Operand,
        differences: Interval,
    },
    /// This sum, difference or product does not wrap.
    Fits {
        op: BinaryOp,
        operands: [Operand; 2],
    },
}

pub(super) struct Ranges<'a> {
    prover: &'a Prover,
    facts: &'a Facts<'a>,
    ranges: DenseMap<Temp, Interval>,
    trail: Vec<Lesson>,
    /// If set, `a < b` narrows only the range of `a`, and nothing else. `group_checks` relies on
    /// that when it moves checks: whatever is not computed from the checked index is then safe
    /// without the check.
    pub learns_index_only: bool,
    pub steps: usize,
}

impl<'a> Ranges<'a> {
    pub fn new(prover: &'a Prover, facts: &'a Facts<'a>) -> Self {
        let (ranges, trail) = Default::default();
        Self { prover, facts, ranges, trail, learns_index_only: false, steps: 0 }
    }

    pub fn get(&self, operand: Operand) -> Interval {
        let known = match operand {
            Operand::Temp(temp) => self.ranges.get(temp).copied(),
            Operand::Constant(_) => operand.known().map(Interval::point),
        };
        known.unwrap_or(Interval::of(operand.ty()))
    }

    pub fn set(&mut self, temp: Temp, range: Interval) {
        self.ranges.insert(temp, range);
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    /// Forgets what was learnt since `mark`.
    pub fn undo(&mut self, mark: usize) {
        for lesson in self.trail.drain(mark..).rev() {
            if let Lesson::Narrowed { temp, from } = lesson {
                self.ranges.insert(temp, from);
            }
        }
    }

    /// As [`Self::get`], for a value that may have been computed before its operands were tested.
    pub fn revised(&mut self, operand: Operand) -> Interval {
        self.revised_within(operand, REVISION)
    }

    /// As [`Self::revised`], and also applies the earlier comparisons of `operand` with values
    /// whose ranges have narrowed since.
    pub fn reconsidered(&mut self, operand: Operand) -> Interval {
        let range = self.revised(operand);
        self.trail.iter().rev().take(MEMORY).fold(range, |range, lesson| match *lesson {
            Lesson::Ordered { left, right, differences } if left == operand => {
                self.get(right).plus(differences).overlap(range).unwrap_or(range)
            }
            _ => range,
        })
    }

    fn revised_within(&mut self, operand: Operand, depth: u32) -> Interval {
        let old = self.get(operand);
        let op = self.prover.op(operand).filter(|_| depth > 0 && old.single().is_none());
        let new = op.and_then(|op| self.arithmetic(operand.ty(), op, depth - 1));
        new.and_then(|new| new.overlap(old)).unwrap_or(old)
    }

    /// Computes an integer from the present ranges of its operands.
    pub fn define(&mut self, temp: Temp) {
        let range = match self.prover.ops.get(temp) {
            Some(&Op::Select { condition, then, otherwise }) => {
                let arms = [(true, then), (false, otherwise)].map(|(holds, arm)| {
                    let mark = self.mark();
                    let range = self.learn(condition, holds).then(|| self.revised(arm));
                    self.undo(mark);
                    range
                });
                arms.into_iter().flatten().reduce(Interval::hull)
            }
            Some(op) => self.arithmetic(temp.ty, op, 1).or_else(|| self.given(temp.ty, op)),
            None => None,
        };
        self.set(temp, range.unwrap_or(Interval::of(temp.ty)));
    }

    /// The range of an operation's result. `None` means that it may have any value.
    fn arithmetic(&mut self, ty: Type, op: &Op, depth: u32) -> Option<Interval> {
        self.steps += 1;
        match *op {
            Op::Unary { op, value } => self.revised_within(value, depth).unary(op, value.ty()),
            Op::Binary { op, left, right } => {
                let (a, b) = (self.revised_within(left, depth), self.revised_within(right, depth));
                match op.is_comparison() {
                    true => Some(self.difference(left, right, a.minus(b)).compared(op)),
                    false if self.fits(op, left, right) => {
                        self.unwrapped(op, [left, right], [a, b]).overlap(Interval::of(ty))
                    }
                    false
                        if op == BinaryOp::Sub
                            && let Some(known) = self.distance(left, right) =>
                    {
                        Some(known.wrapped(ty))
                    }
                    false => a.binary(op, b, ty),
                }
            }
            Op::Overflows { op, left, right } => {
                let ranges = [left, right].map(|operand| self.revised_within(operand, depth));
                let (exact, all) =
                    (self.unwrapped(op, [left, right], ranges), Interval::of(left.ty()));
                Some(Interval::new(
                    exact.overlap(all).is_none().into(),
                    (!exact.is_within(all)).into(),
                ))
            }
            Op::Cast { value } if ty != Type::Bool => {
                Some(self.revised_within(value, depth).wrapped(ty))
            }
            _ => None,
        }
    }

    /// A sum, difference or product of operands with these ranges, before it wraps.
    fn unwrapped(
        &self,
        op: BinaryOp,
        [left, right]: [Operand; 2],
        [a, b]: [Interval; 2],
    ) -> Interval {
        let plain = a.unwrapped(op, b);
        // If `left` is a compared value plus or minus a constant, its distance is exact only if
        // that step did not wrap.
        let has_wrapped = |own: &Op| match *own {
            Op::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right } => {
                !self.get(left).unwrapped(op, self.get(right)).is_within(Interval::of(left.ty()))
                    && right.known().is_some()
            }
            _ => false,
        };
        let is_exact = op == BinaryOp::Sub && !self.prover.op(left).is_some_and(has_wrapped);
        let known = if is_exact { self.distance(left, right) } else { None };
        known.and_then(|known| known.overlap(plain)).unwrap_or(plain)
    }

    /// Whether a check has shown that `a op b` does not wrap.
    fn fits(&self, op: BinaryOp, a: Operand, b: Operand) -> bool {
        let is_about = |lesson: &Lesson| matches!(*lesson, Lesson::Fits { op: own, operands } if own == op && operands == [a, b]);
        matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)
            && self.trail.iter().rev().take(RECENT).any(is_about)
    }

    /// The range of an operation whose value comes from the launch or from a constant table.
    fn given(&mut self, ty: Type, op: &Op) -> Option<Interval> {
        let Facts { words, known_words, indices, threads, warp_size } = self.facts;
        let below = |end: usize| Interval::new(0, end as i128 - 1);
        let exactly = |value: usize| Interval::point(value as i128);
        let block_len: usize = threads.iter().product();
        Some(match *op {
            Op::Argument { offset } => {
                known_words.binary_search(&(offset / 8)).ok()?;
                let value = Scalar::new(ty, words[offset / 8] >> (offset % 8 * 8)).integer();
                Interval::point(if ty == Type::Bool { (value != 0).into() } else { value })
            }
            Op::Coordinate { which, axis } => match which {
                Coordinate::Index | Coordinate::Block => {
                    Interval::new(indices[axis].start as i128, indices[axis].end as i128 - 1)
                }
                Coordinate::BlocksInGrid => Interval::point(words[header::extent(axis)].into()),
                Coordinate::Thread => below(threads[axis]),
                Coordinate::ThreadsInBlock => exactly(threads[axis]),
            },
            Op::WarpSize => exactly(*warp_size),
            Op::WarpIndex => below(block_len.div_ceil(*warp_size)),
            Op::BarrierCount { .. } => below(block_len + 1),
            Op::Lookup { ref table, index } => {
                let Interval { low, high } = self.get(index).overlap(below(table.0.len()))?;
                self.steps += (high - low) as usize / ENTRIES_PER_STEP;
                let entries = table.0[low as usize..=high as usize].iter();
                let entries = entries.map(|&bits| Interval::point(Scalar::new(ty, bits).integer()));
                entries.reduce(Interval::hull)?
            }
            _ => return None,
        })
    }

    /// Narrows `plain`, the range of `a - b`, when one of the two is a sum with the other as a
    /// term. Tests for overflow have that form.
    fn difference(&self, a: Operand, b: Operand, plain: Interval) -> Interval {
        let excess = |sum: Operand, term: Operand| match *self.prover.op(sum)? {
            Op::Binary { op: BinaryOp::Add, left, right } if left == term || right == term => {
                let fits = self.get(left).plus(self.get(right)).is_within(Interval::of(sum.ty()));
                fits.then(|| self.get(if left == term { right } else { left }))
            }
            _ => None,
        };
        let related = excess(a, b).or_else(|| Some(Interval::point(0).minus(excess(b, a)?)));
        related.and_then(|related| related.overlap(plain)).unwrap_or(plain)
    }

    /// The values of `a - b` before it wraps, if a branch has compared them. `a` may have been moved
    /// by a constant since, as in `len - 1 - k`.
    fn distance(&self, a: Operand, b: Operand) -> Option<Interval> {
        let between = |a: Operand| {
            let known = self.trail.iter().rev().take(MEMORY).find_map(|lesson| match *lesson {
                Lesson::Ordered { left, right, differences } if (left, right) == (a, b) => {
                    Some(differences)
                }
                Lesson::Ordered { left, right, differences } if (left, right) == (b, a) => {
                    Some(Interval::point(0).minus(differences))
                }
                _ => None,
            });
            known?.overlap(self.get(a).minus(self.get(b)))
        };
        between(a).or_else(|| match *self.prover.op(a)? {
            Op::Binary { op: BinaryOp::Add, left, right } => {
                Some(between(left)?.plus(Interval::point(right.known()?)))
            }
            Op::Binary { op: BinaryOp::Sub, left, right } => {
                Some(between(left)?.minus(Interval::point(right.known()?)))
            }
            _ => None,
        })
    }

    /// Learns that `condition` has the value `holds`. Returns false if that is impossible.
    pub fn learn(&mut self, condition: Operand, holds: bool) -> bool {
        let value = Interval::point(holds.into());
        value.is_within(self.revised(condition)) && self.confine(condition, value, REACH).is_some()
    }

    /// Learns that `operand` lies within `bounds`. `None` if it cannot.
    fn confine(&mut self, operand: Operand, bounds: Interval, reach: u32) -> Option<()> {
        let old = self.get(operand);
        let new = old.overlap(bounds)?;
        let Some(temp) = operand.temp().filter(|_| new != old) else { return Some(()) };
        self.trail.push(Lesson::Narrowed { temp, from: old });
        self.set(temp, new);
        let (Some(op), Some(reach)) = (self.prover.op(operand), reach.checked_sub(1)) else {
            return Some(());
        };
        let (is_bool, all) = (temp.ty == Type::Bool, Interval::of(temp.ty));
        match *op {
            Op::Cast { value } if self.get(value).is_within(all) => self.confine(value, new, reach),
            Op::Unary { op: UnaryOp::Not, value } if is_bool => {
                self.confine(value, Interval::point(1).minus(new), reach)
            }
            Op::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), left, right } if is_bool => {
                // A true `and` needs both sides true. A false one needs one side false, which is
                // known only if the other is true. `or` is the reverse.
                let neutral = Interval::point((op == BinaryOp::And).into());
                for (this, other) in [(left, right), (right, left)] {
                    if new == neutral || self.get(other) == neutral {
                        self.confine(this, new, reach)?;
                    }
                }
                Some(())
            }
            Op::Binary { op, left, right } if op.is_comparison() => {
                self.relate(left, op, new.low == 1, right, reach)
            }
            Op::Overflows { op, left, right } if new.high == 0 => self.fit(op, left, right, reach),
            Op::Binary { op: BinaryOp::Add, left, right }
                if self.get(left).plus(self.get(right)).is_within(all) =>
            {
                self.confine(left, new.minus(self.get(right)), reach)?;
                self.confine(right, new.minus(self.get(left)), reach)
            }
            Op::Binary { op: BinaryOp::Sub, left, right }
                if self.get(left).minus(self.get(right)).is_within(all) =>
            {
                self.confine(left, new.plus(self.get(right)), reach)?;
                self.confine(right, self.get(left).minus(new), reach)
            }
            _ => Some(()),
        }
    }

    /// Learns that `a op b` does not wrap.
    fn fit(&mut self, op: BinaryOp, a: Operand, b: Operand, reach: u32) -> Option<()> {
        let all = Interval::of(a.ty());
        if self.get(a).unwrapped(op, self.get(b)).is_within(all) {
            return Some(());
        }
        match op {
            BinaryOp::Add => {
                self.confine(a, all.minus(self.get(b)), reach)?;
                self.confine(b, all.minus(self.get(a)), reach)?;
            }
            BinaryOp::Sub => {
                self.confine(a, all.plus(self.get(b)), reach)?;
                self.confine(b, self.get(a).minus(all), reach)?;
            }
            _ => {
                if let Some(quotients) = all.over(self.get(b)) {
                    self.confine(a, quotients, reach)?;
                }
            }
        }
        self.trail.push(Lesson::Fits { op, operands: [a, b] });
        Some(())
    }

    /// Learns that the comparison `a op b` has the value `holds`.
    fn relate(
        &mut self,
        a: Operand,
        op: BinaryOp,
        holds: bool,
        b: Operand,
        reach: u32,
    ) -> Option<()> {
        let (less, greater) = (Interval::new(-FAR, -1), Interval::new(1, FAR));
        let differences = match (op, holds) {
            (BinaryOp::Lt, true) if self.learns_index_only => {
                return self.confine(a, self.get(b).plus(less), self.casts_behind(a));
            }
            (BinaryOp::Lt, true) => less,
            (BinaryOp::Lt, false) => Interval::new(0, FAR),
            (BinaryOp::Eq, true) => Interval::point(0),
            // An interval has no holes, so `a != b` helps only if it cuts off an end.
            (BinaryOp::Eq, false) => match self.get(a).minus(self.get(b)) {
                Interval { low: 0, .. } => greater,
                Interval { high: 0, .. } => less,
                _ => return Some(()),
            },
            _ => return Some(()),
        };
        self.trail.push(Lesson::Ordered { left: a, right: b, differences });
        self.confine(a, self.get(b).plus(differences), reach)?;
        self.confine(b, self.get(a).minus(differences), reach)
    }

    fn casts_behind(&self, operand: Operand) -> u32 {
        matches!(self.prover.op(operand), Some(Op::Cast { .. })).into()
    }
}
