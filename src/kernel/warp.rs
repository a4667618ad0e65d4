//! Warps: the threads of a block that run in step, and exchange values without memory.

use super::{Element, Thread};
use crate::compiler::intrinsic::{Intrinsic, Vote};
use guanaco_macros::{builtin, device};

/// Warp operations.
///
/// Threads form warps in the order of [`thread_rank`](Self::thread_rank), and the last warp of a
/// block may lack lanes. Where a device has no warps, as on most CPUs, each thread is a warp of one.
/// A kernel is refused unless all lanes of a warp provably reach each operation together.
///
/// ```
/// # use guanaco::prelude::*;
/// #[kernel]
/// fn total(t: Thread, x: &[u32], sum: Cells<u32>) {
///     let of_warp = t.warp_reduce(x[t.thread_rank()], |a, b| a + b);
///     if t.lane() == 0 {
///         sum[0].fetch_add(of_warp); // One atomic for each warp, whatever its size.
///     }
/// }
///
/// # let dev = Device::select("")?;
/// let (x, mut sum) = (Buffer::from_slice(&dev, &[2; 40])?, Buffer::zeros(&dev, 1)?);
/// Queue::non_blocking(&dev)?.launch(WorkDiv::new([1], [40]), total::bind(&x, &mut sum))?;
/// assert_eq!(sum.to_vec()?, [80]);
/// # Ok::<(), guanaco::Error>(())
/// ```
impl<const D: usize> Thread<'_, D> {
    /// The number of lanes in a full warp: the device's preferred size, or [that of the
    /// launch](crate::WorkDiv::with_warp_size).
    #[inline(always)]
    pub fn warp_size(self) -> usize {
        1
    }

    /// This warp's position in its block.
    #[inline(always)]
    pub fn warp_idx(self) -> usize {
        self.thread_rank()
    }

    /// Waits for the other lanes, and makes their writes visible to each other.
    #[inline(always)]
    pub fn sync_warp(self) {}

    /// Whether any lane passed `true`.
    #[inline(always)]
    pub fn warp_any(self, holds: bool) -> bool {
        holds
    }

    /// Whether all lanes passed `true`.
    #[inline(always)]
    pub fn warp_all(self, holds: bool) -> bool {
        holds
    }

    /// A bit for each lane that passed `true`, lane 0 lowest.
    #[inline(always)]
    pub fn ballot(self, holds: bool) -> u64 {
        holds.into()
    }

    /// A bit for each lane whose `value` has the same lowest byte as this lane's.
    #[inline(always)]
    pub(crate) fn lanes_with_byte(self, _value: u32) -> u64 {
        1
    }

    /// Says that the caller's results are the same with warps of any size.
    #[inline(always)]
    pub(super) fn start_collective(self) {}

    /// The `value` of a lane that exists.
    #[inline(always)]
    fn read_lane<T: Element>(self, value: T, _lane: usize) -> T {
        value
    }
}

#[builtin]
impl<const D: usize> Thread<'_, D> {
    pub fn warp_size(self) -> usize {
        intrinsic!(Intrinsic::WarpSize)
    }

    pub fn warp_idx(self) -> usize {
        intrinsic!(Intrinsic::WarpIndex)
    }

    pub fn sync_warp(self) {
        intrinsic!(Intrinsic::WarpBarrier)
    }

    pub fn warp_any(self, _: bool) -> bool {
        intrinsic!(Intrinsic::Vote(Vote::Any))
    }

    pub fn warp_all(self, _: bool) -> bool {
        intrinsic!(Intrinsic::Vote(Vote::All))
    }

    pub fn ballot(self, _: bool) -> u64 {
        intrinsic!(Intrinsic::Vote(Vote::Ballot))
    }

    pub(crate) fn lanes_with_byte(self, _: u32) -> u64 {
        intrinsic!(Intrinsic::Vote(Vote::SameByte))
    }

    pub(super) fn start_collective(self) {
        intrinsic!(Intrinsic::Collective)
    }

    fn read_lane<T: Element>(self, _: T, _: usize) -> T {
        intrinsic!(Intrinsic::Shuffle)
    }
}

#[device(library)]
impl<const D: usize> Thread<'_, D> {
    /// This thread's position in its warp.
    pub fn lane(self) -> usize {
        self.thread_rank() % self.warp_size()
    }

    /// The number of lanes in this warp. It is less than [`warp_size`](Self::warp_size) only in the
    /// last warp of a block.
    pub fn warp_len(self) -> usize {
        // The block's extent is a constant in generated code, so this test costs nothing.
        if self.block_len().is_multiple_of(self.warp_size()) {
            return self.warp_size();
        }
        self.warp_size().min(self.block_len() - self.warp_idx() * self.warp_size())
    }

    /// The `value` of `lane`, or this thread's own if the warp has no such lane.
    pub fn shuffle<T: Element>(self, value: T, lane: usize) -> T {
        self.read_lane(value, if lane < self.warp_len() { lane } else { self.lane() })
    }

    /// [`shuffle`](Self::shuffle) from the lane that is `distance` lower.
    pub fn shuffle_up<T: Element>(self, value: T, distance: usize) -> T {
        self.read_lane(value, self.lane() - if distance <= self.lane() { distance } else { 0 })
    }

    /// [`shuffle`](Self::shuffle) from the lane that is `distance` higher.
    pub fn shuffle_down<T: Element>(self, value: T, distance: usize) -> T {
        self.shuffle(value, self.lane().saturating_add(distance))
    }

    /// [`shuffle`](Self::shuffle) from the lane whose number differs in the bits of `mask`.
    pub fn shuffle_xor<T: Element>(self, value: T, mask: usize) -> T {
        self.shuffle(value, self.lane() ^ mask)
    }

    /// The `value` of `lane`, or of the last lane if the warp has no such lane. If all lanes pass
    /// the same `lane`, they get the same result, so a branch on it may contain warp operations.
    pub fn broadcast<T: Element>(self, value: T, lane: usize) -> T {
        self.read_lane(value, lane.min(self.warp_len() - 1))
    }

    /// The values of all lanes, combined in lane order as a tree. Every lane gets the result.
    pub fn warp_reduce<T: Element>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.broadcast(self.reduce_lanes(value, self.warp_size(), combine), 0)
    }

    /// Gives the first of each `width` lanes their total.
    pub(super) fn reduce_lanes<T: Element>(
        self,
        mut value: T,
        width: usize,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        for level in 0..width.trailing_zeros() {
            let distance = 1 << level;
            let other = self.shuffle_down(value, distance);
            if self.lane() + distance < self.warp_len() {
                value = combine(value, other);
            }
        }
        value
    }
}
