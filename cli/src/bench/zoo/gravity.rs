//! Astronomy: the pull of a fixed number of bodies on each point.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

const BODIES: usize = 4096;

/// N-body: a sum of floats over a loop that all indices share.
#[kernel]
fn gravity(pull: &mut f32, at: &[f32; 4], bodies: &[[f32; 4]]) {
    let (mut x, mut y, mut z) = (0.0_f32, 0.0_f32, 0.0_f32);
    for body in bodies {
        let (dx, dy, dz) = (body[0] - at[0], body[1] - at[1], body[2] - at[2]);
        let nearness = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
        let strength = body[3] * nearness * nearness * nearness;
        (x, y, z) = (x + dx * strength, y + dy * strength, z + dz * strength);
    }
    *pull = x * x + y * y + z * z;
}

fn points(seed: u32, n: usize) -> Vec<[f32; 4]> {
    (0..n).map(|i| std::array::from_fn(|field| noise::at(seed, 4 * i + field))).collect()
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 16 * 1024);
    let (host_targets, host_bodies) = (points(1, n), points(2, BODIES));
    let (targets, bodies) = (bench.upload(&host_targets)?, bench.upload(&host_bodies)?);
    let mut pulls = bench.zeros([n])?;
    let timing =
        bench.time(|| bench.queue.for_each(gravity::bind(&mut pulls, &targets, &bodies)))?;
    let checksum = Sample::of(&pulls)?.equals(&|at| {
        let mut pull = 0.0;
        gravity(&mut pull, &host_targets[at], &host_bodies);
        pull
    })?;
    Ok(measurement(&[n], timing, checksum))
}
