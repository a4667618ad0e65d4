//! BabelStream's five kernels.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

const SCALE: f64 = 0.4;

#[kernel]
fn copy<T: Real>(a: &mut T, b: &T) {
    *a = *b;
}

#[kernel]
fn mul<T: Real>(a: &mut T, b: &T, scale: T) {
    *a = scale * *b;
}

#[kernel]
fn add<T: Real>(a: &mut T, b: &T, c: &T) {
    *a = *b + *c;
}

#[kernel]
pub fn triad<T: Real>(a: &mut T, b: &T, c: &T, scale: T) {
    *a = *b + scale * *c;
}

#[kernel]
fn dot<T: Real>(b: &T, c: &T) -> T {
    *b * *c
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("copy-f32", "a = b", copy_row::<f32, A>),
        Row::new("mul-f32", "a = s b", mul_row::<f32, A>),
        Row::new("add-f32", "a = b + c", add_row::<f32, A>),
        Row::new("triad-f32", "a = b + s c", triad_row::<f32, A>),
        Row::new("dot-f32", "the sum of b c, left on the device", dot_row::<f32, A>),
        Row::new("copy-f64", "a = b", copy_row::<f64, A>),
        Row::new("mul-f64", "a = s b", mul_row::<f64, A>),
        Row::new("add-f64", "a = b + c", add_row::<f64, A>),
        Row::new("triad-f64", "a = b + s c", triad_row::<f64, A>),
        Row::new("dot-f64", "the sum of b c, left on the device", dot_row::<f64, A>),
    ]
}

fn traffic<T>(arrays: usize, n: usize) -> Work {
    Work::Bytes(arrays * n * size_of::<T>())
}

fn copy_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut a, b) = (bench.zeros::<T, 1>([n])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.for_each(copy::bind(&mut a, &b)))?;
    check::every(&a, |i| noise::at(1, i))?;
    Ok(Measurement::new(&[n], traffic::<T>(2, n), timing))
}

fn mul_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let (n, scale) = (bench.size.elements, T::of(SCALE));
    let (mut a, b) = (bench.zeros([n])?, bench.noise([n], 1)?);
    let timing = bench.time(|| bench.queue.for_each(mul::bind(&mut a, &b, scale)))?;
    check::every(&a, |i| scale * noise::at(1, i))?;
    Ok(Measurement::new(&[n], traffic::<T>(2, n), timing))
}

fn add_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut a, b, c) = (bench.zeros([n])?, bench.noise([n], 1)?, bench.noise([n], 2)?);
    let timing = bench.time(|| bench.queue.for_each(add::bind(&mut a, &b, &c)))?;
    check::every(&a, |i| noise::at::<T>(1, i) + noise::at(2, i))?;
    Ok(Measurement::new(&[n], traffic::<T>(3, n), timing))
}

fn triad_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let (n, scale) = (bench.size.elements, T::of(SCALE));
    let (mut a, b, c) = (bench.zeros([n])?, bench.noise([n], 1)?, bench.noise([n], 2)?);
    let timing = bench.time(|| bench.queue.for_each(triad::bind(&mut a, &b, &c, scale)))?;
    check::every(&a, |i| noise::at::<T>(1, i) + scale * noise::at(2, i))?;
    Ok(Measurement::new(&[n], traffic::<T>(3, n), timing))
}

fn dot_row<T: Real, A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut sum, b, c) = (bench.zeros::<T, 1>([1])?, bench.noise([n], 1)?, bench.noise([n], 2)?);
    let timing = bench.time(|| bench.queue.reduce_into(op::Sum, &mut sum, dot::bind(&b, &c)))?;
    check::total(&sum, n, |i| noise::at::<f64>(1, i) * noise::at::<f64>(2, i))?;
    Ok(Measurement::new(&[n], traffic::<T>(2, n), timing))
}
