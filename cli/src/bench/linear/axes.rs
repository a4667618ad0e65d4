//! The library's sum, scan and sort along an axis and by segments.

use super::segments::{Offsets, Pattern};
use crate::{
    bench::{
        check, noise,
        row::{Bench, Row},
    },
    results::{Clock, Measurement, Timing, Work},
};
use anyhow::{Result, ensure};
use guanaco::prelude::*;
use rayon::prelude::*;
use std::ops::Range;

const THIN: usize = 3;
const SORTED_ROW: usize = 256;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("sum-first", "the sums of a square of f32 along its first axis", |bench| {
            sum_axis(bench, square(bench), 0)
        }),
        Row::new("sum-last", "the same along its last axis", |bench| {
            sum_axis(bench, square(bench), 1)
        }),
        Row::new("sum-odd", "the same with odd sides", |bench| {
            sum_axis(bench, square(bench).map(|side| (side - 1) | 1), 1)
        }),
        Row::new("sum-thin-first", "the sums of 3 long columns", |bench| {
            sum_axis(bench, with_width(bench.size.elements, THIN), 0)
        }),
        Row::new("sum-thin-last", "the sums of many rows of 3", |bench| {
            sum_axis(bench, with_width(bench.size.elements, THIN), 1)
        }),
        Row::new("scan-axis", "the running sums of a square of u32 along its rows", scan_axis),
        Row::new("sort-axis", "a sort of each row of 256 u32", sort_axis),
        Row::new("sum-segments", "the sums of one long segment and many short ones", sum_segments),
        Row::new("scan-segments", "their running sums, of u32", scan_segments),
        Row::new("sort-segments", "a sort of each of those", sort_segments),
    ]
}

/// The extent of a nearly square matrix, with about as many elements as the other rows use.
fn square<A: Acc>(bench: &Bench<A>) -> [usize; 2] {
    with_width(bench.size.elements, bench.size.side(2))
}

fn with_width(elements: usize, width: usize) -> [usize; 2] {
    [(elements / width).max(1), width]
}

/// A sort takes far longer than a sum, and CUB's of one long segment longer still.
fn keys_to_sort<A: Acc>(bench: &Bench<A>) -> usize {
    bench.size.elements / if bench.size.is_default { 4 } else { 1 }
}

/// All 32 bits are noise.
#[device]
fn key(position: usize) -> u32 {
    noise::bits(1, position) << 8 ^ noise::bits(2, position)
}

#[kernel]
fn fill_keys(Idx([i]): Idx, own: &mut u32) {
    *own = key(i);
}

fn keys<A: Acc>(bench: &Bench<A>, n: usize) -> Result<Buffer<u32, A>> {
    let mut keys = bench.zeros([n])?;
    bench.queue.for_each(fill_keys::bind(&mut keys))?;
    Ok(keys)
}

/// A few of the rows of an extent.
fn some_rows([height, width]: [usize; 2]) -> impl Iterator<Item = Range<usize>> {
    let rows = (0..height).step_by((height / 64) | 1).chain([height - 1]);
    rows.map(move |row| row * width..(row + 1) * width)
}

fn sum_axis<A: Acc>(bench: &Bench<A>, extent: [usize; 2], axis: usize) -> Result<Measurement> {
    let (x, mut sums) = (bench.noise::<f32, 2>(extent, 1)?, bench.zeros([extent[1 - axis]])?);
    let timing = bench.time(|| bench.queue.reduce_axis(op::Sum, &mut sums, &x, axis))?;
    let [along, across] = if axis == 0 { [extent[1], 1] } else { [1, extent[1]] };
    check::some(&sums, |line, found| {
        check::sum(found, 0..extent[axis], |at| noise::at(1, line * across + at * along))
    })?;
    Ok(Measurement::new(&extent, Work::Bytes(4 * (x.len() + sums.len())), timing))
}

