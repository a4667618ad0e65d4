//! Finance: the prices of European calls.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

#[device]
fn normal_below(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * d.abs());
    let series =
        k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.821256 + k * 1.3302744))));
    let tail = 0.39894228 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// Black and Scholes: straight code with `exp` and `ln`.
#[kernel]
fn options(call: &mut f32, a: &f32, b: &f32) {
    let (price, strike, years) = (5.0 + 25.0 * a, 1.0 + 99.0 * b, 0.25 + 5.0 * (a + b));
    let spread = 0.3 * years.sqrt();
    let d = ((price / strike).ln() + 0.065 * years) / spread;
    *call = price * normal_below(d) - strike * (-0.02 * years).exp() * normal_below(d - spread);
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 4096 * 1024);
    let (mut calls, a, b) = (bench.zeros([n])?, bench.noise([n], 1)?, bench.noise([n], 2)?);
    let timing = bench.time(|| bench.queue.for_each(options::bind(&mut calls, &a, &b)))?;
    // The native kernels round `exp` and `ln` in their own way, and the terms reach 100.
    let checksum = Sample::of(&calls)?.within(2e-4, &|at| {
        let mut call = 0.0;
        options(&mut call, &noise::at(1, at), &noise::at(2, at));
        call
    })?;
    Ok(measurement(&[n], timing, checksum))
}
