//! What only inlining can show to be too large or too deep is refused at first use, on every tag.

use crate::{namesakes::refusals, support::refused};
use guanaco::prelude::*;
use std::marker::PhantomData;

refusals! {
    recursion: |x| factorial(*x) => ["factorial` is recursive", "write it as a loop", file!()];
    mutual_recursion: |x| is_even(*x as u32).into() => ["is_even` is recursive"];
    recursion_through_a_closure: |x| leaves(*x) => ["leaves` is recursive"];
    too_many_steps: |x| <Times32<Times32<Times32<Times32<Times32<Once>>>>>>::apply(*x) => ["more than 400000 steps", "in a loop"];
    too_many_calls_deep: |x| <Deeper64<Deeper64<Once>>>::apply(*x) => ["more than 128 deep"];
    too_many_private_bytes: |x| scattered(*x) => ["400000 bytes of arrays", "buffer"];
}

#[device]
fn factorial(n: f32) -> f32 {
    if n > 1.0 { n * factorial(n - 1.0) } else { 1.0 }
}

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[device]
fn leaves(depth: f32) -> f32 {
    (0..depth as u32).map(|_| leaves(depth - 1.0)).sum()
}

#[device]
fn scattered(x: f32) -> f32 {
    let mut table = [0.0; 100_000];
    table[x as usize] = x;
    table[x as usize / 2]
}

#[device]
trait Step {
    fn apply(x: f32) -> f32;
}

struct Once;

#[device]
impl Step for Once {
    fn apply(x: f32) -> f32 {
        x + 1.0
    }
}

struct Twice<S>(PhantomData<S>);

#[device]
impl<S: Step> Step for Twice<S> {
    fn apply(x: f32) -> f32 {
        S::apply(S::apply(x))
    }
}

type Times32<S> = Twice<Twice<Twice<Twice<Twice<S>>>>>;

/// Four calls deeper than `S`.
struct Deeper4<S>(PhantomData<S>);

#[device]
impl<S: Step> Step for Deeper4<S> {
    fn apply(x: f32) -> f32 {
        let third = || S::apply(x);
        let second = || third() + 1.0;
        let first = || second() + 1.0;
        first()
    }
}

type Deeper16<S> = Deeper4<Deeper4<Deeper4<Deeper4<S>>>>;
type Deeper64<S> = Deeper16<Deeper16<Deeper16<Deeper16<S>>>>;

#[kernel]
fn within_the_limits(x: &mut f32) {
    *x = <Deeper64<Deeper16<Times32<Times32<Once>>>>>::apply(*x);
}

/// Doubles the terms for each `x`, and then uses them in two long chains.
macro_rules! long_chains {
    ([] $($terms:tt)*) => {
        #[kernel]
        #[allow(unreachable_patterns)]
        fn long_chains(n: &mut u32) {
            let mut tests = 0;
            let step = $(if { tests += $terms; tests } == *n { tests } else)* { 1000 };
            // A pattern is a list, and has no such limit.
            assert!(matches!(tests.min(1), $($terms | $terms | $terms)|*));
            *n = 0 $(+ $terms + step)*;
        }
    };
    ([x $($more:tt)*] $($terms:tt)*) => {
        long_chains!([$($more)*] $($terms)* $($terms)*);
    };
}
long_chains!([x x x x] 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1);

#[kernel]
fn takes_too_much(x: &mut f32, table: [f32; 513]) {
    *x = table[*x as usize];
}

conformance! {
    fn a_large_and_deep_kernel_runs<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 1)?;
        Queue::blocking(dev)?.for_each(within_the_limits::bind(&mut x))?;
        assert_eq!(x.to_vec()?, [1024.0 + 40.0]);
        Ok(())
    }

    fn chains_near_the_limit_of_nesting_run<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut n = Buffer::from_slice(dev, &[1, 240, 241])?;
        let outcome = Queue::blocking(dev)?.for_each(long_chains::bind(&mut n));
        if dev.name().contains("llvmpipe") {
            refused(outcome, ErrorKind::Unsupported, &["`long_chains`", "nest more than"]);
            crate::support::note_left_out("llvmpipe has no room for such branches");
            return Ok(());
        }
        outcome?;
        assert_eq!(n.to_vec()?, [2 * 240, 241 * 240, 1001 * 240]);
        Ok(())
    }

    fn too_many_bytes_by_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut x = Buffer::zeros(dev, 1)?;
        let outcome = Queue::blocking(dev)?.for_each(takes_too_much::bind(&mut x, [0.0; 513]));
        refused(outcome, ErrorKind::Compile, &["2052 bytes by value", "pass a buffer"]);
        Ok(())
    }
}
