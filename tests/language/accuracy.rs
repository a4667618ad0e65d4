//! The elementary functions: their errors on the host, and the same bits on every tag.

#[path = "../accuracy/src/functions.rs"]
mod functions;

use crate::inputs::{float_edges, pairs};
use functions::{FUNCTIONS, Function, every_function};
use guanaco::prelude::*;

const COUNT: usize = FUNCTIONS.len();

fn arguments<T: Real>() -> Vec<(T, T)> {
    let mut random = fastrand::Rng::with_seed(3);
    let drawn = std::iter::repeat_with(|| functions::arguments(&mut random));
    pairs(&float_edges()).into_iter().chain(drawn.take(2000)).collect()
}

fn named(name: &str) -> &'static Function {
    FUNCTIONS.iter().find(|function| function.name == name).unwrap()
}

#[test]
fn single_precision_is_within_its_bounds() {
    for function in FUNCTIONS {
        let bound = function.bound();
        for (x, y) in arguments::<f32>() {
            let exact = (function.reference)(x.into(), y.into());
            let error = function.error((function.single)(x, y), exact, 0.0);
            assert!(error <= bound, "{} is {error} off at ({x:e}, {y:e})", function.name);
        }
    }
}

/// `scripts/judge.py` writes the samples.
#[test]
fn double_precision_is_within_its_bounds() {
    for line in include_str!("accuracy.txt").lines() {
        let (name, numbers) = line.split_once(' ').unwrap();
        let numbers = Vec::from_iter(numbers.split(' ').map(|word| word.parse().unwrap()));
        let (function, [x, y, exact, beyond]) = (named(name), numbers.try_into().unwrap());
        let error = function.error((function.double)(x, y), exact, beyond);
        assert!(error <= function.bound(), "{name} is {error} off at ({x:e}, {y:e})");
    }
}

#[test]
fn double_precision_has_the_special_cases_of_c() {
    for function in FUNCTIONS {
        let bound = function.bound();
        for (x, y) in pairs(&float_edges::<f64>()) {
            let error = function.error((function.double)(x, y), (function.reference)(x, y), 0.0);
            // The reference has an error too.
            assert!(error <= 2.0 * bound, "{} is {error} off at ({x:e}, {y:e})", function.name);
        }
    }
}

/// Checks a function in each type that holds all three numbers.
#[track_caller]
fn is_exact(name: &str, x: f64, y: f64, result: f64) {
    let function = named(name);
    assert_eq!((function.double)(x, y), result, "{name} at ({x:e}, {y:e})");
    if [x, y, result].iter().all(|&number| f64::from(number as f32) == number) {
        let actual = (function.single)(x as f32, y as f32);
        assert_eq!(actual, result as f32, "{name} of f32 at ({x:e}, {y:e})");
    }
}

#[test]
fn a_result_that_the_type_holds_is_exact() {
    let large = [4093, 65_521, 208_063, 1_000_003, 94_906_265];
    for base in (2..400_u64).chain(large) {
        let powers = (1..).map_while(|exponent| Some((exponent, base.checked_pow(exponent)?)));
        for (exponent, power) in powers.filter(|&(_, power)| power as f64 as u128 == power.into()) {
            let (sign, [base, exponent, power]) = (
                [1.0, -1.0][exponent as usize % 2],
                [base, exponent.into(), power].map(|n| n as f64),
            );
            is_exact("powf", base, exponent, power);
            is_exact("powf", -base / 4.0, exponent, sign * power / 4_f64.powi(exponent as i32));
            is_exact("log", power, base, exponent);
            match exponent {
                2.0 => is_exact("powf", power, 0.5, base),
                3.0 => is_exact("cbrt", -power / 512.0, 0.0, -base / 8.0),
                _ => {}
            }
            if base == 10.0 {
                is_exact("log10", power, 0.0, exponent);
            }
        }
    }
    for exponent in -1074..1024 {
        let (power, half) = (libm::ldexp(1.0, exponent), libm::ldexp(1.0, exponent / 2));
        is_exact("exp2", exponent.into(), 0.0, power);
        is_exact("powf", 2.0, exponent.into(), power);
        is_exact("log2", power, 0.0, exponent.into());
        is_exact("rsqrt", half * half, 0.0, 1.0 / half);
        is_exact("hypot", 0.0, power, power);
    }
    for (m, n) in pairs(&[1.0, 2.0, 7.0, 130.0, 1999.0, 2800.0, 30_000_001.0, 60_000_000.0]) {
        is_exact("hypot", m * m - n * n, 2.0 * m * n, m * m + n * n);
    }
    let mut factorial = 1.0;
    for n in (1..=23).map(f64::from) {
        is_exact("gamma", n, 0.0, factorial);
        factorial *= n;
    }
    for (name, x, result) in [("exp", 0, 1), ("cos", 0, 1), ("cosh", 0, 1), ("erfc", 0, 1)] {
        is_exact(name, x.into(), 0.0, result.into());
    }
    is_exact("ln_gamma", 2.0, 0.0, 0.0);
    is_exact("hypot", f64::MAX, 1.0, f64::MAX);
}

