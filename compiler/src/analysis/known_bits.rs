//! The low bits that each integer always has. They show which accesses a GPU can join into vectors.

use super::Definitions;
use crate::{
    dense::DenseMap,
    ir::{BinaryOp, Kernel, KnownBits, Op, Operand, Stmt, Temp},
};

/// If the analysis has not settled after this many rounds, it gives up and knows nothing.
const MAX_ROUNDS: usize = 16;

impl KnownBits {
    fn exactly(value: u32) -> Self {
        Self::new(Self::MOST, value)
    }

    fn parts(self) -> (u32, u32) {
        (self.count.into(), self.value.into())
    }

    fn zeros(self) -> u32 {
        self.value.trailing_zeros().min(self.count.into())
    }

    /// The bits that are known of a value which may be either of the two.
    fn or(self, other: Self) -> Self {
        let agreed = (self.value ^ other.value).trailing_zeros();
        Self::new(agreed.min(self.count.min(other.count).into()), self.value.into())
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).into(), (self.value + other.value).into())
    }

    fn times(self, other: Self) -> Self {
        let ((count, value), (other_count, other_value)) = (self.parts(), other.parts());
        Self::new((count + other.zeros()).min(other_count + self.zeros()), value * other_value)
    }
}

#[derive(Default)]
pub struct LowBits(DenseMap<Temp, KnownBits>);

impl LowBits {
    /// A loop's parameter starts with the bits of its first round, and loses those that a later
    /// round lacks.
    pub fn of(kernel: &Kernel) -> Self {
        let (definitions, mut all) = (Definitions::of(kernel), Self::default());
        for _ in 0..MAX_ROUNDS {
            let mut is_settled = true;
            all.visit(&kernel.body, &definitions, &mut is_settled);
            if is_settled {
                return all;
            }
        }
        Self::default()
    }

    pub fn get(&self, operand: Operand) -> KnownBits {
        self.seen(operand).unwrap_or(KnownBits::NONE)
    }

    fn seen(&self, operand: Operand) -> Option<KnownBits> {
        match operand {
            Operand::Temp(temp) => self.0.get(temp).copied(),
            Operand::Constant(value) => Some(KnownBits::exactly(value.bits as u32)),
        }
    }

    fn visit(&mut self, body: &[Stmt], definitions: &Definitions, is_settled: &mut bool) {
        for stmt in body {
            if let Stmt::Loop(own) = stmt {
                own.params.iter().for_each(|&param| self.join(param, definitions, is_settled));
            }
            self.visit(stmt.body(), definitions, is_settled);
            match stmt {
                Stmt::Let { result, op } => _ = self.0.insert(*result, self.result(op)),
                _ => stmt.results().iter().for_each(|&own| self.join(own, definitions, is_settled)),
            }
        }
    }

    fn join(&mut self, temp: Temp, definitions: &Definitions, is_settled: &mut bool) {
        let seen = definitions.incoming(temp).iter().filter_map(|&value| self.seen(value));
        let bits = seen.reduce(KnownBits::or).unwrap_or(KnownBits::NONE);
        *is_settled &= self.0.insert(temp, bits) == Some(bits);
    }

    fn result(&self, op: &Op) -> KnownBits {
        match *op {
            Op::Cast { value } if !value.ty().is_float() => self.get(value),
            Op::Select { then, otherwise, .. } => self.get(then).or(self.get(otherwise)),
            Op::Binary { op, left, right } | Op::NoWrap { op, left, right } => {
                let (a, b) = (self.get(left), self.get(right));
                match (op, right.known()) {
                    (BinaryOp::Add, _) => a.plus(b),
                    (BinaryOp::Sub, _) => a.plus(b.times(KnownBits::exactly(u32::MAX))),
                    (BinaryOp::Mul, _) => a.times(b),
                    (BinaryOp::Shl, Some(count @ 0..8)) => a.times(KnownBits::exactly(1 << count)),
                    _ => KnownBits::NONE,
                }
            }
            _ => KnownBits::NONE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_bits_hold_for_all_their_integers() {
        let classes =
            |value| (0..=KnownBits::MOST).map(move |count| (value, KnownBits::new(count, value)));
        let holds = |bits: KnownBits, value| KnownBits::new(bits.count.into(), value) == bits;
        for (a, first) in (0..32).flat_map(classes) {
            for (b, second) in (0..32).flat_map(classes) {
                assert!(holds(first.plus(second), a + b) && holds(first.times(second), a * b));
                assert!(holds(first.or(second), a) && holds(first.or(second), b));
            }
        }
    }
}
