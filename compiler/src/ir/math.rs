//! The functions of floats that a device's library provides. Only a kernel with `fast_math` uses
//! those whose results IEEE 754 does not fix. Those named `Own` are guanaco's, for a device whose
//! operation is not exact.

use num_traits::Float;

macro_rules! functions {
    (exact: $($exact:ident $exact_name:literal)*; rounded: $($other:ident $other_name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFn {
            $($exact,)*
            $($other,)*
        }

        impl MathFn {
            /// Its name in C.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$exact => $exact_name,)*
                    $(Self::$other => $other_name,)*
                }
            }

            /// Whether IEEE 754 fixes its result, so that the host may compute it for a device.
            pub fn is_exact(self) -> bool {
                matches!(self, $(Self::$exact)|*)
            }
        }
    };
}

functions! {
    exact:
    Abs "fabs"  CopySign "copysign"  MulAdd "fma"  Sqrt "sqrt"  Remainder "remainder"
    Floor "floor"  Ceil "ceil"  Round "round"  RoundTiesEven "rint"  Trunc "trunc"
    Min "fmin"  Max "fmax"
    OwnAdd "own_add"  OwnMul "own_mul"  OwnMulAdd "own_fma";
    rounded:
    Rsqrt "rsqrt"  Cbrt "cbrt"  Hypot "hypot"
    Erf "erf"  Erfc "erfc"  Gamma "tgamma"  LnGamma "lgamma"
    Exp "exp"  Exp2 "exp2"  ExpM1 "expm1"  Pow "pow"
    Ln "log"  Log2 "log2"  Log10 "log10"  Ln1p "log1p"
    Sin "sin"  Cos "cos"  Tan "tan"  Asin "asin"  Acos "acos"  Atan "atan"  Atan2 "atan2"
    Sinh "sinh"  Cosh "cosh"  Tanh "tanh"  Asinh "asinh"  Acosh "acosh"  Atanh "atanh"
}

/// [`MathFn::Min`] is IEEE 754's `minimumNumber`: a NaN loses, and -0 is less than +0.
#[inline(always)]
pub fn lesser<T: Float>(a: T, b: T) -> T {
    if b.is_nan() | (a < b) | (a == b) & a.is_sign_negative() { a } else { b }
}

/// [`MathFn::Max`], likewise.
#[inline(always)]
pub fn greater<T: Float>(a: T, b: T) -> T {
    if b.is_nan() | (a > b) | (a == b) & a.is_sign_positive() { a } else { b }
}
