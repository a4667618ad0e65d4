//! Launches of element kernels, with or without a reduction.

use super::{
    KernelCache, LaunchRequest, RecordedLaunch, Reduce,
    arguments::{Given, Packed},
    cache::exact_arithmetic,
    grid::GPU_BLOCK_THREADS,
    part::plan_part,
};
use crate::{
    backend::launch::Work,
    compiler::{
        ElementLoop, Language, Proved, Purpose, Spacing, Specialisation, Target, Variant,
        abi::{Axes, header, pad},
        tiling::{MatrixUnit, Tiling},
        types::Parameter,
    },
    error::Result,
    runtime::{Access, Action, AxisRange, Command, Part, Span},
    stack::{USUAL_BYTES, on_stack},
};

/// The indices that the user gave a launch.
pub(crate) enum Over {
    Extent(Axes),
    Ranges(Box<[AxisRange]>),
}

pub(crate) fn plan_elements(
    request: &LaunchRequest,
    over: Option<&Over>,
    reduce: Option<Reduce>,
) -> Result<Command> {
    resolve(request, over, |request, extent, part| plan(request, extent, part, reduce))
}

/// The same for a graph, which keeps a launch that has any work to join it with others.
pub(crate) fn record_elements(
    request: &LaunchRequest,
    over: Option<&Over>,
    reduce: Option<Reduce>,
) -> Result<(Command, Option<Box<RecordedLaunch>>)> {
    let mut launch = None;
    let command = resolve(request, over, |request, extent, part| {
        launch = Some(Box::new(RecordedLaunch::new(request, extent, part, reduce.as_ref())));
        plan(request, extent, part, reduce)
    })?;
    let has_work = matches!(command.action, Action::Launch(..));
    Ok((command, launch.filter(|own| has_work && !own.extent.contains(&0))))
}

/// Finds the indices of a launch.
#[inline(always)]
fn resolve(
    request: &LaunchRequest,
    over: Option<&Over>,
    mut plan: impl FnMut(&LaunchRequest, Axes, Option<&Part>) -> Result<Command>,
) -> Result<Command> {
    let over = match over {
        Some(Over::Ranges(ranges)) => return plan_part(request, ranges, &mut plan),
        Some(Over::Extent(extent)) => Some(*extent),
        None => None,
    };
    plan(request, request.extent(over)?, None)
}

/// `extent` is checked. It is that of the `part`, in a launch over ranges.
pub(super) fn plan(
    request: &LaunchRequest,
    mut extent: Axes,
    part: Option<&Part>,
    reduce: Option<Reduce>,
) -> Result<Command> {
    let _compiling = request.device.meter.planning(request.kernel);
    let Packed { mut words, mut memory, .. } = request.pack()?;
    if let (Some(part), Some((_, ranges))) = (part, request.kernel.program.signature.numbering) {
        ranges.write(&mut words, part.starts, part.steps);
    }
    if let Some(reduce) = &reduce {
        reduce.allocation.usable_on(request.device)?;
        memory.push((reduce.allocation.clone(), Access::Write));
        words[header::RESULT] = reduce.offset as u64;
    }
    if extent.contains(&0) {
        if reduce.is_none() {
            return request.command(memory, None);
        }
        extent = pad(&[0]);
    } else if request.rank > 1
        && !request.kernel.program.usage().uses_index
        && request.kernel.program.purpose != Purpose::Checker
        && request.elements().all(|(_, span)| span.is_contiguous())
    {
        extent = pad(&[extent.iter().product()]);
    }
    header::write_axes(&mut words, extent);
    let extent = header::read_extent(&words);
    let work = match request.device.target() {
        Some(target) => Work::Native(match &reduce {
            Some(reduce) => request.reduction_grid(target, extent, words, reduce)?,
            None => request.recent_grid(target, extent, words)?,
        }),
        None => request.on_cpu(words, None, reduce.as_ref())?,
    };
    let mut command = request.command(memory, Some(work))?;
    if let Some(fault) = reduce.and_then(|own| own.reduction.combiner.fault.as_ref()) {
        command.action = Action::failure(fault);
    }
    Ok(command)
}

/// Tiles are shown as they are for an H100, which has this much for a block.
const EXAMPLE_SHARED_BYTES: usize = 227 << 10;

/// The source of the plainest form of a kernel, for people to read.
pub(crate) fn example_source(
    mut kernel: &'static KernelCache,
    language: Language,
    rank: usize,
) -> Result<String> {
    let mut plain = Specialisation::plain(Target::standard(language));
    if let Some(needs) = kernel.program.tile_needs {
        let unit =
            if language == Language::Cuda { MatrixUnit::Groups } else { MatrixUnit::Threads };
        kernel = kernel.tiled(Tiling::new(needs, unit, GPU_BLOCK_THREADS, EXAMPLE_SHARED_BYTES))?;
        (plain.block, plain.is_aligned) = (Some([1, 1, GPU_BLOCK_THREADS]), true);
        plain.target.features.tall_f64_products = true;
    }
    let spacing = Spacing { plane_axes: rank.max(3) - 2, ..Spacing::EVEN };
    let elements = ElementLoop { spacing, ..ElementLoop::plain(rank.min(3)) };
    let specialisation = Specialisation { elements, ..plain };
    let variant = Variant { proved: Proved::nothing(&kernel.program)?, specialisation };
    // Dropping IR recurses.
    on_stack(USUAL_BYTES, || Ok(variant.compile(&kernel.program, exact_arithmetic)?.0.text))?
}

impl<'a> LaunchRequest<'a> {
    /// The regions that are bound to `&T` and `&mut T`, each with its parameter's number.
    pub(super) fn elements(&self) -> impl Iterator<Item = (usize, &'a Span)> + use<'a> {
        self.pairs().filter_map(|(number, param, _, given)| match (param, given) {
            (Parameter::Element(..), Given::Region(span)) => Some((number, *span)),
            _ => None,
        })
    }

    pub(super) fn extent(&self, over: Option<Axes>) -> Result<Axes> {
        let first = self.elements().next();
        let Some(extent) = over.or(first.map(|(_, span)| span.extent)) else {
            return Err(self.invalid("it has no `&T` or `&mut T` parameter to take its extent from; add `.over(extent)` after `bind`"));
        };
        if let Some((number, span)) =
            self.elements().skip(over.is_none().into()).find(|(_, span)| span.extent != extent)
        {
            let name = |number| self.kernel.program.signature.argument_name(number);
            let source = if over.is_some() {
                "`over` gives".into()
            } else {
                format!("{} has", name(first.map_or(0, |first| first.0)))
            };
            let (own, expected) = (self.axes(&span.extent), self.axes(&extent));
            return Err(self.invalid(format!(
                "{} has extent {own:?}, but {source} {expected:?}; slice one to match",
                name(number)
            )));
        }
        if over.is_some() && Span::count(&extent, 1).is_err() {
            return Err(self.invalid(format!(
                "the number of indices in extent {:?} overflows; split the launch",
                self.axes(&extent)
            )));
        }
        Ok(extent)
    }
}
