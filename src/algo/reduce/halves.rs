//! One thread's part of [the order](crate::op) of a reduction.
//!
//! That order is a binary tree. A *branch* of it has a power of two of values, and the values of a
//! whole reduction are a branch for each set bit of their number, the longest first.

use crate::{op::Operator, prelude::*};

/// The branch that one thread combines. A CPU would not prefetch all of a longer one, and a GPU's warp
/// would reach over too many cache lines of a row.
pub(in crate::algo) const FAN: usize = 16;
pub(super) const FAN_BITS: u32 = FAN.ilog2();
/// Along columns, a GPU's thread takes a longer branch, which leaves fewer totals to write and
/// read.
pub(super) const LONG_FAN: usize = 32;

/// The total of a branch. With a constant `len` it is straight code, and `waiting` stays in registers.
///
/// The values are read in the order of `at ^ twist`. That swaps the halves at some levels of the tree,
/// and they are swapped back before they are combined.
#[device]
#[inline(always)]
pub(super) fn branch<T: Element, O: Operator<T>>(
    len: usize,
    twist: usize,
    read: impl Fn(usize) -> T,
) -> T {
    // At each level, the total of a half whose other half is yet to come.
    let mut waiting = [O::identity(); LONG_FAN.ilog2() as usize + 1];
    for at in 0..len {
        let (mut total, mut level) = (read((at ^ twist) % len), 0);
        while (at >> level) & 1 == 1 {
            let is_swapped = (twist >> level) & 1 == 1;
            let (a, b) = if is_swapped { (total, waiting[level]) } else { (waiting[level], total) };
            (total, level) = (O::combine(a, b), level + 1);
        }
        waiting[level] = total;
    }
    waiting[len.trailing_zeros() as usize]
}

/// The total of the branch of `len` values that are a `step` apart. Their bounds are checked once.
///
/// A GPU's threads would all hit the same bank of its cache, so each reads in another order, which
/// `twist` chooses.
#[device]
#[inline(always)]
pub(super) fn branch_of<T: Element, O: Operator<T>>(
    values: &[T],
    [first, len, step]: [usize; 3],
    twist: usize,
) -> T {
    let values = &values[first..][..(len - 1) * step + 1];
    branch::<T, O>(len, twist, |at| values[at * step])
}

/// Combines `count` values, fewer than `N`, and then the total of any `later` ones.
/// `branch(first, len)` gives the total of `len` values from `first` on.
#[device]
#[inline(always)]
pub(super) fn prepend<T: Element, O: Operator<T>, const N: usize>(
    count: usize,
    mut later: Option<T>,
    branch: impl Fn(usize, usize) -> T,
) -> Option<T> {
    for level in 0..N.trailing_zeros() {
        let len = 1 << level;
        if count & len != 0 {
            let own = branch(count & !(2 * len - 1), len);
            later = Some(if let Some(later) = later { O::combine(own, later) } else { own });
        }
    }
    later
}

/// The total of a part of a line of `len` values, where each part but the last has `N`.
#[device]
#[inline(always)]
pub(super) fn part_total<T: Element, O: Operator<T>, const N: usize>(
    part: usize,
    len: usize,
    branch: impl Fn(usize, usize) -> T,
) -> T {
    let first = part * N;
    if first + N <= len {
        return branch(first, N);
    }
    prepend::<T, O, N>(len - first, None, |at, len| branch(first + at, len))
        .unwrap_or(O::identity())
}
