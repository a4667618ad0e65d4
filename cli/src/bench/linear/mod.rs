//! The library's matrix products, Fourier transforms and algorithms along an axis.

mod fft;
mod matmul;

use super::row::Row;
use guanaco::prelude::*;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    [matmul::rows(), fft::rows()].concat()
}
