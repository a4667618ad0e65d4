//! Every operator, cast and method of integers, at the edges of each width.

use crate::{
    inputs::*,
    trace::{Trace, Traced},
};
use guanaco::prelude::*;

/// The cases of one type. Only signed types have some methods, and only unsigned ones others.
macro_rules! integer {
    ($($module:ident: $int:ident, $sign:ident $other:ident;)*) => { $(
        mod $module {
            use super::*;

            agree! {
                every_method, ($int, $int): pairs(&integer_edges());
            }

            integer!(@$sign $int $other);

            #[device]
            #[allow(clippy::unnecessary_cast, clippy::unnecessary_fallible_conversions)]
            fn every_method(t: &mut Trace, (a, b): ($int, $int)) {
                let n = b as u32;
                t.put((a & b, a | b, a ^ b, !a));
                t.put(([a == b, a != b, a < b, a <= b, a > b, a >= b], a.cmp(&b), a.min(b), a.max(b)));
                t.put((a.overflowing_add(b), a.wrapping_add(b), a.checked_add(b), a.saturating_add(b)));
                t.put((a.overflowing_sub(b), a.wrapping_sub(b), a.checked_sub(b), a.saturating_sub(b)));
                t.put((a.overflowing_mul(b), a.wrapping_mul(b), a.checked_mul(b), a.saturating_mul(b)));
                t.put((a.overflowing_pow(n), a.wrapping_pow(n), a.checked_pow(n), a.saturating_pow(n)));
                t.put((a.overflowing_neg(), a.wrapping_neg(), a.checked_neg(), (a & 3).pow(n & 3)));
                t.put((a.checked_div(b), a.checked_rem(b), a.checked_div_euclid(b), a.checked_rem_euclid(b)));
                if b != 0 {
                    t.put((a.wrapping_div(b), a.wrapping_rem(b), a.saturating_div(b), a.overflowing_div(b)));
                    t.put((a.wrapping_div_euclid(b), a.wrapping_rem_euclid(b), a.overflowing_rem(b)));
                }
                if a.checked_div(b).is_some() {
                    t.put((a / b, a % b, a.div_euclid(b), a.rem_euclid(b)));
                }
                t.put((a << (n % $int::BITS), a >> (b & 7), a.wrapping_shl(n), a.wrapping_shr(n)));
                t.put((a.checked_shl(n), a.checked_shr(n), a.overflowing_shl(n), a.overflowing_shr(n)));
                t.put((a.unbounded_shl(n), a.unbounded_shr(n), a.rotate_left(n), a.rotate_right(n)));
                t.put((a.count_ones(), a.count_zeros(), a.leading_zeros(), a.leading_ones()));
                t.put((a.trailing_zeros(), a.trailing_ones(), a.reverse_bits(), a.swap_bytes()));
                t.put((a.abs_diff(b), a.midpoint(b), a.clamp(b.min(9), 9), a.checked_ilog2()));
                t.put((a.checked_ilog10(), a.checked_ilog(b)));
                if a > 0 {
                    t.put((a.ilog2(), a.ilog10(), a.ilog(b.max(2)), a.isqrt()));
                }
                t.put((a.to_be(), a.to_le(), $int::from_be(a), $int::from_le(a)));
                t.put((a.to_le_bytes(), a.to_be_bytes(), $int::from_ne_bytes(b.to_ne_bytes())));
                t.put(($int::from_be_bytes(a.to_le_bytes()), $int::from_le_bytes(a.to_be_bytes())));
                t.put(((a as u8, a as i8, a as u16, a as i16), (a as u32, a as i32, a as u64, a as i64)));
                t.put((a as f32, a as f64, u8::try_from(a).ok(), i16::try_from(a).ok()));
                t.put((u32::try_from(a).ok(), i64::try_from(a).ok(), usize::try_from(a).ok()));
                let mut x = a & 7;
                x += 9;
                x *= 3;
                x -= b & 3;
                x <<= 1;
                x /= 3;
                x ^= a;
                x >>= 1_u8;
                x |= b & 0x11;
                x &= !2;
                x %= 100;
                t.put(x);
                of_this_sign(t, a, b);
            }
        }
    )* };
    (@signed $int:ident $unsigned:ident) => {
        #[device]
        fn of_this_sign(t: &mut Trace, a: $int, b: $int) {
            let u: $unsigned = b.cast_unsigned();
            t.put((a.overflowing_abs(), a.wrapping_abs(), a.checked_abs(), a.saturating_abs()));
            t.put((a.unsigned_abs(), a.signum(), a.is_positive(), a.is_negative()));
            t.put((a.saturating_neg(), (a | 1).abs(), -(a | 1), a.checked_isqrt()));
            t.put((a.overflowing_add_unsigned(u), a.wrapping_add_unsigned(u)));
            t.put((a.checked_add_unsigned(u), a.saturating_add_unsigned(u)));
            t.put((a.overflowing_sub_unsigned(u), a.wrapping_sub_unsigned(u)));
            t.put((a.checked_sub_unsigned(u), a.saturating_sub_unsigned(u)));
        }
    };
    (@unsigned $int:ident $signed:ident) => {
        #[device]
        fn of_this_sign(t: &mut Trace, a: $int, b: $int) {
            let s: $signed = b.cast_signed();
            t.put((a.overflowing_add_signed(s), a.wrapping_add_signed(s)));
            t.put((a.checked_add_signed(s), a.saturating_add_signed(s)));
            t.put((a.overflowing_sub_signed(s), a.wrapping_sub_signed(s)));
            t.put((a.checked_sub_signed(s), a.saturating_sub_signed(s)));
            t.put((a.is_power_of_two(), a.checked_next_power_of_two(), (a / 2).next_power_of_two()));
            t.put((a.is_multiple_of(b), a.div_ceil(b | 1), (a / 2).next_multiple_of(b / 2 + 1)));
            t.put(a.checked_next_multiple_of(b));
        }
    };
}

integer! {
    of_u8: u8, unsigned i8;
    of_i8: i8, signed u8;
    of_i16: i16, signed u16;
    of_u32: u32, unsigned i32;
    of_i32: i32, signed u32;
    of_usize: usize, unsigned isize;
    of_i64: i64, signed u64;
}

agree! {
    generic_u16 = generic::<u16>, (u16, u16): pairs(&integer_edges());
    generic_isize = generic::<isize>, (isize, isize): pairs(&integer_edges());
    booleans, (i32, i32): small_pairs();
}

#[device]
fn generic<T: Integer + Traced>(t: &mut Trace, (a, b): (T, T)) {
    let mut small = a & T::of(63);
    small *= T::of(3.9) + T::one();
    t.put((small, small.pow(2), a >> 3, a.max(b)));
    t.put((a.count_ones(), a.leading_zeros(), a.rotate_left(5), a.swap_bytes()));
    t.put((a.saturating_add(b), a.checked_mul(&b), a.checked_add(&b), a.checked_div(&b)));
    t.put((a.is_zero(), a.to_i8(), a.to_f32(), <T as num_traits::NumCast>::from(-3)));
    t.put((T::min_value(), T::max_value(), f32::of(a), [small, T::zero()].iter().sum::<T>()));
}

#[device]
fn booleans(t: &mut Trace, (a, b): (i32, i32)) {
    let (p, mut q) = (a > 2, b > 2);
    t.put(([p & q, p | q, p ^ q, !p, p == q], p.cmp(&q), p as i8 - 1, u64::from(q)));
    q ^= p;
    q |= a == 0;
    q &= b != 0;
    t.put((q, p.max(q), p.then(|| a / (a - 2)), q.then_some(b)));
}
