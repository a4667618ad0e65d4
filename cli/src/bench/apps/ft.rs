//! FT of the NAS Parallel Benchmarks (report RNR-94-007): diffusion in a periodic box, solved in the
//! spectrum.
//!
//! The random field is transformed once. Each step lets every wave decay, transforms the result back,
//! and sums a sample of it. Nearly all the time goes to the Fourier transforms.

use super::{
    app::{App, Array, Cost, Problem},
    random::{Jump, Random},
};
use anyhow::Result;
use guanaco::{Complex, prelude::*};
use std::f64::consts::TAU;

const DIFFUSIVITY: f64 = 1e-6;
const SAMPLES: usize = 1024;

/// The numbers are drawn in row-major order, so each point jumps ahead from the start of its row.
#[kernel]
fn randomise(Idx([z, y, x]): Idx<3>, u: &mut Complex<f64>, rows: View<Random, 2>, jumps: &[Jump]) {
    let mut random = rows[[z, y]].after(jumps[x]);
    *u = Complex::new(random.draw(), random.draw());
}

#[kernel]
fn decay(Idx(index): Idx<3>, amplitude: &mut Complex<f64>, extent: [usize; 3]) {
    // The upper half of an axis has the negative frequencies.
    let [kz, ky, kx] = [0, 1, 2].map(|axis| index[axis].min(extent[axis] - index[axis]) as f64);
    *amplitude *= (-DIFFUSIVITY * TAU * TAU * (kz * kz + ky * ky + kx * kx)).exp();
}

#[kernel]
fn sample(Idx([j]): Idx, u: View<Complex<f64>, 3>) -> Complex<f64> {
    let [depth, height, width] = u.extent();
    u[[5 * j % depth, 3 * j % height, j % width]]
}

pub struct Ft {
    checksum: Array<Complex<f64>>,
    start: Graph<AnyAcc>,
    step: Graph<AnyAcc>,
}

const fn problem(steps: usize, extent: &'static [usize], answer: &'static [f64]) -> Problem<()> {
    Problem { steps, extent, parameters: (), answer }
}

impl App for Ft {
    type Parameters = ();

    const PROBLEMS: &[Problem<()>; 6] = &[
        problem(6, &[64, 64, 64], &[554.2683411902, 493.2597244941]),
        problem(6, &[32, 128, 128], &[550.4159734538, 523.9212247086]),
        problem(6, &[128, 256, 256], &[509.1487099959, 510.7917842803]),
        problem(20, &[256, 256, 512], &[512.4146770029, 511.5744692211]),
        problem(20, &[512, 512, 512], &[512.9714421109, 512.3465164008]),
        problem(25, &[1024, 1024, 2048], &[511.8822370068, 511.9794338060]),
    ];
    const TOLERANCE: f64 = 1e-12;

    /// The count of operations is the benchmark's own formula.
    fn cost(problem: &Problem<()>) -> Cost {
        let (elements, log) = (problem.points(), (problem.points() as f64).ln());
        let each = 14.8157 + 7.19641 * log + (5.23518 + 7.21113 * log) * problem.steps as f64;
        Cost { elements, bytes: 32 * elements, flops: (each * elements as f64) as usize }
    }

    fn new(queue: &Queue<AnyAcc>, problem: &Problem<()>) -> Result<Self> {
        let (dev, extent @ [depth, height, width]) = (queue.device(), problem.extent.try_into()?);
        let row = |row: usize| Random::new().after(Jump::over(2 * row * width));
        let rows = Vec::from_iter((0..depth * height).map(row));
        let rows = Buffer::from_shape(&dev, [depth, height], &rows)?;
        let jumps = Buffer::from_vec(&dev, (0..width).map(|x| Jump::over(2 * x)).collect())?;

        let plan = FftPlan::new(&dev, extent)?;
        let (mut u, mut spectrum) = (Buffer::zeros(&dev, extent)?, Buffer::zeros(&dev, extent)?);
        let mut checksum = Buffer::zeros(&dev, 1)?;
        let start = Graph::record(&dev, |recorder| {
            recorder.for_each(randomise::bind(&mut u, &rows, &jumps))?;
            recorder.fft(&plan, &mut spectrum, &u)
        })?;
        let step = Graph::record(&dev, |recorder| {
            recorder.for_each(decay::bind(&mut spectrum, extent))?;
            recorder.inverse_fft(&plan, &mut u, &spectrum)?;
            recorder.reduce_into(op::Sum, &mut checksum, sample::bind(&u).over(1..=SAMPLES))
        })?;
        Ok(Self { checksum, start, step })
    }

    fn start(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        Ok(queue.replay(&self.start)?)
    }

    fn step(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        Ok(queue.replay(&self.step)?)
    }

    fn answer(&mut self, _: &Queue<AnyAcc>) -> Result<Vec<f64>> {
        let Complex { re, im } = self.checksum.to_vec()?[0];
        Ok(vec![re, im])
    }
}
