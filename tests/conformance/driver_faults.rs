//! Kernels that some driver gets wrong unless the library works around it.

use crate::support::{self, refused};
use guanaco::prelude::*;

/// Each operation on floats, also in forms that the laws of real numbers would simplify.
#[device]
fn operations<T: Real>([a, b, c]: [T; 3]) -> [T; 24] {
    let flag = |holds: bool| if holds { T::one() } else { T::zero() };
    [
        a + b,
        a - b,
        a * b,
        a / b,
        a % b,
        a.remainder(b),
        a.mul_add(b, c),
        a.sqrt(),
        a.min(b),
        a.max(b),
        -a,
        a.abs(),
        a.copysign(b),
        a.floor(),
        a.ceil(),
        a.round(),
        flag(a < b),
        flag(a == b),
        flag(a >= T::zero()),
        flag(a.is_subnormal()),
        a * T::zero(),
        a + T::zero(),
        T::zero() - a,
        a.sqrt() * a.sqrt(),
    ]
}

#[kernel]
fn operate<T: Real>(out: &mut [T; 24], inputs: &[T; 3]) {
    *out = operations(*inputs);
}

#[kernel]
fn same(x: &f32) -> f32 {
    *x
}

#[kernel]
fn add_up(x: &f32, total: Cells<f32>) {
    total[0].fetch_add(*x);
}

/// In a value, in an array and in memory.
#[kernel]
fn add_in_order(totals: &mut [f32; 3], cell: Cells<f32>, x: &[f32]) {
    let mut array = [0.0; 9];
    x.iter().for_each(|own| array[x.len() % 9] += own);
    x.iter().for_each(|own| cell[0].set(cell[0].get() + own));
    *totals = [x.iter().sum(), array[x.len() % 9], cell[0].get()];
}

#[kernel]
fn narrow_and_widen(x: &mut f64) {
    *x = f64::from(*x as f32);
}

/// Often special, tiny, of few digits or about to cancel. `fraction` is its number of bits.
fn triples<T: Real>(fraction: u32, from_bits: fn(u64) -> T) -> Vec<[T; 3]> {
    let (mut rng, width) = (fastrand::Rng::with_seed(5), 8 * size_of::<T>() as u32);
    let top = (1 << (width - 1 - fraction)) - 1;
    let mut float = || {
        let exponents = [
            0,
            0,
            rng.u64(..30),
            top / 4 + rng.u64(..3),
            top / 2 + rng.u64(..3),
            rng.u64(..=top),
            top,
        ];
        let (exponent, digits) = (exponents[rng.usize(..7)], rng.u64(..1 << fraction));
        let few = rng.u32(..fraction);
        let digits = [0, digits, digits, digits >> few, digits >> few << few, (1 << fraction) - 1]
            [rng.usize(..6)];
        // A signalling NaN may win a minimum.
        let digits = if exponent == top && digits != 0 { 1 << (fraction - 1) } else { digits };
        from_bits(rng.u64(..2) << (width - 1) | exponent << fraction | digits)
    };
    let pair = |_| {
        let [a, b, c] = [float(), float(), float()];
        [[a, b, c], [a, b, -(a * b)]]
    };
    (0..10_000).flat_map(pair).collect()
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

fn check_operations<T: Real, A: Acc>(dev: &Device<A>, inputs: &[[T; 3]]) -> Result<()> {
    // The host goes first, since a runtime may leave this thread flushing.
    let expected = Vec::from_iter(inputs.iter().map(|&own| operations(own).map(f64::of)));
    let mut out = Buffer::zeros(dev, inputs.len())?;
    Queue::blocking(dev)?.for_each(operate::bind(&mut out, &Buffer::from_slice(dev, inputs)?))?;
    for ((found, expected), own) in out.to_vec()?.into_iter().zip(expected).zip(inputs) {
        for (number, (found, expected)) in found.map(f64::of).into_iter().zip(expected).enumerate()
        {
            assert!(
                is_same(found, expected),
                "operation {number} of {:?} is {found:e}, not {expected:e}",
                own.map(f64::of)
            );
        }
    }
    Ok(())
}

pub fn check_singles<A: Acc>(dev: &Device<A>) -> Result<()> {
    check_operations(dev, &triples(23, |bits| f32::from_bits(bits as u32)))?;
    let (queue, tiny) =
        (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1, 7, 3].map(f32::from_bits))?);
    assert_eq!(queue.reduce(op::Max, same::bind(&tiny))?.to_bits(), 7);
    let mut total = Buffer::zeros(dev, 1)?;
    queue.for_each(add_up::bind(&tiny, &mut total))?;
    total.to_vec().map(|total| assert_eq!(total[0].to_bits(), 11))
}

#[kernel]
fn churn(x: &mut u32, rounds: u32) {
    for round in 0..rounds {
        *x = x.rotate_left(5) ^ round;
    }
}

/// To a compiler without jumps, each check is one more level of branches.
#[kernel]
fn chase(x: &mut u32, next: &[u32]) {
    let hop = |at: u32| next[at as usize];
    let five = |at| hop(hop(hop(hop(hop(at)))));
    let twenty_five = |at| five(five(five(five(five(at)))));
    *x = twenty_five(twenty_five(twenty_five(twenty_five(twenty_five(*x)))));
}

#[kernel]
fn one(_: Idx<1>) -> u32 {
    1
}

#[kernel]
fn mangle(x: &mut u8, pair: &[u8; 2]) {
    let [a, b] = *pair;
    let third = ((((a & 7) + 9) * 3 - (b & 3)) << 1) / 3;
    *x = (((third ^ a) >> 1 | b & 17) & !2) % 100;
}

