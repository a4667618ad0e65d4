//! The float functions that devices round in their own ways, against the bounds in the manual.

use guanaco::prelude::*;
use num_traits::Float;

/// The bound in the row of `docs/kernels.md` that names `function`.
fn documented_ulps(function: &str) -> f64 {
    let (_, section) = include_str!("../../docs/kernels.md").split_once("## Accuracy").unwrap();
    let mut rows = section.lines().filter_map(|line| line.strip_prefix('|')?.split_once('|'));
    let (_, rest) = rows
        .find(|(names, _)| names.contains(&format!("`{function}`")))
        .unwrap_or_else(|| panic!("the manual has no bound for `{function}`"));
    rest.trim_matches([' ', '|']).parse().unwrap()
}

/// Each row is a function, the call in a kernel, and the same from the `libm` crate in `f64`.
macro_rules! functions {
    (|$x:ident, $y:ident| $($name:ident: $call:expr, $exact:expr;)*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];

        #[kernel]
        fn evaluate<T: Real>(out: &mut [T; NAMES.len()], &($x, $y): &(T, T)) {
            *out = [$($call),*];
        }

        fn references($x: f64, $y: f64) -> [f64; NAMES.len()] {
            [$($exact),*]
        }
    };
}

functions! {
    |x, y|
    rsqrt: x.rsqrt(), 1.0 / x.sqrt();
    cbrt: x.cbrt(), libm::cbrt(x);
    hypot: x.hypot(y), libm::hypot(x, y);
    exp: x.exp(), libm::exp(x);
    exp2: x.exp2(), libm::exp2(x);
    exp_m1: x.exp_m1(), libm::expm1(x);
    powf: x.powf(y), libm::pow(x, y);
    erf: x.erf(), libm::erf(x);
    ln: x.ln(), libm::log(x);
    log2: x.log2(), libm::log2(x);
    log10: x.log10(), libm::log10(x);
    ln_1p: x.ln_1p(), libm::log1p(x);
    log: x.log(y), libm::log(x) / libm::log(y);
    sin: x.sin(), libm::sin(x);
    cos: x.cos(), libm::cos(x);
    sin_cos: y.sin_cos().0, libm::sin(y);
    sin_cos: y.sin_cos().1, libm::cos(y);
    tan: x.tan(), libm::tan(x);
    asin: x.asin(), libm::asin(x);
    acos: x.acos(), libm::acos(x);
    atan: x.atan(), libm::atan(x);
    atan2: x.atan2(y), libm::atan2(x, y);
    sinh: x.sinh(), libm::sinh(x);
    cosh: x.cosh(), libm::cosh(x);
    tanh: x.tanh(), libm::tanh(x);
    asinh: x.asinh(), libm::asinh(x);
    // libm gives a number for some negative arguments.
    acosh: x.acosh(), if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh: x.atanh(), libm::atanh(x);
}

/// The edges, every magnitude, the range that programs use most, and the neighbours of 1 and -1.
fn arguments<T: Real>() -> Vec<(T, T)> {
    let mut random = fastrand::Rng::with_seed(3);
    let widest = f64::of(<T as Float>::max_value()).log2();
    let mut draw = || {
        let (unit, sign) = (random.f64() * 2.0 - 1.0, if random.bool() { 1.0 } else { -1.0 });
        T::of(match random.u8(..4) {
            0 => sign * (unit * widest).exp2(),
            1 => unit * 30.0,
            2 => unit,
            _ => sign + unit.powi(9),
        })
    };
    let drawn = (0..3000).map(|_| (draw(), draw()));
    crate::inputs::pairs(&crate::inputs::float_edges()).into_iter().chain(drawn).collect()
}

/// How far `actual` is from `exact`, in units of the last place of a `T` there.
fn ulps<T: Real>(actual: T, exact: f64) -> f64 {
    let rounded = T::of(exact);
    if actual == rounded || actual.is_nan() && exact.is_nan() {
        return 0.0;
    }
    let binade = libm::exp2(libm::ilogb(exact).into()).max(f64::of(T::min_positive_value()));
    // Infinity counts as the number after the greatest.
    let greatest = <T as Float>::max_value();
    let (finite, beyond) = (actual.clamp(-greatest, greatest), f64::from(actual.is_infinite()));
    let error = (f64::of(finite) - exact).abs() / (binade * f64::of(T::epsilon())) + beyond;
    if error.is_nan() { f64::INFINITY } else { error }
}

/// Where the formulas of Rust's std, which the CPU tags run, overflow or cancel.
fn std_is_inexact<T: Real>(function: &str, x: T) -> bool {
    let is_huge = x.abs() > <T as Float>::max_value() / T::of(2);
    match function {
        "asinh" => is_huge,
        "acosh" => is_huge || (T::one()..T::of(1.25)).contains(&x),
        "atanh" => (-T::one()..T::of(-0.75)).contains(&x),
        _ => false,
    }
}

fn is_within_bounds<T: Real, A: Acc>(dev: &Device<A>) -> Result<()> {
    let arguments = arguments::<T>();
    let mut results = Buffer::zeros(dev, arguments.len())?;
    let on_device = Buffer::from_slice(dev, &arguments)?;
    Queue::blocking(dev)?.for_each(evaluate::bind(&mut results, &on_device))?;
    let mut worst = [(0.0, arguments[0]); NAMES.len()];
    for (results, &(x, y)) in results.to_vec()?.iter().zip(&arguments) {
        for (at, exact) in references(f64::of(x), f64::of(y)).into_iter().enumerate() {
            let error = ulps(results[at], exact);
            let is_excused = A::NAME.starts_with("cpu-") && std_is_inexact(NAMES[at], x);
            if error > worst[at].0 && !is_excused {
                worst[at] = (error, (x, y));
            }
        }
    }
    let beyond = NAMES.iter().zip(worst).filter(|(name, worst)| worst.0 > documented_ulps(name));
    let beyond: Vec<_> = beyond.collect();
    assert!(beyond.is_empty(), "(function, (ulps, arguments)): {beyond:?}");
    Ok(())
}

conformance! {
    fn single_precision<A: Acc>(dev: &Device<A>) -> Result<()> {
        is_within_bounds::<f32, A>(dev)
    }

    fn double_precision<A: Acc>(dev: &Device<A>) -> Result<()> {
        is_within_bounds::<f64, A>(dev)
    }
}
