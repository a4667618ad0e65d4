//! Conversions, and what integers and floats have in common.

use super::{
    cast, pretend, read, reinterpret,
    slice::{as_array, as_array_mut},
};
use crate::{
    compiler::intrinsic::Intrinsic,
    kernel::{Integer, Number},
    twin::Primitive,
};
use guanaco_macros::builtin;
use num_traits::{NumCast, ToPrimitive};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`From<{T}>` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl"
)]
pub trait FromTwin<T>: From<T> {
    fn from(value: T) -> Self;
}

#[builtin]
pub fn identity<T>(_: T) -> T {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
#[diagnostic::do_not_recommend]
impl<T> FromTwin<T> for T {
    fn from(_: T) -> Self {
        intrinsic!(Intrinsic::Identity)
    }
}

macro_rules! widenings {
    ($($from:ty: $($to:ty)*;)*) => { $($(
        #[builtin]
        #[diagnostic::do_not_recommend]
        impl FromTwin<$from> for $to {
            fn from(_: $from) -> Self {
                intrinsic!(Intrinsic::Cast(Self::__TYPE))
            }
        }
    )*)* };
}

widenings! {
    bool: u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64;
    u8: u16 u32 u64 usize i16 i32 i64 isize f32 f64;
    u16: u32 u64 usize i32 i64 f32 f64;
    u32: u64 i64 f64;
    i8: i16 i32 i64 isize f32 f64;
    i16: i32 i64 isize f32 f64;
    i32: i64 f64;
    f32: f64;
}

macro_rules! tuples_and_arrays {
    ($($len:literal $tuple:ty: $($name:ident)*;)*) => { $(
        #[builtin]
        impl<T> FromTwin<$tuple> for [T; $len] {
            fn from(($($name),*): $tuple) -> Self {
                [$($name),*]
            }
        }

        #[builtin]
        impl<T> FromTwin<[T; $len]> for $tuple {
            fn from([$($name),*]: [T; $len]) -> Self {
                ($($name),*)
            }
        }
    )* };
}

tuples_and_arrays! {
    2 (T, T): a b;
    3 (T, T, T): a b c;
    4 (T, T, T, T): a b c d;
}

#[builtin]
impl<T> FromTwin<T> for Option<T> {
    fn from(value: T) -> Self {
        Some(value)
    }
}

#[builtin]
pub trait IntoTwin<T>: Into<T> {
    fn into(self) -> T;
}

#[builtin]
impl<A, B: FromTwin<A>> IntoTwin<B> for A {
    fn into(self) -> B {
        B::from(self)
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`TryFrom<{T}>` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl"
)]
pub trait TryFromTwin<T>: TryFrom<T> {
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

#[builtin]
pub trait TryIntoTwin<T>: TryInto<T> {
    fn try_into(self) -> Result<T, Self::Error>;
}

#[builtin]
impl<A, B: TryFromTwin<A>> TryIntoTwin<B> for A {
    fn try_into(self) -> Result<B, B::Error> {
        B::try_from(self)
    }
}

#[builtin]
#[diagnostic::do_not_recommend]
impl<A: Integer, B: Integer + TryFrom<A>> TryFromTwin<A> for B {
    fn try_from(value: A) -> Result<B, B::Error> {
        checked_cast::<A, B>(value).ok_or(pretend(()))
    }
}

#[builtin]
impl<T: Copy, const N: usize> TryFromTwin<&[T]> for [T; N] {
    fn try_from(slice: &[T]) -> Result<Self, std::array::TryFromSliceError> {
        if slice.len() == N { Ok(read(as_array::<T, N>(slice))) } else { Err(pretend(())) }
    }
}

#[builtin]
impl<T: Copy, const N: usize> TryFromTwin<&mut [T]> for [T; N] {
    fn try_from(slice: &mut [T]) -> Result<Self, std::array::TryFromSliceError> {
        TryFrom::try_from(&*slice)
    }
}

#[builtin]
impl<'a, T, const N: usize> TryFromTwin<&'a [T]> for &'a [T; N] {
    fn try_from(slice: &'a [T]) -> Result<Self, std::array::TryFromSliceError> {
        if slice.len() == N { Ok(as_array(slice)) } else { Err(pretend(())) }
    }
}

#[builtin]
impl<'a, T, const N: usize> TryFromTwin<&'a mut [T]> for &'a mut [T; N] {
    fn try_from(slice: &'a mut [T]) -> Result<Self, std::array::TryFromSliceError> {
        if slice.len() == N { Ok(as_array_mut(slice)) } else { Err(pretend(())) }
    }
}

#[builtin]
fn truncate<T>(_: T) -> T {
    intrinsic!(Intrinsic::Math(crate::compiler::intrinsic::MathFn::Trunc))
}

