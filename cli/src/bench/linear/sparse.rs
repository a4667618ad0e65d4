//! The library's product of a sparse matrix and a vector.

use super::segments::{Offsets, Pattern};
use crate::{
    bench::{
        check, noise,
        row::{Bench, Row},
    },
    results::{Measurement, Work},
};
use anyhow::Result;
use guanaco::{linear::Scalar, prelude::*};

/// The columns of a row lie within so many of the diagonal.
const BAND: usize = 2048;
/// A scattered matrix is about that of NAS CG's class B, whose vectors stay in a cache.
const MOST_SCATTERED: usize = 1 << 24;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("spmv", "a sparse product of f64, with 8 to 24 entries a row", |bench| {
            spmv::<f64, A>(bench, Pattern::Even)
        }),
        Row::new("spmv-f32", "the same of f32", |bench| spmv::<f32, A>(bench, Pattern::Even)),
        Row::new("spmv-skewed", "of f64, with half the entries in one row", |bench| {
            spmv::<f64, A>(bench, Pattern::Skewed)
        }),
        Row::new("spmv-scattered", "of f64, with 130 to 260 a row in any columns", |bench| {
            spmv::<f64, A>(bench, Pattern::Scattered)
        }),
    ]
}

#[device]
fn column_of(entry: usize, [entries, rows, band]: [usize; 3]) -> usize {
    (entry * rows / entries + noise::bits(4, entry) as usize % band) % rows
}

#[kernel]
fn fill_columns(Idx([entry]): Idx, column: &mut u32, sizes: [usize; 3]) {
    *column = column_of(entry, sizes) as u32;
}

fn spmv<T: Real + Scalar<Sum = T>, A: Acc>(
    bench: &Bench<A>,
    pattern: Pattern,
) -> Result<Measurement> {
    let is_scattered = pattern == Pattern::Scattered;
    let n = bench.size.elements.min(if is_scattered { MOST_SCATTERED } else { usize::MAX });
    let offsets = Offsets::new(pattern, n)?;
    let rows = offsets.count();
    let (mut columns, sizes) =
        (bench.zeros([n])?, [n, rows, if is_scattered { rows } else { BAND }]);
    bench.queue.for_each(fill_columns::bind(&mut columns, sizes))?;
    let values = bench.noise::<T, 1>([n], 1)?;
    let a = CsrMatrix::from_regions([rows; 2], &bench.upload(&offsets.0)?, &columns, &values)?;
    drop((columns, values));
    let (x, mut y) = (bench.noise([rows], 2)?, bench.zeros([rows])?);
    let timing = bench.time(|| bench.queue.spmv(&mut y, &a, &x))?;
    offsets.check_each(&y, |entries, found| {
        let term = |k| noise::at::<f64>(1, k) * noise::at::<f64>(2, column_of(k, sizes));
        check::sum(found, entries, term)
    })?;
    let bytes = (size_of::<T>() + 4) * n + (2 * size_of::<T>() + 4) * rows;
    Ok(Measurement::new(&[n], Work::Bytes(bytes), timing))
}
