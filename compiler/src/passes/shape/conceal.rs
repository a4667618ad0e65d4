//! Hides where each operand of an operation on floats comes from, for a compiler that would apply the
//! laws of real numbers: `x * 0.0` is not always 0, nor `x.sqrt() * x.sqrt()` always `x`.
//!
//! ```text
//!                                %2 = a zero from the launch's words
//! %1: f32 = mul %0, 0.0    =>    %1: f32 = mul (bits of %0 xor %2), (bits of 0.0 xor %2)
//! ```

use crate::{
    abi::header,
    ir::{BinaryOp, Build, Builder, Kernel, Op, Operand, Stmt, UnaryOp, rewrite_each},
    types::Type,
};

/// The same value, by way of a zero that no compiler can know. Nor can it know that the zeros with
/// different numbers are equal.
fn hidden(ir: &mut Builder, value: Operand, number: usize) -> Operand {
    let (skew, bits) = (ir.word(header::SKEW), ir.reinterpret(value, value.ty().unsigned()));
    let zero = ir.by(BinaryOp::Shr, skew, 32 + number);
    let zero = ir.cast(zero, bits.ty());
    let same = ir.binary(BinaryOp::Xor, bits, zero);
    ir.reinterpret(same, value.ty())
}

/// Hides that a number was widened from 8 or 16 bits, so that no choice between it and a constant is
/// narrowed again. C widens the operands of a choice between bytes too.
pub fn conceal_widths(kernel: &Kernel) -> Kernel {
    // The number of this pass's zero. It differs from all that [`conceal`] uses, or the two could
    // cancel.
    const NUMBER: usize = 3;
    rewrite_each(kernel, &mut |to, stmt| {
        let Stmt::Let { result, op } = to.mapped(stmt) else { return false };
        let value = match op {
            Op::Select { condition, then, otherwise }
                if matches!(result.ty, Type::U8 | Type::I8) =>
            {
                let [then, otherwise] = [then, otherwise].map(|own| hidden(to, own, NUMBER));
                to.select(condition, then, otherwise)
            }
            Op::Cast { value } | Op::Unary { op: UnaryOp::FromHalf, value }
                if value.ty() != Type::Bool && value.ty().bytes() < result.ty.bytes().min(4) =>
            {
                let wide = to.op(result.ty, op);
                hidden(to, wide, NUMBER)
            }
            _ => return false,
        };
        to.bind(result, value);
        true
    })
}

pub fn conceal(kernel: &Kernel) -> Kernel {
    rewrite_each(kernel, &mut |to, stmt| {
        let Stmt::Let {
            result,
            op:
                op @ (Op::Unary { .. }
                | Op::Binary { .. }
                | Op::Math { .. }
                | Op::Cast { .. }
                | Op::Truncate { .. }),
        } = stmt
        else {
            return false;
        };
        let ty = op.operands()[0].ty();
        if !result.ty.is_float() && !ty.is_float() || ty == Type::Bool {
            return false;
        }
        let (mut concealed, mut number) = (to.mapped(stmt), 0);
        concealed.each_operand_mut(&mut |operand| {
            (*operand, number) = (hidden(to, *operand, number), number + 1);
        });
        to.finish(concealed);
        true
    })
}
