//! Calls that a kernel cannot make, since the function has no twin.

use guanaco::prelude::*;

fn helper(x: f32) -> f32 {
    x
}

#[device]
fn function(x: f32) -> f32 {
    helper(x)
    //~ `helper` | mark_this_function_with_the_device_attribute
}

fn main() {}
