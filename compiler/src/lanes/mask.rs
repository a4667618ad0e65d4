//! A `bool` for each lane.

use super::{Gang, Parts, part};
use crate::{
    machine::{Class, Condition, Op, Value},
    types::Type,
};

#[derive(Clone, PartialEq)]
pub(super) struct Mask {
    pub parts: Parts,
    /// `U32` or `U64`, the width of the lanes that it is laid out for.
    pub ty: Type,
    /// The parts hold the opposite of the mask. Most instructions can use that as it is, which
    /// saves a `Not`.
    pub is_negated: bool,
    /// All lanes are the same, so a single part stands for all.
    pub is_uniform: bool,
}

impl Mask {
    pub fn negated(self) -> Self {
        Self { is_negated: !self.is_negated, ..self }
    }
}

/// The type of a mask that goes with lanes of `ty`.
pub(super) fn mask_type(ty: Type) -> Type {
    if ty.bits() == 64 { Type::U64 } else { Type::U32 }
}

impl Gang<'_> {
    pub(super) fn varying_mask(&self, parts: &[Value]) -> Mask {
        Mask { parts: parts.into(), ty: self.body.mask_type, is_negated: false, is_uniform: false }
    }

    pub(super) fn no_lanes(&mut self) -> Mask {
        let ty = self.body.mask_type;
        Mask {
            parts: [self.code.op(Op::NoLanes, ty, &[])][..].into(),
            ty,
            is_negated: false,
            is_uniform: true,
        }
    }

    /// Turns an integer register of 0 or 1 into a mask of no lanes or of all.
    pub(super) fn spread_flag(&mut self, flag: Value, ty: Type) -> Mask {
        let zero = self.code.integer(0);
        let ones = self.code.op(Op::Sub, Type::U64, &[zero, flag]);
        let mut mask = self.code.op(Op::Splat, ty, &[ones]);
        if self.code.machine.mask_class() == Class::Mask {
            mask = self.code.by(Op::Compare(Condition::Lt), ty.signed(), mask, 0);
        }
        Mask { parts: [mask][..].into(), ty, is_negated: false, is_uniform: true }
    }

    /// The same mask, for lanes of this type.
    pub(super) fn resized(&mut self, mask: &Mask, lanes: Type) -> Mask {
        let (ty, parts) = (mask_type(lanes), &mask.parts);
        let count = if mask.is_uniform { 1 } else { self.parts(ty) };
        let part = |number: usize| match ty {
            _ if ty == mask.ty => parts[number],
            Type::U64 => {
                let op = Op::Widen { from: Type::I32, is_upper: number % 2 == 1 };
                self.code.op(op, ty, &[parts[number / 2]])
            }
            _ => self.code.op(
                Op::Unzip { is_odd: false },
                ty,
                &[2 * number, 2 * number + 1].map(|at| part(parts, at)),
            ),
        };
        Mask { parts: (0..count).map(part).collect(), ty, ..*mask }
    }

    /// The registers of a mask for lanes of this type, with any negation carried out and a uniform
    /// part repeated.
    pub(super) fn mask_parts(&mut self, mask: &Mask, lanes: Type) -> Parts {
        let Mask { parts, ty, is_negated, .. } = self.resized(mask, lanes);
        let parts = (0..self.parts(ty)).map(|number| part(&parts, number));
        parts.map(|own| if is_negated { self.code.op(Op::Not, ty, &[own]) } else { own }).collect()
    }

    /// Combines two masks by `And`, `Or` or `Xor`, without carrying out their negations.
    pub(super) fn logic(&mut self, op: Op, a: &Mask, b: &Mask) -> Mask {
        let ty = match (a.is_uniform, b.is_uniform) {
            (true, _) => b.ty,
            _ if b.is_uniform || a.ty == b.ty => a.ty,
            _ => self.body.mask_type,
        };
        let [a, b] = [a, b].map(|own| self.resized(own, ty));
        let (op, is_negated, [first, second]) = match (op, a.is_negated, b.is_negated) {
            (Op::Xor, first, second) => (op, first != second, [&a, &b]),
            (_, false, false) => (op, false, [&a, &b]),
            (_, true, true) => (if op == Op::And { Op::Or } else { Op::And }, true, [&a, &b]),
            // `a | !b` is `!(!a & b)`.
            (_, is_first, _) => (
                Op::AndNot,
                op == Op::Or,
                if is_first == (op == Op::And) { [&a, &b] } else { [&b, &a] },
            ),
        };
        let count = first.parts.len().max(second.parts.len());
        let parts = (0..count)
            .map(|at| self.code.op(op, ty, &[part(&first.parts, at), part(&second.parts, at)]));
        Mask { parts: parts.collect(), ty, is_negated, is_uniform: a.is_uniform && b.is_uniform }
    }

    /// The lanes of `mask` that are active.
    pub(super) fn among_active(&mut self, mask: &Mask) -> Mask {
        self.active.clone().map_or(mask.clone(), |active| self.logic(Op::And, &active, mask))
    }

    pub(super) fn active_mask(&mut self) -> Mask {
        self.active.clone().unwrap_or_else(|| self.no_lanes().negated())
    }

    /// Whether any lane is set, in an integer register.
    pub(super) fn any(&mut self, mask: &Mask) -> Value {
        let op = if mask.is_negated { Op::And } else { Op::Or };
        let both = |code: &mut super::Assembly, a, b| code.op(op, mask.ty, &[a, b]);
        let mut all =
            mask.parts[1..].iter().fold(mask.parts[0], |all, &own| both(self.code, all, own));
        if self.code.machine.is_scalar {
            let first = self.code.op(Op::MaskBits, mask.ty, &[all]);
            let first = self.code.by(Op::And, Type::U32, first, 1);
            return if mask.is_negated { self.code.not(first) } else { first };
        }
        if mask.is_negated && !self.code.machine.has(Op::AnyLane, mask.ty, self.code.class(all)) {
            let lanes = self.code.machine.vector_bytes() / mask.ty.bytes();
            let bits = self.code.op(Op::MaskBits, mask.ty, &[all]);
            return self.code.by(Op::Compare(Condition::Ne), Type::U64, bits, (1 << lanes) - 1);
        }
        if mask.is_negated {
            all = self.code.op(Op::Not, mask.ty, &[all]);
        }
        let lanes = self.code.op(Op::AnyLane, mask.ty, &[all]);
        self.code.by(Op::Compare(Condition::Ne), Type::U64, lanes, 0)
    }

    pub(super) fn none(&mut self, mask: &Mask) -> Value {
        let any = self.any(mask);
        self.code.not(any)
    }

    /// A bit for each active lane.
    pub(super) fn active_bits(&mut self) -> Value {
        let Some(active) = self.active.clone() else {
            return self.code.integer(u64::MAX >> (64 - self.lanes()));
        };
        let (parts, none) = (self.mask_parts(&active, active.ty), self.code.integer(0));
        let each = self.lanes() / parts.len();
        parts.into_iter().enumerate().fold(none, |all, (number, own)| {
            let bits = self.code.op(Op::MaskBits, active.ty, &[own]);
            let bits = self.code.by(Op::Shl, Type::U64, bits, (number * each) as u64);
            self.code.op(Op::Or, Type::U64, &[all, bits])
        })
    }

    pub(super) fn blend(
        &mut self,
        ty: Type,
        mask: &Mask,
        then: &[Value],
        otherwise: &[Value],
    ) -> Parts {
        let mask = self.resized(mask, ty);
        let [then, otherwise] = if mask.is_negated { [otherwise, then] } else { [then, otherwise] };
        let chosen = |at| self.code.select(ty, part(&mask.parts, at), then[at], otherwise[at]);
        (0..then.len()).map(chosen).collect()
    }
}
