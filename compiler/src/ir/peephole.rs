//! Operations that have a simpler or a standard form, given how their operands are computed.
//!
//! In the standard form a constant is on the right, and integers are compared only by `lt` and
//! `eq`. So equal values look alike, and an analysis has few shapes to know.

use super::{BinaryOp, Build, Builder, Op, Operand, UnaryOp};
use crate::types::Type;

/// How deep a tree of selects may be for a comparison to go into its leaves.
const SELECT_DEPTH: usize = 3;

impl Builder {
    pub(super) fn peephole(&mut self, ty: Type, op: &Op) -> Option<Operand> {
        match *op {
            Op::Unary { op: UnaryOp::Not, value } => self.negated(value),
            Op::Binary { op: BinaryOp::Div, left, right } if ty.is_float() => {
                exact_reciprocal(right).map(|factor| self.binary(BinaryOp::Mul, left, factor))
            }
            Op::Binary { left, .. } if left.ty().is_float() => None,
            Op::Binary { op, left, right } => {
                self.standard(op, left, right).or_else(|| self.combined(op, left, right))
            }
            Op::Overflows { op: op @ (BinaryOp::Add | BinaryOp::Mul), left, right } => {
                (order(right) < order(left)).then(|| self.overflows(op, right, left))
            }
            Op::Cast { value } => self.cast_once(value, ty),
            Op::Reinterpret { value } => match *self.definition(value)? {
                Op::Reinterpret { value } => Some(self.reinterpret(value, ty)),
                _ => None,
            },
            Op::Select { condition, then, otherwise } => self.choice(condition, then, otherwise),
            _ => None,
        }
    }

    fn negated(&self, value: Operand) -> Option<Operand> {
        match *self.definition(value)? {
            Op::Unary { op: UnaryOp::Not, value } => Some(value),
            _ => None,
        }
    }

    fn standard(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
        use BinaryOp::*;
        let opposite = match op {
            Add | Mul | And | Or | Xor | Eq if order(right) < order(left) => {
                return Some(self.binary(op, right, left));
            }
            Gt => return Some(self.binary(Lt, right, left)),
            Eq if right == Operand::flag(true) => return Some(left),
            Eq if right == Operand::flag(false) => left,
            Ne => self.binary(Eq, left, right),
            Le => self.binary(Lt, right, left),
            Ge => self.binary(Lt, left, right),
            _ => return None,
        };
        Some(self.not(opposite))
    }

    fn combined(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
        use BinaryOp::*;
        if op.is_comparison()
            && let Some(leaves) = self.compared_leaves(op, left, right)
        {
            return Some(leaves);
        }
        match (op, self.definition(left)?) {
            (Eq, &Op::Binary { op: Add, left: value, right: constant })
                if constant.known().is_some() && right.known().is_some() =>
            {
                let moved = self.binary(Sub, right, constant);
                Some(self.binary(Eq, value, moved))
            }
            (Add | Mul, &Op::Binary { op: inner, left: value, right: constant })
                if inner == op && constant.known().is_some() && right.known().is_some() =>
            {
                let both = self.binary(op, constant, right);
                Some(self.binary(op, value, both))
            }
            (Sub, &Op::Binary { op: Add, left: a, right: b }) if a == right || b == right => {
                Some(if a == right { b } else { a })
            }
            _ => None,
        }
    }

    /// Compares a constant with each of the constants that a select chooses from. A test of an
    /// enum's tag so becomes the condition under which that variant was made.
    fn compared_leaves(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Option<Operand> {
        let (tree, is_left) = if right.known().is_some() { (left, true) } else { (right, false) };
        let &Op::Select { condition, then, otherwise } = self.definition(tree)? else {
            return None;
        };
        if !self.chooses_constant(tree, SELECT_DEPTH) || !is_left && left.known().is_none() {
            return None;
        }
        let [then, otherwise] = [then, otherwise].map(|leaf| match is_left {
            true => self.binary(op, leaf, right),
            false => self.binary(op, left, leaf),
        });
        Some(self.select(condition, then, otherwise))
    }

    fn chooses_constant(&self, value: Operand, depth: usize) -> bool {
        match self.definition(value) {
            Some(&Op::Select { then, otherwise, .. }) if depth > 0 => {
                [then, otherwise].into_iter().all(|leaf| self.chooses_constant(leaf, depth - 1))
            }
            _ => value.known().is_some(),
        }
    }

    /// One cast for two, if the first keeps the value or all the bits that the second does.
    fn cast_once(&mut self, middle: Operand, to: Type) -> Option<Operand> {
        let &Op::Cast { value } = self.definition(middle)? else { return None };
        let (from, through) = (value.ty(), middle.ty());
        if from.is_float() || through.is_float() || through == Type::Bool || to == Type::Bool {
            return None;
        }
        let keeps_bits = !to.is_float() && to.bits() <= through.bits();
        (keeps_bits || through.holds(from)).then(|| self.cast(value, to))
    }

    fn choice(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Option<Operand> {
        if let Some(opposite) = self.negated(condition) {
            return Some(self.select(opposite, otherwise, then));
        }
        if then.ty() != Type::Bool {
            return None;
        }
        let (op, is_negated, other) = match (then.known(), otherwise.known()) {
            (Some(1), _) => (BinaryOp::Or, false, otherwise),
            (Some(_), _) => (BinaryOp::And, true, otherwise),
            (_, Some(0)) => (BinaryOp::And, false, then),
            (_, Some(_)) => (BinaryOp::Or, true, then),
            _ => return None,
        };
        let condition = if is_negated { self.not(condition) } else { condition };
        Some(self.binary(op, condition, other))
    }
}

/// Where an operand stands, if it may stand on either side.
fn order(operand: Operand) -> u32 {
    operand.temp().map_or(u32::MAX, |temp| temp.id)
}

/// The reciprocal of a constant power of two, by which a product rounds as the quotient does.
fn exact_reciprocal(divisor: Operand) -> Option<Operand> {
    let Operand::Constant(divisor) = divisor else { return None };
    let (value, fraction) = (divisor.float(), (1 << (f64::MANTISSA_DIGITS - 1)) - 1);
    let is_modest = (1e-30..1e30).contains(&value.abs());
    (is_modest && value.to_bits() & fraction == 0).then(|| Operand::float(divisor.ty, 1.0 / value))
}
