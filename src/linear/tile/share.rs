//! A thread's share of a tile, on a device.

use super::plan::{Axis, Spread, Team};
use crate::{
    Thread,
    compiler::intrinsic::{Intrinsic, TileIntrinsic},
    library::{mirrors::IteratorTwin, pretend},
};
use guanaco_macros::{builtin, device};
use std::marker::PhantomData;

/// Values whose number is a constant only once the kernel is lowered.
pub(super) struct List<T>(PhantomData<T>);

/// What `item` gives for each index. If `is_unrolled`, the list takes only constant indices.
#[builtin]
pub(super) fn list<T, F: FnMut(usize) -> T>(_len: usize, _is_unrolled: bool, _item: F) -> List<T> {
    intrinsic!(Intrinsic::Tile(TileIntrinsic::Repeat))
}

#[builtin(own)]
impl<T> List<T> {
    pub fn item(&self, _index: usize) -> T {
        intrinsic!(Intrinsic::Tile(TileIntrinsic::Item))
    }

    pub fn put(&mut self, _index: usize, _value: T) {
        intrinsic!(Intrinsic::Tile(TileIntrinsic::Item))
    }
}

/// `0..len`, for a `for` loop whose counter must be a constant in each round.
#[device(library)]
pub(super) struct Rounds {
    len: usize,
    is_unrolled: bool,
}

impl Iterator for Rounds {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        unreachable!("only twins make one")
    }
}

#[builtin]
impl IteratorTwin for Rounds {
    fn next(&mut self) -> Option<usize> {
        intrinsic!(Intrinsic::Refused("only a `for` loop takes these rounds"))
    }

    fn __drive<V: FnMut(usize)>(self, visit: V) {
        list(self.len, self.is_unrolled, visit);
    }
}

#[builtin]
pub(super) fn rounds(len: usize, is_unrolled: bool) -> Rounds {
    Rounds { len, is_unrolled }
}

#[builtin]
pub(super) fn unrolled(len: usize) -> Rounds {
    rounds(len, true)
}

/// Keeps the innermost loop a loop, where it seldom runs.
#[builtin]
pub(super) fn stay_rolled() {
    intrinsic!(Intrinsic::Tile(TileIntrinsic::StayRolled))
}

/// This thread, whatever the rank of the launch. On a device a `Thread` holds nothing.
#[builtin]
pub(super) fn thread() -> Thread<'static, 3> {
    pretend(())
}

/// `value % end`, for a value below `bound`. It leaves out a remainder that cannot change the
/// value, so that later passes know more about the result.
#[builtin]
pub(super) fn wrapped(value: usize, end: usize, bound: usize) -> usize {
    if end >= bound { value } else { value % end }
}

/// Likewise `value / divisor`.
#[builtin]
pub(super) fn divided(value: usize, divisor: usize, bound: usize) -> usize {
    if divisor >= bound { 0 } else { value / divisor }
}

#[builtin(own)]
impl Axis {
    /// How far the row or column with this number is from the thread's first.
    pub fn distance(self, number: usize) -> usize {
        divided(number, self.run, self.len) * self.gap
            + wrapped(number, self.run, self.len) * self.step
    }
}

#[builtin(own)]
impl Spread {
    /// The number of elements in a share.
    pub fn share_len(self) -> usize {
        self.rows.len * self.columns.len
    }

    /// Where a share has the element of its row and column with these numbers.
    pub fn slot(self, row: usize, column: usize) -> usize {
        column * self.rows.len + row
    }

    pub fn is_owner(self) -> bool {
        self.owners == self.threads || thread().thread_rank() < self.owners
    }

    /// This thread's first row and column.
    pub fn corner(self) -> [usize; 2] {
        let Self { rows, columns, owners, .. } = self;
        let (down, across) = (rows.sharers, columns.sharers);
        let rank = wrapped(thread().thread_rank(), owners, self.threads);
        match self.team {
            // Two lanes that are 1 or 2 apart read shared memory as one, if they want the same bytes.
            Team::Threads if down > 1 => {
                [(rank / (2 * across) * 2 + rank % 2) * rows.run, rank / 2 % across * columns.run]
            }
            Team::Lanes | Team::Threads => [
                divided(rank, across, owners) * rows.run,
                wrapped(rank, across, owners) * columns.run,
            ],
            Team::Warps | Team::Groups => {
                let (warp, lane) = (rank / 32, rank % 32);
                let left = divided(warp, down, owners / 32) * 4 * columns.len;
                [warp % down * 16 + lane / 4, left + lane % 4 * 2]
            }
        }
    }

    /// The share with what `element` gives for each slot and its place in the tile.
    pub fn share<T, F: Fn(usize, [usize; 2]) -> T>(self, element: F) -> List<T> {
        let (Self { rows, columns, .. }, [top, left]) = (self, self.corner());
        list(self.share_len(), self.is_unrolled, |slot| {
            let (row, column) = (slot % rows.len, slot / rows.len);
            element(slot, [top + rows.distance(row), left + columns.distance(column)])
        })
    }
}
