//! `f16`, `bf16`, `Complex`, `u128`, `Wrapping` and `char`.

use crate::{
    inputs::*,
    trace::{Trace, Traced},
};
use guanaco::{Complex, bf16, f16, prelude::*};
use std::{cmp::Reverse, num::Wrapping};

agree! {
    complex_f32 = complex::<f32>, [f32; 4]: quadruples();
    complex_f64 = complex::<f64>, [f64; 4]: quadruples();
    real_on_the_left, [f32; 4]: quadruples();
    complex_functions, (f64, f64): complex_parts();
    wide_integers, (u64, u64): pairs(&integer_edges());
    wrappers, (u32, u32): pairs(&integer_edges());
    characters, u8: 0..=255;
}

macro_rules! halves {
    ($($module:ident: $half:ident;)*) => { $(
        mod $module {
            use super::*;

            agree! {
                arithmetic, ($half, $half): pairs(&[0, 1, 0x3ff, 0x400, 0x3555, 0x3c00, 0x3f80, 0x4248, 0x7bff, 0x7c00, 0x7f7f, 0x7f80, 0x7fc1]
                    .map(|bits| [bits, bits | 0x8000].map($half::from_bits)).concat());
                rounding, f64: near_ties($half::from_bits);
            }

            #[device]
            fn arithmetic(t: &mut Trace, (a, b): ($half, $half)) {
                t.put([a + b, a - b, a * b, a / b, a % b, -a, a * b + $half::ONE]);
                t.put(([a == b, a != b, a < b, a >= b], a.partial_cmp(&b), a.total_cmp(&b)));
                t.put([a.min(b), a.max(b), a.signum(), a.copysign(b), a.clamp($half::NEG_ONE, $half::PI)]);
                t.put(([a.is_nan(), a.is_infinite(), a.is_finite(), a.is_normal(), a.is_sign_negative()], a.classify()));
                t.put((a.to_f32(), f64::from(a), $half::from_be_bytes(a.to_le_bytes()), $half::from(a.to_bits() as i8)));
                let mut x = $half::default();
                x += a;
                x *= &b;
                t.put((x, [a, b, a].iter().sum::<$half>(), [a, b].into_iter().product::<$half>()));
            }

            #[device]
            fn rounding(t: &mut Trace, x: f64) {
                t.put([$half::from_f32(x as f32), $half::from_f32(-x as f32), $half::from_f64(x)]);
            }
        }
    )* };
}

halves! {
    of_f16: f16;
    of_bf16: bf16;
}

/// The midpoints between neighbouring numbers of 16 bits, and what lies just beside them.
fn near_ties<H: Into<f64>>(from_bits: fn(u16) -> H) -> Vec<f64> {
    let starts = (0..0x7f80).step_by(251).chain([0x3ff, 0x7bfe, 0x7bff, 0x7f7e]);
    let ties = starts.map(|bits| from_bits(bits).into().midpoint(from_bits(bits + 1).into()));
    let near = ties.flat_map(|tie| [0.0, 1e-6, -1e-6, 1e-12].map(|by| tie * (1.0 + by)));
    near.chain([65519.9, 65520.0, 1e300, 1e-300]).collect()
}

fn quadruples<T: Real>() -> Vec<[T; 4]> {
    let parts = pairs(&[0.0, -0.0, 0.3, -1.7, 1e30].map(T::of));
    pairs(&parts).into_iter().map(|((a, b), (c, d))| [a, b, c, d]).collect()
}

#[device]
#[allow(clippy::op_ref)]
fn complex<T: Real + Traced>(t: &mut Trace, [a, b, c, d]: [T; 4]) {
    let (z, w) = (Complex::new(a, b), Complex { re: c, im: d });
    t.put([z + w, z - w, z * w, z / w, -z, &z * &w, z + c, z - c, z * c, z / c]);
    t.put([
        z.conj(),
        z.inv(),
        z.scale(c),
        z.unscale(d),
        z.powu(5),
        z.powi(-2),
        Complex::<T>::i() * z,
    ]);
    t.put((z.norm_sqr(), z == w));
    let mut x = Complex::from(a);
    x += w;
    x *= z;
    x -= c;
    x /= w;
    t.put([x, [z, w].iter().sum(), [z, w].into_iter().product()]);
}

