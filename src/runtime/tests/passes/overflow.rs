//! The host's overflow checks: that they fail where rustc's do, and that few of them are left.

use super::{count, expect, proved_of};
use crate::{
    checker::Launch,
    compiler::{
        Forms, LaunchShape, Program, Purpose,
        abi::header,
        ir::{self, BinaryOp, Build, Builder, Op, Operand, Stmt, fold, verify},
        overflows,
        types::Type,
    },
    host::catch_fault,
    kernel::{Kernel, Texture, lower},
    prelude::*,
    random::Philox,
    runtime::launch::KernelCache,
};
use fastrand::Rng;
use num_complex::Complex;
use std::{num::Wrapping, ops::Add};

fn for_host<K: Kernel>() -> &'static Program {
    &KernelCache::lowered::<K>(Purpose::Host).unwrap().program
}

/// The bits of an integer of this width, mostly near where a sum or product starts to overflow.
fn some_bits(random: &mut Rng, bits: u32) -> u64 {
    let powers = [bits - 1, bits - 1, bits / 2, bits / 2 - 1, random.u32(..bits)].map(|n| 1 << n);
    let near = [0, 0, 0, powers[random.usize(..5)], powers[random.usize(..5)], random.u64(..)];
    let value = near[random.usize(..6)].wrapping_add_signed(random.i64(-3..=3));
    if random.u8(..4) == 0 { value.wrapping_neg() } else { value }
}

/// Runs straight code whose arguments are `values`.
fn evaluate(kernel: &ir::Kernel, values: [Operand; 2]) -> Operand {
    let mut known = std::collections::HashMap::new();
    for stmt in &kernel.body {
        let get = |operand: Operand| operand.temp().map_or(operand, |temp| known[&temp]);
        match stmt {
            Stmt::Let { result, op: Op::Argument { offset } } => {
                known.insert(*result, values[offset / 8])
            }
            Stmt::Let { result, op } => {
                let value = fold(result.ty, &op.map(&get)).unwrap();
                known.insert(*result, value)
            }
            _ => return get(stmt.operands()[0]),
        };
    }
    unreachable!("it returns")
}

#[test]
fn the_operation_and_its_expansion_say_whether_the_exact_result_fits() {
    use Type::*;
    let mut random = Rng::with_seed(1);
    for _ in 0..20_000 {
        let ty = [U8, I8, U16, I16, U32, I32, U64, I64][random.usize(..8)];
        let values =
            [(); 2].map(|()| Operand::integer(ty, some_bits(&mut random, ty.bits()).into()));
        let [a, b] = values.map(|value| value.known().unwrap());
        let cases =
            [(BinaryOp::Add, a + b), (BinaryOp::Sub, a - b), (BinaryOp::Mul, a.saturating_mul(b))];
        let (op, exact) = cases[random.usize(..3)];
        let mut ir = Builder::default();
        let [left, right] = [0, 1].map(|at| match random.u8(..3) {
            0 => values[at],
            _ => ir.op(ty, Op::Argument { offset: 8 * at }),
        });
        let verdict = ir.overflows(op, left, right);
        ir.push(Stmt::Return { values: vec![verdict] });
        let kernel = ir.finish(vec![Bool]);
        let expanded = overflows(&kernel).unwrap_or_else(|| kernel.clone());
        assert_eq!((verify(&expanded), count(&expanded, "overflows")), (Ok(()), 0));
        let expected = Operand::flag(!(ty.limits().0..=ty.limits().1).contains(&exact));
        for form in [&kernel, &expanded] {
            assert_eq!(evaluate(form, values), expected, "{a} {op:?} {b} in\n{form}");
        }
    }
}

/// A launch over these, from two numbers on.
const EXTENT: [usize; 3] = [1, 2, 2];

/// The results up to the first fault, and its place and message.
type Outcome = (Vec<u64>, Option<(String, String)>);

fn interpret(program: &Program, words: &[u64]) -> Outcome {
    let mut results = Vec::new();
    // SAFETY: these kernels have no regions.
    let ended = unsafe { Launch::new(program, words, [1; 3]).run(&[], |own| results.push(own[0])) };
    let fault = ended.err().map(|error| {
        let text = error.to_string();
        let (place, message) = text.split_once(" faulted at ").unwrap().1.split_once(": ").unwrap();
        (place.to_owned(), message.split(" (in index").next().unwrap().to_owned())
    });
    (results, fault)
}

