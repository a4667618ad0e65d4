//! The features `glam` and `ndarray`, on every tag.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod arrays;
mod vectors;
