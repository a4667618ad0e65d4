//! Traits and types that exist only to make rustc's first error say what to write. None of them
//! refuses a program that would compile without it.

use crate::{
    kernel::{Cell, Cells, DeviceConstant, DeviceGlobal, Shared, SharedCell, View},
    twin::{Slot, never},
};
use std::ops::{Deref, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Stands in for the namesake that an unmarked function lacks. See `macros/src/guards/unmarked.rs`.
macro_rules! stand_in {
    ($module:ident, $message:literal, $($note:literal),*) => {
        pub mod $module {
            #[diagnostic::on_unimplemented(message = $message, label = "a kernel cannot call it", $(note = $note),*)]
            pub trait __IsMarked {}

            pub struct __Function<T>(T);
            pub type __Callee = __Function<()>;

            impl<T> __Function<T>
            where
                Self: __IsMarked,
            {
                pub fn __is_not_marked_device() {}
                pub fn __has_no_thread_parameter() {}
            }
        }
    };
}

stand_in!(own, "this function is not marked #[device]", "put #[device] above its definition");
stand_in!(
    foreign,
    "this function is of another crate, which has not marked it #[device]",
    "write it again in a #[device] function of your own",
    "for mathematics use the methods of floats and of `Real`, such as `x.exp()` and `x.erfc()`"
);

pub fn same<T>(first: T, _: T) -> T {
    first
}

/// The type that is indexed, and the index. `__key` gives the index back, from the first of the
/// `impl`s along these types' `Deref`s that applies.
pub struct Indexed<B: ?Sized, K>(pub Slot<B>, pub K);
/// The same, where the element is assigned to or borrowed mutably.
pub struct Written<B: ?Sized, K>(pub Slot<B>, pub K);
pub struct Suspect<B: ?Sized, K>(pub Slot<B>, pub K);
pub struct Unchecked<K>(pub K);

impl<B: Unwritable + ?Sized, K> Written<B, K> {
    pub fn __key(&self) -> K
    where
        B: IsAssignable,
    {
        never()
    }
}

/// This also takes an index whose type is not known yet, which the next would decide wrongly.
impl<B: Sequence + ?Sized, K: Position> Indexed<B, K> {
    pub fn __key(&self) -> K {
        never()
    }
}

impl<B: Sequence + ?Sized, K: Misfit> Suspect<B, K> {
    /// The type that was meant keeps the twin from giving more errors.
    pub fn __key(&self) -> K::Meant
    where
        K: IsIndex,
    {
        never()
    }
}

impl<K> Unchecked<K> {
    pub fn __key(&self) -> K {
        never()
    }
}

macro_rules! steps {
    ($($from:ident => $to:ty;)*) => { $(
        impl<B: ?Sized, K> Deref for $from<B, K> {
            type Target = $to;

            fn deref(&self) -> &$to {
                never()
            }
        }
    )* };
}
steps! {
    Written => Indexed<B, K>;
    Indexed => Suspect<B, K>;
    Suspect => Unchecked<K>;
}

#[diagnostic::on_unimplemented(
    message = "an index is a `usize`, and this has the type `{Self}`",
    label = "convert it with `as usize`",
    note = "for a neighbour write `i - 1` or `i.wrapping_add_signed(step)`: an index out of bounds is a fault"
)]
pub trait IsIndex {}

#[diagnostic::on_unimplemented(
    message = "an element of `{Self}` cannot be assigned to",
    label = "`=`, `+=` and `&mut` do not work here",
    note = "a cell is read and written by methods: `u[i].set(u[i].get() + x)`, or `u[i].fetch_add(x)` if threads meet there",
    note = "a `View` or constant is only read: take `Cells` to write anywhere, or `&mut T` for this index's element"
)]
pub trait IsAssignable {}

/// What no program can give an `Index` for numbers.
pub trait Sequence {}
/// One that has no `IndexMut`.
pub trait Unwritable {}

impl<T> Sequence for [T] {}
impl<T, const N: usize> Sequence for [T; N] {}
impl<B: Sequence + ?Sized> Sequence for &B {}
impl<B: Sequence + ?Sized> Sequence for &mut B {}
impl<B: Unwritable + ?Sized> Unwritable for &B {}

macro_rules! unwritable {
    ($($ty:ty),*) => { $(
        impl<T, const N: usize> Sequence for $ty {}
        impl<T, const N: usize> Unwritable for $ty {}
    )* };
}
unwritable!(View<'_, T, N>, Cells<'_, T, N>, Shared<'_, T, N>, Cell<[T; N]>, SharedCell<[T; N]>);
unwritable!(DeviceGlobal<T, N>, DeviceConstant<T, N>);

/// An index that some [`Sequence`] takes.
pub trait Position {}

/// One that is made of other numbers.
pub trait Misfit {
    type Meant;
}

impl Position for usize {}
impl Position for RangeFull {}
impl<const D: usize> Position for [usize; D] {}

impl<I: Misfit, const D: usize> Misfit for [I; D] {
    type Meant = [usize; D];
}

macro_rules! misfits {
    ($($number:ty)*; $($range:ident)*) => {
        $(impl Misfit for $number {
            type Meant = usize;
        })*
        $(impl Position for $range<usize> {}

        impl<I: Misfit> Misfit for $range<I> {
            type Meant = $range<usize>;
        })*
    };
}
misfits!(u8 u16 u32 u64 i8 i16 i32 i64 isize f32 f64; Range RangeFrom RangeInclusive RangeTo RangeToInclusive);
