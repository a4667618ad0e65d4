//! From a kernel's syntax tree to CUDA C++ or OpenCL C. Knows no driver.

mod target;

pub(crate) use target::{Dialect, FAULT_WORDS, Source, Target, Warps};
