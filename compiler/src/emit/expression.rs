//! Operations as C expressions that give Rust's bits.

use super::{
    Emitter,
    dialect::{Helpers, Image},
    ptx, sub_groups,
};
use crate::{
    Routine,
    ir::{Access, AtomicOp, BinaryOp, Op, Operand, Sampling, Sharing, Space, UnaryOp},
    types::{Parameter, Scalar, Type},
};

/// The type that wrapping arithmetic on `ty` is done in. C would promote a narrower one to `int`.
fn wrapping(ty: Type) -> Type {
    if ty.bytes() == 8 { Type::U64 } else { Type::U32 }
}

fn symbol(op: BinaryOp) -> &'static str {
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
        let (ty, long) = (value.ty, self.dialect.long());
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

    pub(super) fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Temp(temp) => format!("t{}", temp.id),
            Operand::Constant(value) => self.constant(value),
        }
    }

    /// A pointer to bytes, and its address space.
    pub(super) fn address(&self, access: Access) -> (String, &'static str) {
        let (pointer, space) = self.memory(access.space);
        (format!("{pointer} + {}", self.operand(access.offset)), space)
    }

    /// The function that reads this memory past the cache, if it is to be read so.
    pub(super) fn streaming_load(&self, access: Access) -> Option<&'static str> {
        let Space::Parameter(number) = access.space else { return None };
        self.dialect.streaming_load().filter(|_| self.unit.signature.param(number).is_streamed)
    }

    /// The scalar in memory, to read or assign.
    pub(super) fn scalar_at(&mut self, access: Access, ty: Type) -> String {
        let (address, space) = self.address(access);
        if access.alignment.count == 0 {
            let qualifier = if access.sharing == Sharing::Volatile { "volatile " } else { "" };
            return format!("*({qualifier}{space} {ty}*)({address})");
        }
        // Show the alignment by accessing the scalar as a lane of an aligned struct.
        // `__builtin_assume_aligned` would be simpler, but makes the compiler forget that a region
        // is only read.
        let (bytes, past) = (1 << access.alignment.count, usize::from(access.alignment.value));
        let pack = self.helpers.pack(self.dialect, ty, bytes / ty.bytes());
        format!("(({space} {pack}*)({address} - {past}))->lane[{}]", past / ty.bytes())
    }

    /// The C expression that computes `op`, whose result is a `ty`.
    pub(super) fn operation(&mut self, ty: Type, op: &Op) -> String {
        let args = Vec::from_iter(op.operands().into_iter().map(|operand| self.operand(operand)));
        let (dialect, first) = (self.dialect, args.first().map_or("", String::as_str));
        match *op {
            Op::Unary { op: UnaryOp::Neg, .. } if ty.is_float() => format!("-{first}"),
            Op::Unary { op: UnaryOp::Neg, .. } => format!("({ty})(0u - ({}){first})", wrapping(ty)),
            Op::Unary { op: UnaryOp::Not, .. } if ty == Type::Bool => format!("!{first}"),
            Op::Unary { op: UnaryOp::Not, .. } => format!("({ty})~{first}"),
            Op::Unary { op: UnaryOp::Opaque, .. } => ptx::opaque(&mut self.helpers, first),
            Op::Unary { op, value } => {
                dialect.bit_operation(&mut self.helpers, op, value.ty(), first)
            }
            Op::Binary { op, left, .. } => self.binary(op, left.ty(), first, &args[1]),
            Op::NoWrap { op, .. } => format!("{first} {} {}", symbol(op), args[1]),
            Op::Cast { .. } | Op::Truncate { .. } => format!("({ty}){first}"),
            Op::Reinterpret { .. } => {
                format!("({ty})AS_{}({first})", if ty.is_float() { ty } else { ty.unsigned() })
            }
            Op::Select { .. } => format!("{first} ? {} : {}", args[1], args[2]),
            Op::Math { function, .. } if let Some(routine) = Routine::behind(function, ty) => {
                let name = format!("{}_{ty}", function.name());
                self.define(&name, routine, ty);
                format!("{name}({})", args.join(", "))
            }
            Op::Math { function, .. } => {
                format!("{}({})", dialect.math(function.name(), ty), args.join(", "))
            }
            Op::Argument { offset } if self.unit.is_routine => format!("a{offset}"),
            Op::Argument { offset } => argument(offset, ty),
            Op::Native { which, axis } => (self.warps.and(self.unit.block))
                .and_then(|block| sub_groups::in_flat_block(which, axis, block))
                .unwrap_or_else(|| dialect.native(which, axis)),
            Op::Get { var, .. } => format!("v{}[{first}]", var.0),
            Op::Lookup { ref table, .. } => self.lookup(table, ty, first),
            // A load that may be joined with its neighbours gains more by that.
            Op::Load { access }
                if let Some(load) = self.streaming_load(access)
                    && access.alignment.count == 0
                    && ty != Type::Bool =>
            {
                format!("{load}((const {ty}*)({}))", self.address(access).0)
            }
            Op::Load { access } => self.scalar_at(access, ty),
            Op::Atomic { op, access, .. } => self.atomic(op, access, ty, &args[1..]),
            Op::ReadPixel { image, channel, sampling, ref at } => {
                self.with_image(image, sampling, at, &mut |helpers, image| {
                    dialect.read_pixel(helpers, image, sampling, channel)
                })
            }
            Op::Shuffle { lane, .. } => match self.warps {
                Some(warps) => warps.shuffle(first, &args[1], lane.known().is_some()),
                None => ptx::shuffle(&mut self.helpers, first, &args[1]),
            },
            Op::Vote { vote, .. } => match self.warps {
                Some(warps) => warps.vote(&mut self.helpers, vote, first),
                None => ptx::vote(&mut self.helpers, vote, first),
            },
            Op::BarrierCount { .. } => dialect.counting_barrier(first).expect("the target has one"),
            Op::Overflows { .. } => unreachable!("only the host checks for overflow"),
            Op::Coordinate { .. } | Op::Open { .. } | Op::WarpSize | Op::WarpIndex | Op::Lane => {
                unreachable!("{op:?} has been made of the driver's coordinates")
            }
        }
    }

    fn binary(&self, op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
        use BinaryOp::*;
        let (symbol, wide, mask) = (symbol(op), wrapping(ty), ty.bits() - 1);
        match op {
            MulHigh => format!("{}({a}, {b})", self.dialect.multiply_high(ty)),
            Rem if ty.is_float() => format!("{}({a}, {b})", self.dialect.math("fmod", ty)),
            Shl => format!("({ty})(({wide}){a} << ((u32){b} & {mask}u))"),
            Shr => format!("({ty})({a} >> ((u32){b} & {mask}u))"),
            Add | Sub | Mul if !ty.is_float() && ty != wide => {
                format!("({ty})(({wide}){a} {symbol} ({wide}){b})")
            }
            _ => format!("{a} {symbol} {b}"),
        }
    }

    fn atomic(&mut self, op: AtomicOp, access: Access, ty: Type, values: &[String]) -> String {
        // Only `min` and `max` depend on the sign. The others use unsigned types, since not every
        // language has them for signed ones.
        let is_ordered = matches!(op, AtomicOp::Min | AtomicOp::Max);
        let own = if is_ordered || ty.is_float() { ty } else { ty.unsigned() };
        let (mut function, (address, space)) = (self.dialect.atomic(op, own), self.address(access));
        if access.space == Space::FaultRecord {
            // The manual tells users to look for this name.
            self.helpers.define("CLAIM", format!("#define CLAIM {function}"));
            function = "CLAIM".into();
        }
        let values = String::from_iter(values.iter().map(|value| format!(", ({own}){value}")));
        format!(
            "({ty}){function}(({}{space} {own}*)({address}){values})",
            self.dialect.atomic_qualifier()
        )
    }

    pub(super) fn with_image(
        &mut self,
        number: u16,
        sampling: Sampling,
        at: &[Operand],
        spell: &mut dyn FnMut(&mut Helpers, Image) -> String,
    ) -> String {
        let param = self.unit.signature.param(number);
        let Parameter::Image(_, parameter) = param.kind else {
            unreachable!("lowering makes image operations only of image parameters")
        };
        let (name, handle) =
            (&format!("p{number}"), &argument(8 * param.slots.handle(sampling), Type::U64));
        let at = &Vec::from_iter(at.iter().rev().map(|&at| self.operand(at)));
        spell(&mut self.helpers, Image { parameter, name, handle, at })
    }
}

fn argument(offset: usize, ty: Type) -> String {
    let word = format!("words.at[{}]", offset / 8);
    let bits =
        if offset.is_multiple_of(8) { word } else { format!("({word} >> {})", offset % 8 * 8) };
    match ty {
        Type::U64 => bits,
        Type::Bool => format!("(u8){bits} != 0"),
        _ if ty.is_float() => format!("AS_{ty}(({}){bits})", ty.unsigned()),
        _ => format!("({ty}){bits}"),
    }
}
