//! The types that buffers hold.

use super::patterns::Patterns;
use crate::{
    compiler::types::Layout,
    twin::{Data, Primitive, Receive},
};
use smallvec::{SmallVec, smallvec};
use std::mem::offset_of;

/// A type that a buffer can hold and a kernel can take by value.
///
/// Numbers, `bool`, [`f16`](crate::f16), [`bf16`](crate::bf16) and [`Complex`](crate::Complex) are
/// elements, and so are arrays and tuples of elements. For your own struct, or enum without fields,
/// use [`#[derive(Element)]`](derive@crate::Element).
///
/// Not every bit pattern is a `bool` or an enum. A buffer never holds an invalid one: a call that
/// could put one there either refuses or replaces it with a valid value.
///
/// # Safety
/// Only the derive may implement it. Whether one scalar of an element is valid must not depend on
/// the others, so that a value which a race has mixed from two writes is still valid.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an `Element`",
    note = "an element is a number, a `bool`, an array or tuple of elements, or has #[derive(Element)], as a struct or an enum without fields may",
    note = "for an `Option` or an enum with fields, store the fields beside a `bool` or an enum without any"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static + Data + Receive {
    #[doc(hidden)]
    const __PATTERNS: Patterns;

    #[doc(hidden)]
    fn __layout() -> Layout;

    /// Calls `visit` with the offset and size of each scalar, for a value at the offset `at`.
    #[doc(hidden)]
    fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize));

    /// Makes each scalar valid, and says whether all were.
    ///
    /// # Safety
    /// `_value` is writable for the size of `Self`, with initialised scalars. It need not be aligned.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn __mend(_value: *mut u8) -> bool {
        const { assert!(matches!(Self::__PATTERNS, Patterns::All)) };
        true
    }
}

macro_rules! numbers {
    ($($t:ty)*) => { $(
        // SAFETY: a primitive number has no invalid bit pattern.
        unsafe impl Element for $t {
            const __PATTERNS: Patterns = Patterns::All;

            fn __layout() -> Layout {
                Layout::scalar(Self::__TYPE)
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                visit(at, size_of::<Self>());
            }
        }
    )* };
}
numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

// SAFETY: it is one byte, which is 0 or 1.
unsafe impl Element for bool {
    const __PATTERNS: Patterns = Patterns::WithZero;

    fn __layout() -> Layout {
        Layout::of_bool()
    }

    #[inline(always)]
    fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
        visit(at, 1);
    }

    #[inline(always)]
    unsafe fn __mend(value: *mut u8) -> bool {
        // SAFETY: the caller promises that byte.
        unsafe { value.replace(value.read().min(1)) <= 1 }
    }
}

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {
    const __PATTERNS: Patterns = T::__PATTERNS;

    fn __layout() -> Layout {
        Layout::array(T::__layout(), N)
    }

    #[inline(always)]
    fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
        (0..N).for_each(|index| T::__scalars(at + index * size_of::<T>(), visit));
    }

    #[inline(always)]
    unsafe fn __mend(value: *mut u8) -> bool {
        // SAFETY: the caller's promise covers each element.
        unsafe { super::patterns::mend_all::<T>(value, N) }.is_none()
    }
}

/// Implements `Element` for a struct or tuple, given its generics, its field names and its fields.
macro_rules! record {
    ([$($generics:tt)*] $record:ty, $names:expr, $($field:tt: $ty:ty),*) => {
        // SAFETY: each field is an element, and each item covers exactly the fields.
        unsafe impl<$($generics)*> Element for $record {
            const __PATTERNS: Patterns = Patterns::All$(.and(<$ty>::__PATTERNS))*;

            fn __layout() -> Layout {
                Layout::record::<Self>($names, vec![$((offset_of!(Self, $field), <$ty>::__layout())),*])
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                $(<$ty>::__scalars(at + offset_of!(Self, $field), visit);)*
            }

            #[inline(always)]
            unsafe fn __mend(value: *mut u8) -> bool {
                // SAFETY: the caller's promise covers each field.
                unsafe { $(<$ty>::__mend(value.add(offset_of!(Self, $field))))&* }
            }
        }
    };
}
record!([A: Element, B: Element] (A, B), &[], 0: A, 1: B);
record!([A: Element, B: Element, C: Element] (A, B, C), &[], 0: A, 1: B, 2: C);
record!([A: Element, B: Element, C: Element, D: Element] (A, B, C, D), &[], 0: A, 1: B, 2: C, 3: D);
record!([A: Element, B: Element, C: Element, D: Element, E: Element] (A, B, C, D, E), &[], 0: A, 1: B, 2: C, 3: D, 4: E);
record!([A: Element, B: Element, C: Element, D: Element, E: Element, F: Element] (A, B, C, D, E, F), &[], 0: A, 1: B, 2: C, 3: D, 4: E, 5: F);
record!([T: Element] std::num::Wrapping<T>, &[], 0: T);
record!([T: Element] num_complex::Complex<T>, &["re", "im"], re: T, im: T);

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> Element for std::marker::PhantomData<T> {
    const __PATTERNS: Patterns = Patterns::All;

    fn __layout() -> Layout {
        Layout::record::<Self>(&[], Vec::new())
    }

    #[inline(always)]
    fn __scalars(_: usize, _: &mut impl FnMut(usize, usize)) {}
}

macro_rules! halves {
    ($($t:ty: $field:literal),*) => { $(
        // SAFETY: it is a transparent `u16`, and each of those is a number or a NaN.
        unsafe impl Element for $t {
            const __PATTERNS: Patterns = Patterns::All;

            fn __layout() -> Layout {
                Layout::record::<Self>(&[$field], vec![(0, u16::__layout())])
            }

            #[inline(always)]
            fn __scalars(at: usize, visit: &mut impl FnMut(usize, usize)) {
                u16::__scalars(at, visit);
            }
        }
    )* };
}
halves!(half::f16: "__f16", half::bf16: "__bf16");

/// Copies the scalars of an element, and leaves the target's padding as it is.
///
/// # Safety
/// `from` must be readable and `to` writable for the size of a `T`, and they must not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_scalars<T: Element>(from: *const T, to: *mut u8) {
    // SAFETY: by the contract of `Element`, each scalar lies within a `T`.
    T::__scalars(0, &mut |at, size| unsafe {
        from.cast::<u8>().add(at).copy_to_nonoverlapping(to.add(at), size)
    });
}

/// The bytes of `value`, with zeros for its padding.
pub(crate) fn bytes_of<T: Element>(value: &T) -> SmallVec<[u8; 32]> {
    let mut bytes = smallvec![0; size_of::<T>()];
    // SAFETY: `bytes` is new and has the size of a `T`.
    unsafe { copy_scalars(value, bytes.as_mut_ptr()) };
    bytes
}
