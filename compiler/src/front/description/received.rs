//! The words of a message, from which the host rebuilds the values that a kernel shows.

use std::{
    alloc::{self, Layout},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// The most bytes that [`Received::lend`] keeps for good, in all.
const MAX_KEPT_BYTES: usize = 64 << 20;

/// The words of one message, and the memory behind the references that were made of them. Only
/// `show` gives values to anything but the impls of `Receive`.
pub struct Received<'a> {
    words: &'a mut dyn Iterator<Item = u64>,
    strings: &'a [&'static str],
    loans: Vec<(*mut u8, Layout)>,
    /// How many marked types are around the value that is being rebuilt.
    depth: usize,
    /// A value could not be rebuilt, so it is not known where the next one starts.
    pub is_lost: bool,
}

impl<'a> Received<'a> {
    pub fn new(words: &'a mut dyn Iterator<Item = u64>, strings: &'a [&'static str]) -> Self {
        Self { words, strings, loans: Vec::new(), depth: 0, is_lost: false }
    }

    #[inline(never)]
    pub fn word(&mut self) -> Option<u64> {
        self.words.next().filter(|_| !self.is_lost)
    }

    pub fn string(&mut self) -> Option<&'static str> {
        self.strings.get(self.word()? as usize).copied()
    }

    /// Rebuilds a field of a marked type with `receive`.
    pub fn field<T>(&mut self, receive: fn(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let value = receive(self);
        self.depth -= 1;
        value
    }

    /// A reference to `value`. In a marked type it may be `'static`, and a user's `fmt` could hold on
    /// to it, so there the memory is never freed.
    ///
    /// # Safety
    /// Outside a marked type, the reference is not used after `self` is dropped.
    pub unsafe fn lend<'b, T: ?Sized>(&mut self, value: Box<T>) -> Option<&'b mut T> {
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