#[device]
fn real_on_the_left(t: &mut Trace, [a, b, c, _]: [f32; 4]) {
    let z = Complex::new(a, b);
    t.put([c + z, c - z, c * z, c / z, 2.0 * z + Complex::<f32>::I, Complex::default()]);
    t.put((z.l1_norm(), (z / c).is_nan(), (z / c).is_finite(), (z / c).is_infinite()));
}

/// Marked, these are guanaco's functions, and unmarked they are num-complex's.
macro_rules! complex_functions {
    ($($(#[$mark:meta])? $name:ident),*) => { $(
        $(#[$mark])?
        fn $name(z: Complex<f64>) -> [Complex<f64>; 17] {
            let (w, (radius, angle)) = (Complex::new(0.5, -1.25), z.to_polar());
            [
                z.exp(), z.exp2(), z.expf(3.0), z.ln(), z.log(3.0), z.log2(), z.log10(), z.sqrt(),
                z.powf(1.5), z.powc(w), z.sin(), z.cos(), z.tan(), z.sinh() + 2.0 * z.cosh(), z.tanh(),
                z.fdiv(w), Complex::from_polar(radius, angle) * Complex::cis(z.arg()),
            ]
        }
    )* };
}
complex_functions!(
    #[device]
    marked,
    unmarked
);

#[device]
fn complex_functions(t: &mut Trace, (re, im): (f64, f64)) {
    t.put(marked(Complex::new(re, im)));
}

fn complex_parts() -> Vec<(f64, f64)> {
    pairs(&[0.0, -0.0, 0.3, -1.7, 4.0, 0.77, 2.9])
}

#[test]
fn complex_functions_are_close_to_those_of_num_complex() {
    for (re, im) in complex_parts().into_iter().filter(|&parts| parts != (0.0, 0.0)) {
        let z = Complex::new(re, im);
        for (at, (actual, expected)) in marked(z).into_iter().zip(unmarked(z)).enumerate() {
            let is_close = (actual - expected).norm() <= 1e-13 * expected.norm();
            assert!(is_close, "function {at} of {z}: {actual} is not {expected}");
        }
    }
}

#[device]
impl Traced for u128 {
    fn write(&self, t: &mut Trace) {
        t.put((*self as u64, (*self >> 64) as u64));
    }
}

#[device]
fn wide_integers(t: &mut Trace, (a, b): (u64, u64)) {
    let (x, y) = (u128::from(a) * b as u128, (b as u128) << 64 | a as u128);
    t.put([x, x.wrapping_add(y), x.wrapping_sub(y), x.wrapping_mul(y), x & y, x ^ !y]);
    t.put([y << (a % 128), y >> (b % 128), a as i64 as u128, x.max(y)]);
    t.put((x == y, x < y, y as u16));
    for divisor in [u128::from(b), x] {
        if divisor != 0 {
            t.put([y / divisor, y % divisor]);
        }
    }
}

#[device]
fn wrappers(t: &mut Trace, (a, b): (u32, u32)) {
    let (x, mut y) = (Wrapping(a), Wrapping(b));
    let (least, mut by) = (Wrapping(i32::MIN), Wrapping(b as i32 | 1));
    t.put([least / Wrapping(-1), least % Wrapping(-1), least / by, least % by].map(|w| w.0));
    by /= Wrapping(-3);
    by %= 5;
    t.put((by.0, (x / (y | Wrapping(1))).0));
    y *= x + Wrapping(7);
    y ^= y >> 13;
    y += b;
    t.put([y, x - y, -x, !x & y, x << b as usize].map(|wrapped| wrapped.0));
    t.put((x < y, x == y, Reverse(a).cmp(&Reverse(b))));
}

#[device]
fn characters(t: &mut Trace, byte: u8) {
    let character = char::from(byte);
    t.put((character as u32, character < 'a', matches!(character, 'A'..='Z' | 'é')));
    t.put(char::from_u32(u32::from(byte) << 8).map(u32::from));
    t.put([byte.is_ascii_digit(), byte.is_ascii_punctuation(), byte.is_ascii_whitespace()]);
    t.put([byte.to_ascii_lowercase(), byte.to_ascii_uppercase()]);
}
