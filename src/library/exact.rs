//! Division, square root and remainders with IEEE's bits, for devices whose own are not exact.
//!
//! Each is a kernel over values, whose program stands in for the operation. None can fault, and none of
//! `f32` needs `f64`. [`divide`] and [`square_root`] each ask the device for one estimate, on a number
//! from 1 to 4, and that operation must stay the device's own. The rest is 32-bit integer arithmetic.
//!
//! A *mantissa* here is an integer in `2^23..2^24`, and an exponent has `f32`'s bias.

use super::soft::{
    double,
    single::{INFINITY, NAN, ONE, SIGN, is_special, round, unpack},
};
use crate::kernel::Real;
use guanaco_macros::{device, kernel};

/// A mantissa plus this is the bits of a float in `1.0..2.0`.
const TO_FLOAT: u32 = 126 * ONE;
/// The most bits of a quotient that [`divide_step`] finds at once.
const STEP_BITS: u32 = 12;
/// How many floats the estimate of a reciprocal may be off by. OpenCL allows 2.5 ulp.
const RECIPROCAL_SLACK: u32 = 128;

/// `a / b`, rounded to nearest even.
#[kernel]
pub(crate) fn divide(a: f32, b: f32) -> f32 {
    divide_with(a, b, |x| 1.0 / x)
}

/// `x.sqrt()`, rounded to nearest.
#[kernel]
pub(crate) fn square_root(x: f32) -> f32 {
    square_root_with(x, |x| x.sqrt())
}

/// `a % b`. Its loop has a round for each 12 by which the exponents differ, so at most 23.
#[kernel]
pub(crate) fn remainder(a: f32, b: f32) -> f32 {
    let sign = a.to_bits() & SIGN;
    let (a, b) = (a.to_bits() & !SIGN, b.to_bits() & !SIGN);
    let magnitude = if (a >= INFINITY) | (b > INFINITY) | (b == 0) {
        NAN
    } else if a < b {
        a
    } else {
        let ((dividend, high), (divisor, low)) = (unpack(a), unpack(b));
        let (distance, reciprocal) = ((high - low) as u32, reciprocal_of(divisor));
        let mut rest = divide_step(dividend, distance % STEP_BITS, divisor, reciprocal).1;
        for _ in 0..distance / STEP_BITS {
            rest = divide_step(rest, STEP_BITS, divisor, reciprocal).1;
        }
        rest -= if rest >= divisor { divisor } else { 0 };
        let shift = rest.leading_zeros() - 8;
        if rest == 0 { 0 } else { round(rest << (shift + 1), low - shift as i32, false) }
    };
    f32::from_bits(sign | magnitude)
}

/// `a % b`. Its loop has a round for each 11 by which the exponents differ, so at most 191.
#[kernel]
pub(crate) fn double_remainder(a: f64, b: f64) -> f64 {
    let sign = a.to_bits() & double::SIGN;
    let (a, b) = (a.to_bits() & !double::SIGN, b.to_bits() & !double::SIGN);
    let magnitude = if (a >= double::INFINITY) | (b > double::INFINITY) | (b == 0) {
        double::NAN
    } else if a < b {
        a
    } else {
        let ((mut rest, high), (divisor, low)) = (double::unpack(a), double::unpack(b));
        let mut distance = (high - low) as u32;
        loop {
            let step = distance.min(double::SPARE);
            (rest, distance) = ((rest << step).checked_rem(divisor).unwrap_or(0), distance - step);
            if distance == 0 {
                break;
            }
        }
        let shift = rest.leading_zeros() - double::SPARE;
        if rest == 0 { 0 } else { double::round(rest << (shift + 1), low - shift as i32, false) }
    };
    f64::from_bits(sign | magnitude)
}

/// What is left of `a` after the nearest multiple of `b`, with ties to an even one. Each step is exact.
#[kernel]
pub(crate) fn nearest_remainder<T: Real>(a: T, b: T) -> T {
    let step = b.abs();
    let mut rest = a.abs() % (step + step);
    if rest + rest > step {
        let less = rest - step;
        rest = if less + less >= step { less - step } else { less };
    }
    if a.is_sign_negative() { -rest } else { rest }
}

#[kernel]
pub(crate) fn double_multiply_add(a: f64, b: f64, c: f64) -> f64 {
    double::fused(a, b, c)
}