/// Runs the kernel as it is written, and as proofs and the expansion leave it, beside what rustc compiled.
fn compare<K: Kernel>(
    host: fn(Idx<2>, [u64; 2]) -> u64,
    bits: [u32; 2],
    verbs: &[&str],
    has_lines: bool,
) {
    let (program, mut changed) =
        (for_host::<K>(), lower::<K>(Purpose::Host, Default::default()).unwrap());
    let (mut random, mut seen) = (Rng::with_seed(2), Vec::new());
    for round in 0..160 {
        let (first, mut results) = (bits.map(|bits| some_bits(&mut random, bits)), Vec::new());
        let run = || (0..4).for_each(|at| results.push(host(Idx([at / 2, at % 2]), first)));
        let fault = catch_fault(&false.into(), run);
        seen.extend(fault.iter().map(|fault| fault.1.clone()));
        let mut words = vec![0; program.signature.words];
        header::write_extent(&mut words, EXTENT);
        words[program.signature.param(1).slots.words()].copy_from_slice(&first);

        let mut form = program.unproved().unwrap();
        if round % 4 != 0 {
            // What holds for a larger launch holds for this corner of it.
            let (forms, side) = (Forms::default(), [2, 7, 1000][round % 3]);
            let shape = LaunchShape::new(&words, [1, side, side]);
            forms.words(program).unwrap();
            form = forms.choose(program, shape).unwrap().0.edge;
        }
        changed.cleaned.kernel = overflows(&form.kernel).unwrap_or_else(|| form.kernel.clone());
        let shown = |(results, fault): Outcome| {
            (results, fault.map(|(place, text)| (has_lines.then_some(place), text)))
        };
        let expected = shown((results, fault));
        for own in [program, &changed] {
            assert_eq!(
                shown(interpret(own, &words)),
                expected,
                "`{}` from {first:?}\n{}",
                own.name,
                own.kernel()
            );
        }
    }
    let mut expected =
        Vec::from_iter(verbs.iter().map(|verb| format!("attempt to {verb} with overflow")));
    seen.retain(|text| text.contains("overflow"));
    seen.sort();
    seen.dedup();
    expected.sort();
    assert_eq!(seen, expected, "`{}`", program.name);
}

/// Each row is an expression of two integers, and what may overflow in it.
macro_rules! cases {
    ($($name:ident |$a:ident: $left:ident, $b:ident: $right:ident| $value:expr => $verbs:expr;)*) => { $(
        #[test]
        fn $name() {
            #[kernel]
            fn $name(Idx([y, x]): Idx<2>, first: [u64; 2]) -> u64 {
                let $a = first[0].wrapping_add(y as u64) as $left;
                let $b = first[1].wrapping_add(x as u64) as $right;
                ($value) as u64
            }
            compare::<$name>($name, [$left::BITS, $right::BITS], &$verbs, false);
        }
    )* };
}

#[device]
fn twice_and<T: Integer>(a: T, b: T) -> T {
    a + a + b
}

