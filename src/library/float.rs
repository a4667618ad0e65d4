//! The methods of floats.

use super::{
    convert::{bits_of, of_bits},
    elementary, reinterpret,
};
use crate::{
    compiler::intrinsic::{Fast, Intrinsic, MathFn},
    kernel::Real,
    twin::{Data, Inherent, callee_of},
};
use guanaco_macros::{builtin, twin_of};
use std::{cmp::Ordering, num::FpCategory};

/// Whether the sign bit is set.
#[builtin]
fn has_sign<T: Real>(value: T) -> bool {
    bits_of(value) >> (T::__BITS - 1) != 0
}

/// An integer whose order is that of `total_cmp`.
#[builtin]
fn total_rank<T: Real>(value: T) -> i64 {
    let bits = (bits_of(value) << (64 - T::__BITS)) as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[builtin]
fn next_up<T: Real>(value: T) -> T {
    if value.is_nan() || value == T::infinity() {
        return value;
    }
    of_bits(if value == T::__ZERO {
        1
    } else if has_sign(value) {
        bits_of(value) - 1
    } else {
        bits_of(value) + 1
    })
}

#[builtin]
fn quotient_of_logarithms<T: Real>(value: T, base: T) -> T {
    value.ln() / base.ln()
}

#[builtin]
fn sine_and_cosine<T: Real>(angle: T) -> (T, T) {
    (angle.sin(), angle.cos())
}

/// The first table maps methods to the functions of the IR, and the second does so only for
/// `fast_math`. The third lists those that take nothing, which the host evaluates.
macro_rules! real_twin {
    (
        $($method:ident($($arg:ident)*) $function:ident)*; $($own:ident($($other:ident)*) $fast:ident)*;
        $($constant:ident)*; $($methods:tt)*
    ) => {
        #[builtin(inherent)]
        pub trait RealTwin: Real {
            $(fn $method(self $(, $arg: Self)*) -> Self { intrinsic!(Intrinsic::Math(MathFn::$function)) })*
            $(fn $own(self $(, $other: Self)*) -> Self {
                intrinsic!(Intrinsic::Elementary { own: callee_of(twin_of!(elementary::$own::<Self>)), fast: Fast::Function(MathFn::$fast) })
            })*
            $(fn $constant() -> Self { intrinsic!(Intrinsic::Constant(Data::__constant(&Self::$constant()))) })*
            $($methods)*
        }
    };
}

real_twin! {
    abs() Abs  copysign(sign) CopySign  min(other) Min  max(other) Max  mul_add(factor term) MulAdd
    floor() Floor  ceil() Ceil  round() Round  round_ties_even() RoundTiesEven  trunc() Trunc
    sqrt() Sqrt  remainder(divisor) Remainder;

    rsqrt() Rsqrt  cbrt() Cbrt  hypot(other) Hypot  erf() Erf  erfc() Erfc  gamma() Gamma  ln_gamma() LnGamma
    exp() Exp  exp2() Exp2  exp_m1() ExpM1  powf(exponent) Pow
    ln() Ln  log2() Log2  log10() Log10  ln_1p() Ln1p
    sin() Sin  cos() Cos  tan() Tan  asin() Asin  acos() Acos  atan() Atan  atan2(other) Atan2
    sinh() Sinh  cosh() Cosh  tanh() Tanh  asinh() Asinh  acosh() Acosh  atanh() Atanh;

    nan infinity neg_infinity neg_zero min_positive_value epsilon
    E PI TAU SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2
    FRAC_1_PI FRAC_2_PI FRAC_1_SQRT_2 FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8;

    fn fract(self) -> Self { self - self.trunc() }
    fn recip(self) -> Self { Self::__ONE / self }
    fn signum(self) -> Self { if self.is_nan() { self } else { Self::__ONE.copysign(self) } }
    fn powi(self, exponent: i32) -> Self { elementary::powi(self, exponent) }
    fn abs_sub(self, other: Self) -> Self { if self <= other { Self::__ZERO } else { self - other } }
    fn to_degrees(self) -> Self { self * Self::__DEGREES_IN_RADIAN }
    fn to_radians(self) -> Self { self * (Self::PI() / Self::of(180)) }

    fn log(self, base: Self) -> Self {
        intrinsic!(Intrinsic::Elementary {
            own: callee_of(twin_of!(elementary::log::<Self>)),
            fast: Fast::Formula(callee_of(twin_of!(quotient_of_logarithms::<Self>))),
        })
    }

    fn sin_cos(self) -> (Self, Self) {
        intrinsic!(Intrinsic::Elementary {
            own: callee_of(twin_of!(elementary::sin_cos::<Self>)),
            fast: Fast::Formula(callee_of(twin_of!(sine_and_cosine::<Self>))),
        })
    }

    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        if !(self % divisor < Self::__ZERO) { quotient } else if divisor > Self::__ZERO { quotient - Self::__ONE } else { quotient + Self::__ONE }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        if remainder < Self::__ZERO { remainder + divisor.abs() } else { remainder }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        let raised = if self < min { min } else { self };
        if raised > max { max } else { raised }
    }

    fn midpoint(self, other: Self) -> Self {
        let half = Self::of(0.5_f32);
        let is_small = |value: Self| value.abs() <= Self::__MAX * half;
        if is_small(self) && is_small(other) { (self + other) * half } else { self * half + other * half }
    }

    fn is_nan(self) -> bool { self != self }
    fn is_infinite(self) -> bool { self.abs() == Self::infinity() }
    fn is_finite(self) -> bool { self.abs() < Self::infinity() }
    fn is_normal(self) -> bool { self.is_finite() & (self.abs() >= Self::min_positive_value()) }
    fn is_subnormal(self) -> bool { (self != Self::__ZERO) & (self.abs() < Self::min_positive_value()) }
    fn is_sign_negative(self) -> bool { has_sign(self) }
    fn is_sign_positive(self) -> bool { !has_sign(self) }

    fn classify(self) -> FpCategory {
        match () {
            () if self.is_nan() => FpCategory::Nan,
            () if self.is_infinite() => FpCategory::Infinite,
            () if self.is_normal() => FpCategory::Normal,
            () if self == Self::__ZERO => FpCategory::Zero,
            () => FpCategory::Subnormal,
        }
    }

    fn to_bits(self) -> Self::__Bits { reinterpret(self) }
    fn from_bits(bits: Self::__Bits) -> Self { reinterpret(bits) }
    fn total_cmp(&self, other: &Self) -> Ordering { total_rank(*self).cmp(&total_rank(*other)) }
    fn next_up(self) -> Self { next_up(self) }
    fn next_down(self) -> Self { -next_up(-self) }
}

impl<T: Real> RealTwin for T {}
impl InherentRealTwin<f32> for Inherent<f32> {}
impl InherentRealTwin<f64> for Inherent<f64> {}
