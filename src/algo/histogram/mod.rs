//! Histograms. A block counts its share in shared memory, and adds that to the result at its end.

mod bins;
mod floats;
mod wide;

use super::{
    chunks::{chunk, try_in_block, visit_in_block},
    steps::Steps,
};
use crate::{Atomic, Error, compiler::Target, prelude::*, runtime::Span};
use bins::Bins;
use std::{array::from_fn, ops::Bound};

/// A GPU's block keeps a column of counters for each lane, so that lanes have no bank conflicts.
const GPU_COLUMNS: usize = 32;
/// A CPU keeps a few columns, so that consecutive equal samples update different counters.
const CPU_COLUMNS: usize = 4;
/// Columns are added only up to this many counters.
const COUNTERS: usize = 8192;
/// A block has at least this many samples for each counter, which pays for clearing and adding it.
const SAMPLES_PER_COUNTER: usize = 4;
const BLOCKS_PER_UNIT: usize = 16;
/// A block counts in 32 bits.
const LONGEST_SHARE: usize = 1 << 30;
const BYTE_VALUES: usize = 256;

pub(super) fn histogram<T: Number, C: Atomic + Integer, A: Acc, const D: usize>(
    steps: &Steps<A>,
    counts: &mut Region<C, A>,
    samples: &Region<T, A, D>,
    range: (Bound<&T>, Bound<&T>),
) -> Result<()> {
    let (bins, len) = (Bins::new(counts.len(), range)?, samples.len());
    if C::from(len).is_none() {
        let name = std::any::type_name::<C>();
        return Err(Error::invalid(format!(
            "a histogram of {len} samples could overflow counts of `{name}`; use `u64`"
        )));
    }
    let mut dense;
    let samples = if samples.is_contiguous() {
        samples.reshape(len)?
    } else {
        dense = steps.scratch(len)?;
        steps.copy(&mut dense, samples)?;
        dense.slice(..)?
    };
    steps.fill(counts, C::zero())?;

    let is_gpu = const { !A::IS_HOST } && steps.hardware.uses_tiles;
    let work = |counters: usize| {
        let blocks = len.div_ceil(counters.max(COUNTERS) * SAMPLES_PER_COUNTER);
        let most = steps.hardware.compute_units * BLOCKS_PER_UNIT;
        WorkDiv::blocks([blocks.min(most).max(len.div_ceil(LONGEST_SHARE))])
    };
    if const { size_of::<T>() == 1 } {
        let [head, words, tail] = split_at_words(samples.span());
        let (head, words, tail) =
            (Region::from_span(&head), Region::from_span(&words), Region::from_span(&tail));
        if const { !A::IS_HOST } && is_gpu {
            return steps.launch(
                work(0),
                count_bytes::<T, C, GPU_COLUMNS>::bind(counts, head, words, tail, bins),
            );
        }
        return steps.launch(
            work(0),
            count_bytes::<T, C, CPU_COLUMNS>::bind(counts, head, words, tail, bins),
        );
    }
    let room =
        steps.hardware.shared_memory_bytes.saturating_sub(Target::MOST_RESERVED_SHARED_BYTES) / 4;
    if counts.len() > room.min(len) {
        return steps.for_each(count_directly::bind(counts, &samples, bins));
    }
    let columns = (COUNTERS.min(room) / counts.len())
        .clamp(1, if is_gpu { GPU_COLUMNS } else { CPU_COLUMNS });
    let extent = [counts.len(), 1 << columns.ilog2()];
    steps.launch(work(counts.len()), count_samples::bind(counts, &samples, bins, extent))
}

/// Splits contiguous bytes into three spans: an unaligned head, aligned `u64`s, and a tail.
fn split_at_words(bytes: &Span) -> [Span; 3] {
    let (start, end) = (bytes.offset, bytes.offset + bytes.len());
    let first =
        if bytes.allocation.align() >= 8 { start.next_multiple_of(8).min(end) } else { end };
    let words = (end - first) / 8;
    [(start, first - start), (first / 8, words), (first + 8 * words, (end - first) % 8)].map(
        |(offset, len)| Span {
            offset: if len == 0 { 0 } else { offset },
            ..Span::dense(bytes.allocation.clone(), [len])
        },
    )
}

