//! From a kernel and its arguments to a launch: validation, the same on every tag, then a plan for
//! the CPU's workers or for a grid.

mod arguments;
mod blocks;
mod builds;
mod cache;
mod checked;
mod cpu;
mod dump;
mod elements;
mod fixed;
mod grid;
mod messages;
mod part;
mod proofs;
mod recent;
mod recorded;
mod reduce;
mod tiles;
mod tiling;

pub(crate) use arguments::{Argument, Given};
pub(crate) use blocks::{block_limits, plan_blocks};
pub(crate) use cache::KernelCache;
#[cfg(test)]
pub(crate) use cache::exact_arithmetic;
pub(crate) use elements::{Over, example_source, plan_elements, record_elements};
pub(crate) use recorded::{Kept, RecordedLaunch, plan_joined};
pub(crate) use reduce::Reduce;

use super::DeviceState;
use crate::host::Entry;

/// A kernel with its arguments, for one device.
pub(crate) struct LaunchRequest<'a> {
    pub device: &'a DeviceState,
    pub kernel: &'static KernelCache,
    pub arguments: &'a [Argument<'a>],
    pub rank: usize,
    /// The kernel's loop as rustc compiled it. Only CPU tags have it, and not for a joined kernel.
    pub entry: Option<Entry>,
}
