//! Turning copies and fills of spans into commands.

mod boxes;
pub(super) mod foreign_copy;
mod rows;
mod staging;
mod streaming;

pub(crate) use rows::{Boxes, Repeats};

use super::{
    Access, Action, Allocation, AxisRange, Command, DeviceState, Part, QueueState, Sink, Span,
    schedule::command::Uses,
};
use crate::{
    backend::{Advice, AllocRequest, Base, MemoryKind},
    compiler::abi::{Axes, MAX_RANK, dense_strides},
    error::{Error, Result},
};
use foreign_copy::ForeignCopy;
use rows::Rows;
use smallvec::smallvec;
use std::{ops::Bound, sync::Arc};

/// Rows up to this wide, as in a halo's column, are slow for a GPU's copy engine, which takes
/// nanoseconds for each row however short.
const NARROW_ROW_BYTES: usize = 64;

/// One end of a copy or fill. The numbers are in elements.
#[derive(Clone, Copy)]
struct End {
    base: Base,
    offset: usize,
    strides: Axes,
}

impl From<&Span> for End {
    fn from(span: &Span) -> Self {
        Self {
            base: Base::Memory(span.allocation.handle()),
            offset: span.offset,
            strides: span.strides,
        }
    }
}

/// A box in the user's own memory, which the caller keeps valid until its command is over.
#[derive(Clone, Copy)]
pub(crate) struct HostBox(End);

impl HostBox {
    /// The start of an array with this extent and no gaps.
    pub fn dense(start: *mut u8, extent: Axes) -> Self {
        let base = Base::Host(start.expose_provenance());
        Self(End { base, offset: 0, strides: dense_strides(extent) })
    }
}

pub(super) fn replacing(span: &Span, element_bytes: usize) -> (Arc<Allocation>, Access) {
    (span.allocation.clone(), span.allocation.access_to_replace(span.len() * element_bytes))
}

/// A copy between the host and the device of `span`.
fn copy_action(span: &Span, element_bytes: usize, ends: [End; 2]) -> Action {
    Rows::new(span.extent, element_bytes, ends).map_or(Action::Nothing, |rows| {
        Action::Copy(rows.boxes(span.allocation.device().is_host()))
    })
}

pub(super) fn download(to: HostBox, from: &Span, element_bytes: usize) -> Command {
    let action = copy_action(from, element_bytes, [to.0, from.into()]);
    Command { memory: smallvec![(from.allocation.clone(), Access::Read)], action }
}

pub(super) fn upload(to: &Span, from: HostBox, element_bytes: usize) -> Command {
    let action = copy_action(to, element_bytes, [to.into(), from.0]);
    Command { memory: smallvec![replacing(to, element_bytes)], action }
}

/// Copies a span to the host once its writer is done.
///
/// # Safety
/// `to` has room for the span's extent, and is the caller's to write.
pub(crate) unsafe fn read(to: HostBox, from: &Span, element_bytes: usize) -> Result<()> {
    run_for_host(&from.allocation, download(to, from, element_bytes))
}

/// Copies from the host to a span once its earlier uses are done.
///
/// # Safety
/// `from` holds the span's extent, and is the caller's to read.
pub(crate) unsafe fn write(to: &Span, from: HostBox, element_bytes: usize) -> Result<()> {
    run_for_host(&to.allocation, upload(to, from, element_bytes))
}

fn run_for_host(allocation: &Allocation, Command { memory, action }: Command) -> Result<()> {
    let action = staging::speed_up(allocation, action);
    QueueState::for_transfer(allocation.device())?.submit(Command { memory, action })
}

/// Checks that regions of these extents can be copied: equal, or of two ranks and equal in count.
pub(crate) fn check_extents(to: &[usize], from: &[usize]) -> Result<()> {
    let counts = [Span::count(to, 0)?, Span::count(from, 0)?];
    if to == from || (to.len() != from.len() && counts[0] == counts[1]) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot copy extent {from:?} ({} elements) into {to:?} ({} elements); slice or reshape \
         one to match",
        counts[1], counts[0]
    )))
}

