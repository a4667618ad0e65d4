//! Sorting: a network within each block.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

/// A bitonic sort of each 256 keys: little work between many barriers.
#[kernel]
fn bitonic(t: Thread, out: Cells<f32>, keys: &[f32]) {
    let run: Shared<f32> = t.shared([256]);
    let ([me], [i]) = (t.thread_idx(), t.global_idx());
    let mut own = keys[i];
    for level in 1..=8 {
        for bit in (0..level).rev() {
            run[me].set(own);
            t.sync();
            let other = run[me ^ 1 << bit].get();
            let keeps_less = (me >> level & 1) == (me >> bit & 1);
            own = if (other < own) == keeps_less { other } else { own };
            t.sync();
        }
    }
    out[i].set(own);
}

fn expected(at: usize) -> f32 {
    let mut run: [f32; 256] = std::array::from_fn(|k| noise::at(1, at - at % 256 + k));
    run.sort_by(f32::total_cmp);
    run[at % 256]
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let blocks = scaled(bench.size, 2048);
    let (n, work) = (blocks * 256, WorkDiv::new([blocks], [256]));
    let (mut out, keys) = (bench.zeros([n])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.launch(work, bitonic::bind(&mut out, &keys)))?;
    Ok(measurement(&[n], timing, Sample::of(&out)?.equals(&expected)?))
}
