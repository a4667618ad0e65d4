//! Where the host's copy of a marked function finds `exp` and the rest, so that it gets a device's bits.
//!
//! The macros rename each such call, as `macros/src/twin/routing.rs` shows. Here are the numbers'
//! methods of those names, and what tells a number from a receiver of the user's.
#![allow(non_snake_case, reason = "the macros' names have two underscores")]

use super::elementary;
use crate::{
    compiler::ir::{greater, lesser},
    kernel::Real,
    twin::{Signature, never},
};
use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{Float, Num, NumCast, PrimInt};
use std::{
    any::type_name,
    cmp::Ordering,
    ops::{Deref, Neg},
};

/// What is in scope in a function that has such a call.
pub mod traits {
    pub use super::{
        super::complex::ComplexRoutes as _, ComplexPower as _, FloatRoutes as _, HalfExtremes as _,
        IteratorExtremes as _, NumericPlace as _, OrdExtremes as _, OtherValue as _,
        OwnExtremes as _, SizedPlace as _, StableSorts as _, UnsizedPlace as _,
    };
}

/// Runs `function`, which must be inlined, in code that uses the FMA instruction if the CPU has it.
#[inline(always)]
pub(crate) fn with_fma<R>(function: impl FnOnce() -> R) -> R {
    #[cfg(all(any(target_arch = "x86", target_arch = "x86_64"), not(target_feature = "fma")))]
    return {
        #[target_feature(enable = "fma")]
        #[inline]
        fn with_instruction<R>(function: impl FnOnce() -> R) -> R {
            function()
        }

        #[cold]
        #[inline(never)]
        fn without<R>(function: impl FnOnce() -> R) -> R {
            function()
        }

        match is_x86_feature_detected!("fma") {
            // SAFETY: the CPU has just said that it has the feature.
            true => unsafe { with_instruction(function) },
            false => without(function),
        }
    };
    #[allow(unreachable_code, reason = "other targets get here")]
    function()
}

/// A receiver on which a float's methods come before those of any trait, as std's do.
pub struct Own<T>(T);

impl<T> Deref for Own<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A bound of `Float` does not give `'static`, which `TypeId` needs.
#[inline(always)]
fn is<T, U>() -> bool {
    size_of::<T>() == size_of::<U>() && type_name::<T>() == type_name::<U>()
}

#[inline(always)]
fn same<T: Float, U: Float>(value: T) -> U {
    <U as NumCast>::from(value).expect("they are one type")
}

