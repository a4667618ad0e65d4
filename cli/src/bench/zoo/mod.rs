//! Kernels from many fields, as users write them. `benches/native/zoo` has the same in C, with
//! the same inputs.
//!
//! They measure the compiler, so a slow row is no reason to rewrite its kernel.
#![allow(clippy::excessive_precision, clippy::needless_range_loop, clippy::precedence)]

mod bitonic;
mod blur;
mod cipher;
mod edits;
mod escape;
mod gravity;
mod lattice;
mod lookup;
mod matrix;
mod molecules;
mod options;
mod products;
mod sample;
mod smoother;
mod sparse;

use super::{
    noise,
    row::{Bench, Row},
    size::Size,
};
use crate::results::{Measurement, Timing, Work};
use guanaco::prelude::*;
use sample::Sample;

/// The `--size` at which each row has the extent that its source states.
const REFERENCE_SIZE: u128 = 1 << 24;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("options", "Black and Scholes: straight code with exp and ln", options::row),
        Row::new("escape", "Mandelbrot: a loop whose length differs", escape::row),
        Row::new("gravity", "the pull of 4096 bodies, in exact arithmetic", gravity::row),
        Row::new("lattice", "a lattice Boltzmann step over nine periodic planes", lattice::row),
        Row::new("sparse", "a sparse product, with 8 to 24 entries a row", sparse::row),
        Row::new("blur", "a 7 by 7 convolution with clamped edges", blur::row),
        Row::new("tiles", "a matrix product in shared tiles of 16 by 16", products::tiles_row),
        Row::new("bitonic", "a sort of each 256 keys, with 72 barriers", bitonic::row),
        Row::new("product", "a plain matrix product over two views", products::product_row),
        Row::new("cipher", "ChaCha20: integer rounds over a private array", cipher::row),
        Row::new("molecules", "Lennard-Jones forces over a neighbour list", molecules::row),
        Row::new("lookup", "cross sections, by binary searches in 8 tables", lookup::row),
        Row::new("edits", "edit distances: a dynamic programme in a private array", edits::row),
        Row::new("smoother", "a Kalman smoother of 5 by 5 matrices of f64", smoother::row),
    ]
}

/// The count that is to `size` as `reference` is to [`REFERENCE_SIZE`]. It always has an interior.
fn scaled(size: Size, reference: usize) -> usize {
    ((reference as u128 * size.elements as u128 / REFERENCE_SIZE) as usize).max(3)
}

/// A plane grows in height only. A small one is narrower too, so that it keeps several rows.
fn plane(size: Size, [h, w]: [usize; 2]) -> [usize; 2] {
    let area = scaled(size, h * w);
    let w = w.min(2 * area.isqrt()).max(3);
    [(area / w).max(3), w]
}

fn measurement(extent: &[usize], timing: Timing, checksum: f64) -> Measurement {
    let work = Work::Elements(extent.iter().product());
    Measurement { checksum: Some(checksum), ..Measurement::new(extent, work, timing) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plane_grows_in_height_and_shrinks_in_both() {
        let at = |elements| plane(Size { elements, is_default: false }, [1000, 2000]);
        assert_eq!([at(1 << 24), at(1 << 28)], [[1000, 2000], [16000, 2000]]);
        assert_eq!([at(5003), at(1)], [[12, 48], [3, 3]]);
    }
}
