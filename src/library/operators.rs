//! The arithmetic and bitwise operators, and what selects the twin of any operator.

use super::mirrors::{PartialEqTwin, PartialOrdTwin};
use crate::{
    compiler::intrinsic::{BinaryOp, Intrinsic, UnaryOp},
    twin::{Callee, Operator, Primitive, callee_of},
};
use guanaco_macros::{builtin, twin_of};
use std::ops;

/// A primitive, or a reference to one.
pub trait Operand {}

impl<T: Primitive> Operand for &T {}

macro_rules! operands {
    ($($t:ty)*) => { $(impl Operand for $t {})* };
}
operands!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

macro_rules! operators {
    (
        binary: $($op:ident $twin:ident $method:ident $assign:ident $assign_twin:ident $assign_method:ident $ir:ident),*;
        unary: $($unary:ident $unary_twin:ident $unary_method:ident),*;
        comparisons: $($comparison:ident $compare:ident),*;
    ) => {
        pub mod traits {
            use super::*;

            $(
                operators!(@binary $op $twin $method, Self => Self::Output, Intrinsic::Binary(BinaryOp::$ir));
                operators!(@binary $assign $assign_twin $assign_method, &mut Self => (), Intrinsic::Update(BinaryOp::$ir));
            )*
            $(
                #[builtin]
                #[diagnostic::on_unimplemented(message = "this operator on `{Self}` is not marked #[device]", note = "put #[device] on its impl")]
                pub trait $unary_twin: ops::$unary + Sized {
                    fn $unary_method(self) -> Self::Output {
                        intrinsic!(Intrinsic::Unary(UnaryOp::$unary))
                    }
                }

                #[diagnostic::do_not_recommend]
                impl<T: Operand + ops::$unary> $unary_twin for T {}
            )*
        }

        pub mod methods {
            pub use super::traits::{$($twin as _, $assign_twin as _,)* $($unary_twin as _),*};
        }

        /// A value for each operator, named as its method.
        #[expect(non_camel_case_types)]
        pub mod selectors {
            use super::{traits::*, *};

            $(operators!(@select $method, $twin<R>); operators!(@select $assign_method, $assign_twin<R>);)*
            $(operators!(@select $unary_method, $unary_twin);)*
            $(operators!(@select $compare, $comparison<R>, ?Sized);)*
        }
    };
    (@binary $op:ident $twin:ident $method:ident, $this:ty => $result:ty, $intrinsic:expr) => {
        #[builtin]
        #[diagnostic::on_unimplemented(message = "this operator on `{Self}` and `{R}` is not marked #[device]", note = "put #[device] on its impl")]
        pub trait $twin<R = Self>: ops::$op<R> + Sized {
            fn $method(self: $this, _: R) -> $result {
                intrinsic!($intrinsic)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<L: Operand + ops::$op<R>, R: Operand> $twin<R> for L {}
    };
    (@select $method:ident, $twin:ident $(<$r:ident>)? $(, ?$sized:ident)?) => {
        pub struct $method;

        impl<L: $twin $(<$r>)? $(+ ?$sized)?, R $(: ?$sized)?> Operator<L, R> for $method {
            #[inline(always)]
            fn callee() -> Callee {
                callee_of(twin_of!(<L as $twin $(<$r>)?>::$method))
            }
        }
    };
}

operators! {
    binary:
        Add AddTwin add AddAssign AddAssignTwin add_assign Add,
        Sub SubTwin sub SubAssign SubAssignTwin sub_assign Sub,
        Mul MulTwin mul MulAssign MulAssignTwin mul_assign Mul,
        Div DivTwin div DivAssign DivAssignTwin div_assign Div,
        Rem RemTwin rem RemAssign RemAssignTwin rem_assign Rem,
        BitAnd BitAndTwin bitand BitAndAssign BitAndAssignTwin bitand_assign And,
        BitOr BitOrTwin bitor BitOrAssign BitOrAssignTwin bitor_assign Or,
        BitXor BitXorTwin bitxor BitXorAssign BitXorAssignTwin bitxor_assign Xor,
        Shl ShlTwin shl ShlAssign ShlAssignTwin shl_assign Shl,
        Shr ShrTwin shr ShrAssign ShrAssignTwin shr_assign Shr;
    unary: Neg NegTwin neg, Not NotTwin not;
    comparisons: PartialEqTwin eq, PartialEqTwin ne, PartialOrdTwin lt, PartialOrdTwin le, PartialOrdTwin gt, PartialOrdTwin ge;
}

/// Gives twins to a binary operator of another crate, with each operand as a value or a reference.
/// `$function` takes the two values. The assigning form, if it is named, gets the same result.
macro_rules! operator {
    ($generics:tt $op:ident $twin:ident $method:ident $(, $assign_twin:ident $assign:ident)?: $left:ty, $right:ty => $result:ty, $function:path) => {
        operator!(@each $generics $op $twin $method $result, $function: ([] $left, $right) (['a,] &'a $left, $right) (['b,] $left, &'b $right) (['a, 'b,] &'a $left, &'b $right));
        $(
            operator!(@assign $generics $assign_twin $assign $function: $left, $right);
            operator!(@assign $generics $assign_twin $assign $function: $left, &$right);
        )?
    };
    (@each $generics:tt $op:ident $twin:ident $method:ident $result:ty, $function:path: $($operands:tt)*) => {
        $(operator!(@one $generics $op $twin $method $result, $function: $operands);)*
    };
    (@one [$($generics:tt)*] $op:ident $twin:ident $method:ident $result:ty, $function:path: ([$($lifetimes:tt)*] $left:ty, $right:ty)) => {
        #[builtin]
        #[diagnostic::do_not_recommend]
        impl<$($lifetimes)* $($generics)*> $twin<$right> for $left where $left: std::ops::$op<$right, Output = $result> {
            fn $method(self, other: $right) -> $result {
                $function(plain(self), plain(other))
            }
        }
    };
    (@assign [$($generics:tt)*] $twin:ident $method:ident $function:path: $left:ty, $right:ty) => {
        #[builtin]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $twin<$right> for $left {
            fn $method(&mut self, other: $right) {
                *self = $function(*self, plain(other));
            }
        }
    };
}
pub(super) use operator;
