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

impl MathFn {
    /// If not, the checker runs guanaco's own function even with `fast_math`.
    pub fn is_in_std(self) -> bool {
        !matches!(self, Self::Erf | Self::Erfc | Self::Gamma | Self::LnGamma)
    }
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

/// [`MathFn::Remainder`]: what is left of `a` after the nearest multiple of `b`, with ties to an even
/// one. Each step is exact.
#[inline]
pub fn remainder<T: Float>(a: T, b: T) -> T {
    let step = b.abs();
    let mut rest = a.abs() % (step + step);
    if rest + rest > step {
        let less = rest - step;
        rest = if less + less >= step { less - step } else { less };
    }
    if a.is_sign_negative() { -rest } else { rest }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_remainder_has_the_bits_of_libms() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges =
            [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 5e-324, 1e-323, 1.5e-323, f64::MAX, f64::INFINITY];
        let mut all = Vec::from_iter(edges.into_iter().flat_map(|edge| [edge, -edge]));
        all.extend((0..200).map(|_| f64::from_bits(random.u64(..))));
        all.extend((0..50).map(|_| f64::from(random.i8(..)) / 4.0));
        for (a, b) in all.iter().flat_map(|&a| all.iter().map(move |&b| (a, b))) {
            let (own, expected) = (super::remainder(a, b), libm::remainder(a, b));
            assert!(
                own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan(),
                "{a:e} {b:e}"
            );
        }
    }
}
