//! How a cell derefs to the cells of its components, as in `tiles[t].hits[k]`.
//!
//! A struct of cells need not have the layout of the struct of values, since rustc orders fields by
//! their niches too, which a cell hides. So each field has a *link*: a struct with just that field's
//! cell, which derefs to the link of the next field. The compiler sees no difference between a cell
//! and its value, and needs to know nothing of this.

use super::{Cell, SharedCell};
use crate::twin::hiding::{Earlier, Steps};
use num_complex::Complex;
use std::{mem::offset_of, num::Wrapping, ops::Deref, ptr};

/// Which memory a cell is in.
///
/// # Safety
/// `Cell` is a transparent cell of `Part`, which no code outside this crate can own.
pub unsafe trait Memory: 'static {
    /// Naming `Whole` lets a link have the generic parameters of its struct, and no other field.
    type Cell<Whole: ?Sized, Part>;
}

/// A value that has components.
///
/// # Safety
/// `First` is made of the cells of those from `OFFSET` on, each where the value has it.
pub unsafe trait Components {
    type First<M: Memory>;
    const OFFSET: usize = 0;
}

/// The link at the offset `to` of a cell, from the one at the offset `at`.
///
/// # Safety
/// `link` was reached from a cell by `Deref`, and that cell has both links at these offsets.
#[inline(always)]
pub unsafe fn next_link<Link, Next>(link: &Link, at: usize, to: usize) -> &Next {
    // SAFETY: the cell exposed its provenance, and is borrowed for as long as `link` is.
    unsafe { &*ptr::with_exposed_provenance(ptr::from_ref(link).addr() - at + to) }
}

macro_rules! cells {
    ($($cell:ident in $memory:ident)*) => { $(
        pub struct $memory;

        // SAFETY: it is transparent, and has no constructor.
        unsafe impl Memory for $memory {
            type Cell<Whole: ?Sized, Part> = $cell<Part>;
        }

        impl<T: Components> Deref for $cell<T> {
            type Target = T::First<$memory>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                let whole = ptr::from_ref(self);
                whole.expose_provenance();
                // SAFETY: `Components` vouches for the place. A cell is read and written scalar by
                // scalar, so one of a part makes the same accesses as that of the whole.
                unsafe { &*whole.byte_add(T::OFFSET).cast() }
            }
        }

        // An unmarked method of the cell would take a call from one of its array or slice.
        cells!(@earlier $cell, $cell<[T; N]>, &'a $cell<[T; N]>);
    )* };
    (@earlier $cell:ident, $($receiver:ty),*) => { $(
        impl<'a, T, const N: usize> Earlier for Steps<$receiver, &'a [$cell<T>; N]> {
            type Types<NoType> = ($cell<[T; N]>, &'a $cell<[T; N]>, [$cell<T>; N]);
        }

        impl<'a, T, const N: usize> Earlier for Steps<$receiver, &'a [$cell<T>]> {
            type Types<NoType> = ($cell<[T; N]>, &'a $cell<[T; N]>, &'a [$cell<T>; N]);
        }
    )* };
}
cells!(Cell in Global SharedCell in OfBlock);

// SAFETY: an array's layout follows from that of its element.
unsafe impl<T, const N: usize> Components for [T; N] {
    type First<M: Memory> = [M::Cell<Self, T>; N];
}

// SAFETY: it is `repr(C)`.
unsafe impl<T> Components for Complex<T> {
    type First<M: Memory> = Complex<M::Cell<Self, T>>;
}

// SAFETY: it is transparent.
unsafe impl<T> Components for Wrapping<T> {
    type First<M: Memory> = Wrapping<M::Cell<Self, T>>;
}

/// A tuple's field with the number `N`.
///
/// # Safety
/// It has this type and offset.
pub unsafe trait Field<const N: usize> {
    type Type;
    const OFFSET: usize;
}

macro_rules! tuples {
    ([$($fields:tt)*]) => { $(tuples!(@tuple $fields $fields);)* };
    (@tuple ($($number:tt $t:ident)*) $fields:tt) => {
        // SAFETY: the link is the cell of the first field.
        unsafe impl<$($t),*> Components for ($($t,)*) {
            type First<M: Memory> = Link0<M, Self>;
            const OFFSET: usize = offset_of!(Self, 0);
        }

        $(tuples!(@field $number $t $fields);)*
    };
    (@field $number:tt $own:ident ($($other:tt $t:ident)*)) => {
        // SAFETY: the rows below give each number its type.
        unsafe impl<$($t),*> Field<$number> for ($($t,)*) {
            type Type = $own;
            const OFFSET: usize = offset_of!(Self, $number);
        }
    };
}
tuples!([(0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F)]);

macro_rules! links {
    ($($link:ident($($skipped:ty,)* @ $number:literal) $(-> $next:ident $later:literal)?;)*) => { $(
        #[repr(C)]
        #[allow(clippy::manual_non_exhaustive, reason = "the units give the cell its number")]
        pub struct $link<M: Memory, T: Field<$number>>($($skipped,)* pub M::Cell<T, T::Type>);

        $(impl<M: Memory, T: Field<$number> + Field<$later>> Deref for $link<M, T> {
            type Target = $next<M, T>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                // SAFETY: only a cell gives a link, and each is the cell of its field.
                unsafe { next_link(self, <T as Field<$number>>::OFFSET, <T as Field<$later>>::OFFSET) }
            }
        })?
    )* };
}
links! {
    Link0(@0) -> Link1 1;
    Link1((), @1) -> Link2 2;
    Link2((), (), @2) -> Link3 3;
    Link3((), (), (), @3) -> Link4 4;
    Link4((), (), (), (), @4) -> Link5 5;
    Link5((), (), (), (), (), @5);
}
