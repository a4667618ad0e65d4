//! TeaLeaf, of the UK Mini-App Consortium: heat flows along a bent pipe in a dense, cold plate.
//!
//! Each step is implicit, and takes hundreds or thousands of iterations of conjugate gradients with a
//! 5-point stencil. A large grid tests the memory, and a small one the cost of launches and sums.

use super::{
    app::{App, Array, Cost, Problem},
    solver::Solver,
};
use anyhow::{Result, bail};
use guanaco::prelude::*;

const SIDE: f64 = 10.0;
const TIME_STEP: f64 = 0.004;
/// A step is solved when the length of the residual is less.
const GOAL: f64 = 1e-15;
/// The host looks at the residual after so many iterations. [`Solver::advance`] needs an even number.
const BATCH: usize = 20;
const MOST_ITERATIONS: usize = 10_000;
/// For a cell in an iteration: 12 in the stencil, and 2 in each of two sums and three updates.
const FLOPS: usize = 22;

#[device]
#[derive(Clone, Copy)]
struct Material {
    density: f64,
    energy: f64,
}

const PLATE: Material = Material { density: 100.0, energy: 1e-4 };
/// Each part's range of `y`, its range of `x` and its material. A later one covers an earlier one.
const PIPE: [([f64; 2], [f64; 2], Material); 4] = [
    ([1.0, 2.0], [0.0, 1.0], Material { density: 0.1, energy: 25.0 }),
    ([1.0, 2.0], [1.0, 6.0], Material { density: 0.1, energy: 0.1 }),
    ([1.0, 8.0], [5.0, 6.0], Material { density: 0.1, energy: 0.1 }),
    ([7.0, 8.0], [5.0, 10.0], Material { density: 0.1, energy: 0.1 }),
];

/// A cell belongs to a part that overlaps it by more than a hundredth of its `width`.
#[device]
fn material([y, x]: [usize; 2], width: f64) -> Material {
    let overlaps = |i: usize, [from, to]: [f64; 2]| {
        (i as f64 + 0.99) * width >= from && (i as f64 + 0.01) * width < to
    };
    let mut found = PLATE;
    for (ys, xs, material) in PIPE {
        if overlaps(y, ys) && overlaps(x, xs) {
            found = material;
        }
    }
    found
}

/// Sets the temperature, and the conductances towards the cells before this one along each axis.
#[kernel]
fn initialise(Idx([y, x]): Idx<2>, u: &mut f64, ky: &mut f64, kx: &mut f64, width: f64) {
    let own = material([y, x], width);
    let towards = |other: [usize; 2]| {
        let mean = 0.5 * (own.density.recip() + material(other, width).density.recip());
        TIME_STEP / (width * width) * mean
    };
    *u = own.density * own.energy;
    *ky = towards([y.saturating_sub(1), x]);
    *kx = towards([y, x.saturating_sub(1)]);
}

/// The matrix of a step. It adds to each temperature the heat that would flow out of that cell.
#[derive(Clone, Copy, Group)]
struct Conduction<'a> {
    ky: View<'a, f64, 2>,
    kx: View<'a, f64, 2>,
}

#[device]
impl Conduction<'_> {
    fn times(self, u: View<f64, 2>, [y, x]: [usize; 2]) -> f64 {
        // At a wall a cell is its own neighbour, so that nothing flows there.
        let ([height, width], own) = (u.extent(), u[[y, x]]);
        let (south, north) = (y.saturating_sub(1), (y + 1).min(height - 1));
        let (west, east) = (x.saturating_sub(1), (x + 1).min(width - 1));
        own + self.ky[[y, x]] * (own - u[[south, x]])
            + self.ky[[north, x]] * (own - u[[north, x]])
            + self.kx[[y, x]] * (own - u[[y, west]])
            + self.kx[[y, east]] * (own - u[[y, east]])
    }
}

