//! Linear algebra: a matrix in compressed rows times a vector.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

/// A sparse product: indices from memory, and rows of 8 to 24 entries.
#[kernel]
fn sparse(
    Idx([row]): Idx,
    y: &mut f32,
    starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
) {
    *y = (starts[row] as usize..starts[row + 1] as usize)
        .map(|k| values[k] * x[columns[k] as usize])
        .sum();
}

/// Where each row starts, and each entry's column, which is within 2048 of the diagonal.
fn pattern(n: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    anyhow::ensure!(24 * n <= u32::MAX as usize, "its indices have 32 bits; give a smaller --size");
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..n {
        for _ in 0..8 + noise::bits(3, row) % 17 {
            columns.push((row as u32 + noise::bits(4, columns.len()) % 2048) % n as u32);
        }
        starts.push(columns.len() as u32);
    }
    Ok((starts, columns))
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 256 * 1024);
    let (host_starts, host_columns) = pattern(n)?;
    let (starts, columns) = (bench.upload(&host_starts)?, bench.upload(&host_columns)?);
    let (values, x) = (bench.noise([columns.len()], 1)?, bench.noise([n], 2)?);
    let mut y = bench.zeros([n])?;
    let timing = bench
        .time(|| bench.queue.for_each(sparse::bind(&mut y, &starts, &columns, &values, &x)))?;
    let checksum = Sample::of(&y)?.equals(&|row| {
        let term = |k| noise::at::<f32>(1, k) * noise::at::<f32>(2, host_columns[k] as usize);
        (host_starts[row] as usize..host_starts[row + 1] as usize).map(term).sum()
    })?;
    Ok(measurement(&[n], timing, checksum))
}
