//! One step of heat diffusion, written the obvious ways, with every read bounds-checked.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

const RATE: f32 = 0.1;

#[kernel]
fn heat(Idx([y, x]): Idx<2>, next: &mut f32, u: View<f32, 2>, rate: f32) {
    let (y, x) = (y + 1, x + 1); // The launch covers the interior only.
    let around = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]];
    *next = u[[y, x]] + rate * (around - 4.0 * u[[y, x]]);
}

#[kernel]
fn heat_edge(Idx([y, x]): Idx<2>, next: &mut f32, u: View<f32, 2>, rate: f32) {
    let [h, w] = u.extent();
    if y == 0 || x == 0 || y == h - 1 || x == w - 1 {
        *next = u[[y, x]];
    } else {
        let around = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]];
        *next = u[[y, x]] + rate * (around - 4.0 * u[[y, x]]);
    }
}

#[kernel]
fn heat_3d(Idx([z, y, x]): Idx<3>, next: &mut f32, u: View<f32, 3>, rate: f32) {
    let (z, y, x) = (z + 1, y + 1, x + 1);
    let around = u[[z - 1, y, x]]
        + u[[z + 1, y, x]]
        + u[[z, y - 1, x]]
        + u[[z, y + 1, x]]
        + u[[z, y, x - 1]]
        + u[[z, y, x + 1]];
    *next = u[[z, y, x]] + rate * (around - 6.0 * u[[z, y, x]]);
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("heat", "a 5-point stencil, launched over the interior", heat_row),
        Row::new("heat-edge", "the same over the whole grid, with a test for the edge", edge_row),
        Row::new("heat-3d", "a 7-point stencil, launched over the interior", cube_row),
    ]
}

fn heat_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(2);
    let (mut next, u) = (bench.zeros([n, n])?, bench.noise([n, n], 1)?);
    let mut interior = next.slice_mut([1..n - 1, 1..n - 1])?;
    let timing = bench.time(|| bench.queue.for_each(heat::bind(&mut interior, &u, RATE)))?;
    check::every(&next, |i| diffused(i, n, [n, 1]).unwrap_or(0.0))?;
    Ok(Measurement::new(&[n, n], Work::Bytes(8 * u.len()), timing))
}

fn edge_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(2);
    let (mut next, u) = (bench.zeros([n, n])?, bench.noise([n, n], 1)?);
    let timing = bench.time(|| bench.queue.for_each(heat_edge::bind(&mut next, &u, RATE)))?;
    check::every(&next, |i| diffused(i, n, [n, 1]).unwrap_or_else(|| noise::at(1, i)))?;
    Ok(Measurement::new(&[n, n], Work::Bytes(8 * u.len()), timing))
}

fn cube_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(3);
    let (mut next, u) = (bench.zeros([n, n, n])?, bench.noise([n, n, n], 1)?);
    let mut interior = next.slice_mut([1..n - 1, 1..n - 1, 1..n - 1])?;
    let timing = bench.time(|| bench.queue.for_each(heat_3d::bind(&mut interior, &u, RATE)))?;
    check::every(&next, |i| diffused(i, n, [n * n, n, 1]).unwrap_or(0.0))?;
    Ok(Measurement::new(&[n, n, n], Work::Bytes(8 * u.len()), timing))
}

/// The next value at the position `i` of a grid with sides of `n`, or `None` on the edge.
fn diffused<const D: usize>(i: usize, n: usize, strides: [usize; D]) -> Option<f32> {
    let u = |i| noise::at::<f32>(1, i);
    let is_inside = strides.iter().all(|stride| (1..n - 1).contains(&(i / stride % n)));
    is_inside.then(|| {
        let around = strides.iter().fold(0.0, |sum, stride| sum + u(i - stride) + u(i + stride));
        u(i) + RATE * (around - (2 * D) as f32 * u(i))
    })
}
