//! A transpose through shared memory, right for any number of threads in a block.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

const TILE: usize = 32;

#[kernel]
fn transpose<T: Element>(t: Thread<2>, from: View<T, 2>, to: Cells<T, 2>) {
    let tile: Shared<T, 2> = t.shared([TILE, TILE + 1]);
    let [h, w] = from.extent();
    let [top, left] = t.block_idx().map(|b| b * TILE);
    for [y, x] in t.block_elements([TILE, TILE]) {
        if top + y < h && left + x < w {
            tile[[y, x]].set(from[[top + y, left + x]]);
        }
    }
    t.sync();
    for [y, x] in t.block_elements([TILE, TILE]) {
        if left + y < w && top + x < h {
            to[[left + y, top + x]].set(tile[[x, y]].get());
        }
    }
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![Row::new("transpose", "a square of f32, in tiles of 32 by 32", transpose_row)]
}

fn transpose_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = bench.size.side(2);
    let (mut to, from) = (bench.zeros::<f32, 2>([n, n])?, bench.noise([n, n], 1)?);
    let tiles = WorkDiv::blocks([n.div_ceil(TILE); 2]);
    let timing = bench.time(|| bench.queue.launch(tiles, transpose::bind(&from, &mut to)))?;
    check::every(&to, |i| noise::at(1, i % n * n + i / n))?;
    Ok(Measurement::new(&[n, n], Work::Bytes(8 * n * n), timing))
}
