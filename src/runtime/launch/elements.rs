//! Launches of element kernels, with or without a reduction.

use super::{
    Compiled, Request,
    arguments::{Given, Packed, set_extent},
    host::{HostLaunch, HostReduction},
    streaming::Streaming,
};
use crate::{
    backend::launch::Work,
    compiler::{
        Dialect, ElementLoop, Specialisation, Target, Warps, header,
        types::{Combine, Parameter, Type},
    },
    error::Result,
    runtime::{Access, Allocation, Launch, Span},
};
use std::sync::Arc;

/// How a kernel's results are combined, and where the total goes.
pub(crate) struct Reduce<'a> {
    pub combine: Combine,
    pub ty: Type,
    pub combine_bits: fn(u64, u64) -> u64,
    pub allocation: &'a Arc<Allocation>,
    /// In bytes.
    pub offset: usize,
}

/// `over` is the extent that the user gave, if any.
pub(crate) fn plan_elements(
    request: &Request,
    over: Option<[usize; 3]>,
    reduce: Option<Reduce>,
) -> Result<Launch> {
    let mut extent = request.extent(over)?;
    let Packed { mut words, mut memory, .. } = request.pack()?;
    if let Some(reduce) = &reduce {
        reduce.allocation.usable_on(request.device)?;
        memory.push((reduce.allocation.clone(), Access::Write));
        words[header::RESULT] = reduce.offset as u64;
    }
    if extent.contains(&0) {
        if reduce.is_none() {
            return Ok(Launch { memory, work: None });
        }
        extent = [1, 1, 0];
    } else if !request.kernel.program.usage.uses_index
        && !request.kernel.program.is_checked
        && request.elements().all(|(_, span)| span.is_contiguous())
    {
        extent = [1, 1, extent.iter().product()];
    }
    set_extent(&mut words, extent);
    let work = match (request.entry, request.device.target()) {
        (_, Some(target)) => {
            Work::Native(request.grid(target, extent, words, memory.len(), reduce.as_ref())?)
        }
        _ if request.kernel.program.is_checked => {
            super::checked::work(request.kernel, words, [1; 3], reduce.as_ref())
        }
        (entry, None) => {
            let reduction = reduce.map(|Reduce { combine, ty, combine_bits, .. }| HostReduction {
                identity: combine.identity(ty),
                combine_bits,
            });
            Work::Host(Box::new(HostLaunch {
                reduction,
                streaming: Streaming::of(&request.kernel.program, extent),
                ..HostLaunch::new(request.kernel, entry, words)
            }))
        }
    };
    Ok(Launch { memory, work: Some(work) })
}

/// The source of the plainest form of a kernel, for people to read.
pub(crate) fn example_source(kernel: &Compiled, dialect: Dialect, rank: usize) -> Result<String> {
    let warps = if dialect == Dialect::Cuda { Warps::Ptx } else { Warps::Single };
    let reduction =
        kernel.program.result.filter(|ty| *ty != Type::Bool).map(|ty| (Combine::Sum, ty));
    let plain = Specialisation::plain(Target { dialect, warps, is_cpu: false });
    Ok(kernel
        .source(None, Specialisation { elements: ElementLoop::plain(rank), reduction, ..plain })?
        .text)
}

impl<'a> Request<'a> {
    /// The regions that are bound to `&T` and `&mut T`, each with its argument's number.
    pub(super) fn elements(&self) -> impl Iterator<Item = (usize, &'a Span)> + use<'a> {
        self.pairs().filter_map(|(number, param, _, given)| match (param, given) {
            (Parameter::Element(..), Given::Region(span)) => Some((number, *span)),
            _ => None,
        })
    }

    fn extent(&self, over: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let first = self.elements().next();
        let Some(extent) = over.or(first.map(|(_, span)| span.extent)) else {
            return Err(self.invalid("it has no `&T` or `&mut T` parameter to take its extent from; add `.over(extent)` after `bind`"));
        };
        if let Some((number, span)) = self.elements().find(|(_, span)| span.extent != extent) {
            let source = if over.is_some() {
                "`over` gives".into()
            } else {
                format!("argument {} has", first.map_or(1, |first| first.0))
            };
            let (own, expected) = (self.axes(&span.extent), self.axes(&extent));
            return Err(self.invalid(format!("argument {number} has extent {own:?}, but {source} {expected:?}; slice one to match")));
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
