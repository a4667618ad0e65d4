//! MG of the NAS Parallel Benchmarks (report RNR-94-007): Poisson's equation `A u = v` in a periodic
//! cube, by multigrid.
//!
//! Each step is a V-cycle. It carries the residual down through ever coarser grids, and a correction
//! back up. The time goes to 27-point stencils on the finest grids, and to launches on the others.

use super::{
    app::{App, Array, Cost, Problem},
    random::{Jump, Random},
};
use anyhow::Result;
use guanaco::{Recorder, prelude::*};
use rayon::prelude::*;
use std::array::from_fn;

/// The smoother's weights for a point, for its neighbours across faces, and for those across edges.
type Smoother = [f64; 3];
const SMALL_CLASSES: Smoother = [-3.0 / 8.0, 1.0 / 32.0, -1.0 / 64.0];
const LARGE_CLASSES: Smoother = [-3.0 / 17.0, 1.0 / 33.0, -1.0 / 61.0];

/// The index before `i`, `i` itself and the one after it, on an axis whose ends are joined.
#[device]
fn around(i: usize, len: usize) -> [usize; 3] {
    [if i == 0 { len - 1 } else { i - 1 }, i, if i == len - 1 { 0 } else { i + 1 }]
}

/// A point's value, and the sums of its neighbours across faces, edges and corners.
/// A sum that the caller does not use costs nothing.
#[device]
fn shells(u: View<f64, 3>, point: [usize; 3]) -> [f64; 4] {
    let [zs, ys, xs]: [_; 3] = from_fn(|axis| around(point[axis], u.extent()[axis]));
    let mut sums = [0.0; 4];
    for neighbour in 0..27 {
        let [z, y, x] = [neighbour / 9, neighbour / 3 % 3, neighbour % 3];
        let distance = usize::from(z != 1) + usize::from(y != 1) + usize::from(x != 1);
        sums[distance] += u[[zs[z], ys[y], xs[x]]];
    }
    sums
}

/// `r = v - A u`. Without a `v`, the right side is the old `r`.
#[kernel]
fn residual(Idx(point): Idx<3>, r: &mut f64, v: Option<&f64>, u: View<f64, 3>) {
    let [own, _, edges, corners] = shells(u, point);
    let right_side = if let Some(v) = v { *v } else { *r };
    *r = right_side + 8.0 / 3.0 * own - 1.0 / 6.0 * edges - 1.0 / 12.0 * corners;
}

#[kernel]
fn smooth(Idx(point): Idx<3>, u: &mut f64, r: View<f64, 3>, weights: [f64; 3]) {
    let [own, faces, edges, _] = shells(r, point);
    *u += weights[0] * own + weights[1] * faces + weights[2] * edges;
}

/// Point `i` of a coarse grid lies on point `2 i + 1` of the next finer one.
#[kernel]
fn restrict(Idx(point): Idx<3>, coarse: &mut f64, fine: View<f64, 3>) {
    let [own, faces, edges, corners] = shells(fine, point.map(|i| 2 * i + 1));
    *coarse = 0.5 * own + 0.25 * faces + 0.125 * edges + 0.0625 * corners;
}

/// Each coarse point serves eight fine ones: its own, and those halfway to the points before it.
/// The bits of a `corner` of that box say on which side it lies along each axis.
#[kernel]
fn interpolate(Idx(point): Idx<3>, fine: Cells<f64, 3>, coarse: View<f64, 3>, adds: bool) {
    let [zs, ys, xs]: [_; 3] = from_fn(|axis| around(point[axis], coarse.extent()[axis]));
    let mut values: [f64; 8] =
        from_fn(|corner| coarse[[zs[corner / 4], ys[corner / 2 % 2], xs[corner % 2]]]);
    for bit in [1, 2, 4] {
        for corner in 0..8 {
            if corner & bit == 0 {
                values[corner] = 0.5 * (values[corner] + values[corner | bit]);
            }
        }
    }
    let [z, y, x] = point.map(|i| 2 * i);
    let cell = |corner: usize| &fine[[z + corner / 4, y + corner / 2 % 2, x + corner % 2]];
    if adds {
        values = from_fn(|corner| cell(corner).get() + values[corner]);
    }
    for (corner, value) in values.into_iter().enumerate() {
        cell(corner).set(value);
    }
}

#[kernel]
fn square(r: &f64) -> f64 {
    r * r
}

/// The solution and the residual on the finest grid. On the others, `u` is a correction.
struct Level {
    u: Array<f64, 3>,
    r: Array<f64, 3>,
}

