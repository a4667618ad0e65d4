//! `Complex`. Each operation rounds in the order that num-complex does, so that the bits agree.

use super::{mirrors::*, operators::operator, plain};
use crate::kernel::{Number, Real};
use guanaco_macros::builtin;
use num_complex::Complex;
use std::ops::Neg;

/// Each row is an operator and its parts for two complex numbers, for a complex number and a real
/// one, and the other way round.
macro_rules! arithmetic {
    ($(
        $op:ident $twin:ident $method:ident $assign_twin:ident $assign:ident |$a:ident, $b:ident|
        $both:ident $of_both:expr, $right:ident $of_right:expr, $left:ident $of_left:expr;
    )*) => { $(
        arithmetic!(@function $both |$a: Complex<T>, $b: Complex<T>| $of_both);
        arithmetic!(@function $right |$a: Complex<T>, $b: T| $of_right);
        arithmetic!(@function $left |$a: T, $b: Complex<T>| $of_left);
        operator!([T: Number] $op $twin $method, $assign_twin $assign: Complex<T>, Complex<T> => Complex<T>, $both);
        operator!([T: Number] $op $twin $method, $assign_twin $assign: Complex<T>, T => Complex<T>, $right);
        operator!([T: Number] $op $twin $method: T, Complex<T> => Complex<T>, $left);
    )* };
    (@function $name:ident |$a:ident: $left:ty, $b:ident: $right:ty| $parts:expr) => {
        #[builtin]
        fn $name<T: Number>($a: $left, $b: $right) -> Complex<T> {
            let (re, im) = $parts;
            Complex { re, im }
        }
    };
}

arithmetic! {
    Add AddTwin add AddAssignTwin add_assign |a, b|
        sum (a.re + b.re, a.im + b.im),
        plus_real (a.re + b, a.im),
        real_plus (a + b.re, b.im);
    Sub SubTwin sub SubAssignTwin sub_assign |a, b|
        difference (a.re - b.re, a.im - b.im),
        minus_real (a.re - b, a.im),
        real_minus (a - b.re, T::__ZERO - b.im);
    Mul MulTwin mul MulAssignTwin mul_assign |a, b|
        product (a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re),
        times_real (a.re * b, a.im * b),
        real_times (a * b.re, a * b.im);
    Div DivTwin div DivAssignTwin div_assign |a, b|
        quotient ((a.re * b.re + a.im * b.im) / b.norm_sqr(), (a.im * b.re - a.re * b.im) / b.norm_sqr()),
        over_real (a.re / b, a.im / b),
        real_over (a * b.re / b.norm_sqr(), T::__ZERO - a * b.im / b.norm_sqr());
}

macro_rules! operands {
    ($([$($a:tt)*] $operand:ty),*) => { $(
        #[builtin]
        impl<$($a)* T: Number + Neg<Output = T>> NegTwin for $operand {
            fn neg(self) -> Complex<T> {
                Complex { re: -self.re, im: -self.im }
            }
        }

        #[builtin]
        impl<$($a)* T: Number> SumTwin<$operand> for Complex<T> {
            fn sum<I: Iterator<Item = $operand>>(items: I) -> Self {
                items.fold(Self::from(T::__ZERO), |total, item| total + item)
            }
        }

        #[builtin]
        impl<$($a)* T: Number> ProductTwin<$operand> for Complex<T> {
            fn product<I: Iterator<Item = $operand>>(items: I) -> Self {
                items.fold(Self::from(T::__ONE), |total, item| total * item)
            }
        }
    )* };
}
operands!([] Complex<T>, ['a,] &'a Complex<T>);

#[builtin]
impl<T: Number> FromTwin<T> for Complex<T> {
    fn from(re: T) -> Self {
        Complex { re, im: T::__ZERO }
    }
}

#[builtin]
impl<T: PartialEqTwin> PartialEqTwin for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        self.re == other.re && self.im == other.im
    }
}

#[builtin(extension)]
impl<T: Number> ComplexTwin<T> for Complex<T> {
    fn new(re: T, im: T) -> Self {
        Complex { re, im }
    }
    fn i() -> Self {
        Self::new(T::__ZERO, T::__ONE)
    }
    fn norm_sqr(&self) -> T {
        self.re * self.re + self.im * self.im
    }
    fn scale(&self, factor: T) -> Self {
        *self * factor
    }
    fn unscale(&self, divisor: T) -> Self {
        *self / divisor
    }

    fn conj(&self) -> Self
    where
        T: Neg<Output = T>,
    {
        Self::new(self.re, -self.im)
    }

    fn inv(&self) -> Self
    where
        T: Neg<Output = T>,
    {
        self.conj() / self.norm_sqr()
    }

