//! From a kernel's syntax tree to CUDA C++ or OpenCL C. Knows no driver.
//!
//! [`twin`] collects what rustc inferred, [`lower`] evaluates the tree with symbolic values into
//! the [`ir`], [`analysis`] checks and prunes that, and [`emit`] prints it.

mod analysis;
mod cache;
mod emit;
mod fault;
pub mod image;
pub mod intrinsic;
pub(crate) mod ir;
mod lower;
mod program;
pub mod syntax;
mod target;
pub mod twin;
pub mod types;

pub(crate) use cache::CacheEntry;
pub(crate) use emit::{Specialisation, emit};
pub(crate) use program::{Program, header};
pub(crate) use target::{Dialect, FAULT_WORDS, Source, Target, Warps};
