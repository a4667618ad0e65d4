//! Expressions that make or name values.

use super::{
    Flow, Gather, Lowering, MAX_DEPTH, Stop,
    value::{ByAddress, Elements, Head, Place, Value, field_position},
};
use crate::{
    description::Fact,
    ir::{BinaryOp, Build, Operand},
    syntax::{Expr, RANGE, RANGE_FROM, RANGE_INCLUSIVE, RANGE_TO, RANGE_TO_INCLUSIVE, Site},
    types::{Adt, Type},
};

impl Lowering {
    pub(super) fn value(&mut self, expr: &'static Expr) -> Flow<Value> {
        self.spend(1)?;
        if self.depth == MAX_DEPTH {
            return Err(self.refusal(format!(
                "with its calls inlined it nests more than {MAX_DEPTH} deep; split the kernel"
            )));
        }
        self.depth += 1;
        let value = self.evaluate(expr);
        self.depth -= 1;
        value
    }

    pub(super) fn values(&mut self, exprs: &'static [Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).gather()
    }

    pub(super) fn place(&mut self, expr: &'static Expr) -> Flow<Place> {
        match expr {
            Expr::Local(local) => match self.frame().locals.get(*local) {
                Some(place) => Ok(place.clone()),
                None => Err(self.defect("a variable is not in scope")),
            },
            Expr::Captured(_, place) => self.place(place),
            Expr::Field(base, name) => {
                let base = self.place(base).and_then(|base| self.innermost(base))?;
                self.field(&base, name)
            }
            Expr::Deref(reference) => {
                self.value(reference).and_then(|reference| self.pointee(&reference))
            }
            Expr::Index(site, _, base, key) => {
                self.place(base).and_then(|place| self.indexed(*site, base, place, key))
            }
            _ => self.value(expr).map(Place::Value),
        }
    }

    fn evaluate(&mut self, expr: &'static Expr) -> Flow<Value> {
        match expr {
            Expr::Local(_)
            | Expr::Captured(..)
            | Expr::Field(..)
            | Expr::Deref(_)
            | Expr::Index(..) => self.place(expr).and_then(|place| self.load(&place)),
            Expr::Bool(value) => Ok(Operand::flag(*value).into()),
            Expr::Text(text) => Ok(self.case(Head::Text((*text).into()), Value::unit())),
            Expr::Constant(site) => self.constant_at(*site),
            Expr::Function(site) => {
                let description = self.callee(*site)?;
                Ok(self.case(Head::Function(ByAddress(description)), Value::unit()))
            }
            Expr::Closure(closure) => self.closure(closure),
            Expr::Tuple(fields) => self.values(fields).map(Value::tuple),
            Expr::Array(elements) => self.values(elements).map(|elements| self.listed(elements)),
            Expr::Repeat(site, element) => {
                let (element, len) = (self.value(element)?, self.number(*site)?);
                Ok(self.array(len, Elements::Repeated(element)))
            }
            Expr::Build(site, variant, fields, base) => {
                self.construct(*site, variant, fields, *base)
            }
            Expr::Range(start, end, is_inclusive) => {
                let mut parts = start.iter().chain(end).map(|end| self.value(end)).gather()?;
                let names = match (start, end, is_inclusive) {
                    (Some(_), Some(_), false) => RANGE,
                    (Some(_), Some(_), true) => RANGE_INCLUSIVE,
                    (Some(_), None, _) => RANGE_FROM,
                    (None, Some(_), false) => RANGE_TO,
                    (None, Some(_), true) => RANGE_TO_INCLUSIVE,
                    (None, None, _) => &[],
                };
                parts.resize(names.len(), Operand::flag(false).into());
                Ok(Value::Record(names, parts.into()))
            }
            Expr::Borrow(is_mutable, place) => {
                self.place(place).and_then(|place| self.borrow(&place, *is_mutable))
            }
            Expr::Coerce(site, value) => {
                let (value, depth) = (self.value(value)?, self.number(*site)?);
                self.coerce(value, depth)
            }
            Expr::Cast(site, value) => match (self.value(value)?, self.fact(*site)?) {
                (Value::Scalar(number), Fact::Type(ty)) => Ok(self.ir.cast(number, ty).into()),
                (Value::Record(_, words), Fact::Type(ty)) if !ty.is_float() => {
                    self.scalar(words[0].clone()).map(|low| self.ir.cast(low, ty).into())
                }
                (wide @ Value::Record(..), Fact::Wide) => Ok(wide),
                (Value::Scalar(number), Fact::Wide) if !number.ty().is_float() => {
                    let (low, zero) =
                        (self.ir.cast(number, Type::U64), Operand::integer(number.ty(), 0));
                    let is_negative = match number.ty().is_signed() {
                        true => self.ir.binary(BinaryOp::Lt, number, zero),
                        false => Operand::flag(false),
                    };
                    let high =
                        self.ir.select(is_negative, Operand::size(usize::MAX), Operand::size(0));
                    Ok(Value::tuple([low.into(), high.into()]))
                }
                (Value::Record(..), _) | (_, Fact::Wide) => Err(self.refusal(
                    "a `u128` is cast to or from what is not an integer; go through `u64`",
                )),
                (other, Fact::Type(ty)) => {
                    let discriminant = |adt: &Adt, at: usize| adt.variants[at].discriminant;
                    self.variant_number(&Place::Value(other), ty, discriminant).map(Value::from)
                }
                _ => Err(self.defect("a cast has no type")),
            },
            Expr::Call(site, can_suspend, callee, args) => {
                self.call_expr(*site, *can_suspend, callee, args)
            }
            Expr::Method(site, can_suspend, receiver, args) => {
                self.method(*site, *can_suspend, receiver, args)
            }
            Expr::Operator(site, operands) => {
                let (operands, callee) = (self.values(operands)?, self.callee(*site)?);
                self.operate(&callee, operands)
            }
            Expr::Compare(site, left, right) => self.compare(*site, left, right),
            Expr::Update(site, order, target, value) => self.update(*site, *order, target, value),
            Expr::Assign(target, value) => {
                let value = Place::Value(self.value(value)?);
                self.bind(target, value).map(|()| Value::unit())
            }
            Expr::Panic(site, pieces) => self.panic(*site, pieces),
            Expr::Print(site, pieces) => self.print(*site, pieces).map(|()| Value::unit()),
            _ => self.control(expr),
        }
    }

