//! glam's vectors as elements, with twins that round as glam does.

use super::{
    Operand,
    mirrors::*,
    overflow::Checks,
    pretend,
    received::{next, received},
};
use crate::{
    compiler::{
        intrinsic::Intrinsic,
        types::{Constant, Layout},
    },
    kernel::{
        Element,
        components::{Components, Memory},
        patterns::Patterns,
    },
    twin::{Data, Marked, host_default},
};
use glam::{DVec2, DVec3, DVec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Vec2, Vec3, Vec4};
use guanaco_macros::{builtin, device};

pub mod methods {
    pub use super::{
        CrossTwin as _, DotTwin as _, LengthTwin as _, SignedTwin as _, Vector2Twin as _,
        Vector3Twin as _, Vector4Twin as _, VectorTwin as _,
    };
}

/// Declares the record that stands for the vectors of one length, since `Vec4` hides its fields.
macro_rules! lanes {
    ($lanes:ident, $twin:ident: $($lane:ident)*) => {
        #[device(library)]
        #[repr(C)]
        pub struct $lanes<T> {
            $(pub $lane: T),*
        }

        #[builtin]
        pub trait $twin<T>: Sized {
            fn new($($lane: T),*) -> Self {
                pretend($lanes { $($lane),* })
            }
        }
    };
}
lanes!(Lanes2, Vector2Twin: x y);
lanes!(Lanes3, Vector3Twin: x y z);
lanes!(Lanes4, Vector4Twin: x y z w);

#[builtin]
pub trait VectorTwin<T, const N: usize>: Sized {
    fn splat(value: T) -> Self;
    fn from_array(array: [T; N]) -> Self;
    fn to_array(&self) -> [T; N];
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
}

#[builtin]
pub trait SignedTwin: Sized {
    fn abs(self) -> Self;
}

/// `Vec4` lacks these, since its order of additions depends on the host's instruction set.
#[builtin]
pub trait DotTwin<T>: Sized {
    fn element_sum(self) -> T;
    fn dot(self, other: Self) -> T;
    fn length_squared(self) -> T;
}

#[builtin]
pub trait LengthTwin<T>: Sized {
    fn length(self) -> T;
    fn length_recip(self) -> T;
    fn distance(self, other: Self) -> T;
    fn distance_squared(self, other: Self) -> T;
    fn normalize(self) -> Self;
}

#[builtin]
pub trait CrossTwin: Sized {
    fn cross(self, other: Self) -> Self;
}

/// A vector or a lane, or a reference to either, as a vector.
#[device(library)]
pub trait Spread<V>: Sized {
    fn spread(this: Self) -> V;
}

/// Gives each vector in the list the parts that are named beside it.
macro_rules! vectors {
    ($lanes:tt $($vector:ident $t:ident: $($part:ident)*;)*) => { $(
        element!($vector $t $lanes);
        basics!($vector $t $lanes);
        operands!($vector $t);
        operator!($vector $lanes Add AddTwin add AddAssign AddAssignTwin add_assign +);
        operator!($vector $lanes Sub SubTwin sub SubAssign SubAssignTwin sub_assign -);
        operator!($vector $lanes Mul MulTwin mul MulAssign MulAssignTwin mul_assign *);
        operator!($vector $lanes Div DivTwin div DivAssign DivAssignTwin div_assign /);
        $($part!($vector $t $lanes);)*
    )* };
}

