//! Scans and reductions over the threads of a warp or a block.

use super::{Element, Shared, Thread, thread::outside_resumable_form};
use crate::library::namesakes::*;
use guanaco_macros::{builtin, device};

#[device(library)]
impl<const D: usize> Thread<'_, D> {
    /// The values of the lanes up to and including this one, combined in lane order.
    pub fn warp_inclusive_scan<T: Element>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.scan_lanes(value, self.warp_len(), &combine)
    }

    /// `start` and then the values of the lanes before this one, combined in lane order.
    pub fn warp_exclusive_scan<T: Element>(
        self,
        value: T,
        start: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let before = self.shuffle_up(self.scan_lanes(value, self.warp_len(), &combine), 1);
        if self.lane() == 0 { start } else { combine(start, before) }
    }

    /// An inclusive scan of the first `len` lanes. The others keep their value.
    fn scan_lanes<T: Element>(self, mut value: T, len: usize, combine: &impl Fn(T, T) -> T) -> T {
        for level in 0..self.warp_size().trailing_zeros() {
            let distance = 1 << level;
            if distance < len {
                let before = self.shuffle_up(value, distance);
                if (distance <= self.lane()) & (self.lane() < len) {
                    value = combine(before, value);
                }
            }
        }
        value
    }
}

/// Defines each method of `Thread` by the function of its name, which can hold barriers.
macro_rules! block_methods {
    ($($(#[$doc:meta])* $name:ident $resumable:ident($($value:ident),*);)*) => {
        /// Scans and reductions over a block of any size.
        ///
        /// They combine in the order of [`thread_rank`](Self::thread_rank), so `combine` must be
        /// associative but need not be commutative. They are barriers, with the rules of
        /// [`sync`](Self::sync), and take up to 2 KiB of shared memory for each type (32 values of
        /// a type over 64 bytes).
        impl<const D: usize> Thread<'_, D> { $(
            $(#[$doc])*
            pub fn $name<T: Element>(self, $($value: T,)* combine: impl Fn(T, T) -> T) -> T {
                let _ = ($($value,)* combine);
                outside_resumable_form()
            }

            #[doc(hidden)]
            #[expect(non_snake_case, reason = "the macros' naming")]
            #[inline(always)]
            pub async fn $resumable<T: Element>(self, $($value: T,)* combine: impl Fn(T, T) -> T) -> T {
                $name::__has_no_thread_parameter(self, $($value,)* combine).await
            }
        )* }

        #[builtin]
        impl<const D: usize> Thread<'_, D> { $(
            pub fn $name<T: Element>(self, $($value: T,)* combine: impl Fn(T, T) -> T) -> T {
                $name(self, $($value,)* combine)
            }
        )* }
    };
}

block_methods! {
    /// The values of all threads of the block, combined. Every thread gets the result.
    block_reduce block_reduce__has_no_thread_parameter(value);
    /// The values of the threads up to and including this one, combined.
    block_inclusive_scan block_inclusive_scan__has_no_thread_parameter(value);
    /// `start` and then the values of the threads before this one, combined.
    block_exclusive_scan block_exclusive_scan__has_no_thread_parameter(value, start);
}

#[device(library)]
fn block_reduce<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    scan_warps(t, t.warp_reduce(value, &combine), &combine).1
}

#[device(library)]
fn block_inclusive_scan<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let in_warp = t.warp_inclusive_scan(value, &combine);
    let (before, _) = scan_warps(t, t.broadcast(in_warp, usize::MAX), &combine);
    if t.warp_idx() == 0 { in_warp } else { combine(before, in_warp) }
}

#[device(library)]
fn block_exclusive_scan<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    start: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    scan_block(t, value, start, combine).0
}

/// An exclusive scan from `start`, and the block's total without `start`.
#[device(library)]
pub(crate) fn scan_block<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    start: T,
    combine: impl Fn(T, T) -> T,
) -> (T, T) {
    let in_warp = t.warp_inclusive_scan(value, &combine);
    let (warps_before, total) = scan_warps(t, t.broadcast(in_warp, usize::MAX), &combine);
    let lanes_before = t.shuffle_up(in_warp, 1);
    let start = if t.warp_idx() == 0 { start } else { combine(start, warps_before) };
    (if t.lane() == 0 { start } else { combine(start, lanes_before) }, total)
}

/// From each warp's `own` value: those of the warps before it, combined, and those of all warps.
/// The first result means nothing in the first warp.
#[device(library)]
fn scan_warps<T: Element, const D: usize>(
    t: Thread<D>,
    own: T,
    combine: &impl Fn(T, T) -> T,
) -> (T, T) {
    let (warp, warps) = (t.warp_idx(), t.block_len().div_ceil(t.warp_size()));
    let (mut before, mut total) = (own, own);
    if warps == 1 {
        return (before, total);
    }
    // Where every thread is a warp, a large block takes several rounds.
    let room = if size_of::<T>() <= 8 { 256 } else { 32 };
    let slots: Shared<T> = t.shared([room]);
    for round in 0..warps.div_ceil(room) {
        let (len, slot) = ((warps - round * room).min(room), warp % room);
        let is_my_round = warp / room == round;
        if is_my_round & (t.lane() == 0) {
            slots[slot].set(own);
        }
        t.sync();
        if warp == 0 {
            let mut carry = total;
            for step in 0..len.div_ceil(t.warp_size()) {
                let first = step * t.warp_size();
                let (at, lanes) = (first + t.lane(), (len - first).min(t.warp_size()));
                let value = if at < len { slots[at].get() } else { own };
                let mut value = t.scan_lanes(value, lanes, combine);
                if at < len {
                    if round + step > 0 {
                        value = combine(carry, value);
                    }
                    slots[at].set(value);
                }
                carry = t.broadcast(value, lanes - 1);
            }
        }
        t.sync();
        if is_my_round {
            before = if slot == 0 { total } else { slots[slot - 1].get() };
        }
        total = slots[len - 1].get();
        t.sync();
    }
    (before, total)
}
