//! Checks of a device's results against the host's own arithmetic.

use anyhow::{Result, bail, ensure};
use guanaco::prelude::*;
use rayon::prelude::*;
use std::{fmt::Debug, ops::Range};

/// Checks that each element is exactly `expected(position)`, counting in row-major order.
pub fn every<T: Element + PartialEq + Debug, A: Acc, const D: usize>(
    array: &Region<T, A, D>,
    expected: impl Fn(usize) -> T + Sync,
) -> Result<()> {
    let len = array.len();
    let flat = array.reshape(len)?;
    // The host holds one piece at a time, so checking adds 2% to the memory in use.
    let piece_len = (len / 50).max(1 << 12);
    for start in (0..len).step_by(piece_len) {
        let piece = flat.slice(start..len.min(start + piece_len))?.to_vec()?;
        every_on_host(&piece, start, &expected)?;
    }
    Ok(())
}

/// As [`every`], for the elements from the position `start` on.
pub fn every_on_host<T: Element + PartialEq + Debug>(
    piece: &[T],
    start: usize,
    expected: &(impl Fn(usize) -> T + Sync),
) -> Result<()> {
    let positions = start..start + piece.len();
    match piece.par_iter().zip(positions).find_first(|(found, at)| **found != expected(*at)) {
        Some((found, at)) => {
            bail!("wrong result: element {at} is {found:?}, not {:?}", expected(at))
        }
        None => Ok(()),
    }
}

/// A few hundred scattered elements and the last, with their positions.
pub fn sample<T: Element, A: Acc, const D: usize>(
    array: &Region<T, A, D>,
) -> Result<Vec<(usize, T)>> {
    let len = array.len();
    let flat = array.reshape(len)?;
    let mut found = Vec::new();
    // An odd step visits every place within a tile or a block.
    for at in (0..len).step_by((len / 256) | 1).chain([len - 1]) {
        found.push((at, flat.slice(at..at + 1)?.to_vec()?[0]));
    }
    Ok(found)
}

/// Gives `check` a [`sample`], where all elements would take too long.
pub fn some<T: Element, A: Acc, const D: usize>(
    array: &Region<T, A, D>,
    check: impl Fn(usize, T) -> Result<()>,
) -> Result<()> {
    for (at, found) in sample(array)? {
        check(at, found).map_err(|error| error.context(format!("element {at}")))?;
    }
    Ok(())
}

/// Checks a number that the host has rounded in another way.
pub fn close(found: f64, expected: f64, tolerance: f64) -> Result<()> {
    ensure!(
        (found - expected).abs() <= tolerance,
        "wrong result: {found} is not within {tolerance:.1e} of {expected}"
    );
    Ok(())
}

/// Checks that the one element of `total` is the sum of `count` terms that are not negative.
pub fn total<T: Real, A: Acc>(
    total: &Region<T, A>,
    count: usize,
    term: impl Fn(usize) -> f64 + Sync,
) -> Result<()> {
    sum(total.to_vec()?[0], 0..count, term)
}

/// Checks that `found` is the sum of the terms at these `positions`, which are not negative.
pub fn sum<T: Real>(
    found: T,
    positions: Range<usize>,
    term: impl Fn(usize) -> f64 + Sync,
) -> Result<()> {
    // Summing in blocks keeps the host's own rounding error far below the tolerance.
    let block_sums = positions.into_par_iter().fold_chunks(1 << 12, || 0.0, |sum, i| sum + term(i));
    let expected: f64 = block_sums.sum();
    close(f64::of(found), expected, 1024.0 * f64::of(T::epsilon()) * expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_cpu<T: Element>(host: &[T]) -> Buffer<T, CpuSerial> {
        Buffer::from_slice(&Platform::new().unwrap().devices()[0], host).unwrap()
    }

    #[test]
    fn one_wrong_element_is_found_in_any_piece() {
        let array = on_cpu(&Vec::from_iter(0..10_000));
        every(&array, |at| at).unwrap();
        for wrong in [0, 4095, 4096, 9999] {
            let error = every(&array, |at| at + usize::from(at == wrong)).unwrap_err();
            assert!(error.to_string().contains(&format!("element {wrong} is")), "{error}");
        }
    }

    #[test]
    fn a_spot_check_reaches_the_last_element() {
        let array = on_cpu(&Vec::from_iter(0..10_000));
        let error = some(&array, |_, found| close(f64::from(found), 0.0, 9998.0)).unwrap_err();
        assert_eq!(error.to_string(), "element 9999");
    }

    #[test]
    fn a_total_may_be_off_by_rounding_only() {
        assert!(total(&on_cpu(&[1000.001_f32]), 1000, |_| 1.0).is_ok());
        assert!(total(&on_cpu(&[999.0_f32]), 1000, |_| 1.0).is_err());
        assert!(total(&on_cpu(&[f32::NAN]), 1000, |_| 1.0).is_err());
    }
}
