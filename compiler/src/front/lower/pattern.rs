//! Matching a place against a pattern.

use super::{
    Flow, Gather, Lowering, Stop,
    join::JoinId,
    value::{Head, Place, Value},
};
use crate::{
    ir::{BinaryOp, Build, Operand},
    syntax::{Bound, Expr, Local, Pat},
    types::{Scalar, Type},
};

/// How a plain name in a pattern binds: by value, or by reference once the pattern has looked
/// through one.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Value,
    Reference,
}

/// Whether `pattern` is the `..` or `name @ ..` of a tuple or slice.
fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest | Pat::Bind(_, _, _, Pat::Rest))
}

impl Lowering {
    /// Binds the variables of a pattern that cannot fail.
    pub(super) fn bind(&mut self, pattern: &'static Pat, place: Place) -> Flow<()> {
        self.matches(pattern, None, place, None)
    }

    /// Binds the variables of `pattern` and checks `guard`, or leaves for `failed`.
    pub(super) fn matches(
        &mut self,
        pattern: &'static Pat,
        guard: Option<&'static Expr>,
        place: Place,
        failed: Option<JoinId>,
    ) -> Flow<()> {
        let Pat::Cases(cases, bound) = pattern else {
            self.destructure(pattern, place, Mode::Value, failed)?;
            return guard.zip(failed).map_or(Ok(()), |(guard, failed)| self.test(guard, failed));
        };
        let values = self.region(|this, matched| {
            for (position, case) in cases.iter().enumerate() {
                this.attempt(|this, next| {
                    let failed = if position + 1 == cases.len() { failed } else { Some(next) };
                    this.matches(case, guard, place.clone(), failed)?;
                    let values = bound.iter().map(|(local, _)| {
                        let place =
                            this.frame().locals.get(*local).cloned().ok_or(Stop::Diverged)?;
                        this.load(&place)
                    });
                    let values = values.gather()?;
                    this.leave(matched, Value::tuple(values))
                })?;
            }
            Err(Stop::Diverged)
        })?;
        let Value::Record(_, values) = values else {
            return Err(self.defect("an or-pattern lost its variables"));
        };
        bound.iter().zip(values.iter()).try_for_each(|(&(local, is_mutable), value)| {
            self.define(local, value.clone(), is_mutable)
        })
    }

    fn define(&mut self, local: Local, value: Value, is_mutable: bool) -> Flow<()> {
        let place = if is_mutable { self.variable(&value)? } else { Place::Value(value) };
        self.frame().locals.insert(local, place);
        Ok(())
    }

    fn destructure(
        &mut self,
        pattern: &'static Pat,
        place: Place,
        mode: Mode,
        failed: Option<JoinId>,
    ) -> Flow<()> {
        self.spend(1)?;
        match pattern {
            Pat::Wild | Pat::Rest => Ok(()),
            Pat::Bind(local, reference, is_mutable, inner) => {
                self.destructure(inner, place.clone(), mode, failed)?;
                // Before edition 2024, `mut x` behind a reference binds by value.
                let value = match (reference, mode) {
                    (Some(is_mutable), _) => self.borrow(&place, *is_mutable)?,
                    (None, Mode::Reference) if !is_mutable => self.borrow(&place, false)?,
                    (None, _) => self.load(&place)?,
                };
                self.define(*local, value, *is_mutable)
            }
            Pat::Place(target) => {
                let (value, target_place) = (self.load(&place)?, self.place(target)?);
                self.store(&target_place, &value)
            }
            Pat::Deref(inner) => {
                let pointee = self.load(&place).and_then(|reference| self.pointee(&reference))?;
                self.destructure(inner, pointee, Mode::Value, failed)
            }
            Pat::Any(cases) | Pat::Cases(cases, _) => self.attempt(|this, matched| {
                let (last, earlier) = cases.split_last().ok_or(Stop::Diverged)?;
                for case in earlier {
                    this.attempt(|this, next| {
                        this.destructure(case, place.clone(), mode, Some(next))?;
                        this.leave(matched, Value::unit())
                    })?;
                }
                this.destructure(last, place, mode, failed)
            }),
            _ => match self.follow(&place)? {
                Some(pointee) => self.destructure(pattern, pointee, Mode::Reference, failed),
                None => self.look_inside(pattern, &place, mode, failed),
            },
        }
    }

    /// Matches a pattern that needs the value itself, with a place that holds no reference.
    fn look_inside(
        &mut self,
        pattern: &'static Pat,
        place: &Place,
        mode: Mode,
        failed: Option<JoinId>,
    ) -> Flow<()> {
        match pattern {
            Pat::Tuple(name, parts) => {
                let record = self.variant(place, name, failed)?;
                let rest = parts.iter().position(is_rest);
                let skipped = if rest.is_some() {
                    self.fields_of(&record).ok_or(Stop::Diverged)?.1 + 1 - parts.len()
                } else {
                    1
                };
                for (position, part) in
                    parts.iter().enumerate().filter(|(position, _)| Some(*position) != rest)
                {
                    let position = if rest.is_some_and(|rest| position > rest) {
                        position + skipped - 1
                    } else {
                        position
                    };
                    let field = self.field(&record, &position.to_string())?;
                    self.destructure(part, field, mode, failed)?;
                }
                Ok(())
            }
            Pat::Struct(name, parts) => {
                let record = self.variant(place, name, failed)?;
                parts.iter().try_for_each(|(name, part)| {
                    self.field(&record, name)
                        .and_then(|field| self.destructure(part, field, mode, failed))
                })
            }
            Pat::Slice(parts) => self.slice_pattern(parts, place, mode, failed),
            Pat::Equal(Bound::Constant(site)) => {
                let constant =
                    self.constant_at(*site).and_then(|constant| self.dereference_all(constant))?;
                self.equals(place, &constant, failed)
            }
            Pat::Equal(bound) => self.within(place, [(Some(bound), BinaryOp::Eq)], failed),
            Pat::Range(low, high, is_inclusive) => self.within(
                place,
                [
                    (*low, BinaryOp::Ge),
                    (*high, if *is_inclusive { BinaryOp::Le } else { BinaryOp::Lt }),
                ],
                failed,
            ),
            _ => Err(self.defect("a pattern is out of place")),
        }
    }

