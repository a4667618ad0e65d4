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
            0 => resume_all_from::<F, 0>(threads),
            1 => resume_all_from::<F, 1>(threads),
            2 => resume_all_from::<F, 2>(threads),
            3 => resume_all_from::<F, 3>(threads),
            _ => resume_all_from_anywhere(threads),
        }
    }
}

/// # Safety
/// As [`resume_all`].
#[inline(never)]
unsafe fn resume_all_from<F: Future<Output = ()>, const WAIT: u32>(threads: &mut [F]) -> bool {
    // Many a thread has nothing to do, and then the loop's own branch shows. Fours get unrolled.
    let (fours, rest) = threads.as_chunks_mut::<4>();
    let mut is_done = false;
    for four in fours {
        for thread in four {
            // SAFETY: the caller's promise is passed on.
            is_done = unsafe { resume_from::<F, WAIT>(thread) };
        }
    }
    // SAFETY: as above.
    is_done | unsafe { resume_all_from_anywhere(rest) }
}

/// The compiler cuts this down to the code after one barrier, before it is inlined and unrolled.
///
/// # Safety
/// As [`resume_all`].
#[inline]
unsafe fn resume_from<F: Future<Output = ()>, const WAIT: u32>(thread: &mut F) -> bool {
    if place(thread) != FIRST_WAIT + WAIT {
        std::hint::cold_path();
        // SAFETY: the caller's promise is passed on.
        return unsafe { resume_all_from_anywhere(std::slice::from_mut(thread)) };
    }
    // SAFETY: the caller has pinned it.
    resume(unsafe { Pin::new_unchecked(thread) }, Passes::First)
}

/// # Safety
/// As [`resume_all`].
#[inline(never)]
unsafe fn resume_all_from_anywhere(threads: &mut [impl Future<Output = ()>]) -> bool {
    let mut is_done = false;
    for thread in threads {
        // SAFETY: the caller has pinned it.
        is_done = resume(unsafe { Pin::new_unchecked(thread) }, Passes::First);
    }
    is_done
}
