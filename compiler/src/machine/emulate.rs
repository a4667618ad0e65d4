//! Replaces each operation that the instruction set lacks by some that it has, and drops those that
//! need no instruction.

use super::{Assembly, BLOCK_BYTES, Class, Condition, Op, Rounding, Value};
use crate::{ir::evaluate::Wrap, sorting::sort_by_key, types::Type};
use {Condition::*, Op::*, Type::*};

const LOW_HALF: u64 = u32::MAX as u64;
/// Adding this to a small whole `f64` leaves that number as an integer in the low bits.
const SHIFTER: f64 = (3_u64 << 51) as f64;
const TWO_TO_32: f64 = (1_u64 << 32) as f64;

fn holds(condition: Condition, ty: Type, a: u64, b: u64) -> bool {
    let order = if ty.is_signed() { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) };
    [order.is_eq(), order.is_ne(), order.is_lt(), order.is_le(), order.is_gt(), order.is_ge()]
        [condition as usize]
}

impl Assembly {
    pub(super) fn simplified(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let [a, b] = [0, 1].map(|at| operands.get(at).and_then(|&own| self.known(own)));
        let is_empty = |mask| matches!(self.definition(mask), Some((NoLanes, ..)));
        let bits = match (op, a, b) {
            (Extend, ..) if ty.bits() == 64 => return Some(operands[0]),
            (Extend, Some(a), _) => a,
            (Add, Some(a), Some(b)) => a.wrapping_add(b),
            (Sub, Some(a), Some(b)) => a.wrapping_sub(b),
            (Mul, Some(a), Some(b)) => a.wrapping_mul(b),
            (Compare(condition), Some(a), Some(b)) => holds(condition, ty, a, b).into(),
            (Compare(condition), Some(_), None) => {
                return Some(self.op(
                    Compare(condition.swapped()),
                    ty,
                    &[operands[1], operands[0]],
                ));
            }
            (Add | Sub | Or | Xor | Shl | Shr, _, Some(0)) if ty != U32 => {
                return Some(operands[0]);
            }
            (Mul, _, Some(by)) if by.is_power_of_two() => {
                return Some(self.by(Shl, ty, operands[0], by.ilog2().into()));
            }
            (Splat, Some(a), _) => return Some(self.splat(ty, a)),
            (Select, ..) if operands[2] == Value::UNDEFINED || operands[1] == operands[2] => {
                return Some(operands[1]);
            }
            (Or, ..) if is_empty(operands[0]) => return Some(operands[1]),
            (Or, ..) => return self.rotation(ty, operands[0], operands[1]),
            _ => return None,
        };
        Some(self.integer(if matches!(op, Compare(_)) { bits } else { Wrap::to(ty).apply(bits) }))
    }

    fn rotation(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let shifted = |shift, value| match self.definition(value)? {
            (op, own, &[of, by]) if op == shift && own == ty.unsigned() => {
                Some((of, self.known(by)?))
            }
            _ => None,
        };
        let ((value, left), (same, right)) =
            shifted(Shl, a).zip(shifted(Shr, b)).or(shifted(Shl, b).zip(shifted(Shr, a)))?;
        let is_quick = left % 8 == 0 || self.machine.has(RotateLeft, ty, self.class(value));
        (value == same && left + right == u64::from(ty.bits()) && is_quick)
            .then(|| self.by(RotateLeft, ty.unsigned(), value, left))
    }

