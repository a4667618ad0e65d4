//! Scans and reductions over the threads of a warp or a block.
//!
//! A block's threads combine in groups of [`GROUP`], each as [`scan_group`] does, and the groups from
//! first to last. Warps do so with shuffles as far as they reach, and the rest goes through shared memory.

use super::{Element, Shared, Thread, thread::outside_resumable_form};
use crate::library::namesakes::*;
use guanaco_macros::{builtin, device};

pub(crate) const GROUP: usize = 32;

#[device(library)]
impl<const D: usize> Thread<'_, D> {
    /// The values of the lanes up to and including this one, combined in lane order.
    pub fn warp_inclusive_scan<T: Element>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.scan_lanes(value, self.warp_size(), combine)
    }

    /// The same within each `width` lanes.
    fn scan_lanes<T: Element>(self, mut value: T, width: usize, combine: impl Fn(T, T) -> T) -> T {
        for level in 0..width.trailing_zeros() {
            let half = 1 << level;
            if half < self.warp_len() {
                // The last lane of the lower half, for a lane in an upper one.
                let earlier = self.shuffle(value, (self.lane() & !half) | (half - 1));
                if self.lane() & half != 0 {
                    value = combine(earlier, value);
                }
            }
        }
        value
    }

    /// `start` and then the values of the lanes before this one, combined in lane order.
    pub fn warp_exclusive_scan<T: Element>(
        self,
        value: T,
        start: T,
        combine: impl Fn(T, T) -> T,
    ) -> T {
        let before = self.shuffle_up(self.warp_inclusive_scan(value, &combine), 1);
        if self.lane() == 0 { start } else { combine(start, before) }
    }
}