/// Copies between spans that have the same number of elements. They can overlap only if they are of
/// a device global, which no borrow keeps apart.
pub(crate) fn copy(sink: &dyn Sink, to: &Span, from: &Span, element_bytes: usize) -> Result<()> {
    let is_within_one = Arc::ptr_eq(&to.allocation, &from.allocation);
    if is_within_one && to.allocation.global_name().is_some() {
        return copy_by_detour(sink, to, from, element_bytes);
    }
    let (mut to_end, mut from_end, mut extent) = (End::from(to), End::from(from), to.extent);
    if to.extent != from.extent {
        if from.is_contiguous() {
            from_end.strides = dense_strides(extent);
        } else if to.is_contiguous() {
            extent = from.extent;
            to_end.strides = dense_strides(extent);
        } else {
            return copy_by_detour(sink, to, from, element_bytes);
        }
    }
    let memory: Uses =
        smallvec![replacing(to, element_bytes), (from.allocation.clone(), Access::Read)];
    let Some(rows) = Rows::new(extent, element_bytes, [to_end, from_end]) else {
        return sink.submit(Command { memory, action: Action::Nothing });
    };
    let ends = [&to.allocation, &from.allocation];
    let is_on_host = ends.iter().all(|end| end.device().is_host());
    let boxes = rows.boxes(is_on_host);
    // OpenCL copies a box within one buffer only between equal pitches, and may see an overlap in
    // boxes that lack some of their axes.
    let pitches = boxes.places.map(|place| (place.row_pitch, place.plane_pitch));
    if is_within_one && (pitches[0] != pitches[1] || !is_on_host && boxes.repeats.count() > 1) {
        return copy_by_detour(sink, to, from, element_bytes);
    }
    let action = plan_copy(sink.device(), ends, &rows, boxes)?;
    sink.submit(Command { memory, action })
}

/// Copies to new memory, and gives the source's poison as an error.
pub(crate) fn copy_and_wait(to: &Span, from: &Span, element_bytes: usize) -> Result<()> {
    copy(&QueueState::for_transfer(to.allocation.device())?, to, from, element_bytes)?;
    to.allocation.check_poison()
}

/// Chooses who copies: the queue's stream, a kernel on it, or the host.
fn plan_copy(
    device: &Arc<DeviceState>,
    ends: [&Arc<Allocation>; 2],
    rows: &Rows,
    boxes: Boxes,
) -> Result<Action> {
    if ends.iter().any(|end| !end.is_usable_on(device)) {
        return Ok(Action::ForeignCopy(Box::new(ForeignCopy {
            ends: ends.map(Arc::clone),
            boxes,
        })));
    }
    let suits_a_kernel = match ends.map(|end| end.kind()) {
        [MemoryKind::Device, MemoryKind::Device] => true,
        [MemoryKind::Device, MemoryKind::Host] | [MemoryKind::Host, MemoryKind::Device] => {
            rows.bytes <= NARROW_ROW_BYTES && device.backend().shares_host_memory()
        }
        _ => false,
    };
    if suits_a_kernel && !boxes.size.is_row() && device.backend().copies_boxes_slowly()
        || boxes.repeats.count() > 1 && !device.is_host()
    {
        return boxes::copy(device, rows, ends[0].align().min(ends[1].align()));
    }
    Ok(Action::Copy(boxes))
}

/// New memory with the extent of `like` and no gaps, all of which the next command writes.
pub(super) fn temporary(sink: &dyn Sink, like: &Span, element_bytes: usize) -> Result<Span> {
    let request = AllocRequest::new((like.len() * element_bytes).max(1), MemoryKind::Device);
    Ok(Span::dense(sink.allocate_temporary(request)?, like.extent))
}

/// Copies through a temporary, for what no single copy can do.
fn copy_by_detour(sink: &dyn Sink, to: &Span, from: &Span, element_bytes: usize) -> Result<()> {
    let temporary = temporary(sink, from, element_bytes)?;
    copy(sink, &temporary, from, element_bytes)?;
    copy(sink, to, &temporary, element_bytes)
}