macro_rules! element {
    ($vector:ident $t:ident [$lanes:ident $twin:ident $n:literal: $($lane:ident $at:literal)*]) => {
        // SAFETY: each of these vectors is its lanes in order and nothing else, as `AsRef<[T; N]>`
        // shows. glam's `cuda` feature raises alignments, but only where that adds no padding.
        unsafe impl Element for $vector {
            const __PATTERNS: Patterns = Patterns::All;

            fn __layout() -> Layout {
                let lanes = vec![$(($at * size_of::<$t>(), $t::__layout())),*];
                Layout::record::<Self>(&[$(stringify!($lane)),*], lanes)
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                const { assert!(size_of::<Self>() == size_of::<[$t; $n]>()) };
                <[$t; $n]>::__scalars(at, visit);
            }
        }

        // SAFETY: as above, and the record is `repr(C)`.
        unsafe impl Components for $vector {
            type First<M: Memory> = $lanes<M::Cell<Self, $t>>;
        }

        impl Data for $vector {
            fn __constant(&self) -> Constant {
                $lanes { $($lane: self.$lane),* }.__constant()
            }
        }

        received!(|from| [] $vector = Some(Self::new($({ let $lane = next(from)?; $lane }),*)););

        impl Marked for $vector {
            const ADT: &'static crate::compiler::types::Adt = $lanes::<$t>::ADT;
        }

        impl $twin<$t> for $vector {}
    };
}

macro_rules! basics {
    ($vector:ident $t:ident [$lanes:ident $twin:ident $n:literal: $($lane:ident $at:literal)*]) => {
        #[builtin]
        impl VectorTwin<$t, $n> for $vector {
            fn splat(value: $t) -> Self {
                pretend($lanes { $($lane: value),* })
            }

            fn from_array(array: [$t; $n]) -> Self {
                $vector::new($(array[$at]),*)
            }

            fn to_array(&self) -> [$t; $n] {
                [$(self.$lane),*]
            }

            fn min(self, other: Self) -> Self {
                $vector::new($(if self.$lane < other.$lane { self.$lane } else { other.$lane }),*)
            }

            fn max(self, other: Self) -> Self {
                $vector::new($(if self.$lane > other.$lane { self.$lane } else { other.$lane }),*)
            }
        }

        impl super::routes::OwnExtremes for $vector {
            #[inline(always)]
            fn min__routed(self, other: Self) -> Self {
                $vector::min(self, other)
            }

            #[inline(always)]
            fn max__routed(self, other: Self) -> Self {
                $vector::max(self, other)
            }
        }

        #[builtin]
        impl CloneTwin for $vector {
            fn clone(&self) -> Self {
                intrinsic!(Intrinsic::Read)
            }
        }

        #[builtin]
        impl DefaultTwin for $vector {
            fn default() -> Self {
                intrinsic!(host_default::<Self>())
            }
        }

        #[builtin]
        impl PartialEqTwin for $vector {
            fn eq(&self, other: &Self) -> bool {
                $((self.$lane == other.$lane))&*
            }
        }
    };
}

