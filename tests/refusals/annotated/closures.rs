//! What a closure cannot capture, and what a kernel cannot call.

use guanaco::prelude::*;

#[kernel]
fn transform<F: Fn(f64) -> f64>(y: &mut f64, f: F) {
    *y = f(*y);
}

fn plain_closure(y: &mut Region<f64, CpuSerial>) {
    let _ = transform::bind(y, |y: f64| y * 2.0);
    //~ a kernel cannot call | inline_kernel!(move |x: f32| ..)
}

fn buffer(table: &Buffer<f64, CpuSerial>) {
    let _ = inline_kernel!(move |y: &mut f64| *y = table[0]);
    //~ a kernel cannot capture | take a buffer as a parameter
}

fn unmarked_closure(f: impl Fn(f64) -> f64) {
    let _ = inline_kernel!(move |y: &mut f64| *y = f(*y));
    //~ a kernel cannot capture | another `inline_kernel!`
}

fn main() {}
