//! The ways that [`reduce`](crate::Queue::reduce) combines a kernel's results.
//!
//! A reduction adds in blocks and then as a tree, so its rounding error grows slowly. Its order
//! depends on the kernel, the arguments' extent and alignment, and the device, never on timing.

use super::Number;
use crate::compiler::types::Combine;

/// One of [`Sum`], [`Product`], [`Min`] and [`Max`].
#[expect(private_bounds, reason = "sealed")]
pub trait Reduction<T>: Sealed + Copy + 'static {}

pub(crate) trait Sealed {
    const COMBINE: Combine;
}

/// Adds. Integers wrap, and the sum of nothing is 0.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// Multiplies. Integers wrap, and the product of nothing is 1.
#[derive(Clone, Copy, Debug)]
pub struct Product;

/// The least value, or NaN if there is one. -0 is less than +0. Of nothing, it is infinity or `MAX`.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value, or NaN if there is one. Of nothing, it is minus infinity or `MIN`.
#[derive(Clone, Copy, Debug)]
pub struct Max;

macro_rules! reductions {
    ($($name:ident)*) => { $(
        impl Sealed for $name {
            const COMBINE: Combine = Combine::$name;
        }

        impl<T: Number> Reduction<T> for $name {}
    )* };
}
reductions!(Sum Product Min Max);

/// The same as generated code does, and without branches so that it vectorises.
#[inline(always)]
pub(crate) fn combine<T: Number>(how: Combine, a: T, b: T) -> T {
    #[expect(clippy::eq_op, reason = "a test for NaN")]
    let is_nan = a != a;
    let is_negative = T::__IS_FLOAT & (a.__to_bits() >> (T::__BITS - 1) != 0);
    let a_wins = match how {
        Combine::Sum => return a.__plus(b),
        Combine::Product => return a.__times(b),
        Combine::Min => (a < b) | (a == b) & is_negative,
        Combine::Max => (a > b) | (a == b) & !is_negative,
    };
    if is_nan | a_wins { a } else { b }
}
