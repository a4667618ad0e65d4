//! Hides where each operand of an operation on floats comes from, for a compiler that would apply the
//! laws of real numbers: `x * 0.0` is not always 0, nor `x.sqrt() * x.sqrt()` always `x`.
//!
//! ```text
//!                                %2 = a zero from the launch's words
//! %1: f32 = mul %0, 0.0    =>    %1: f32 = mul (bits of %0 xor %2), (bits of 0.0 xor %2)
//! ```

use crate::compiler::{
    abi::header,
    ir::{BinaryOp, Build, Builder, Kernel, Op, Operand, Stmt, rewrite_each},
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

/// Hides the constants in each choice between bytes.
pub(crate) fn conceal_bytes(kernel: &Kernel) -> Kernel {
    rewrite_each(kernel, &mut |to, stmt| {
        let Stmt::Let { result, op: Op::Select { condition, then, otherwise } } = *stmt else {
            return false;
        };
        if !matches!(result.ty, Type::U8 | Type::I8) {
            return false;
        }
        let [then, otherwise] = [then, otherwise].map(|own| match to.get(own) {
            constant @ Operand::Constant(_) => hidden(to, constant, 0),
            other => other,
        });
        let condition = to.get(condition);
        let value = to.select(condition, then, otherwise);
        to.bind(result, value);
        true
    })
}

pub(crate) fn conceal(kernel: &Kernel) -> Kernel {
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
