//! The keys that one block or thread counts and moves, and where the table has their counts.
//!
//! Each segment has a part of the table, with a row for each digit and a column for each of its chunks.

use crate::prelude::*;

#[derive(Clone, Copy, Element)]
pub(super) struct Chunk {
    pub start: usize,
    pub len: usize,
    /// Where its segment starts among the keys, and in the table.
    pub segment_start: usize,
    pub table_start: usize,
    pub column: usize,
    pub columns: usize,
}

#[device]
impl Chunk {
    /// The chunk with this number: from `listed` in a sort by segments, and otherwise one of the
    /// `count` chunks of `len` keys that the whole array is cut into.
    #[inline(always)]
    pub fn nth(listed: Option<&[Chunk]>, number: usize, count: usize, len: usize) -> Self {
        let (start, column, columns) = (number * len, number, count);
        match listed {
            Some(listed) => listed[number],
            None => Self { start, len, segment_start: 0, table_start: 0, column, columns },
        }
    }

    #[inline(always)]
    pub fn of<T: Element>(self, all: &[T]) -> &[T] {
        let rest = &all[self.start.min(all.len())..];
        &rest[..self.len.min(rest.len())]
    }

    #[inline(always)]
    pub fn cell(self, digit: usize) -> usize {
        self.table_start + digit * self.columns + self.column
    }

    /// Where its first key with this digit goes, by the scanned table.
    #[inline(always)]
    pub fn first_place(self, starts: &[usize], digit: usize) -> usize {
        // The `min` changes nothing, but a kernel that cannot fault has cheaper barriers.
        let start = |cell: usize| starts[cell.min(starts.len() - 1)];
        self.segment_start + start(self.cell(digit)) - start(self.table_start)
    }
}