    /// Writes an operation on vectors that the machine has no instruction for.
    pub(super) fn emulate(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let sign = 1 << (ty.bits() - 1);
        match (op, operands) {
            (Compare(Lt), &[a, b]) => {
                let [a, b] = [a, b].map(|own| self.by(Xor, ty, own, sign));
                self.op(op, ty.signed(), &[a, b])
            }
            (Min | Max, &[a, b]) => {
                let wins = self.op(Compare(Lt), ty, &if op == Min { [a, b] } else { [b, a] });
                self.select(ty, wins, a, b)
            }
            (Shr, &[value, count]) => {
                let sign = self.splat(ty, sign);
                let [value, sign] = [value, sign].map(|own| self.op(Shr, U64, &[own, count]));
                let flipped = self.op(Xor, ty, &[value, sign]);
                self.op(Sub, ty, &[flipped, sign])
            }
            (RotateLeft, &[value, count]) => {
                let (bytes, by) = (ty.bytes(), self.known(count).unwrap_or(0) as usize / 8);
                let from = |byte: usize| byte - byte % bytes + (byte + bytes - by) % bytes;
                let numbers = self.vector(U8, &|byte| (from(byte) % BLOCK_BYTES) as u64);
                self.op(PermuteBytes, U32, &[value, numbers])
            }
            (Mul, &[a, b]) => {
                let [low, first, second, _] = self.partial_products(a, b);
                let middle = self.op(Add, U64, &[first, second]);
                let middle = self.by(Shl, U64, middle, 32);
                self.op(Add, U64, &[low, middle])
            }
            (MulHigh, &[a, b]) => self.high_product(ty, a, b),
            (CountOnes, &[value]) => self.count_ones(ty, value),
            (LeadingZeros, &[mut value]) => {
                for step in 0..ty.bits().ilog2() {
                    let lower = self.by(Shr, ty, value, 1 << step);
                    value = self.op(Or, ty, &[value, lower]);
                }
                let above = self.by(Xor, ty, value, u64::MAX);
                self.op(CountOnes, ty, &[above])
            }
            (Convert { from }, &[value]) if ty.is_float() => self.float_by_halves(from, ty, value),
            (Convert { from }, &[value]) => self.integer_by_halves(from, value),
            (Unzip { is_odd }, &[a, b]) => {
                let words = ty.bytes() / 4;
                let from =
                    |word: usize| (word / words * 2 + usize::from(is_odd)) * words + word % words;
                let numbers = self.vector(U32, &|word| from(word) as u64);
                self.op(PermuteTwo, U32, &[a, b, numbers])
            }
            // Only a machine whose vectors are a single block lacks this, so shuffling bytes within
            // the block will do.
            (Permute, &[value, numbers]) => {
                let lanes = self.by(And, U32, numbers, 3);
                let firsts = self.by(Mul, U32, lanes, 0x0404_0404);
                let bytes = self.by(Add, U32, firsts, 0x0302_0100);
                self.op(PermuteBytes, U32, &[value, bytes])
            }
            (Not, &[mask]) => self.by(Xor, ty, mask, u64::MAX),
            (AnyLane, &[mask]) => self.op(MaskBits, ty, &[mask]),
            _ => unreachable!("every machine has {op:?} for {ty}"),
        }
    }

    /// The four products of the 32-bit halves of 64-bit lanes: low by low, the two mixed ones, and
    /// high by high.
    fn partial_products(&mut self, a: Value, b: Value) -> [Value; 4] {
        let [high_a, high_b] = [a, b].map(|own| self.by(Shr, U64, own, 32));
        [[a, b], [high_a, b], [a, high_b], [high_a, high_b]]
            .map(|own| self.op(MulHalves, U64, &own))
    }

    fn high_product(&mut self, ty: Type, a: Value, b: Value) -> Value {
        if ty.is_signed() {
            let unsigned = self.op(MulHigh, ty.unsigned(), &[a, b]);
            return [[a, b], [b, a]].into_iter().fold(unsigned, |high, [own, other]| {
                let signs = self.by(Shr, ty, own, (ty.bits() - 1).into());
                let excess = self.op(And, ty, &[signs, other]);
                self.op(Sub, ty, &[high, excess])
            });
        }
        let [low, first, second, high] = self.partial_products(a, b);
        let carry = self.by(Shr, U64, low, 32);
        if ty == U32 {
            let odd = self.by(And, U64, high, !LOW_HALF);
            return self.op(Or, U32, &[carry, odd]);
        }
        let first = self.op(Add, U64, &[first, carry]);
        let kept = self.by(And, U64, first, LOW_HALF);
        let second = self.op(Add, U64, &[second, kept]);
        [first, second].into_iter().fold(high, |high, middle| {
            let carry = self.by(Shr, U64, middle, 32);
            self.op(Add, U64, &[high, carry])
        })
    }

    fn count_ones(&mut self, ty: Type, mut value: Value) -> Value {
        for step in 0..ty.bits().ilog2() {
            let fields = u64::MAX / ((1 << (1 << step)) + 1);
            let upper = self.by(Shr, ty, value, 1 << step);
            let [lower, upper] = [value, upper].map(|own| self.by(And, ty, own, fields));
            value = self.op(Add, ty, &[lower, upper]);
        }
        value
    }

