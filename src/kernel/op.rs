//! The operators of reductions and scans.
//!
//! [`Sum`], [`Product`], [`Min`] and [`Max`] take numbers, and arrays of numbers element by element.
//! A tuple of operators combines tuples, so `(Min, Max)` finds two results in one pass.
//!
//! A reduction takes its values in row-major order, and combines them as a binary tree. It splits
//! them at the greatest power of two that is less than their number, reduces both parts in the same
//! way, and combines the first total with the second. So it gives the same bits on every device,
//! and its rounding error grows slowly.

use super::{Element, Integer, Number};
use guanaco_macros::device;
use num_complex::Complex;
use std::array::from_fn;

/// A way to combine two values.
///
/// ```
/// # use guanaco::prelude::*;
/// #[derive(Clone, Copy)]
/// struct Union;
///
/// #[device]
/// impl op::Operator<u32> for Union {
///     fn identity() -> u32 {
///         0
///     }
///
///     fn combine(a: u32, b: u32) -> u32 {
///         a | b
///     }
/// }
/// # for_each_device!(|dev| {
/// let sets = Buffer::from_slice(&dev, &[0b001_u32, 0b101])?;
/// assert_eq!(Queue::blocking(&dev)?.reduce(Union, &sets)?, 0b101);
/// # Ok(()) }).unwrap();
/// ```
#[device(library)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not combine values of `{T}`",
    note = "a tuple of operators needs a tuple of values: reduce a kernel that returns one",
    note = "`ArgMin` and `ArgMax` need `(index, value)`: for a region, use `argmin` or `argmax`",
    note = "for a type of your own, implement `op::Operator` and mark the impl #[device]"
)]
pub trait Operator<T: Element>: Copy + 'static {
    /// Whether the total has the same bits in any order of the values, apart from the bits of a
    /// NaN.
    #[doc(hidden)]
    const __IS_ORDERLESS: bool = false;

    /// The value that changes no other when it is combined with it.
    fn identity() -> T;

    /// Combines two values. It must be associative, up to rounding. `a` comes before `b`.
    fn combine(a: T, b: T) -> T;
}

/// Adds numbers, including [`Complex`] ones. Integers wrap, and the sum of nothing is 0.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// Multiplies numbers, including [`Complex`] ones. Integers wrap, and the product of nothing is 1.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct Product;

/// The least value, or NaN if there is one. -0 is less than +0. With no values, it gives infinity
/// or `MAX`.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value, or NaN if there is one. With no values, it gives minus infinity or `MIN`.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct Max;

/// Takes pairs `(index, value)`, and keeps the one with the least value, or with a NaN if there is
/// one.
///
/// An index is an integer or a `[usize; D]`. Among equal values (-0 and +0 too) the least index
/// wins. With no values, the index is `MAX`.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct ArgMin;

/// As [`ArgMin`], for the greatest value.
#[device(library)]
#[derive(Clone, Copy, Debug)]
pub struct ArgMax;

/// Each row has an operator's generics and type, its identity, and the combination of two values.
/// It may end with the condition under which `__IS_ORDERLESS` holds.
macro_rules! operators {
    ($($name:ty: [$($generics:tt)*] $ty:ty = $identity:expr, |$a:ident, $b:ident| $both:expr $(, $orderless:expr)?;)*) => { $(
        #[device(library)]
        impl<$($generics)*> Operator<$ty> for $name {
            $(const __IS_ORDERLESS: bool = $orderless;)?

            #[inline(always)]
            fn identity() -> $ty {
                $identity
            }

            #[inline(always)]
            fn combine($a: $ty, $b: $ty) -> $ty {
                $both
            }
        }
    )* };
}

