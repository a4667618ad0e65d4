//! Neutron transport: a material's cross section at each particle's energy.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

const NUCLIDES: usize = 8;
const POINTS: usize = 4000;

/// Binary searches in sub-slices: each load waits for the one before it.
#[kernel]
fn lookup(total: &mut f32, energy: &f32, grids: &[f32], sections: &[f32], densities: &[f32]) {
    let points = grids.len() / densities.len();
    let mut sum = 0.0;
    for (nuclide, density) in densities.iter().enumerate() {
        let grid = &grids[nuclide * points..(nuclide + 1) * points];
        let section = &sections[nuclide * points..(nuclide + 1) * points];
        let k = grid.partition_point(|point| *point <= *energy).clamp(1, points - 1);
        let share = (energy - grid[k - 1]) / (grid[k] - grid[k - 1]);
        sum += density * (section[k - 1] + share * (section[k] - section[k - 1]));
    }
    *total = sum;
}

/// Each nuclide's rising energies, its cross sections at those, and its density.
fn tables() -> [Vec<f32>; 3] {
    let point = |k| ((k % POINTS) as f32 + 0.5 * noise::at::<f32>(2, k)) / POINTS as f32;
    let noise = |seed, n| (0..n).map(|k| noise::at(seed, k)).collect();
    [(0..NUCLIDES * POINTS).map(point).collect(), noise(3, NUCLIDES * POINTS), noise(4, NUCLIDES)]
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 128 * 1024);
    let host = tables();
    let (grids, sections, densities) =
        (bench.upload(&host[0])?, bench.upload(&host[1])?, bench.upload(&host[2])?);
    let (mut totals, energies) = (bench.zeros([n])?, bench.noise([n], 1)?);
    let timing = bench.time(|| {
        bench.queue.for_each(lookup::bind(&mut totals, &energies, &grids, &sections, &densities))
    })?;
    let checksum = Sample::of(&totals)?.equals(&|at| {
        let mut total = 0.0;
        lookup(&mut total, &noise::at(1, at), &host[0], &host[1], &host[2]);
        total
    })?;
    Ok(measurement(&[n], timing, checksum))
}