#[device]
fn wide(high: u64, low: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

cases! {
    sum |a: u8, b: u8| a + b => ["add"];
    difference |a: i32, b: i32| a - b => ["subtract"];
    product |a: i64, b: i64| a * b => ["multiply"];
    negation |a: i16, b: i16| -a ^ -&b => ["negate"];
    shifts |a: u16, b: i8| (a << b) ^ (77_u8 >> a) as u16 => ["shift left", "shift right"];
    updates |a: u32, b: u32| { let mut c = a; c += b; c -= &3; c *= 5; c } => ["add", "subtract", "multiply"];
    generic |a: i8, b: i8| twice_and(a, b) => ["add"];
    as_a_function |a: u16, b: u16| [a, b].into_iter().fold(1, u16::add).add(1) => ["add"];
    after_a_comparison |a: u8, b: u8| if a < b { b - a + a } else { a - 1 - b } => ["subtract"];
    after_a_wrapped_move |a: u8, b: u8| if a < b { a.wrapping_sub(1) - b } else { 0 } => ["subtract"];
    after_a_check |a: i8, b: i8| (a + b) as i16 * 256 + (a * 3) as i16 - (a - b) as i16 / 64 => ["add", "subtract", "multiply"];
    in_a_loop |a: u8, b: u8| (0..b % 9).fold(0, |all, k| all ^ (a + k) ^ (b - k * 3)) => ["add", "subtract"];
    in_the_bound |a: u8, b: u8| { let (mut k, mut all) = (0, 0); while k < b % 8 - 1 { all ^= a * k; k += 1 } all } => ["subtract", "multiply"];
    abs |a: i32, b: i32| a.abs() ^ b.wrapping_abs() => ["negate"];
    pow |a: i16, b: u8| a.pow(u32::from(b % 18)) => ["multiply"];
    next_power |a: u32, b: u32| a.next_power_of_two() ^ b => ["add"];
    next_multiple |a: u8, b: u8| a.next_multiple_of(b) => ["add"];
    totals |a: u8, b: u8| [a, b].iter().sum::<u8>() ^ [a, b].into_iter().product::<u8>() => ["add", "multiply"];
    open_range |a: i8, b: u8| (a..).take(usize::from(b % 4)).last().unwrap_or(0) => ["add"];
    open_range_skips |a: i8, b: u8| (a..).nth(b.into()).unwrap_or(0) => ["add"];
    open_range_steps |a: u8, b: u8| (a..).step_by(usize::from(b) + 1).zip(0..2).fold(0, |all, own| all ^ own.0) => ["add"];
    wide_sum |a: u64, b: u64| (wide(a, b) + wide(b, a)) >> 60 => ["add"];
    wide_difference |a: u64, b: u64| (wide(a, b) - wide(b, 1)) >> 60 => ["subtract"];
    wide_product |a: u64, b: u64| (wide(a, b) * wide(b >> 63, b)) >> 60 => ["multiply"];
    wide_shifts |a: u8, b: i16| wide(5, 7) << a >> b => ["shift left", "shift right"];
    complex |a: i8, b: i8| (Complex::new(a, b) * Complex::new(b, 1).conj()).im => ["add", "subtract", "multiply"];
    conjugate |a: i8, b: i8| (-Complex::new(a, b).conj()).im => ["negate"];
    complex_power |a: i16, b: u8| Complex::new(a, 0).powu(u32::from(b % 3)).re => ["multiply"];
    flatten |a: usize, b: usize| Idx([a, b]).flatten([0, 3]) => ["add", "multiply"];
    wrapping |a: i8, b: i8| a.wrapping_add(b).wrapping_mul(a).wrapping_neg().wrapping_pow(5).wrapping_shl(b as u32) ^ (-Wrapping(a) * Wrapping(b)).0 => [];
    wide_wrapping |a: u64, b: u64| wide(a, b).wrapping_mul(wide(b, a)).wrapping_add(wide(a, a)).wrapping_sub(7) >> 60 => [];
    exact |a: i8, b: i8| a.midpoint(b) ^ a.abs_diff(b) as i8 ^ a.saturating_sub(b) ^ a.rotate_left(b as u32) ^ a.rem_euclid(b & !1 | 2) ^ (a..=b).count() as i8 => [];
}

#[kernel]
#[rustfmt::skip]
fn on_many_lines(Idx([y, x]): Idx<2>, first: [u64; 2]) -> u64 {
    let mut sum = first[0]
        .wrapping_add(y as u64)
        + 1
        - 3 * x as u64;
    sum
        *= first[1];
    sum
}

#[test]
fn a_fault_has_the_line_on_which_its_expression_starts() {
    compare::<on_many_lines>(on_many_lines, [64; 2], &["add", "subtract", "multiply"], true);
}

#[kernel(fast_math)]
fn library_calls(t: Thread<2>, out: Cells<f32, 2>, image: Texture<f32, 2>, x: &[f32]) {
    let mut random = Philox::new(7, t.block_rank() as u64);
    for at in t.grid_elements(out.extent()) {
        let a = random.normal::<f32>().exp().powf(x[t.thread_rank()]).tan().cbrt();
        let b = x.iter().rev().enumerate().map(|(k, x)| k as f32 * x).sum::<f32>();
        out[at].set(image.sample(crate::Sampler::linear(), [a, b]));
    }
    out[[0, 0]].set(t.block_reduce(x[0], |a, b| a + b));
}

#[test]
fn the_hosts_library_has_no_checks_and_nothing_of_a_devices() {
    let counts = |program: &Program| {
        let checks = program.messages.iter().filter(|own| own.outline().contains("overflow"));
        let [pixels, functions] =
            ["read_pixel", "= exp "].map(|word| count(program.kernel(), word));
        [checks.count(), pixels.min(1), functions.min(1), count(program.kernel(), "line ")]
    };
    assert_eq!(counts(for_host::<library_calls>()), [0; 4]);
    assert_eq!(counts(super::program::<library_calls>()), [0, 1, 1, 0]);
}

#[kernel]
fn many_samples(out: &mut f32, image: Texture<f32, 3>) {
    let one = |x: f32| image.sample(crate::Sampler::linear(), [x; 3]);
    let six = |x: f32| one(one(one(one(one(one(x))))));
    let more = |x: f32| six(six(six(six(six(six(x))))));
    *out = more(more(more(more(more(*out)))));
}

#[test]
fn filtering_in_software_does_not_make_a_kernel_too_large() {
    let program = lower::<many_samples>(Purpose::Host, Default::default()).unwrap();
    assert_eq!(count(program.kernel(), "load param1"), 6 * 6 * 5 * 8);
}

#[kernel]
fn smooth(Idx([i]): Idx, to: &mut f32, from: &[f32]) {
    let left = if i > 0 { i - 1 } else { i + 1 };
    *to = from[left] + (0..3).map(|k| from[2 * i + k]).sum::<f32>();
}

#[test]
fn a_proof_leaves_the_kernel_that_a_device_gets() {
    let programs = [for_host::<smooth>(), super::program::<smooth>()];
    assert_eq!(programs.map(|program| count(program.kernel(), "overflows")), [4, 0]);
    let [host, device] =
        programs.map(|own| proved_of(own, [1, 1, 900], &[[1, 1, 900], [1, 1, 1801]]));
    // Only which integers are narrow differs.
    for word in ["overflows", "fault", "select", "load"] {
        let counts = |own: crate::compiler::Proved| {
            [own.edge, own.inner].map(|form| count(&form.kernel, word))
        };
        assert_eq!(counts(host), counts(device), "{word}");
    }
    assert_eq!(count(&host.edge.kernel, "overflows"), 0);
}

#[kernel]
fn halves(out: &mut u32, a: &u32, b: &u32) {
    let sum = *a + *b;
    *out = (*b - 1) ^ (*b - 1 + 1) ^ (sum / 2 + sum / 2);
}

#[test]
fn a_check_that_stays_proves_later_ones() {
    let form = proved_of(for_host::<halves>(), [1, 1, 9], &[[1, 1, 9]; 3]).edge;
    assert_eq!(
        [for_host::<halves>().kernel(), &form.kernel].map(|own| count(own, "overflows")),
        [4, 2]
    );
    expect("overflows.ir", &overflows(&form.kernel).unwrap());
}

#[kernel]
fn strided(sum: &mut f32, first: &usize, len: &usize, x: &[f32]) {
    let (first, len, mut k) = (*first, *len, 0);
    while k < len - 1 {
        *sum += x[first + 3 * k];
        k += 1;
    }
}

#[test]
fn checks_that_follow_a_counter_are_hoisted() {
    let text = for_host::<strided>().unproved().unwrap().kernel.to_string();
    let faults = Vec::from_iter(text.split("loop").skip(1).map(|own| count(&own, "fault")));
    assert_eq!(faults, [0, 5], "{text}");
}

#[kernel]
fn long_rounds(out: &mut u32, x: &[u32; 64]) {
    for x in x {
        *out = ((*out + x) * 3 + 1) * x - 2 + (x >> 1);
    }
}

#[test]
fn checks_do_not_keep_a_loop_from_being_unrolled() {
    let form = for_host::<long_rounds>().unproved().unwrap();
    assert_eq!([count(&form.kernel, "loop"), count(&form.kernel, "overflows")], [0, 6 * 64]);
}
