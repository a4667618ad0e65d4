//! From a kernel's syntax tree to CUDA C++, OpenCL C or the host's machine code. Knows no driver.
//!
//! [`front`] makes the [`ir`] of what the macros record. [`pipeline`] lists the [`passes`] that
//! optimise it and shape it for a [`Target`], with the help of [`analysis`]. [`emit`] spells the
//! result, or [`lanes`] and [`machine`] make instructions of it. `docs/architecture.md` follows one kernel all the way.

pub(crate) mod abi;
pub(crate) mod analysis;
mod combiner;
mod defect;
pub(crate) mod dense;
mod emit;
mod forms;
mod front;
pub(crate) mod id_map;
pub mod image;
pub mod inputs;
pub(crate) mod ir;
pub(crate) mod join;
pub(crate) mod lanes;
pub(crate) mod machine;
pub(crate) mod message;
pub(crate) mod numbering;
mod passes;
mod pipeline;
mod planes;
mod program;
pub(crate) mod signature;
pub(crate) mod sorting;
mod source;
mod spacing;
pub(crate) mod stopwatch;
pub(crate) mod target;
#[cfg(test)]
mod tests;
pub mod tiling;
pub mod types;

pub(crate) use combiner::Combiner;
pub(crate) use forms::{Forms, LaunchShape, Proved};
pub(crate) use front::lower::HasChecks;
pub use front::{intrinsic, syntax, twin};
pub(crate) use passes::shape::{ElementLoop, Routine, VECTOR_BYTES};
#[cfg(feature = "testing")]
pub(crate) use pipeline::History;
pub(crate) use program::{Program, Purpose, fault_text};
pub(crate) use source::{FlatBlock, Source, Specialisation, Variant};
pub(crate) use spacing::Spacing;
pub(crate) use target::{Language, Target};
