//! The types and traits by which a twin detects that rustc would call an unmarked method in place
//! of a marked one. `macros/src/guards/hiding.rs` writes the code that uses them.

pub use crate::compiler::description::{Checked, Hider};

use super::{Signature, Slot, never};
use std::any::type_name;

/// What `<Self>::m` names, what `<Self as Trait>::m` names, and the arguments of the second.
///
/// `(&&&found).__hider_name()` takes the first of the traits below that applies. Choosing one also
/// infers the generic arguments of `<Self>::m`.
pub struct Found<A, B, Args>(pub Slot<A>, pub Slot<B>, pub Slot<Args>);

pub trait SameFunction {
    fn __hider_name(&self) -> Option<&'static str> {
        None
    }
}

impl<F, Args> SameFunction for &&Found<F, F, Args> {}

pub trait SameArguments {
    fn __hider_name(&self) -> Option<&'static str>;
}

impl<A: Signature<Args>, B, Args> SameArguments for &Found<A, B, Args> {
    fn __hider_name(&self) -> Option<&'static str> {
        OtherArguments::__hider_name(*self)
    }
}

pub trait OtherArguments {
    fn __hider_name(&self) -> Option<&'static str>;
}

impl<A, B, Args> OtherArguments for Found<A, B, Args> {
    fn __hider_name(&self) -> Option<&'static str> {
        Some(type_name::<A>())
    }
}

/// The type of a receiver, and the type that rustc borrowed or followed it to for the twin.
pub struct Steps<R: ?Sized, Adjusted: ?Sized>(pub Slot<R>, pub Slot<Adjusted>);

/// Gives three of the types that rustc tries on the way: those that a trait is likely to be for.
/// `NoType` fills a place for which there is none.
pub trait Earlier: Sized {
    type Types<NoType>;

    fn __earlier<NoType>(self) -> Self::Types<NoType> {
        never()
    }
}

/// Applies where [`Earlier`] does not, as when the receiver needs no adjusting.
pub trait NoneEarlier: Sized {
    fn __earlier<NoType>(self) -> (NoType, NoType, NoType) {
        never()
    }
}

impl<R: ?Sized, Adjusted: ?Sized> NoneEarlier for &Steps<R, Adjusted> {}

/// What a decoy returns. The name is for rustc's error.
pub struct ThisMethodIsNotMarkedDevice;

/// What a variable stands for, unless an item of an inner block has its name. Also for the error.
pub struct RenameThisVariableSinceAnItemHidesIt;

macro_rules! earlier {
    ($([$($generics:tt)*] $receiver:ty => $adjusted:ty: $types:ty;)*) => { $(
        impl<'a, 'b, 'c, 'd, $($generics)*> Earlier for Steps<$receiver, $adjusted> {
            type Types<NoType> = $types;
        }
    )* };
}

earlier! {
    [T] T => &'a T: (T, NoType, NoType);
    [T] T => &'a mut T: (T, &'a T, NoType);
    [T] &'a T => T: (&'a T, NoType, NoType);
    [T] &'a &'b T => T: (&'a &'b T, &'b T, NoType);
    [T] &'a mut T => T: (&'a mut T, NoType, NoType);
    [T] &'a mut T => &'b T: (&'a mut T, T, NoType);
    [T] &'a &'b mut T => T: (&'a &'b mut T, &'b mut T, NoType);
    [T] &'a &'b mut T => &'c T: (&'b mut T, T, NoType);
    [T] &'a mut &'b T => T: (&'a mut &'b T, &'b T, NoType);
    [T] &'a mut &'b mut T => T: (&'a mut &'b mut T, &'b mut T, NoType);
    [T] &'a &'b &'c T => T: (&'a &'b &'c T, &'b &'c T, &'c T);
    [T] &'a &'b &'c mut T => T: (&'a &'b &'c mut T, &'b &'c mut T, &'c mut T);
    [T] &'a &'b mut &'c T => T: (&'a &'b mut &'c T, &'b mut &'c T, &'c T);
    [T] &'a &'b mut &'c mut T => T: (&'a &'b mut &'c mut T, &'b mut &'c mut T, &'c mut T);
    [T] &'a mut &'b &'c T => T: (&'a mut &'b &'c T, &'b &'c T, &'c T);
    [T] &'a mut &'b &'c mut T => T: (&'a mut &'b &'c mut T, &'b &'c mut T, &'c mut T);
    [T] &'a mut &'b mut &'c T => T: (&'a mut &'b mut &'c T, &'b mut &'c T, &'c T);
    [T] &'a mut &'b mut &'c mut T => T: (&'a mut &'b mut &'c mut T, &'b mut &'c mut T, &'c mut T);
    [T] &'a &'b &'c mut T => &'d T: (&'b &'c mut T, &'c mut T, T);
    [T] &'a mut [T] => &'b [T]: (&'a mut [T], NoType, NoType);
    [T, const N: usize] [T; N] => &'a [T]: ([T; N], &'a [T; N], NoType);
    [T, const N: usize] [T; N] => &'a mut [T]: (&'a [T; N], &'a mut [T; N], NoType);
    [T, const N: usize] &'a [T; N] => &'b [T]: (&'a [T; N], [T; N], NoType);
    [T, const N: usize] &'a &'b [T; N] => &'c [T]: (&'a &'b [T; N], &'b [T; N], [T; N]);
    [T, const N: usize] &'a &'b &'c [T; N] => &'d [T]: (&'b &'c [T; N], &'c [T; N], [T; N]);
    [T, const N: usize] &'a mut [T; N] => &'b [T]: (&'a mut [T; N], &'a [T; N], NoType);
    [T, const N: usize] &'a mut [T; N] => &'b mut [T]: (&'a mut [T; N], &'a [T; N], NoType);
}
