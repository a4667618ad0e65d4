//! The algorithms against the host's, with seeded data, on every tag.

#[macro_use]
extern crate harness;
use harness::main;

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod axes;
mod collectives;
mod histogram;
mod huge;
mod order;
mod reduce;
mod scan;
mod segments;
mod select;
mod sort;

use fastrand::Rng;
use guanaco::{op::Operator, prelude::*};
use std::fmt::Debug;

/// Lengths on both sides of warps, tiles and chunks, up to as many as the tag gets through quickly.
fn lengths<A: Acc>() -> impl Iterator<Item = usize> {
    let most = match A::NAME {
        "cpu-checked" => 8193,
        "cuda" | "sycl-gpu" => usize::MAX,
        _ => 300_007,
    };
    [0, 1, 2, 33, 1000, 7936, 8193, 300_007, 1_500_007].into_iter().filter(move |&len| len <= most)
}

/// The same device, so that what a test calls is compiled once for all tags.
fn any<A: Acc>(dev: &Device<A>) -> Device<AnyAcc> {
    dev.clone().into_any()
}

fn random<T>(len: usize, mut element: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| element(&mut rng)).collect()
}

/// Names the first difference, where `assert_eq!` would print every element.
#[track_caller]
fn same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if let Some(i) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("element {i} of {} is {:?}, not {:?}", found.len(), found[i], expected[i]);
    }
}

/// The map `x -> scale * x + offset`. It has padding.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Affine {
    scale: u16,
    offset: u64,
}

impl Affine {
    /// An odd scale forgets nothing that came before.
    fn random(rng: &mut Rng) -> Self {
        Self { scale: rng.u16(..) | 1, offset: rng.u16(..).into() }
    }
}

/// Applies one map after another, modulo 2^16. It shows any change of order.
#[device]
#[derive(Clone, Copy)]
struct Compose;

#[device]
impl Operator<Affine> for Compose {
    fn identity() -> Affine {
        Affine { scale: 1, offset: 0 }
    }

    fn combine(first: Affine, then: Affine) -> Affine {
        let offset = (u64::from(then.scale) * first.offset + then.offset) & 0xffff;
        Affine { scale: then.scale.wrapping_mul(first.scale), offset }
    }
}

/// The identity, and then each inclusive total.
fn totals<T: Element, O: Operator<T>>(_: O, elements: &[T]) -> Vec<T> {
    let mut totals = vec![O::identity()];
    for (i, &element) in elements.iter().enumerate() {
        totals.push(O::combine(totals[i], element));
    }
    totals
}
