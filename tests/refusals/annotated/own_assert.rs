//! A macro of the user's with the name of one of std's.

use guanaco::prelude::*;

macro_rules! assert {
    ($condition:expr) => {};
}

#[device]
fn check(_x: f32) {
    assert!(_x > 0.0);
    //~ E0659 | `assert`
}

fn main() {}