macro_rules! routes {
    ($($method:ident $routed:ident($($arg:ident)?))*) => {
        impl<T: Real> Own<T> {
            $(
                #[inline]
                pub fn $routed(self $(, $arg: T)?) -> T {
                    with_fma(#[inline(always)] move || elementary::$method(self.0 $(, $arg)?))
                }
            )*
        }

        /// A `Float` that is neither `f32` nor `f64` keeps its own functions.
        pub trait FloatRoutes: Float {
            $(
                #[inline]
                fn $routed(self $(, $arg: Self)?) -> Self {
                    match () {
                        () if is::<Self, f32>() => same(Own::<f32>(same(self)).$routed($(same($arg))?)),
                        () if is::<Self, f64>() => same(Own::<f64>(same(self)).$routed($(same($arg))?)),
                        () => self.$method($($arg)?),
                    }
                }
            )*

            #[inline]
            fn sin_cos__routed(self) -> (Self, Self) {
                match () {
                    () if is::<Self, f32>() => both(Own::<f32>(same(self)).sin_cos__routed()),
                    () if is::<Self, f64>() => both(Own::<f64>(same(self)).sin_cos__routed()),
                    () => self.sin_cos(),
                }
            }

            #[inline(always)]
            fn powi__routed(self, exponent: i32) -> Self {
                match () {
                    () if is::<Self, f32>() => same(elementary::powi::<f32>(same(self), exponent)),
                    () if is::<Self, f64>() => same(elementary::powi::<f64>(same(self), exponent)),
                    () => self.powi(exponent),
                }
            }

            #[inline(always)]
            fn min__routed(self, other: Self) -> Self {
                match () {
                    () if is::<Self, f32>() || is::<Self, f64>() => lesser(self, other),
                    // As the half floats' own method does, if a user has made them `Float`.
                    () => if self.is_nan() || other < self { other } else { self },
                }
            }

            #[inline(always)]
            fn max__routed(self, other: Self) -> Self {
                match () {
                    () if is::<Self, f32>() || is::<Self, f64>() => greater(self, other),
                    () => if self.is_nan() || other > self { other } else { self },
                }
            }

            #[inline(always)]
            fn sqrt__routed(self) -> Self {
                self.sqrt()
            }
        }
    };
}

routes! {
    exp exp__routed()  exp2 exp2__routed()  exp_m1 exp_m1__routed()  powf powf__routed(exponent)
    ln ln__routed()  log2 log2__routed()  log10 log10__routed()  ln_1p ln_1p__routed()
    log log__routed(base)  cbrt cbrt__routed()  hypot hypot__routed(other)
    sin sin__routed()  cos cos__routed()  tan tan__routed()
    asin asin__routed()  acos acos__routed()  atan atan__routed()  atan2 atan2__routed(other)
    sinh sinh__routed()  cosh cosh__routed()  tanh tanh__routed()
    asinh asinh__routed()  acosh acosh__routed()  atanh atanh__routed()
}

impl<T: Float> FloatRoutes for T {}

#[inline(always)]
fn both<T: Float, U: Float>((first, second): (T, T)) -> (U, U) {
    (same(first), same(second))
}

impl<T: Real> Own<T> {
    #[inline]
    pub fn sin_cos__routed(self) -> (T, T) {
        with_fma(
            #[inline(always)]
            move || elementary::sin_cos(self.0),
        )
    }

    /// Routed because LLVM's constant folding of std's `powi` can differ from its result at run
    /// time.
    #[inline(always)]
    pub fn powi__routed(self, exponent: i32) -> T {
        elementary::powi(self.0, exponent)
    }

    #[inline(always)]
    pub fn min__routed(self, other: T) -> T {
        lesser(self.0, other)
    }

    #[inline(always)]
    pub fn max__routed(self, other: T) -> T {
        greater(self.0, other)
    }

    /// Floats need no other `sqrt`. The macros rename it only for the sake of `Complex`.
    #[inline(always)]
    pub fn sqrt__routed(self) -> T {
        self.0.sqrt()
    }
}

/// It is renamed only for the sake of floats.
pub trait ComplexPower<T> {
    fn powi__routed(&self, exponent: i32) -> Self;
}

impl<T: Clone + Num + Neg<Output = T>> ComplexPower<T> for Complex<T> {
    #[inline(always)]
    fn powi__routed(&self, exponent: i32) -> Self {
        self.powi(exponent)
    }
}

/// `min` and `max` are renamed only for the sake of floats. These four traits hand them on.
pub trait OrdExtremes: Ord + Sized {
    #[inline(always)]
    fn min__routed(self, other: Self) -> Self {
        self.min(other)
    }

    #[inline(always)]
    fn max__routed(self, other: Self) -> Self {
        self.max(other)
    }
}

impl<T: Ord> OrdExtremes for T {}

pub trait IteratorExtremes: Iterator<Item: Ord> + Sized {
    fn min__routed(self) -> Option<Self::Item> {
        self.min()
    }

    fn max__routed(self) -> Option<Self::Item> {
        self.max()
    }
}

impl<I: Iterator<Item: Ord>> IteratorExtremes for I {}

/// For another crate's type that has inherent methods of those names.
pub trait OwnExtremes {
    fn min__routed(self, other: Self) -> Self;
    fn max__routed(self, other: Self) -> Self;
}

/// It borrows, so that it comes second where the half floats are `Float` too.
pub trait HalfExtremes {
    fn min__routed(&self, other: Self) -> Self;
    fn max__routed(&self, other: Self) -> Self;
}

macro_rules! halves {
    ($($half:ident)*) => { $(
        impl HalfExtremes for $half {
            #[inline(always)]
            fn min__routed(&self, other: Self) -> Self {
                $half::min(*self, other)
            }

            #[inline(always)]
            fn max__routed(&self, other: Self) -> Self {
                $half::max(*self, other)
            }
        }
    )* };
}
halves!(f16 bf16);

/// The parts of a slice before an element, that element, and the rest.
type Parts<'a, T> = (&'a mut [T], &'a mut T, &'a mut [T]);

