//! How the values of `core`'s types are rebuilt from the words of a message.

use crate::twin::{Pointee, Receive, Received};
use std::{
    array::{self, TryFromSliceError},
    convert::Infallible,
    iter::*,
    marker::PhantomData,
    num::TryFromIntError,
    ops::{RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive},
    option, slice,
};

/// Each row is a type, the types of its parts, and its value.
macro_rules! received {
    (|$from:ident| $([$($generics:tt)*] $t:ty $(: $($part:ident)*)? = $value:expr;)*) => { $(
        impl<$($generics)*> $crate::twin::Receive for $t {
            $(fn __is_data() -> bool {
                $($part::__is_data())&&*
            })?

            #[inline]
            fn __receive($from: &mut $crate::twin::Received) -> Option<Self> {
                $value
            }
        }
    )* };
}
pub(crate) use received;

/// For types whose values mean nothing to the host.
macro_rules! opaque {
    (@one [$($generics:tt)*] $t:ty) => {
        impl<$($generics)*> $crate::twin::Receive for $t {
            fn __is_data() -> bool {
                false
            }

            fn __receive(_: &mut $crate::twin::Received) -> Option<Self> {
                None
            }
        }
    };
    ($($generics:tt $($t:ty),*;)*) => { $($($crate::library::received::opaque!(@one $generics $t);)*)* };
}
pub(crate) use opaque;

pub(crate) fn next<T: Receive>(from: &mut Received) -> Option<T> {
    T::__receive(from)
}

received! { |from|
    [] bool = Some(from.word()? != 0);
    [] char = char::from_u32(next(from)?);
    [] u128 = Some(u128::from(from.word()?) | u128::from(from.word()?) << 64);
    [] half::f16 = next(from).map(Self::from_bits);
    [] half::bf16 = next(from).map(Self::from_bits);
    [T: Receive, const N: usize] [T; N]: T = Some(*Box::<Self>::try_from(<[T]>::__boxed(from)?).ok()?);
    [T: Receive] RangeFrom<T>: T = Some(next(from)?..);
    [T: Receive] RangeTo<T>: T = Some(..next(from)?);
    [T: Receive] RangeToInclusive<T>: T = Some(..=next(from)?);
    // Only stepping can exhaust one.
    [T: Receive] RangeInclusive<T>: T = Some(next(from)?..=next(from)?).filter(|_| next(from) == Some(false));
}

received! { |_from|
    [] () = Some(());
    [] RangeFull = Some(..);
    [] Infallible = None;
    [] TryFromIntError = u8::try_from(-1).err();
    [] TryFromSliceError = <[u8; 1]>::try_from([].as_slice()).err();
    [T: ?Sized] PhantomData<T> = Some(PhantomData);
}

/// As long as those that std can show.
macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => { $(
        received! { |from|
            [$first: Receive, $($rest: Receive),*] ($first, $($rest,)*): $first $($rest)* =
                Some((next(from)?, $(next::<$rest>(from)?,)*));
        }
        tuples!($($rest)*);
    )? };
}
tuples!(A B C D E F G H I J K L);

opaque! {
    [T] Empty<T>, Once<T>, Repeat<T>, RepeatN<T>, RepeatWith<T>, FromFn<T>, option::IntoIter<T>;
    [T] option::Iter<'_, T>, option::IterMut<'_, T>, slice::Iter<'_, T>, slice::IterMut<'_, T>;
    [T] slice::Chunks<'_, T>, slice::ChunksMut<'_, T>, slice::Windows<'_, T>;
    [T] slice::ChunksExact<'_, T>, slice::ChunksExactMut<'_, T>;
    [T, const N: usize] array::IntoIter<T, N>, slice::ArrayWindows<'_, T, N>;
    [I] Cloned<I>, Copied<I>, Cycle<I>, Enumerate<I>, Fuse<I>, Rev<I>, Skip<I>, StepBy<I>, Take<I>;
    [I, F] Chain<I, F>, Filter<I, F>, FilterMap<I, F>, Inspect<I, F>, Map<I, F>, MapWhile<I, F>;
    [I, F] SkipWhile<I, F>, Successors<I, F>, TakeWhile<I, F>, Zip<I, F>;
    [I, S, F] Scan<I, S, F>;
    [I: Iterator] Peekable<I>;
    [I: Iterator<Item: IntoIterator>] Flatten<I>;
    [I, U: IntoIterator, F] FlatMap<I, U, F>;
    [R] fn() -> R;
    [A, R] fn(A) -> R;
    [A, B, R] fn(A, B) -> R;
    [A, B, C, R] fn(A, B, C) -> R;
}

// So that they meet the mirror of a bound.
impl Receive for str {}
impl<T> Receive for [T] {}

impl<T: Pointee + ?Sized> Receive for &T {
    fn __is_data() -> bool {
        T::__points_to_data()
    }

    fn __receive(from: &mut Received) -> Option<Self> {
        // SAFETY: outside a marked type, only std's own `fmt` sees it, while `from` lives.
        unsafe { T::__borrowed(from) }
    }
}

impl<T: Pointee + ?Sized> Receive for &mut T {
    fn __is_data() -> bool {
        T::__points_to_data()
    }

    fn __receive(from: &mut Received) -> Option<Self> {
        let value = T::__boxed(from)?;
        // SAFETY: as for `&T`.
        unsafe { from.lend(value) }
    }
}

impl<T: Receive> Pointee for T {
    fn __points_to_data() -> bool {
        T::__is_data()
    }

    fn __boxed(from: &mut Received) -> Option<Box<T>> {
        next(from).map(Box::new)
    }
}

impl<T: Receive> Pointee for [T] {
    fn __points_to_data() -> bool {
        T::__is_data()
    }

    fn __boxed(from: &mut Received) -> Option<Box<[T]>> {
        (0..from.word()?).map(|_| next(from)).collect()
    }
}

impl Pointee for str {
    fn __points_to_data() -> bool {
        true
    }

    fn __boxed(from: &mut Received) -> Option<Box<str>> {
        from.string().map(Box::from)
    }

    unsafe fn __borrowed<'a>(from: &mut Received) -> Option<&'a str> {
        from.string()
    }
}
