//! The host's own cores. A command runs on the thread that enqueues it.

mod device;
pub(crate) mod machine;
pub(crate) mod memory;
#[cfg(target_os = "linux")]
mod pages;
#[cfg(feature = "cpu-rayon")]
pub(crate) mod pool;
mod stream;
mod workers;

pub(crate) use device::{checked, serial};
#[cfg(feature = "cpu-rayon")]
pub(crate) use device::{in_pool, parallel};
