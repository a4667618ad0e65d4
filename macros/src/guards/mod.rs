//! Checks that a twin means what its original does, and that rustc can compile it.
//!
//! A macro cannot ask what a name refers to. Where an unmarked item could take the place of a
//! marked one, the host and a device would run different code, so these checks refuse the kernel.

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
