//! The library's scan, histogram and sort, on integers with all bits random.

use super::{
    check,
    row::{Bench, NotForDevice, Row},
};
use crate::results::{Clock, Measurement, Work};
use anyhow::{Result, ensure};
use guanaco::prelude::*;
use rayon::prelude::*;
use std::time::Instant;

const BINS: usize = 256;

#[device]
#[inline]
fn bits(position: usize) -> u32 {
    let mixed = (position as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ (mixed >> 31)).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as u32
}

#[kernel]
fn fill<T: Integer>(Idx([i]): Idx<1>, x: &mut T) {
    *x = T::of(bits(i));
}

/// The sum up to `i` is `bits(i + 1)`, since `bits(0)` is 0.
#[kernel]
fn fill_differences(Idx([i]): Idx<1>, x: &mut u32) {
    *x = bits(i + 1).wrapping_sub(bits(i));
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("scan", "the running sums of u32", scan_row),
        Row::new("histogram", "the counts of bytes, in 256 bins", histogram_row),
        Row::new("sort", "a radix sort of u32", sort_row),
        Row::new("sort-rayon", "on a CPU tag, rayon's par_sort_unstable", rayon_row),
    ]
}

fn scan_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (mut sums, mut x) = (bench.zeros([n])?, bench.zeros([n])?);
    bench.queue.for_each(fill_differences::bind(&mut x))?;
    let timing = bench.time(|| bench.queue.inclusive_scan(op::Sum, &mut sums, &x))?;
    check::every(&sums, |i| bits(i + 1))?;
    Ok(Measurement::new(&[n], Work::Bytes(8 * n), timing))
}

fn histogram_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements.min(u32::MAX as usize);
    let (mut counts, mut x) = (bench.zeros::<u32, 1>([BINS])?, bench.zeros::<u8, 1>([n])?);
    bench.queue.for_each(fill::bind(&mut x))?;
    let timing = bench.time(|| bench.queue.histogram(&mut counts, &x, ..))?;
    let mut expected = [0; BINS];
    (0..n).for_each(|i| expected[bits(i) as usize % BINS] += 1);
    check::every(&counts, |bin| expected[bin])?;
    Ok(Measurement::new(&[n], Work::Bytes(n), timing))
}

/// A CPU sorts 2^26 keys by default, which take less memory than other rows' arrays.
fn keys_to_sort<A: Acc>(bench: &Bench<A>) -> usize {
    let n = bench.size.elements;
    if bench.size.is_default && A::NAME.contains("cpu") { 2 * n } else { n }
}

fn sort_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let (n, queue) = (keys_to_sort(bench), &bench.queue);
    let mut keys = bench.zeros::<u32, 1>([n])?;
    let timing = bench.timer.one_by_one(Clock::Device, &mut || {
        queue.for_each(fill::bind(&mut keys))?;
        let start = queue.event()?;
        queue.sort(&mut keys)?;
        let end = queue.event()?;
        queue.wait()?;
        end.duration_since(&start)
    })?;
    bench.dev.release_unused_memory()?;
    check_sorted(&keys.to_vec()?)?;
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}

fn rayon_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    ensure!(A::NAME.starts_with("cpu-"), NotForDevice("it is the baseline of the CPU tags"));
    let mut keys = vec![0; keys_to_sort(bench)];
    let pool = rayon::ThreadPoolBuilder::new().num_threads(bench.dev.compute_units()).build()?;
    let timing = bench.timer.one_by_one(Clock::Host, &mut || {
        keys.par_iter_mut().enumerate().for_each(|(i, key)| *key = bits(i));
        let start = Instant::now();
        pool.install(|| keys.par_sort_unstable());
        Ok(start.elapsed())
    })?;
    check_sorted(&keys)?;
    Ok(Measurement::new(&[keys.len()], Work::Elements(keys.len()), timing))
}

/// Checks the order, and by a sum of hashes that the keys are those that `fill` made.
fn check_sorted(keys: &[u32]) -> Result<()> {
    ensure!(keys.is_sorted(), "wrong result: the keys are out of order");
    let hash = |key: u32| u128::from(bits(key as usize));
    let expected: u128 = (0..keys.len()).into_par_iter().map(|i| hash(bits(i))).sum();
    let found: u128 = keys.par_iter().map(|&key| hash(key)).sum();
    ensure!(found == expected, "wrong result: the keys have changed");
    Ok(())
}
