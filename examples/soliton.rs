//! A pulse of light in a fibre, by the split-step Fourier method.
//!
//! The pulse obeys the nonlinear Schrödinger equation, `i ∂u/∂t = -½ ∂²u/∂x² - |u|² u`. Alone, the
//! first term on the right only turns the phase of each frequency, and the second only that of each
//! point. So a step takes them in turns, with a transform in between. The first spreads a pulse and
//! the second gathers it. In a soliton they cancel, and it travels with its shape unchanged.

use guanaco::{Complex, prelude::*};
use std::f32::consts::TAU;

const POINTS: usize = 256;
/// The fibre is a ring of this length.
const LENGTH: f32 = 40.0;
const SPEED: f32 = 2.0;
const DT: f32 = 0.02;
const STEPS: usize = 250;

/// The exact solution at point `i`.
#[device]
fn soliton(i: usize, time: f32) -> Complex<f32> {
    let x = LENGTH * (i as f32 / POINTS as f32 - 0.375);
    let phase = SPEED * x + 0.5 * (1.0 - SPEED * SPEED) * time;
    Complex::cis(phase) / (x - SPEED * time).cosh()
}

#[kernel]
fn start(Idx([i]): Idx, u: &mut Complex<f32>) {
    *u = soliton(i, 0.0);
}

#[kernel]
fn gather(u: &mut Complex<f32>, dt: f32) {
    *u *= Complex::cis(u.norm_sqr() * dt);
}

#[kernel]
fn spread(Idx([i]): Idx, amplitude: &mut Complex<f32>, dt: f32) {
    // The second half of a spectrum has the negative frequencies.
    let turns = if i < POINTS / 2 { i as f32 } else { i as f32 - POINTS as f32 };
    let k = TAU * turns / LENGTH;
    *amplitude *= Complex::cis(-0.5 * k * k * dt);
}

#[kernel]
fn error(Idx([i]): Idx, u: &Complex<f32>, time: f32) -> f32 {
    (*u - soliton(i, time)).norm()
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let (queue, mut u) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, POINTS)?);
    let plan = FftPlan::new(dev, POINTS)?;
    // Half a step on either side makes the error fall with the square of the step.
    let step = Graph::record(dev, |step| {
        step.for_each(gather::bind(&mut u, DT / 2.0))?;
        step.fft_in_place(&plan, &mut u)?;
        step.for_each(spread::bind(&mut u, DT))?;
        step.inverse_fft_in_place(&plan, &mut u)?;
        step.for_each(gather::bind(&mut u, DT / 2.0))
    })?;

    queue.for_each(start::bind(&mut u))?;
    (0..STEPS).try_for_each(|_| queue.replay(&step))?;

    let worst = queue.reduce(op::Max, error::bind(&u, DT * STEPS as f32))?;
    println!("{:<10} is within {worst:.2e} of the exact soliton", A::NAME);
    assert!(worst < 1e-3);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
