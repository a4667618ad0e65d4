//! What a kernel takes by value, and its bytes among a launch's arguments.
//!
//! An element has the bytes that it has in a buffer. Only rustc knows where an enum keeps its fields,
//! so any other type is *packed*: the number of its variant and then that variant's fields, each from
//! the start of a word.

use super::{Element, element::copy_scalars};
use crate::{compiler::types::Layout, twin::Marked};
use smallvec::{SmallVec, smallvec};

/// A type that a kernel takes by value.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}` by value",
    note = "a value is an `Element`, an `Option` of a value, or an enum or struct of values with #[device] above #[derive(Clone, Copy)]",
    note = "an array or tuple needs elements: put #[derive(Element)] on a struct, or on an enum without fields",
    note = "a struct of slices, views or `Cells` needs #[derive(Group)], and `bind` then takes its `NameArgs {{ .. }}`"
)]
pub trait Plain: Copy + 'static {
    const BYTES: usize;

    fn layout() -> Layout;

    /// Writes the value to the start of `to`.
    fn pack(&self, to: &mut [u8]);

    /// # Safety
    /// `from` starts with what `pack` wrote.
    unsafe fn unpack(from: &[u8]) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Plain for T {
    const BYTES: usize = size_of::<T>();

    fn layout() -> Layout {
        T::__layout()
    }

    #[inline(always)]
    fn pack(&self, to: &mut [u8]) {
        // SAFETY: the slice has the size of a `T`.
        unsafe { copy_scalars(self, to[..size_of::<T>()].as_mut_ptr()) }
    }

    #[inline(always)]
    unsafe fn unpack(from: &[u8]) -> T {
        // SAFETY: the caller promises the bytes of a `T`.
        unsafe { from.as_ptr().cast::<T>().read_unaligned() }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Plain for Option<T> {
    const BYTES: usize = packed_bytes(&[&[T::BYTES]]);

    fn layout() -> Layout {
        Layout::packed(Self::ADT, Self::BYTES, vec![T::layout()])
    }

    fn pack(&self, mut to: &mut [u8]) {
        put(&u32::from(self.is_some()), &mut to);
        self.iter().for_each(|value| put(value, &mut to));
    }

    unsafe fn unpack(mut from: &[u8]) -> Self {
        // SAFETY: it takes what `pack` put, in that order.
        unsafe { (take::<u32>(&mut from) == 1).then(|| take(&mut from)) }
    }
}

/// The size of a packed value, from those of each variant's fields.
pub const fn packed_bytes(mut variants: &[&[usize]]) -> usize {
    let mut most = 0;
    while let [first, others @ ..] = variants {
        let (mut fields, mut bytes) = (*first, Layout::packed_room(size_of::<u32>()));
        while let [field, rest @ ..] = fields {
            (fields, bytes) = (rest, bytes + Layout::packed_room(*field));
        }
        (variants, most) = (others, if bytes > most { bytes } else { most });
    }
    most
}

/// Writes the next part of a packed value.
#[inline(always)]
pub fn put<T: Plain>(part: &T, to: &mut &mut [u8]) {
    part.pack(to);
    *to = &mut std::mem::take(to)[Layout::packed_room(T::BYTES)..];
}

/// # Safety
/// `from` starts with what [`put`] wrote for a `T`.
#[inline(always)]
pub unsafe fn take<T: Plain>(from: &mut &[u8]) -> T {
    let (own, rest) = from.split_at(Layout::packed_room(T::BYTES));
    *from = rest;
    // SAFETY: the caller's promise is passed on.
    unsafe { T::unpack(own) }
}

/// The bytes of an argument, with zeros between its scalars.
pub(crate) fn packed<T: Plain>(value: &T) -> SmallVec<[u8; 32]> {
    let mut bytes = smallvec![0; T::BYTES];
    value.pack(&mut bytes);
    bytes
}
