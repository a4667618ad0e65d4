//! How the blocks of a one-pass scan tell each other their totals. It needs a device
//! on which a block that has started goes on.
//!
//! The tiles are the leaves of a tree in which each node has 32 children. A node's total is posted
//! by its last tile. What comes before a tile is the earlier siblings of each of its ancestors,
//! which one warp for each level reads at once. No total waits for a running sum, so there is no
//! chain through the tiles, and the order of the operations never depends on timing.

use crate::{algo::steps::THREADS, kernel::map_words, op::Operator, prelude::*};

const CHILDREN: usize = 32;
/// The block's first warp posts, and each other reads a level.
const LEVELS: usize = THREADS / CHILDREN - 1;
/// Set beside each 32 bits of a total. The two are stored as one, so no fence is needed.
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
    /// The next tile. Blocks start in any order, and this way all earlier tiles have a running block.
    pub fn take_tile(self, t: Thread) -> usize {
        let taken: Shared<u64> = t.shared([1]);
        if t.thread_rank() == 0 {
            taken[0].set(self.cells[0].fetch_add(1));
        }
        t.sync();
        // No block takes more, but a proof must see that to compute the tile's indices in 32 bits.
        t.broadcast(taken[0].get() as usize, 0).min(self.tiles - 1)
    }

    fn position(self, level: usize, node: usize) -> usize {
        FIRST_NODE + (2 * self.tiles - ((2 * self.tiles) >> level) + node) * self.words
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

/// The total of the earlier children of a node's parent. A warp calls it together.
#[device]
fn earlier_siblings<T: Element, O: Operator<T>>(
    t: Thread,
    board: Board,
    level: usize,
    node: usize,
) -> T {
    let (earlier, mut total) = (node % CHILDREN, O::identity());
    for step in 0..earlier.div_ceil(t.warp_size()) {
        let (sibling, mut own) = (step * t.warp_size() + t.lane(), O::identity());
        if sibling < earlier {
            own = board.wait_for(level, node - earlier + sibling, own);
        }
        total = O::combine(total, t.warp_reduce(own, |a, b| O::combine(a, b)));
    }
    total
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
            if node % CHILDREN != CHILDREN - 1 {
                break;
            }
            total = O::combine(earlier_siblings::<T, O>(t, board, level, node), total);
            node /= CHILDREN;
        }
    } else if t.warp_idx() <= LEVELS {
        let level = t.warp_idx() - 1;
        let node = tile >> (level as u32 * CHILDREN.ilog2());
        let earlier = earlier_siblings::<T, O>(t, board, level, node);
        if t.lane() == 0 {
            by_level[level].set(earlier);
        }
    }
    t.sync();
    (0..LEVELS).fold(O::identity(), |later, level| O::combine(by_level[level].get(), later))
}
