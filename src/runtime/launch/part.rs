//! A launch over ranges of indices. It is one over the same slice of each `&T` and `&mut T`, by a
//! kernel that is lowered to work out its `Idx` from the ranges.

use super::{Argument, Given, LaunchRequest};
use crate::{
    compiler::{
        abi::{Axes, MAX_RANK, pad},
        numbering::Numbering,
        types::Parameter,
    },
    error::Result,
    runtime::{AxisRange, Command, Part},
};
use std::ops::Bound;

/// Takes what [`plan`](super::elements::plan) does, but for the reduction.
type Planner<'a> = dyn FnMut(&LaunchRequest, Axes, Option<&Part>) -> Result<Command> + 'a;

#[inline(never)]
pub(super) fn plan_part(
    request: &LaunchRequest,
    ranges: &[AxisRange],
    plan: &mut Planner,
) -> Result<Command> {
    let whole = if request.elements().next().is_some() {
        request.extent(None)?
    } else if let Some(axis) = ranges.iter().position(|range| range.end == Bound::Unbounded) {
        return Err(request.invalid(format!(
            "the range on axis {axis} has no end, and there is no `&T` or `&mut T` parameter to take one from; write it out"
        )));
    } else {
        pad(&[usize::MAX; MAX_RANK][..request.rank])
    };
    let part = Part::new(whole, ranges).map_err(|why| request.invalid(why))?;
    let slices = Vec::from_iter(request.elements().map(|(_, span)| span.slice(&part)));
    let (mut slices, mut arguments) = (slices.iter(), Vec::new());
    for (_, param, _, given) in request.pairs() {
        let slice = matches!(param, Parameter::Element(..)).then(|| slices.next()).flatten();
        arguments.push(Argument(slice.map_or_else(|| given.clone(), Given::Region)));
    }
    let kernel = request.kernel.numbered(Numbering::of(part.starts, part.steps))?;
    let request = LaunchRequest { kernel, arguments: &arguments, ..*request };
    plan(&request, request.extent(Some(part.extent))?, Some(&part))
}
