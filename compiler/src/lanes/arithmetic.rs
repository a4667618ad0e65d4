//! Operations on numbers and `bool`s.

use super::{
    Gang, Held, Parts,
    gang::lane_type,
    mask::{Mask, mask_type},
    sum::Sum,
};
use crate::{
    ir::{self, BinaryOp, MathFn, Operand, Temp, UnaryOp},
    machine::{Assembly, Class, Condition, Op, Rounding, Value},
    types::Type,
};

/// The type in which to do arithmetic on `value`, whose own type is `ty`. Registers have no
/// arithmetic for narrow types, so it may be wider.
pub(super) fn working_type(code: &Assembly, ty: Type, value: Value) -> Type {
    match code.class(value) {
        Class::Integer if ty == Type::U32 => ty,
        Class::Integer if ty.is_signed() => Type::I64,
        Class::Integer => Type::U64,
        _ => lane_type(ty),
    }
}

/// Wraps the result of arithmetic in the [`working_type`] back into the range of `ty`.
pub(super) fn wrapped(code: &mut Assembly, ty: Type, value: Value) -> Value {
    match code.class(value) {
        Class::Integer if ty != Type::U32 => code.op(Op::Extend, ty, &[value]),
        _ if ty.bits() >= 32 => value,
        _ if !ty.is_signed() => code.by(Op::And, Type::U32, value, ty.limits().1 as u64),
        _ => {
            let raised = code.by(Op::Shl, Type::I32, value, (32 - ty.bits()).into());
            code.by(Op::Shr, Type::I32, raised, (32 - ty.bits()).into())
        }
    }
}

