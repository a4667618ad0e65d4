//! A launch of an element kernel that a graph has kept, with all that it takes to plan it again as a
//! part of a larger one.

use super::{Argument, Given, KernelCache, LaunchRequest, Reduce, elements::plan};
use crate::{
    compiler::{
        LaunchShape,
        abi::{Axes, RangeWords, header},
        join::{Member, join},
        types::{Layout, Parameter, Type},
    },
    error::Result,
    host::Reduction,
    runtime::{Allocation, Command, DeviceState, Part, Span},
};
use smallvec::SmallVec;
use std::sync::Arc;

pub(crate) struct RecordedLaunch {
    pub kernel: &'static KernelCache,
    pub extent: Axes,
    rank: usize,
    /// In the order of [`Member::params`].
    pub arguments: Vec<(Parameter, Kept)>,
    pub total: Option<Total>,
}

/// An element kernel's argument.
#[derive(Clone)]
pub(crate) enum Kept {
    Region(Span),
    Value(SmallVec<[u8; 32]>),
}

/// A [`Reduce`] that holds its allocation.
pub(crate) struct Total {
    operator: &'static KernelCache,
    reduction: Reduction,
    pub allocation: Arc<Allocation>,
    pub offset: usize,
}

impl Total {
    pub fn bytes(&self) -> usize {
        self.reduction.combiner.identity.len()
    }
}

impl RecordedLaunch {
    /// It takes what [`plan`] does.
    pub(super) fn new(
        request: &LaunchRequest,
        extent: Axes,
        part: Option<&Part>,
        reduce: Option<&Reduce>,
    ) -> Self {
        let mut arguments = Vec::new();
        for (_, param, _, given) in request.pairs() {
            let kept = match given {
                Given::Region(span) => Kept::Region(Span::clone(span)),
                Given::Value(bytes) => Kept::Value(bytes.clone()),
                Given::Extent(_) => unreachable!("only a block kernel has shared memory"),
            };
            arguments.push((param.clone(), kept));
        }
        if let Some(part) = part.filter(|_| request.kernel.program.signature.numbering.is_some()) {
            let mut words = [0; RangeWords::LEN];
            RangeWords { first: 0 }.write(&mut words, part.starts, part.steps);
            let layout = Layout::array(Layout::scalar(Type::U64), words.len());
            let bytes = words.map(u64::to_le_bytes);
            arguments.push((Parameter::Value(layout), Kept::Value(bytes.as_flattened().into())));
        }
        let total = reduce.map(|&Reduce { operator, reduction, allocation, offset }| Total {
            operator,
            reduction,
            allocation: allocation.clone(),
            offset,
        });
        Self { kernel: request.kernel, extent, rank: request.rank, arguments, total }
    }

    /// Whether it might fault with the `words` that it was planned with. Even a small launch gets a proof here.
    pub fn may_fault(&self, words: &[u64]) -> Result<bool> {
        let program = &*self.kernel.program;
        if self.total.as_ref().is_some_and(|own| own.operator.program.usage().can_fault) {
            return Ok(true);
        }
        if !program.usage().can_fault {
            return Ok(false);
        }
        let extent = header::read_extent(words);
        let has_cheap_edges = [true; 3];
        let launch = LaunchShape { has_cheap_edges, ..LaunchShape::new(words, extent) };
        let proved = self.kernel.proofs.choose(program, true, launch)?;
        Ok(proved.inner.usage.can_fault || proved.edge.usage.can_fault)
    }
}

/// Plans launches of one extent as a single one with these `arguments`. Each comes with the numbers of
/// its own among those. Only the last may be a reduction, and only the `culprit` may fault.
pub(crate) fn plan_joined(
    device: &DeviceState,
    launches: &[(&RecordedLaunch, &[u16])],
    arguments: &[(Parameter, Kept)],
    streams: &[u16],
    culprit: usize,
) -> Result<Command> {
    let (mut recipe, mut kernels, mut members) = (vec![culprit], Vec::new(), Vec::new());
    recipe.push(streams.len());
    streams.iter().for_each(|&param| recipe.push(param.into()));
    for &(launch, params) in launches {
        recipe.push(std::ptr::from_ref(launch.kernel).addr());
        params.iter().for_each(|&param| recipe.push(param.into()));
        kernels.push(launch.kernel);
        members.push(Member { program: &launch.kernel.program, params });
    }
    let (mut params, mut given) = (Vec::new(), Vec::new());
    for (param, kept) in arguments {
        params.push(param.clone());
        given.push(Argument(match kept {
            Kept::Region(span) => Given::Region(span),
            Kept::Value(bytes) => Given::Value(bytes.clone()),
        }));
    }
    let kernel = KernelCache::joined(recipe, &kernels, &|name| {
        join(name, &members, &params, streams, culprit)
    })?;
    let (last, _) = launches[launches.len() - 1];
    let reduce =
        last.total.as_ref().map(|&Total { operator, reduction, ref allocation, offset }| Reduce {
            operator,
            reduction,
            allocation,
            offset,
        });
    let rank = launches.iter().fold(1, |rank, own| own.0.rank.max(rank));
    let request = LaunchRequest { device, kernel, arguments: &given, rank, entry: None };
    plan(&request, last.extent, None, reduce)
}
