//! A `bool` or an enum as the integer that memory holds, and back.
//!
//! A load makes a valid value of any bits, as `src/kernel/patterns.rs` does on the host. So what a
//! kernel stores is valid even if it comes from unwritten shared memory or from a race.

use super::{
    Flow, Lowering,
    value::{Head, HeadId, Place, Value},
};
use crate::{
    ir::{BinaryOp, Build, Operand},
    types::{Adt, Shape, Type},
};
use std::ops::Range;

/// Up to this many variants are told apart by comparisons, which later tests of the tag can fold
/// away.
const MAX_COMPARED: usize = 4;

/// Whether there are many cases, with consecutive heads and consecutive numbers. Then a tag and a
/// number differ by a constant.
fn is_a_run(cases: &[(HeadId, i128)]) -> bool {
    cases.len() > MAX_COMPARED
        && cases.windows(2).all(|two| two[0].0.0 + 1 == two[1].0.0 && two[0].1 + 1 == two[1].1)
}

impl Lowering {
    /// The heads of all variants of an enum without fields. They are made together, so that a tag
    /// and a discriminant differ by a constant.
    pub(super) fn variant_heads(&mut self, adt: &'static Adt) -> Range<u32> {
        let known = self.heads.len();
        let first = self.head_id(Head::Variant(adt, 0)).0;
        if self.heads.len() > known {
            (1..adt.variants.len()).for_each(|at| _ = self.head_id(Head::Variant(adt, at)));
        }
        first..first + adt.variants.len() as u32
    }

    /// The number, `bool` or enum that stored `bits` stand for. An enum of size 0 has no bits.
    pub(super) fn stored_value(&mut self, shape: &Shape, bits: Option<Operand>) -> Value {
        let bits = bits.unwrap_or(Operand::size(0));
        match *shape {
            Shape::Bool => self.ir.by(BinaryOp::Ne, bits, 0).into(),
            Shape::Enum(adt) => {
                let numbers = adt.variants.iter().map(|variant| variant.discriminant);
                let cases = Vec::from_iter(self.variant_heads(adt).map(HeadId).zip(numbers));
                let tag = self.tag_of_number(bits, &cases);
                Value::Choice(tag, cases.iter().map(|case| (case.0, Value::unit())).collect())
            }
            _ => bits.into(),
        }
    }

    /// The scalar that stands for a value in memory. `None` unless it is a number, a `bool` or an
    /// enum without fields.
    pub(super) fn stored_bits(&mut self, value: &Value) -> Flow<Option<Operand>> {
        match value {
            Value::Scalar(flag) if flag.ty() == Type::Bool => {
                Ok(Some(self.ir.cast(*flag, Type::U8)))
            }
            Value::Scalar(number) => Ok(Some(*number)),
            _ => {
                let Some(ty) = self.stored_enum(value).and_then(Adt::stored_type) else {
                    return Ok(None);
                };
                let discriminant = |adt: &Adt, at: usize| adt.variants[at].discriminant;
                self.variant_number(&Place::Value(value.clone()), ty, discriminant).map(Some)
            }
        }
    }

    /// The type of a value that is an enum.
    pub(super) fn stored_enum(&self, value: &Value) -> Option<&'static Adt> {
        let Value::Choice(_, cases) = value else { return None };
        if let Head::Variant(adt, _) = self.head(cases.first()?.0) { Some(adt) } else { None }
    }

    /// The tag of the case that has this unsigned `number`, or of the first if none has.
    pub(super) fn tag_of_number(&mut self, number: Operand, cases: &[(HeadId, i128)]) -> Operand {
        let (ty, (first, least)) = (number.ty(), cases[0]);
        if is_a_run(cases) {
            let position = self.ir.binary(BinaryOp::Sub, number, Operand::integer(ty, least));
            let is_known = self.ir.by(BinaryOp::Le, position, cases.len() - 1);
            let position = self.ir.select(is_known, position, Operand::integer(ty, 0));
            let position = self.ir.cast(position, Type::U32);
            return self.ir.binary(BinaryOp::Add, position, first.tag());
        }
        cases[1..].iter().fold(first.tag(), |other, &(head, own)| {
            let is_this = self.ir.binary(BinaryOp::Eq, number, Operand::integer(ty, own));
            self.ir.select(is_this, head.tag(), other)
        })
    }

    /// The number of the case that has this `tag`, as a `ty`. `None` if there is no case.
    pub(super) fn number_of_tag(
        &mut self,
        tag: Operand,
        cases: &[(HeadId, i128)],
        ty: Type,
    ) -> Option<Operand> {
        let (&(first, least), others) = cases.split_first()?;
        let least = Operand::integer(ty, least);
        if is_a_run(cases) {
            let position = self.ir.binary(BinaryOp::Sub, tag, first.tag());
            let position = self.ir.cast(position, ty);
            return Some(self.ir.binary(BinaryOp::Add, position, least));
        }
        Some(others.iter().fold(least, |other, &(head, own)| {
            let is_this = self.ir.binary(BinaryOp::Eq, tag, head.tag());
            self.ir.select(is_this, Operand::integer(ty, own), other)
        }))
    }
}
