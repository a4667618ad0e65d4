//! A stable merge sort of the short segments, which leaves the others as they are.

use super::{
    PairsMut,
    key::{SortKey, precedes},
};
use crate::{
    algo::{
        segments::{Segments, SegmentsArgs},
        steps::Steps,
    },
    prelude::*,
};
use std::{array::from_fn, mem::swap};

/// The longest segment that is merged.
pub(super) const SHORT: usize = 4096;
/// A GPU merges so many runs at once, to go through memory less often.
const WAYS: usize = 4;
const WAY_BITS: u32 = WAYS.ilog2();

/// The keys go to `spare` and back again, in pairs of passes.
pub(super) fn sort_short<'a, K: SortKey, V: Element, I: Integer, A: Acc>(
    steps: &Steps<A>,
    pairs: PairsMut<'a, K, V, A>,
    spare: PairsMut<'a, K, V, A>,
    segments: SegmentsArgs<I, A>,
) -> Result<()> {
    let (len, mut from, mut to) = (pairs.0.len(), pairs, spare);
    if const { !A::IS_HOST } && steps.hardware.uses_tiles {
        // There is always a pair of passes, so that damaged offsets poison even a single key.
        let bits = segments.longest.clamp(2, SHORT).next_power_of_two().ilog2();
        for bits in (0..bits.next_multiple_of(2 * WAY_BITS)).step_by(WAY_BITS as usize) {
            let kernel =
                merge_by_searches::<K, V, I>::bind(to.0, to.1, from.0, from.1, segments, bits);
            steps.for_each(kernel.over(len))?;
            swap(&mut from, &mut to);
        }
        return Ok(());
    }
    let kernel = merge_serially::<K, V, I>::bind([from.0, to.0], [from.1, to.1], segments);
    steps.for_each(kernel.over(len.div_ceil(SHORT)))
}

/// One pass, which merges sorted runs of `1 << bits` keys, [`WAYS`] at a time. Each key finds its own
/// place, by a binary search in each of the other runs.
#[kernel(library)]
fn merge_by_searches<K: SortKey, V: Element, I: Integer>(
    Idx([i]): Idx,
    to_keys: Cells<K>,
    to_values: Cells<V>,
    keys: &[K],
    values: &[V],
    segments: Segments<I>,
    bits: u32,
) {
    let [start, end] = segments.around(i);
    // A segment takes both passes of a pair or neither.
    if end - start <= 1 << (bits - bits % (2 * WAY_BITS)) || end - start > SHORT {
        return;
    }
    // The runs that are merged with this key's begin at `first`, and its own is number `way` of those.
    let (key, run, at) = (keys[i], 1 << bits, i.saturating_sub(start));
    let (first, way) = (start + (at >> bits) / WAYS * WAYS * run, (at >> bits) % WAYS);
    let others: [usize; WAYS - 1] = from_fn(|turn| end.min(first + (way + turn + 1) % WAYS * run));
    // In each other run, the first key that is not known to come before this one.
    let (mut found, mut step) = (others, if end - start > run { run } else { 0 });
    while step > 0 {
        for (found, other) in found.iter_mut().zip(others) {
            // A probe stops at the run's last key, so that no load waits for a test.
            let probe = (*found + step).min(end.min(other + run)).saturating_sub(1);
            *found = if precedes(keys[probe], key, other < i) { probe + 1 } else { *found };
        }
        step /= 2;
    }
    let before: usize = found.iter().zip(others).map(|(found, other)| found - other).sum();
    let place = first + (at & (run - 1)) + before;
    to_keys[place].set(key);
    if size_of::<V>() > 0 {
        to_values[place].set(values[i]);
    }
}

/// All passes, for the segments that start in one stretch of the keys. Each array comes with its spare.
#[kernel(library)]
fn merge_serially<K: SortKey, V: Element, I: Integer>(
    Idx([stretch]): Idx,
    keys: [Cells<K>; 2],
    values: [Cells<V>; 2],
    segments: Segments<I>,
) {
    let mut element = stretch * SHORT;
    while element < keys[0].len().min((stretch + 1) * SHORT) {
        let ([start, end], mut run) = (segments.around(element), 1);
        while start == element && run < end - start && end - start <= SHORT {
            merge_pairs([keys[1], keys[0]], [values[1], values[0]], [start, end], run);
            merge_pairs(keys, values, [start, end], 2 * run);
            run *= 4;
        }
        element = end;
    }
}

/// Merges each two sorted runs of a segment into one.
#[device]
#[inline(always)]
fn merge_pairs<K: SortKey, V: Element>(
    [to_keys, keys]: [Cells<K>; 2],
    [to_values, values]: [Cells<V>; 2],
    [mut first, end]: [usize; 2],
    run: usize,
) {
    while first < end {
        let (middle, last) = (end.min(first + run), end.min(first + 2 * run) - 1);
        let (mut left, mut right) = (first, middle);
        for place in first..last + 1 {
            // Nothing branches on the keys, since no CPU could predict that.
            let (a, b) = (keys[left.min(last)].get_once(), keys[right.min(last)].get_once());
            let takes_left = (left < middle) & ((right > last) | precedes(a, b, true));
            to_keys[place].set(if takes_left { a } else { b });
            if size_of::<V>() > 0 {
                to_values[place].set(values[if takes_left { left } else { right }].get_once());
            }
            (left, right) = (left + usize::from(takes_left), right + usize::from(!takes_left));
        }
        first = last + 1;
    }
}
