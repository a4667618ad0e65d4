//! Writes a thread's share of a tile to memory, in as few stores as its place there allows.

use super::{
    matrix::MatrixRecord,
    plan::{Spread, Team},
    share::{List, rounds, thread, unrolled},
};
use crate::compiler::VECTOR_BYTES;
use crate::{Element, kernel::window::at_offset, library::namesakes::*};
use guanaco_macros::builtin;

#[builtin]
pub(super) fn store_share<T: Element>(spread: Spread, share: &List<T>, to: &MatrixRecord<'_, T>) {
    let ([[height, width], [rows, columns]], size) = ([to.extent, spread.extent], size_of::<T>());
    let is_on_cores = matches!(spread.team, Team::Warps | Team::Groups) && spread.is_unrolled;
    let trades = is_on_cores && (size == 1 || size == 2);
    let run = if trades { 4 } else { spread.columns.run };
    let alignment = VECTOR_BYTES.min(run << size.max(1).trailing_zeros());
    let is_aligned = (to.offset([0, 0]) | (to.stride * size)) % alignment == 0;
    let is_whole = spread.is_owner() & (height == rows) & (width == columns) & is_aligned;
    if trades && thread().warp_all(is_whole) {
        store_traded(spread, share, to, alignment);
    } else if !trades && is_whole {
        store_runs(spread, share, to, Some(alignment));
    } else if spread.is_owner() {
        store_runs(spread, share, to, None);
    }
}

/// Returns `offset`, which is a multiple of `bytes`, in a form that shows this to the device's
/// compiler. That can then join neighbouring stores.
#[builtin]
fn aligned(offset: usize, bytes: usize) -> usize {
    offset / bytes * bytes
}

/// Without the `alignment` of each run, `to` may be smaller than the tile.
#[builtin]
fn store_runs<T: Element>(
    spread: Spread,
    share: &List<T>,
    to: &MatrixRecord<'_, T>,
    alignment: Option<usize>,
) {
    let (Spread { rows, columns, is_unrolled, .. }, [top, left]) = (spread, spread.corner());
    for row in rounds(rows.len, is_unrolled) {
        let y = top + rows.distance(row);
        let first = match alignment {
            Some(bytes) if is_unrolled => aligned(to.offset([y, left]), bytes),
            _ => to.offset([y, left]),
        };
        for column in rounds(columns.len, is_unrolled) {
            let x = columns.distance(column);
            if alignment.is_some() || (y < to.extent[0]) & (left + x < to.extent[1]) {
                let value = share.item(spread.slot(row, column));
                at_offset(to.first, first + x * size_of::<T>()).set(value);
            }
        }
    }
}

/// Tensor cores leave four lanes with 8 neighbouring columns. Of narrow elements those are less than a
/// sector of memory, which is slow to write in part. So two lanes trade runs, and four write 16 columns.
#[builtin]
fn store_traded<T: Element>(
    spread: Spread,
    share: &List<T>,
    to: &MatrixRecord<'_, T>,
    alignment: usize,
) {
    let (Spread { rows, columns, .. }, [top, left]) = (spread, spread.corner());
    let is_odd = thread().lane() % 2 == 1;
    let left = if is_odd { left + columns.gap - columns.run } else { left };
    for row in unrolled(rows.len) {
        let first = aligned(to.offset([top + rows.distance(row), left]), alignment);
        for four in unrolled(columns.len / 4) {
            let item = |at: usize| share.item(spread.slot(row, 4 * four + at));
            let (early, late) = ([item(0), item(1)], [item(2), item(3)]);
            let given = thread().shuffle_xor(if is_odd { early } else { late }, 1);
            let runs = if is_odd { [given, late] } else { [early, given] };
            for at in unrolled(4) {
                let x = columns.distance(4 * four) + at;
                at_offset(to.first, first + x * size_of::<T>()).set(runs[at / 2][at % 2]);
            }
        }
    }
}