/// Defines each method of `Thread` by the function of its name, which can hold barriers.
macro_rules! block_methods {
    ($($(#[$doc:meta])* $name:ident $resumable:ident($($value:ident),*);)*) => {
        /// Scans and reductions over a block of any size.
        ///
        /// They combine in the order of [`thread_rank`](Self::thread_rank), so `combine` must be
        /// associative but need not be commutative. A block of one size gives the same bits on every
        /// device. They are barriers, with the rules of [`sync`](Self::sync), and take up to 2 KiB of
        /// shared memory for each type (32 values of a type over 64 bytes).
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
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[kernel]
    /// fn normalise(t: Thread, x: Cells<f32>) {
    ///     let own = &x[t.thread_rank()];
    ///     let total = t.block_reduce(own.get(), |a, b| a + b);
    ///     own.set(own.get() / total);
    /// }
    ///
    /// # let dev = Device::select("")?;
    /// let mut x = Buffer::from_slice(&dev, &[1.0, 1.0, 2.0])?;
    /// Queue::non_blocking(&dev)?.launch(WorkDiv::new([1], [3]), normalise::bind(&mut x))?;
    /// assert_eq!(x.to_vec()?, [0.25, 0.25, 0.5]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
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
    scan_threads(t, value, false, &combine).total
}

#[device(library)]
fn block_inclusive_scan<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    scan_threads(t, value, true, &combine).with_own
}

#[device(library)]
fn block_exclusive_scan<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    start: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let before = scan_threads(t, value, true, &combine).before;
    if t.thread_rank() == 0 { start } else { combine(start, before) }
}

/// What a thread learns from a scan of its block.
#[device(library)]
#[derive(Clone, Copy)]
pub(crate) struct Scanned<T> {
    /// The total of the threads before this one. In the first thread it is unspecified.
    pub before: T,
    pub with_own: T,
    pub total: T,
}

/// Scans `value` over the block. Without `wants_all`, only `total` of the result is valid.
#[device(library)]
pub(crate) fn scan_threads<T: Element, const D: usize>(
    t: Thread<D>,
    value: T,
    wants_all: bool,
    combine: &impl Fn(T, T) -> T,
) -> Scanned<T> {
    t.start_collective();
    if t.block_len() == 1 {
        return Scanned { before: value, with_own: value, total: value };
    }
    let slots: Shared<T> = t.shared([if size_of::<T>() <= 8 { 8 * GROUP } else { GROUP }]);
    // Each group needs a slot, and so does each pair of narrower warps.
    if t.warp_size() > 1 && t.block_len() <= (GROUP * GROUP).min(2 * t.warp_size() * slots.len()) {
        scan_in_warps(t, slots, value, wants_all, combine)
    } else {
        scan_in_memory(t, slots, value, wants_all, combine)
    }
}

#[device(library)]
fn scan_in_warps<T: Element, const D: usize>(
    t: Thread<D>,
    slots: Shared<T>,
    value: T,
    wants_all: bool,
    combine: &impl Fn(T, T) -> T,
) -> Scanned<T> {
    let (width, groups) = (t.warp_size().min(GROUP), t.block_len().div_ceil(GROUP));
    let group = if t.warp_size() == GROUP { t.warp_idx() } else { t.thread_rank() / GROUP };
    let mut with_own = if wants_all {
        t.scan_lanes(value, width, combine)
    } else {
        t.broadcast(t.reduce_lanes(value, width, combine), t.lane() & (t.warp_size() - width))
    };
    let mut before = if wants_all { t.shuffle_up(with_own, 1) } else { value };
    if t.block_len() <= width {
        return Scanned { before, with_own, total: t.broadcast(with_own, usize::MAX) };
    }
    // The halves that are too far apart for a shuffle.
    for level in width.trailing_zeros()..GROUP.trailing_zeros() {
        let (half, rank) = (1 << level, t.thread_rank());
        let (slot, place) = (&slots[rank >> (level + 1)], rank & (2 * half - 1));
        if place == half - 1 {
            slot.set(with_own);
        }
        t.sync();
        if place >= half {
            let earlier = slot.get();
            before = if wants_all && place > half { combine(earlier, before) } else { earlier };
            with_own = combine(earlier, with_own);
        }
        t.sync();
    }
    if ends_group(t) {
        slots[group].set(with_own);
    }
    t.sync();
    let mut total = slots[0].get();
    let mut earlier = total;
    for other in 1..groups {
        earlier = if other == group { total } else { earlier };
        total = combine(total, slots[other].get());
    }
    t.sync();
    if group == 0 || !wants_all {
        return Scanned { before, with_own, total };
    }
    let before = if starts_group(t) { earlier } else { combine(earlier, before) };
    Scanned { before, with_own: combine(earlier, with_own), total }
}

#[device(library)]
fn starts_group<const D: usize>(t: Thread<D>) -> bool {
    if t.warp_size() == GROUP { t.lane() == 0 } else { t.thread_rank().is_multiple_of(GROUP) }
}

#[device(library)]
fn ends_group<const D: usize>(t: Thread<D>) -> bool {
    if t.warp_size() == GROUP {
        return t.lane() + 1 == t.warp_len();
    }
    let next = t.thread_rank() + 1;
    next.is_multiple_of(GROUP) || next == t.block_len()
}

/// The first thread does the work, for as many threads at a time as there are `slots`.
#[device(library)]
fn scan_in_memory<T: Element, const D: usize>(
    t: Thread<D>,
    slots: Shared<T>,
    value: T,
    wants_all: bool,
    combine: &impl Fn(T, T) -> T,
) -> Scanned<T> {
    let (rank, room) = (t.thread_rank(), slots.len());
    let (mut before, mut with_own, mut total) = (value, value, value);
    for round in 0..t.block_len().div_ceil(room) {
        let (len, slot) = ((t.block_len() - round * room).min(room), rank % room);
        let is_my_round = rank / room == round;
        if is_my_round {
            slots[slot].set(value);
        }
        t.sync();
        if rank == 0 {
            scan_slots(slots, len, (round > 0).then_some(total), wants_all, combine);
        }
        t.sync();
        if is_my_round & wants_all {
            before = if slot == 0 { total } else { slots[slot - 1].get() };
            with_own = slots[slot].get();
        }
        total = slots[len - 1].get();
        t.sync();
    }
    Scanned { before, with_own, total }
}

/// Scans the first `len` slots in place, after the total of any `earlier` ones.
#[device(library)]
fn scan_slots<T: Element>(
    slots: Shared<T>,
    len: usize,
    mut earlier: Option<T>,
    wants_all: bool,
    combine: &impl Fn(T, T) -> T,
) {
    for group in 0..len.div_ceil(GROUP) {
        let (first, len) = (group * GROUP, GROUP.min(len - group * GROUP));
        let prepend =
            |value: T, at: usize| slots[first + at].set(combine(value, slots[first + at].get()));
        if !wants_all && size_of::<T>() <= 8 && len == GROUP {
            // With a constant length the tree stays in registers.
            let mut own: [T; GROUP] = std::array::from_fn(|at| slots[first + at].get());
            scan_group(GROUP, false, |earlier, at| own[at] = combine(own[earlier], own[at]));
            slots[first + GROUP - 1].set(own[GROUP - 1]);
        } else {
            scan_group(len, wants_all, |earlier, at| prepend(slots[first + earlier].get(), at));
        }
        if let Some(earlier) = earlier {
            for at in (if wants_all { 0 } else { len - 1 })..len {
                prepend(earlier, at);
            }
        }
        earlier = Some(slots[first + len - 1].get());
    }
}

/// Sklansky's scan of `len` values, which a warp does in step: for ever larger pairs of halves, the
/// total of the lower half goes before each value of the upper. `prepend` gets the places of the
/// two. Without `wants_all`, only the last value is computed.
#[device(library)]
#[inline(always)]
pub(crate) fn scan_group(len: usize, wants_all: bool, mut prepend: impl FnMut(usize, usize)) {
    let mut half = 1;
    while half < len {
        let mut middle = half;
        while middle < len {
            let end = len.min(middle + half);
            for at in (if wants_all { middle } else { end - 1 })..end {
                prepend(middle - 1, at);
            }
            middle += 2 * half;
        }
        half *= 2;
    }
}
