//! The kernels that put a matrix into [panels](super), and that multiply by it.

use super::Layout;
use crate::{
    Const,
    algo::chunks::unrolled,
    linear::{
        Scalar,
        sparse::{plan::PIECE, product::Sums},
    },
    prelude::*,
};
use std::array::from_fn;

pub(super) const WARP: usize = 32;
/// A thread loads so many entries at once, as a *chunk*. Its stream is padded to whole ones.
pub(super) const CHUNK: usize = 4;
/// An entry's *place* has the cell of its column in the panel, and two flags above that. Cell 0 holds
/// a zero, for the entries that have no term. No sum is ever -0, so those change nothing.
pub(super) const MOST_CELLS: usize = 1 << 14;
const ENDS_PIECE: u16 = 1 << 14;
const ENDS_RUN: u16 = 1 << 15;
/// A thread asks for so many chunks before it uses the first.
const BATCH: usize = 4;
/// A thread asks for so many values of `x` before it stores the first.
const COPIED: usize = 8;

/// The matrix in compressed rows, without its values.
#[derive(Clone, Copy, Group)]
pub(super) struct Pattern<'a> {
    pub offsets: &'a [u32],
    pub columns: &'a [u32],
}

#[device(library)]
impl Pattern<'_> {
    /// The first entry of a row, and the one after its last. Rows past the matrix's are empty.
    fn row(self, row: usize) -> [usize; 2] {
        [row, row + 1].map(|row| self.offsets[row.min(self.offsets.len() - 1)] as usize)
    }

    /// The same for the row's run in a panel.
    fn run(self, row: usize, panel: usize, width: usize) -> [usize; 2] {
        let [start, end] = self.row(row);
        [panel, panel + 1].map(|panel| {
            start + self.columns[start..end].partition_point(|&own| (own as usize) < panel * width)
        })
    }
}

#[derive(Clone, Copy, Group)]
pub(super) struct Streams<'a> {
    pub lens: View<'a, u32, 3>,
    pub starts: View<'a, u32, 3>,
}

/// A thread's way through its stream.
#[device(library)]
#[derive(Clone, Copy)]
struct Cursor {
    /// How many chunks the thread has yet to take.
    left: u32,
    /// The next chunk of the warp.
    next: u32,
}

#[device(library)]
impl Cursor {
    fn new(t: Thread, streams: Streams, group: usize, panel: usize) -> Self {
        let me = t.thread_rank();
        Self {
            left: streams.lens[[group, panel, me]],
            next: streams.starts[[group, panel, me / WARP]],
        }
    }

    /// The thread's next chunk, and whether it has one. All lanes must call it together.
    #[inline(always)]
    fn advance(&mut self, t: Thread) -> (usize, bool) {
        let has_one = self.left > 0;
        let takers = t.ballot(has_one) as u32;
        let own = self.next + (takers & ((1 << (t.thread_rank() % WARP)) - 1)).count_ones();
        self.next += takers.count_ones();
        self.left -= u32::from(has_one);
        (own as usize, has_one)
    }
}

/// Counts a row's runs, and how often it goes back to an earlier panel.
#[kernel(library)]
pub(super) fn survey(Idx([row]): Idx, pattern: Pattern, layout: Layout) -> [usize; 2] {
    let ([start, end], mut counts, mut last) = (pattern.row(row), [0; 2], 0);
    for entry in start..end {
        let panel = pattern.columns[entry] / layout.width as u32;
        counts[0] += usize::from(entry == start || panel > last);
        counts[1] += usize::from(panel < last);
        last = panel;
    }
    counts
}

#[kernel(library)]
pub(super) fn count(
    Idx([group, panel, me]): Idx<3>,
    len: &mut u32,
    pattern: Pattern,
    layout: Layout,
) {
    let mut entries = 0;
    for slot in (me..layout.rows).step_by(layout.threads) {
        let [start, end] = pattern.run(group * layout.rows + slot, panel, layout.width);
        entries += (end - start).max(1);
    }
    *len = entries.div_ceil(CHUNK) as u32;
}

