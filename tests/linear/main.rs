//! Matrix products and Fourier transforms against plain references of higher precision, on every tag.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod fft;
mod matmul;
mod matrices;
mod sparse;
mod tiles;
