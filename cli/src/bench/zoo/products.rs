//! Linear algebra: one dense matrix product, with tiles and without.

use super::{Bench, Measurement, Sample, measurement, noise, plane};
use anyhow::Result;
use guanaco::prelude::*;

/// The textbook's tiled matrix product, in blocks of 16 by 16.
#[kernel]
fn tiles(t: Thread<2>, c: Cells<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    let left: Shared<f32, 2> = t.shared([16, 16]);
    let right: Shared<f32, 2> = t.shared([16, 16]);
    let ([ty, tx], [y, x]) = (t.thread_idx(), t.global_idx());
    let mut sum = 0.0;
    for step in 0..a.extent()[1] / 16 {
        left[[ty, tx]].set(a[[y, 16 * step + tx]]);
        right[[ty, tx]].set(b[[16 * step + ty, x]]);
        t.sync();
        for k in 0..16 {
            sum += left[[ty, k]].get() * right[[k, tx]].get();
        }
        t.sync();
    }
    c[[y, x]].set(sum);
}

/// The definition: one index for each element, and a sum over two views.
#[kernel]
fn product(Idx([y, x]): Idx<2>, c: &mut f32, a: View<f32, 2>, b: View<f32, 2>) {
    *c = (0..a.extent()[1]).map(|k| a[[y, k]] * b[[k, x]]).sum();
}

pub fn tiles_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    row(bench, &|c, a, b| {
        let work = WorkDiv::new(c.extent().map(|side| side / 16), [16, 16]);
        bench.queue.launch(work, tiles::bind(c, a, b))
    })
}

pub fn product_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    row(bench, &|c, a, b| bench.queue.for_each(product::bind(c, a, b)))
}

type Dense<A> = Buffer<f32, A, 2>;
type Multiply<'a, A> = &'a dyn Fn(&mut Dense<A>, &Dense<A>, &Dense<A>) -> guanaco::Result<()>;

fn row<A: Acc>(bench: &Bench<A>, multiply: Multiply<A>) -> Result<Measurement> {
    // Whole tiles, and more than one.
    let [h, w] = plane(bench.size, [512, 512]).map(|side| side.next_multiple_of(16).max(32));
    let (mut c, a, b) = (bench.zeros([h, w])?, bench.noise([h, w], 1)?, bench.noise([w, w], 2)?);
    let timing = bench.time(|| multiply(&mut c, &a, &b))?;
    let checksum = Sample::of(&c)?.equals(&|at| {
        let (y, x) = (at / w, at % w);
        (0..w).map(|k| noise::at::<f32>(1, y * w + k) * noise::at::<f32>(2, k * w + x)).sum()
    })?;
    Ok(measurement(&[h, w], timing, checksum))
}
