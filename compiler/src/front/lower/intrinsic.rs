//! What each intrinsic does, but for those of block kernels.

use super::{
    Flow, Gather, Lowering,
    storage::MAX_UNROLLED,
    value::{Head, Place, Value},
};
use crate::{
    description::Description,
    intrinsic::Intrinsic,
    ir::{BinaryOp, Build, Op, Operand, UnaryOp},
    types::Type,
};

/// An array whose elements would take more steps than this is made by a loop, which the optimiser
/// may still unroll.
const MAX_UNROLLED_STEPS: usize = 4096;

impl Lowering {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        callee: &Description,
        args: &[Value],
        can_suspend: bool,
    ) -> Flow<Value> {
        let scalar = match (intrinsic, args) {
            (Intrinsic::Identity, [value]) => return Ok(value.clone()),
            (Intrinsic::Tile(intrinsic), _) => return self.on_tiles(intrinsic, args),
            (Intrinsic::Constant(constant), _) => return self.constant(constant),
            (Intrinsic::Image(method, format), _) => return self.on_image(*method, *format, args),
            (&Intrinsic::Elementary { own, fast }, _) => return self.elementary(own, fast, args),
            (Intrinsic::Horner, [coefficients, x]) => self.horner(coefficients, x)?,
            (Intrinsic::Refused(why), _) => return Err(self.refusal(why)),
            (Intrinsic::Read, [reference]) => {
                return self.pointee(reference).and_then(|place| self.load(&place));
            }
            (Intrinsic::CloneFunction, [reference]) => {
                return self.pointee(reference).and_then(|place| self.clone_function(&place));
            }
            (Intrinsic::Write, [reference, value]) => {
                let place = self.pointee(reference)?;
                return self.store(&place, value).map(|()| Value::unit());
            }
            (Intrinsic::Dereference, [value]) => return self.dereference_all(value.clone()),
            (Intrinsic::IsKnown, [value]) => {
                Operand::flag(self.scalar(value.clone())?.known().is_some())
            }
            (Intrinsic::MayNotEnd, []) => {
                if let Some(innermost) = self.loops.last_mut() {
                    innermost.is_counted = false;
                }
                return Ok(Value::unit());
            }
            (Intrinsic::Now, []) => Operand::integer(Type::U64, self.ir.tick().into()),
            (Intrinsic::RefuseEffects(why), [start, own]) => {
                return self.refuse_effects(start, own, why).map(|()| Value::unit());
            }
            (Intrinsic::Advances, [iterator]) => {
                self.note_advance(iterator);
                return Ok(Value::unit());
            }
            (Intrinsic::InheritChecks, []) => {
                self.inherit_checks();
                return Ok(Value::unit());
            }
            (&Intrinsic::CheckOverflow { overflow, is_operator }, [test]) => {
                return self.check_by(overflow, is_operator, test).map(|()| Value::unit());
            }
            (Intrinsic::Update(op), [target, value]) => {
                let (place, value) = (self.pointee(target)?, self.scalar(value.clone())?);
                let old = self.load(&place).and_then(|old| self.scalar(old))?;
                let new = self.arithmetic(*op, old, value)?;
                return self.store(&place, &new.into()).map(|()| Value::unit());
            }
            (Intrinsic::ArrayFromFn(len), [function]) => return self.array_from_fn(*len, function),
            (Intrinsic::ToLittleEndian, [value]) => {
                return self.scalar(value.clone()).map(|value| self.bytes_of(value));
            }
            (Intrinsic::FromLittleEndian(ty), [bytes]) => {
                self.numbers(bytes).map(|bytes| self.assemble(*ty, &bytes))?
            }
            (Intrinsic::VariantRank, [reference]) => {
                self.pointee(reference).and_then(|place| self.variant_rank(&place))?
            }
            (
                Intrinsic::Unary(_)
                | Intrinsic::Binary(_)
                | Intrinsic::Cast(_)
                | Intrinsic::Reinterpret(_)
                | Intrinsic::Math(_),
                _,
            ) => {
                let operands = args.iter().map(|arg| self.scalar(arg.clone())).gather()?;
                self.on_numbers(intrinsic, &operands)?
            }
            (
                Intrinsic::Len
                | Intrinsic::Contains
                | Intrinsic::Take
                | Intrinsic::Index
                | Intrinsic::AsArray(_)
                | Intrinsic::Flatten
                | Intrinsic::IndexGrid
                | Intrinsic::GridRow,
                [whole, key @ ..],
            ) => {
                let whole = self.innermost(Place::Value(whole.clone()))?;
                return self.on_sequence(intrinsic, &whole, key.first(), callee.result.is_mutable);
            }
            _ => return self.on_thread(intrinsic, args, can_suspend),
        };
        Ok(scalar.into())
    }

    pub(super) fn on_numbers(
        &mut self,
        intrinsic: &Intrinsic,
        operands: &[Operand],
    ) -> Flow<Operand> {
        match (intrinsic, operands) {
            (Intrinsic::Unary(op), &[value]) => {
                if *op == UnaryOp::Neg {
                    self.check_negation(value)?;
                }
                Ok(self.ir.unary(*op, value))
            }
            (Intrinsic::Binary(op), &[left, right]) => self.arithmetic(*op, left, right),
            (Intrinsic::Cast(ty), &[value]) => Ok(self.ir.cast(value, *ty)),
            (Intrinsic::Reinterpret(ty), &[value]) => Ok(self.ir.reinterpret(value, *ty)),
            (&Intrinsic::Math(function), [first, ..]) => {
                Ok(self.ir.op(first.ty(), Op::Math { function, arguments: operands.into() }))
            }
            _ => Err(self.defect("an operation has the wrong operands")),
        }
    }

    fn arithmetic(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Flow<Operand> {
        let ty = left.ty();
        self.check_binary(op, left, right)?;
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !ty.is_float() {
            let [by_zero, overflow] = match op {
                BinaryOp::Div => ["attempt to divide by zero", "attempt to divide with overflow"],
                _ => [
                    "attempt to calculate the remainder with a divisor of zero",
                    "attempt to calculate the remainder with overflow",
                ],
            };
            let is_nonzero = self.ir.binary(BinaryOp::Ne, right, Operand::integer(ty, 0));
            self.check(is_nonzero, by_zero, &[])?;
            if ty.is_signed() {
                let above_least =
                    self.ir.binary(BinaryOp::Ne, left, Operand::integer(ty, ty.limits().0));
                let not_minus_one = self.ir.binary(BinaryOp::Ne, right, Operand::integer(ty, -1));
                let fits = self.ir.binary(BinaryOp::Or, above_least, not_minus_one);
                self.check(fits, overflow, &[])?;
            }
        }
        Ok(self.ir.binary(op, left, right))
    }

    fn on_sequence(
        &mut self,
        intrinsic: &Intrinsic,
        whole: &Place,
        key: Option<&Value>,
        is_mutable: bool,
    ) -> Flow<Value> {
        let part = match (intrinsic, key) {
            (Intrinsic::Len, _) => return self.len(whole).map(Value::from),
            (Intrinsic::AsArray(len), _) => {
                self.part(whole, Operand::size(0), Operand::size(*len), true)?
            }
            (Intrinsic::Flatten, _) => self.flattened(whole)?,
            (Intrinsic::Index, Some(key)) => self.index(whole, key)?,
            (Intrinsic::IndexGrid | Intrinsic::GridRow, Some(key)) => {
                self.index_grid(whole, key)?
            }
            (_, Some(key)) => {
                let len = self.len(whole)?;
                let key = self.key(key, len)?;
                if matches!(intrinsic, Intrinsic::Contains) {
                    return Ok(self.contains(&key, len).into());
                }
                self.take(whole, &key)?
            }
            _ => return Err(self.defect("an index is missing")),
        };
        self.borrow(&part, is_mutable)
    }

    fn array_from_fn(&mut self, len: usize, function: &Value) -> Flow<Value> {
        // Only a closure that owns its captures needs a variable. The others keep their constants.
        let function = if self.owns_captures(function) {
            self.variable(function)?
        } else {
            Place::Value(function.clone())
        };
        let element =
            |this: &mut Self, index: Operand| this.call(function.clone(), &[index.into()], false);
        if len > MAX_UNROLLED / 2 {
            return self.generate(len, None, element);
        }
        let (mut elements, start) = (Vec::new(), self.spent());
        for index in 0..len {
            if index == 1 && len > 2 && (self.spent() - start) * len > MAX_UNROLLED_STEPS {
                return self.generate(len, elements.pop(), element);
            }
            elements.push(element(self, Operand::size(index))?);
        }
        Ok(self.listed(elements))
    }

    fn owns_captures(&self, function: &Value) -> bool {
        let Value::Choice(_, cases) = function else { return false };
        cases
            .iter()
            .any(|(id, _)| matches!(self.head(*id), Head::Closure(closure, _) if closure.0.moves))
    }

    fn bytes_of(&mut self, value: Operand) -> Value {
        let bits = self.ir.reinterpret(value, value.ty().unsigned());
        let bytes = (0..value.ty().bytes()).map(|position| {
            let shifted = self.ir.binary(BinaryOp::Shr, bits, Operand::size(8 * position));
            self.ir.cast(shifted, Type::U8).into()
        });
        let bytes = bytes.collect();
        self.listed(bytes)
    }

    fn assemble(&mut self, ty: Type, bytes: &[Operand]) -> Operand {
        let bits = bytes.iter().enumerate().fold(
            Operand::integer(ty.unsigned(), 0),
            |bits, (position, &byte)| {
                let wide = self.ir.cast(byte, ty.unsigned());
                let shifted = self.ir.binary(BinaryOp::Shl, wide, Operand::size(8 * position));
                self.ir.binary(BinaryOp::Or, bits, shifted)
            },
        );
        self.ir.reinterpret(bits, ty)
    }
}
