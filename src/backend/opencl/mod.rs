//! SYCL's model of a context and a device, on OpenCL.
//!
//! It calls cl3, the lower layer of opencl3. The upper one panics when a release fails, and makes
//! an event for every command.

mod api;
mod context;
mod device;
mod files;
mod image;
mod kernel;
mod memory;
mod properties;
mod stack;
mod stream;
mod target;

pub(crate) use api::{Kind, Object, kind};
pub(crate) use device::{OpenClDevice, discover};
pub(crate) use image::OpenClImage;
pub(crate) use memory::OpenClMemory;
pub(crate) use stream::{OpenClFence, OpenClStream};
