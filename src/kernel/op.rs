//! The ways that [`reduce`](crate::Queue::reduce) combines a kernel's results.
//!
//! A reduction adds in blocks and then as a tree, so its rounding error grows slowly. Its order
//! depends on the kernel, the arguments' extent and alignment, and the device, never on timing.

use super::{Element, Number};
use crate::compiler::types::Combine;
use guanaco_macros::device;

/// A way to combine two values, for reductions and scans.
#[device]
pub trait Operator<T: Element>: Copy + 'static {
    /// The value that changes no other when it is combined with it.
    fn identity() -> T;

    /// Combines two values. It must be associative, up to rounding.
    fn combine(a: T, b: T) -> T;
}

/// One of [`Sum`], [`Product`], [`Min`] and [`Max`].
#[expect(private_bounds, reason = "sealed")]
pub trait Reduction<T>: Sealed + Copy + 'static {}

pub(crate) trait Sealed {
    const COMBINE: Combine;
}

/// Adds. Integers wrap, and the sum of nothing is 0.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// Multiplies. Integers wrap, and the product of nothing is 1.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Product;

/// The least value, or NaN if there is one. -0 is less than +0. Of nothing, it is infinity or `MAX`.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest value, or NaN if there is one. Of nothing, it is minus infinity or `MIN`.
#[device]
#[derive(Clone, Copy, Debug)]
pub struct Max;

#[device]
impl<T: Number> Operator<T> for Sum {
    #[inline(always)]
    fn identity() -> T {
        T::zero()
    }

    #[inline(always)]
    fn combine(a: T, b: T) -> T {
        a.__plus(b)
    }
}

#[device]
impl<T: Number> Operator<T> for Product {
    #[inline(always)]
    fn identity() -> T {
        T::one()
    }

    #[inline(always)]
    fn combine(a: T, b: T) -> T {
        a.__times(b)
    }
}

#[device]
impl<T: Number> Operator<T> for Min {
    #[inline(always)]
    fn identity() -> T {
        T::of(f32::INFINITY)
    }

    #[inline(always)]
    fn combine(a: T, b: T) -> T {
        if is_nan(a) | (a < b) | (a == b) & has_minus(a) { a } else { b }
    }
}

#[device]
impl<T: Number> Operator<T> for Max {
    #[inline(always)]
    fn identity() -> T {
        T::of(f32::NEG_INFINITY)
    }

    #[inline(always)]
    fn combine(a: T, b: T) -> T {
        if is_nan(a) | (a > b) | (a == b) & !has_minus(a) { a } else { b }
    }
}

#[device]
#[inline(always)]
#[expect(clippy::eq_op, reason = "only a NaN differs from itself")]
pub(super) fn is_nan<T: Number>(value: T) -> bool {
    value != value
}

/// Whether `value` is a float with its sign bit set.
#[device]
#[inline(always)]
fn has_minus<T: Number>(value: T) -> bool {
    T::__IS_FLOAT & (value.__to_bits() >> (T::__BITS - 1) != 0)
}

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
