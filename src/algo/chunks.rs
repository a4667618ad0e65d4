//! How kernels divide a long slice.

use crate::prelude::*;
use std::array::from_fn;

/// A thread asks for this many elements before it uses the first, to keep a GPU's memory busy.
const BATCH: usize = 8;

/// The part of `all` with this number, when each but the last has `len` elements.
#[device]
#[inline(always)]
pub(crate) fn chunk<T: Element>(all: &[T], number: usize, len: usize) -> &[T] {
    let rest = &all[(number * len).min(all.len())..];
    &rest[..len.min(rest.len())]
}

/// A loop that is sure to be unrolled, so that the arrays which it indexes stay in registers.
#[device]
#[inline(always)]
pub(crate) fn unrolled<const N: usize>(body: impl FnMut(usize)) {
    let _: [(); N] = from_fn(body);
}

/// Calls `visit` once for each element, in some thread of the block.
#[device]
#[inline(always)]
pub(crate) fn visit_in_block<T: Element>(t: Thread, elements: &[T], mut visit: impl FnMut(T)) {
    let (me, threads) = (t.thread_rank(), t.block_len());
    let batches = elements.len() / (BATCH * threads);
    for number in 0..batches {
        let batch = &elements[number * BATCH * threads..][..BATCH * threads];
        let values: [T; BATCH] = from_fn(|item| batch[item * threads + me]);
        let _ = values.map(&mut visit);
    }
    let rest = &elements[batches * BATCH * threads..];
    for [i] in t.block_elements([rest.len()]) {
        visit(rest[i]);
    }
}

/// As [`visit_in_block`], where an element goes to `slowly` unless `quickly` has taken it and
/// returned `true`. Only `quickly` is unrolled, so the other costs little code and few registers.
#[device]
#[inline(always)]
pub(crate) fn try_in_block<T: Element>(
    t: Thread,
    elements: &[T],
    mut quickly: impl FnMut(T) -> bool,
    slowly: impl Fn(T),
) {
    let (me, threads) = (t.thread_rank(), t.block_len());
    let batches = elements.len() / (BATCH * threads);
    for number in 0..batches {
        let batch = &elements[number * BATCH * threads..][..BATCH * threads];
        let values: [T; BATCH] = from_fn(|item| batch[item * threads + me]);
        let mut left = 0_u32;
        unrolled::<BATCH>(|item| left |= u32::from(!quickly(values[item])) << item);
        while left != 0 {
            slowly(batch[left.trailing_zeros() as usize * threads + me]);
            left &= left - 1;
        }
    }
    let rest = &elements[batches * BATCH * threads..];
    for [i] in t.block_elements([rest.len()]) {
        slowly(rest[i]);
    }
}