    fn number(&mut self, site: Site) -> Flow<usize> {
        match self.fact(site)? {
            Fact::Number(number) => Ok(number),
            _ => Err(self.defect("a site has no number")),
        }
    }

    fn construct(
        &mut self,
        site: Site,
        variant: &str,
        given: &'static [(&str, Expr)],
        base: Option<&'static Expr>,
    ) -> Flow<Value> {
        let values = given.iter().map(|(_, value)| self.value(value)).gather()?;
        let base = base.map(|base| self.place(base)).transpose()?;
        let Fact::Adt(adt) = self.fact(site)? else {
            return Err(self.defect("a constructor has no type"));
        };
        let variant = self.variant_named(adt, variant)?;
        let names = adt.variants[variant].fields;
        if given.is_empty() && base.is_none() && !names.is_empty() {
            return Ok(self.case(Head::Constructor(adt, variant), Value::unit()));
        }
        let mut fields = vec![None; names.len()];
        for ((name, _), value) in given.iter().zip(values) {
            let field = field_position(names, name).and_then(|position| fields.get_mut(position));
            *field.ok_or_else(|| self.defect("a constructor has an unknown field"))? = Some(value);
        }
        let fields = fields.into_iter().zip(names).map(|(value, name)| match (value, &base) {
            (Some(value), _) => Ok(value),
            (None, Some(base)) => self.field(base, name).and_then(|field| self.load(&field)),
            (None, None) => Err(self.defect("a constructor lacks a field")),
        });
        let fields = fields.gather()?;
        Ok(self.build(adt, variant, fields))
    }

    /// The position of the variant in a place, in the order of a derived `Ord`. A struct has 0.
    pub(super) fn variant_rank(&mut self, place: &Place) -> Flow<Operand> {
        if self.heads_of(place).is_empty() {
            return Ok(Operand::integer(Type::U32, 0));
        }
        self.variant_number(place, Type::U32, |adt, at| {
            let key = |at: usize| (adt.variants[at].discriminant, at);
            (0..adt.variants.len()).filter(|&other| key(other) < key(at)).count() as i128
        })
    }

    /// What `number_of` gives for the variant in a place.
    pub(super) fn variant_number(
        &mut self,
        place: &Place,
        ty: Type,
        number_of: impl Fn(&Adt, usize) -> i128,
    ) -> Flow<Operand> {
        let (tag, mut cases) = (self.tag(place)?, Vec::new());
        for id in self.heads_of(place) {
            let Head::Variant(adt, position) = self.head(id) else {
                return Err(
                    self.refusal("a function or reference is cast to a number; pass an index")
                );
            };
            cases.push((id, number_of(adt, position)));
        }
        self.number_of_tag(tag, &cases, ty).ok_or(Stop::Diverged)
    }
}
