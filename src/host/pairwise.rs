//! Combines a stream of values in the order that [`op`](crate::op) states, in loops that vectorise.

use super::with_widest_vectors;
use crate::kernel::{Element, op::Operator};

/// The most values that a [`Pairwise`] takes.
pub(super) const CAPACITY: usize = 1 << 16;
/// A value of one level stands for this many of the level below.
const FAN: usize = 16;

/// Values wait in the first level. A full level is halved four times, and joins the next.
pub(super) struct Pairwise<T, const WIDTH: usize, const LEVELS: usize> {
    levels: [[T; WIDTH]; LEVELS],
    lens: [usize; LEVELS],
    spare: [T; WIDTH],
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

impl<T: Element, const WIDTH: usize, const LEVELS: usize> Pairwise<T, WIDTH, LEVELS> {
    #[inline(always)]
    pub fn new(any: T) -> Self {
        const { assert!(WIDTH * FAN.pow(LEVELS as u32 - 1) == CAPACITY) };
        Self { levels: [[any; WIDTH]; LEVELS], lens: [0; LEVELS], spare: [any; WIDTH] }
    }

    /// The places of the next values, which the caller must write: `wanted` of them, or fewer.
    #[inline(always)]
    pub fn next<O: Operator<T>>(&mut self, wanted: usize) -> &mut [T] {
        if self.lens[0] == WIDTH {
            self.carry::<O>();
        }
        let start = self.lens[0];
        self.lens[0] += wanted.min(WIDTH - start);
        &mut self.levels[0][start..self.lens[0]]
    }

    #[inline(never)]
    fn carry<O: Operator<T>>(&mut self) {
        with_widest_vectors(
            #[inline(always)]
            || {
                for level in 0..LEVELS - 1 {
                    if self.lens[level] < WIDTH {
                        break;
                    }
                    self.raise::<O>(level, WIDTH);
                }
            },
        );
    }

    /// Moves the `len` values of a level to the next.
    #[inline(always)]
    fn raise<O: Operator<T>>(&mut self, level: usize, len: usize) {
        let (lower, upper) = self.levels.split_at_mut(level + 1);
        let (own, spare) = (&mut lower[level], &mut self.spare);
        let len = halve::<T, O>(spare, &own[..len]);
        let len = halve::<T, O>(own, &spare[..len]);
        let len = halve::<T, O>(spare, &own[..len]);
        let to = &mut upper[0][self.lens[level + 1]..][..len.div_ceil(2)];
        self.lens[level + 1] += halve::<T, O>(to, &spare[..len]);
        self.lens[level] = 0;
    }

    /// `None` if there was no value.
    #[inline(never)]
    pub fn total<O: Operator<T>>(&mut self) -> Option<T> {
        (0..LEVELS - 1).for_each(|level| self.raise::<O>(level, self.lens[level]));
        let (mut from, mut to) = (&mut self.levels[LEVELS - 1], &mut self.spare);
        let mut len = self.lens[LEVELS - 1];
        while len > 1 {
            len = halve::<T, O>(to, &from[..len]);
            (from, to) = (to, from);
        }
        from[..len].first().copied()
    }
}
