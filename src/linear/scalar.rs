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

    /// What tensor cores take it as.
    #[doc(hidden)]
    const __TENSOR_INPUT: Option<TensorInput>;
    #[doc(hidden)]
    const __IS_COMPLEX: bool;

    #[doc(hidden)]
    fn __zero() -> Self;
    #[doc(hidden)]
    fn __one() -> Self;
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
    #[doc(hidden)]
    fn __multiplied(a: Self::Sum, b: Self::Sum) -> Self::Sum;
}

/// Matrices of this number can be multiplied into a matrix of `C`, which is the number itself or its
/// [`Sum`](Scalar::Sum).
pub trait MultipliesInto<C: Scalar>: Scalar {}

/// No other crate can name it.
pub trait Sealed {}

/// Each row has a type and its sum, and then its methods in the order of the trait.
macro_rules! scalars {
    ($(
        $ty:ty => $sum:ty, $input:expr, $is_complex:literal, [$zero:expr, $one:expr],
        |$x:ident| [$to_sum:expr, $from_sum:expr, $conjugate:expr],
        |$a:ident, $b:ident, $c:ident| [$fused:expr, $added:expr, $multiplied:expr];
    )*) => { $(
        impl Sealed for $ty {}

        #[device(library)]
        impl Scalar for $ty {
            type Sum = $sum;

            const __TENSOR_INPUT: Option<TensorInput> = $input;
            const __IS_COMPLEX: bool = $is_complex;

            #[inline(always)]
            fn __zero() -> Self {
                $zero
            }

            #[inline(always)]
            fn __one() -> Self {
                $one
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

            #[inline(always)]
            fn __multiplied($a: $sum, $b: $sum) -> $sum {
                $multiplied
            }
        }
    )* };
}

scalars! {
    f16 => f32, Some(TensorInput::F16), false, [f16::ZERO, f16::ONE],
        |x| [x.to_f32(), f16::from_f32(x), x], |a, b, c| [a.mul_add(b, c), a + b, a * b];
    bf16 => f32, Some(TensorInput::Bf16), false, [bf16::ZERO, bf16::ONE],
        |x| [x.to_f32(), bf16::from_f32(x), x], |a, b, c| [a.mul_add(b, c), a + b, a * b];
    f32 => f32, Some(TensorInput::Tf32), false, [0.0, 1.0],
        |x| [x, x, x], |a, b, c| [a.mul_add(b, c), a + b, a * b];
    f64 => f64, Some(TensorInput::F64), false, [0.0, 1.0],
        |x| [x, x, x], |a, b, c| [a.mul_add(b, c), a + b, a * b];
    i8 => i32, Some(TensorInput::I8), false, [0, 1],
        |x| [x as i32, x as i8, x], |a, b, c|
        [a.wrapping_mul(b).wrapping_add(c), a.wrapping_add(b), a.wrapping_mul(b)];
    i32 => i32, None, false, [0, 1],
        |x| [x, x, x], |a, b, c|
        [a.wrapping_mul(b).wrapping_add(c), a.wrapping_add(b), a.wrapping_mul(b)];
    Complex<f32> => Complex<f32>, None, true, [Complex::new(0.0, 0.0), Complex::new(1.0, 0.0)],
        |x| [x, x, x.conj()], |a, b, c| [fused(a, b, c), a + b, a * b];
    Complex<f64> => Complex<f64>, None, true, [Complex::new(0.0, 0.0), Complex::new(1.0, 0.0)],
        |x| [x, x, x.conj()], |a, b, c| [fused(a, b, c), a + b, a * b];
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

/// Leaves out an `alpha` of 1 and a `beta` of 0, as [`scaled`] wants them.
pub(super) fn scaling<S: Scalar>(alpha: Option<S>, beta: Option<S>) -> [Option<S>; 2] {
    [alpha.filter(|&own| own != S::__one()), beta.filter(|&own| own != S::__zero())]
}

/// `alpha * sum + beta * old()`. A missing `alpha` is 1, and with a missing `beta` nothing is read.
#[device(library)]
pub(super) fn scaled<C: Scalar>(
    sum: C::Sum,
    alpha: Option<C::Sum>,
    beta: Option<C::Sum>,
    old: impl Fn() -> C,
) -> C {
    let sum = alpha.map_or(sum, |alpha| C::__fused(alpha, sum, C::__zero().__to_sum()));
    C::__from_sum(beta.map_or(sum, |beta| {
        let old = old().__to_sum();
        // A product with a complex 1 would make a NaN of an infinity.
        let is_plain = C::__IS_COMPLEX && beta == C::__one().__to_sum();
        if is_plain { C::__added(old, sum) } else { C::__fused(beta, old, sum) }
    }))
}