/// Chooses between a constant and a number that is widened in each way.
#[kernel]
fn choose(out: &mut ([f32; 4], [u32; 3]), &(short, byte, is_taken): &(u16, u8, bool)) {
    let half = guanaco::f16::from_bits(short & 0x4fff).to_f32();
    *out = if is_taken {
        let floats = [short.into(), (short as i16).into(), byte.into(), (byte as i8).into()];
        (floats, [byte.into(), byte.max(9).into(), half as u32])
    } else {
        ([1.5, -2.0, 0.25, 3.0], [300, 7, 3])
    };
}

conformance! {
    fn a_choice_beside_a_widened_number_keeps_its_constant<A: Acc>(dev: &Device<A>) -> Result<()> {
        let inputs = Vec::from_iter((0..99_u16).map(|n| (n.wrapping_mul(40_503), (n * 5) as u8, n % 3 == 0)));
        let (mut out, mut expected) = (Buffer::zeros(dev, inputs.len())?, vec![Default::default(); inputs.len()]);
        expected.iter_mut().zip(&inputs).for_each(|(out, input)| choose(out, input));
        Queue::blocking(dev)?.for_each(choose::bind(&mut out, &Buffer::from_slice(dev, &inputs)?))?;
        out.to_vec().map(|out| assert_eq!(out, expected))
    }

    fn bytes_keep_their_masks<A: Acc>(dev: &Device<A>) -> Result<()> {
        let pairs = Vec::from_iter((0..4096_u16).map(|n| n.wrapping_mul(40_503).to_le_bytes()));
        let (mut x, mut expected) = (Buffer::zeros(dev, pairs.len())?, vec![0; pairs.len()]);
        expected.iter_mut().zip(&pairs).for_each(|(x, pair)| mangle(x, pair));
        Queue::blocking(dev)?.for_each(mangle::bind(&mut x, &Buffer::from_slice(dev, &pairs)?))?;
        x.to_vec().map(|x| assert!(x == expected))
    }

    fn every_f32_is_computed_as_rust_does<A: Acc>(dev: &Device<A>) -> Result<()> {
        check_singles(dev)
    }

    fn every_f64_is_computed_as_rust_does<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !support::has(dev, Aspect::Fp64) {
            return Ok(());
        }
        check_operations(dev, &triples(52, f64::from_bits))?;
        let singles = triples(23, |bits| f32::from_bits(bits as u32));
        let between = Vec::from_iter(singles.iter().map(|&[a, b, _]| f64::from(a) * 0.75 + f64::from(b) * 0.5));
        let mut x = Buffer::from_slice(dev, &between)?;
        Queue::blocking(dev)?.for_each(narrow_and_widen::bind(&mut x))?;
        for (found, wide) in x.to_vec()?.into_iter().zip(between) {
            assert!(is_same(found, f64::from(wide as f32)), "{wide:e} became {found:e}");
        }
        Ok(())
    }

    /// Some versions of llvmpipe end loops after 65,535 rounds.
    fn a_long_loop_has_all_its_rounds<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut x, mut expected) = (Buffer::from_slice(dev, &[1])?, 1);
        churn(&mut expected, 70_000);
        Queue::blocking(dev)?.for_each(churn::bind(&mut x, 70_000))?;
        x.to_vec().map(|x| assert_eq!(x, [expected]))
    }

    fn a_long_sum_leaves_nothing_out<A: Acc>(dev: &Device<A>) -> Result<()> {
        let len = if A::NAME.starts_with("cpu") { 99 } else { 10_000_000 };
        Queue::blocking(dev)?.reduce(op::Sum, one::bind().over(len)).map(|sum| assert_eq!(sum as usize, len))
    }

    fn a_loop_adds_floats_in_its_own_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let host = Vec::from_iter((1..1000).map(|i| 1.0 / i as f32));
        let (mut totals, mut cell) = (Buffer::zeros(dev, 1)?, Buffer::zeros(dev, 1)?);
        let x = Buffer::from_slice(dev, &host)?;
        Queue::blocking(dev)?.for_each(add_in_order::bind(&mut totals, &mut cell, &x))?;
        totals.to_vec().map(|totals| assert_eq!(totals, [[host.iter().sum::<f32>(); 3]]))
    }

    fn a_box_as_high_as_its_pitch_keeps_its_gaps<A: Acc>(dev: &Device<A>) -> Result<()> {
        let host = dev.allocator().kind(MemoryKind::Host);
        let (mut to, from) = (host.zeros([2, 3, 3])?, host.copy_of([2, 3, 3], &[1_u8; 18])?);
        Queue::blocking(dev)?.copy(&mut to.slice_mut((.., .., ..2))?, &from.slice((.., .., ..2))?)?;
        to.to_vec().map(|to| assert_eq!(to, [1, 1, 0].repeat(6)))
    }

    fn a_long_row_of_checks_is_made<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, next) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &Vec::from_iter(1..=130))?);
        let mut x = Buffer::from_slice(dev, &[0, 5])?;
        queue.for_each(chase::bind(&mut x, &next))?;
        assert_eq!(x.to_vec()?, [125, 130]);
        for start in [6, 57, 130] {
            let outcome = queue.for_each(chase::bind(&mut Buffer::from_slice(dev, &[0, start])?, &next));
            refused(outcome, ErrorKind::KernelFault, &["130"]);
        }
        Ok(())
    }
}

/// The audit runs each pass that works around these, and compares.
#[test]
fn the_workarounds_change_no_result() -> Result<()> {
    for dev in &guanaco::simulation::devices()[1..] {
        check_operations(dev, &triples(23, |bits| f32::from_bits(bits as u32))[..300])?;
        check_operations(dev, &triples(52, f64::from_bits)[..100])?;
        a_choice_beside_a_widened_number_keeps_its_constant(dev)?;
        a_long_row_of_checks_is_made(dev)?;
    }
    Ok(())
}
