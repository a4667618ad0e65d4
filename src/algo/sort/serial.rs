//! One pass of the sort, in which each thread moves a chunk alone.

use super::key::{DIGITS, SortKey, digit};
use crate::{algo::chunks::chunk, prelude::*};
use std::array::from_fn;

#[kernel(library)]
pub(super) fn move_chunks<K: SortKey, V: Element>(
    Idx([number]): Idx,
    to_keys: Cells<K>,
    to_values: Cells<V>,
    keys: &[K],
    values: &[V],
    starts: &[usize],
    chunk_len: usize,
    shift: u32,
) {
    let (keys, values) = (chunk(keys, number, chunk_len), chunk(values, number, chunk_len));
    let mut next: [usize; DIGITS] =
        from_fn(|digit| starts[digit * (starts.len() / DIGITS) + number]);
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
