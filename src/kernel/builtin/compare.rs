//! Equality and order.

use super::variant_rank;
use crate::compiler::intrinsic::{BinaryOp, Intrinsic};
use guanaco_macros::builtin;
use std::{cmp::Ordering, num::FpCategory, ops::Range};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`==` on `{Self}` and `{R}` is not marked #[device]",
    note = "put #[device] on the impl of `PartialEq`, or above the type's #[derive]"
)]
pub trait PartialEqTwin<R: ?Sized = Self>: PartialEq<R> {
    fn eq(&self, other: &R) -> bool;

    fn ne(&self, other: &R) -> bool {
        !(*self == *other)
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "the order of `{Self}` and `{R}` is not marked #[device]",
    note = "put #[device] on the impl of `PartialOrd`, or above the type's #[derive]"
)]
pub trait PartialOrdTwin<R: ?Sized = Self>: PartialOrd<R> + PartialEqTwin<R> {
    fn partial_cmp(&self, other: &R) -> Option<Ordering>;

    fn lt(&self, other: &R) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Less))
    }

    fn le(&self, other: &R) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Less | Ordering::Equal))
    }

    fn gt(&self, other: &R) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Greater))
    }

    fn ge(&self, other: &R) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Greater | Ordering::Equal))
    }
}

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`Ord` for `{Self}` is not marked #[device]",
    note = "put #[device] on the impl, or above the type's #[derive]"
)]
pub trait OrdTwin: Ord + PartialOrdTwin + Sized {
    fn cmp(&self, other: &Self) -> Ordering;

    fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }

    fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max in `clamp`");
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

#[builtin]
pub fn max<T: Ord>(a: T, b: T) -> T {
    Ord::max(a, b)
}

#[builtin]
pub fn min<T: Ord>(a: T, b: T) -> T {
    Ord::min(a, b)
}

#[builtin]
fn order<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    if *a < *b {
        Ordering::Less
    } else if *a == *b {
        Ordering::Equal
    } else {
        Ordering::Greater
    }
}

#[builtin]
fn partial_order<T: PartialOrd>(a: &T, b: &T) -> Option<Ordering> {
    if (*a < *b) | (*a >= *b) { Some(order(a, b)) } else { None }
}

macro_rules! primitives {
    ($($t:ty)*; total: $($total:ty)*) => {
        $(primitives!(@partial $t; eq Eq ne Ne; lt Lt le Le gt Gt ge Ge);)*
        $(
            primitives!($total; total:);

            #[builtin]
            impl OrdTwin for $total {
                fn cmp(&self, other: &Self) -> Ordering {
                    order(self, other)
                }
            }
        )*
    };
    (@partial $t:ty; $($equality:ident $equality_op:ident)*; $($order:ident $order_op:ident)*) => {
        #[builtin]
        impl PartialEqTwin for $t {
            $(fn $equality(&self, _: &Self) -> bool { intrinsic!(Intrinsic::Binary(BinaryOp::$equality_op)) })*
        }

        #[builtin]
        impl PartialOrdTwin for $t {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                partial_order(self, other)
            }

            $(fn $order(&self, _: &Self) -> bool { intrinsic!(Intrinsic::Binary(BinaryOp::$order_op)) })*
        }
    };
}
primitives!(f32 f64; total: bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! references {
    ($($left:ty, $right:ty;)*) => { $(
        #[builtin]
        impl<A: PartialEqTwin<B> + ?Sized, B: ?Sized> PartialEqTwin<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                **self == **other
            }

            fn ne(&self, other: &$right) -> bool {
                **self != **other
            }
        }
    )* };
}
references!(&A, &B; &mut A, &mut B; &A, &mut B; &mut A, &B;);

#[builtin]
impl<A: PartialOrdTwin<B> + ?Sized, B: ?Sized> PartialOrdTwin<&B> for &A {
    fn partial_cmp(&self, other: &&B) -> Option<Ordering> {
        PartialOrd::partial_cmp(*self, *other)
    }

    fn lt(&self, other: &&B) -> bool {
        **self < **other
    }

    fn le(&self, other: &&B) -> bool {
        **self <= **other
    }

    fn gt(&self, other: &&B) -> bool {
        **self > **other
    }

    fn ge(&self, other: &&B) -> bool {
        **self >= **other
    }
}

#[builtin]
impl<T: OrdTwin> OrdTwin for &T {
    fn cmp(&self, other: &Self) -> Ordering {
        Ord::cmp(*self, *other)
    }
}