    /// Converts an integer to a float in two halves. Each half is exact as a float, so only their
    /// sum is rounded.
    fn float_by_halves(&mut self, from: Type, ty: Type, value: Value) -> Value {
        let half = from.bits() / 2;
        let halves =
            [self.by(Shr, from, value, half.into()), self.by(And, from, value, (1 << half) - 1)];
        let [high, low] = halves.map(|own| match ty {
            F32 => self.op(Convert { from: I32 }, ty, &[own]),
            _ => {
                let shifted = self.by(Add, U64, own, SHIFTER.to_bits());
                self.by(Sub, ty, shifted, SHIFTER.to_bits())
            }
        });
        let scale = self.float(ty, (1_u64 << half) as f64);
        self.op(MulAdd, ty, &[high, scale, low])
    }

    fn integer_by_halves(&mut self, from: Type, value: Value) -> Value {
        let (bits, half) = (from.unsigned(), from.bits() / 2);
        let size = if from == F32 { TWO_TO_32.sqrt() } else { TWO_TO_32 };
        let [down, up] = [1.0 / size, -size].map(|own| self.float(from, own));
        let whole = self.op(Round(Rounding::ToZero), from, &[value]);
        let high = self.op(Mul, from, &[whole, down]);
        let high = self.op(Round(Rounding::Down), from, &[high]);
        let low = self.op(MulAdd, from, &[high, up, whole]);
        let [high, low] = [high, low].map(|own| match from {
            F32 => self.op(Convert { from }, I32, &[own]),
            _ => {
                let shifted = self.by(Add, from, own, SHIFTER.to_bits());
                self.by(Sub, bits, shifted, SHIFTER.to_bits())
            }
        });
        let high = self.by(Shl, bits, high, half.into());
        self.op(Add, bits, &[high, low])
    }

    /// A shuffle of 32-bit lanes. Lane `n` of the result is lane `from(n)` of `sources`, which are
    /// numbered as one long vector.
    pub fn rearranged(&mut self, sources: &[Value], from: &dyn Fn(usize) -> usize) -> Value {
        let lanes = self.machine.lanes();
        let wanted = Vec::from_iter((0..lanes).map(from));
        let mut used = Vec::from_iter(wanted.iter().map(|own| own / lanes));
        sort_by_key(&mut used, |&own| own);
        used.dedup();
        let within = self.vector(U32, &|lane| (wanted[lane] % lanes) as u64);
        if used.len() > 1 && self.machine.has(PermuteTwo, U32, Class::Vector) {
            return used[1..].iter().fold(sources[used[0]], |so_far, &source| {
                let number = |lane: usize| match wanted[lane] / lanes {
                    own if own == source => lanes + wanted[lane] % lanes,
                    _ if source == used[1] => wanted[lane] % lanes,
                    _ => lane,
                };
                let numbers = self.vector(U32, &|lane| number(lane) as u64);
                self.op(PermuteTwo, U32, &[so_far, sources[source], numbers])
            });
        }
        // If no two wanted lanes have the same position in their vectors, blend the vectors first
        // and shuffle only once.
        let is_apart =
            wanted.iter().all(|a| wanted.iter().all(|b| a == b || a % lanes != b % lanes));
        let blended = used.iter().fold(Value::UNDEFINED, |so_far, &source| {
            let is_taken = |lane: usize| match is_apart {
                true => wanted.contains(&(source * lanes + lane)),
                false => wanted[lane] / lanes == source,
            };
            let mask = self.constant_mask(&is_taken);
            let own = sources[source];
            let own = if is_apart { own } else { self.op(Permute, U32, &[own, within]) };
            self.select(U32, mask, own, so_far)
        });
        if is_apart { self.op(Permute, U32, &[blended, within]) } else { blended }
    }

    /// A constant mask for lanes of 32 bits.
    pub fn constant_mask(&mut self, is_set: &dyn Fn(usize) -> bool) -> Value {
        let mask = self.vector(U32, &|lane| if is_set(lane) { u64::MAX } else { 0 });
        match self.machine.mask_class() {
            Class::Mask => self.by(Compare(Lt), I32, mask, 0),
            _ => mask,
        }
    }

    /// In each block, exchanges rows and columns. There are as many `rows` as a block has lanes.
    pub fn transposed(&mut self, ty: Type, rows: &[Value]) -> Vec<Value> {
        (0..rows.len().ilog2()).fold(rows.to_vec(), |rows, _| {
            let pair = |at: usize| [rows[at / 2], rows[at / 2 + rows.len() / 2]];
            (0..rows.len())
                .map(|at| self.op(Zip { is_upper: at % 2 == 1 }, ty, &pair(at)))
                .collect()
        })
    }
}
