//! The library's matrix products, Fourier transforms and algorithms along an axis.

use super::row::Row;
use guanaco::prelude::*;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    let parts: [Vec<Row<A>>; 0] = [];
    parts.concat()
}
