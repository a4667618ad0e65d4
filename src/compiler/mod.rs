//! From a kernel's syntax tree to CUDA C++ or OpenCL C. Knows no driver.

mod cache;
mod target;

pub(crate) use cache::CacheEntry;
pub(crate) use target::{Dialect, FAULT_WORDS, Source, Target, Warps};