/// This block's part of `all`.
#[device]
#[inline(always)]
fn share<'a, T: Element>(t: Thread, all: &'a [T]) -> &'a [T] {
    chunk(all, t.block_rank(), all.len().div_ceil(t.grid_extent()[0]).next_multiple_of(2048))
}

#[device]
fn clear(t: Thread, counters: Shared<u32, 2>) {
    let [_, columns] = counters.extent();
    for [i] in t.block_elements([counters.len()]) {
        counters[[i >> columns.trailing_zeros(), i & (columns - 1)]].set(0);
    }
    t.sync();
}

/// Calls `add` with the number and total of each row that has counted something.
#[device]
fn add_up(t: Thread, counters: Shared<u32, 2>, add: impl Fn(usize, u32)) {
    t.sync();
    let [rows, columns] = counters.extent();
    for [row] in t.block_elements([rows]) {
        // Each thread starts in another bank.
        let total: u32 =
            (0..columns).map(|i| counters[[row, (row + i) & (columns - 1)]].get()).sum();
        if total > 0 {
            add(row, total);
        }
    }
}

/// `counters` has a row for each bin, and a power of two of columns.
#[kernel(library)]
fn count_samples<T: Number, C: Atomic + Integer>(
    t: Thread,
    counts: Cells<C>,
    samples: &[T],
    bins: Bins<T>,
    counters: Shared<u32, 2>,
) {
    clear(t, counters);
    let (mut column, last_column) = (t.thread_rank(), counters.extent()[1] - 1);
    let count = |bin: usize, column: usize| {
        counters[[bin, column & last_column]].fetch_add(1);
    };
    if const { T::__IS_FLOAT } {
        let quickly = |sample| {
            column += 1;
            bins.try_find(sample, |bin| count(bin, column))
        };
        let slowly = |sample| bins.find(sample, |bin| count(bin, t.thread_rank()));
        try_in_block(t, share(t, samples), quickly, slowly);
    } else {
        visit_in_block(t, share(t, samples), |sample| {
            column += 1;
            bins.find(sample, |bin| count(bin, column));
        });
    }
    add_up(t, counters, |bin, total| {
        counts[bin].fetch_add(C::of(total));
    });
}

/// This is a function because a closure would not be inlined on a CPU.
#[device]
#[inline(always)]
fn count_byte<const COLUMNS: usize>(counters: Shared<u32, 2>, byte: u8, column: usize) -> u32 {
    counters[[usize::from(byte), column % COLUMNS]].fetch_add(1)
}

/// Samples of one byte are loaded eight at a time and counted by value. Only totals need a bin.
#[kernel(library)]
fn count_bytes<T: Number, C: Atomic + Integer, const COLUMNS: usize>(
    t: Thread,
    counts: Cells<C>,
    head: &[u8],
    words: &[u64],
    tail: &[u8],
    bins: Bins<T>,
) {
    let counters: Shared<u32, 2> = t.shared([BYTE_VALUES, COLUMNS]);
    clear(t, counters);
    let me = t.thread_rank();
    visit_in_block(t, share(t, words), move |word| {
        let _: [u32; 8] =
            from_fn(|turn| count_byte::<COLUMNS>(counters, (word >> (8 * turn)) as u8, me + turn));
    });
    let (head, tail) = (share(t, head), share(t, tail));
    for [i] in t.block_elements([head.len() + tail.len()]) {
        count_byte::<COLUMNS>(
            counters,
            if i < head.len() { head[i] } else { tail[i - head.len()] },
            me,
        );
    }
    add_up(t, counters, |byte, total| {
        bins.find(T::of(byte), |bin| {
            counts[bin].fetch_add(C::of(total));
        });
    });
}

/// For more bins than shared memory holds, or than there are samples.
#[kernel(library)]
fn count_directly<T: Number, C: Atomic + Integer>(counts: Cells<C>, sample: &T, bins: Bins<T>) {
    bins.find(*sample, |bin| {
        counts[bin].fetch_add(C::one());
    });
}
