//! `cpu-rayon` on the user's own threads.

use crate::{
    acc::{Acc, CpuRayon},
    backend::cpu,
    dev::Device,
    error::Result,
    runtime::ContextState,
};
use rayon_core::ThreadPool;
use std::sync::Arc;

impl Device<CpuRayon> {
    /// A new device, in a context of its own, whose commands run in your own rayon pool.
    ///
    /// The thread that carries out a command takes one share of it, and offers the others to the pool
    /// as ordinary jobs. It runs those that the pool is too busy for, and never runs another job
    /// meanwhile. So the pool's own jobs may launch kernels and wait for queues.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// use std::sync::Arc;
    ///
    /// let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    /// let dev = Device::from_rayon_pool(pool.clone())?;
    /// let mut x = Buffer::zeros(&dev, 1 << 20)?;
    /// pool.install(|| Queue::blocking(&dev)?.fill(&mut x, 7))?;
    /// assert_eq!((dev.compute_units(), x.map()?[999]), (3, 7));
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if `GUANACO_VECTORS`
    /// names an instruction set that this CPU cannot use.
    pub fn from_rayon_pool(pool: Arc<ThreadPool>) -> Result<Self> {
        let context = ContextState::new(CpuRayon::NAME, vec![cpu::in_pool(pool)?]);
        Ok(Self::from_state(context.devices().remove(0)))
    }
}
