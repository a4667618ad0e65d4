//! Faults that users of other kernel compilers have met, each with its answer written out.
//!
//! A device's compiler folds constants by other code than it runs, so each case gets its input
//! from a buffer, and again as a constant.

use crate::support::refused;
use guanaco::prelude::*;

macro_rules! known {
    ($($name:ident($input:ty = $value:expr) -> $output:ty = $expected:expr;)*) => {
        mod known {
            use super::*;

            conformance! { $(
                fn $name<A: Acc>(dev: &Device<A>) -> Result<()> {
                    let kernel = inline_kernel!(|out: &mut [$output; 2], input: &$input| {
                        *out = [super::$name(*input), super::$name($value)]
                    });
                    let (input, mut out) = (Buffer::from_slice(dev, &[$value])?, Buffer::zeros(dev, 1)?);
                    Queue::blocking(dev)?.for_each(kernel.bind(&mut out, &input))?;
                    assert_eq!(out.to_vec()?, [[$expected; 2]]);
                    Ok(())
                }
            )* }
        }
    };
}

known! {
    casts_saturate(([f32; 5], i8) = ([3e9, -1.5, f32::NAN, 300.7, 1e20], -1))
        -> (i32, u32, i32, u8, u32, u32) = (i32::MAX, 0, 0, 255, u32::MAX, u32::MAX);
    shifts_and_rotations((u64, u8, i32, u32, u32) = (0x0123_4567_89ab_cdef, 0x81, -8, 33, 9))
        -> (u64, u8, i32, u32, u8) = (0x9abc_def0_1234_5678, 3, -4, 2, 2);
    exits_in_a_match_leave_the_loop(u32 = 10) -> u32 = 515;
    values_are_copied((i32, i32, i32) = (5, 1, 2)) -> [i32; 4] = [6, 5, 5, 8];
    lazy_operators([u8; 5] = [4, 4, 7, 7, 9]) -> [[u8; 5]; 2] = [[1, 0, 1, 0, 1], [0, 1, 0, 1, 0]];
    comparisons_with_nan(f32 = f32::NAN) -> ([u8; 3], [f32; 2]) = ([1, 0, 1], [1.0; 2]);
    signed_division([i32; 3] = [-7, 2, 4]) -> [i32; 4] = [-3, -1, -3, 1];
    rounding_is_exact([f32; 5] = [2.0, 5.0, 3.0, 1.0 + 1.0 / 4096.0, -1.0 - 1.0 / 2048.0])
        -> ([u32; 2], [f32; 2]) = ([0x3fb5_04f3, 0x3fd5_5555], [0.0, 1.0 / 16_777_216.0]);
}

#[device]
fn casts_saturate(([a, b, c, d, e], n): ([f32; 5], i8)) -> (i32, u32, i32, u8, u32, u32) {
    (a as i32, b as u32, c as i32, d as u8, e as u32, n as u32)
}

#[device]
fn shifts_and_rotations(
    (wide, byte, signed, far, near): (u64, u8, i32, u32, u32),
) -> (u64, u8, i32, u32, u8) {
    let wrapped = std::num::Wrapping(1_u32) << far as usize;
    (wide.rotate_right(28), byte.rotate_left(1), signed >> 1, wrapped.0, 1_u8.wrapping_shl(near))
}

#[device]
fn exits_in_a_match_leave_the_loop(end: u32) -> u32 {
    let mut total = 0;
    for i in 0..end {
        match i % 4 {
            1 => continue,
            3 if i > 4 => break,
            _ => total += i,
        }
        total += 100;
    }
    total
}

#[device]
fn incremented(mut x: i32) -> i32 {
    x += 1;
    x
}

#[device]
fn values_are_copied((x, mut p, mut q): (i32, i32, i32)) -> [i32; 4] {
    for _ in 0..3 {
        (p, q) = (q, p + q);
    }
    [incremented(x), x, p, q]
}

