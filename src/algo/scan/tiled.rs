//! A scan in which a block works on a tile in shared memory, each thread on `ITEMS` neighbours.

use super::{
    look_back::{self, Board},
    tree,
};
use crate::{
    algo::{chunks::unrolled, steps::THREADS},
    kernel::collective::scan_threads,
    op::Operator,
    prelude::*,
};
use std::array::from_fn;

/// Blocks learn what comes before their tile from each other, through a zeroed `board`.
#[kernel(library)]
pub(super) fn scan_in_one_pass<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    to: Cells<T>,
    from: &[T],
    board: Cells<u64>,
    words: usize,
    is_inclusive: bool,
) {
    let tile: Shared<T> = t.shared([THREADS * ITEMS]);
    let board = Board { cells: board, words, tiles: t.grid_extent()[0] };
    let number = board.take_tile(t);
    let (before, total) = add_up::<T, O, ITEMS>(t, tile, input::<T, O, ITEMS>(t, number, to, from));
    let before_tile = look_back::before_tile::<T, O>(t, board, number, total);
    store::<T, O, ITEMS>(t, tile, number, to, [before_tile, before], is_inclusive);
}

#[kernel(library)]
pub(super) fn tile_totals<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    totals: Cells<T>,
    from: &[T],
) {
    let (tile, number) = (t.shared([THREADS * ITEMS]), t.block_rank());
    let (_, total) =
        add_up::<T, O, ITEMS>(t, tile, load::<T, O, ITEMS>(t, number, from.len(), |i| from[i]));
    if t.thread_rank() == 0 {
        totals[number].set(total);
    }
}

#[kernel(library)]
pub(super) fn scan_tiles<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    to: Cells<T>,
    from: &[T],
    nodes: &[T],
    is_inclusive: bool,
) {
    let (tile, number) = (t.shared([THREADS * ITEMS]), t.block_rank());
    let (before, _) = add_up::<T, O, ITEMS>(t, tile, input::<T, O, ITEMS>(t, number, to, from));
    let before_tile = tree::before_tile::<T, O>(nodes, number);
    store::<T, O, ITEMS>(t, tile, number, to, [before_tile, before], is_inclusive);
}

/// This thread's share of a tile of `from`, or of `to` if that is empty.
#[device]
fn input<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    number: usize,
    to: Cells<T>,
    from: &[T],
) -> [T; ITEMS] {
    if from.is_empty() {
        load::<T, O, ITEMS>(t, number, to.len(), |i| to[i].get())
    } else {
        load::<T, O, ITEMS>(t, number, from.len(), |i| from[i])
    }
}

#[device]
fn load<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    number: usize,
    len: usize,
    read: impl Fn(usize) -> T,
) -> [T; ITEMS] {
    let first = number * THREADS * ITEMS + t.thread_rank();
    from_fn(|item| {
        let i = first + item * THREADS;
        if i < len { read(i) } else { O::identity() }
    })
}

/// Fills `tile`, and returns the total of the threads before this one and that of the whole tile.
#[device]
fn add_up<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    tile: Shared<T>,
    items: [T; ITEMS],
) -> (T, T) {
    let me = t.thread_rank() % THREADS;
    unrolled::<ITEMS>(|item| tile[item * THREADS + me].set(items[item]));
    t.sync();
    let mut total = O::identity();
    for item in 0..ITEMS {
        total = O::combine(total, tile[me * ITEMS + item].get());
    }
    let scanned = scan_threads(t, total, true, &|a, b| O::combine(a, b));
    (scanned.before, scanned.total)
}

/// Scans this thread's items after the tiles and the threads before it, and writes the tile out.
#[device]
fn store<T: Element, O: Operator<T>, const ITEMS: usize>(
    t: Thread,
    tile: Shared<T>,
    number: usize,
    to: Cells<T>,
    [tiles, threads]: [T; 2],
    is_inclusive: bool,
) {
    let (me, first) = (t.thread_rank() % THREADS, number * THREADS * ITEMS);
    let carry = if me == 0 { tiles } else { O::combine(tiles, threads) };
    let mut total = O::identity();
    for item in 0..ITEMS {
        let (before, cell) = (total, &tile[me * ITEMS + item]);
        total = O::combine(total, cell.get());
        cell.set(O::combine(carry, if is_inclusive { total } else { before }));
    }
    t.sync();
    unrolled::<ITEMS>(|item| {
        let (i, value) = (first + me + item * THREADS, tile[item * THREADS + me].get());
        if i < to.len() {
            to[i].set(value);
        }
    });
}
