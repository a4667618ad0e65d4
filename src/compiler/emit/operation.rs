//! Operations as C expressions that give Rust's bits and have no undefined behaviour.

use super::Emitter;
use crate::compiler::{
    header,
    ir::{BinaryOp, Coordinate, Op, Operand, Space, Temp, UnaryOp},
    types::{Scalar, Type},
};

/// The type that wrapping arithmetic on `ty` is done in. C would promote a narrower one to `int`.
fn wrapping(ty: Type) -> Type {
    if ty.bytes() == 8 { Type::U64 } else { Type::U32 }
}

pub(super) fn symbol(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul | MulHigh => "*",
        Div => "/",
        Rem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Gt => ">",
        Ge => ">=",
    }
}

impl Emitter<'_> {
    pub(super) fn constant(&self, value: Scalar) -> String {
        let (ty, long) = (value.ty, if self.is_cuda() { "ll" } else { "l" });
        match ty {
            Type::Bool => (value.bits != 0).to_string(),
            Type::F32 if value.bits == 0 || (value.float() as f32).is_normal() => {
                format!("({:e}f)", value.float() as f32)
            }
            Type::F64 if value.bits == 0 || value.float().is_normal() => {
                format!("({:e})", value.float())
            }
            Type::F32 | Type::F64 => {
                format!("AS_{ty}({})", self.constant(Scalar::new(ty.unsigned(), value.bits)))
            }
            Type::U32 => format!("{}u", value.bits),
            Type::U64 => format!("{}u{long}", value.bits),
            Type::I64 if value.integer() == ty.limits().0 => format!("(i64){}u{long}", value.bits),
            Type::I64 => format!("({}{long})", value.integer()),
            _ => format!("({ty}){}", value.integer()),
        }
    }

    pub(super) fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Temp(temp, ty) if self.is_narrow(temp) => {
                format!("({ty}){}", self.temp(temp, ty))
            }
            Operand::Temp(temp, ty) => self.temp(temp, ty),
            Operand::Constant(value) => self.constant(value),
        }
    }

    /// The scalar at a byte offset in memory, to read or assign.
    pub(super) fn access(
        &mut self,
        space: Space,
        at: Operand,
        ty: Type,
        is_volatile: bool,
    ) -> String {
        if let (Space::Parameter(number), Some(offset)) = (space, at.known())
            && self.program.usage.fields.contains_key(number)
        {
            return format!("*e{number}_{offset}");
        }
        let (pointer, address_space) = self.memory(space);
        let address = format!("{pointer} + {}", self.operand(at));
        if is_volatile {
            return format!("*(volatile {address_space} {ty}*)({address})");
        }
        self.scalar_at(&address, space, self.low_bits.get(at), ty)
    }

    /// What computes `result`, which has the type `ty`.
    pub(super) fn operation(
        &mut self,
        result: Temp,
        ty: Type,
        op: Op,
        operands: &[Operand],
    ) -> String {
        let mut args: Vec<_> = operands.iter().map(|&operand| self.operand(operand)).collect();
        let from = operands.first().map_or(ty, |operand| operand.ty());
        if let Some(wide) = self.before_sixteen_bits(ty, op, from, &args) {
            return format!("({ty}){}", self.opaque(wide));
        }
        match op {
            Op::Unary(UnaryOp::Neg) if ty.is_float() => format!("-{}", args[0]),
            Op::Unary(UnaryOp::Neg) => format!("({ty})(0u - ({}){})", wrapping(ty), args[0]),
            Op::Unary(UnaryOp::Not) if ty == Type::Bool => format!("!{}", args[0]),
            Op::Unary(UnaryOp::Not) => format!("({ty})~{}", args[0]),
            Op::Unary(op) => self.bit_operation(op, from, args.remove(0)),
            Op::Binary(op) => self.binary(op, from, &args[0], &args[1]),
            Op::Cast => self.cast(from, ty, &args[0]),
            Op::Reinterpret => {
                format!("({ty})AS_{}({})", if ty.is_float() { ty } else { ty.unsigned() }, args[0])
            }
            Op::Select => format!("{} ? {} : {}", args[0], args[1], args[2]),
            Op::Math("sqrt") if ty == Type::F32 && self.specialisation.widens_division => {
                format!("(f32)sqrt((f64){})", args[0])
            }
            Op::Math(name) => self.math(name, ty, &args),
            Op::Argument(offset) if self.open_combiner().is_some() => self.combined_scalar(offset),
            Op::Argument(offset) => {
                let word = format!("w->at[{}]", offset / 8);
                let bits =
                    if offset % 8 == 0 { word } else { format!("({word} >> {})", offset % 8 * 8) };
                match ty {
                    Type::Bool => format!("(u8){bits} != 0"),
                    _ if ty.is_float() => format!("AS_{ty}(({}){bits})", ty.unsigned()),
                    _ => format!("({ty}){bits}"),
                }
            }
            Op::Coordinate(which, axis) => {
                let name = ["z", "y", "x"][axis];
                match which {
                    Coordinate::Index => name.to_owned(),
                    Coordinate::Thread => format!("THREAD({name})"),
                    Coordinate::ThreadsInBlock => format!("THREADS({name})"),
                    Coordinate::Block => {
                        format!("w->at[{}] + BLOCK({name})", header::FIRST_BLOCK + axis)
                    }
                    Coordinate::BlocksInGrid => format!("w->at[{}]", header::EXTENT + axis),
                }
            }
            Op::WarpSize => self.warp_size().to_string(),
            Op::WarpIndex => format!("THREAD_IN_BLOCK / {}u", self.warp_size()),
            Op::Get(var) => self.variable(var, &args[0]),
            Op::Load(space) => {
                let is_pinned = self.program.usage.pinned_loads.contains(result)
                    || self.specialisation.target.repeats_loads && self.program.is_racy(space);
                self.access(space, operands[0], ty, is_pinned)
            }
            Op::Atomic(op, space) => {
                let (pointer, address_space) = self.memory(space);
                args[0] = format!("{pointer} + {}", args[0]);
                self.atomic(op, ty, address_space, &args)
            }
            Op::Image(op, number) => self.image_operation(op, number, &args),
            Op::Shuffle(_) => self.shuffle(args.remove(0), args.remove(0)),
            Op::Vote(vote, _) => self.vote(vote, args.remove(0)),
            Op::BarrierCount(_) => self.barrier_count(&args[0]),
        }
    }

    /// The `u32` that a 16-bit result wraps from, where the device's compiler must not see that.
    ///
    /// NVIDIA's assembler makes 32768 of `neg.s16` and `abs.s16` of -32768. Its compiler finds those
    /// in any arithmetic that it can narrow.
    fn before_sixteen_bits(&self, ty: Type, op: Op, from: Type, args: &[String]) -> Option<String> {
        match op {
            _ if !self.has_ptx() || ty.bytes() != 2 || from.is_float() => None,
            Op::Unary(UnaryOp::Neg) => Some(format!("0u - (u32){}", args[0])),
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)) => {
                Some(format!("(u32){} {} (u32){}", args[0], symbol(op), args[1]))
            }
            Op::Cast if from.bytes() > 2 => Some(format!("(u32){}", args[0])),
            _ => None,
        }
    }

    fn binary(&self, op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
        use BinaryOp::*;
        let symbol = symbol(op);
        let (wide, mask) = (wrapping(ty), ty.bits() - 1);
        match op {
            MulHigh => self.multiply_high(ty, a, b),
            Rem if ty.is_float() => self.math("fmod", ty, &[a.into(), b.into()]),
            // Rounding twice is harmless here, since `f64` has more than twice the digits.
            Div if ty == Type::F32 && self.specialisation.widens_division => {
                format!("(f32)((f64){a} / (f64){b})")
            }
            Shl => format!("({ty})(({wide}){a} << ((u32){b} & {mask}u))"),
            Shr => format!("({ty})({a} >> ((u32){b} & {mask}u))"),
            Add | Sub | Mul if !ty.is_float() && ty != wide => {
                format!("({ty})(({wide}){a} {symbol} ({wide}){b})")
            }
            _ => format!("{a} {symbol} {b}"),
        }
    }

    fn cast(&self, from: Type, to: Type, value: &str) -> String {
        if !from.is_float() || to.is_float() {
            return format!("({to}){value}");
        }
        // Rust saturates, and gives zero for NaN. Both limits are zero or powers of two, so exact.
        let (least, greatest) = to.limits();
        let float = |limit: i128| {
            self.constant(Scalar::new(
                from,
                if from == Type::F32 {
                    (limit as f32).to_bits().into()
                } else {
                    (limit as f64).to_bits()
                },
            ))
        };
        let [zero, low, high] =
            [0, least, greatest].map(|limit| self.constant(Scalar::new(to, limit as u64)));
        format!(
            "{value} != {value} ? {zero} : {value} <= {} ? {low} : {value} >= {} ? {high} : ({to}){value}",
            float(least),
            float(greatest + 1)
        )
    }
}