/// `as`, unless the result is an integer that is not the value's whole part.
#[builtin]
fn checked_cast<A: Number, B: Number>(value: A) -> Option<B> {
    let converted: B = cast(value);
    let fits = if B::__IS_FLOAT {
        true
    } else if A::__IS_FLOAT {
        let half_limit: A = cast(B::__MAX / (B::__ONE + B::__ONE) + B::__ONE);
        truncate(value) >= cast(B::__MIN) && truncate(value) < half_limit + half_limit
    } else {
        (cast::<B, A>(converted) == value) & ((converted < B::__ZERO) == (value < A::__ZERO))
    };
    if fits { Some(converted) } else { None }
}

/// It is reached only through a bound, so that `f32::from` stays that of `From`.
#[builtin]
pub trait NumCastTwin: NumCast {
    fn from<A: Number + ToPrimitive>(value: A) -> Option<Self>;
}

macro_rules! numbers {
    ($($t:ty)*) => { $(
        #[builtin]
        impl NumCastTwin for $t {
            fn from<A: Number + ToPrimitive>(value: A) -> Option<Self> {
                checked_cast(value)
            }
        }
    )* };
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

#[builtin]
fn little_endian<T: Number>(_: T) -> T::__Bytes {
    intrinsic!(Intrinsic::ToLittleEndian)
}

#[builtin]
fn of_little_endian<T: Number>(_: T::__Bytes) -> T {
    intrinsic!(Intrinsic::FromLittleEndian(T::__TYPE))
}

/// The bits of a number, and zeros above them.
#[builtin]
pub(super) fn bits_of<T: Number>(value: T) -> u64 {
    match T::__BITS {
        8 => reinterpret::<T, u8>(value).into(),
        16 => reinterpret::<T, u16>(value).into(),
        32 => reinterpret::<T, u32>(value).into(),
        _ => reinterpret(value),
    }
}

/// The number with the low bits of `bits`.
#[builtin]
pub(super) fn of_bits<T: Number>(bits: u64) -> T {
    match (T::__IS_FLOAT, T::__BITS) {
        (false, _) => cast(bits),
        (true, 32) => reinterpret(bits as u32),
        _ => reinterpret(bits),
    }
}

#[builtin]
pub(super) fn swap_bytes<T: Number>(value: T) -> T {
    let bits = bits_of(value);
    let bits = (bits & 0x00ff_00ff_00ff_00ff) << 8 | bits >> 8 & 0x00ff_00ff_00ff_00ff;
    let bits = (bits & 0x0000_ffff_0000_ffff) << 16 | bits >> 16 & 0x0000_ffff_0000_ffff;
    of_bits((bits << 32 | bits >> 32) >> (64 - T::__BITS))
}

macro_rules! number_twin {
    ($($to:ident $from:ident $t:ty),*) => {
        #[builtin]
        pub trait NumberTwin: Number {
            fn of<N: Number>(_: N) -> Self {
                intrinsic!(Intrinsic::Cast(Self::__TYPE))
            }

            fn min_value() -> Self {
                Self::__MIN
            }

            fn max_value() -> Self {
                Self::__MAX
            }

            $(fn $to(&self) -> Option<$t> {
                checked_cast(*self)
            }

            fn $from(value: $t) -> Option<Self> {
                checked_cast(value)
            })*

            fn as_<N: Primitive>(self) -> N {
                intrinsic!(Intrinsic::Cast(N::__TYPE))
            }

            fn to_le_bytes(self) -> Self::__Bytes {
                little_endian(self)
            }

            fn to_ne_bytes(self) -> Self::__Bytes {
                little_endian(self)
            }

            fn to_be_bytes(self) -> Self::__Bytes {
                little_endian(swap_bytes(self))
            }

            fn from_le_bytes(bytes: Self::__Bytes) -> Self {
                of_little_endian(bytes)
            }

            fn from_ne_bytes(bytes: Self::__Bytes) -> Self {
                of_little_endian(bytes)
            }

            fn from_be_bytes(bytes: Self::__Bytes) -> Self {
                swap_bytes(of_little_endian::<Self>(bytes))
            }

            fn __plus(self, other: Self) -> Self {
                self + other
            }

            fn __times(self, other: Self) -> Self {
                self * other
            }

            fn __to_bits(self) -> u64 {
                bits_of(self)
            }
        }
    };
}
number_twin! {
    to_u8 from_u8 u8, to_u16 from_u16 u16, to_u32 from_u32 u32, to_u64 from_u64 u64, to_usize from_usize usize,
    to_i8 from_i8 i8, to_i16 from_i16 i16, to_i32 from_i32 i32, to_i64 from_i64 i64, to_isize from_isize isize,
    to_f32 from_f32 f32, to_f64 from_f64 f64
}

impl<T: Number> NumberTwin for T {}
