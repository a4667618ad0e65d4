//! Groups of devices.

use crate::{
    acc::{Acc, AnyAcc, conversions},
    backend::MemoryKind,
    dev::Device,
    error::{Error, Result},
    runtime::ContextState,
};
use std::sync::Arc;

/// A group of devices, each of which can use the host and managed buffers of the others.
///
/// A [`Platform`](crate::Platform)'s devices are in default contexts, which is all that most
/// programs need. The same hardware in another context is another [`Device`], with queues and
/// buffers of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context<A: Acc> {
    devices: Vec<Device<A>>,
}

impl<A: Acc> Context<A> {
    /// A new context over the hardware of `devices`.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if there are none, or if they
    /// belong to different tags or OpenCL platforms.
    pub fn new(devices: &[Device<A>]) -> Result<Self> {
        let states: Vec<_> = devices.iter().map(|device| &**device.state()).collect();
        Ok(Self::from_state(&ContextState::over(&states)?))
    }

    pub(crate) fn from_state(state: &Arc<ContextState>) -> Self {
        Self { devices: state.devices().into_iter().map(Device::from_state).collect() }
    }

    /// The devices of this context. There is at least one.
    pub fn devices(&self) -> &[Device<A>] {
        &self.devices
    }

    conversions! {
        "a context", Context<AnyAcc>, Context<B>, |own| own.devices[0].state().tag(),
        Context::from_state(own.devices[0].state().context())
    }

    /// Fails unless `device` is one of [`Context::devices`].
    pub(crate) fn check_member(&self, device: &Device<A>) -> Result<()> {
        if self.devices.contains(device) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{} (id {}) is not among the {} devices of this context; take one from \
             `Context::devices`",
            device.state(),
            device.state().id(),
            self.devices.len()
        )))
    }

    /// The kind of the buffer of this context that holds `address`, if there is one.
    ///
    /// See [`Region::address`](crate::Region::address).
    pub fn kind_at(&self, address: usize) -> Option<MemoryKind> {
        self.devices[0].state().context().kind_at(address)
    }
}

impl<A: Acc> Device<A> {
    /// The context that this device is in.
    pub fn context(&self) -> Context<A> {
        Context::from_state(self.state().context())
    }
}
