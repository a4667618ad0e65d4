//! The shapes and constants of `core`'s types, and copying, defaulting and moving values.

use super::{
    half::{Brain, Ieee},
    read,
    received::{next, received},
};
use crate::twin::hiding::Hider;
use crate::{
    compiler::{
        intrinsic::Intrinsic,
        syntax::RANGE_INCLUSIVE,
        types::{Adt, Constant, Scalar, Type, Variant},
    },
    twin::{Data, Marked, Primitive, Receive, host_default},
};
use guanaco_macros::builtin;
use std::{
    cmp::Ordering,
    marker::PhantomData,
    num::FpCategory,
    ops::{Range, RangeInclusive},
};

impl Primitive for bool {
    const __TYPE: Type = Type::Bool;
}

impl Data for bool {
    fn __constant(&self) -> Constant {
        Constant::Scalar(Scalar::new(Type::Bool, u64::from(*self)))
    }
}

impl Data for &str {
    fn __constant(&self) -> Constant {
        Constant::Text((*self).to_owned())
    }
}

impl<T: Data + ?Sized> Data for &T {
    fn __constant(&self) -> Constant {
        Constant::Reference(T::__constant(self).into())
    }
}

impl<T: Data> Data for [T] {
    fn __constant(&self) -> Constant {
        Constant::Array(self.iter().map(T::__constant).collect())
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    fn __constant(&self) -> Constant {
        self.as_slice().__constant()
    }
}

/// Describes a struct or enum of another crate, from a pattern and a discriminant for each variant.
macro_rules! marked {
    ($name:ident $(<$($t:ident),*>)?, $is_enum:literal: $($variant:ident { $($field:tt: $value:ident),* } = $discriminant:literal),*) => {
        impl<$($($t),*)?> Marked for $name<$($($t),*)?> {
            const ADT: &'static Adt = &Adt {
                name: stringify!($name),
                module: "core",
                is_enum: $is_enum,
                bytes: 0,
                variants: &[$(Variant { name: stringify!($variant), fields: &[$(stringify!($field)),*], discriminant: $discriminant, is_alias: false }),*],
            };
        }

        marked!(@values $name $(<$($t),*>)?, $is_enum: $($variant { $($field: $value),* }),*);
    };
    (@values $name:ident $(<$($t:ident),*>)?, $is_enum:literal: $($variant:ident { $($field:tt: $value:ident),* }),*) => {
        received!(|from| [$($($t: Receive),*)?] $name<$($($t),*)?> $(: $($t)*)? = {
            match Self::ADT.variants.get(if $is_enum { from.word()? as usize } else { 0 })?.name {
                $(stringify!($variant) => Some($variant { $($field: next(from)?),* }),)*
                _ => None,
            }
        };);

        impl<$($($t: Data),*)?> Data for $name<$($($t),*)?> {
            fn __constant(&self) -> Constant {
                let (name, fields) = match self {
                    $($variant { $($field: $value),* } => (stringify!($variant), vec![$($value.__constant()),*]),)*
                };
                let variant = Self::ADT.variants.iter().position(|variant| variant.name == name);
                Constant::Adt(Self::ADT, variant.unwrap_or_default(), fields)
            }
        }
    };
}

mod shapes {
    use super::*;
    use num_complex::Complex;
    use std::{cmp::Reverse, num::Wrapping};
    use {FpCategory::*, Ordering::*};

    impl<T> Marked for Option<T> {
        const ADT: &'static Adt = Adt::OPTION;
    }

    marked!(@values Option<T>, true: None {}, Some { 0: value });
    marked!(Result<T, E>, true: Ok { 0: value } = 0, Err { 0: error } = 0);
    marked!(Ordering, true: Less {} = -1, Equal {} = 0, Greater {} = 1);
    marked!(FpCategory, true: Nan {} = 0, Infinite {} = 1, Zero {} = 2, Subnormal {} = 3, Normal {} = 4);
    marked!(Range<T>, false: Range { start: start, end: end } = 0);
    marked!(Complex<T>, false: Complex { re: re, im: im } = 0);
    marked!(Wrapping<T>, false: Wrapping { 0: value } = 0);
    marked!(Reverse<T>, false: Reverse { 0: value } = 0);
}

impl<T: ?Sized> Marked for PhantomData<T> {
    const ADT: &'static Adt = &Adt {
        name: "PhantomData",
        module: "core",
        is_enum: false,
        bytes: 0,
        variants: &[Variant { name: "PhantomData", fields: &[], discriminant: 0, is_alias: false }],
    };
}

impl<T: ?Sized> Data for PhantomData<T> {
    fn __constant(&self) -> Constant {
        ().__constant()
    }
}

impl<T: Data + PartialOrd> Data for RangeInclusive<T> {
    fn __constant(&self) -> Constant {
        const ADT: &Adt = &Adt {
            name: "RangeInclusive",
            module: "core",
            is_enum: false,
            bytes: 0,
            variants: &[Variant {
                name: "RangeInclusive",
                fields: RANGE_INCLUSIVE,
                discriminant: 0,
                is_alias: false,
            }],
        };
        Constant::Adt(
            ADT,
            0,
            vec![self.start().__constant(), self.end().__constant(), self.is_empty().__constant()],
        )
    }
}

