//! Launches on every tag: element kernels, reductions, faults, and all that block kernels offer.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod atomics;
mod barriers;
mod closures;
mod compiled_for;
mod components;
mod constant_arguments;
mod dump;
mod elements;
mod faults;
mod generated_code;
mod groups;
mod lanes;
mod loops;
mod narrow_blocks;
mod overflow;
mod parts;
mod random;
mod ranks;
mod reductions;
mod shared;
mod sixteen_bits;
mod soa;
mod spelling;
mod stencils;
mod values;
mod waits;
mod warps;
mod windows;
mod work_division;