fn sum_segments<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (host, x) = (Offsets::new(Pattern::Skewed, n)?, bench.noise::<f32, 1>([n], 1)?);
    let (offsets, mut sums) = (bench.upload(&host.0)?, bench.zeros([host.count()])?);
    let timing = bench.time(|| bench.queue.reduce_segments(op::Sum, &mut sums, &x, &offsets))?;
    host.check_each(&sums, |segment, found| check::sum(found, segment, |at| noise::at(1, at)))?;
    Ok(Measurement::new(&[n], Work::Bytes(4 * (n + 2 * sums.len())), timing))
}

fn scan_axis<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let extent @ [height, width] = square(bench);
    let (x, mut sums) = (keys(bench, height * width)?, bench.zeros(extent)?);
    let x = x.reshape(extent)?;
    let timing = bench.time(|| bench.queue.inclusive_scan_axis(op::Sum, &mut sums, &x, 1))?;
    check_scanned(&*sums.reshape(x.len())?, some_rows(extent))?;
    Ok(Measurement::new(&extent, Work::Bytes(8 * x.len()), timing))
}

fn scan_segments<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.elements;
    let (host, x) = (Offsets::new(Pattern::Skewed, n)?, keys(bench, n)?);
    let (offsets, mut sums) = (bench.upload(&host.0)?, bench.zeros([n])?);
    let timing =
        bench.time(|| bench.queue.inclusive_scan_segments(op::Sum, &mut sums, &x, &offsets))?;
    check_scanned(&sums, host.sample().map(|segment| host.nth(segment)))?;
    Ok(Measurement::new(&[n], Work::Bytes(8 * n + 4 * host.count()), timing))
}

/// Each running sum must be its key more than the one before.
fn check_scanned<A: Acc>(
    sums: &Region<u32, A>,
    segments: impl Iterator<Item = Range<usize>>,
) -> Result<()> {
    for segment in segments {
        let (start, found) = (segment.start, sums.slice(segment)?.to_vec()?);
        let before = |at: usize| if at > start { found[at - start - 1] } else { 0 };
        check::every_on_host(&found, start, &|at| before(at).wrapping_add(key(at)))?;
    }
    Ok(())
}

fn sort_axis<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let extent @ [height, width] = with_width(keys_to_sort(bench), SORTED_ROW);
    let timing = time_sort(bench, height * width, some_rows(extent), |keys| {
        bench.queue.sort_axis(&mut *keys.reshape_mut(extent)?, 1)
    })?;
    Ok(Measurement::new(&extent, Work::Elements(height * width), timing))
}

fn sort_segments<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = keys_to_sort(bench);
    let host = Offsets::new(Pattern::Skewed, n)?;
    let (offsets, sample) = (bench.upload(&host.0)?, host.sample().map(|own| host.nth(own)));
    let timing = time_sort(bench, n, sample, |keys| bench.queue.sort_segments(keys, &offsets))?;
    Ok(Measurement::new(&[n], Work::Elements(n), timing))
}

/// Checks the order of some `segments`, and by a sum of hashes that each has kept its keys.
fn time_sort<A: Acc>(
    bench: &Bench<A>,
    n: usize,
    segments: impl Iterator<Item = Range<usize>>,
    sort: impl Fn(&mut Region<u32, A>) -> guanaco::Result<()>,
) -> Result<Timing> {
    let (queue, mut keys) = (&bench.queue, bench.zeros([n])?);
    let timing = bench.timer.one_by_one(Clock::Device, &mut || {
        queue.for_each(fill_keys::bind(&mut keys))?;
        let start = queue.event()?;
        sort(&mut keys)?;
        let end = queue.event()?;
        queue.wait()?;
        end.duration_since(&start)
    })?;
    let hash = |own: u32| u64::from(noise::bits(5, own as usize));
    for segment in segments {
        let found = keys.slice(segment.clone())?.to_vec()?;
        ensure!(found.is_sorted(), "wrong result: the keys at {segment:?} are out of order");
        let expected: u64 = segment.clone().into_par_iter().map(|at| hash(key(at))).sum();
        let is_same = found.into_par_iter().map(hash).sum::<u64>() == expected;
        ensure!(is_same, "wrong result: the keys at {segment:?} have changed");
    }
    Ok(timing)
}
