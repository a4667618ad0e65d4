//! The forms of one pass along an axis. Each takes the `totals` of the parts and the values that they
//! are `from`, both with a [`Shape`](crate::algo::axis::Shape), and gives the totals back.

use super::halves::{FAN, branch, branch_of, part_total};
use crate::{
    Const,
    algo::{
        axis::reshaped,
        steps::{Steps, THREADS},
    },
    compiler::abi::pad,
    op::Operator,
    prelude::*,
    runtime::Span,
};

/// A thread for each part of `N` values, with neighbouring threads in neighbouring columns.
pub(in crate::algo) fn total_columns<T: Element, O: Operator<T>, A: Acc, const N: usize>(
    steps: &Steps<A>,
    mut totals: Span,
    from: &Span,
) -> Result<Span> {
    let (to, from) = (Region::from_span_mut(&mut totals), Region::from_span(from));
    steps.for_each(reduce_columns::<T, O, N>::bind(to, from))?;
    Ok(totals)
}

#[kernel(library)]
fn reduce_columns<T: Element, O: Operator<T>, const N: usize>(
    Idx([outer, part, inner]): Idx<3>,
    total: &mut T,
    from: View<T, 3>,
) {
    let height = from.extent()[1];
    // The `min` never changes a valid row. It removes a bounds check, which would delay the loads.
    let read = |row: usize| from[[outer, row.min(height.saturating_sub(1)), inner]];
    let total_of = |first: usize, len| branch::<T, O>(len, 0, |at| read(first + at));
    *total = part_total::<T, O, N>(part, height, total_of);
}

/// Views `from` with one row for each outer index. The elements of a row must have no gaps.
fn as_rows(from: &Span) -> Span {
    let [.., outer, len, inner] = from.extent;
    Span { strides: pad(&[from.strides[3], 1]), ..reshaped(from, &[outer, len * inner]) }
}

/// A thread for each part of [`FAN`] values, with neighbouring threads along a row.
pub(super) fn total_rows<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    totals: Span,
    from: &Span,
) -> Result<Span> {
    let ([.., outer, len, inner], count) = (from.extent, totals.len());
    let (mut rows, mut parts, mut joined) = (as_rows(from), Some(totals.extent[4]), None);
    if from.is_contiguous() {
        (rows, joined) = (reshaped(from, &[from.len()]), Some(len));
        if from.len() == count * FAN || outer == 1 {
            (parts, joined) = (None, None);
        }
    }
    let (mut to, twists) = (reshaped(&totals, &[count]), Const(steps.hardware.uses_tiles));
    let (to, rows) = (Region::from_span_mut(&mut to), Region::from_span(&rows));
    let kernel = reduce_rows::<T, O>::bind(to, rows, parts, joined, Const(inner), twists);
    steps.for_each(kernel.over(count))?;
    Ok(totals)
}

/// Each of the `rows` holds `width` interleaved lines, and each line is cut into `parts` parts.
///
/// If the input has no gaps, it is passed as a single row, which saves arithmetic, and `joined` is
/// the length of a line. Both `joined` and `parts` are `None` if only the very last part can be
/// short.
#[kernel(library)]
fn reduce_rows<T: Element, O: Operator<T>>(
    Idx([i]): Idx,
    totals: Cells<T>,
    rows: View<T, 2>,
    parts: Option<usize>,
    joined: Option<usize>,
    Const(width): Const<usize>,
    Const(twists): Const<bool>,
) {
    let (number, column) = (i / width, i % width);
    let (row, part) = match parts {
        None => (0, number),
        Some(1) => (number, 0),
        Some(parts) => (number / parts, number % parts),
    };
    let (values, start, len) = match joined {
        Some(len) => (rows.row(0), row * len, len),
        None => (rows.row(row), 0, rows.extent()[1] / width),
    };
    let twist = if twists { number } else { 0 };
    let total = |first: usize, len| {
        branch_of::<T, O>(values, [(start + first) * width + column, len, width], twist)
    };
    totals[i].set(part_total::<T, O, FAN>(part, len, total));
}

/// A warp for each part of a long row, so that a GPU writes hardly any totals.
pub(super) fn total_rows_in_warps<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    totals: Span,
    from: &Span,
) -> Result<Span> {
    let (mut to, rows) = (reshaped(&totals, &[totals.len()]), as_rows(from));
    let blocks = to.len().div_ceil(THREADS / steps.hardware.warp_size);
    let (to, rows) = (Region::from_span_mut(&mut to), Region::from_span(&rows));
    let kernel = reduce_rows_in_warps::<T, O>::bind(to, rows, totals.extent[4]);
    steps.launch(WorkDiv::new([blocks], [THREADS]), kernel)?;
    Ok(totals)
}

#[kernel(library)]
fn reduce_rows_in_warps<T: Element, O: Operator<T>>(
    t: Thread,
    totals: Cells<T>,
    rows: View<T, 2>,
    parts: usize,
) {
    let number = t.block_rank() * (THREADS / t.warp_size()) + t.warp_idx();
    if number >= totals.len() {
        return;
    }
    let (row, own) = (rows.row(number / parts), number % parts * t.warp_size() + t.lane());
    let mut total = O::identity();
    if own * FAN < row.len() {
        let total_of = |first, len| branch_of::<T, O>(row, [first, len, 1], t.lane());
        total = part_total::<T, O, FAN>(own, row.len(), total_of);
    }
    // As `warp_reduce` does, but without the lanes past the row's end.
    for level in 0..t.warp_size().trailing_zeros() {
        let distance = 1 << level;
        let later = t.shuffle_down(total, distance);
        if t.lane() + distance < t.warp_size() && (own + distance) * FAN < row.len() {
            total = O::combine(total, later);
        }
    }
    if t.lane() == 0 {
        totals[number].set(total);
    }
}
