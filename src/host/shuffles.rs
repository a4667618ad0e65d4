//! Three steps of a pairwise sum of 4-byte values, with AVX. LLVM would make them one transposition,
//! which has four times the shuffles, so it is not shown what these do.

use crate::kernel::{Element, op::Operator};
use std::{
    arch::{asm, x86_64::__m256},
    mem::{MaybeUninit, transmute_copy},
};

const LANES: usize = 8;

/// A value may have padding.
type Vector = MaybeUninit<__m256>;

/// Combines the lanes that `$shuffle` takes from two vectors for `$first` with those for `$second`.
macro_rules! step {
    ($shuffle:literal, $first:literal, $second:literal) => {
        |a: Vector, b: Vector| {
            let (first, second): (Vector, Vector);
            // SAFETY: the function has AVX, and the instructions only move whole lanes. Each lane is
            // a `T`, and both types have 32 bytes.
            unsafe {
                asm!(
                    concat!($shuffle, " {first}, {a}, {b}, ", $first),
                    concat!($shuffle, " {second}, {a}, {b}, ", $second),
                    first = out(ymm_reg) first,
                    second = lateout(ymm_reg) second,
                    a = in(ymm_reg) a,
                    b = in(ymm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
                let [mut both, second]: [[T; LANES]; 2] = transmute_copy(&[first, second]);
                for (own, other) in both.iter_mut().zip(second) {
                    *own = O::combine(*own, other);
                }
                transmute_copy::<_, Vector>(&both)
            }
        }
    };
}

/// The total of each 8 of 64 `values`, which have 4 bytes each.
#[target_feature(enable = "avx")]
#[inline]
pub(super) fn totals_of_eights<T: Element, O: Operator<T>>(values: &[T]) -> [T; LANES] {
    assert!(size_of::<T>() == 4 && values.len() == LANES * LANES);
    // SAFETY: it has just that many bytes.
    let [a, b, c, d, e, f, g, h] =
        unsafe { values.as_ptr().cast::<[Vector; 8]>().read_unaligned() };
    // Shuffles within the halves of a vector are the quickest, so those are joined last.
    let (neighbours, halves) = (step!("vshufps", 0x88, 0xdd), step!("vperm2f128", 0x20, 0x31));
    let first = neighbours(neighbours(a, b), neighbours(c, d));
    let second = neighbours(neighbours(e, f), neighbours(g, h));
    // SAFETY: each lane is a `T`.
    unsafe { transmute_copy(&halves(first, second)) }
}
