//! A sort of each segment or line.
//!
//! Long segments share the passes of [the radix sort](super). A short one has too few keys to pay for a
//! table of digits, and is [merged](super::merge).

use super::{
    PairsMut, by_radix,
    chunk::Chunk,
    key::{DIGITS, SortKey},
    merge::{SHORT, sort_short},
};
use crate::{
    Error,
    algo::{
        axis::{Shape, reshaped, shape_along},
        segments::{Segments, SegmentsArgs, lines},
        steps::Steps,
    },
    prelude::*,
    runtime::Span,
};

/// `values` has the extent of `keys`, unless its elements have no size.
pub(in crate::algo) fn along_axis<K: SortKey, V: Element, A: Acc>(
    steps: &Steps<A>,
    [keys, values]: [&Span; 2],
    rank: usize,
    axis: usize,
) -> Result<()> {
    let shape @ [outer, len, inner] = shape_along("sort", keys.axes(rank), axis)?;
    if keys.is_empty() || len == 1 {
        return Ok(());
    }
    let packed = [steps.packed::<K>(keys)?, steps.packed::<V>(values)?];
    let [mut key_rows, mut value_rows] = packed.clone();
    let transpose_both = |to: [&Span; 2], from: [&Span; 2], shape| {
        transpose::<K, A>(steps, to[0], from[0], shape)?;
        if const { size_of::<V>() > 0 } {
            transpose::<V, A>(steps, to[1], from[1], shape)?;
        }
        Ok(())
    };
    if inner > 1 {
        (key_rows, value_rows) =
            (steps.room::<K>(&[keys.len()])?, steps.room::<V>(&[values.len()])?);
        transpose_both([&key_rows, &value_rows], packed.each_ref(), shape)?;
    }
    let rows = (Region::from_span_mut(&mut key_rows), Region::from_span_mut(&mut value_rows));
    by_segments::<K, V, _, A>(steps, rows, lines(len))?;
    if inner > 1 {
        transpose_both(packed.each_ref(), [&key_rows, &value_rows], [outer, inner, len])?;
    }
    steps.unpack::<K>(keys, &packed[0])?;
    steps.unpack::<V>(values, &packed[1])
}

pub(in crate::algo) fn check_extents(keys: &[usize], values: &[usize]) -> Result<()> {
    if keys == values {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot sort keys of extent {keys:?} with values of {values:?}; slice one to match"
    )))
}

/// Trades the last two axes of `from`, which has this shape.
fn transpose<T: Element, A: Acc>(
    steps: &Steps<A>,
    to: &Span,
    from: &Span,
    shape @ [outer, len, inner]: Shape,
) -> Result<()> {
    let (mut to, from) = (reshaped(to, &[outer, inner, len]), reshaped(from, &shape));
    steps.for_each(transposed::<T>::bind(Region::from_span_mut(&mut to), Region::from_span(&from)))
}

#[kernel(library)]
fn transposed<T: Element>(Idx([z, y, x]): Idx<3>, to: &mut T, from: View<T, 3>) {
    *to = from[[z, x, y]];
}

pub(in crate::algo) fn by_segments<K: SortKey, V: Element, I: Integer, A: Acc>(
    steps: &Steps<A>,
    (keys, values): PairsMut<K, V, A>,
    segments: SegmentsArgs<I, A>,
) -> Result<()> {
    let len = keys.len();
    let (mut other_keys, mut other_values) = (steps.scratch(len)?, steps.scratch(values.len())?);
    let (has_offsets, has_long) = (segments.offsets.is_some(), segments.longest > SHORT);
    if steps.is_host() && has_offsets && has_long {
        // Some keys are never written, but rustc's code gets all as a slice, so all must be valid.
        steps.blank(&mut other_keys)?;
        steps.blank(&mut other_values)?;
    }
    if has_offsets || !has_long {
        sort_short(steps, (keys, values), (&mut other_keys, &mut other_values), segments)?;
    }
    if !has_long {
        return Ok(());
    }
    by_radix(steps, (keys, values), (&mut other_keys, &mut other_values), &|chunk_len| {
        let mut chunks = steps.scratch(len.div_ceil(SHORT))?;
        steps.for_each(list_chunks::<I>::bind(&mut chunks, segments, chunk_len.div_ceil(SHORT)))?;
        Ok(Some(chunks))
    })
}

/// There is a chunk for each multiple of [`SHORT`], and it belongs to the segment of the key there.
/// So each long segment has some. Where chunks are to be longer, only one in `spacing` gets keys.
#[kernel(library)]
fn list_chunks<I: Integer>(
    Idx([number]): Idx,
    chunk: &mut Chunk,
    segments: Segments<I>,
    spacing: usize,
) {
    let (mut bounds, mut numbers) = ([0, 0], [number, number + 1]);
    let [start, end] = segments.around(number * SHORT);
    if end - start > SHORT {
        (bounds, numbers) = ([start, end], [start.div_ceil(SHORT), end.div_ceil(SHORT)]);
    }
    let (column, columns) = (number - numbers[0], numbers[1] - numbers[0]);
    let start_of = |column: usize| match column < columns {
        true => bounds[1].min(bounds[0] + column.next_multiple_of(spacing) * SHORT),
        false => bounds[1],
    };
    let (start, end, table_start) = (start_of(column), start_of(column + 1), numbers[0] * DIGITS);
    *chunk =
        Chunk { start, len: end - start, segment_start: bounds[0], table_start, column, columns };
}
