//! The elementary functions, their arguments and the measure of their error. `tests/language` shares it.

use guanaco::{num_traits::Float, prelude::*};

pub struct Function {
    pub name: &'static str,
    #[allow(dead_code, reason = "the suite gives each function both")]
    pub takes_two: bool,
    pub single: fn(f32, f32) -> f32,
    pub double: fn(f64, f64) -> f64,
    /// From std or the `libm` crate. It is exact enough for `f32` only.
    pub reference: fn(f64, f64) -> f64,
}

macro_rules! functions {
    ($($name:ident |$x:ident, $y:tt| $call:expr, $reference:expr;)*) => {
        $(
            #[device]
            fn $name<T: Real>($x: T, $y: T) -> T {
                $call
            }
        )*

        pub const FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            takes_two: !matches!(stringify!($y).as_bytes(), b"_"),
            single: $name,
            double: $name,
            reference: |$x, $y| $reference,
        }),*];

        #[device]
        #[allow(dead_code, reason = "only the suite has kernels")]
        pub fn every_function<T: Real>(x: T, y: T) -> [T; FUNCTIONS.len()] {
            [$($name(x, y)),*]
        }
    };
}

functions! {
    rsqrt |x, _| x.rsqrt(), 1.0 / x.sqrt();
    cbrt |x, _| x.cbrt(), x.cbrt();
    hypot |x, y| x.hypot(y), x.hypot(y);
    exp |x, _| x.exp(), x.exp();
    exp2 |x, _| x.exp2(), x.exp2();
    exp_m1 |x, _| x.exp_m1(), x.exp_m1();
    powf |x, y| x.powf(y), libm::pow(x, y);
    ln |x, _| x.ln(), x.ln();
    log2 |x, _| x.log2(), x.log2();
    log10 |x, _| x.log10(), x.log10();
    ln_1p |x, _| x.ln_1p(), x.ln_1p();
    log |x, y| x.log(y), x.log(y);
    // Some C libraries are far off for large arguments, as they are for some powers.
    sin |x, _| x.sin(), libm::sin(x);
    cos |x, _| x.cos(), libm::cos(x);
    tan |x, _| x.tan(), libm::tan(x);
    asin |x, _| x.asin(), x.asin();
    acos |x, _| x.acos(), x.acos();
    atan |x, _| x.atan(), x.atan();
    atan2 |x, y| x.atan2(y), x.atan2(y);
    sinh |x, _| x.sinh(), x.sinh();
    cosh |x, _| x.cosh(), x.cosh();
    tanh |x, _| x.tanh(), x.tanh();
    asinh |x, _| x.asinh(), libm::asinh(x);
    // libm gives a number for some negative arguments.
    acosh |x, _| x.acosh(), if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh |x, _| x.atanh(), libm::atanh(x);
    erf |x, _| x.erf(), libm::erf(x);
    erfc |x, _| x.erfc(), libm::erfc(x);
    gamma |x, _| x.gamma(), libm::tgamma(x);
    ln_gamma |x, _| x.ln_gamma(), libm::lgamma(x);
}

impl Function {
    /// The bound in the row of `docs/kernels.md` that names it.
    pub fn bound(&self) -> f64 {
        let manual = include_str!("../../../docs/kernels.md");
        let (_, section) = manual.split_once("## Accuracy").unwrap();
        let mut rows = section.lines().filter_map(|line| line.strip_prefix('|')?.split_once('|'));
        let (_, rest) = rows
            .find(|(names, _)| names.contains(&format!("`{}`", self.name)))
            .unwrap_or_else(|| panic!("the manual has no bound for `{}`", self.name));
        rest.trim_matches([' ', '|']).parse().unwrap()
    }

    /// How far `actual` is from `exact + beyond`, in units of the last place of a `T` there. The wrong
    /// infinity or zero is infinitely far.
    pub fn error<T: Real>(&self, actual: T, exact: f64, beyond: f64) -> f64 {
        let (rounded, wide) = (T::of(exact), f64::of(actual));
        if actual.is_nan() || exact.is_nan() || exact.is_infinite() || exact == 0.0 {
            let is_same = wide.to_bits() == exact.to_bits() || actual.is_nan() && exact.is_nan();
            return if is_same { 0.0 } else { f64::INFINITY };
        }
        if actual.is_infinite() && actual == rounded {
            return 0.0;
        }
        let least = if self.name == "ln_gamma" { T::one() } else { T::min_positive_value() };
        let binade = f64::from_bits(exact.to_bits() & f64::INFINITY.to_bits()).max(f64::of(least));
        // Infinity counts as the number after the greatest.
        let greatest = f64::of(<T as Float>::max_value());
        let distance = (wide.clamp(-greatest, greatest) - exact - beyond).abs();
        distance / binade / f64::of(T::epsilon()) + f64::from(actual.is_infinite())
    }
}

/// Every magnitude, the ranges that programs use most, and the neighbours of zeros, poles and limits.
fn argument<T: Real>(random: &mut fastrand::Rng) -> f64 {
    let (unit, sign) = (random.f64() * 2.0 - 1.0, if random.bool() { 1.0 } else { -1.0 });
    let least = f64::of(T::min_positive_value() * T::epsilon());
    let nudge = 1.0 + unit * f64::of(T::epsilon()).powf(random.f64());
    let whole = (random.f64() * 40.0).exp2().floor();
    match random.u8(..12) {
        0 => sign * (unit * least.log2()).exp2(),
        1 => sign * (unit * 40.0).exp2(),
        2 | 3 => unit,
        4 | 5 => unit * 4.0,
        6 => unit * 30.0,
        7 => unit * least.log2(),
        8 => sign * nudge,
        9 => f64::from(random.i32(-400..400)) / 2.0 * nudge,
        10 => sign * whole * std::f64::consts::FRAC_PI_2,
        _ => sign * [least / f64::of(T::epsilon()), 0.5, 0.75, 4.0][random.usize(..4)] * nudge,
    }
}

/// The second is often like the first, or an exponent that takes it anywhere in the type's range.
pub fn arguments<T: Real>(random: &mut fastrand::Rng) -> (T, T) {
    let (x, unit) = (f64::of(T::of(argument::<T>(random))), random.f64() * 2.0 - 1.0);
    let widest = 1.2 * f64::of(<T as Float>::max_value()).ln();
    let y = match random.u8(..5) {
        0 => x * unit * 3.0,
        1 => unit * widest / x.abs().ln(),
        2 => (unit * widest / x.abs().ln()).round(),
        _ => argument::<T>(random),
    };
    (T::of(x), T::of(y))
}
