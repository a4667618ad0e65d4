//! The low bits that each integer always has. They show which accesses a GPU can join into vectors.

use crate::compiler::{
    Program,
    dense::DenseMap,
    ir::{BinaryOp, Op, Operand, Stmt, Temp, walk},
};

/// Enough to tell a place within the widest vector.
const BITS: u32 = 4;
/// Nothing is claimed about a kernel that has not settled by then.
const MAX_ROUNDS: usize = 16;

/// The integers that leave `value` when divided by two to the power of `bits`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Residue {
    pub bits: u32,
    pub value: u32,
}

impl Residue {
    const ANY: Self = Self { bits: 0, value: 0 };

    pub fn new(bits: u32, value: u32) -> Self {
        let bits = bits.min(BITS);
        Self { bits, value: value % (1 << bits) }
    }

    fn zeros(self) -> u32 {
        self.value.trailing_zeros().min(self.bits)
    }

    fn or(self, other: Self) -> Self {
        Self::new(
            self.bits.min(other.bits).min((self.value ^ other.value).trailing_zeros()),
            self.value,
        )
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.bits.min(other.bits), self.value + other.value)
    }

    fn times(self, other: Self) -> Self {
        Self::new(
            (self.bits + other.zeros()).min(other.bits + self.zeros()),
            self.value * other.value,
        )
    }
}

#[derive(Default)]
pub(crate) struct LowBits {
    /// Those that have been assigned.
    temps: DenseMap<Temp, Residue>,
    variables: Vec<Residue>,
}

impl LowBits {
    pub fn of(program: &Program) -> Self {
        // A scalar starts at zero, and the elements of arrays are not followed.
        let start = |is_scalar| if is_scalar { Residue::new(BITS, 0) } else { Residue::ANY };
        let variables = program.variables.iter().map(|variable| start(variable.is_scalar()));
        let mut all = Self { temps: DenseMap::default(), variables: variables.collect() };
        for _ in 0..MAX_ROUNDS {
            let mut is_settled = true;
            walk(&program.body, &mut |stmt| match stmt {
                Stmt::Let(temp, ty, op, operands) if !ty.is_float() => {
                    all.temps.insert(*temp, all.result(*op, operands));
                }
                Stmt::Set(var, _, value) => {
                    let old = all.variables[var.0 as usize];
                    let new = old.or(all.get(*value));
                    (all.variables[var.0 as usize], is_settled) = (new, is_settled && new == old);
                }
                _ => {}
            });
            if is_settled {
                return all;
            }
        }
        Self::default()
    }

    pub fn get(&self, operand: Operand) -> Residue {
        match operand {
            Operand::Temp(temp, _) => self.temps.get(temp).copied(),
            Operand::Constant(_) => operand.known().map(|value| Residue::new(BITS, value as u32)),
        }
        .unwrap_or(Residue::ANY)
    }

    fn result(&self, op: Op, operands: &[Operand]) -> Residue {
        let constant = |value: u32| Residue::new(BITS, value);
        match (op, operands) {
            (Op::Get(var), _) => self.variables[var.0 as usize],
            (Op::Cast, &[a]) => self.get(a),
            (Op::Select, &[_, a, b]) => self.get(a).or(self.get(b)),
            (Op::Binary(BinaryOp::Add), &[a, b]) => self.get(a).plus(self.get(b)),
            (Op::Binary(BinaryOp::Sub), &[a, b]) => {
                self.get(a).plus(self.get(b).times(constant(u32::MAX)))
            }
            (Op::Binary(BinaryOp::Mul), &[a, b]) => self.get(a).times(self.get(b)),
            (Op::Binary(BinaryOp::Shl), &[a, b]) if let Some(count @ 0..8) = b.known() => {
                self.get(a).times(constant(1 << count))
            }
            _ => Residue::ANY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn residues_hold_for_all_their_members() {
        let classes = |value| (0..=BITS).map(move |bits| (value, Residue::new(bits, value)));
        let holds = |residue: Residue, value| Residue::new(residue.bits, value) == residue;
        for (a, first) in (0..32).flat_map(classes) {
            for (b, second) in (0..32).flat_map(classes) {
                assert!(holds(first.plus(second), a + b) && holds(first.times(second), a * b));
                assert!(holds(first.or(second), a) && holds(first.or(second), b));
            }
        }
    }
}
