//! The typed side of a launch: it picks the kernel's CPU loop, and hands the rest to the runtime.

use super::Bound;
use crate::{
    acc::Acc,
    compiler::Purpose,
    error::Result,
    host,
    kernel::{BlockKernel, ElementKernel, Kernel, WorkDiv},
    runtime::{
        Command, DeviceState,
        launch::{plan_blocks, plan_elements},
    },
};

/// Whether a launch may run what rustc compiled. Asking in a `const` block keeps that from being
/// compiled for other tags.
const fn may_need_loop<K: Kernel, A: Acc>() -> bool {
    A::MAY_BE_HOST || A::MAY_BE_CHECKED && !K::IS_LIBRARY
}

/// The checker compares only users' kernels with rustc's code.
#[inline(always)]
fn needs_loop<K: Kernel>(purpose: Purpose) -> bool {
    purpose == Purpose::Host || purpose == Purpose::Checker && !K::IS_LIBRARY
}

pub(super) fn for_each<K: ElementKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    kernel: &Bound<K, A, D>,
) -> Result<Command> {
    let entry = if const { may_need_loop::<K, A>() } && needs_loop::<K>(A::purpose(device)) {
        Some(host::for_each::<K, D> as host::Entry)
    } else {
        None
    };
    plan_elements(&kernel.request(device, entry)?, kernel.over.as_ref(), None)
}

pub(super) fn launch<K: BlockKernel, A: Acc, const D: usize>(
    device: &DeviceState,
    work: WorkDiv<D>,
    kernel: &Bound<K, A, D>,
) -> Result<Command> {
    let entry = if const { may_need_loop::<K, A>() } && needs_loop::<K>(A::purpose(device)) {
        Some(host::run_blocks::<K> as host::Entry)
    } else {
        None
    };
    plan_blocks(&kernel.request(device, entry)?, work.0)
}
