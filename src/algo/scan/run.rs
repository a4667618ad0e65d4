//! One thread's part of a scan along an axis or by segments.

use crate::{op::Operator, prelude::*};

/// The consecutive elements of a line that one thread scans.
#[device]
#[derive(Clone, Copy)]
pub(super) struct Run<T> {
    pub first: usize,
    /// A constant. The run is shorter only if the line ends.
    pub len: usize,
    pub line_len: usize,
    /// A bit for each element that starts a segment.
    pub heads: u32,
    /// The total of the elements that come before the run, in the segment that it starts in.
    pub carry: T,
}

#[device]
impl<T: Element> Run<T> {
    /// Scans the run, and returns the total of those of its elements that are in its last segment.
    /// `read` and `write` count from the run's start.
    #[inline(always)]
    pub fn scan<O: Operator<T>>(
        self,
        is_inclusive: bool,
        read: impl Fn(usize) -> T,
        write: impl Fn(usize, T),
    ) -> T {
        let (mut carry, mut total) = (self.carry, O::identity());
        let mut next = |at: usize| {
            if (self.heads >> at) & 1 == 1 {
                (carry, total) = (O::identity(), O::identity());
            }
            let before = total;
            total = O::combine(total, read(at));
            write(at, O::combine(carry, if is_inclusive { total } else { before }));
        };
        // The loop of a whole run is unrolled, so that its loads overlap.
        if self.first + self.len <= self.line_len {
            (0..self.len).for_each(&mut next);
        } else {
            (0..self.len.min(self.line_len - self.first)).for_each(&mut next);
        }
        total
    }
}
