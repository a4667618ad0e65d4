//! What a kernel becomes for a target, and that a target pays only for what it lacks.

use super::{around, compile, compile_for, count, cuda, expect, opencl, program, proved};
use crate::{
    compiler::{ElementLoop, Form, Specialisation, Target, Variant},
    kernel::Kernel,
    prelude::*,
};
use std::fs;

#[kernel]
fn axpy(y: &mut f32, x: &f32, a: f32) {
    *y += a * *x;
}

/// `docs/architecture.md` shows these texts.
#[test]
fn axpy_from_lowering_to_cuda() {
    let (source, shaped) = compile_for::<axpy>(cuda());
    let (lowered, written) = (&program::<axpy>().cleaned.history[0].1, program::<axpy>().kernel());
    let shaped = &shaped.kernel;
    expect(
        "axpy.ir",
        &format!("; lowered\n{lowered}\n; as written\n{written}\n; shaped\n{shaped}"),
    );
    let function = &source.text[source.text.find("KERNEL axpy").unwrap()..];
    let page =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/architecture.md")).unwrap();
    for text in [&written.to_string(), &shaped.to_string(), function] {
        assert!(page.contains(text), "docs/architecture.md should show\n{text}");
    }
}

#[test]
fn a_large_axpy_moves_16_bytes_at_a_time() {
    let (extent, plain) = ([1, 1, 1 << 20], Specialisation::plain(cuda()));
    let elements = ElementLoop {
        tile: [1, 1, 4],
        is_skewed: true,
        vectors: 0b11,
        strides: false,
        is_wide: false,
        ..plain.elements
    };
    let specialisation = Specialisation { elements, is_aligned: true, ..plain };
    let variant = Variant { proved: proved::<axpy>(extent, &[extent; 2]), specialisation };
    expect("axpy_tiled.ir", &compile::<axpy>(variant).1.kernel);
}

#[kernel]
fn meets_in_a_branch(t: Thread<1>, meets: bool) {
    if meets {
        t.sync();
    }
}

#[kernel]
fn faults_before_a_barrier(t: Thread<1>, threads: usize) {
    assert!(t.thread_rank() < threads);
    t.sync();
}

fn has_phases<K: Kernel>(target: Target) -> bool {
    compile_for::<K>(target).1.history.iter().any(|pass| pass.0 == "phases")
}

#[test]
fn phases_are_only_for_their_quirk_or_for_a_fault_that_a_barrier_would_wait_for() {
    let mut quirky = opencl();
    quirky.quirks.fails_on_branches_around_barriers = true;
    let targets = [cuda(), opencl(), quirky];
    assert_eq!(targets.map(has_phases::<meets_in_a_branch>), [false, false, true]);
    assert_eq!(targets.map(has_phases::<faults_before_a_barrier>), [false, true, true]);
    assert!(!has_phases::<axpy>(quirky));

    let is_outermost = |text: String| text.lines().any(|line| line == "barrier");
    let shaped = compile_for::<meets_in_a_branch>(quirky).1;
    assert_eq!(around(&shaped, "phases").map(is_outermost), [false, true], "{}", shaped.kernel);
    expect("phases.ir", &compile_for::<faults_before_a_barrier>(opencl()).1.kernel);
}

#[kernel]
fn accumulate(x: &f64, total: Cells<f64>) {
    total[0].fetch_add(*x);
}

#[test]
fn an_atomic_that_a_device_lacks_is_a_compare_exchange_loop() {
    let shape = |target| compile_for::<accumulate>(target).1.kernel;
    let parts = |kernel| ["atomic.add", "loop"].map(|words| count(&kernel, words));
    assert_eq!([cuda(), opencl()].map(shape).map(parts), [[1, 0], [0, 1]]);
    expect("compare_exchange.ir", &shape(opencl()));
}

#[kernel]
fn tally(x: &mut u32, n: usize) {
    let mut counts = [0; 100];
    for k in 0..n {
        counts[(k + *x as usize) % 100] += k as u32 + 1;
    }
    for k in 0..n {
        *x ^= counts[k % 100];
    }
}

#[test]
fn only_under_its_quirk_does_a_loop_that_updates_an_array_stay_scalar() {
    let mut quirky = opencl();
    quirky.quirks.vectorises_array_updates = true;
    let (source, shaped) = compile_for::<tally>(quirky);
    let text = shaped.kernel.to_string();
    let loops = Vec::from_iter(text.lines().filter(|line| line.contains("loop")));
    let [.., updating, reading] = loops[..] else { panic!("{text}") };
    assert!(updating.contains("stays_scalar") && !reading.contains("stays_scalar"), "{text}");
    assert!(source.text.contains("vectorize(disable)"));
    assert!(!compile_for::<tally>(opencl()).0.text.contains("vectorize"));
}

