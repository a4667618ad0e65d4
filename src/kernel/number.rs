//! Bounds for code that is generic over its number type.

use super::Element;
use crate::{
    compiler::types::{Constant, Scalar, Type},
    library::{
        Operand, elementary,
        mirrors::{CloneTwin, DefaultTwin, OrdTwin, PartialEqTwin, PartialOrdTwin},
        numbers::NumCastTwin,
        received::received,
        routes::with_fma,
    },
    twin::{Data, Primitive},
};
use num_traits::{
    Float, FloatConst, FromPrimitive, NumAssign, NumCast, PrimInt, WrappingAdd, WrappingMul,
    WrappingSub,
};
use std::{
    fmt::{Debug, Display, LowerExp},
    hash::Hash,
    iter::{Product, Sum},
    ops::{BitAndAssign, BitOrAssign, BitXorAssign, ShlAssign, ShrAssign},
};

/// A primitive integer of up to 64 bits, `f32` or `f64`.
///
/// It has the arithmetic operators, comparisons, `T::zero()`, `T::one()`, `sum` and printing, in
/// kernels and on the host.
pub trait Number:
    Element
    + NumAssign
    + NumCast
    + FromPrimitive
    + PartialOrd
    + Default
    + Debug
    + Display
    + NumberParts
    + Sum
    + Product
    + for<'a> Sum<&'a Self>
    + for<'a> Product<&'a Self>
{
    /// Converts as `as` does. It is how generic code writes a literal.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// #[device]
    /// fn mean<T: Real>(values: &[T]) -> T {
    ///     values.iter().sum::<T>() / T::of(values.len())
    /// }
    /// assert_eq!(mean(&[1.0, 2.0]), f32::of(1.5));
    /// ```
    fn of<N: Number>(value: N) -> Self;
}

/// `f32` or `f64`, with the methods of num-traits' [`Float`] and the constants of [`FloatConst`].
pub trait Real: Number + Float + FloatConst + LowerExp + RealParts {
    /// The error function.
    ///
    /// For a concrete type write `Real::erf(x)`, since std has reserved the name.
    fn erf(self) -> Self;

    /// `1 - erf(self)`, without the loss of precision where that is small. For a concrete type
    /// write `Real::erfc(x)`, as for [`erf`](Self::erf).
    fn erfc(self) -> Self;

    /// The gamma function, which is `(n - 1)!` at a whole `n`. For a concrete type write
    /// `Real::gamma(x)`, as for [`erf`](Self::erf).
    fn gamma(self) -> Self;

    /// The logarithm of the magnitude of [`gamma`](Self::gamma). For a concrete type write
    /// `Real::ln_gamma(x)`, as for [`erf`](Self::erf).
    fn ln_gamma(self) -> Self;

    /// `1 / sqrt(self)`, which a GPU computes faster with `fast_math`.
    fn rsqrt(self) -> Self;

    /// IEEE 754's remainder: `self` less the multiple of `divisor` that is nearest to it.
    fn remainder(self, divisor: Self) -> Self;
}

/// A primitive integer of up to 64 bits, with the methods of num-traits' [`PrimInt`].
pub trait Integer:
    Number
    + PrimInt
    + WrappingAdd
    + WrappingSub
    + WrappingMul
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign<usize>
    + ShrAssign<usize>
    + Hash
    + IntegerParts
{
}