// The tests have no branches, so that they vectorise.
operators! {
    Sum: [T: Number] T = T::zero(), |a, b| a.__plus(b), !T::__IS_FLOAT;
    Product: [T: Number] T = T::one(), |a, b| a.__times(b), !T::__IS_FLOAT;
    Min: [T: Number] T = T::of(f32::INFINITY),
        |a, b| if is_nan(a) | (a < b) | (a == b) & has_minus(a) { a } else { b }, true;
    Max: [T: Number] T = T::of(f32::NEG_INFINITY),
        |a, b| if is_nan(a) | (a > b) | (a == b) & !has_minus(a) { a } else { b }, true;

    Sum: [T: Number, const N: usize] [T; N] = [T::zero(); N], |a, b| each::<T, Self, N>(a, b);
    Product: [T: Number, const N: usize] [T; N] = [T::one(); N], |a, b| each::<T, Self, N>(a, b);
    Min: [T: Number, const N: usize] [T; N] = [T::of(f32::INFINITY); N],
        |a, b| each::<T, Self, N>(a, b);
    Max: [T: Number, const N: usize] [T; N] = [T::of(f32::NEG_INFINITY); N],
        |a, b| each::<T, Self, N>(a, b);

    Sum: [T: Number] Complex<T> = Complex { re: T::zero(), im: T::zero() },
        |a, b| Complex { re: a.re.__plus(b.re), im: a.im.__plus(b.im) };
    Product: [T: super::Real] Complex<T> = Complex { re: T::one(), im: T::zero() },
        |a, b| Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re };

    ArgMin: [I: Integer, T: Number] (I, T) = (I::of(f32::INFINITY), T::of(f32::INFINITY)),
        |a, b| if wins(a.1, b.1, a.1 < b.1, a.0 < b.0) { a } else { b };
    ArgMax: [I: Integer, T: Number] (I, T) = (I::of(f32::INFINITY), T::of(f32::NEG_INFINITY)),
        |a, b| if wins(a.1, b.1, a.1 > b.1, a.0 < b.0) { a } else { b };
    ArgMin: [T: Number, const D: usize] ([usize; D], T) = ([usize::MAX; D], T::of(f32::INFINITY)),
        |a, b| if wins(a.1, b.1, a.1 < b.1, is_before(a.0, b.0)) { a } else { b };
    ArgMax: [T: Number, const D: usize] ([usize; D], T) = ([usize::MAX; D], T::of(f32::NEG_INFINITY)),
        |a, b| if wins(a.1, b.1, a.1 > b.1, is_before(a.0, b.0)) { a } else { b };
}

macro_rules! tuples {
    ($(($($field:tt $t:ident $op:ident),*))*) => { operators! { $(
        ($($op,)*): [$($t: Element, $op: Operator<$t>,)*] ($($t,)*) = ($($op::identity(),)*),
            |a, b| ($($op::combine(a.$field, b.$field),)*);
    )* } };
}
tuples! {
    (0 T0 O0, 1 T1 O1)
    (0 T0 O0, 1 T1 O1, 2 T2 O2)
    (0 T0 O0, 1 T1 O1, 2 T2 O2, 3 T3 O3)
    (0 T0 O0, 1 T1 O1, 2 T2 O2, 3 T3 O3, 4 T4 O4)
    (0 T0 O0, 1 T1 O1, 2 T2 O2, 3 T3 O3, 4 T4 O4, 5 T5 O5)
}

#[device(library)]
#[inline(always)]
fn each<T: Element, O: Operator<T>, const N: usize>(a: [T; N], b: [T; N]) -> [T; N] {
    from_fn(|i| O::combine(a[i], b[i]))
}

/// Whether the pair with the value `a` is kept, given how the values and the indices compare.
#[device(library)]
#[inline(always)]
fn wins<T: Number>(a: T, b: T, is_better: bool, is_first: bool) -> bool {
    is_better | is_first & (a == b) | is_nan(a) & (is_first | !is_nan(b))
}

/// Whether `a` comes before `b` in row-major order.
#[device(library)]
#[inline(always)]
fn is_before<const D: usize>(a: [usize; D], b: [usize; D]) -> bool {
    let mut is_before = false;
    for axis in (0..D).rev() {
        is_before = (a[axis] < b[axis]) | (a[axis] == b[axis]) & is_before;
    }
    is_before
}

#[device(library)]
#[inline(always)]
#[expect(clippy::eq_op, reason = "only a NaN differs from itself")]
fn is_nan<T: Number>(value: T) -> bool {
    value != value
}

/// Whether `value` is a float with its sign bit set.
#[device(library)]
#[inline(always)]
fn has_minus<T: Number>(value: T) -> bool {
    T::__IS_FLOAT & (value.__to_bits() >> (T::__BITS - 1) != 0)
}
