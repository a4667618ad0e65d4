//! Reductions of many lines or segments at once. Each total has the bits that `reduce` gives for
//! its values alone.
//!
//! Along an axis, each pass cuts every line into short parts, and replaces each part by its
//! total. So the threads are as many for a few long lines as for many short ones.

mod halves;
mod passes;
mod segmented;

pub(super) use halves::FAN;
pub(super) use passes::total_columns;
pub(super) use segmented::by_segments;

use super::{
    axis::{as_view, reshaped, shape_along},
    steps::Steps,
};
use crate::{Error, op::Operator, prelude::*, runtime::Span};
use halves::LONG_FAN;
use passes::{total_rows, total_rows_in_warps};

/// Fewer columns would leave most lanes idle, so each thread takes its own from one row.
const WIDE: usize = 8;

/// `ranks` are those of `to` and `from`.
pub(super) fn along_axis<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    [to, from]: [&Span; 2],
    ranks: [usize; 2],
    axis: usize,
) -> Result<()> {
    let shape = shape_along("reduce", from.axes(ranks[1]), axis)?;
    check_extents(to.axes(ranks[0]), from.axes(ranks[1]), axis)?;
    if to.is_empty() {
        return Ok(());
    }
    let lines = match as_view(from, ranks[1], axis, shape) {
        Some(lines) => lines,
        None => reshaped(&steps.packed::<T>(from)?, &shape),
    };
    let totals = steps.stand_in::<T>(to)?;
    in_passes::<T, O, A>(steps, &totals, lines)?;
    steps.unpack::<T>(to, &totals)
}

fn check_extents(to: &[usize], from: &[usize], axis: usize) -> Result<()> {
    let (before, after) = (&from[..axis], &from[axis + 1..]);
    let (without, kept) = ([before, after].concat(), [before, &[1], after].concat());
    if to == without || to == kept {
        return Ok(());
    }
    let other = if without.is_empty() { String::new() } else { format!("{without:?} or ") };
    Err(Error::invalid(format!(
        "cannot reduce extent {from:?} along axis {axis} into {to:?}; the totals have extent \
         {other}{kept:?}"
    )))
}

fn in_passes<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    to: &Span,
    mut from: Span,
) -> Result<()> {
    let (is_gpu, warp_fan) = (steps.hardware.uses_tiles, FAN * steps.hardware.warp_size);
    loop {
        let [.., outer, len, inner] = from.extent;
        let totals = |fan: usize| match len.div_ceil(fan) {
            0 | 1 => Ok(reshaped(to, &[outer, 1, inner])),
            parts => steps.room::<T>(&[outer, parts, inner]),
        };
        let is_narrow = inner < WIDE && from.strides[4] == inner;
        from = if const { !A::IS_HOST } && is_gpu && is_narrow && inner == 1 && len >= warp_fan {
            total_rows_in_warps::<T, O, A>(steps, totals(warp_fan)?, &from)?
        } else if is_narrow {
            total_rows::<T, O, A>(steps, totals(FAN)?, &from)?
        } else if const { !A::IS_HOST } && is_gpu {
            total_columns::<T, O, A, LONG_FAN>(steps, totals(LONG_FAN)?, &from)?
        } else {
            total_columns::<T, O, A, FAN>(steps, totals(FAN)?, &from)?
        };
        if from.extent[4] == 1 {
            return Ok(());
        }
    }
}