#[builtin]
fn all_equal<A: PartialEq<B>, B>(a: &[A], b: &[B]) -> bool {
    a.len() == b.len() && (0..a.len()).all(|index| a[index] == b[index])
}

macro_rules! sequences {
    ($([$($generics:tt)*] $left:ty, $right:ty;)*) => { $(
        #[builtin]
        impl<A: PartialEqTwin<B>, B, $($generics)*> PartialEqTwin<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                all_equal::<A, B>(self, other)
            }
        }
    )* };
}
sequences! {
    [] [A], [B];
    [const N: usize] [A; N], [B; N];
    [const N: usize] [A; N], [B];
    [const N: usize] [A], [B; N];
    [const N: usize] &[A], [B; N];
    [const N: usize] [A; N], &[B];
}

#[builtin]
impl<T: PartialOrdTwin, const N: usize> PartialOrdTwin for [T; N] {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let mut orders = (0..N).map(|index| PartialOrd::partial_cmp(&self[index], &other[index]));
        orders
            .find(|order| !matches!(order, Some(Ordering::Equal)))
            .unwrap_or(Some(Ordering::Equal))
    }
}

#[builtin]
impl<T: OrdTwin, const N: usize> OrdTwin for [T; N] {
    fn cmp(&self, other: &Self) -> Ordering {
        (0..N)
            .map(|index| Ord::cmp(&self[index], &other[index]))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }
}

macro_rules! tuples {
    ($(($($t:ident $field:tt),*))*) => { $(
        #[builtin]
        impl<$($t: PartialEqTwin),*> PartialEqTwin for ($($t,)*) {
            fn eq(&self, other: &Self) -> bool {
                true $(&& self.$field == other.$field)*
            }
        }

        #[builtin]
        impl<$($t: PartialOrdTwin),*> PartialOrdTwin for ($($t,)*) {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                $(match PartialOrd::partial_cmp(&self.$field, &other.$field) {
                    Some(Ordering::Equal) => {}
                    unequal => return unequal,
                })*
                Some(Ordering::Equal)
            }
        }

        #[builtin]
        impl<$($t: OrdTwin),*> OrdTwin for ($($t,)*) {
            fn cmp(&self, other: &Self) -> Ordering {
                Ordering::Equal$(.then_with(|| Ord::cmp(&self.$field, &other.$field)))*
            }
        }
    )* };
}
tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

#[builtin]
impl<T: PartialEqTwin> PartialEqTwin for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(a), Some(b)) => *a == *b,
            _ => self.is_none() && other.is_none(),
        }
    }
}

#[builtin]
impl<T: PartialOrdTwin> PartialOrdTwin for Option<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Some(a), Some(b)) => PartialOrd::partial_cmp(a, b),
            _ => Some(order(&self.is_some(), &other.is_some())),
        }
    }
}

#[builtin]
impl<T: OrdTwin> OrdTwin for Option<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Some(a), Some(b)) => Ord::cmp(a, b),
            _ => order(&self.is_some(), &other.is_some()),
        }
    }
}

#[builtin]
impl<T: PartialEqTwin, E: PartialEqTwin> PartialEqTwin for Result<T, E> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Ok(a), Ok(b)) => *a == *b,
            (Err(a), Err(b)) => *a == *b,
            _ => false,
        }
    }
}

#[builtin]
impl<T: PartialEqTwin> PartialEqTwin for Range<T> {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.end == other.end
    }
}

macro_rules! plain_enums {
    ($($t:ty)*) => { $(
        #[builtin]
        impl PartialEqTwin for $t {
            fn eq(&self, other: &Self) -> bool {
                variant_rank(self) == variant_rank(other)
            }
        }
    )* };
}
plain_enums!(Ordering FpCategory);

#[builtin]
pub trait OrderingTwin: Sized {
    fn is_eq(self) -> bool {
        variant_rank(&self) == 0
    }

    fn is_ne(self) -> bool {
        variant_rank(&self) != 0
    }

    fn is_lt(self) -> bool {
        variant_rank(&self) < 0
    }

    fn is_le(self) -> bool {
        variant_rank(&self) <= 0
    }

    fn is_gt(self) -> bool {
        variant_rank(&self) > 0
    }

    fn is_ge(self) -> bool {
        variant_rank(&self) >= 0
    }

    fn reverse(self) -> Ordering {
        order(&0, &variant_rank(&self))
    }

    fn then(self, other: Self) -> Self {
        if variant_rank(&self) == 0 { other } else { self }
    }

    fn then_with<F: FnOnce() -> Self>(self, other: F) -> Self {
        if variant_rank(&self) == 0 { other() } else { self }
    }
}

impl OrderingTwin for Ordering {}