/// `estimate` is `1 / x` within [`RECIPROCAL_SLACK`]. It depends on `b` alone, so that a loop which
/// keeps its divisor needs only one.
#[device(library)]
fn divide_with(a: f32, b: f32, estimate: impl Fn(f32) -> f32) -> f32 {
    let sign = (a.to_bits() ^ b.to_bits()) & SIGN;
    let (a, b) = (a.to_bits() & !SIGN, b.to_bits() & !SIGN);
    let ((dividend, high), (divisor, low)) = (unpack(a), unpack(b));
    // Read as a mantissa, a float in `0.5..1.0` is scaled by 2^24.
    let scaled = estimate(f32::from_bits(divisor + TO_FLOAT)).to_bits() - (TO_FLOAT - ONE);
    let reciprocal = (scaled - RECIPROCAL_SLACK) >> 8;

    let doubling = (dividend < divisor) as u32;
    let (upper, rest) = divide_step(dividend << doubling, STEP_BITS, divisor, reciprocal);
    let (lower, rest) = divide_step(rest, STEP_BITS, divisor, reciprocal);
    let quotient = (upper << STEP_BITS) + lower + (rest >= divisor) as u32;
    let is_inexact = (rest != 0) & (rest != divisor);
    let mut magnitude = round(quotient, high - low + 127 - doubling as i32, is_inexact);

    if is_special(a) | is_special(b) {
        let limit = if a > b { INFINITY } else { 0 };
        magnitude = if (a == b) | (a > INFINITY) | (b > INFINITY) { NAN } else { limit };
    }
    f32::from_bits(sign | magnitude)
}

/// `estimate` is the square root within 7 floats. OpenCL allows 3 ulp, which below 1 are 6 floats.
#[device(library)]
fn square_root_with(x: f32, estimate: impl Fn(f32) -> f32) -> f32 {
    let bits = x.to_bits();
    let (mantissa, exponent) = unpack(bits);
    // Only an even power of two can be taken out of the root.
    let doubling = !exponent as u32 & 1;
    // The square has 48 bits, but its distance from that of a near root fits in the low 32.
    let square = mantissa << (23 + doubling);
    let shortfall = |root: u32| square.wrapping_sub(root.wrapping_mul(root)) as i32;

    let guess = estimate(f32::from_bits(mantissa + TO_FLOAT + doubling * ONE)).to_bits() - TO_FLOAT;
    // Newton's step is `shortfall / (2 * guess)`. A 17th of it is under a half, so after rounding it
    // down the nearest root is this one or the next.
    let step = ((shortfall(guess) >> 16) * rough_reciprocal_of(guess)) >> 24;
    let root = (guess as i32 + step) as u32;
    let root = root + (shortfall(root) > root as i32) as u32;

    let special = if bits > SIGN { NAN } else { bits };
    let ordinary = ((exponent + 125) as u32 >> 1) * ONE + root;
    f32::from_bits(if is_special(bits) { special } else { ordinary })
}

/// A step of long division: the quotient of `rest << bits` by a mantissa, or one less, and what that
/// leaves. So the rest is below twice the divisor, before and after.
///
/// `reciprocal` is at most `2^39 / divisor`, and short of that by at most 3 parts in 2^15.
#[device(library)]
fn divide_step(rest: u32, bits: u32, divisor: u32, reciprocal: u32) -> (u32, u32) {
    let digits = ((rest >> 8) * reciprocal) >> (31 - bits);
    (digits, (rest << bits).wrapping_sub(digits.wrapping_mul(divisor)))
}

/// `2^39 / mantissa` within a 17th: the line `24/17 - 8/17 x` is that close to `1 / x` from 1 to 2.
#[device(library)]
fn rough_reciprocal_of(mantissa: u32) -> i32 {
    const START: u32 = (24 << 16) / 17;
    const SLOPE: u32 = (8 << 16) / 17;
    (START - (((mantissa >> 8) * SLOPE) >> 15)) as i32
}

