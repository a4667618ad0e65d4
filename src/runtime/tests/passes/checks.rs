//! What a proof removes, and what becomes of the checks that are left.

use super::{around, count, expect, proved, unproved};
use crate::{compiler::Purpose, kernel::Kernel, prelude::*, runtime::launch::KernelCache};

#[kernel]
fn product_in_a_closure(Idx([y, x]): Idx<2>, c: &mut f32, a: View<f32, 2>, b: View<f32, 2>) {
    let [_, n] = a.extent();
    *c = (0..n).map(|k| a[[y, k]] * b[[k, x]]).sum();
}

#[device]
struct Factors<'a> {
    a: View<'a, f32, 2>,
    b: View<'a, f32, 2>,
}

#[device]
impl Factors<'_> {
    fn product(&self, y: usize, x: usize) -> f32 {
        let mut sum = 0.0;
        for k in 0..self.a.extent()[1] {
            sum += self.a[[y, k]] * self.b[[k, x]];
        }
        sum
    }
}

#[kernel]
fn product_in_a_struct(Idx([y, x]): Idx<2>, c: &mut f32, a: View<f32, 2>, b: View<f32, 2>) {
    *c = Factors { a, b }.product(y, x);
}

/// `b` needs 300 rows.
fn check_product<K: Kernel>(name: &str) {
    let launch = |rows| proved::<K>([1, 200, 400], &[[1, 200, 400], [1, 200, 300], [1, rows, 400]]);
    let (fitting, short) = (launch(300), launch(299));
    assert!(!fitting.edge.usage.can_fault, "{}", fitting.edge.kernel);
    assert!(short.edge.usage.can_fault && short.inner.usage.can_fault, "{}", short.edge.kernel);
    expect(name, &fitting.edge.kernel);
}

#[test]
fn the_proof_sees_through_a_view_that_a_closure_captured() {
    check_product::<product_in_a_closure>("proof_closure.ir");
}

#[test]
fn the_proof_sees_through_a_view_that_a_struct_holds() {
    check_product::<product_in_a_struct>("proof_struct.ir");
}

#[kernel]
fn sum_between(sum: &mut f32, start: &usize, end: &usize, x: &[f32]) {
    *sum = (*start..*end).map(|k| x[k]).sum();
}

#[test]
fn hoist_checks_chooses_between_a_loop_without_the_check_and_the_plain_one() {
    let form = unproved::<sum_between>();
    let shapes =
        around(form, "hoist_checks").map(|text| [count(&text, "loop"), count(&text, "fault")]);
    assert_eq!(shapes, [[1, 1], [2, 1]], "{}", form.kernel);
    expect("hoist_checks.ir", &form.kernel);
}

#[kernel]
fn weigh(sum: &mut f32, own: &usize, x: &[f32]) {
    *sum = x.iter().map(|other| x[*own] * other).sum();
}

#[test]
fn hoist_loads_checks_and_loads_once_what_all_rounds_share() {
    let form = unproved::<weigh>();
    let (text, early) = (form.kernel.to_string(), ["fault", "load param2"]);
    let (before, rounds) = text.split_once("loop").unwrap();
    assert_eq!(early.map(|words| count(&before, words)), [1, 1], "{text}");
    assert_eq!(early.map(|words| count(&rounds, words)), [0, 1], "{text}");
}

#[kernel]
fn gather(sum: &mut f32, at: &[usize], x: &[f32]) {
    *sum = at.iter().map(|&at| x[at]).sum();
}

#[test]
fn a_gather_loads_four_indices_and_checks_them_in_one_branch() {
    let form = unproved::<gather>();
    let loads = around(form, "unroll_gathers").map(|text| count(&text, "load param1"));
    assert_eq!(loads, [1, 4 + 1], "{}", form.kernel);
    let first_checked = |text: String| count(&text.split("fault").next().unwrap(), "load param1");
    assert_eq!(around(form, "group_checks").map(first_checked), [1, 4], "{}", form.kernel);
    expect("gather.ir", &form.kernel);
}

#[test]
fn the_host_keeps_a_branch_for_each_index() {
    let form = KernelCache::lowered::<gather>(Purpose::Host).unwrap().program.unproved().unwrap();
    let before_any_check = form.kernel.to_string().split("fault").next().unwrap().to_owned();
    assert_eq!(count(&before_any_check, "load param1"), 1, "{}", form.kernel);
}

#[kernel]
fn gather_near(sum: &mut f32, at: &[usize], x: &[f32]) {
    *sum = at.iter().map(|&at| x[at]).fold(0.0, |sum, x| if x > 0.0 { sum + 1.0 / x } else { sum });
}

#[test]
fn a_branch_that_only_computes_waits_for_the_checks_of_later_rounds() {
    let form = unproved::<gather_near>();
    let first_checked = |text: String| count(&text.split("fault").next().unwrap(), "load param1");
    assert_eq!(around(form, "group_checks").map(first_checked), [1, 4], "{}", form.kernel);
}

#[kernel]
fn every_third(Idx([i]): Idx, to: &mut f32, from: &[f32]) {
    *to = from[3 * i + 1];
}

#[test]
fn narrow_takes_32_bits_only_where_an_index_fits_them() {
    let launch = |n| proved::<every_third>([1, 1, n], &[[1, 1, n], [1, 1, 3 * n]]).edge;
    let (small, large) = (launch(1 << 20), launch(1 << 32));
    assert!(count(&small.kernel, "i32 = mul.no_wrap") > 0, "{}", small.kernel);
    assert!(count(&large.kernel, "i32") == 0 && !large.usage.can_fault, "{}", large.kernel);
    expect("narrow.ir", &small.kernel);
}
