//! Casts between types of numbers. Earlier passes have made sure that a float which becomes an
//! integer fits in it.

use super::{Gang, Held, Parts, arithmetic::wrapped, gang::lane_type, sum::Sum};
use crate::{
    ir::{Operand, Temp},
    machine::{Assembly, Condition, Op, Value},
    types::Type::{self, *},
};

/// The bits of a 64-bit integer that a double may lose.
const LOW_BITS: u64 = (1 << 11) - 1;

impl Gang<'_> {
    pub(super) fn cast(&mut self, value: Operand, result: Temp) -> Held {
        let (from, to) = (value.ty(), result.ty);
        match (from.is_float(), to.is_float()) {
            (false, false) => self.between_integers(value, result),
            (false, true) if self.is_uniform => {
                self.each_part(&[value], &|code, own| float_of_register(code, own[0], from, to))
            }
            (true, false) if self.is_uniform => {
                self.each_part(&[value], &|code, own| register_of_float(code, own[0], from, to))
            }
            _ => {
                let parts = self.vectors(value);
                Held::Vectors(self.converted(
                    parts,
                    lane_type(from),
                    if to.bits() < 32 { I32 } else { to },
                ))
            }
        }
    }

    fn between_integers(&mut self, value: Operand, result: Temp) -> Held {
        let (from, to) = (value.ty(), result.ty);
        let keeps_value = to.holds(from) || to.bits() == 64;
        if self.is_uniform {
            return match self.held(value) {
                held @ Held::Sum(_) if keeps_value => held,
                _ => self.each_part(&[value], &|code, own| {
                    if keeps_value { own[0] } else { code.op(Op::Extend, to, own) }
                }),
            };
        }
        if self.body.shapes.get(result.into()).is_linear() || from.bits() == 64 && to.bits() == 64 {
            return self.held(value);
        }
        if to.bits() == 64 && from != Bool {
            return Held::Sum(Sum::indexed(
                self.vectors(value),
                if from == U32 { U32 } else { I32 },
                value,
            ));
        }
        let parts = self.resized_integer(value, lane_type(to));
        Held::Vectors(
            parts
                .into_iter()
                .map(|own| if keeps_value { own } else { wrapped(self.code, to, own) })
                .collect(),
        )
    }

    /// An integer as vectors whose lanes have the type `to`, cut or extended as need be.
    pub(super) fn resized_integer(&mut self, value: Operand, to: Type) -> Parts {
        let (from, held) = (value.ty(), self.held(value));
        match held {
            Held::Mask(_) => return self.vectors_of(&held, to),
            Held::Sum(Sum { index: None, .. }) if to.bits() <= from.bits() => {
                return self.vectors_of(&held, to);
            }
            _ => {}
        }
        let parts = self.vectors_of(&held, from);
        match (from.bits() == 64, to.bits() == 64) {
            (true, false) => self.narrowed(&parts, Op::Unzip { is_odd: false }, U32),
            (false, true) => self.widened(&parts, lane_type(from), to),
            _ => parts,
        }
    }

    /// Converts vectors where at least one of the two types is a float.
    fn converted(&mut self, parts: Parts, from: Type, to: Type) -> Parts {
        let (middle, parts) = match (from, to) {
            (F32, F64) | (I32, F64) => return self.widened(&parts, from, to),
            (F64, F32) | (F64, I32) => return self.narrowed(&parts, Op::Narrow, to),
            _ if from.bits() == to.bits() => return self.map(Op::Convert { from }, to, &[&parts]),
            (F64, _) => {
                let wide = self.converted(parts, F64, I64);
                return self.narrowed(&wide, Op::Unzip { is_odd: false }, U32);
            }
            (U32, _) => (I64, self.widened(&parts, U32, U64)),
            (F32, _) => (F64, self.widened(&parts, F32, F64)),
            _ => {
                let sticky =
                    parts.into_iter().map(|own| fit_for_double(self.code, own, from)).collect();
                (F64, self.converted(sticky, from, F64))
            }
        };
        self.converted(parts, middle, to)
    }
}

/// Prepares a 64-bit integer for going to `f32` by way of `f64`, which would round twice. The bits
/// that an `f64` cannot hold are replaced by one sticky bit, so the first step is exact and the
/// second rounds as a direct conversion would.
fn fit_for_double(code: &mut Assembly, value: Value, ty: Type) -> Value {
    let low = code.by(Op::And, ty, value, LOW_BITS);
    let carry = code.by(Op::Add, ty, low, LOW_BITS);
    let noted = code.op(Op::Or, ty, &[value, carry]);
    let noted = code.by(Op::And, ty, noted, !LOW_BITS);
    let moved = if ty.is_signed() { code.by(Op::Add, ty, value, 1 << 52) } else { value };
    let high = code.by(Op::Shr, U64, moved, 53);
    let is_exact = code.by(Op::Compare(Condition::Eq), ty, high, 0);
    code.select(ty, is_exact, value, noted)
}

fn float_of_register(code: &mut Assembly, value: Value, from: Type, to: Type) -> Value {
    let float = |code: &mut Assembly, value| {
        let first = code.op(Op::FromInteger, to, &[value]);
        if code.machine.is_scalar { first } else { code.op(Op::Splat, to, &[first]) }
    };
    if from != U64 {
        return float(code, value);
    }
    // The instruction takes signed integers. So a value with its top bit set is halved first and
    // doubled after, and its last bit is kept so that it rounds the same.
    let top = code.by(Op::Shr, U64, value, 63);
    let (half, last) = (code.op(Op::Shr, U64, &[value, top]), code.op(Op::And, U64, &[value, top]));
    let (half, factor) = (code.op(Op::Or, U64, &[half, last]), code.by(Op::Add, U64, top, 1));
    let floats = [half, factor].map(|own| float(code, own));
    code.op(Op::Mul, to, &floats)
}

fn register_of_float(code: &mut Assembly, value: Value, from: Type, to: Type) -> Value {
    if to != U64 {
        return code.op(Op::ToInteger, from, &[value]);
    }
    // The instruction gives signed integers. A float of 2^63 or more is even, so convert half of it
    // and double that.
    let half = code.float(from, 0.5);
    let half = code.op(Op::Mul, from, &[value, half]);
    let [whole, half] = [value, half].map(|own| code.op(Op::ToInteger, from, &[own]));
    let (is_small, doubled) =
        (code.by(Op::Compare(Condition::Lt), U64, half, 1 << 62), code.by(Op::Shl, U64, half, 1));
    code.select(U64, is_small, whole, doubled)
}
