//! What comes before a tile. The tiles are the leaves of a tree in which each node has a [`GROUP`] of
//! children. Before a tile come the earlier siblings of each of its ancestors, from the root down.

use crate::{
    algo::steps::Steps,
    kernel::collective::{GROUP, scan_group},
    op::Operator,
    prelude::*,
};

/// This many levels are enough for 2^35 tiles.
pub(super) const LEVELS: usize = 7;

/// Where a level starts, in a list of twice as many nodes as tiles.
#[device]
#[inline]
pub(super) fn start_of(level: usize, tiles: usize) -> usize {
    2 * tiles - ((2 * tiles) >> level)
}

#[device]
#[inline]
pub(super) fn ancestor(tile: usize, level: usize) -> usize {
    tile >> (level as u32 * GROUP.ilog2())
}

/// The total of all tiles before `tile`. `siblings(level, node)` gives the total of a node's
/// earlier siblings, and is called only for a node that has some.
#[device]
pub(super) fn from_the_root<T: Element, O: Operator<T>>(
    tile: usize,
    siblings: impl Fn(usize, usize) -> T,
) -> T {
    let (mut before, bits) = (O::identity(), usize::BITS - tile.leading_zeros());
    for level in (0..LEVELS.min(bits.div_ceil(GROUP.ilog2()) as usize)).rev() {
        let node = ancestor(tile, level);
        if !node.is_multiple_of(GROUP) {
            before = O::combine(before, siblings(level, node));
        }
    }
    before
}

/// The total of all tiles before this one, from what [`build`] gave.
#[device]
pub(super) fn before_tile<T: Element, O: Operator<T>>(nodes: &[T], tile: usize) -> T {
    from_the_root::<T, O>(tile, |level, node| nodes[start_of(level, nodes.len() / 2) + node - 1])
}

/// For each node, the total of it and its earlier siblings. `total_tiles` writes the leaves.
pub(super) fn build<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    tiles: usize,
    total_tiles: impl FnOnce(&mut Region<T, A>) -> Result<()>,
) -> Result<Buffer<T, A>> {
    if tiles <= 1 {
        return steps.scratch(0);
    }
    let mut nodes = steps.scratch(2 * tiles)?;
    if steps.is_host() {
        // Some nodes are never written, but rustc's code gets all as a slice, so all must be valid.
        steps.blank(&mut nodes)?;
    }
    total_tiles(&mut *nodes.slice_mut(..tiles)?)?;
    let (mut level, mut len) = (0, tiles);
    while len > 1 {
        let parents = len.div_ceil(GROUP);
        let (start, next) = (start_of(level, tiles), start_of(level + 1, tiles));
        steps.for_each(scan_siblings::<T, O>::bind(&mut nodes, start, len, next).over(parents))?;
        (level, len) = (level + 1, parents);
    }
    Ok(nodes)
}

/// A level of `len` nodes is at `start`, and their parents are at `next`.
#[kernel(library)]
fn scan_siblings<T: Element, O: Operator<T>>(
    Idx([parent]): Idx,
    nodes: Cells<T>,
    start: usize,
    len: usize,
    next: usize,
) {
    let (first, len) = (start + parent * GROUP, GROUP.min(len - parent * GROUP));
    scan_group(len, true, |earlier, at| {
        let node = &nodes[first + at];
        node.set(O::combine(nodes[first + earlier].get(), node.get()));
    });
    nodes[next + parent].set(nodes[first + len - 1].get());
}
