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
    //~ squared__is_not_marked_device
}

#[device]
fn operator(x: Length) -> f32 {
    -x
    //~ this operator on `Length` is not marked #[device] | put #[device] on its impl
}

struct Plain(f32);

#[device]
fn constructor(x: f32) -> Plain {
    Plain(x)
    //~ `Plain` cannot be built in a kernel | mark it #[device] or derive `Element`
}

#[device]
fn collection(x: u8) -> Vec<u8> {
    (0..x).collect()
    //~ collect__is_not_marked_device
}

#[device]
fn converted_error(x: Result<u8, u8>) -> Result<u8, u32> {
    Ok(x? + 1)
    //~ would convert its error | with `map_err`
}

#[device]
fn too_wide(x: i64) -> i128 {
    x as i128
    //~ a kernel cannot cast to `i128` | cast to `u128`
}

#[device]
//~ DeviceTypesHaveNoDrop
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

#[derive(Clone, Copy, Element)]
struct Limited(Option<f32>);
//~ `Option<f32>` is not an `Element` | store the fields beside a `bool`

fn main() {}
