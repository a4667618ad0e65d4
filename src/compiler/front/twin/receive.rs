//! Rebuilds on the host a value that a kernel shows, so that its own `Display` or `Debug` can run.
//!
//! A value comes as `u64` words, which `lower/message.rs` lists. A scalar is its bits. A struct or
//! tuple is its fields, an enum the number of its variant and then the fields, and an array or slice
//! its length and then the elements. A reference is what it points to.

use super::{Fact, Log, Slot, open, slot};
use crate::compiler::{message::Show, syntax::Site};
use std::{
    alloc::{self, Layout},
    marker::PhantomData,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// The most bytes that [`Received::lend`] keeps for good, in all.
const MAX_KEPT_BYTES: usize = 64 << 20;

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

/// The words of one message, and the memory behind the references that were made of them. Only
/// `show` gives values to anything but the impls of [`Receive`].
pub struct Received<'a> {
    words: &'a mut dyn Iterator<Item = u64>,
    strings: &'a [&'static str],
    loans: Vec<(*mut u8, Layout)>,
    /// How many marked types the value that is being made lies in.
    depth: usize,
    /// A value could not be rebuilt, so it is not known where the next one starts.
    is_lost: bool,
}

impl<'a> Received<'a> {
    pub(crate) fn new(
        words: &'a mut dyn Iterator<Item = u64>,
        strings: &'a [&'static str],
    ) -> Self {
        Self { words, strings, loans: Vec::new(), depth: 0, is_lost: false }
    }

    #[inline(never)]
    pub fn word(&mut self) -> Option<u64> {
        self.words.next().filter(|_| !self.is_lost)
    }

    pub(crate) fn string(&mut self) -> Option<&'static str> {
        self.strings.get(self.word()? as usize).copied()
    }

    /// A field of a marked type.
    pub fn field<T: Receive>(&mut self) -> Option<T> {
        self.depth += 1;
        let value = T::__receive(self);
        self.depth -= 1;
        value
    }

    /// A reference to `value`. In a marked type it may be `'static`, and a user's `fmt` could hold on
    /// to it, so there the memory is never freed.
    ///
    /// # Safety
    /// Outside a marked type, the reference is not used after `self` is dropped.
    pub(crate) unsafe fn lend<'b, T: ?Sized>(&mut self, value: Box<T>) -> Option<&'b mut T> {
        static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);
        let layout = Layout::for_value(&*value);
        if self.depth > 0 {
            let kept = KEPT_BYTES.fetch_add(layout.size().next_multiple_of(32), Relaxed);
            return (kept < MAX_KEPT_BYTES).then(|| Box::leak(value));
        }
        let value = Box::into_raw(value);
        self.loans.extend((layout.size() > 0).then_some((value.cast(), layout)));
        // SAFETY: it is from a box, which only `drop` frees.
        Some(unsafe { &mut *value })
    }
}

impl Drop for Received<'_> {
    fn drop(&mut self) {
        for &(memory, layout) in &self.loans {
            // SAFETY: it is a box's, of this layout, and what `lend` gave out is no longer used.
            unsafe { alloc::dealloc(memory, layout) };
        }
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
