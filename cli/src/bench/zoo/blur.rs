//! Images: a convolution whose weights are in memory.

use super::{Bench, Measurement, Sample, measurement, noise, plane};
use anyhow::Result;
use guanaco::prelude::*;

/// A 7 by 7 convolution with clamped edges.
#[kernel]
fn blur(Idx([y, x]): Idx<2>, out: &mut f32, image: View<f32, 2>, weights: View<f32, 2>) {
    let [h, w] = image.extent();
    let mut sum = 0.0;
    for dy in 0..7 {
        for dx in 0..7 {
            let (v, u) =
                ((y + dy).saturating_sub(3).min(h - 1), (x + dx).saturating_sub(3).min(w - 1));
            sum += weights[[dy, dx]] * image[[v, u]];
        }
    }
    *out = sum;
}

fn expected([h, w]: [usize; 2], at: usize) -> f32 {
    let near = |i: usize, step: usize, len: usize| (i + step).clamp(3, len + 2) - 3;
    let pixel = |k| noise::at::<f32>(1, near(at / w, k / 7, h) * w + near(at % w, k % 7, w));
    (0..49).map(|k| noise::at::<f32>(2, k) * pixel(k)).sum()
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let [h, w] = plane(bench.size, [1024, 2048]);
    let (image, weights) = (bench.noise([h, w], 1)?, bench.noise([7, 7], 2)?);
    let mut out = bench.zeros([h, w])?;
    let timing = bench.time(|| bench.queue.for_each(blur::bind(&mut out, &image, &weights)))?;
    let checksum = Sample::of(&out)?.equals(&|at| expected([h, w], at))?;
    Ok(measurement(&[h, w], timing, checksum))
}
