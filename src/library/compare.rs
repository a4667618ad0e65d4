//! Equality and order.

use super::variant_rank;
use crate::compiler::intrinsic::{BinaryOp, Intrinsic};
use crate::twin::hiding::Hider;
use guanaco_macros::builtin;
use std::{cmp::Ordering, num::FpCategory, ops::Range};

#[builtin]
#[diagnostic::on_unimplemented(
    message = "`==` on `{Self}` and `{R}` is not marked #[device]",
    note = "put #[device] on the impl of `PartialEq`, or above the type's #[derive]"
)]
pub trait PartialEqTwin<R: ?Sized = Self>: PartialEq<R> {
    fn eq(&self, other: &R) -> bool;

    fn __hider(_: &str) -> Hider {
        Hider::Unchecked
    }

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

    fn __hider(_: &str) -> Hider {
        Hider::Unchecked
    }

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
pub trait OrdTwin: Ord + PartialOrdTwin {
    fn cmp(&self, other: &Self) -> Ordering;

    fn __hider(_: &str) -> Hider {
        Hider::Unchecked
    }

    fn max(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { self } else { other }
    }

    fn min(self, other: Self) -> Self
    where
        Self: Sized,
    {
        if other < self { other } else { self }
    }

    fn clamp(self, min: Self, max: Self) -> Self
    where
        Self: Sized,
    {
        assert!(min <= max);
        clamped(self, min, max)
    }
}

#[builtin]
fn clamped<T: PartialOrd>(value: T, min: T, max: T) -> T {
    if value < min {
        min
    } else if value > max {
        max
    } else {
        value
    }
}

#[builtin]
fn clamped_number<T: PartialOrd + std::fmt::Debug>(value: T, min: T, max: T) -> T {
    assert!(min <= max, "min > max. min = {min:?}, max = {max:?}");
    clamped(value, min, max)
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
pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_gt() { a } else { b }
}

#[builtin]
pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T {
    if compare(&a, &b).is_le() { a } else { b }
}

#[builtin]
pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T {
    if key(&b) < key(&a) { a } else { b }
}

#[builtin]
pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, mut key: F) -> T {
    if key(&b) < key(&a) { b } else { a }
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

                fn clamp(self, min: Self, max: Self) -> Self {
                    clamped_number(self, min, max)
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
primitives!(f32 f64; total: bool char u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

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
impl<T: OrdTwin + ?Sized> OrdTwin for &T {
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
    [const N: usize] &mut [A], [B; N];
}

macro_rules! ordered_sequences {
    ($([$($generics:tt)*] $t:ty),*) => { $(
        #[builtin]
        impl<T: PartialOrdTwin, $($generics)*> PartialOrdTwin for $t {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                for (a, b) in self.iter().zip(other.iter()) {
                    match PartialOrd::partial_cmp(a, b) {
                        Some(Ordering::Equal) => {}
                        unequal => return unequal,
                    }
                }
                Some(order(&self.len(), &other.len()))
            }
        }

        #[builtin]
        impl<T: OrdTwin, $($generics)*> OrdTwin for $t {
            fn cmp(&self, other: &Self) -> Ordering {
                let mut orders = self.iter().zip(other.iter()).map(|(a, b)| Ord::cmp(a, b));
                orders.find(|order| order.is_ne()).unwrap_or(order(&self.len(), &other.len()))
            }
        }
    )* };
}
ordered_sequences!([] [T], [const N: usize] [T; N]);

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
impl PartialOrdTwin for Ordering {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(order(&(*self as i8), &(*other as i8)))
    }
}

macro_rules! ordering_twin {
    ($($test:ident $op:tt)*) => {
        #[builtin(extension)]
        impl OrderingTwin for Ordering {
            $(fn $test(self) -> bool { (self as i8) $op 0 })*

            fn reverse(self) -> Self {
                order(&0, &(self as i8))
            }

            fn then(self, other: Self) -> Self {
                if self.is_eq() { other } else { self }
            }

            fn then_with<F: FnOnce() -> Self>(self, other: F) -> Self {
                if self.is_eq() { other() } else { self }
            }
        }
    };
}
ordering_twin!(is_eq == is_ne != is_lt < is_le <= is_gt > is_ge >=);
