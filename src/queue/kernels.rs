//! The typed side of a launch: it picks the kernel's CPU loop, and hands the rest to the runtime.

use super::Bound;
use crate::{
    acc::Acc,
    error::Result,
    host,
    kernel::{BlockKernel, ElementKernel, WorkDiv},
    runtime::{
        Command, DeviceState,
        launch::{plan_blocks, plan_elements},
    },
};

// The `const` blocks keep a CPU's loop from being compiled for other tags.

pub(super) fn for_each<K: ElementKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    kernel: &Bound<K, A, D>,
) -> Result<Command> {
    let entry = if const { A::IS_HOST } { Some(host::for_each::<K> as host::Entry) } else { None };
    plan_elements(&kernel.request(device, entry)?, kernel.over, None)
}

pub(super) fn launch<K: BlockKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    work: WorkDiv<D>,
    kernel: &Bound<K, A, D>,
) -> Result<Command> {
    let entry =
        if const { A::IS_HOST } { Some(host::run_blocks::<K> as host::Entry) } else { None };
    plan_blocks(&kernel.request(device, entry)?, work.0)
}
