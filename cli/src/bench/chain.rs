//! A chain of four kernels that work in place, and then a sum. It is timed as separate commands,
//! and as a graph, which joins them.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

#[kernel]
fn scale(x: &mut f32, by: f32) {
    *x *= by;
}

#[kernel]
fn negate(x: &mut f32) {
    *x = -*x;
}

#[kernel]
fn shift(x: &mut f32, by: f32) {
    *x += by;
}

#[kernel]
fn cap(x: &mut f32, most: f32) {
    *x = x.min(most);
}

/// It turns each `x` of `[0, 1]` into `1 - x`, which rounds nothing.
fn chain<A: Acc>(
    commands: &impl Commands<A>,
    sum: &mut Region<f32, A>,
    x: &mut Region<f32, A>,
) -> guanaco::Result<()> {
    commands.for_each(negate::bind(x))?;
    commands.for_each(shift::bind(x, 1.0))?;
    commands.for_each(scale::bind(x, 1.0))?;
    commands.for_each(cap::bind(x, 1.0))?;
    commands.reduce_into(op::Sum, sum, &*x)
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("chain-apart", "four kernels in place and a sum", |bench| row(bench, false)),
        Row::new("chain", "the same as a graph, which joins them", |bench| row(bench, true)),
    ]
}

fn row<A: Acc>(bench: &Bench<A>, is_graph: bool) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut sum, mut x, mut runs) = (bench.zeros([1])?, bench.noise([n], 1)?, 0);
    let graph = Graph::record(&bench.dev, |recorder| chain(recorder, &mut sum, &mut x))?;
    let timing = bench.time(|| {
        runs += 1;
        if is_graph { bench.queue.replay(&graph) } else { chain(&bench.queue, &mut sum, &mut x) }
    })?;
    let expected = |i| if runs % 2 == 0 { noise::at(1, i) } else { 1.0 - noise::at::<f32>(1, i) };
    check::every(&x, expected)?;
    check::total(&sum, n, |i| expected(i).into())?;
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}
