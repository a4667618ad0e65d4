//! Devices, and what can be asked of them.

mod profiler;
mod query;
#[cfg(feature = "testing")]
pub mod simulation;

pub use profiler::Profiler;
pub use query::{DeviceInfo, FreeMemory, Reset};

use crate::{
    acc::{Acc, AnyAcc, conversions},
    error::Result,
    runtime::{DeviceState, Globals},
};
use std::{
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    sync::Arc,
};

/// A CPU, a GPU or an accelerator, in one [`Context`](crate::Context). The tag `A` names its back end.
///
/// Get one from [`Device::select`], a [`Platform`](crate::Platform) or
/// [`for_each_device!`](crate::for_each_device). Handles are cheap to clone, and equal when they are
/// the same device. [`DeviceInfo`] has the properties.
///
/// ```
/// # use guanaco::prelude::*;
/// let best = Device::select("")?;
/// println!("{} has {} compute units", best.name(), best.compute_units());
///
/// let serial: Device<CpuSerial> = Platform::new()?.device(0)?;
/// assert!(serial.has(Aspect::Fp64));
/// # Ok::<(), guanaco::Error>(())
/// ```
#[derive(Clone)]
pub struct Device<A> {
    state: Arc<DeviceState>,
    _globals: Arc<Globals>,
    tag: PhantomData<A>,
}

impl<A: Acc> Device<A> {
    pub(crate) fn from_state(state: Arc<DeviceState>) -> Self {
        Self { _globals: state.globals(), state, tag: PhantomData }
    }

    pub(crate) fn state(&self) -> &Arc<DeviceState> {
        &self.state
    }

    /// Whether [`downcast`](Self::downcast) to `B` succeeds, for the device and for its queues and
    /// buffers.
    pub fn is<B: Acc>(&self) -> bool {
        B::NAME == self.state.tag() || B::NAME == AnyAcc::NAME
    }

    conversions! {
        ///
        /// ```
        /// # use guanaco::prelude::*;
        /// let typed = Platform::<CpuSerial>::new()?.device(0)?;
        /// let any = typed.clone().into_any();
        /// assert!(any.is::<CpuSerial>() && any.clone().downcast::<Cuda>().is_err());
        /// assert_eq!(any.downcast::<CpuSerial>()?, typed);
        /// # Ok::<(), guanaco::Error>(())
        /// ```
        "a device", Device<AnyAcc>, Device<B>, |own| own.state.tag(),
        Device { state: own.state, _globals: own._globals, tag: PhantomData }
    }

    /// Waits for everything submitted so far to any queue of the device, dropped ones included.
    ///
    /// # Errors
    /// What [`Queue::wait`](crate::Queue::wait) would give for the first queue that has a failure.
    pub fn wait(&self) -> Result<()> {
        self.state.wait()
    }

    /// Gives back the memory of dropped buffers, also what pools keep for reuse.
    ///
    /// It waits for the work that the device already has, but not for host tasks. Allocation does
    /// this by itself before it reports that no memory is left.
    pub fn release_unused_memory(&self) -> Result<()> {
        self.state.reclaim()
    }
}

impl<A> PartialEq for Device<A> {
    fn eq(&self, other: &Self) -> bool {
        self.state.id() == other.state.id()
    }
}

impl<A> Eq for Device<A> {}

impl<A> Hash for Device<A> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state.id().hash(hasher);
    }
}

impl<A: Acc> fmt::Debug for Device<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Device");
        fields.field("tag", &self.tag()).field("name", &self.name()).field("id", &self.state.id());
        fields.finish()
    }
}
