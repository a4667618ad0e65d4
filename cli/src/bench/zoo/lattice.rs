//! Fluids: one step of streaming and collision on a D2Q9 lattice.

use super::{Bench, Measurement, Sample, measurement, noise, plane};
use anyhow::Result;
use guanaco::prelude::*;

const DX: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const DY: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const WEIGHT: [f32; 9] =
    [4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.];

#[device]
fn wrap(i: usize, step: i32, len: usize) -> usize {
    match step {
        1 => {
            if i == 0 {
                len - 1
            } else {
                i - 1
            }
        }
        -1 => {
            if i + 1 == len {
                0
            } else {
                i + 1
            }
        }
        _ => i,
    }
}

/// Lattice Boltzmann: periodic neighbours, nine planes, and output through `Cells`.
#[kernel]
fn lattice(Idx([y, x]): Idx<2>, to: Cells<f32, 3>, from: View<f32, 3>) {
    let [_, h, w] = from.extent();
    let f: [f32; 9] = std::array::from_fn(|q| from[[q, wrap(y, DY[q], h), wrap(x, DX[q], w)]]);
    let (mut rho, mut ux, mut uy) = (0.0, 0.0, 0.0);
    for q in 0..9 {
        rho += f[q];
        ux += f[q] * DX[q] as f32;
        uy += f[q] * DY[q] as f32;
    }
    (ux, uy) = (ux / rho, uy / rho);
    for q in 0..9 {
        let along = DX[q] as f32 * ux + DY[q] as f32 * uy;
        let balance =
            WEIGHT[q] * rho * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy));
        to[[q, y, x]].set(f[q] + 0.8 * (balance - f[q]));
    }
}

fn expected([h, w]: [usize; 2], at: usize) -> f32 {
    let (q, y, x) = (at / (h * w), at / w % h, at % w);
    let back =
        |i: usize, step: i32, len: usize| (i + len).wrapping_add_signed(-step as isize) % len;
    let f = |q: usize| noise::at::<f32>(1, (q * h + back(y, DY[q], h)) * w + back(x, DX[q], w));
    let rho: f32 = (0..9).map(f).sum();
    let [ux, uy] = [DX, DY].map(|d| (0..9).map(|q| f(q) * d[q] as f32).sum::<f32>() / rho);
    let along = DX[q] as f32 * ux + DY[q] as f32 * uy;
    let series = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * (ux * ux + uy * uy);
    f(q) + 0.8 * (WEIGHT[q] * rho * series - f(q))
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let [h, w] = plane(bench.size, [1000, 2000]);
    let (mut to, from) = (bench.zeros([9, h, w])?, bench.noise([9, h, w], 1)?);
    let timing = bench.time(|| bench.queue.for_each(lattice::bind(&mut to, &from).over([h, w])))?;
    let checksum = Sample::of(&to)?.equals(&|at| expected([h, w], at))?;
    Ok(measurement(&[h, w], timing, checksum))
}
