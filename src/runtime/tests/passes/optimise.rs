//! A case for each pass of the optimiser.

use super::{around, count, expect, unproved};
use crate::prelude::*;

#[kernel]
fn sum_of_squares(x: &mut u32) {
    let (mut sum, mut k, n) = (0, 0, *x);
    while k < n {
        sum += k * k;
        k += 1;
    }
    *x = sum;
}

#[test]
fn promote_makes_variables_the_parameters_of_a_loop() {
    let form = unproved::<sum_of_squares>();
    let [before, after] = around(form, "promote");
    assert!(count(&before, "declare") >= 2 && count(&after, "declare") == 0, "{before}\n{after}");
    expect("promote.ir", &form.kernel);
}

#[kernel]
fn collatz(x: &mut u32) {
    let n = *x;
    let mut next = n / 2;
    if n & 1 == 1 {
        next = 3 * n + 1;
    }
    *x = next;
}

#[kernel]
fn divide_if_even<const BY: u32>(x: &mut u32) {
    let n = *x;
    *x = if n & 1 == 0 { n / BY } else { 1 };
}

#[test]
fn selects_computes_a_division_in_vain_only_if_it_is_a_shift() {
    let forms = [unproved::<divide_if_even<4>>(), unproved::<divide_if_even<6>>()];
    assert_eq!(forms.map(|form| count(&form.kernel, "if ")), [0, 1]);
}

#[test]
fn selects_computes_both_arms_of_a_short_branch() {
    let form = unproved::<collatz>();
    let [before, after] = around(form, "selects");
    assert_eq!([count(&before, "if "), count(&after, "if ")], [1, 0], "{before}\n{after}");
    expect("selects.ir", &form.kernel);
}

#[kernel]
fn look_up(x: &mut usize, table: &[usize]) {
    *x = table.get(*x).copied().unwrap();
}

#[test]
fn thread_undoes_an_option_that_is_made_and_then_matched() {
    let form = unproved::<look_up>();
    let [before, _] = around(form, "thread");
    assert!(count(&before, "if ") > 1 && count(&form.kernel, "if ") == 1, "{}", form.kernel);
    expect("thread.ir", &form.kernel);
}

#[kernel]
fn horner(x: &mut f32) {
    const TERMS: [f32; 6] = [2.0, 3.0, 5.0, 7.0, 11.0, 13.0];
    let mut partial = [*x; 7];
    for k in 0..6 {
        partial[k + 1] = partial[k] * partial[0] + TERMS[k];
    }
    *x = partial[6];
}

#[test]
fn unroll_makes_scalars_of_an_array_and_constants_of_a_table() {
    let form = unproved::<horner>();
    let [before, _] = around(form, "unroll");
    for words in ["loop", "declare", "lookup"] {
        assert!(count(&before, words) > 0 && count(&form.kernel, words) == 0, "{words}:\n{before}");
    }
    expect("unroll.ir", &form.kernel);
}

#[kernel]
fn decay(x: &mut f32, rate: f32, steps: u32) {
    let mut value = *x;
    for _ in 0..steps {
        value *= 1.0 - rate * rate;
    }
    *x = value;
}

#[test]
fn hoist_computes_before_a_loop_what_no_round_changes() {
    let form = unproved::<decay>();
    let is_in_loop = |text: String| text.find("loop").unwrap() < text.find("f32 = sub").unwrap();
    assert!(is_in_loop(around(form, "hoist")[0].clone()) && !is_in_loop(form.kernel.to_string()));
    expect("hoist.ir", &form.kernel);
}
