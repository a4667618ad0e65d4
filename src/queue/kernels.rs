//! Erases the types of a launch. Everything that depends on them goes into a constant, so that a
//! program compiles only one call for each kernel and tag.

use super::ArgumentList;
use crate::{
    acc::Acc,
    compiler::Purpose,
    error::Result,
    host::{self, Entry},
    kernel::{BlockKernel, Definition, Division, Element, ElementKernel, Kernel, op::Operator},
    runtime::{
        DeviceState, Sink,
        launch::{KernelCache, LaunchRequest, plan_blocks},
    },
};

/// A kernel for launches of one rank on one tag. It has only the loops that this tag may run, and
/// rustc compiles no others.
pub(super) struct Untyped {
    definition: &'static Definition,
    rank: usize,
    for_host: Option<Entry>,
    /// What the checker compares its own results with.
    for_checker: Option<Entry>,
}

impl Untyped {
    pub const fn without_loops<K: Kernel, const D: usize>() -> Self {
        Self { definition: Definition::of::<K>(), rank: D, for_host: None, for_checker: None }
    }

    const fn new<K: Kernel, A: Acc, const D: usize>(for_host: Entry, for_checker: Entry) -> Self {
        Self {
            for_host: if A::MAY_BE_HOST { Some(for_host) } else { None },
            for_checker: if A::MAY_BE_CHECKED && !K::IS_LIBRARY { Some(for_checker) } else { None },
            ..Self::without_loops::<K, D>()
        }
    }

    pub const fn elements<K: ElementKernel, A: Acc, const D: usize>() -> Self {
        Self::new::<K, A, D>(host::for_each::<K, D>, host::for_each::<K, D>)
    }

    pub const fn blocks<K: BlockKernel, A: Acc, const D: usize>() -> Self {
        Self::new::<K, A, D>(host::run_blocks::<K>, host::run_blocks::<K>)
    }

    pub const fn reduction<K, T, O, A: Acc, const D: usize>() -> Self
    where
        K: ElementKernel<Output = T>,
        T: Element,
        O: Operator<T>,
    {
        Self::new::<K, A, D>(host::reduce::<K, T, O, D>, host::each_result::<K, D>)
    }

    #[inline]
    pub fn request<'r>(
        &self,
        device: &'r DeviceState,
        arguments: &'r ArgumentList,
    ) -> Result<LaunchRequest<'r>> {
        if let Some([first, other]) = arguments.ragged {
            return Err(super::ragged(&[first.len()], &[other.len()]));
        }
        let purpose = device.purpose();
        Ok(LaunchRequest {
            device,
            kernel: KernelCache::knowing(self.definition, purpose, arguments.known)?,
            arguments: &arguments.flat,
            rank: self.rank,
            entry: match purpose {
                Purpose::Host => self.for_host,
                Purpose::Checker => self.for_checker,
                Purpose::Device => None,
            },
        })
    }

    pub fn for_each(&self, sink: &dyn Sink, arguments: &ArgumentList) -> Result<()> {
        sink.submit_elements(
            &self.request(sink.device(), arguments)?,
            arguments.over.as_ref(),
            None,
        )
    }

    pub fn launch(&self, sink: &dyn Sink, work: Division, arguments: &ArgumentList) -> Result<()> {
        sink.submit(plan_blocks(&self.request(sink.device(), arguments)?, work)?)
    }
}
