//! A matrix product in CUDA's style: tiles in shared memory, and a patch of sums in registers.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

/// The side of a block of threads, and the depth of a tile.
const THREADS: usize = 16;
/// The side of one thread's share of the result.
const PATCH: usize = 4;
const TILE: usize = THREADS * PATCH;

#[kernel(fast_math)]
fn sgemm(t: Thread<2>, a: View<f32, 2>, b: View<f32, 2>, c: Cells<f32, 2>) {
    let a_tile: Shared<f32, 2> = t.shared([TILE, THREADS]);
    let b_tile: Shared<f32, 2> = t.shared([THREADS, TILE]);
    let ([h, depth], [_, w]) = (a.extent(), b.extent());
    let [top, left] = t.block_idx().map(|block| block * TILE);
    let [ty, tx] = t.thread_idx();
    let mut sums = [[0.0_f32; PATCH]; PATCH];
    for step in 0..depth.div_ceil(THREADS) {
        let start = step * THREADS;
        for i in 0..PATCH {
            let (y, x) = (ty + i * THREADS, tx + i * THREADS);
            let in_a = top + y < h && start + tx < depth;
            let in_b = start + ty < depth && left + x < w;
            a_tile[[y, tx]].set(if in_a { a[[top + y, start + tx]] } else { 0.0 });
            b_tile[[ty, x]].set(if in_b { b[[start + ty, left + x]] } else { 0.0 });
        }
        t.sync();
        for k in 0..THREADS {
            let (mut column, mut row) = ([0.0_f32; PATCH], [0.0_f32; PATCH]);
            for i in 0..PATCH {
                column[i] = a_tile[[ty + i * THREADS, k]].get();
                row[i] = b_tile[[k, tx + i * THREADS]].get();
            }
            for i in 0..PATCH {
                for j in 0..PATCH {
                    sums[i][j] += column[i] * row[j];
                }
            }
        }
        t.sync();
    }
    for (i, row) in sums.iter().enumerate() {
        for (j, sum) in row.iter().enumerate() {
            let (y, x) = (top + ty + i * THREADS, left + tx + j * THREADS);
            if y < h && x < w {
                c[[y, x]].set(*sum);
            }
        }
    }
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![Row::new("sgemm", "a matrix product, 64 by 64 a block and 4 by 4 a thread", sgemm_row)]
}

fn sgemm_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(2).div_ceil(4);
    let (mut c, a, b) = (bench.zeros([n, n])?, bench.noise([n, n], 1)?, bench.noise([n, n], 2)?);
    let tiles = WorkDiv::new([n.div_ceil(TILE); 2], [THREADS; 2]);
    let timing = bench.time(|| bench.queue.launch(tiles, sgemm::bind(&a, &b, &mut c)))?;
    check::some(&c, |at, found| {
        let (y, x) = (at / n, at % n);
        let term = |k| noise::at::<f64>(1, y * n + k) * noise::at::<f64>(2, k * n + x);
        let expected: f64 = (0..n).map(term).sum();
        check::close(found.into(), expected, 5e-5 * expected)
    })?;
    Ok(Measurement::new(&[n, n], Work::Flops(2 * n * n * n), timing))
}