/// std leaves the order of ties to an unstable sort. A device keeps it.
pub trait StableSorts<T>: AsMut<[T]> {
    fn sort_unstable__routed(&mut self)
    where
        T: Ord,
    {
        self.as_mut().sort();
    }

    fn sort_unstable_by__routed<F: FnMut(&T, &T) -> Ordering>(&mut self, compare: F) {
        self.as_mut().sort_by(compare);
    }

    fn sort_unstable_by_key__routed<K: Ord, F: FnMut(&T) -> K>(&mut self, key: F) {
        self.as_mut().sort_by_key(key);
    }

    #[track_caller]
    fn select_nth_unstable__routed(&mut self, index: usize) -> Parts<'_, T>
    where
        T: Ord,
    {
        self.select_nth_unstable_by__routed(index, T::cmp)
    }

    #[track_caller]
    fn select_nth_unstable_by__routed<F>(&mut self, index: usize, compare: F) -> Parts<'_, T>
    where
        F: FnMut(&T, &T) -> Ordering,
    {
        let (len, slice) = (self.as_mut().len(), self.as_mut());
        assert!(index < len, "partition_at_index index {index} greater than length of slice {len}");
        slice.sort_by(compare);
        let (before, rest) = slice.split_at_mut(index);
        let (nth, after) = rest.split_at_mut(1);
        (before, &mut nth[0], after)
    }
}

impl<T> StableSorts<T> for [T] {}

/// `routed`, with the types of the function at a path such as `Float::exp`.
#[inline(always)]
pub fn instead<A, R, F: Signature<A, Out = R>>(_: impl Signature<A, Out = R>, routed: F) -> F {
    routed
}

/// A receiver that is no place, and so can be moved.
pub struct Value<T>(pub T);

impl<T: Real> Value<T> {
    #[inline(always)]
    pub fn __receiver(self) -> Own<T> {
        Own(self.0)
    }
}

pub trait OtherValue<T> {
    fn __receiver(self) -> T;
}

impl<T> OtherValue<T> for Value<T> {
    #[inline(always)]
    fn __receiver(self) -> T {
        self.0
    }
}

/// A receiver that a method of the user's may borrow or move. Its `__receiver` is that of the first of
/// three traits that applies, and only the first is ever run.
pub struct Place<'a, T: ?Sized>(pub &'a T);

pub struct Routed;
pub struct Unrouted;

pub trait Route: Sized {
    const IF_TAKEN: Option<Self>;
}

impl Route for Routed {
    const IF_TAKEN: Option<Self> = Some(Self);
}

impl Route for Unrouted {
    const IF_TAKEN: Option<Self> = None;
}

pub trait NumericPlace<Via> {
    type Copy;

    fn __receiver(self, _: Routed) -> Own<Self::Copy>;
}

pub trait SizedPlace<T> {
    fn __receiver(&self, _: Unrouted) -> T {
        never()
    }
}

pub trait UnsizedPlace<T: ?Sized> {
    fn __receiver<'b>(&mut self, _: Unrouted) -> &'b mut T {
        never()
    }
}

impl<T> SizedPlace<T> for Place<'_, T> {}
impl<T: ?Sized> UnsizedPlace<T> for Place<'_, T> {}

/// A number, behind any references. `Via` keeps the impls apart.
pub trait Numeric<Via> {}

impl<T: Float> Numeric<f32> for T {}
impl<T: PrimInt> Numeric<u32> for T {}
impl<T: Float> Numeric<Complex<f32>> for Complex<T> {}
impl<Via, T: Numeric<Via>> Numeric<(Via,)> for &T {}
impl<Via, T: Numeric<Via>> Numeric<[Via; 1]> for &mut T {}

impl<Via, T: Numeric<Via> + Copy> NumericPlace<(Via,)> for Place<'_, T> {
    type Copy = T;

    #[inline(always)]
    fn __receiver(self, _: Routed) -> Own<T> {
        Own(*self.0)
    }
}

impl<'a, 'b, Via, T: Numeric<Via>> NumericPlace<[Via; 1]> for Place<'a, &'b mut T> {
    type Copy = &'a &'b mut T;

    #[inline(always)]
    fn __receiver(self, _: Routed) -> Own<Self::Copy> {
        Own(self.0)
    }
}
