//! The library's matrix products, Fourier transforms and algorithms along an axis.

mod axes;
mod fft;
mod matmul;
mod segments;
mod sparse;

use super::row::Row;
use guanaco::prelude::*;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    [matmul::rows(), fft::rows(), sparse::rows(), axes::rows()].concat()
}
