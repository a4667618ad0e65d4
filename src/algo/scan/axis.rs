//! A scan along an axis. Rows are [segments](super::segmented) of one length. Columns are cut into
//! runs, whose totals are scanned in the same way, and then each run is scanned after its carry.

use super::{run::Run, segmented::by_segments};
use crate::{
    Error,
    algo::{
        axis::{reshaped, shape_along},
        reduce::{FAN, total_columns},
        segments::lines,
        steps::Steps,
    },
    op::Operator,
    prelude::*,
    runtime::Span,
};

pub(in crate::algo) fn along_axis<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    [to, from]: [&Span; 2],
    rank: usize,
    axis: usize,
    is_inclusive: bool,
) -> Result<()> {
    let shape @ [_, len, inner] = shape_along("scan", from.axes(rank), axis)?;
    if to.extent != from.extent {
        let (from, to) = (from.axes(rank), to.axes(rank));
        return Err(Error::invalid(format!(
            "cannot scan extent {from:?} into {to:?}; slice one to match"
        )));
    }
    if to.is_empty() {
        return Ok(());
    }
    let (mut totals, values) = (steps.stand_in::<T>(to)?, steps.packed::<T>(from)?);
    if inner == 1 {
        let (totals, values) = (Region::from_span_mut(&mut totals), Region::from_span(&values));
        by_segments::<T, O, _, A>(steps, totals, values, lines(len), is_inclusive)?;
    } else {
        let [mut totals, values] = [&totals, &values].map(|span| reshaped(span, &shape));
        down_columns::<T, O, A>(steps, &mut totals, &values, is_inclusive)?;
    }
    steps.unpack::<T>(to, &totals)
}

fn down_columns<T: Element, O: Operator<T>, A: Acc>(
    steps: &Steps<A>,
    to: &mut Span,
    from: &Span,
    is_inclusive: bool,
) -> Result<()> {
    let [.., outer, len, inner] = from.extent;
    let (runs, mut carries) = ([outer, len.div_ceil(FAN), inner], None);
    if len > FAN {
        let totals = total_columns::<T, O, A, FAN>(steps, steps.room::<T>(&runs)?, from)?;
        down_columns::<T, O, A>(steps, carries.insert(steps.room::<T>(&runs)?), &totals, false)?;
    }
    let (to, from) = (Region::from_span_mut(to), Region::from_span(from));
    let carries = carries.as_ref().map(Region::from_span);
    steps.for_each(scan_columns::<T, O>::bind(to, from, carries, is_inclusive).over(runs))
}

#[kernel(library)]
fn scan_columns<T: Element, O: Operator<T>>(
    Idx([outer, run, inner]): Idx<3>,
    to: Cells<T, 3>,
    from: View<T, 3>,
    carry: Option<&T>,
    is_inclusive: bool,
) {
    let (first, carry) = (run * FAN, carry.copied().unwrap_or(O::identity()));
    Run { first, len: FAN, line_len: from.extent()[1], heads: 0, carry }.scan::<O>(
        is_inclusive,
        |at| from[[outer, first + at, inner]],
        |at, total| to[[outer, first + at, inner]].set(total),
    );
}
