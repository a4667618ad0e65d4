//! Which bit patterns are values of an element.
//!
//! A buffer must hold only valid values at all times, because a map and the code that rustc
//! compiled take references into it. Kernels and copies cannot break that. Anything else that puts
//! bytes there must use this file to check them, or to *mend* them: to replace an invalid value
//! with a valid one.

use super::Element;
use crate::{
    compiler::types::{Adt, Type},
    error::{Error, Result},
    twin::Marked,
};
use smallvec::{SmallVec, smallvec};
use std::{any::type_name, mem::MaybeUninit};

/// The bit patterns that are values of a type, padding aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patterns {
    All,
    /// Only some, and all zeros is one of them.
    WithZero,
    WithoutZero,
}

impl Patterns {
    /// The patterns of a value that has one part of each kind.
    pub const fn and(self, other: Self) -> Self {
        if self as u8 > other as u8 { self } else { other }
    }

    /// Those of an enum without fields, whose every variant is in `variants`. It stops the build
    /// unless each is stored as its discriminant and nothing else.
    pub const fn of_enum<T: Marked>(variants: &[T]) -> Self {
        let size = size_of::<T>();
        assert!(size <= 8, "an `Element` enum has at most 64 bits; use `#[repr(u64)]` or less");
        if size == 0 {
            return Self::All;
        }
        let (mut number, mut patterns) = (0, Self::WithoutZero);
        while number < variants.len() {
            // SAFETY: the bytes are a value's, and only constants call this, where padding is an error.
            let bits = unsafe { read_bits((&raw const variants[number]).cast(), size) };
            assert!(
                bits == low_bytes(T::ADT.variants[number].discriminant, size),
                "this enum is not stored as its discriminant; give it an integer `repr`"
            );
            if bits == 0 {
                patterns = Self::WithZero;
            }
            number += 1;
        }
        patterns
    }
}

const fn low_bytes(discriminant: i128, size: usize) -> u64 {
    discriminant as u64 & u64::MAX >> (64 - 8 * size)
}

/// # Safety
/// `from` has `size` initialised bytes, which are at most 8.
#[inline(always)]
const unsafe fn read_bits(from: *const u8, size: usize) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: the caller's promise covers both ends.
    unsafe { from.copy_to_nonoverlapping(bytes.as_mut_ptr(), size) };
    u64::from_le_bytes(bytes)
}

/// [`Element::__mend`] for an enum without fields. An unknown discriminant becomes the first variant.
///
/// # Safety
/// As that method says.
#[inline]
pub unsafe fn mend_enum(adt: &Adt, value: *mut u8) -> bool {
    let Some(size) = adt.stored_type().map(Type::bytes) else { return true };
    // SAFETY: the caller promises the bytes of one such enum.
    unsafe {
        let bits = read_bits(value, size);
        let is_valid = adt.variants.iter().any(|own| low_bytes(own.discriminant, size) == bits);
        if !is_valid {
            value.copy_from(adt.variants[0].discriminant.to_le_bytes().as_ptr(), size);
        }
        is_valid
    }
}

/// Makes `count` elements valid, and gives the index of the first that was not.
///
/// # Safety
/// As [`Element::__mend`], for each of them.
pub(crate) unsafe fn mend_all<T: Element>(first: *mut u8, count: usize) -> Option<usize> {
    let mut invalid = None;
    if const { !matches!(T::__PATTERNS, Patterns::All) } {
        for index in 0..count {
            // SAFETY: it is one of the caller's elements.
            if !unsafe { T::__mend(first.add(index * size_of::<T>())) } {
                invalid.get_or_insert(index);
            }
        }
    }
    invalid
}

/// The value that any bits stand for, as a kernel's load would give it.
///
/// # Safety
/// The scalars of `value` are initialised.
#[inline(always)]
pub(crate) unsafe fn mended<T: Element>(mut value: MaybeUninit<T>) -> T {
    // SAFETY: the caller promises what `__mend` needs, and that leaves a valid value.
    unsafe {
        T::__mend(value.as_mut_ptr().cast());
        value.assume_init()
    }
}

/// The bytes of a valid element: zeros, but for the enums that lack such a variant.
pub(crate) fn blank<T: Element>() -> SmallVec<[u8; 32]> {
    let mut bytes = smallvec![0; size_of::<T>()];
    // SAFETY: they are initialised, and have the size of a `T`.
    unsafe { T::__mend(bytes.as_mut_ptr()) };
    bytes
}

/// The bytes of an element that is `byte` throughout, if that is a valid one.
pub(crate) fn repeated<T: Element>(byte: u8) -> Result<Vec<u8>> {
    let mut bytes = vec![byte; size_of::<T>()];
    // SAFETY: they are initialised, and have the size of a `T`.
    if unsafe { T::__mend(bytes.as_mut_ptr()) } {
        return Ok(bytes);
    }
    Err(Error::invalid(format!(
        "bytes of {byte:#04x} are no value of `{}`, which has a `bool` or an enum; use `fill` with a value",
        type_name::<T>()
    )))
}

/// Refuses zeros of the type `name`, which is [`Patterns::WithoutZero`]. `instead` is another way out.
#[cold]
pub(crate) fn no_zeros(name: &str, instead: &str) -> Error {
    Error::invalid(format!(
        "zeros are no value of `{name}`, since an enum has no variant with the discriminant 0; \
         give it one, or {instead}"
    ))
}

/// Refuses a type that has invalid bit patterns. For the message, `act` says what the call would
/// do, and `instead` what to do in its place.
#[inline(always)]
pub(crate) fn require_any_bits<T: Element>(act: &str, instead: &str) -> Result<()> {
    #[cold]
    fn refusal(name: &str, act: &str, instead: &str) -> Error {
        Error::invalid(format!(
            "cannot {act} `{name}`, since not all bytes are a value of a `bool` or an enum; {instead}"
        ))
    }
    match T::__PATTERNS {
        Patterns::All => Ok(()),
        _ => Err(refusal(type_name::<T>(), act, instead)),
    }
}
