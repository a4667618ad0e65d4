//! Calls that a kernel cannot make, since the function has no twin.

use guanaco::prelude::*;
use std::process::id;

fn helper(x: f32) -> f32 {
    x
}

fn tile<const N: usize>(t: Thread) -> usize {
    t.sync();
    N
}

mod physics {
    pub fn pressure(x: f32) -> f32 {
        x
    }
}

#[device]
fn own(x: f32) -> f32 {
    helper(x)
    //~! this function is not marked #[device] | put #[device] above its definition
}

#[kernel]
fn in_a_module(x: &mut f32) {
    *x = physics::pressure(*x);
    //~! this function is not marked #[device] | put #[device] above its definition
}

#[kernel]
fn as_a_value(x: &mut [f32; 2]) {
    *x = x.map(helper);
    //~! this function is not marked #[device]
}

#[kernel]
fn with_a_barrier(t: Thread, x: Cells<usize>) {
    x[0].set(tile::<4>(t));
    //~! this function is not marked #[device]
}

#[device]
fn id_by_path() -> u32 {
    std::process::id()
    //~! this function is of another crate | a #[device] function of your own | x.erfc()
}

#[device]
fn id_by_import() -> u32 {
    id()
    //~! this function is of another crate
}

#[kernel]
fn missing_method(x: &mut f64) {
    *x = x.j0();
    //~! no method named `j0` found
}

fn main() {}
