//! `Wrapping`, `Reverse` and `PhantomData`.

use super::{mirrors::*, plain};
use crate::kernel::Integer;
use guanaco_macros::builtin;
use std::{
    cmp::{Ordering, Reverse},
    marker::PhantomData,
    num::Wrapping,
    ops,
};

/// The number in a `Wrapping`, or the number itself, behind any references.
#[builtin]
fn number<R: WrappingOperand, T>(operand: R) -> T {
    if R::IS_WRAPPED { plain::<_, Wrapping<T>>(operand).0 } else { plain(operand) }
}

pub trait WrappingOperand {
    const IS_WRAPPED: bool = false;
}

impl<T> WrappingOperand for Wrapping<T> {
    const IS_WRAPPED: bool = true;
}

impl<T> WrappingOperand for &Wrapping<T> {
    const IS_WRAPPED: bool = true;
}

impl<T: Integer> WrappingOperand for T {}

/// A divisor that cannot overflow: `MIN / -1` wraps to the same result as `MIN / 1`.
#[builtin]
fn divisor<T: Integer>(dividend: T, by: T) -> T {
    let overflows = T::__MIN < T::__ZERO && dividend == T::__MIN && by == T::__ZERO - T::__ONE;
    if overflows { T::__ONE } else { by }
}

macro_rules! arithmetic {
    ($($op:ident $twin:ident $method:ident $assign_op:ident $assign_twin:ident $assign:ident $symbol:tt $right:ty $(, $guard:ident)?;)*) => { $(
        #[builtin]
        impl<T: Integer, R: WrappingOperand> $twin<R> for Wrapping<T> where Self: ops::$op<R, Output = Self> {
            fn $method(self, other: R) -> Self {
                let other = number::<R, $right>(other);
                $(let other = $guard(self.0, other);)?
                Wrapping(self.0 $symbol other)
            }
        }

        #[builtin]
        impl<T: Integer, R: WrappingOperand> $assign_twin<R> for Wrapping<T> where Self: ops::$assign_op<R> {
            fn $assign(&mut self, other: R) {
                let other = number::<R, $right>(other);
                $(let other = $guard(self.0, other);)?
                self.0 = self.0 $symbol other;
            }
        }
    )* };
}

arithmetic! {
    Add AddTwin add AddAssign AddAssignTwin add_assign + T;
    Sub SubTwin sub SubAssign SubAssignTwin sub_assign - T;
    Mul MulTwin mul MulAssign MulAssignTwin mul_assign * T;
    Div DivTwin div DivAssign DivAssignTwin div_assign / T, divisor;
    Rem RemTwin rem RemAssign RemAssignTwin rem_assign % T, divisor;
    BitAnd BitAndTwin bitand BitAndAssign BitAndAssignTwin bitand_assign & T;
    BitOr BitOrTwin bitor BitOrAssign BitOrAssignTwin bitor_assign | T;
    BitXor BitXorTwin bitxor BitXorAssign BitXorAssignTwin bitxor_assign ^ T;
    Shl ShlTwin shl ShlAssign ShlAssignTwin shl_assign << usize;
    Shr ShrTwin shr ShrAssign ShrAssignTwin shr_assign >> usize;
}

#[builtin]
impl<T: Integer> NotTwin for Wrapping<T>
where
    Self: ops::Not<Output = Self>,
{
    fn not(self) -> Self {
        Wrapping(!self.0)
    }
}

#[builtin]
impl<T: Integer> NegTwin for Wrapping<T>
where
    Self: ops::Neg<Output = Self>,
{
    fn neg(self) -> Self {
        Wrapping(T::__ZERO - self.0)
    }
}

/// Compares two wrappers as `$first` and `$second` of them compare.
macro_rules! comparisons {
    ($($wrapper:ident |$a:ident, $b:ident| $first:ident, $second:ident;)*) => { $(
        #[builtin]
        impl<T: PartialEqTwin> PartialEqTwin for $wrapper<T> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        #[builtin]
        impl<T: PartialOrdTwin> PartialOrdTwin for $wrapper<T> {
            fn partial_cmp(&self, $b: &Self) -> Option<Ordering> {
                let $a = self;
                PartialOrd::partial_cmp(&$first.0, &$second.0)
            }
        }

        #[builtin]
        impl<T: OrdTwin> OrdTwin for $wrapper<T> {
            fn cmp(&self, $b: &Self) -> Ordering {
                let $a = self;
                Ord::cmp(&$first.0, &$second.0)
            }
        }
    )* };
}

comparisons! {
    Wrapping |a, b| a, b;
    Reverse |a, b| b, a;
}

#[builtin]
impl<T: ?Sized> PartialEqTwin for PhantomData<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
