//! 64-bit integers that are proved to be small are kept in an `i32`, which a GPU computes with in one
//! step. Its arithmetic is C's own signed kind, so the compiler knows that it does not wrap.

use super::{Emitter, operation::symbol};
use crate::compiler::{
    analysis::Claim,
    ir::{BinaryOp, Op, Operand, Temp, Var},
    types::Type,
};

impl Emitter<'_> {
    pub(super) fn is_narrow(&self, temp: Temp) -> bool {
        self.program.claims.contains(&Claim::Narrow(temp))
    }

    pub(super) fn is_narrow_variable(&self, var: Var) -> bool {
        self.program.claims.contains(&Claim::NarrowVariable(var))
    }

    /// A 64-bit integer as an `i32`, if it surely fits.
    fn narrowed(&mut self, operand: Operand) -> Option<String> {
        match operand {
            Operand::Temp(temp, ty) => self.is_narrow(temp).then(|| self.temp(temp, ty)),
            Operand::Constant(value) => operand
                .known()
                .filter(|known| value.ty.bytes() == 8 && known.abs() <= i32::MAX.into())
                .map(|known| format!("({known})")),
        }
    }

    /// What computes `result` in 32 bits, where that is possible and of use.
    pub(super) fn narrow_operation(
        &mut self,
        result: Temp,
        ty: Type,
        op: Op,
        operands: &[Operand],
    ) -> Option<String> {
        use BinaryOp::*;
        match (op, operands) {
            (Op::Cast, &[value]) if ty.is_float() => {
                Some(format!("({ty}){}", self.narrowed(value)?))
            }
            (Op::Binary(op), &[a, b]) if op.is_comparison() || self.is_narrow(result) => {
                let (a, b, symbol) = (self.narrowed(a)?, self.narrowed(b)?, symbol(op));
                match op {
                    MulHigh | Shl | Shr => None,
                    Div | Rem if !ty.is_signed() => Some(format!("(u32){a} {symbol} (u32){b}")),
                    _ => Some(format!("{a} {symbol} {b}")),
                }
            }
            _ => None,
        }
    }
}
