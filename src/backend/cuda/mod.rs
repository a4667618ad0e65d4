//! NVIDIA GPUs, through the CUDA driver API and NVRTC.

mod api;
mod context;
mod copy;
mod device;
mod graph;
mod image;
mod kernel;
mod memory;
mod nvrtc;
mod pages;
mod status;
mod stream;
mod table;

pub(crate) use device::{CudaDevice, discover};
#[cfg(test)]
pub(crate) use nvrtc::compile_offline;
pub(crate) use stream::{CudaFence, CudaStream};