/// A block writes the streams of one group in one panel.
#[kernel(library)]
pub(super) fn pack<T: Scalar>(
    t: Thread,
    places: Cells<[u16; CHUNK]>,
    values: Cells<[T; CHUNK]>,
    streams: Streams,
    pattern: Pattern,
    from: &[T],
    layout: Layout,
) {
    let (group, panel) = (t.block_rank() / layout.panels, t.block_rank() % layout.panels);
    let mut cursor = Cursor::new(t, streams, group, panel);
    let mut slot = t.thread_rank();
    let run = |slot: usize| pattern.run(group * layout.rows + slot, panel, layout.width);
    let [mut entry, mut end] = run(slot);
    while t.warp_any(cursor.left > 0) {
        let (at, has_one) = cursor.advance(t);
        let chunk: [(u16, T); CHUNK] = from_fn(|_| {
            let (mut place, mut value) = (0, T::__zero());
            if slot < layout.rows && entry < end {
                let [first, last] = pattern.row(group * layout.rows + slot);
                let column = pattern.columns[entry] as usize - panel * layout.width;
                (place, value, entry) = (1 + column as u16, from[entry], entry + 1);
                if (entry - first).is_multiple_of(PIECE as usize) || entry == last {
                    place |= ENDS_PIECE;
                }
            }
            if slot < layout.rows && entry == end {
                (place, slot) = (place | ENDS_RUN, slot + layout.threads);
                [entry, end] = run(slot);
            }
            (place, value)
        });
        if has_one {
            places[at].set(chunk.map(|entry| entry.0));
            values[at].set(chunk.map(|entry| entry.1));
        }
    }
}

/// A row's sum so far.
#[derive(Clone, Copy, Element)]
pub(super) struct Progress<T> {
    /// Of the pieces that are finished.
    total: T,
    /// Of the terms since then.
    piece: T,
}

/// Copies `width` values of `x` from `first` on to `panel`, behind its zero.
#[device(library)]
fn load_panel<T: Element>(t: Thread, panel: Shared<T>, x: &[T], first: usize, width: usize) {
    let threads = t.block_len();
    for start in (t.thread_rank()..width).step_by(COPIED * threads) {
        let column = |item: usize| start + item * threads;
        // A test would keep the next load from starting, so loads past the end repeat the last value.
        let own: [T; COPIED] = from_fn(|item| x[(first + column(item)).min(x.len() - 1)]);
        unrolled::<COPIED>(|item| {
            if column(item) < width {
                panel[1 + column(item)].set(own[item]);
            }
        });
    }
}

/// What the product is compiled for.
#[derive(Clone, Copy, Element)]
pub(super) struct Form {
    /// Those of the panel, which are a power of two.
    pub cells: usize,
    /// If not, a thread has one row, and keeps its sum in registers.
    pub switches_rows: bool,
}

/// A block multiplies one group. The last chunk is blank.
#[kernel(library)]
pub(super) fn add_in_panels<T: Scalar<Sum = T>>(
    t: Thread,
    sums: Sums<T>,
    streams: Streams,
    places: &[[u16; CHUNK]],
    values: &[[T; CHUNK]],
    x: &[T],
    width: usize,
    Const(form): Const<Form>,
    panel: Shared<T>,
    rows: Shared<Progress<T>>,
) {
    let (group, me, threads, zero) = (t.block_rank(), t.thread_rank(), t.block_len(), T::__zero());
    let (mut slot, mut own) = (me, Progress { total: zero, piece: zero });
    for slot in (me..rows.len()).step_by(threads) {
        rows[slot].set(own);
    }
    if me == 0 {
        panel[0].set(zero);
    }
    let fetch = |cursor: &mut Cursor| -> [_; BATCH] {
        from_fn(|_| {
            let ((at, has_one), blank) = (cursor.advance(t), places.len() - 1);
            let at = if has_one { at.min(blank) } else { blank };
            (places[at], values[at])
        })
    };
    let (panels, mut cursor) = (streams.lens.extent()[1], Cursor::new(t, streams, group, 0));
    let mut batch = fetch(&mut cursor);
    for number in 0..panels {
        t.sync();
        load_panel(t, panel, x, number * width, width);
        t.sync();
        let next = Cursor::new(t, streams, group, (number + 1).min(panels - 1));
        let next = Cursor { left: if number + 1 < panels { next.left } else { 0 }, ..next };
        loop {
            unrolled::<BATCH>(|item| {
                let (places, values) = batch[item];
                let factors = places.map(|place| panel[usize::from(place) % form.cells].get());
                unrolled::<CHUNK>(|at| {
                    own.piece = T::__added(own.piece, T::__multiplied(values[at], factors[at]));
                    if places[at] & ENDS_PIECE != 0 {
                        own = Progress { total: T::__added(own.total, own.piece), piece: zero };
                    }
                    if form.switches_rows && places[at] & ENDS_RUN != 0 {
                        // The limit changes nothing, but lets a proof drop the bounds check.
                        rows[slot.min(rows.len() - 1)].set(own);
                        slot = if slot + threads < rows.len() { slot + threads } else { me };
                        own = rows[slot].get();
                    }
                });
            });
            // The next panel's first chunks arrive while the block waits for its slowest warp.
            let is_done = !t.warp_any(cursor.left > 0);
            cursor = if is_done { next } else { cursor };
            batch = fetch(&mut cursor);
            if is_done {
                break;
            }
        }
    }
    rows[me].set(own);
    for slot in (me..rows.len()).step_by(threads) {
        let row = group * rows.len() + slot;
        if row < sums.y.len() {
            sums.put(row, rows[slot].get().total);
        }
    }
}
