//! How a product's work is cut up. It depends only on the offsets, and so do the sums' last bits.
//!
//! A row is cut into *pieces*, each of which one thread adds from left to right. Neighbouring pieces make
//! a *tile*, for one block. Most rows are a single piece. The sums of a longer row's pieces are *carried*
//! to another pass, where they are the terms of a shorter row.

use crate::prelude::*;

/// The most terms of a piece. A GPU's other blocks keep its memory busy while a thread adds so many.
pub(super) const PIECE: u32 = 128;
/// The most terms of a tile, and the most pieces.
pub(super) const TILE: usize = 2048;
/// A target from here on is no row, but a place among the carried sums.
pub(super) const MOST_ROWS: usize = 1 << 31;

pub(super) struct Pass {
    /// The first piece and the first term of each tile, and then the numbers of both.
    pub tiles: Buffer<[u32; 2], AnyAcc>,
    /// The first term of each piece, and then their number.
    pub starts: Buffer<u32, AnyAcc>,
    /// Where each piece's sum goes, unless the pieces are the matrix's rows.
    pub targets: Option<Buffer<u32, AnyAcc>>,
    pub carried: usize,
}

#[derive(Clone, Copy)]
struct Row {
    number: u32,
    terms: u32,
}

/// The most entries of any row.
pub(super) fn longest_row(offsets: &[u32]) -> u32 {
    offsets.windows(2).fold(0, |most, ends| most.max(ends[1] - ends[0]))
}

/// The `offsets` have been checked.
pub(super) fn plan(device: &Device<AnyAcc>, offsets: &[u32]) -> Result<Vec<Pass>> {
    let row = |(number, ends): (u32, &[u32])| Row { number, terms: ends[1] - ends[0] };
    let (mut rows, mut passes) =
        (Vec::from_iter((0..).zip(offsets.windows(2)).map(row)), Vec::new());
    while !rows.is_empty() {
        let Pieces { starts, targets, carried, long_rows } = Pieces::of(&rows);
        let are_rows = passes.is_empty() && long_rows.is_empty();
        passes.push(Pass {
            tiles: Buffer::from_slice(device, &tiles(&starts))?,
            starts: Buffer::from_slice(device, &starts)?,
            targets: (!are_rows).then(|| Buffer::from_slice(device, &targets)).transpose()?,
            carried: carried as usize,
        });
        rows = long_rows;
    }
    Ok(passes)
}

#[derive(Default)]
struct Pieces {
    starts: Vec<u32>,
    targets: Vec<u32>,
    carried: u32,
    /// The rows of the next pass.
    long_rows: Vec<Row>,
}

impl Pieces {
    fn of(rows: &[Row]) -> Self {
        let (mut all, mut start) = (Self::default(), 0);
        for &Row { number, terms } in rows {
            if terms <= PIECE {
                all.starts.push(start);
                all.targets.push(number);
            } else {
                let pieces = terms.div_ceil(PIECE);
                all.starts.extend((0..pieces).map(|piece| start + piece * PIECE));
                all.targets.extend((MOST_ROWS as u32 + all.carried..).take(pieces as usize));
                all.carried += pieces;
                all.long_rows.push(Row { number, terms: pieces });
            }
            start += terms;
        }
        all.starts.push(start);
        all
    }
}

/// Each tile takes as many pieces as it has room for.
fn tiles(starts: &[u32]) -> Vec<[u32; 2]> {
    let (mut tiles, mut first) = (vec![[0, 0]], 0);
    while first + 1 < starts.len() {
        let ends = &starts[first + 1..starts.len().min(first + 1 + TILE)];
        first += ends.partition_point(|end| (end - starts[first]) as usize <= TILE);
        tiles.push([first as u32, starts[first]]);
    }
    tiles
}
