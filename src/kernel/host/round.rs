//! Takes all threads of a block from one barrier to the next.
//!
//! A future finds its place again with an indirect jump, which costs more than most threads do
//! between two barriers. All of a block's threads wait at the same one, so each of a kernel's first
//! barriers gets a loop of its own, in which the compiler knows the place.

use super::barrier::{Passes, resume};
use std::{
    hash::{Hash, Hasher},
    pin::Pin,
};

/// rustc's number for a future that waits at its first `await`.
const FIRST_WAIT: u32 = 3;

/// The number of the place where a future waits. Rust does not promise what this is, so it decides
/// only which of several equivalent loops runs.
#[inline(always)]
fn place<F>(thread: &F) -> u32 {
    struct Number(u32);

    impl Hasher for Number {
        #[inline(always)]
        fn finish(&self) -> u64 {
            self.0.into()
        }

        #[inline(always)]
        fn write(&mut self, bytes: &[u8]) {
            self.0 = bytes.first_chunk().map_or(0, |bytes| u32::from_ne_bytes(*bytes));
        }
    }

    let mut number = Number(0);
    std::mem::discriminant(thread).hash(&mut number);
    number.0
}

/// Says whether the threads have ended instead.
///
/// # Safety
/// The threads must be pinned.
#[inline(always)]
pub(super) unsafe fn resume_all<F: Future<Output = ()>>(threads: &mut [F]) -> bool {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match place(&threads[0]).wrapping_sub(FIRST_WAIT) {
            0 => resume_each(threads, resume_from::<F, 0>),
            1 => resume_each(threads, resume_from::<F, 1>),
            2 => resume_each(threads, resume_from::<F, 2>),
            3 => resume_each(threads, resume_from::<F, 3>),
            _ => resume_each(threads, resume_from_anywhere),
        }
    }
}

/// # Safety
/// As [`resume_all`].
#[inline(never)]
unsafe fn resume_each<F>(threads: &mut [F], resume: impl Fn(Pin<&mut F>) -> bool) -> bool {
    // SAFETY: the caller has pinned them.
    let resume = |thread: &mut F| resume(unsafe { Pin::new_unchecked(thread) });
    // Many a thread has nothing to do, and then the loop's own branch shows.
    let (fours, rest) = threads.as_chunks_mut();
    let mut is_done = false;
    for [a, b, c, d] in fours {
        is_done = (resume(a), resume(b), resume(c), resume(d)).3;
    }
    rest.iter_mut().fold(is_done, |_, thread| resume(thread))
}

/// The compiler cuts this down to the code after one barrier, and inlines that if it is short.
#[inline]
fn resume_from<F: Future<Output = ()>, const WAIT: u32>(thread: Pin<&mut F>) -> bool {
    if place(&*thread) == FIRST_WAIT + WAIT {
        resume(thread, Passes::First)
    } else {
        std::hint::cold_path();
        resume_from_anywhere(thread)
    }
}

#[inline(never)]
fn resume_from_anywhere(thread: Pin<&mut impl Future<Output = ()>>) -> bool {
    resume(thread, Passes::First)
}