/// Copies one box of a span to the one that starts at `corner`, which it may overlap.
pub(crate) fn copy_within(
    sink: &dyn Sink,
    span: &Span,
    from: &[AxisRange],
    corner: &[usize],
    element_bytes: usize,
) -> Result<()> {
    span.allocation.usable_on(sink.device())?;
    let from =
        Part::without_steps(span.extent, from, "`copy_within`", "slice the region with it first")?;
    let moved = corner.iter().zip(&from.extent[MAX_RANK - corner.len()..]).map(|(&start, &len)| {
        AxisRange { start, end: Bound::Excluded(start.saturating_add(len)), step: 1 }
    });
    let to = Part::new(span.extent, &moved.collect::<Vec<_>>())?;
    let overlaps =
        (0..MAX_RANK).all(|axis| to.starts[axis].abs_diff(from.starts[axis]) < to.extent[axis]);
    let copy = if overlaps { copy_by_detour } else { copy };
    copy(sink, &span.slice(&to), &span.slice(&from), element_bytes)
}

/// Sets every element of a span to `element`.
pub(crate) fn fill(sink: &dyn Sink, to: &Span, element: &[u8]) -> Result<()> {
    let device = sink.device();
    to.allocation.usable_on(device)?;
    let mut memory: Uses = smallvec![replacing(to, element.len())];
    let Some(rows) = Rows::new(to.extent, element.len(), [to.into(); 2]) else {
        return sink.submit(Command { memory, action: Action::Nothing });
    };
    let Boxes { places: [place, _], size, repeats } = rows.boxes(true);
    if repeats.count() > 1 && !device.is_host() {
        return fill_from_a_row(sink, to, rows, element);
    }
    let has_period = |period: &usize| {
        element.len().is_multiple_of(*period)
            && element[*period..] == element[..element.len() - period]
    };
    let pattern = &element[..[1, 2, 4, 8].into_iter().find(has_period).unwrap_or(element.len())];
    let align = to.allocation.align();
    let is_aligned = device.is_host() || align.trailing_zeros() >= pattern.len().trailing_zeros();
    let action = if is_aligned && device.backend().fills(size, pattern.len()) {
        Action::Fill { to: place, size, repeats, pattern: pattern.into() }
    } else {
        boxes::fill(device, place, size, align, element, &mut memory)?
    };
    sink.submit(Command { memory, action })
}

/// Fills one row and copies that to all, since a copy's kernel takes any number of axes.
fn fill_from_a_row(sink: &dyn Sink, to: &Span, mut rows: Rows, element: &[u8]) -> Result<()> {
    let request = AllocRequest::new(rows.bytes, MemoryKind::Device);
    let row = Span::dense(sink.allocate_temporary(request)?, [rows.bytes / element.len()]);
    fill(sink, &row, element)?;
    (rows.first[1].base, rows.first[1].offset) = (End::from(&row).base, 0);
    rows.axes.iter_mut().for_each(|axis| axis.pitches[1] = 0);
    let action =
        boxes::copy(sink.device(), &rows, to.allocation.align().min(row.allocation.align()))?;
    let memory = smallvec![replacing(to, element.len()), (row.allocation, Access::Read)];
    sink.submit(Command { memory, action })
}

/// Prefetches a span, or gives advice on it. Only managed memory has any use for either.
pub(crate) fn hint(
    sink: &dyn Sink,
    span: &Span,
    element_bytes: usize,
    advice: Option<Advice>,
) -> Result<()> {
    let allocation = &span.allocation;
    allocation.usable_on(sink.device())?;
    let (memory, hull) = (allocation.handle(), span.hull());
    let bytes = hull.start * element_bytes..hull.end * element_bytes;
    let action = match advice {
        _ if bytes.is_empty() || allocation.kind() != MemoryKind::Managed => Action::Nothing,
        Some(advice) => Action::Advise { memory, bytes, advice },
        None => Action::Prefetch { memory, bytes },
    };
    sink.submit(Command { memory: smallvec![(allocation.clone(), Access::Read)], action })
}
