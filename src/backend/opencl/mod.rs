//! SYCL's model of a context and a device, on OpenCL.

mod api;
mod context;
mod device;
mod files;
#[cfg(feature = "testing")]
pub(crate) mod foreign;
mod image;
mod kernel;
mod memory;
mod properties;
mod requirements;
mod stack;
mod stream;
mod sub_groups;
mod tables;
mod target;

pub(crate) use api::{Owned, Shared};
pub(crate) use device::{OpenClDevice, discover};
pub(crate) use image::OpenClImage;
pub(crate) use memory::OpenClMemory;
pub(crate) use stream::{OpenClFence, OpenClStream};
