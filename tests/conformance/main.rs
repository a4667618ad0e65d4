//! What every tag must do, written once.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod any;
mod buffers;
mod cache;
#[cfg(feature = "sycl")]
mod clinfo;
mod copies;
mod devices;
mod driver_faults;
mod exit;
#[cfg(all(feature = "cuda", target_os = "linux", target_arch = "x86_64"))]
mod fake_cuda;
#[cfg(all(target_os = "linux", feature = "sycl"))]
mod fake_opencl;
mod features;
#[cfg(target_os = "linux")]
mod footprint;
mod fusion;
mod futures;
mod globals;
mod graphs;
mod host_memory;
mod images;
mod kernels;
#[cfg(target_os = "linux")]
mod limits;
mod model;
#[cfg(feature = "cuda")]
mod native_cuda;
#[cfg(feature = "sycl")]
mod native_opencl;
mod poison;
mod process;
mod profile;
mod queues;
#[cfg(feature = "cpu-rayon")]
mod rayon_pool;
mod special_copies;
mod stress;
mod throttle;
mod traces;
mod virtual_memory;