/// What built-in twins know of a number. No other crate can name it, which seals `Number`.
pub trait NumberParts:
    Primitive + Operand + CloneTwin + DefaultTwin + PartialEqTwin + PartialOrdTwin + NumCastTwin
{
    #[doc(hidden)]
    type __Bytes;
    #[doc(hidden)]
    const __IS_FLOAT: bool;
    #[doc(hidden)]
    const __BITS: u32 = 8 * size_of::<Self>() as u32;
    #[doc(hidden)]
    const __ZERO: Self;
    #[doc(hidden)]
    const __ONE: Self;
    #[doc(hidden)]
    const __MIN: Self;
    #[doc(hidden)]
    const __MAX: Self;

    #[doc(hidden)]
    fn __widen(self) -> Wide;
    /// The sum and the product, which wrap for integers.
    #[doc(hidden)]
    fn __plus(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __times(self, other: Self) -> Self;
    #[doc(hidden)]
    fn __to_bits(self) -> u64;
    #[doc(hidden)]
    fn __from_bits(bits: u64) -> Self;
}

/// Any number, exactly.
pub enum Wide {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

pub trait IntegerParts: OrdTwin {
    #[doc(hidden)]
    type __Unsigned: Integer;
    #[doc(hidden)]
    type __Signed: Integer;
    #[doc(hidden)]
    const __IS_SIGNED: bool;
}

pub trait RealParts {
    #[doc(hidden)]
    type __Bits: Integer;
    #[doc(hidden)]
    const __DEGREES_IN_RADIAN: Self;
}

macro_rules! number {
    ($t:ty, $ty:ident, $wide:ident, $plus:expr, $times:expr, $to_bits:expr, $from_bits:expr) => {
        impl Primitive for $t {
            const __TYPE: Type = Type::$ty;
        }

        impl Data for $t {
            fn __constant(&self) -> Constant {
                Constant::Scalar(Scalar::new(Type::$ty, self.__to_bits()))
            }
        }

        received!(|from| [] $t = from.word().map(Self::__from_bits););

        impl Number for $t {
            #[inline(always)]
            fn of<N: Number>(value: N) -> Self {
                match value.__widen() {
                    Wide::Signed(value) => value as Self,
                    Wide::Unsigned(value) => value as Self,
                    Wide::Float(value) => value as Self,
                }
            }
        }

        impl NumberParts for $t {
            type __Bytes = [u8; size_of::<$t>()];
            const __IS_FLOAT: bool = matches!(Type::$ty, Type::F32 | Type::F64);
            const __ZERO: Self = 0 as Self;
            const __ONE: Self = 1 as Self;
            const __MIN: Self = Self::MIN;
            const __MAX: Self = Self::MAX;

            #[inline(always)]
            fn __widen(self) -> Wide {
                Wide::$wide(self as _)
            }

            #[inline(always)]
            fn __plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn __times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            fn __to_bits(self) -> u64 {
                $to_bits(self) as u64
            }

            #[inline(always)]
            fn __from_bits(bits: u64) -> Self {
                $from_bits(bits as _)
            }
        }
    };
}

macro_rules! integers {
    ($($unsigned:ident $signed:ident $unsigned_type:ident $signed_type:ident),*) => { $(
        integers!(@one $unsigned $unsigned_type Unsigned $unsigned $signed);
        integers!(@one $signed $signed_type Signed $unsigned $signed);
    )* };
    (@one $t:ident $ty:ident $wide:ident $unsigned:ident $signed:ident) => {
        number!($t, $ty, $wide, $t::wrapping_add, $t::wrapping_mul, |value| value as $unsigned, std::convert::identity::<$t>);

        impl Integer for $t {}

        impl IntegerParts for $t {
            type __Unsigned = $unsigned;
            type __Signed = $signed;
            const __IS_SIGNED: bool = $t::MIN != 0;
        }
    };
}
integers!(u8 i8 U8 I8, u16 i16 U16 I16, u32 i32 U32 I32, u64 i64 U64 I64, usize isize U64 I64);

macro_rules! fused {
    ($($method:ident)*) => { $(
        #[inline]
        fn $method(self) -> Self {
            with_fma(#[inline(always)] move || elementary::$method(self))
        }
    )* };
}

macro_rules! reals {
    ($($t:ident $ty:ident $bits:ident),*) => { $(
        number!($t, $ty, Float, std::ops::Add::add, std::ops::Mul::mul, $t::to_bits, $t::from_bits);

        impl RealParts for $t {
            type __Bits = $bits;
            const __DEGREES_IN_RADIAN: Self = $t::to_degrees(1.0);
        }

        impl Real for $t {
            fused!(erf erfc gamma ln_gamma);

            #[inline]
            fn rsqrt(self) -> Self {
                elementary::rsqrt(self)
            }

            #[inline]
            fn remainder(self, divisor: Self) -> Self {
                libm::Libm::<Self>::remainder(self, divisor)
            }
        }
    )* };
}
reals!(f32 F32 u32, f64 F64 u64);