#[kernel]
fn evaluate<T: Real>(out: &mut [T; COUNT], &(x, y): &(T, T)) {
    *out = every_function(x, y);
}

#[kernel(fast_math)]
fn roughly(out: &mut [f32; 5], &x: &f32) {
    let (sine, cosine) = x.sin_cos();
    *out = [x.exp(), x.log(3.0), sine, cosine, Real::gamma(x)];
}

#[test]
fn single_precision_needs_no_f64_and_only_fast_math_calls_the_devices_own() -> Result<()> {
    let dev = crate::support::device::<CpuSerial>().unwrap();
    let (mut out, pairs) = (Buffer::zeros(&dev, 1)?, Buffer::<(f32, f32), _>::zeros(&dev, 1)?);
    let own = evaluate::bind(&mut out, &pairs).cuda_source()?;
    let (mut out, numbers) = (Buffer::zeros(&dev, 1)?, Buffer::zeros(&dev, 1)?);
    let fast = roughly::bind(&mut out, &numbers).cuda_source()?;
    for call in ["expf(", "logf(", "sinf(", "cosf(", "tgammaf("] {
        assert!(fast.contains(call) && !own.contains(call), "{call}");
    }
    // Every prelude has a macro for `f64`, and a kernel that can fault has `CLAIM`.
    for line in own.lines().filter(|line| !line.starts_with("#define AS_")) {
        assert!(!["f64", "double", "CLAIM"].iter().any(|word| line.contains(word)), "{line}");
    }
    Ok(())
}

fn has_the_hosts_bits<T: Real, A: Acc>(dev: &Device<A>) -> Result<()> {
    let arguments = arguments::<T>();
    let mut results = Buffer::zeros(dev, arguments.len())?;
    let on_device = Buffer::from_slice(dev, &arguments)?;
    Queue::blocking(dev)?.for_each(evaluate::bind(&mut results, &on_device))?;
    let bits = |value: T| (!value.is_nan()).then(|| f64::of(value).to_bits());
    for (results, &(x, y)) in results.to_vec()?.into_iter().zip(&arguments) {
        for ((actual, expected), own) in
            results.into_iter().zip(every_function(x, y)).zip(FUNCTIONS)
        {
            assert_eq!(bits(actual), bits(expected), "{} at ({x:e}, {y:e})", own.name);
        }
    }
    Ok(())
}

conformance! {
    fn single_precision<A: Acc>(dev: &Device<A>) -> Result<()> {
        has_the_hosts_bits::<f32, A>(dev)
    }

    fn double_precision<A: Acc>(dev: &Device<A>) -> Result<()> {
        has_the_hosts_bits::<f64, A>(dev)
    }

    fn fast_math_is_close<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut out, x) = (Buffer::zeros(dev, 1)?, Buffer::from_slice(dev, &[2.5])?);
        Queue::blocking(dev)?.for_each(roughly::bind(&mut out, &x))?;
        let expected = [12.182_494, 0.834_043_8, 0.598_472_1, -0.801_143_6, 1.329_340_4];
        for (actual, expected) in out.to_vec()?[0].into_iter().zip(expected) {
            assert!((actual / expected - 1.0).abs() < 1e-5, "{actual} is not {expected}");
        }
        Ok(())
    }
}
