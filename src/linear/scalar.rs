//! The numbers that matrices hold, and the one way in which their products are added.

use crate::{Element, compiler::ir::TensorInput};
use guanaco_macros::device;
use half::{bf16, f16};
use num_complex::Complex;

/// A number that matrices can be multiplied in: `f16`, `bf16`, `f32`, `f64`, `i8`, `i32`, or a
/// [`Complex`] of `f32` or `f64`.
#[device(library)]
pub trait Scalar: Element + PartialEq + Sealed {
    /// What its products are added in: `f32` for the half floats, `i32` for `i8`, and else the type
    /// itself. Integers wrap.
    type Sum: Scalar<Sum = Self::Sum>;

    #[doc(hidden)]
    fn __zero() -> Self;
    #[doc(hidden)]
    fn __to_sum(self) -> Self::Sum;
    #[doc(hidden)]
    fn __from_sum(sum: Self::Sum) -> Self;
    #[doc(hidden)]
    fn __conjugate(self) -> Self;
    /// `sum + a * b`, in which no product is rounded.
    #[doc(hidden)]
    fn __fused(a: Self::Sum, b: Self::Sum, sum: Self::Sum) -> Self::Sum;
    #[doc(hidden)]
    fn __added(a: Self::Sum, b: Self::Sum) -> Self::Sum;
}

/// Matrices of this number can be multiplied into a matrix of `C`, which is the number itself or its
/// [`Sum`](Scalar::Sum).
pub trait MultipliesInto<C>: Scalar {}

/// What only the host asks of a [`Scalar`]. No other crate can name it.
pub trait Sealed {
    /// What tensor cores take it as.
    const TENSOR_INPUT: Option<TensorInput>;
    const IS_COMPLEX: bool;
    const ONE: Self;
}

/// Each row has a type and its sum, and then its methods in the order of the trait.
macro_rules! scalars {
    ($(
        $ty:ty => $sum:ty, $input:expr, $is_complex:literal, [$zero:expr, $one:expr],
        |$x:ident| [$to_sum:expr, $from_sum:expr, $conjugate:expr],
        |$a:ident, $b:ident, $c:ident| [$fused:expr, $added:expr];
    )*) => { $(
        impl Sealed for $ty {
            const TENSOR_INPUT: Option<TensorInput> = $input;
            const IS_COMPLEX: bool = $is_complex;
            const ONE: Self = $one;
        }

        #[device(library)]
        impl Scalar for $ty {
            type Sum = $sum;

            #[inline(always)]
            fn __zero() -> Self {
                $zero
            }

            #[inline(always)]
            fn __to_sum(self) -> $sum {
                let $x = self;
                $to_sum
            }

            #[inline(always)]
            fn __from_sum($x: $sum) -> Self {
                $from_sum
            }

            #[inline(always)]
            fn __conjugate(self) -> Self {
                let $x = self;
                $conjugate
            }

            #[inline(always)]
            fn __fused($a: $sum, $b: $sum, $c: $sum) -> $sum {
                $fused
            }

            #[inline(always)]
            fn __added($a: $sum, $b: $sum) -> $sum {
                $added
            }
        }
    )* };
}

scalars! {
    f16 => f32, Some(TensorInput::F16), false, [f16::ZERO, f16::ONE],
        |x| [x.to_f32(), f16::from_f32(x), x], |a, b, c| [a.mul_add(b, c), a + b];
    bf16 => f32, Some(TensorInput::Bf16), false, [bf16::ZERO, bf16::ONE],
        |x| [x.to_f32(), bf16::from_f32(x), x], |a, b, c| [a.mul_add(b, c), a + b];
    f32 => f32, Some(TensorInput::Tf32), false, [0.0, 1.0],
        |x| [x, x, x], |a, b, c| [a.mul_add(b, c), a + b];
    f64 => f64, Some(TensorInput::F64), false, [0.0, 1.0],
        |x| [x, x, x], |a, b, c| [a.mul_add(b, c), a + b];
    i8 => i32, Some(TensorInput::I8), false, [0, 1],
        |x| [x as i32, x as i8, x], |a, b, c| [a.wrapping_mul(b).wrapping_add(c), a.wrapping_add(b)];
    i32 => i32, None, false, [0, 1],
        |x| [x, x, x], |a, b, c| [a.wrapping_mul(b).wrapping_add(c), a.wrapping_add(b)];
    Complex<f32> => Complex<f32>, None, true, [Complex::new(0.0, 0.0), Complex::new(1.0, 0.0)],
        |x| [x, x, x.conj()], |a, b, c| [fused(a, b, c), a + b];
    Complex<f64> => Complex<f64>, None, true, [Complex::new(0.0, 0.0), Complex::new(1.0, 0.0)],
        |x| [x, x, x.conj()], |a, b, c| [fused(a, b, c), a + b];
}

impl<T: Scalar> MultipliesInto<T> for T {}
impl MultipliesInto<f32> for f16 {}
impl MultipliesInto<f32> for bf16 {}
impl MultipliesInto<i32> for i8 {}

#[device(library)]
#[inline(always)]
fn fused<T: crate::Real>(a: Complex<T>, b: Complex<T>, sum: Complex<T>) -> Complex<T> {
    Complex {
        re: (-a.im).mul_add(b.im, a.re.mul_add(b.re, sum.re)),
        im: a.im.mul_add(b.re, a.re.mul_add(b.im, sum.im)),
    }
}

/// Makes -0 into +0. A product that pads its depth with zeros does so anyway, so all must.
#[device(library)]
#[inline(always)]
pub(super) fn settled<T: Scalar>(sum: T::Sum) -> T::Sum {
    T::__added(sum, T::__zero().__to_sum())
}