impl Gang<'_> {
    /// The registers of a number: an integer one if all lanes share the result, and otherwise vectors.
    pub(super) fn operand(&mut self, operand: Operand) -> Parts {
        match self.is_uniform && !operand.ty().is_float() {
            true => [self.register(operand)][..].into(),
            false => self.vectors(operand),
        }
    }

    pub(super) fn result(&self, parts: Parts) -> Held {
        if self.code.class(parts[0]) == Class::Integer {
            self.in_register(parts[0])
        } else {
            Held::Vectors(parts)
        }
    }

    /// Computes each register of a result from those of the operands.
    pub(super) fn each_part(
        &mut self,
        operands: &[Operand],
        compute: &dyn Fn(&mut Assembly, &[Value]) -> Value,
    ) -> Held {
        let operands = Vec::from_iter(operands.iter().map(|&own| self.operand(own)));
        let each = |at: usize| Parts::from_iter(operands.iter().map(|own| own[at]));
        let parts = (0..operands[0].len()).map(|at| compute(self.code, &each(at))).collect();
        self.result(parts)
    }

    pub(super) fn arithmetic(&mut self, result: Temp, op: &ir::Op) -> Held {
        let ty = result.ty;
        match *op {
            ir::Op::Unary { op, value } => self.unary(op, value, result),
            ir::Op::Binary { op: BinaryOp::Rem, .. } if ty.is_float() => self.interpreted(ty, op),
            ir::Op::Binary { op, left, right } => self.binary(op, left, right, result, false),
            ir::Op::NoWrap { op, left, right } => self.binary(op, left, right, result, true),
            ir::Op::Cast { value } | ir::Op::Truncate { value } => self.cast(value, result),
            ir::Op::Reinterpret { value } if self.is_uniform => {
                let (op, operand) =
                    (if ty.is_float() { Op::Splat } else { Op::First }, self.operand(value));
                let parts = self.map(op, ty, &[&operand]);
                self.result(parts)
            }
            ir::Op::Reinterpret { value } => Held::Vectors(self.vectors(value)),
            ir::Op::Select { condition, then, otherwise } => {
                self.select(condition, then, otherwise)
            }
            ir::Op::Math { function, ref arguments } => {
                self.math(function, arguments).unwrap_or_else(|| self.interpreted(ty, op))
            }
            _ => unreachable!("{op:?} is gone before code is generated"),
        }
    }

    fn unary(&mut self, op: UnaryOp, value: Operand, result: Temp) -> Held {
        let ty = value.ty();
        match op {
            UnaryOp::Opaque => self.held(value),
            UnaryOp::Not if ty == Type::Bool => match self.held(value) {
                Held::Mask(mask) => Held::Mask(mask.negated()),
                _ => self.each_part(&[value], &|code, own| code.not(own[0])),
            },
            UnaryOp::Not => {
                self.binary(BinaryOp::Xor, value, Operand::integer(ty, -1), result, false)
            }
            UnaryOp::Neg if ty.is_float() => self.each_part(&[value], &|code, own| {
                code.by(Op::Xor, ty, own[0], 1 << (ty.bits() - 1))
            }),
            UnaryOp::Neg => self.binary(BinaryOp::Sub, Operand::zero(ty), value, result, false),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros => {
                let op = if op == UnaryOp::CountOnes { Op::CountOnes } else { Op::LeadingZeros };
                match self.each_part(&[value], &|code, own| code.op(op, ty, own)) {
                    Held::Vectors(parts) if ty.bits() == 64 => {
                        Held::Vectors(self.narrowed(&parts, Op::Unzip { is_odd: false }, Type::U32))
                    }
                    count => count,
                }
            }
            UnaryOp::FromHalf => {
                let bits = self.vectors(value);
                Held::Vectors(self.map(Op::FromHalf, Type::F32, &[&bits]))
            }
            UnaryOp::ToHalf => {
                let floats = self.vectors(value);
                let bits = self.map(Op::ToHalf, Type::U32, &[&floats]);
                let bits =
                    if self.is_uniform { self.map(Op::First, Type::U32, &[&bits]) } else { bits };
                self.result(bits)
            }
        }
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        result: Temp,
        fits: bool,
    ) -> Held {
        use BinaryOp::*;
        let ty = left.ty();
        if ty == Type::Bool {
            return self.on_flags(op, left, right);
        }
        if op.is_comparison() {
            return self.compare(op, left, right);
        }
        if let Some(sum) = self.symbolic(op, left, right, result, fits) {
            return Held::Sum(sum);
        }
        let machine = match op {
            Div | Rem if !ty.is_float() => return self.divide(op, left, right),
            Shl | Shr => return self.shift(op, left, right),
            Add => Op::Add,
            Sub => Op::Sub,
            Mul => Op::Mul,
            MulHigh => Op::MulHigh,
            And => Op::And,
            Or => Op::Or,
            Xor => Op::Xor,
            _ => Op::Div,
        };
        let factor = right.known().filter(|&by| op == Mul && by > 0 && by.count_ones() == 1);
        self.each_part(&[left, right], &|code, own| {
            let working = working_type(code, ty, own[0]);
            let value = match factor {
                Some(by) => code.by(Op::Shl, working, own[0], by.ilog2().into()),
                None => code.op(machine, working, own),
            };
            if fits || matches!(op, And | Or | Xor) { value } else { wrapped(code, ty, value) }
        })
    }

    /// The result as a [`Sum`], which takes no instruction yet. That suits a linear value, and a
    /// 64-bit one that may turn out to be an address. `fits` says that the operation cannot wrap.
    fn symbolic(
        &mut self,
        op: BinaryOp,
        left: Operand,
        right: Operand,
        result: Temp,
        fits: bool,
    ) -> Option<Sum> {
        let (ty, shapes) = (result.ty, &self.body.shapes);
        let are_uniform = shapes.is_uniform(left) && shapes.is_uniform(right);
        let varying = [left, right].iter().filter(|&&own| !shapes.get(own).is_linear()).count();
        let is_possible = match ty.bits() {
            _ if ty.is_float() => false,
            64 => varying < 2,
            _ => shapes.get(result.into()).is_linear() && (fits || !are_uniform),
        };
        if !is_possible {
            return None;
        }
        let [by_left, by] = [left, right].map(|own| own.known().map(|own| own as i64));
        let sum = match (op, by_left, by) {
            (BinaryOp::Add | BinaryOp::Sub, ..) => {
                let (left, right) = (self.sum(left), self.sum(right));
                left.plus(self.code, right.times(if op == BinaryOp::Add { 1 } else { -1 }))
            }
            (BinaryOp::Mul, _, Some(by)) => self.sum(left).times(by),
            (BinaryOp::Mul, Some(by), _) => self.sum(right).times(by),
            (BinaryOp::Shl, _, Some(by)) => {
                self.sum(left).times(1 << (by & i64::from(ty.bits() - 1)))
            }
            _ => return None,
        };
        if self.is_uniform && !are_uniform {
            let value = sum.register(self.code);
            let value = self.code.op(Op::Extend, ty, &[value]);
            return Some(Sum::of(self.code, value));
        }
        Some(sum)
    }

    fn shift(&mut self, op: BinaryOp, value: Operand, count: Operand) -> Held {
        let (ty, last_bit) = (value.ty(), u64::from(value.ty().bits() - 1));
        let values = self.operand(value);
        let counts = match count.known() {
            Some(count) => {
                Parts::from_elem(self.code.integer(count as u64 & last_bit), values.len())
            }
            None if self.body.shapes.is_uniform(count) => {
                let count = self.register(count);
                let count = self.code.by(Op::And, Type::U32, count, last_bit);
                let count = if self.is_uniform {
                    count
                } else {
                    self.code.op(Op::Splat, lane_type(ty), &[count])
                };
                Parts::from_elem(count, values.len())
            }
            None => {
                let counts = self.resized_integer(count, lane_type(ty));
                counts
                    .into_iter()
                    .map(|own| self.code.by(Op::And, lane_type(ty), own, last_bit))
                    .collect()
            }
        };
        let working = working_type(self.code, ty, values[0]);
        let mut parts = self.map(
            if op == BinaryOp::Shl { Op::Shl } else { Op::Shr },
            working,
            &[&values, &counts],
        );
        if op == BinaryOp::Shl {
            parts.iter_mut().for_each(|own| *own = wrapped(self.code, ty, *own));
        }
        self.result(parts)
    }

    fn on_flags(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Held {
        use BinaryOp::*;
        let masks = [left, right]
            .map(|own| if let Held::Mask(mask) = self.held(own) { Some(mask.ty) } else { None });
        let logic = match op {
            And | Lt | Gt => Op::And,
            Or | Le | Ge => Op::Or,
            _ => Op::Xor,
        };
        let negations = [matches!(op, Lt | Le | Eq), matches!(op, Gt | Ge)];
        if self.is_uniform && masks.contains(&None) {
            return self.each_part(&[left, right], &|code, own| {
                let flags =
                    [0, 1].map(|at| if negations[at] { code.not(own[at]) } else { own[at] });
                code.op(logic, Type::U64, &flags)
            });
        }
        let ty = masks[0].or(masks[1]).unwrap_or(self.body.mask_type);
        let [a, b] = [(left, negations[0]), (right, negations[1])].map(|(own, negates)| {
            let mask = self.mask(own, ty);
            if negates { mask.negated() } else { mask }
        });
        Held::Mask(self.logic(logic, &a, &b))
    }

    fn compare(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Held {
        use Condition::*;
        let ty = left.ty();
        let condition = [Eq, Ne, Lt, Le, Gt, Ge][op as usize - BinaryOp::Eq as usize];
        if self.is_uniform && !ty.is_float() {
            let wide = if ty.is_signed() { Type::I64 } else { Type::U64 };
            return self.each_part(&[left, right], &|code, own| {
                code.op(Op::Compare(condition), wide, own)
            });
        }
        let (condition, is_negated) = match condition {
            Ne | Le | Ge if !ty.is_float() => (condition.negated(), true),
            _ => (condition, false),
        };
        let (condition, left, right) = if matches!(condition, Gt | Ge) {
            (condition.swapped(), right, left)
        } else {
            (condition, left, right)
        };
        let mask = self.below_bound(condition, left, right).unwrap_or_else(|| {
            let ([a, b], lanes) = (
                [left, right].map(|own| self.vectors(own)),
                if ty.bits() < 32 { Type::I32 } else { ty },
            );
            let parts = self.map(Op::Compare(condition), lanes, &[&a, &b]);
            Mask { parts, ty: mask_type(ty), is_negated: false, is_uniform: self.is_uniform }
        });
        Held::Mask(if is_negated { mask.negated() } else { mask })
    }

    /// A shortcut for the bounds check of a `u32` index that was loaded from memory. It compares in
    /// 32 bits with the `u64` bound that all lanes share, so that the indices need not be widened.
    fn below_bound(&mut self, condition: Condition, left: Operand, bound: Operand) -> Option<Mask> {
        let Some(&ir::Op::Cast { value }) = self.definitions.op(left) else { return None };
        if (condition, value.ty(), bound.ty()) != (Condition::Lt, Type::U32, Type::U64)
            || !self.body.shapes.is_uniform(bound)
        {
            return None;
        }
        let (values, bound) = (self.vectors(value), self.register(bound));
        let bounds = self.spread(&Sum::of(self.code, bound), Type::U32);
        let parts = self.map(Op::Compare(Condition::Lt), Type::U32, &[&values, &bounds]);
        let is_huge = self.code.by(Op::Compare(Condition::Gt), Type::U64, bound, u32::MAX.into());
        let is_huge = self.spread_flag(is_huge, Type::U32);
        Some(self.logic(Op::Or, &Mask { parts, is_uniform: false, ..is_huge.clone() }, &is_huge))
    }

    fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Held {
        let ty = then.ty();
        if self.is_uniform && !ty.is_float() {
            return self.each_part(&[condition, then, otherwise], &|code, own| {
                code.select(ty, own[0], own[1], own[2])
            });
        }
        if let Some(&ir::Op::Binary { op: BinaryOp::Lt, left, right }) =
            self.definitions.op(condition).filter(|_| ty != Type::Bool)
        {
            let extreme = [(Op::Min, [left, right]), (Op::Max, [right, left])]
                .into_iter()
                .find(|own| own.1 == [then, otherwise]);
            if let Some((op, operands)) = extreme {
                return self.each_part(&operands, &|code, own| code.op(op, lane_type(ty), own));
            }
        }
        let mask = self.mask(condition, if ty == Type::Bool { self.body.mask_type } else { ty });
        if ty == Type::Bool {
            let [then, otherwise] = [then, otherwise].map(|own| self.mask(own, mask.ty));
            let (then, otherwise) = (
                self.logic(Op::And, &mask, &then),
                self.logic(Op::And, &mask.negated(), &otherwise),
            );
            return Held::Mask(self.logic(Op::Or, &then, &otherwise));
        }
        let [then, otherwise] = [then, otherwise].map(|own| self.vectors(own));
        Held::Vectors(self.blend(lane_type(ty), &mask, &then, &otherwise))
    }

    /// Computes a math function with instructions. `None` means that it needs a call instead.
    fn math(&mut self, function: MathFn, arguments: &[Operand]) -> Option<Held> {
        let (ty, sign) = (arguments[0].ty(), 1_u64 << (arguments[0].ty().bits() - 1));
        let with_sign_of = |code: &mut Assembly, size: Value, signed: Value| {
            let sign = code.by(Op::And, ty, signed, sign);
            code.op(Op::Or, ty, &[size, sign])
        };
        let op = match function {
            MathFn::MulAdd => Op::MulAdd,
            MathFn::Sqrt => Op::Sqrt,
            MathFn::Floor => Op::Round(Rounding::Down),
            MathFn::Ceil => Op::Round(Rounding::Up),
            MathFn::Trunc => Op::Round(Rounding::ToZero),
            MathFn::RoundTiesEven => Op::Round(Rounding::Even),
            MathFn::Min => return Some(self.extreme(Op::Min, arguments)),
            MathFn::Max => return Some(self.extreme(Op::Max, arguments)),
            MathFn::Abs => {
                return Some(
                    self.each_part(arguments, &|code, own| code.by(Op::And, ty, own[0], !sign)),
                );
            }
            MathFn::CopySign => {
                return Some(self.each_part(arguments, &|code, own| {
                    let size = code.by(Op::And, ty, own[0], !sign);
                    with_sign_of(code, size, own[1])
                }));
            }
            // Add slightly less than 0.5. Exactly 0.5 would round the largest number below 0.5 up
            // to 1.
            MathFn::Round => {
                let nearly_half =
                    if ty == Type::F32 { 0.5_f32.next_down().into() } else { 0.5_f64.next_down() };
                return Some(self.each_part(arguments, &|code, own| {
                    let half = code.float(ty, nearly_half);
                    let half = with_sign_of(code, half, own[0]);
                    let moved = code.op(Op::Add, ty, &[own[0], half]);
                    code.op(Op::Round(Rounding::ToZero), ty, &[moved])
                }));
            }
            _ => return None,
        };
        Some(self.each_part(arguments, &|code, own| code.op(op, ty, own)))
    }

    /// `min` or `max` of floats. The machine's instruction gives its second operand for a NaN and
    /// for two zeros, so those cases are mended afterwards, unless a constant operand rules them
    /// out.
    fn extreme(&mut self, op: Op, arguments: &[Operand]) -> Held {
        let ty = arguments[0].ty();
        let is_plain = |operand: Operand| {
            let Operand::Constant(own) = operand else { return false };
            !own.float().is_nan()
                && (own.float() != 0.0 || own.float().is_sign_negative() == (op == Op::Min))
        };
        let [a, b] = if is_plain(arguments[0]) {
            [arguments[1], arguments[0]]
        } else {
            [arguments[0], arguments[1]]
        };
        self.each_part(&[a, b], &|code, own| {
            let first = code.op(op, ty, own);
            if is_plain(b) {
                return first;
            }
            let [is_tie, is_nan] = [(Condition::Eq, own[0]), (Condition::Ne, own[1])]
                .map(|(test, with)| code.op(Op::Compare(test), ty, &[with, own[1]]));
            let tied = code.op(if op == Op::Min { Op::Or } else { Op::And }, ty, own);
            let ordered = code.select(ty, is_tie, tied, first);
            code.select(ty, is_nan, own[0], ordered)
        })
    }
}
