//! The library's matrix products, Fourier transforms and algorithms along an axis.

mod fft;

use super::row::Row;
use guanaco::prelude::*;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    [fft::rows()].concat()
}