/// Improves the first level's `u`, given its `r`. Only the finest level has a `v`.
fn v_cycle(
    recorder: &Recorder<AnyAcc>,
    levels: &mut [Level],
    v: Option<&Region<f64, AnyAcc, 3>>,
    smoother: Smoother,
) -> guanaco::Result<()> {
    let [Level { u, r }, coarser @ ..] = levels else { return Ok(()) };
    if let [next, ..] = coarser {
        recorder.for_each(restrict::bind(&mut next.r, r))?;
        v_cycle(recorder, coarser, None, smoother)?;
        let correction = &coarser[0].u;
        recorder
            .for_each(interpolate::bind(u, correction, v.is_some()).over(correction.extent()))?;
        recorder.for_each(residual::bind(r, v, u))?;
    } else {
        recorder.fill(u, 0.0)?;
    }
    recorder.for_each(smooth::bind(u, r, smoother))
}

pub struct Mg {
    v: Array<f64, 3>,
    finest: Level,
    step: Graph<AnyAcc>,
}

const fn problem(
    steps: usize,
    extent: &'static [usize],
    parameters: Smoother,
    answer: &'static [f64],
) -> Problem<Smoother> {
    Problem { steps, extent, parameters, answer }
}

impl App for Mg {
    type Parameters = Smoother;

    const PROBLEMS: &[Problem<Smoother>; 6] = &[
        problem(4, &[32; 3], SMALL_CLASSES, &[5.307707005734e-5]),
        problem(4, &[128; 3], SMALL_CLASSES, &[6.467329375339e-6]),
        problem(4, &[256; 3], SMALL_CLASSES, &[2.433365309069e-6]),
        problem(20, &[256; 3], LARGE_CLASSES, &[1.800564401355e-6]),
        problem(20, &[512; 3], LARGE_CLASSES, &[5.706732285740e-7]),
        problem(50, &[1024; 3], LARGE_CLASSES, &[1.583275060440e-10]),
    ];
    const TOLERANCE: f64 = 1e-8;

    fn cost(problem: &Problem<Smoother>) -> Cost {
        let elements = problem.points();
        Cost { elements, bytes: 27 * elements, flops: 58 * problem.steps * elements }
    }

    fn new(queue: &Queue<AnyAcc>, problem: &Problem<Smoother>) -> Result<Self> {
        let (dev, side) = (queue.device(), problem.extent[0]);
        let grid = |side: usize| Buffer::zeros(&dev, [side; 3]);
        let level = |power: u32| Ok(Level { u: grid(1 << power)?, r: grid(1 << power)? });
        let mut levels = (1..=side.ilog2()).rev().map(level).collect::<Result<Vec<_>>>()?;
        let mut v = grid(side)?;
        for (at, charge) in charges(side) {
            v.reshape_mut(problem.points())?.slice_mut(at..=at)?.write(&[charge])?;
        }
        let step = Graph::record(&dev, |recorder| {
            v_cycle(recorder, &mut levels, Some(&v), problem.parameters)?;
            let Level { u, r } = &mut levels[0];
            recorder.for_each(residual::bind(r, Some(&v), u))
        })?;
        Ok(Self { v, finest: levels.remove(0), step })
    }

    fn start(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        let Level { u, r } = &mut self.finest;
        queue.fill(u, 0.0)?;
        Ok(queue.for_each(residual::bind(r, Some(&self.v), u))?)
    }

    fn step(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        Ok(queue.replay(&self.step)?)
    }

    /// The root mean square of the residual.
    fn answer(&mut self, queue: &Queue<AnyAcc>) -> Result<Vec<f64>> {
        let r = &self.finest.r;
        Ok(vec![(queue.reduce(op::Sum, square::bind(r))? / r.len() as f64).sqrt()])
    }
}

/// Where the right side is not zero, in row-major order. Each point draws a random number. The ten
/// with the least get -1, and the ten with the greatest get 1.
fn charges(side: usize) -> Vec<(usize, f64)> {
    // About a hundred numbers are this close to each end, and only those need to be sorted.
    let (plane, margin) = (side * side, 100.0 / side.pow(3) as f64);
    let extremes = (0..side).into_par_iter().flat_map_iter(|z| {
        let mut random = Random::new().after(Jump::over(z * plane));
        let drawn = (z * plane..(z + 1) * plane).map(move |at| (at, random.draw()));
        drawn.filter(|&(_, number)| number < margin || number > 1.0 - margin)
    });
    let mut extremes: Vec<_> = extremes.collect();
    extremes.sort_by(|a, b| a.1.total_cmp(&b.1));
    let least = extremes.iter().take(10).map(|&(at, _)| (at, -1.0));
    least.chain(extremes.iter().rev().take(10).map(|&(at, _)| (at, 1.0))).collect()
}
