//! CG of the NAS Parallel Benchmarks (report RNR-94-007): an eigenvalue of a random sparse matrix.
//!
//! Each step of the inverse power method solves `A z = v` by conjugate gradients, and takes `z` with a
//! length of 1 as the next `v`. Nearly all the time goes to sparse products, whose columns are scattered.

use super::{
    app::{App, Array, Cost, Problem},
    random::Random,
    solver::Solver,
};
use anyhow::Result;
use guanaco::prelude::*;
use rayon::prelude::*;
use std::iter::successors;

/// Of conjugate gradients, in each step.
const ITERATIONS: usize = 25;
/// The weight of the last outer product in the matrix, and the least eigenvalue before the shift.
const LEAST: f64 = 0.1;

#[kernel]
fn start_from_zero(z: &mut f64, r: &mut f64, p: &mut f64, v: &f64) -> f64 {
    (*z, *r, *p) = (0.0, *v, *v);
    v * v
}

#[kernel]
fn product(p: &f64, q: &f64) -> f64 {
    p * q
}

/// Terms of `v · z`, of `z · z`, and of the squared residual, which the benchmark asks for too.
#[kernel]
fn measure(v: &f64, z: &f64, az: &f64) -> [f64; 3] {
    [v * z, z * z, (v - az).powi(2)]
}

#[kernel]
fn normalise(v: &mut f64, z: &f64, sums: &[[f64; 3]]) {
    *v = z * sums[0][1].sqrt().recip();
}

pub struct Cg {
    v: Array<f64>,
    sums: Array<[f64; 3]>,
    shift: f64,
    step: Graph<AnyAcc>,
}

#[derive(Clone, Copy)]
pub struct Matrix {
    /// The random entries of each vector that the matrix is made from.
    entries: usize,
    /// It is taken off the diagonal.
    shift: f64,
}

const fn problem(
    steps: usize,
    extent: &'static [usize],
    (entries, shift): (usize, f64),
    answer: &'static [f64],
) -> Problem<Matrix> {
    Problem { steps, extent, parameters: Matrix { entries, shift }, answer }
}

impl App for Cg {
    type Parameters = Matrix;

    const PROBLEMS: &[Problem<Matrix>; 6] = &[
        problem(15, &[1400], (7, 10.0), &[8.5971775078648]),
        problem(15, &[7000], (8, 12.0), &[10.362595087124]),
        problem(15, &[14_000], (11, 20.0), &[17.130235054029]),
        problem(75, &[75_000], (13, 60.0), &[22.712745482631]),
        problem(75, &[150_000], (15, 110.0), &[28.973605592845]),
        problem(100, &[1_500_000], (21, 500.0), &[52.514532105794]),
    ];
    const TOLERANCE: f64 = 1e-10;

    fn cost(problem: &Problem<Matrix>) -> Cost {
        let (n, entries) = (problem.points(), problem.parameters.entries);
        let (elements, in_row) = (n * (entries + 1).pow(2), entries * (entries + 1));
        let flops = 2 * problem.steps * n * (6 + in_row + ITERATIONS * (5 + in_row));
        Cost { elements, bytes: 12 * elements, flops }
    }

    fn new(queue: &Queue<AnyAcc>, problem: &Problem<Matrix>) -> Result<Self> {
        let (dev, n) = (queue.device(), problem.points());
        let a = problem.parameters.assemble(&dev, n)?;
        let (mut v, mut sums) = (Buffer::zeros(&dev, n)?, Buffer::zeros(&dev, 1)?);
        let mut solver = Solver::new(&dev, [n])?;
        let step = Graph::record(&dev, |recorder| {
            let Solver { x: z, r, p, rr, .. } = &mut solver;
            recorder.reduce_into(op::Sum, rr, start_from_zero::bind(z, r, p, &v))?;
            for _ in 0..ITERATIONS {
                let Solver { p, q, pq, .. } = &mut solver;
                recorder.spmv(q, &a, p)?;
                recorder.reduce_into(op::Sum, pq, product::bind(p, q))?;
                solver.advance(recorder)?;
            }
            let Solver { x: z, q: az, .. } = &mut solver;
            recorder.spmv(az, &a, z)?;
            recorder.reduce_into(op::Sum, &mut sums, measure::bind(&v, z, az))?;
            recorder.for_each(normalise::bind(&mut v, z, &sums))
        })?;
        // The graph keeps the matrix and the solver's arrays alive.
        Ok(Self { v, sums, shift: problem.parameters.shift, step })
    }

    fn start(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        Ok(queue.fill(&mut self.v, 1.0)?)
    }

    fn step(&mut self, queue: &Queue<AnyAcc>) -> Result<()> {
        Ok(queue.replay(&self.step)?)
    }

    fn answer(&mut self, _: &Queue<AnyAcc>) -> Result<Vec<f64>> {
        let [vz, ..] = self.sums.to_vec()?[0];
        Ok(vec![self.shift + 1.0 / vz])
    }
}

/// The places and values of the entries that are not zero.
type Sparse = Vec<(usize, f64)>;

impl Matrix {
    /// The sum of the outer products of `n` random vectors with themselves, with weights that fall
    /// from 1 to [`LEAST`]. The diagonal also gets `LEAST - shift`.
    fn assemble(self, dev: &Device<AnyAcc>, n: usize) -> Result<CsrMatrix<f64, AnyAcc>> {
        let (vectors, ratio) = (self.vectors(n), LEAST.powf(1.0 / n as f64));
        let weights = successors(Some(1.0), |weight| Some(weight * ratio));
        // Each row is a sum of multiples of the vectors that have an entry there.
        let mut multiples = vec![Vec::new(); n];
        for (vector, weight) in vectors.iter().zip(weights) {
            vector.iter().for_each(|&(row, value)| multiples[row].push((weight * value, vector)));
        }
        let row = |row: usize| {
            let mut entries = vec![(row, LEAST - self.shift)];
            for &(factor, vector) in &multiples[row] {
                entries.extend(vector.iter().map(|&(column, value)| (column, factor * value)));
            }
            entries.sort_by_key(|&(column, _)| column);
            let in_one_place = entries.chunk_by(|a, b| a.0 == b.0);
            in_one_place.map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum())).collect()
        };
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        // A batch at a time, since a vector for each row would take more memory than the matrix.
        const BATCH: usize = 1 << 12;
        for first in (0..n).step_by(BATCH) {
            let rows: Vec<Sparse> =
                (first..n.min(first + BATCH)).into_par_iter().map(row).collect();
            for entries in rows {
                columns.extend(entries.iter().map(|entry| entry.0 as u32));
                values.extend(entries.iter().map(|entry| entry.1));
                offsets.push(values.len() as u32);
            }
        }
        Ok(CsrMatrix::from_slices(dev, [n, n], &offsets, &columns, &values)?)
    }

    /// Vector `i` has random entries in different places, and then gets 0.5 in place `i`.
    fn vectors(self, n: usize) -> Vec<Sparse> {
        let mut random = Random::new();
        // The benchmark discards the first number.
        random.draw();
        let vector = |own: usize| {
            let mut vector = Sparse::new();
            while vector.len() < self.entries {
                let value = random.draw();
                let place = (random.draw() * n.next_power_of_two() as f64) as usize;
                if place < n && vector.iter().all(|entry| entry.0 != place) {
                    vector.push((place, value));
                }
            }
            vector.retain(|entry| entry.0 != own);
            vector.push((own, 0.5));
            vector
        };
        (0..n).map(vector).collect()
    }
}
