//! Fractals: the steps until a point escapes.

use super::{Bench, Measurement, Sample, measurement, plane};
use anyhow::Result;
use guanaco::prelude::*;

/// Mandelbrot: a loop whose length differs between neighbours.
#[kernel]
fn escape(Idx([y, x]): Idx<2>, count: &mut f32, h: f32, w: f32) {
    let (cr, ci) = (x as f32 / w * 3.0 - 2.0, y as f32 / h * 2.0 - 1.0);
    let (mut re, mut im, mut n) = (cr, ci, 0);
    while n < 256 && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
        n += 1;
    }
    *count = n as f32;
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let [h, w] = plane(bench.size, [1024, 1024]);
    let mut counts = bench.zeros([h, w])?;
    let timing =
        bench.time(|| bench.queue.for_each(escape::bind(&mut counts, h as f32, w as f32)))?;
    let checksum = Sample::of(&counts)?.equals(&|at| {
        let mut count = 0.0;
        escape(Idx([at / w, at % w]), &mut count, h as f32, w as f32);
        count
    })?;
    Ok(measurement(&[h, w], timing, checksum))
}
