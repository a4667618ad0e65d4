//! Items and signatures that the macros refuse.

use guanaco::prelude::*;

#[kernel]
fn whole_slice(_: &mut [f32]) {}

#[kernel]
fn late_index(_: &mut f32, _: Idx) {}

#[kernel]
fn element_of_a_block(_: Thread, _: &mut f32) {}

#[kernel]
fn shared_without_a_block(_: Idx, _: Shared<f32>) {}

#[kernel]
fn result_of_a_block(_: Thread) -> f32 {
    0.0
}

#[kernel]
fn function_parameter(_: &mut f32, _: impl Fn(f32) -> f32) {}

#[kernel]
fn lifetime<'a>(_: &'a f32) {}

#[kernel(fast)]
fn unknown_option(_: &mut f32) {}

#[device]
unsafe fn is_unsafe() {}

#[device]
async fn is_async() {}

#[device]
fn opaque_inside() -> Option<impl Copy> {
    Some(1)
}

#[device]
const NEEDS_NO_MARK: u32 = 1;

#[device]
trait Opaque {
    fn items(&self) -> impl Iterator<Item = u8>;
}

#[device]
trait Sum {}

#[derive(Clone, Copy, Element)]
enum Kind {
    Wall(f32),
}

#[derive(Clone, Copy, Element)]
#[repr(C, packed)]
struct Packed(u8, u32);

fn main() {
    inline_kernel!(|x| *x += 1);
    let by = 2.0;
    inline_kernel!(<T: Real> |x: &mut T| *x *= T::of(by));
}

#[derive(Group)]
struct OnlyValues(f32);

#[derive(Group)]
struct TwoLifetimes<'a, 'b>(&'a [f32], &'b [f32]);

#[derive(Group)]
struct WithIndex<'a>(&'a [f32], Idx);

#[derive(Clone, Copy, Element, Soa)]
struct UnknownOption(#[soa(flat)] f32);
