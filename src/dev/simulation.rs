//! Devices that run each launch after every pass of the compiler. They are for guanaco's own tests.

use super::Device;
use crate::{
    acc::{Acc, SyclGpu},
    backend::simulated::{Model, Simulated},
    runtime::ContextState,
};
use std::{collections::BTreeSet, sync::Arc};

pub use crate::checker::audit::Change;

/// Two kinds of GPU and a CPU, all new. A launch on one fails with the name of the first pass that
/// changes its values or faults, or that breaks a promise of the IR.
pub fn devices() -> [Device<SyclGpu>; 3] {
    Model::ALL.map(|model| device(Simulated::new(model)))
}

pub(crate) fn device(backend: Simulated) -> Device<SyclGpu> {
    Device::from_state(
        ContextState::new(SyclGpu::NAME, vec![Arc::new(backend)]).devices().remove(0),
    )
}

/// What the passes have done to the kernels that these devices have run.
pub fn changes(devices: &[Device<SyclGpu>]) -> BTreeSet<Change> {
    let simulated = devices.iter().filter_map(|dev| Simulated::behind(dev.state().backend()));
    simulated.flat_map(|backend| backend.changes.lock().clone()).collect()
}
