//! Rebuilds on the host a value that a kernel shows, so that its own `Display` or `Debug` can run.
//!
//! A value comes as `u64` words, which `lower/message.rs` lists. A scalar is its bits. A struct or
//! tuple is its fields, an enum the number of its variant and then the fields, and an array or slice
//! its length and then the elements. A reference is what it points to.

use super::{Fact, Log, Received, Slot, open, slot};
use crate::compiler::{message::Show, syntax::Site};
use std::marker::PhantomData;

/// A type that a kernel can show. A bound such as `T: Debug` gets this as its mirror.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot show a value of type `{Self}`",
    note = "mark the type #[device], or remove the bound on `Debug` or `Display` from the marked item"
)]
pub trait Receive {
    /// Whether values of the type can be rebuilt on the host. That is false for a handle on a
    /// device's memory, an iterator of std, a function, and anything that holds one of those.
    #[doc(hidden)]
    fn __is_data() -> bool
    where
        Self: Sized,
    {
        true
    }

    #[doc(hidden)]
    fn __receive(from: &mut Received) -> Option<Self>
    where
        Self: Sized;
}

/// The same behind a reference, which need not have a size.
pub trait Pointee {
    #[doc(hidden)]
    fn __points_to_data() -> bool;

    #[doc(hidden)]
    fn __boxed(from: &mut Received) -> Option<Box<Self>>;

    /// # Safety
    /// As [`Received::lend`].
    #[doc(hidden)]
    unsafe fn __borrowed<'a>(from: &mut Received) -> Option<&'a Self> {
        let value = Self::__boxed(from)?;
        // SAFETY: the caller's promise is passed on.
        unsafe { from.lend(value) }.map(|value| &*value)
    }
}

/// How a value of a type is made, if generic code knows enough of that type.
pub trait Maker<T: ?Sized> {
    fn is_data() -> bool;
    fn make(from: &mut Received) -> Option<Box<T>>;
}

pub struct Known<T: ?Sized>(PhantomData<T>);
pub struct Unknown;

impl<T: Pointee + ?Sized> Maker<T> for Known<T> {
    fn is_data() -> bool {
        T::__points_to_data()
    }

    fn make(from: &mut Received) -> Option<Box<T>> {
        T::__boxed(from)
    }
}

impl<T: ?Sized> Maker<T> for Unknown {
    fn is_data() -> bool {
        false
    }

    fn make(_: &mut Received) -> Option<Box<T>> {
        None
    }
}

/// `slot.__maker()` takes this trait if it applies, and otherwise the next.
pub trait IsKnown<T: ?Sized>: Sized {
    fn __maker(self) -> Slot<Known<T>> {
        slot()
    }
}

impl<T: Pointee + ?Sized> IsKnown<T> for Slot<T> {}

pub trait IsUnknown: Sized {
    fn __maker(self) -> Slot<Unknown> {
        slot()
    }
}

impl<T: ?Sized> IsUnknown for &Slot<T> {}

/// The `N` words before the value are the width and the precision that come from arguments.
fn show<T: ?Sized, M: Maker<T>, F: Fn(&T, [usize; N]) -> String + Copy, const N: usize>(
    from: &mut Received,
) -> Option<String> {
    let counts = [(); N].map(|()| from.word().unwrap_or(0) as usize);
    let value = M::make(from);
    from.is_lost |= value.is_none();
    value.map(|value| open(slot::<F>())(&value, counts))
}

impl Log {
    /// `format` is a closure that captures nothing.
    pub fn shown<T: ?Sized, M: Maker<T>, F: Fn(&T, [usize; N]) -> String + Copy, const N: usize>(
        &mut self,
        site: Site,
        _: Slot<T>,
        _: Slot<M>,
        _: [(); N],
        _format: F,
    ) {
        self.fact(site, Fact::Show(M::is_data().then_some(show::<T, M, F, N> as Show)));
    }
}
