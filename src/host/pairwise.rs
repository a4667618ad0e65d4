//! Combines a stream of values in the order that [`op`](crate::op) states, in code that vectorises.

use super::with_widest_vectors;
use crate::kernel::{Element, op::Operator};

/// The most values that a [`Pairwise`] takes.
pub(super) const CAPACITY: usize = FAN.pow(LEVELS as u32);
/// A value of one level stands for this many of the level below.
pub(super) const FAN: usize = 8;
const LEVELS: usize = 5;

/// Values wait in levels of `WIDTH`, which is a multiple of [`FAN`]. A full one joins the next.
pub(super) struct Pairwise<T, const WIDTH: usize> {
    levels: [[T; WIDTH]; LEVELS],
    lens: [usize; LEVELS],
}

/// Combines neighbours, and keeps a last value that has none. It gives how many are left.
#[inline(always)]
fn halve<T: Element, O: Operator<T>>(to: &mut [T], from: &[T]) -> usize {
    let (pairs, odd) = from.as_chunks::<2>();
    for (to, &[a, b]) in to.iter_mut().zip(pairs) {
        *to = O::combine(a, b);
    }
    if let [last] = odd {
        to[pairs.len()] = *last;
    }
    pairs.len() + odd.len()
}

/// The total of each [`FAN`] of `values`.
#[inline(always)]
fn shrink<T: Element, O: Operator<T>, const WIDTH: usize>(to: &mut [T], values: [T; WIDTH]) {
    #[cfg(target_arch = "x86_64")]
    if const { size_of::<T>() == 4 && WIDTH == FAN * FAN } && is_x86_feature_detected!("avx") {
        // SAFETY: this CPU has just been seen to have the feature.
        return to.copy_from_slice(&unsafe { super::shuffles::totals_of_eights::<T, O>(&values) });
    }
    // Writing over part of `values` would keep them out of registers.
    let (mut halves, mut quarters, mut eighths) = (values, values, values);
    halve::<T, O>(&mut halves, &values);
    halve::<T, O>(&mut quarters, &halves[..WIDTH / 2]);
    halve::<T, O>(&mut eighths, &quarters[..WIDTH / 4]);
    to.copy_from_slice(&eighths[..WIDTH / FAN]);
}

impl<T: Element, const WIDTH: usize> Pairwise<T, WIDTH> {
    #[inline(always)]
    pub fn new(any: T) -> Self {
        Self { levels: [[any; WIDTH]; LEVELS], lens: [0; LEVELS] }
    }

    /// Whether a whole batch may come next.
    #[inline(always)]
    pub fn is_aligned(&self) -> bool {
        self.lens[0] == 0
    }

    /// It need not wait, so it can stay in registers.
    #[inline(always)]
    pub fn push_batch<O: Operator<T>>(&mut self, batch: [T; WIDTH]) {
        self.raise::<O>(0, batch);
        if self.lens[1] == WIDTH {
            self.carry::<O>(1);
        }
    }

    /// Takes the next `len` values from `value`, or fewer if a batch may follow those. It gives how many.
    #[inline(always)]
    pub fn push_some<O: Operator<T>>(
        &mut self,
        len: usize,
        mut value: impl FnMut(usize) -> T,
    ) -> usize {
        let free = &mut self.levels[0][self.lens[0]..];
        let len = len.min(free.len());
        for (offset, place) in free[..len].iter_mut().enumerate() {
            *place = value(offset);
        }
        self.lens[0] += len;
        if self.lens[0] == WIDTH {
            self.carry::<O>(0);
        }
        len
    }

    #[inline(never)]
    fn carry<O: Operator<T>>(&mut self, mut level: usize) {
        with_widest_vectors(
            #[inline(always)]
            || {
                while level < LEVELS - 1 && self.lens[level] == WIDTH {
                    self.lens[level] = 0;
                    self.raise::<O>(level, self.levels[level]);
                    level += 1;
                }
            },
        );
    }

    /// Gives the next level what stands for a full one.
    #[inline(always)]
    fn raise<O: Operator<T>>(&mut self, level: usize, values: [T; WIDTH]) {
        let to = &mut self.levels[level + 1][self.lens[level + 1]..][..WIDTH / FAN];
        shrink::<T, O, WIDTH>(to, values);
        self.lens[level + 1] += WIDTH / FAN;
    }

    /// `None` if there was no value.
    #[inline(never)]
    pub fn total<O: Operator<T>>(&mut self) -> Option<T> {
        let top = self.lens.iter().rposition(|&len| len > 0)?;
        let (mut rest, mut len) = ([self.levels[0][0]; WIDTH], 0);
        for (level, values) in self.levels[..=top].iter_mut().enumerate() {
            // What the lower levels have left comes last.
            values[self.lens[level]..][..len].copy_from_slice(&rest[..len]);
            len += self.lens[level];
            let (mut from, mut to) = (values, &mut rest);
            // An odd number of steps ends in `rest`.
            for _ in 0..if level == top { WIDTH.ilog2() | 1 } else { FAN.ilog2() } {
                len = halve::<T, O>(to, &from[..len]);
                (from, to) = (to, from);
            }
        }
        Some(rest[0])
    }
}
