//! Precautions against a twin that means something else than its original, or that rustc cannot build.

pub mod fragments;
pub mod hiding;
pub mod inherent;
pub mod nesting;
pub mod origins;
mod outline;
pub mod source;
pub mod surroundings;
pub mod survey;
pub mod unmarked;
