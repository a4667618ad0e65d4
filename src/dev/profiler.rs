//! Watching what a device spends its time on.

use super::Device;
use crate::{
    acc::Acc,
    error::Result,
    runtime::{
        DeviceState,
        profile::{Profile, Reading},
    },
};
use std::{fmt, sync::Arc};

/// Times every kernel and transfer of a device, on all its queues, until it is dropped.
///
/// `GUANACO_PROFILE=1` does the same for a whole program, with no change to it.
///
/// ```
/// use guanaco::{Profiler, prelude::*};
///
/// let dev = Device::select("")?;
/// let (queue, mut x) = (Queue::non_blocking(&dev)?, Buffer::zeros(&dev, 1000)?);
/// let profiler = Profiler::start(&dev)?;
/// queue.fill(&mut x, 1.0_f32)?;
/// let profile = profiler.profile()?;
/// assert_eq!(profile.row("[fill]").map(|row| row.bytes()), Some(4000));
/// println!("{profile}");
/// # Ok::<(), guanaco::Error>(())
/// ```
#[must_use = "it stops when it is dropped"]
pub struct Profiler {
    device: Arc<DeviceState>,
    start: Reading,
}

impl Profiler {
    /// Waits for the commands submitted to the device so far, and starts timing after them. Several
    /// profilers may watch one device.
    ///
    /// # Errors
    /// Those of [`Device::wait`], but a command's own failure is left for its queue to report.
    pub fn start<A: Acc>(device: &Device<A>) -> Result<Self> {
        let device = device.state().clone();
        device.wait_for_queues()?;
        device.meter.watch();
        Ok(Self { start: device.meter.read(), device })
    }

    /// Waits for the commands submitted to the device so far, and returns the profile of all its
    /// work since the profiler started.
    ///
    /// # Errors
    /// As [`Profiler::start`].
    pub fn profile(&self) -> Result<Profile> {
        self.device.wait_for_queues()?;
        Ok(self.device.meter.profile(&self.start))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.device.meter.unwatch();
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("tag", &self.device.tag()).finish_non_exhaustive()
    }
}
