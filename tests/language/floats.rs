//! The operations of floats, but for the elementary functions of `accuracy.rs`.

use crate::{
    inputs::*,
    trace::{Trace, Traced},
};
use guanaco::prelude::*;

macro_rules! float {
    ($($module:ident: $float:ident $bits:ident;)*) => { $(
        mod $module {
            use super::*;

            agree! {
                every_exact_method, ($float, $float): pairs(&float_edges());
                through_real = generic::<$float>, ($float, $float): pairs(&float_edges());
            }

            #[device]
            #[allow(clippy::unnecessary_cast)]
            fn every_exact_method(t: &mut Trace, (a, b): ($float, $float)) {
                t.put(([a + b, a - b, a * b, a / b, a % b, -a], a * b + a, a.mul_add(b, a)));
                t.put(([a == b, a != b, a < b, a <= b, a > b, a >= b], a.partial_cmp(&b), a.total_cmp(&b)));
                t.put([a.floor(), a.ceil(), a.round(), a.round_ties_even(), a.trunc(), a.fract()]);
                t.put([a.abs(), a.signum(), a.recip(), a.sqrt(), a.to_degrees(), a.to_radians()]);
                // Rust leaves open which of two zeros `min` and `max` give.
                t.put([a.min(b) + 0.0, a.max(b) + 0.0, a.clamp(-1.0, 2.0), a.midpoint(b)]);
                t.put([a.div_euclid(b), a.rem_euclid(b), Real::remainder(a, b), a.next_up(), a.next_down()]);
                t.put([a.powi(2), a.powi(-3), a.powi(0), a.powi(b as i8 as i32)]);
                t.put(([a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_subnormal()], a.classify()));
                t.put((b.copysign(a), a.is_sign_negative(), a.is_sign_positive(), a.to_bits()));
                t.put(($float::from_bits(a.to_bits() ^ 1), a.to_be_bytes(), $float::from_le_bytes(b.to_le_bytes())));
                t.put(((a as u8, a as i8, a as u16, a as i16), (a as u32, a as i32, a as u64, a as i64)));
                t.put((a as f32, a as f64, a as usize, a.to_bits() as $bits as $float));
                t.put([std::$float::consts::PI, $float::EPSILON, $float::MIN_POSITIVE, $float::NEG_INFINITY]);
                let mut x = a;
                x += b;
                x *= &a;
                x -= 0.1;
                x /= 3.0;
                x %= 7.0;
                t.put((x, [a, b].iter().sum::<$float>(), [a; 0].iter().sum::<$float>(), [a, b].iter().product::<$float>()));
            }
        }
    )* };
}

float! {
    of_f32: f32 i32;
    of_f64: f64 i64;
}

#[device]
fn generic<T: Real + Traced>(t: &mut Trace, (a, b): (T, T)) {
    let mut x = a * T::of(0.1) + T::one();
    x += b / T::of(3);
    x *= T::from(2.5).unwrap();
    t.put([x, -x, x.sqrt(), x.abs().max(T::epsilon()), x.mul_add(a, b), x.powi(3), a.abs_sub(b)]);
    t.put([a.floor(), a.signum(), a.to_degrees(), a.to_radians(), a.recip(), a.remainder(b)]);
    t.put([T::zero(), T::neg_zero(), T::nan(), T::infinity(), T::min_value(), T::max_value()]);
    t.put([T::PI(), T::TAU(), T::E(), T::SQRT_2(), T::LN_2(), T::FRAC_PI_4(), T::default()]);
    t.put((a.to_u8(), a.to_i32(), a.to_u64(), a.to_i64()));
    t.put((a.to_f32(), a.to_f64(), i16::of(a), [a.is_zero(), a.is_one(), a.is_nan(), a < b]));
    t.put([a, b].iter().map(|&x| x * x).sum::<T>());
}
