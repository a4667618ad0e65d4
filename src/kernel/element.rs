//! The types that buffers hold.

use smallvec::SmallVec;

/// A type that a buffer can hold.
///
/// # Safety
/// Every bit pattern must be a valid value.
pub unsafe trait Element: Copy + Send + Sync + 'static {}

macro_rules! elements {
    ($($t:ty)*) => { $(
        // SAFETY: a primitive number has no invalid bit pattern.
        unsafe impl Element for $t {}
    )* };
}
elements!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

/// The bytes of `value`, with zeros for its padding.
pub(crate) fn bytes_of<T: Element>(value: &T) -> SmallVec<[u8; 32]> {
    // SAFETY: none of the types above has padding.
    SmallVec::from_slice(unsafe {
        std::slice::from_raw_parts((&raw const *value).cast(), size_of::<T>())
    })
}
