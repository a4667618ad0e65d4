//! The look-back of a one-pass scan: how blocks pass their totals to later blocks. It needs a
//! device that guarantees forward progress, so that a block which has started keeps running.
//!
//! The total of a node of the [tree](super::tree) is posted by its last tile, and one warp for each
//! level reads the earlier siblings at once. No total waits for a running sum, so there is no chain
//! through the tiles, and the order of the operations never depends on timing.

use super::tree::{LEVELS, ancestor, from_the_root, start_of};
use crate::{
    algo::steps::THREADS,
    kernel::{collective::GROUP, map_words},
    op::Operator,
    prelude::*,
};

const _: () = assert!(LEVELS < THREADS / GROUP, "one warp posts, and each other reads a level");
/// A flag in the same word as each 32 bits of a total. One store writes both, so no fence is
/// needed.
const IS_POSTED: u64 = 1 << 32;
/// The counter of tiles has a cache line to itself.
const FIRST_NODE: usize = 16;

/// The cells of a [`Board`] for totals of so many words.
pub(super) fn board_len(tiles: usize, words: usize) -> usize {
    FIRST_NODE + 2 * tiles * words
}

/// The number of tiles that were taken, and then the totals of each level.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Board<'a> {
    pub cells: Cells<'a, u64>,
    pub words: usize,
    pub tiles: usize,
}

#[device]
impl Board<'_> {
    /// Takes the next tile from a counter. Blocks start in any order, so going by the block's index
    /// could mean waiting for a tile whose block has not started.
    pub fn take_tile(self, t: Thread) -> usize {
        let taken: Shared<u64> = t.shared([1]);
        if t.thread_rank() == 0 {
            taken[0].set(self.cells[0].fetch_add(1));
        }
        t.sync();
        // The `min` changes nothing, but lets the proof compute the tile's indices in 32 bits.
        t.broadcast(taken[0].get() as usize, 0).min(self.tiles - 1)
    }

    fn position(self, level: usize, node: usize) -> usize {
        FIRST_NODE + (start_of(level, self.tiles) + node) * self.words
    }

    fn post<T: Element>(self, level: usize, node: usize, total: T) {
        let mut at = self.position(level, node);
        map_words(total, |word| {
            self.cells[at].swap(IS_POSTED | u64::from(word));
            at += 1;
            word
        });
    }

    fn wait_for<T: Element>(self, level: usize, node: usize, any: T) -> T {
        loop {
            let (mut at, mut all) = (self.position(level, node), IS_POSTED);
            let total = map_words(any, |_| {
                let cell = self.cells[at].get();
                at += 1;
                all &= cell;
                cell as u32
            });
            if all != 0 {
                return total;
            }
        }
    }
}

/// An inclusive scan over the children of `node`'s parent, with one child in each lane of a warp.
/// The lanes of earlier siblings wait for their totals, and the others use `own`.
#[device]
fn scan_siblings<T: Element, O: Operator<T>>(
    t: Thread,
    board: Board,
    level: usize,
    node: usize,
    mut own: T,
) -> T {
    let earlier = node % GROUP;
    if t.lane() < earlier {
        own = board.wait_for(level, node - earlier + t.lane(), own);
    }
    t.warp_inclusive_scan(own, |a, b| O::combine(a, b))
}

/// Posts the `total` of a tile, and returns that of all tiles before it.
#[device]
pub(super) fn before_tile<T: Element, O: Operator<T>>(
    t: Thread,
    board: Board,
    tile: usize,
    total: T,
) -> T {
    let by_level: Shared<T> = t.shared([LEVELS]);
    if t.warp_idx() == 0 {
        let (mut node, mut total) = (tile, total);
        for level in 0..LEVELS {
            if t.lane() == 0 {
                board.post(level, node, total);
            }
            if node % GROUP != GROUP - 1 {
                break;
            }
            total = t.broadcast(scan_siblings::<T, O>(t, board, level, node, total), GROUP - 1);
            node /= GROUP;
        }
    } else if t.warp_idx() <= LEVELS {
        let level = t.warp_idx() - 1;
        let node = ancestor(tile, level);
        if !node.is_multiple_of(GROUP) {
            let so_far = scan_siblings::<T, O>(t, board, level, node, O::identity());
            if t.lane() + 1 == node % GROUP {
                by_level[level].set(so_far);
            }
        }
    }
    t.sync();
    from_the_root::<T, O>(tile, |level, _| by_level[level].get())
}
