//! What a launch costs when the kernel does little or nothing.

use super::{
    check, noise,
    row::{Bench, Row},
    stream::triad,
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

#[kernel]
fn nothing(_index: Idx<1>) {}

#[kernel]
fn increment(count: &mut u32) {
    *count += 1;
}

#[derive(Clone, Copy, Group)]
struct Terms<'a> {
    b: &'a f64,
    c: &'a f64,
    scalar: f64,
}

#[kernel]
fn triad_of_group(a: &mut f64, terms: Terms) {
    *a = terms.b + terms.scalar * terms.c;
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("launch", "10000 empty launches, then a wait", launch_row),
        Row::new("launch-wait", "an empty launch and a wait", launch_wait_row),
        Row::new("graph", "a replay of a chain of 1000 small kernels, and a wait", graph_row),
        Row::new("triad-1024", "200 triads of 1024 f64, then a wait", |b| triad_row(b, 1024)),
        Row::new("triad-65536", "200 triads of 65536 f64, then a wait", |b| triad_row(b, 65536)),
        Row::new("group-1024", "triad-1024 with a group of arguments", group_row),
        Row::new("capture-1024", "triad-1024 as a closure with a capture", capture_row),
        Row::new("any-1024", "triad-1024 with the tag AnyAcc", any_row),
    ]
}

fn launch_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    const LAUNCHES: usize = 10_000;
    let timing = bench.time_on_host(|| {
        (0..LAUNCHES).try_for_each(|_| bench.queue.for_each(nothing::bind().over(1)))?;
        bench.queue.wait()
    })?;
    Ok(Measurement::new(&[1], Work::Calls(LAUNCHES), timing))
}

fn launch_wait_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let timing = bench.time_on_host(|| {
        bench.queue.for_each(nothing::bind().over(1))?;
        bench.queue.wait()
    })?;
    Ok(Measurement::new(&[1], Work::Calls(1), timing))
}

fn graph_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    const NODES: usize = 1000;
    let (mut count, mut replays) = (bench.zeros([1])?, 0);
    let graph = Graph::record(&bench.dev, |recorder| {
        (0..NODES).try_for_each(|_| {
            // Without the barrier the kernels would be joined, and this would time fewer nodes than
            // the baseline.
            recorder.barrier();
            recorder.for_each(increment::bind(&mut count))
        })
    })?;
    let timing = bench.time_on_host(|| {
        replays += 1;
        bench.queue.replay(&graph)?;
        bench.queue.wait()
    })?;
    check::every(&count, |_| (replays * NODES) as u32)?;
    Ok(Measurement::new(&[NODES], Work::Calls(NODES), timing))
}

fn triad_row<A: Acc>(bench: &Bench<A>, n: usize) -> Result<Measurement> {
    triads(bench, n, |a, b, c| bench.queue.for_each(triad::bind(a, b, c, 0.4)))
}

fn group_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    triads(bench, 1024, |a, b, c| {
        bench.queue.for_each(triad_of_group::bind(a, TermsArgs { b, c, scalar: 0.4 }))
    })
}

fn capture_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let scalar = 0.4_f64;
    triads(bench, 1024, |a, b, c| {
        let triad = inline_kernel!(move |a: &mut f64, b: &f64, c: &f64| *a = b + scalar * c);
        bench.queue.for_each(triad.bind(a, b, c))
    })
}

fn any_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let queue = bench.queue.clone().into_any();
    triads(bench, 1024, |a, b, c| {
        queue.for_each(triad::bind(a.as_any_mut(), b.as_any(), c.as_any(), 0.4))
    })
}

fn triads<A: Acc>(
    bench: &Bench<A>,
    n: usize,
    launch: impl Fn(&mut Buffer<f64, A>, &Buffer<f64, A>, &Buffer<f64, A>) -> guanaco::Result<()>,
) -> Result<Measurement> {
    const LAUNCHES: usize = 200;
    let (mut a, b, c) = (bench.zeros([n])?, bench.noise([n], 1)?, bench.noise([n], 2)?);
    let timing = bench.time_on_host(|| {
        (0..LAUNCHES).try_for_each(|_| launch(&mut a, &b, &c))?;
        bench.queue.wait()
    })?;
    check::every(&a, |i| noise::at::<f64>(1, i) + 0.4 * noise::at::<f64>(2, i))?;
    Ok(Measurement::new(&[n], Work::Calls(LAUNCHES), timing))
}
