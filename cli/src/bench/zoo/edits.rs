//! Genomics: the edit distance of each short read from one reference.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

const READ: usize = 32;
const REFERENCE: usize = 40;

/// A dynamic programme that keeps one row of its table in a private array.
#[kernel]
fn edits(distance: &mut u32, read: &[u8; READ], reference: &[u8]) {
    let mut row: [u32; READ + 1] = std::array::from_fn(|j| j as u32);
    for &letter in reference {
        let mut diagonal = row[0];
        row[0] += 1;
        for j in 0..READ {
            let replaced = diagonal + u32::from(read[j] != letter);
            diagonal = row[j + 1];
            row[j + 1] = replaced.min(row[j].min(diagonal) + 1);
        }
    }
    *distance = row[READ];
}

fn letters<const N: usize>(seed: u32, i: usize) -> [u8; N] {
    std::array::from_fn(|j| b"ACGT"[noise::bits(seed, N * i + j) as usize % 4])
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 64 * 1024);
    let host_reference = letters::<REFERENCE>(2, 0);
    let reads = bench.upload(&Vec::from_iter((0..n).map(|i| letters(1, i))))?;
    let (mut distances, reference) = (bench.zeros([n])?, bench.upload(&host_reference)?);
    let timing =
        bench.time(|| bench.queue.for_each(edits::bind(&mut distances, &reads, &reference)))?;
    let checksum = Sample::of(&distances)?.equals(&|i| {
        let mut distance = 0;
        edits(&mut distance, &letters(1, i), &host_reference);
        distance
    })?;
    Ok(measurement(&[n], timing, checksum))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_edit_costs_one() {
        let read = b"the quick brown fox jumps over a";
        for (reference, expected) in [
            ("the quick brown fox jumps over a", 0),
            ("the quick crown fox jumps over a", 1),
            ("he quick crown fox jumps over an", 3),
            ("", 32),
        ] {
            let mut distance = 0;
            edits(&mut distance, read, reference.as_bytes());
            assert_eq!(distance, expected, "{reference}");
        }
    }
}
