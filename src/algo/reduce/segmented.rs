//! A reduction by segments, on a pyramid of totals.
//!
//! Level 0 is the elements. Each level above has the totals of the whole branches that are [`FAN`] times
//! as long, counted from their segment's start. A branch of `len` elements has exactly one whose
//! index is a multiple of `len`, and that gives its total a place and a thread. In the end a thread
//! for each segment combines what no longer branch has taken, which is less than `FAN` values a level.

use super::halves::{FAN, FAN_BITS, branch_of, prepend};
use crate::{
    Const, Error,
    algo::{
        segments::{Segments, with_offsets},
        steps::Steps,
    },
    op::Operator,
    prelude::*,
};
use std::iter::successors;

pub(in crate::algo) fn by_segments<T: Element, O: Operator<T>, I: Integer, A: Acc>(
    steps: &Steps<A>,
    to: &mut Region<T, A>,
    from: &Region<T, A>,
    offsets: &Region<I, A>,
) -> Result<()> {
    if offsets.len() != to.len() + 1 {
        let (totals, offsets) = (to.len(), offsets.len());
        return Err(Error::invalid(format!(
            "cannot reduce into {totals} totals with {offsets} offsets; there must be one offset \
             more than totals"
        )));
    }
    let above = |below: &usize| (*below >= FAN).then(|| below.div_ceil(FAN));
    let levels = || successors(above(&from.len()), above);
    let mut pyramid = steps.scratch(levels().sum())?;
    with_offsets(steps, offsets, from.len(), |segments| {
        let (mut start, mut below_start) = (0, 0);
        for (len, bits) in levels().zip((0..).step_by(FAN_BITS as usize)) {
            let (lower, mut upper) = pyramid.split_at_mut(0, start)?;
            let (mut level, below) = (upper.slice_mut(..len)?, lower.slice(below_start..)?);
            let below = if start == 0 { from } else { &below };
            let twists = Const(steps.hardware.uses_tiles);
            steps.for_each(total_branches::<T, O, I>::bind(
                &mut level, below, segments, bits, twists,
            ))?;
            (below_start, start) = (start, start + len);
        }
        steps.for_each(total_segments::<T, O, I>::bind(to, from, &pyramid, segments))
    })
}

/// Where the total of the branch of `1 << bits` elements from `first` on is, in its level.
#[device]
#[inline(always)]
fn place(first: usize, bits: u32) -> usize {
    (first + (1 << bits) - 1) >> bits
}

/// A value of the level `below` stands for `1 << bits` elements.
#[kernel(library)]
fn total_branches<T: Element, O: Operator<T>, I: Integer>(
    Idx([i]): Idx,
    total: &mut T,
    below: &[T],
    segments: Segments<I>,
    bits: u32,
    Const(twists): Const<bool>,
) {
    let len = FAN << bits;
    let [start, end] = segments.around(i * len);
    let first = i * len - ((i * len - start) & (len - 1));
    *total = match first + len <= end {
        true => branch_of::<T, O>(below, [place(first, bits), FAN, 1], if twists { i } else { 0 }),
        false => O::identity(),
    };
}

#[kernel(library)]
fn total_segments<T: Element, O: Operator<T>, I: Integer>(
    Idx([number]): Idx,
    total: &mut T,
    from: &[T],
    pyramid: &[T],
    segments: Segments<I>,
) {
    let [start, end] = segments.nth(number);
    // The segment has `count` values in the level at hand, and the last `count % FAN` are left over.
    let prepend_rest = |later, level: &[T], first: usize, count: usize| {
        let first = first + count - count % FAN;
        prepend::<T, O, FAN>(count % FAN, later, |at, len| {
            branch_of::<T, O>(level, [first + at, len, 1], 0)
        })
    };
    let mut later = prepend_rest(None, from, start, end - start);
    let (mut bits, mut level_start) = (FAN_BITS, 0);
    while (end - start) >> bits > 0 {
        later =
            prepend_rest(later, pyramid, level_start + place(start, bits), (end - start) >> bits);
        level_start += place(from.len(), bits);
        bits += FAN_BITS;
    }
    *total = later.unwrap_or(O::identity());
}
