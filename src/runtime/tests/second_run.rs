//! `CpuChecked` finds a translation that differs from what rustc compiled.

use crate::{
    kernel::{ElementKernel, Kernel, Params},
    prelude::*,
    queue::{ArgumentList, Bound, bind},
    twin::Callee,
};
use std::marker::PhantomData;

/// A kernel that rustc compiles as `K`, and that is translated as `Wrong`.
struct Mistranslated<K, Wrong>(PhantomData<(K, Wrong)>);

impl<K: Kernel, Wrong: Kernel> Kernel for Mistranslated<K, Wrong> {
    type Params = K::Params;
    const NAME: &'static str = K::NAME;
    const FAST_MATH: bool = false;
    const IS_LIBRARY: bool = false;

    fn callee() -> Callee {
        Wrong::callee()
    }
}

impl<K: ElementKernel, Wrong: Kernel> ElementKernel for Mistranslated<K, Wrong> {
    type Output = K::Output;

    fn __call(args: <K::Params as Params>::Values<'_>) -> K::Output {
        K::__call(args)
    }
}

#[kernel]
fn right(x: &mut u32) -> u32 {
    assert!(*x != 9);
    *x += 1;
    *x
}

#[kernel]
fn stores_otherwise(x: &mut u32) -> u32 {
    *x += if *x == 7 { 2 } else { 1 };
    *x
}

#[kernel]
fn returns_otherwise(x: &mut u32) -> u32 {
    *x += 1;
    *x & 7
}

/// The sum of a box whose last element is `last`.
fn sum<Wrong: Kernel>(last: u32) -> Result<u32> {
    let dev = Platform::<CpuChecked>::new()?.device(0)?;
    let mut x = Buffer::from_shape(&dev, [2, 3], &[0, 1, 2, 3, 4, last])?;
    let part = x.slice_mut((.., 1..))?;
    let mut arguments = ArgumentList::empty();
    arguments.region(&part);
    let bound: Bound<Mistranslated<right, Wrong>, _, 2> = bind(arguments);
    Queue::blocking(&dev)?.reduce(op::Sum, bound)
}

#[test]
fn a_difference_is_a_defect_that_names_its_place() {
    assert_eq!([sum::<stores_otherwise>(5), sum::<returns_otherwise>(5)], [Ok(16), Ok(16)]);
    for (outcome, place) in [
        (sum::<stores_otherwise>(7), "in parameter 1 at position 3"),
        (sum::<returns_otherwise>(7), "in the result at position 3"),
        (sum::<stores_otherwise>(9), "only that faults, at src/runtime/tests/second_run.rs"),
    ] {
        let text = outcome.unwrap_err().to_string();
        assert!(text.contains(place) && text.contains("a defect in guanaco"), "{text}");
    }
}
