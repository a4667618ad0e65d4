//! Asking for memory ahead of a loop. The CPU's own prefetching stops at each page.

pub(crate) const LINE_BYTES: usize = 64;

/// Asks for these bytes, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_lines(start: *const u8, bytes: usize) {
    for at in (0..bytes).step_by(LINE_BYTES) {
        let _line = start.wrapping_add(at);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has SSE, and any address may be prefetched.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(_line.cast())
        };
    }
}