/// The old temperature is both the right side and the first guess. Returns a term of `r · r`.
#[kernel]
fn guess(Idx(cell): Idx<2>, r: &mut f64, p: &mut f64, a: Conduction, u: View<f64, 2>) -> f64 {
    *r = u[cell] - a.times(u, cell);
    *p = *r;
    *r * *r
}

/// Returns a term of `p · q`.
#[kernel]
fn conduct(Idx(cell): Idx<2>, q: &mut f64, a: Conduction, p: View<f64, 2>) -> f64 {
    *q = a.times(p, cell);
    p[cell] * *q
}

#[kernel]
fn weigh(Idx(cell): Idx<2>, u: &f64, width: f64) -> f64 {
    width * width * material(cell, width).density * u
}

pub struct TeaLeaf {
    /// Its `x` is the temperature.
    solver: Solver<2>,
    ky: Array<f64, 2>,
    kx: Array<f64, 2>,
    /// Of a cell.
    width: f64,
    batch: Graph<AnyAcc>,
    iterations: usize,
}

const fn problem(steps: usize, extent: &'static [usize], answer: &'static [f64]) -> Problem<()> {
    Problem { steps, extent, parameters: (), answer }
}

impl App for TeaLeaf {
    type Parameters = ();

    const PROBLEMS: &[Problem<()>; 6] = &[
        problem(1, &[64; 2], &[108.4697720003111]),
        problem(10, &[250; 2], &[106.2722117864657]),
        problem(20, &[512; 2], &[103.4697091898282]),
        problem(10, &[1000; 2], &[97.27733205075556]),
        problem(10, &[2000; 2], &[96.05026999605091]),
        problem(10, &[4000; 2], &[95.46235158221428]),
    ];
    const TOLERANCE: f64 = 1e-5;

    /// A step takes about nine iterations for each eight cells along a side.
    fn cost(problem: &Problem<()>) -> Cost {
        let (elements, iterations) = (problem.points(), problem.steps * problem.extent[0] * 9 / 8);
        Cost { elements, bytes: 48 * elements, flops: FLOPS * elements * iterations }
    }

    fn new(queue: &Queue<AnyAcc>, problem: &Problem<()>) -> Result<Self> {
        let (dev, extent): (_, [usize; 2]) = (queue.device(), problem.extent.try_into()?);
        let (ky, kx) = (Buffer::zeros(&dev, extent)?, Buffer::zeros(&dev, extent)?);
        let mut solver = Solver::new(&dev, extent)?;
        let batch = Graph::record(&dev, |recorder| {
            for _ in 0..BATCH {
                let Solver { p, q, pq, .. } = &mut solver;
                let a = ConductionArgs { ky: &ky, kx: &kx };
                recorder.reduce_into(op::Sum, pq, conduct::bind(q, a, p))?;
                solver.advance(recorder)?;
            }
            Ok(())
        })?;
        Ok(Self { solver, ky, kx, width: SIDE / extent[0] as f64, batch, iterations: 0 })
    }

    fn start(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        self.iterations = 0;
        let Self { solver, ky, kx, width, .. } = self;
        Ok(queue.for_each(initialise::bind(&mut solver.x, ky, kx, *width))?)
    }

    fn step(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        let Solver { x: u, r, p, rr, .. } = &mut self.solver;
        let a = ConductionArgs { ky: &self.ky, kx: &self.kx };
        queue.reduce_into(op::Sum, rr, guess::bind(r, p, a, u))?;
        for _ in 0..MOST_ITERATIONS / BATCH {
            queue.replay(&self.batch)?;
            self.iterations += BATCH;
            if rr.to_vec()?[0].sqrt() < GOAL {
                return Ok(());
            }
        }
        bail!("wrong result: a step has not converged after {MOST_ITERATIONS} iterations")
    }

    fn answer(&mut self, queue: &Queue<AnyAcc>) -> Result<Vec<f64>> {
        Ok(vec![queue.reduce(op::Sum, weigh::bind(&self.solver.x, self.width))?])
    }

    fn counted_flops(&self) -> Option<usize> {
        Some(FLOPS * self.solver.x.len() * self.iterations)
    }
}
