//! Syntax that a kernel cannot contain.

use guanaco::prelude::*;

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[device]
fn heap() -> usize {
    vec![0; 4].len()
}

#[device]
fn own_macro(x: f32) -> f32 {
    square!(x)
}

#[device]
fn other_stream(x: f32) {
    eprintln!("{x}");
}

#[device]
fn unchecked(x: &[f32]) -> f32 {
    unsafe { *x.get_unchecked(0) }
}

#[device]
fn pointer(x: f32) {
    let _ = &raw const x;
}

#[device]
fn future() {
    let _ = async {};
}

#[device]
fn configured() {
    #[cfg(unix)]
    let _x = 1;
}

#[device]
fn inner_item(x: bool) {
    if x {
        fn _inner() {}
    }
}

#[device]
fn string_pattern(name: &str) -> bool {
    matches!(name, "wall")
}

type Pair = (u8, u8);

#[device]
fn many_combinations(p: [Pair; 9]) -> bool {
    #[rustfmt::skip]
    let found = matches!(p, [
        (0, _) | (_, 0), (0, _) | (_, 0), (0, _) | (_, 0), (0, _) | (_, 0), (0, _) | (_, 0),
        (0, _) | (_, 0), (0, _) | (_, 0), (0, _) | (_, 0), (1, _) | (_, 1),
    ] if p[0].0 > 0);
    found
}

/// Doubles the terms for each `x`, and then adds them up in one expression.
macro_rules! long_sum {
    ([] $($terms:tt)*) => {
        #[device]
        fn long_sum() -> u32 {
            0 $(+ $terms)*
        }
    };
    ([x $($more:tt)*] $($terms:tt)*) => {
        long_sum!([$($more)*] $($terms)* $($terms)*);
    };
}
long_sum!([x x x x x x x x x x x x] 1);

/// Puts `$inner` in eight more pairs of braces for each `x`.
macro_rules! deep_block {
    ([] $inner:tt) => {
        #[device]
        fn deep_block() $inner
    };
    ([x $($more:tt)*] $inner:tt) => {
        deep_block!([$($more)*] {{{{{{{{ $inner }}}}}}}});
    };
}
deep_block!([x x x x x x x x x x x x x x x x x] {});

#[device]
fn configured_tail() {
    #[cfg(any())]
    assert! { true }
}

fn main() {}