#[kernel]
fn sums(total: &mut f32, out: Cells<f32>, x: &[f32]) {
    *total = x.iter().sum();
    x.iter().for_each(|own| out[0].set(out[0].get() + own));
    (0..x.len().min(out.len())).for_each(|i| out[i].set(out[i].get() + x[i]));
}

#[test]
fn only_under_its_quirk_does_a_loop_that_carries_a_float_stay_scalar() {
    let mut quirky = opencl();
    quirky.quirks.reorders_sums = true;
    let text = compile_for::<sums>(quirky).1.kernel.to_string();
    let loops = text.lines().filter(|line| line.contains("loop @"));
    let marks = Vec::from_iter(loops.map(|line| line.contains("stays_scalar")));
    let [carrying @ .., false] = &marks[..] else { panic!("{text}") };
    assert!(carrying.iter().filter(|&&is_marked| is_marked).count() >= 2, "{text}");
    assert!(!compile_for::<sums>(opencl()).0.text.contains("vectorize"));
}

#[kernel]
fn divides(x: &mut f32, y: &f32) {
    *x = (*x / *y).sqrt() % *y;
}

#[kernel(fast_math)]
fn divides_roughly(x: &mut f32, y: &f32) {
    *x /= *y;
}

#[test]
fn exact_division_takes_no_f64_and_only_a_device_without_its_own_gets_it() {
    let mut inexact = opencl();
    inexact.features.exact_division = false;
    let (source, shaped) = compile_for::<divides>(inexact);
    let remainders = around(&shaped, "exact").map(|text| count(&text, "f32 = rem"));
    assert_eq!(remainders, [1, 0]);
    // Every prelude has a macro for `f64`, which costs nothing unless it is used.
    for line in source.text.lines().filter(|line| !line.starts_with("#define AS_")) {
        assert!(
            !["f64", "double", "fp64", "fmod"].iter().any(|word| line.contains(word)),
            "{line}"
        );
    }
    assert!(!shaped.usage.can_fault);
    for own in [compile_for::<divides>(opencl()), compile_for::<divides_roughly>(inexact)] {
        assert_eq!(count(&own.1.kernel, "reinterpret"), 0, "{}", own.1.kernel);
    }
}

#[kernel]
fn hop_and_scale(t: Thread<1>, out: Cells<f64>, next: &[usize], factor: f32) {
    let hop = |at: usize| next[at];
    let six = |at| hop(hop(hop(hop(hop(hop(at))))));
    for start in t.grid_elements([next.len()]) {
        let end = six(six(six(six(six(start[0])))));
        out[end].set(f64::from(factor * f32::from((end as u8).max(9))) % 7.0);
    }
    t.sync();
}

#[test]
fn only_a_target_that_needs_it_gets_a_workaround() {
    type Change = fn(&mut Target);
    let changes: [(&str, Change); 5] = [
        ("subnormals", |own| own.features.subnormals = false),
        ("conceal", |own| own.quirks.rewrites_arithmetic = true),
        ("exact", |own| own.quirks.rounds_f64_remainders = true),
        ("conceal_widths", |own| own.quirks.narrows_choices = true),
        ("flatten", |own| own.quirks.crashes_on_deep_branches = true),
    ];
    let (source, plain) = compile_for::<hop_and_scale>(opencl());
    for (pass, change) in changes {
        let mut target = opencl();
        change(&mut target);
        around(&compile_for::<hop_and_scale>(target).1, pass);
        assert!(plain.history.iter().all(|own| own.0 != pass), "{pass}");
    }
    let mut pocl = opencl();
    pocl.quirks.crashes_on_merges_at_barriers = true;
    assert!(
        compile_for::<hop_and_scale>(pocl).0.text.contains("never")
            && !source.text.contains("never")
    );
}

#[kernel]
fn count_to_one(x: &mut u32, counts: bool) {
    let mut rounds = 0;
    while *x != 1 {
        (*x, rounds) = (x.wrapping_mul(3), rounds + 1);
    }
    if counts {
        *x = rounds;
    }
}

#[kernel]
fn spin_to_one(x: &mut u32, start: u32) {
    let mut own = start;
    while own != 1 {
        own = own.wrapping_mul(3);
    }
    *x = own;
}

#[kernel]
fn count_to_ten(x: &mut u32, end: u32) {
    let mut round = 0;
    while round < end {
        (*x, round) = (*x ^ round, round + 1);
    }
}

#[test]
fn only_a_loop_that_may_not_end_is_kept_from_a_compiler_that_would_drop_it() {
    let marks =
        |shaped: Form| [count(&shaped.kernel, "may_not_end"), count(&shaped.kernel, "fence")];
    assert_eq!(marks(compile_for::<count_to_one>(cuda()).1), [1, 0]);
    assert_eq!(marks(compile_for::<spin_to_one>(cuda()).1), [1, 1]);
    assert_eq!(marks(compile_for::<count_to_ten>(cuda()).1), [0, 0]);
    assert_eq!(marks(compile_for::<spin_to_one>(opencl()).1), [0, 0]);
}
