//! One pass of the sort, in which each thread moves a chunk alone.

use super::{
    chunk::Chunk,
    key::{DIGITS, SortKey, digit},
};
use crate::prelude::*;
use std::array::from_fn;

#[kernel(library)]
pub(super) fn move_chunks<K: SortKey, V: Element>(
    Idx([number]): Idx,
    to_keys: Cells<K>,
    to_values: Cells<V>,
    keys: &[K],
    values: &[V],
    starts: &[usize],
    listed: Option<&[Chunk]>,
    chunk_len: usize,
    shift: u32,
) {
    let own = Chunk::nth(listed, number, starts.len() / DIGITS, chunk_len);
    let (keys, values) = (own.of(keys), own.of(values));
    if keys.is_empty() {
        return;
    }
    let mut next: [usize; DIGITS] = from_fn(|digit| own.first_place(starts, digit));
    for i in 0..keys.len() {
        let digit = digit(keys[i], shift);
        let place = next[digit];
        next[digit] = place + 1;
        to_keys[place].set(keys[i]);
        if size_of::<V>() > 0 {
            to_values[place].set(values[i]);
        }
    }
}
