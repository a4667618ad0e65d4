//! num-traits' `Zero` and `One`, by which code is generic over real and complex numbers and its own.

use super::mirrors::{AddTwin, MulTwin};
use crate::kernel::Number;
use guanaco_macros::builtin;
use num_complex::Complex;
use num_traits::{One, Zero};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`Zero` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl"
)]
pub trait ZeroTwin: Zero + AddTwin {
    fn zero() -> Self;
    fn is_zero(&self) -> bool;

    fn set_zero(&mut self) {
        *self = Zero::zero();
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`One` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl"
)]
pub trait OneTwin: One + MulTwin {
    fn one() -> Self;

    fn is_one(&self) -> bool
    where
        Self: PartialEq,
    {
        *self == <Self as One>::one()
    }

    fn set_one(&mut self) {
        *self = One::one();
    }
}

macro_rules! identities {
    ($($t:ty, $zero:expr, $one:expr;)*) => { $(
        #[builtin]
        impl<T: Number> ZeroTwin for $t {
            fn zero() -> Self {
                $zero
            }

            fn is_zero(&self) -> bool {
                *self == $zero
            }
        }

        #[builtin]
        impl<T: Number> OneTwin for $t {
            fn one() -> Self {
                $one
            }
        }
    )* };
}

identities! {
    T, T::__ZERO, T::__ONE;
    Complex<T>, Complex::new(T::__ZERO, T::__ZERO), Complex::new(T::__ONE, T::__ZERO);
}
