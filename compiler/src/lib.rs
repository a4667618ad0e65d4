//! From a kernel's syntax tree to CUDA C++, OpenCL C or the host's machine code. Knows no driver.
//!
//! [`front`] makes the [`ir`] of what the macros record. [`pipeline`] lists the [`passes`] that
//! optimise it and shape it for a [`Target`], with the help of [`analysis`]. [`emit`] spells the
//! result, or [`lanes`] and [`machine`] make instructions of it. `docs/architecture.md` follows one kernel all the way.
//!
//! This crate is a part of `guanaco`, and has no stable API. It is a crate of its own so that cargo can
//! optimise it while rustc checks the library.
#![allow(rustdoc::private_intra_doc_links, reason = "these pages are for those who work on it")]

pub mod abi;
pub mod analysis;
mod combiner;
mod defect;
pub mod dense;
mod emit;
pub mod error;
mod forms;
mod front;
pub mod id_map;
pub mod image;
pub mod inputs;
pub mod ir;
pub mod join;
pub mod lanes;
pub mod machine;
pub mod message;
pub mod numbering;
mod passes;
mod pipeline;
mod planes;
mod program;
pub mod signature;
pub mod sorting;
mod source;
mod spacing;
pub mod stack;
pub mod stopwatch;
pub mod target;
pub mod tiling;
pub mod types;

pub use combiner::Combiner;
pub use forms::{Forms, LaunchShape, Proved};
pub use front::lower::HasChecks;
pub use front::{description, intrinsic, syntax};
pub use passes::shape::{ElementLoop, Routine, VECTOR_BYTES};
pub use program::{Program, Purpose, fault_text};
pub use source::{FlatBlock, Residents, Source, Specialisation, Variant};
pub use spacing::Spacing;
pub use target::{Language, Target};
#[cfg(feature = "testing")]
pub use {
    passes::shape::overflows,
    pipeline::{Form, History},
};
