//! Compares each device with rustc's own functions, on what the build script generates.
//!
//! `GUANACO_FUZZ_SEED` is the first seed. `GUANACO_FUZZ_PROGRAMS`, `GUANACO_FUZZ_KERNELS` and
//! `GUANACO_FUZZ_PHASES` say how many there are for [`programs`], [`launches`] and [`phases`].
//! The launches get a third as many kernels again of rank 4 to 6.
//! `GUANACO_FUZZ_OPERATIONS` is the least size of a program. All five are read by the build.
//! So is `GUANACO_FUZZ_LANES_ONLY=1`, which leaves out the tests of all tags but `cpu-rayon`.
//! `GUANACO_FUZZ_POSITIONS` gives each kernel a launch of that size too, and is read by the test.
//!
//! The tests `agree_after_every_pass` need no driver, and name the pass that makes a difference.

#![cfg_attr(lanes_only, allow(dead_code, unused_imports, reason = "most tests are left out"))]

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../../../tests/support/mod.rs"]
mod support;

#[cfg(lanes_only)]
macro_rules! conformance {
    (fn $name:ident $($rest:tt)*) => {
        fn $name $($rest)*

        mod $name {
            #[test]
            fn cpu_rayon() {
                crate::support::run::<guanaco::CpuRayon>(super::$name);
            }
        }
    };
}

mod launches;
mod phases;
mod programs;
mod simulated;

use rayon::prelude::*;

/// A launch of this many positions is worth proving things about.
const LARGE_LAUNCH: usize = 1 << 14;

/// `.ci/thorough lanes` tries the other gangs too.
#[test]
fn generated_code_stays_inside_its_buffers() {
    let settings = [["1", "before", "off"], ["4", "after", "on"]];
    support::all_pass_with(&["::cpu_rayon"], &settings);
}

/// Most of the time goes to the devices' compilers, which use one core for a kernel.
fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    items.par_iter().with_max_len(1).map(&work).collect()
}

/// The function of this name in generated source.
fn item<'a>(source: &'a str, name: &str) -> &'a str {
    let head = format!("fn {name}(");
    source.split("\n\n").find(|item| item.contains(&head)).expect("each seed has a function")
}
