//! Forward Fourier transforms of complex values, out of place.

use crate::{
    bench::{
        check, noise,
        row::{Bench, Row},
    },
    results::{Measurement, Work},
};
use anyhow::Result;
use guanaco::{Complex, prelude::*};
use rayon::prelude::*;
use std::f64::consts::TAU;

/// The default size has 4,096 rows of 4,096 on every device that has room for them.
const MOST_BY_DEFAULT: usize = 1 << 24;
/// How many results are checked against the transform's definition.
const DIRECT_SUMS: usize = 2;
/// The terms of such a sum that one thread adds in a row.
const BLOCK: usize = 1 << 10;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("fft-line-f32", "one long Fourier transform", line::<f32, A>),
        Row::new("fft-rows-f32", "a transform of each row of a square", square::<f32, A>),
        Row::new("fft-cube-f32", "a transform along all axes of a cube", cube::<f32, A>),
        Row::new("fft-line-f64", "one long Fourier transform", line::<f64, A>),
        Row::new("fft-rows-f64", "a transform of each row of a square", square::<f64, A>),
        Row::new("fft-cube-f64", "a transform along all axes of a cube", cube::<f64, A>),
        Row::new("fft-odd", "rows of f32 whose length has the factors 3, 5 and 7", odd),
        Row::new("fft-prime", "rows of f32 whose length is prime", prime),
    ]
}

/// The side of a square or cube, which is a power of two.
fn side<A>(bench: &Bench<A>, rank: u32) -> usize {
    let most = if bench.size.is_default { MOST_BY_DEFAULT } else { usize::MAX };
    1 << (bench.size.elements.min(most).ilog2() / rank).max(2)
}

fn line<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    measure::<T, A>(bench, None, &[(side(bench, 1) / 16).max(2)])
}

fn square<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    measure::<T, A>(bench, Some(side(bench, 2)), &[side(bench, 2)])
}

fn cube<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    measure::<T, A>(bench, None, &[side(bench, 3); 3])
}

fn odd<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    shorter_rows(bench, |len| !len.is_multiple_of(2) && factors(len).all(|factor| factor <= 7))
}

fn prime<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    shorter_rows(bench, |len| factors(len).eq([len]))
}

/// The rows of the square, cut to the next length that `suits`.
fn shorter_rows<A: Acc>(bench: &Bench<A>, suits: fn(usize) -> bool) -> Result<Measurement> {
    let side = side(bench, 2);
    measure::<f32, A>(bench, Some(side), &[(3..side).rfind(|&len| suits(len)).unwrap_or(3)])
}

fn factors(mut rest: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (2..=rest).find(|&factor| rest.is_multiple_of(factor)).inspect(|factor| rest /= factor)
    })
}

/// Its mean is zero, so that no frequency dwarfs the others.
#[device]
fn sample<T: Real>(position: usize) -> Complex<T> {
    Complex::new(noise::at::<T>(1, position) - T::of(0.5), noise::at::<T>(2, position) - T::of(0.5))
}

#[kernel]
fn fill_samples<T: Real>(Idx([i]): Idx, x: &mut Complex<T>) {
    *x = sample(i);
}

/// One transform with these `lengths`, or one for each of so many `rows`.
fn measure<T: Real, A: Acc>(
    bench: &Bench<A>,
    rows: Option<usize>,
    lengths: &[usize],
) -> Result<Measurement> {
    let (shape, mut extent) = ([rows.as_slice(), lengths].concat(), [1; 3]);
    extent[3 - shape.len()..].copy_from_slice(&shape);
    let (each, len) = (lengths.iter().product::<usize>(), extent.iter().product::<usize>());
    let plan = FftPlan::<T, A, 3>::along(&bench.dev, extent, &[0, 1, 2][3 - lengths.len()..])?;
    let (mut x, mut y) = (bench.zeros(extent)?, bench.zeros(extent)?);
    bench.queue.for_each(fill_samples::<T>::bind(&mut x.reshape_mut(len)?))?;
    let timing = bench.time(|| bench.queue.fft(&plan, &mut y, &x))?;

    let tolerance = 32.0 * f64::of(T::epsilon());
    let distance =
        |a: Complex<T>, b: Complex<f64>| (Complex::new(f64::of(a.re), f64::of(a.im)) - b).norm();
    let found = check::sample(&y)?;
    for &(at, found) in found.iter().rev().step_by(found.len().div_ceil(DIRECT_SUMS)) {
        let expected = by_definition(at - at % each, at % each, lengths);
        check::close(distance(found, expected), 0.0, tolerance * (each as f64).sqrt())?;
    }
    // Each value that the inverse gives depends on all results of its transform.
    bench.queue.fill(&mut x, T::zero().into())?;
    bench.queue.inverse_fft(&plan, &mut x, &y)?;
    check::some(&x, |at, found| check::close(distance(found, sample(at)), 0.0, tolerance))?;

    let flops = 5.0 * len as f64 * (each as f64).log2();
    Ok(Measurement::new(&shape, Work::Flops(flops as usize), timing))
}

/// Result `k` of the transform whose values start at `first`. Both count in row-major order.
fn by_definition(first: usize, k: usize, lengths: &[usize]) -> Complex<f64> {
    let (mut roots, mut rest) = (Vec::new(), k);
    for &len in lengths.iter().rev() {
        let root = |j: usize| Complex::cis(-TAU * (j * (rest % len) % len) as f64 / len as f64);
        roots.insert(0, (0..len).into_par_iter().map(root).collect());
        rest /= len;
    }
    weighted_sum(first, &roots)
}

/// The sum of the values from `first` on, each times its weight along each axis.
fn weighted_sum(first: usize, weights: &[Vec<Complex<f64>>]) -> Complex<f64> {
    let [outer, inner @ ..] = weights else { return sample(first) };
    let stride: usize = inner.iter().map(Vec::len).product();
    let term = |j: usize| outer[j] * weighted_sum(first + j * stride, inner);
    if inner.is_empty() && outer.len() <= BLOCK {
        return (0..outer.len()).map(term).sum();
    }
    // Summing in blocks keeps the host's own rounding error far below the tolerance.
    let terms = (0..outer.len()).into_par_iter();
    terms.fold_chunks(BLOCK.div_ceil(stride), || Complex::from(0.0), |sum, j| sum + term(j)).sum()
}
