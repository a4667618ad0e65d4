//! Write a kernel once, in safe Rust, and run it on CPU cores, CUDA and OpenCL.
#![warn(missing_docs)]
#![allow(dead_code, unused_imports)]

mod error;

mod compiler;
mod kernel;

mod backend;

pub use error::{Error, ErrorKind, Result};
pub use kernel::Element;
