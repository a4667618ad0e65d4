//! Any element as a run of 32-bit words, which is what a GPU's threads can hand each other whole.

use super::{Element, patterns::mended};
use crate::compiler::intrinsic::Intrinsic;
use guanaco_macros::builtin;
use std::mem::MaybeUninit;

/// How often [`map_words`] calls its function.
pub(crate) fn word_count<T: Element>() -> usize {
    let mut count = 0;
    T::__scalars(0, &mut |_, size| count += size.div_ceil(4));
    count
}

/// Replaces each scalar of `value` in turn, 32 bits at a time from the lowest. One that is then
/// invalid is made valid.
#[inline(always)]
pub(crate) fn map_words<T: Element, F: FnMut(u32) -> u32>(value: T, mut change: F) -> T {
    let mut value = MaybeUninit::new(value);
    let first = value.as_mut_ptr().cast::<u8>();
    T::__scalars(0, &mut |at, size| {
        // SAFETY: `Element` vouches that the scalar lies in `value`.
        let scalar = unsafe { std::slice::from_raw_parts_mut(first.add(at), size) };
        for part in scalar.chunks_mut(4) {
            let (mut word, len) = ([0; 4], part.len());
            word[..len].copy_from_slice(part);
            part.copy_from_slice(&change(u32::from_le_bytes(word)).to_le_bytes()[..len]);
        }
    });
    // SAFETY: each scalar has been written.
    unsafe { mended(value) }
}

#[expect(non_camel_case_types, reason = "it shares its function's name")]
pub(crate) type map_words<T, F> = twin::map_words<T, F>;

mod twin {
    use super::*;

    #[builtin]
    pub(crate) fn map_words<T: Element, F: FnMut(u32) -> u32>(_: T, _: F) -> T {
        intrinsic!(Intrinsic::MapWords)
    }
}