macro_rules! operator {
    ($vector:ident $lanes:tt $op:ident $twin:ident $method:ident $assign:ident $assign_twin:ident $assign_method:ident $sign:tt) => {
        operator!(@binary [R: Spread<$vector>] $vector, R: $vector $lanes $op $twin $method $sign);
        operator!(@binary ['a, R: Spread<$vector>] &'a $vector, R: $vector $lanes $op $twin $method $sign);
        operator!(@binary [L: Spread<$vector> + Operand] L, $vector: $vector $lanes $op $twin $method $sign);
        operator!(@binary ['a, L: Spread<$vector> + Operand] L, &'a $vector: $vector $lanes $op $twin $method $sign);

        #[builtin]
        #[diagnostic::do_not_recommend]
        impl<R: Spread<$vector>> $assign_twin<R> for $vector
        where
            $vector: ::std::ops::$assign<R>,
        {
            fn $assign_method(&mut self, other: R) {
                *self = *self $sign <R as Spread<$vector>>::spread(other);
            }
        }
    };
    (
        @binary [$($generics:tt)*] $left:ty, $right:ty: $vector:ident
        [$lanes:ident $new:ident $n:literal: $($lane:ident $at:literal)*] $op:ident $twin:ident $method:ident $sign:tt
    ) => {
        #[builtin]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $twin<$right> for $left
        where
            $left: ::std::ops::$op<$right, Output = $vector>,
        {
            fn $method(self, other: $right) -> $vector {
                let (a, b): ($vector, $vector) = (Spread::spread(self), Spread::spread(other));
                Checks::inherit();
                $vector::new($(a.$lane $sign b.$lane),*)
            }
        }
    };
}

/// What may stand on one side of an operator, and what may be summed.
macro_rules! operands {
    ($vector:ident $t:ident) => {
        operands!(@spread $vector: $vector, |this| this);
        operands!(@spread $vector: &$vector, |this| *this);
        operands!(@spread $vector: $t, |this| $vector::splat(this));
        operands!(@spread $vector: &$t, |this| $vector::splat(*this));

        #[builtin]
        #[diagnostic::do_not_recommend]
        impl<R: Spread<$vector>> SumTwin<R> for $vector
        where
            $vector: ::std::iter::Sum<R>,
        {
            fn sum<I: Iterator<Item = R>>(items: I) -> Self {
                items.fold($vector::ZERO, |total, item| total + <R as Spread<$vector>>::spread(item))
            }
        }
    };
    (@spread $vector:ident: $operand:ty, |$this:ident| $spread:expr) => {
        #[device(library)]
        impl Spread<$vector> for $operand {
            fn spread($this: Self) -> $vector {
                $spread
            }
        }
    };
}

macro_rules! signed {
    ($vector:ident $t:ident [$lanes:ident $twin:ident $n:literal: $($lane:ident $at:literal)*]) => {
        #[builtin]
        impl NegTwin for $vector {
            fn neg(self) -> Self {
                Checks::inherit();
                $vector::new($(-self.$lane),*)
            }
        }

        #[builtin]
        impl SignedTwin for $vector {
            fn abs(self) -> Self {
                $vector::new($(self.$lane.abs()),*)
            }
        }
    };
}

macro_rules! dot {
    ($vector:ident $t:ident [$lanes:ident $twin:ident $n:literal: x 0 $($lane:ident $at:literal)*]) => {
        #[builtin]
        impl DotTwin<$t> for $vector {
            fn element_sum(self) -> $t {
                Checks::inherit();
                self.x $(+ self.$lane)*
            }

            fn dot(self, other: Self) -> $t {
                (self * other).element_sum()
            }

            fn length_squared(self) -> $t {
                self.dot(self)
            }
        }
    };
}

macro_rules! length {
    ($vector:ident $t:ident $lanes:tt) => {
        #[builtin]
        impl LengthTwin<$t> for $vector {
            fn length(self) -> $t {
                self.length_squared().sqrt()
            }

            fn length_recip(self) -> $t {
                1.0 / self.length()
            }

            fn distance(self, other: Self) -> $t {
                (self - other).length()
            }

            fn distance_squared(self, other: Self) -> $t {
                (self - other).length_squared()
            }

            fn normalize(self) -> Self {
                self * self.length_recip()
            }
        }
    };
}

macro_rules! cross {
    ($vector:ident $t:ident $lanes:tt) => {
        #[builtin]
        impl CrossTwin for $vector {
            fn cross(self, other: Self) -> Self {
                Checks::inherit();
                $vector::new(
                    self.y * other.z - other.y * self.z,
                    self.z * other.x - other.z * self.x,
                    self.x * other.y - other.x * self.y,
                )
            }
        }
    };
}

vectors! {
    [Lanes2 Vector2Twin 2: x 0 y 1]
    Vec2 f32: signed dot length;
    DVec2 f64: signed dot length;
    IVec2 i32: signed dot;
    UVec2 u32: dot;
}
vectors! {
    [Lanes3 Vector3Twin 3: x 0 y 1 z 2]
    Vec3 f32: signed dot length cross;
    DVec3 f64: signed dot length cross;
    IVec3 i32: signed dot cross;
    UVec3 u32: dot;
}
vectors! {
    [Lanes4 Vector4Twin 4: x 0 y 1 z 2 w 3]
    Vec4 f32: signed;
    DVec4 f64: signed dot length;
    IVec4 i32: signed dot;
    UVec4 u32: dot;
}