    /// Gives the fields of the variant `name`, and jumps to `failed` if the place holds another.
    /// For a struct it gives the place itself.
    pub(super) fn variant(
        &mut self,
        place: &Place,
        name: &str,
        failed: Option<JoinId>,
    ) -> Flow<Place> {
        let heads = self.heads_of(place);
        let Some(Head::Variant(adt, _)) = heads.first().map(|&id| self.head(id)) else {
            return Ok(place.clone());
        };
        let wanted = self.variant_named(adt, name)?;
        let is_wanted = |&id: &_| matches!(self.head(id), Head::Variant(_, at) if at == wanted);
        let Some(id) = heads.into_iter().find(is_wanted) else {
            return self.require(Operand::flag(false), failed).and(Err(Stop::Diverged));
        };
        let tag = self.tag(place)?;
        let is_this = self.ir.binary(BinaryOp::Eq, tag, id.tag());
        self.require(is_this, failed)?;
        self.payload(place, id)
    }

    fn slice_pattern(
        &mut self,
        parts: &'static [Pat],
        place: &Place,
        mode: Mode,
        failed: Option<JoinId>,
    ) -> Flow<()> {
        let (len, rest) = (self.len(place)?, parts.iter().position(is_rest));
        let fixed = Operand::size(parts.len() - usize::from(rest.is_some()));
        let fits =
            self.ir.binary(if rest.is_some() { BinaryOp::Ge } else { BinaryOp::Eq }, len, fixed);
        self.require(fits, failed)?;
        for (position, pattern) in parts.iter().enumerate() {
            let part = match rest {
                _ if matches!(pattern, Pat::Wild | Pat::Rest) => continue,
                Some(rest) if position == rest => {
                    let (others, is_array) = (
                        self.ir.binary(BinaryOp::Sub, len, fixed),
                        !matches!(place, Place::Run(.., false)),
                    );
                    self.part(place, Operand::size(position), others, is_array)?
                }
                Some(rest) if position > rest => {
                    let index =
                        self.ir.binary(BinaryOp::Sub, len, Operand::size(parts.len() - position));
                    self.element(place, index)?
                }
                _ => self.element(place, Operand::size(position))?,
            };
            self.destructure(pattern, part, mode, failed)?;
        }
        Ok(())
    }

    /// Compares the number in a place with each bound.
    fn within<const N: usize>(
        &mut self,
        place: &Place,
        bounds: [(Option<&Bound>, BinaryOp); N],
        failed: Option<JoinId>,
    ) -> Flow<()> {
        let Value::Scalar(value) = self.load(place)? else {
            return Err(self.refusal("a `u128` is matched with a number; compare it in a guard"));
        };
        let mut holds = Operand::flag(true);
        for (bound, op) in bounds {
            let bound = match bound {
                None => continue,
                Some(Bound::Constant(site)) => {
                    self.constant_at(*site).and_then(|constant| self.scalar(constant))?
                }
                Some(Bound::Literal(digits)) => literal(digits, value.ty())
                    .ok_or_else(|| self.defect("a literal cannot be read"))?,
            };
            let this_holds = self.ir.binary(op, value, bound);
            holds = self.ir.binary(BinaryOp::And, holds, this_holds);
        }
        self.require(holds, failed)
    }

    /// Compares a place with a constant, part by part.
    fn equals(&mut self, place: &Place, constant: &Value, failed: Option<JoinId>) -> Flow<()> {
        let place = &self.innermost(place.clone())?;
        match self.dereference_all(constant.clone())? {
            Value::Scalar(expected) => {
                let actual = self.load(place).and_then(|value| self.scalar(value))?;
                let is_equal = self.ir.binary(BinaryOp::Eq, actual, expected);
                self.require(is_equal, failed)
            }
            Value::Record(_, fields) => {
                fields.iter().enumerate().try_for_each(|(position, expected)| {
                    self.field(place, &position.to_string())
                        .and_then(|field| self.equals(&field, expected, failed))
                })
            }
            Value::Choice(_, cases) => match self.head(cases[0].0) {
                Head::Variant(adt, at) => self
                    .variant(place, &format!("Self::{}", adt.variants[at].name), failed)
                    .and_then(|fields| self.equals(&fields, &cases[0].1, failed)),
                _ => Err(self.refusal("a string is used as a pattern; match on bytes")),
            },
            Value::Array(array) => {
                let (len, whole) = (self.len(place)?, Place::Value(Value::Array(array.clone())));
                let fits = self.ir.binary(BinaryOp::Eq, len, Operand::size(array.len));
                self.require(fits, failed)?;
                (0..array.len).map(Operand::size).try_for_each(|index| {
                    let expected =
                        self.element(&whole, index).and_then(|element| self.load(&element))?;
                    self.element(place, index)
                        .and_then(|element| self.equals(&element, &expected, failed))
                })
            }
        }
    }
}

fn literal(digits: &str, ty: Type) -> Option<Operand> {
    let bits = match ty {
        Type::F32 => digits.parse::<f32>().ok()?.to_bits().into(),
        Type::F64 => digits.parse::<f64>().ok()?.to_bits(),
        _ => digits.parse::<i128>().ok()? as u64,
    };
    Some(Operand::Constant(Scalar::new(ty, bits)))
}