    // The product starts from its first factor, since one times infinity has a NaN in it.
    fn powu(&self, mut exponent: u32) -> Self {
        let (mut square, mut power) = (*self, None);
        while exponent > 0 {
            if exponent & 1 == 1 {
                power = Some(power.map_or(square, |power: Self| power * square));
            }
            square = square * square;
            exponent >>= 1;
        }
        power.unwrap_or(Self::from(T::__ONE))
    }

    fn powi(&self, exponent: i32) -> Self
    where
        T: Neg<Output = T>,
    {
        (if exponent < 0 { self.inv() } else { *self }).powu(exponent.unsigned_abs())
    }
}

#[builtin(extension)]
impl<T: Real> RealComplexTwin<T> for Complex<T> {
    fn cis(angle: T) -> Self {
        Self::new(angle.cos(), angle.sin())
    }
    fn from_polar(radius: T, angle: T) -> Self {
        Self::cis(angle) * radius
    }
    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }
    fn norm(self) -> T {
        self.re.hypot(self.im)
    }
    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }
    fn arg(self) -> T {
        self.im.atan2(self.re)
    }
    fn finv(self) -> Self {
        self.conj() / self.norm() / self.norm()
    }
    fn fdiv(self, divisor: Self) -> Self {
        self * divisor.finv()
    }
    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }
    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }
    fn is_normal(self) -> bool {
        self.re.is_normal() & self.im.is_normal()
    }
    fn is_infinite(self) -> bool {
        !(self.re.is_nan() | self.im.is_nan()) & (self.re.is_infinite() | self.im.is_infinite())
    }
    fn ln(self) -> Self {
        Self::new(self.norm().ln(), self.arg())
    }
    fn log(self, base: T) -> Self {
        self.ln() / base.ln()
    }
    fn log2(self) -> Self {
        self.ln() / T::LN_2()
    }
    fn log10(self) -> Self {
        self.ln() / T::LN_10()
    }
    fn exp2(self) -> Self {
        Self::from_polar(self.re.exp2(), self.im * T::LN_2())
    }
    fn expf(self, base: T) -> Self {
        Self::from_polar(base.powf(self.re), self.im * base.ln())
    }
    fn sin(self) -> Self {
        Self::new(self.re.sin() * self.im.cosh(), self.re.cos() * self.im.sinh())
    }
    fn cos(self) -> Self {
        Self::new(self.re.cos() * self.im.cosh(), -self.re.sin() * self.im.sinh())
    }
    fn sinh(self) -> Self {
        Self::new(self.re.sinh() * self.im.cos(), self.re.cosh() * self.im.sin())
    }
    fn cosh(self) -> Self {
        Self::new(self.re.cosh() * self.im.cos(), self.re.sinh() * self.im.sin())
    }

    fn tan(self) -> Self {
        let Complex { re, im } = self + self;
        Self::new(re.sin(), im.sinh()) / (re.cos() + im.cosh())
    }

    fn tanh(self) -> Self {
        let Complex { re, im } = self + self;
        Self::new(re.sinh(), im.sin()) / (re.cosh() + im.cos())
    }

    // The special cases are those of C's `cexp`.
    fn exp(self) -> Self {
        let Complex { re, im } = self;
        if re == T::neg_infinity() && !im.is_finite() {
            Self::from(T::__ZERO)
        } else if re == T::infinity() && !im.is_finite() {
            Self::new(re, T::nan())
        } else if !(re < T::infinity()) && im.is_zero() {
            self
        } else {
            Self::from_polar(re.exp(), im)
        }
    }

    // On the axes it needs no angle, and is exact.
    fn sqrt(self) -> Self {
        let (Complex { re, im }, two) = (self, T::of(2));
        if im.is_zero() && re.is_sign_positive() {
            Self::new(re.sqrt(), im)
        } else if im.is_zero() {
            Self::new(T::__ZERO, (-re).sqrt().copysign(im))
        } else if re.is_zero() {
            let part = (im.abs() / two).sqrt();
            Self::new(part, part.copysign(im))
        } else {
            Self::from_polar(self.norm().sqrt(), self.arg() / two)
        }
    }

    fn powf(self, exponent: T) -> Self {
        if exponent.is_zero() {
            Self::from(T::__ONE)
        } else {
            Self::from_polar(self.norm().powf(exponent), self.arg() * exponent)
        }
    }

    fn powc(self, exponent: Self) -> Self {
        if exponent == Self::from(T::__ZERO) {
            Self::from(T::__ONE)
        } else {
            (exponent * self.ln()).exp()
        }
    }
}
