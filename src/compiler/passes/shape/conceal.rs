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

/// A `u64` that is zero, which no compiler can know. Nor can it know that two of them are equal.
pub(super) fn unknown_zero(ir: &mut Builder, number: usize) -> Operand {
    let skew = ir.word(header::SKEW);
    ir.by(BinaryOp::Shr, skew, 32 + number)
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
            let (zero, bits) = (unknown_zero(to, number), to.reinterpret(*operand, ty.unsigned()));
            let zero = to.cast(zero, bits.ty());
            let same = to.binary(BinaryOp::Xor, bits, zero);
            (*operand, number) = (to.reinterpret(same, ty), number + 1);
        });
        to.finish(concealed);
        true
    })
}
