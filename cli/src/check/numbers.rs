//! Arithmetic and control flow: a marked function on the device, against the same on the host.

use super::{Check, random, same};
use anyhow::Result;
use guanaco::{Closure, f16, prelude::*};
use std::fmt::Debug;

pub const CHECKS: &[Check] = &[
    Check { name: "integers", run: integers },
    Check { name: "f32", run: floats::<f32> },
    Check { name: "f64", run: floats::<f64> },
    Check { name: "subnormals", run: subnormals },
    Check { name: "functions-f32", run: functions::<f32> },
    Check { name: "functions-f64", run: functions::<f64> },
    Check { name: "loops", run: loops },
    Check { name: "structs", run: structs },
];

const CASES: usize = 2000;

#[kernel]
fn apply<X: Element, Y: Element, F: Fn(X, X) -> Y>(y: &mut Y, x: &[X; 2], f: F) {
    *y = f(x[0], x[1]);
}

/// Runs a function on all pairs of the `edges`, and on neighbours among the `others`.
fn agrees<X: Element, Y: Element + Debug>(
    queue: &Queue<AnyAcc>,
    edges: &[X],
    others: impl Iterator<Item = X>,
    on_host: fn(X, X) -> Y,
    on_device: impl Closure<Function: Fn(X, X) -> Y>,
) -> Result<()> {
    let mut pairs = Vec::from_iter(edges.iter().flat_map(|a| edges.iter().map(|b| [*a, *b])));
    pairs.extend(Vec::from_iter(others).array_windows());
    let x = Buffer::from_slice(&queue.device(), &pairs)?;
    let mut y = Buffer::zeros(&queue.device(), pairs.len())?;
    queue.for_each(apply::bind(&mut y, &x, on_device))?;
    same(&y.to_vec()?, pairs.iter().map(|&[a, b]| on_host(a, b)))
}

#[device]
fn of_integers(a: i64, b: i64) -> [i64; 14] {
    [
        a.wrapping_mul(b),
        a.checked_div(b).unwrap_or(1),
        (a as u64).checked_rem(b as u64).unwrap_or(2) as i64,
        a.wrapping_shr(b as u32),
        a.saturating_add(b),
        ((a as u64 as u128 * b as u64 as u128) >> 64) as i64,
        (a as i32).checked_rem_euclid(b as i32).unwrap_or(3) as i64,
        (a as u32).rotate_left(b as u32) as i64,
        (a.leading_zeros() + 100 * b.count_ones()) as i64,
        (a as i16).wrapping_neg() as i64,
        (a as i8).saturating_sub(b as i8) as i64,
        (a as u8).wrapping_mul(b as u8) as i64,
        (a as f32).to_bits() as i64,
        (a as f32 * 1.5) as i32 as i64,
    ]
}

fn integers(queue: &Queue<AnyAcc>) -> Result<()> {
    let edges = [0, 1, -1, 63, 64, -128, -32768, i32::MIN as i64, 1 << 32, i64::MIN, i64::MAX];
    let spread = |bits: u32| (bits as i64).wrapping_mul(0x1E37_79B9_7F4A_7C15) >> (bits % 60);
    let others = random(6, CASES).into_iter().map(spread);
    agrees(queue, &edges, others, of_integers, inline_kernel!(|a: i64, b: i64| of_integers(a, b)))
}

/// From -16 to 16.
fn moderate<T: Real>() -> impl Iterator<Item = T> {
    random(7, CASES).into_iter().map(|bits| T::of(bits as f64 / 524_287.0 - 16.0))
}

fn float_edges<T: Real>() -> [T; 9] {
    [0.0, -0.0, 1.0, -2.5, 7.0, 0.1, 2_f64.powi(100), f64::INFINITY, f64::NAN].map(T::of)
}

#[device]
fn of_floats<T: Real>(a: T, b: T) -> [T; 9] {
    [a * b + a, a.mul_add(b, a), a / b, a % b, a.sqrt(), a.min(b), a.round(), a.floor(), a.powi(3)]
}

fn floats<T: Real + Debug>(queue: &Queue<AnyAcc>) -> Result<()> {
    let on_device = inline_kernel!(|a: T, b: T| of_floats(a, b));
    agrees(queue, &float_edges(), moderate(), of_floats, on_device)
}

fn subnormals(queue: &Queue<AnyAcc>) -> Result<()> {
    let on_device = inline_kernel!(|a: f32, b: f32| of_floats(a, b));
    let edges = [1e-39, -3e-45, f32::MIN_POSITIVE, 0.25, 1e30];
    agrees(queue, &edges, [].into_iter(), of_floats, on_device)
}

#[device]
fn of_functions<T: Real>(a: T, b: T) -> [T; 6] {
    [a.exp(), a.ln(), a.sin(), a.atan2(b), a.abs().powf(b), a.erf()]
}

fn functions<T: Real + Debug>(queue: &Queue<AnyAcc>) -> Result<()> {
    let on_device = inline_kernel!(|a: T, b: T| of_functions(a, b));
    agrees(queue, &float_edges(), moderate(), of_functions, on_device)
}

/// Loops that threads leave at different times, and arrays with computed indices.
#[device]
fn of_loops(a: u32, b: u32) -> [u32; 12] {
    let mut counts = [0; 12];
    for round in 0..a % 5 {
        for k in 0..b % 23 {
            counts[(k + round) as usize % 11] += k + 1;
        }
    }
    let mut hailstone = a as u64;
    while hailstone > 1 {
        hailstone = if hailstone.is_multiple_of(2) { hailstone / 2 } else { 3 * hailstone + 1 };
        counts[11] += 1;
        if hailstone == b as u64 % 64 {
            break;
        }
    }
    counts[..6].sort();
    counts
}

fn loops(queue: &Queue<AnyAcc>) -> Result<()> {
    let on_device = inline_kernel!(|a: u32, b: u32| of_loops(a, b));
    agrees(queue, &[0, 4, 9], random(8, CASES).into_iter(), of_loops, on_device)
}

/// It has padding, and fields of each width.
#[derive(Clone, Copy, Debug, Element)]
struct Record {
    is_less: bool,
    wide: u64,
    half: f16,
    bytes: [u8; 3],
}

#[device]
fn of_structs(a: u32, b: u32) -> Record {
    Record {
        is_less: a < b,
        wide: a as u64 * b as u64,
        half: f16::from_f32(a as f32 / 4096.0) + f16::from_f32(b as f32 / 1024.0),
        bytes: [a as u8, b as u8, (a >> 8) as u8],
    }
}

fn structs(queue: &Queue<AnyAcc>) -> Result<()> {
    let on_device = inline_kernel!(|a: u32, b: u32| of_structs(a, b));
    agrees(queue, &[0, 1, u32::MAX], random(9, CASES).into_iter(), of_structs, on_device)
}
