//! Finding devices.

mod context;
#[doc(hidden)]
pub(crate) mod each;
#[cfg(feature = "cpu-rayon")]
mod pool;
pub(crate) mod select;

pub use context::Context;

use crate::{
    acc::{Acc, TAGS},
    backend::{self, Tag},
    dev::Device,
    error::{Error, ErrorKind, Result},
    runtime::{ContextState, DeviceState},
};
use select::Selection;
use std::sync::{Arc, OnceLock};

/// The devices of a tag in their default contexts. The driver is asked once in a process.
fn devices_of(tag: Tag) -> Result<&'static [Arc<DeviceState>]> {
    type Found = Result<Vec<Arc<DeviceState>>>;
    static FOUND: [OnceLock<Found>; TAGS.len()] = [const { OnceLock::new() }; TAGS.len()];
    let number = TAGS.iter().position(|(known, _)| *known == tag).expect("every tag is listed");
    let name = TAGS[number].1;
    let found = FOUND[number].get_or_init(|| {
        let contexts = backend::discover(tag).map_err(|cause| {
            Error::new(ErrorKind::Unavailable, format!("{name} is not available: {cause}"))
        })?;
        Ok(contexts
            .into_iter()
            .flat_map(|members| ContextState::new(name, members).devices())
            // These devices last as long as the process, and so must their globals.
            .inspect(|device| std::mem::forget(device.globals()))
            .collect())
    });
    found.as_deref().map_err(Error::clone)
}

fn no_such_device(name: &str, index: usize, count: usize) -> Error {
    let message = format!(
        "there is no device {name}:{index}; this machine has {count}, and they are numbered from 0"
    );
    Error::new(ErrorKind::Unavailable, message)
}

/// The devices of one tag on this machine, or for [`AnyAcc`](crate::AnyAcc) those of several.
///
/// ```
/// # use guanaco::prelude::*;
/// match Platform::<Cuda>::new() {
///     Ok(cuda) => println!("{}", cuda.device(0)?.name()),
///     Err(why) => println!("{why}"),
/// }
/// # Ok::<(), guanaco::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Platform<A: Acc> {
    devices: Vec<Device<A>>,
}

impl<A: Acc> Platform<A> {
    /// Loads the tag's driver and finds its devices. It ignores `GUANACO_DEVICE`.
    ///
    /// For [`AnyAcc`](crate::AnyAcc) it finds those of every tag but
    /// [`CpuChecked`](crate::CpuChecked), in the order that [`Device::select`] prefers.
    ///
    /// # Errors
    /// [`ErrorKind::Unavailable`] if there is no device. The message says why, and what to install.
    pub fn new() -> Result<Self> {
        Ok(Self::from_states(match A::TAG {
            Some(tag) => devices_of(tag)?.to_vec(),
            None => Selection::ALL.devices(usize::MAX),
        }))
    }

    fn from_states(states: Vec<Arc<DeviceState>>) -> Self {
        Self { devices: states.into_iter().map(Device::from_state).collect() }
    }

    /// The devices, in the driver's order. There is at least one.
    pub fn devices(&self) -> &[Device<A>] {
        &self.devices
    }

    /// The device with this index.
    ///
    /// # Errors
    /// [`ErrorKind::Unavailable`] if there are not that many.
    pub fn device(&self, index: usize) -> Result<Device<A>> {
        let found = self.devices.get(index).cloned();
        found.ok_or_else(|| no_such_device(A::NAME, index, self.devices.len()))
    }
}
