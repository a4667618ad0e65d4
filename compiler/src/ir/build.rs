//! Short names for making operations.

use super::{Access, BinaryOp, Native, Op, Operand, UnaryOp};
use crate::types::Type;

/// Something that appends operations.
pub trait Build {
    /// Computes `op`, whose result is a `ty`.
    fn op(&mut self, ty: Type, op: Op) -> Operand;

    fn unary(&mut self, op: UnaryOp, value: Operand) -> Operand {
        let ty = match op {
            UnaryOp::Neg | UnaryOp::Not | UnaryOp::Opaque => value.ty(),
            UnaryOp::CountOnes | UnaryOp::LeadingZeros => Type::U32,
            UnaryOp::FromHalf => Type::F32,
            UnaryOp::ToHalf => Type::U16,
        };
        self.op(ty, Op::Unary { op, value })
    }

    fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        let ty = if op.is_comparison() { Type::Bool } else { left.ty() };
        self.op(ty, Op::Binary { op, left, right })
    }

    /// With a constant of the same type on the right.
    fn by(&mut self, op: BinaryOp, left: Operand, right: usize) -> Operand {
        self.binary(op, left, Operand::integer(left.ty(), right as i128))
    }

    fn no_wrap(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.op(left.ty(), Op::NoWrap { op, left, right })
    }

    fn overflows(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        self.op(Type::Bool, Op::Overflows { op, left, right })
    }

    fn not(&mut self, value: Operand) -> Operand {
        self.unary(UnaryOp::Not, value)
    }

    fn and(&mut self, left: Operand, right: Operand) -> Operand {
        self.binary(BinaryOp::And, left, right)
    }

    /// `base + index * stride`.
    fn offset(&mut self, base: Operand, index: Operand, stride: Operand) -> Operand {
        let step = self.binary(BinaryOp::Mul, index, stride);
        self.binary(BinaryOp::Add, base, step)
    }

    fn cast(&mut self, value: Operand, ty: Type) -> Operand {
        self.op(ty, Op::Cast { value })
    }

    /// The same bits as another type of the same size.
    fn reinterpret(&mut self, value: Operand, ty: Type) -> Operand {
        match value.ty().is_float() == ty.is_float() {
            true => self.cast(value, ty),
            false => self.op(ty, Op::Reinterpret { value }),
        }
    }

    fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Operand {
        self.op(then.ty(), Op::Select { condition, then, otherwise })
    }

    /// The launch's word with this number.
    fn word(&mut self, word: usize) -> Operand {
        self.op(Type::U64, Op::Argument { offset: 8 * word })
    }

    fn load(&mut self, ty: Type, access: Access) -> Operand {
        self.op(ty, Op::Load { access })
    }

    fn native(&mut self, which: Native, axis: usize) -> Operand {
        self.op(Type::U32, Op::Native { which, axis })
    }

    /// The position of the native `index` in row-major order, in a box of the native `extent`.
    fn rank(&mut self, index: Native, extent: Native) -> Operand {
        (0..3).fold(Operand::zero(Type::U32), |outer, axis| {
            let (index, len) = (self.native(index, axis), self.native(extent, axis));
            self.offset(index, outer, len)
        })
    }
}
