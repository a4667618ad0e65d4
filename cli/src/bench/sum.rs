//! Sums: the library's own, and a tree of barriers as a CUDA programmer writes it.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

const THREADS: usize = 256;

#[kernel]
fn value(x: &f32) -> f32 {
    *x
}

/// The last value that is less than a half. It is associative, and does not commute.
#[derive(Clone, Copy)]
struct LastLow;

#[device]
impl op::Operator<f32> for LastLow {
    fn identity() -> f32 {
        1.0
    }

    fn combine(a: f32, b: f32) -> f32 {
        if b < 0.5 { b } else { a }
    }
}

#[kernel]
fn count_up(Idx([i]): Idx<1>, x: &mut u32) {
    *x = (i % 1009) as u32;
}

#[kernel]
fn block_sums<const N: usize>(t: Thread<1>, x: &[u32], sums: Cells<u32>) {
    let tile: Shared<u32> = t.shared([N]);
    let ([me], [i], [block]) = (t.thread_idx(), t.global_idx(), t.block_idx());
    tile[me].set(if i < x.len() { x[i] } else { 0 });
    t.sync();
    let mut stride = N / 2;
    while stride > 0 {
        if me < stride {
            tile[me].set(tile[me].get() + tile[me + stride].get());
        }
        t.sync();
        stride /= 2;
    }
    if me == 0 {
        sums[block].set(tile[0].get());
    }
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("sum-f32", "the sum of an array, left on the device", sum_row),
        Row::new("last-f32", "the same with an operator that does not commute", last_row),
        Row::new("tree-sum", "sums of 256 u32 by 256 threads, with 9 barriers", tree_row),
    ]
}

fn sum_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut sum, x) = (bench.zeros([1])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.reduce_into(op::Sum, &mut sum, value::bind(&x)))?;
    check::total(&sum, n, |i| noise::at(1, i))?;
    Ok(Measurement::new(&[n], Work::Bytes(4 * n), timing))
}

fn last_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut last, x) = (bench.zeros([1])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.reduce_into(LastLow, &mut last, &x))?;
    let low = (0..n).rev().map(|i| noise::at(1, i)).find(|&value| value < 0.5);
    check::every(&last, |_| low.unwrap_or(noise::at(1, 0)))?;
    Ok(Measurement::new(&[n], Work::Bytes(4 * n), timing))
}

fn tree_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    // Barriers set the pace, not memory, so a smaller array gives the same figure sooner.
    let n = bench.size.elements.div_ceil(8);
    let blocks = n.div_ceil(THREADS);
    let (mut sums, mut x) = (bench.zeros([blocks])?, bench.zeros([n])?);
    bench.queue.for_each(count_up::bind(&mut x))?;
    let work = WorkDiv::new([blocks], [THREADS]);
    let timing =
        bench.time(|| bench.queue.launch(work, block_sums::<THREADS>::bind(&x, &mut sums)))?;
    check::every(&sums, |block| {
        (block * THREADS..n).take(THREADS).map(|i| (i % 1009) as u32).sum()
    })?;
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}
