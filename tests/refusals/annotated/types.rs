//! Types, methods and operators that a kernel cannot use.

use guanaco::prelude::*;

#[device]
struct Length(f32);

impl Length {
    fn squared(&self) -> f32 {
        self.0 * self.0
    }
}

impl std::ops::Neg for Length {
    type Output = f32;

    fn neg(self) -> f32 {
        -self.0
    }
}

#[device]
fn method(x: Length) -> f32 {
    x.squared()
}

#[device]
fn operator(x: Length) -> f32 {
    -x
}

struct Plain(f32);

#[device]
fn constructor(x: f32) -> Plain {
    Plain(x)
}

#[device]
fn collection(x: u8) -> Vec<u8> {
    (0..x).collect()
}

#[device]
fn converted_error(x: Result<u8, u8>) -> Result<u8, u32> {
    Ok(x? + 1)
}

#[device]
fn too_wide(x: i64) -> i128 {
    x as i128
}

#[device]
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[derive(Clone, Copy, Element)]
struct Flagged(bool);

fn main() {}