macro_rules! halves {
    ($($t:ty: $record:ident.$field:ident),*) => { $(
        impl Data for $t {
            fn __constant(&self) -> Constant {
                $record { $field: self.to_bits() }.__constant()
            }
        }
    )* };
}
halves!(half::f16: Ieee.__f16, half::bf16: Brain.__bf16);

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`Clone` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl, or above the type's #[derive]"
)]
pub trait CloneTwin: Clone {
    fn clone(&self) -> Self;

    fn __hider(_: &str) -> Hider {
        Hider::Unchecked
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`Default` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl, or above the type's #[derive]"
)]
pub trait DefaultTwin: Default {
    fn default() -> Self;
}

/// Types whose clone is a copy.
macro_rules! copied {
    ($([$($generics:tt)*] $t:ty),*) => { $(
        #[builtin]
        impl<$($generics)*> CloneTwin for $t {
            fn clone(&self) -> Self {
                intrinsic!(Intrinsic::Read)
            }
        }
    )* };
}
copied!([T: ?Sized] &T, [] Ordering, [T: Primitive] Range<T>, [T: Primitive] RangeInclusive<T>, [T: Primitive] num_complex::Complex<T>);
copied!([T: Primitive] std::ops::RangeFrom<T>, [] FpCategory);
copied!([T] std::iter::Empty<T>, [T] std::option::Iter<'_, T>, [T, const N: usize] std::slice::ArrayWindows<'_, T, N>);
copied!([T: ?Sized] PhantomData<T>, [T: Primitive] std::num::Wrapping<T>);
copied!([T] std::slice::Iter<'_, T>, [T] std::slice::Windows<'_, T>, [T] std::slice::Chunks<'_, T>, [T] std::slice::ChunksExact<'_, T>);

macro_rules! plain {
    ($($t:ty),*) => { $(
        copied!([] $t);

        #[builtin]
        impl DefaultTwin for $t {
            fn default() -> Self {
                intrinsic!(host_default::<Self>())
            }
        }
    )* };
}
plain!(
    (),
    bool,
    char,
    u128,
    u8,
    u16,
    u32,
    u64,
    usize,
    i8,
    i16,
    i32,
    i64,
    isize,
    f32,
    f64,
    half::f16,
    half::bf16
);

#[builtin]
impl<T: Primitive + Default + Data> DefaultTwin for num_complex::Complex<T> {
    fn default() -> Self {
        intrinsic!(host_default::<Self>())
    }
}

#[builtin]
impl<T: Primitive + Default + Data> DefaultTwin for std::num::Wrapping<T> {
    fn default() -> Self {
        intrinsic!(host_default::<Self>())
    }
}

#[builtin]
impl<T: CloneTwin, const N: usize> CloneTwin for [T; N] {
    fn clone(&self) -> Self {
        std::array::from_fn(|index| T::clone(&self[index]))
    }
}

#[builtin]
impl<T: DefaultTwin, const N: usize> DefaultTwin for [T; N]
where
    Self: Default,
{
    fn default() -> Self {
        std::array::from_fn(|_| T::default())
    }
}

#[builtin]
impl<T: CloneTwin> CloneTwin for Option<T> {
    fn clone(&self) -> Self {
        self.as_ref().map(T::clone)
    }
}

#[builtin]
impl<T> DefaultTwin for Option<T> {
    fn default() -> Self {
        None
    }
}

#[builtin]
impl<T: ?Sized> DefaultTwin for PhantomData<T> {
    fn default() -> Self {
        PhantomData
    }
}

#[builtin]
impl<T: CloneTwin, E: CloneTwin> CloneTwin for Result<T, E> {
    fn clone(&self) -> Self {
        self.as_ref().map(T::clone).map_err(E::clone)
    }
}

impl Data for () {
    fn __constant(&self) -> Constant {
        Constant::Tuple(Vec::new())
    }
}

macro_rules! tuples {
    ($(($($t:ident $field:tt),*))*) => { $(
        impl<$($t: Data),*> Data for ($($t,)*) {
            fn __constant(&self) -> Constant {
                Constant::Tuple(vec![$(self.$field.__constant()),*])
            }
        }

        #[builtin]
        impl<$($t: CloneTwin),*> CloneTwin for ($($t,)*) {
            fn clone(&self) -> Self {
                ($($t::clone(&self.$field),)*)
            }
        }

        #[builtin]
        impl<$($t: DefaultTwin),*> DefaultTwin for ($($t,)*) {
            fn default() -> Self {
                ($($t::default(),)*)
            }
        }
    )* };
}
tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

/// A number that orders and tells apart the variants of an enum. It is 0 for a struct.
#[builtin]
pub fn variant_rank<T>(_: &T) -> u32 {
    intrinsic!(Intrinsic::VariantRank)
}

#[builtin]
pub fn drop<T>(_: T) {}

#[builtin]
pub fn replace<T>(target: &mut T, value: T) -> T {
    let old = read(target);
    *target = value;
    old
}

#[builtin]
pub fn swap<T>(a: &mut T, b: &mut T) {
    *b = replace(a, read(b));
}

#[builtin]
pub fn take<T: Default>(target: &mut T) -> T {
    replace(target, T::default())
}

#[builtin]
pub fn size_of<T>() -> usize {
    intrinsic!(Intrinsic::Constant(std::mem::size_of::<T>().__constant()))
}

#[builtin]
pub fn align_of<T>() -> usize {
    intrinsic!(Intrinsic::Constant(std::mem::align_of::<T>().__constant()))
}

#[builtin]
pub fn black_box<T>(_: T) -> T {
    intrinsic!(Intrinsic::Identity)
}

#[builtin]
pub fn spin_loop() {}