#[device]
fn lazy_operators(x: [u8; 5]) -> [[u8; 5]; 2] {
    let mut flags = [[9; 5]; 2];
    for i in 0..x.len() {
        flags[0][i] = u8::from(i == 0 || x[i - 1] != x[i]);
        flags[1][i] = u8::from(i != 0 && x[i - 1] == x[i]);
    }
    flags
}

#[device]
#[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord)]
fn comparisons_with_nan(x: f32) -> ([u8; 3], [f32; 2]) {
    ([x != x, x < 1.0, !(x >= 1.0)].map(u8::from), [x.max(1.0), 1.0_f32.min(x)])
}

#[device]
fn signed_division([n, two, four]: [i32; 3]) -> [i32; 4] {
    [n / two, n % two, n % four, n.rem_euclid(four)]
}

#[device]
fn rounding_is_exact([two, five, three, a, c]: [f32; 5]) -> ([u32; 2], [f32; 2]) {
    ([two.sqrt(), five / three].map(f32::to_bits), [a * a + c, a.mul_add(a, c)])
}

#[derive(Clone, Copy, Element)]
#[repr(C, align(16))]
struct Aligned {
    small: u8,
    wide: f64,
    medium: u16,
}

#[kernel]
fn add_fields(
    out: &mut [f64; 4],
    element: &Aligned,
    first: u8,
    value: Aligned,
    array: [Aligned; 2],
) {
    let constant = Aligned { small: 1, wide: 2.5, medium: 300 };
    *out = [value, array[1], *element, constant]
        .map(|own| f64::from(first) + f64::from(own.small) + own.wide + f64::from(own.medium));
}

#[kernel]
#[allow(unconditional_panic)]
fn divide_constants(out: &mut i32, case: u32) {
    let (zero, least) = (0, i32::MIN);
    *out = if case == 0 { 7 / zero } else { least / -1 };
}

#[kernel]
fn shift_too_far(out: &mut (u32, u8), far: &usize, near: &u32) {
    *out = (1 << *far, 1 << *near);
}

conformance! {
    fn an_aligned_struct_follows_a_byte<A: Acc>(dev: &Device<A>) -> Result<()> {
        let value = Aligned { small: 1, wide: 2.5, medium: 300 };
        let array = [Aligned { small: 9, wide: 9.0, medium: 9 }, value];
        let (elements, mut out) = (Buffer::from_slice(dev, &[value; 3])?, Buffer::zeros(dev, 3)?);
        Queue::blocking(dev)?.for_each(add_fields::bind(&mut out, &elements, 7, value, array))?;
        assert_eq!(out.to_vec()?, [[310.5; 4]; 3]);
        Ok(())
    }

    /// `tests/kernels/faults.rs` has the operands in buffers.
    fn a_bad_division_of_constants_is_a_fault<A: Acc>(dev: &Device<A>) -> Result<()> {
        for (case, why) in [(0, "divide by zero"), (1, "overflow")] {
            let mut out = Buffer::zeros(dev, 1)?;
            let outcome = Queue::blocking(dev)?.for_each(divide_constants::bind(&mut out, case));
            refused(outcome, ErrorKind::KernelFault, &[why]);
        }
        Ok(())
    }

    fn a_shift_wraps_its_count_unless_rustc_checks_it<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (far, near) = (Buffer::from_slice(dev, &[33])?, Buffer::from_slice(dev, &[9])?);
        let mut out = Buffer::zeros(dev, 1)?;
        let outcome = Queue::blocking(dev)?.for_each(shift_too_far::bind(&mut out, &far, &near));
        if cfg!(debug_assertions) && [CpuSerial::NAME, CpuRayon::NAME].contains(&A::NAME) {
            refused(outcome, ErrorKind::KernelFault, &["shift left with overflow"]);
        } else {
            outcome?;
            assert_eq!(out.to_vec()?, [(2, 2)]);
        }
        Ok(())
    }
}