/// What [`divide_step`] needs, without an estimate. Each of Newton's steps squares the error, and
/// ends below the true value.
#[device(library)]
fn reciprocal_of(mantissa: u32) -> u32 {
    let rounded_up = (mantissa >> 8) as i32 + 1;
    let refine = |reciprocal: i32| {
        // The product is near 2^31, which is `i32::MIN` to wrapping arithmetic.
        let error = i32::MIN.wrapping_sub(rounded_up.wrapping_mul(reciprocal));
        reciprocal + ((reciprocal * (error >> 13)) >> 18)
    };
    refine(refine(rough_reciprocal_of(mantissa))) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{compiler::Purpose, kernel::lower};

    const RANDOM_CASES: usize = 20_000;

    /// The float that is `steps` after a positive one.
    fn nudged(x: f32, steps: i32) -> f32 {
        f32::from_bits(x.to_bits().wrapping_add_signed(steps))
    }

    fn is_same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
    }

    /// Zeros, infinities, NaNs, and the ends of binades from the subnormal to the largest.
    fn edges() -> Vec<f32> {
        let mut all = Vec::new();
        for exponent in [0, 1, 2, 24, 103, 126, 127, 128, 151, 253, 254, 255] {
            for fraction in [0, 1, 2, 3, ONE / 2, ONE - 2, ONE - 1] {
                let x = f32::from_bits(exponent * ONE + fraction);
                all.extend([x, -x]);
            }
        }
        all
    }

    /// Often with few bits, as ties and exact results need, and often subnormal.
    fn random_float(random: &mut fastrand::Rng) -> f32 {
        let bits = random.u32(..);
        f32::from_bits(match random.u8(..4) {
            0 => bits & u32::MAX << random.u32(..24),
            1 => bits >> random.u32(7..32),
            _ => bits,
        })
    }

    fn pairs() -> Vec<(f32, f32)> {
        let (edges, mut random) = (edges(), fastrand::Rng::with_seed(1));
        let mut all =
            Vec::from_iter(edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b))));
        for _ in 0..RANDOM_CASES {
            let (a, b) = (random_float(&mut random), random_float(&mut random));
            all.extend([(a, b), (a * b, b)]);
        }
        all
    }

    #[test]
    fn a_quotient_is_exact_whatever_the_estimate() {
        let slack = RECIPROCAL_SLACK as i32 - 1;
        for (a, b) in pairs() {
            assert!(is_same(divide(a, b), a / b), "{a:e} / {b:e}");
            for steps in (-4..=4).chain([-slack, slack]) {
                let found = divide_with(a, b, |x| nudged(1.0 / x, steps));
                assert!(is_same(found, a / b), "{a:e} / {b:e} gave {found:e}, {steps} off");
            }
        }
    }

    #[test]
    fn a_square_root_is_exact_whatever_the_estimate() {
        let mut random = fastrand::Rng::with_seed(2);
        let others = (0..RANDOM_CASES).map(|_| random_float(&mut random));
        for x in edges().into_iter().chain(others.flat_map(|x| [x, x * x])) {
            assert!(is_same(square_root(x), x.sqrt()), "the root of {x:e}");
            for steps in -7..=7 {
                let found = square_root_with(x, |x| nudged(x.sqrt(), steps));
                assert!(is_same(found, x.sqrt()), "the root of {x:e} gave {found:e}, {steps} off");
            }
        }
    }

    #[test]
    fn a_remainder_is_exact() {
        for (a, b) in pairs() {
            assert!(is_same(remainder(a, b), a % b), "{a:e} % {b:e} gave {:e}", remainder(a, b));
        }
    }

    /// It ignores a mantissa's low byte, so the ends of each run of 256 stand for all of them.
    #[test]
    fn every_reciprocal_is_good_enough_for_long_division() {
        for mantissa in (ONE..2 * ONE).step_by(256).flat_map(|first| [first, first + 255]) {
            let product = u64::from(mantissa) * u64::from(reciprocal_of(mantissa));
            assert!(((1 << 39) - (3 << 24)..=1 << 39).contains(&product), "{mantissa}");
        }
    }

    #[test]
    fn no_program_can_fault_or_needs_f64() {
        let programs = [lower::<divide>, lower::<square_root>, lower::<remainder>];
        for program in programs.map(|lower| lower(Purpose::Device, Default::default()).unwrap()) {
            let (name, usage) = (program.name, program.usage());
            assert!(!usage.can_fault && !usage.uses_f64, "{name}");
            assert_eq!(usage.has_loop, name == "remainder", "{name}");
        }
    }
}
