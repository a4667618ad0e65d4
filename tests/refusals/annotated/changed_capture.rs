//! Every index has a copy of a capture, so a change to it would be lost.

use guanaco::prelude::*;

fn counted(mut count: u32) {
    let _ = inline_kernel!(move |_: &f64| count += 1);
    //~ cannot assign | `count`
    count += 1;
    println!("{count}");
}

fn main() {}
