//! The intrinsics behind `exp`, `ln` and the rest.

use super::{
    Flow, Gather, Lowering,
    value::{Place, Value},
};
use crate::{
    description::Callee,
    intrinsic::{Fast, Intrinsic, MathFn},
    ir::{Build, Operand},
};

impl Lowering {
    pub(super) fn elementary(&mut self, own: Callee, fast: Fast, args: &[Value]) -> Flow<Value> {
        let callee = match fast {
            _ if !self.fast_math => own,
            Fast::Formula(formula) => formula,
            Fast::Function(function) => {
                let operands = args.iter().map(|arg| self.scalar(arg.clone())).gather()?;
                let emitted = self.ir.emitted;
                let result = self.on_numbers(&Intrinsic::Math(function), &operands);
                self.ir.emitted = emitted;
                return result.map(Value::from);
            }
        };
        // The function does not count towards the kernel's size. Its own is bounded, and a driver
        // would inline its own version too.
        let (callee, spent) = (self.describe(callee)?, (self.steps, self.ir.emitted));
        let result = self.invoke(&callee, args.to_vec(), false);
        (self.steps, self.ir.emitted) = spent;
        result
    }

    /// Evaluates a polynomial. That is unrolled here, so that it does not depend on the optimiser's
    /// budget for unrolling.
    pub(super) fn horner(&mut self, coefficients: &Value, x: &Value) -> Flow<Operand> {
        let list = self.innermost(Place::Value(coefficients.clone()))?;
        let (len, x, mut sum) = (self.len(&list)?.known(), self.scalar(x.clone())?, None);
        for at in (0..len.unwrap_or(0) as usize).rev() {
            let place = self.element(&list, Operand::size(at))?;
            let coefficient = self.load(&place).and_then(|value| self.scalar(value))?;
            let term = self.ir.cast(coefficient, x.ty());
            sum = Some(match sum {
                Some(sum) => self.on_numbers(&Intrinsic::Math(MathFn::MulAdd), &[sum, x, term])?,
                None => term,
            });
        }
        sum.ok_or_else(|| self.defect("a polynomial has no constant length"))
    }
}
