//! Slots, and the functions that tie their types to those of a function's copy.

use super::Log;
use std::{
    marker::PhantomData,
    ops::{Deref, DerefMut},
};

/// Holds a type and no value. The copy of a body fills slots; the lookups after it read them.
pub struct Slot<T: ?Sized>(pub PhantomData<*mut T>);

impl<T: ?Sized> Copy for Slot<T> {}

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

#[inline(always)]
pub fn slot<T: ?Sized>() -> Slot<T> {
    Slot(PhantomData)
}

pub fn slot_of<T>(_: &T) -> Slot<T> {
    slot()
}

/// Makes a value of a type without bytes, such as a tuple of slots or a describer, from that type
/// alone.
#[inline(always)]
pub fn open<T: Copy>(_: Slot<T>) -> T {
    const { assert!(size_of::<T>() == 0) };
    // SAFETY: only the macros call this, with a tuple of slots or a closure that captures only
    // slots. Such a type has no bytes, as checked above, and no invariant.
    unsafe { *std::ptr::dangling() }
}

// What follows is type-checked, but never run.

pub fn never<T>() -> T {
    unreachable!("a twin is never run")
}

pub fn get<T>(_: Slot<T>) -> T {
    never()
}

pub fn at<'a, T: ?Sized>(_: Slot<T>) -> &'a mut T {
    never()
}

pub fn watch<T>(_: Slot<T>, value: T) -> T {
    value
}

/// `*place(slot, &e)` watches `e` without moving it and without needing its size.
pub fn place<'a, T: ?Sized>(_: Slot<T>, _: &T) -> &'a mut T {
    never()
}

pub fn repeated<T, const N: usize>(_: T, _: [(); N]) -> [T; N] {
    never()
}

/// A twin returns the original's result, a describer and the type of its `self`. This keeps the
/// types of the last two.
pub fn split<R, D, S: ?Sized>(_: Slot<D>, _: Slot<S>, (result, ..): (R, D, Slot<S>)) -> R {
    result
}

/// Gives the copy of a function that returns `impl Trait` a result with those bounds.
#[inline(always)]
pub fn returning<R>(_: Slot<R>, _copy: impl FnOnce() -> R) {}

/// Gives the copy of a closure the signature of its stand-in. It takes its arguments as a tuple.
pub fn standing_in<A, F: Signature<A>, C: FnOnce(A) -> F::Out>(_: Slot<F>, _copy: C) {}

/// A receiver on which the twins of a number's own methods come before those of any trait, as the
/// methods themselves do.
pub struct Inherent<T: ?Sized>(PhantomData<*mut T>);

pub fn inherent<'a, T: ?Sized>(_: Slot<T>) -> &'a mut Inherent<T> {
    never()
}

impl<T: ?Sized> Deref for Inherent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        never()
    }
}

impl<T: ?Sized> DerefMut for Inherent<T> {
    fn deref_mut(&mut self) -> &mut T {
        never()
    }
}

/// A closure with no bytes that logs one function. Its type carries the generic arguments.
pub trait Describe: Fn(&mut Log) + Copy {}
impl<F: Fn(&mut Log) + Copy> Describe for F {}

/// A function's signature, whatever its arity.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function that a kernel can call",
    note = "a device function has at most 24 parameters, and a constant's name is in capitals"
)]
pub trait Signature<Args> {
    type Out;
}

macro_rules! signatures {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: FnOnce($($first, $($rest),*)?) -> R, R, $($first, $($rest),*)?> Signature<($($first, $($rest,)*)?)> for F {
            type Out = R;
        }
        $(signatures!($($rest)*);)?
    };
}
signatures!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 B0 B1 B2 B3 B4 B5 B6 B7 B8 B9 C0 C1 C2 C3);
