//! A copy whose stores bypass the caches. That saves traffic, since an ordinary store first reads
//! its cache line from memory.

/// Copies bytes that the CPU is not going to read soon.
///
/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
#[cfg(target_arch = "x86_64")]
pub(super) unsafe fn copy_past_caches(to: *mut u8, from: *const u8, bytes: usize) {
    use std::arch::x86_64::*;
    const LINE_BYTES: usize = 64;

    /// One store for each line leaves none half written.
    #[target_feature(enable = "avx512f")]
    unsafe fn whole_lines(to: *mut u8, from: *const u8, bytes: usize) {
        for at in (0..bytes).step_by(LINE_BYTES) {
            // SAFETY: it is one of the caller's lines.
            unsafe {
                _mm512_stream_si512(to.add(at).cast(), _mm512_loadu_si512(from.add(at).cast()))
            };
        }
    }

    let head = to.align_offset(LINE_BYTES).min(bytes);
    let end = head + (bytes - head) / LINE_BYTES * LINE_BYTES;
    // SAFETY: the three parts lie within the caller's bytes, and the middle one is whole lines. The
    // CPU has each feature, and the fence comes before anything can use them.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
        if is_x86_feature_detected!("avx512f") {
            whole_lines(to.add(head), from.add(head), end - head);
        } else {
            for at in (head..end).step_by(16) {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        _mm_sfence();
    }
}

/// # Safety
/// As [`std::ptr::copy_nonoverlapping`].
#[cfg(not(target_arch = "x86_64"))]
pub(super) unsafe fn copy_past_caches(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller's promise is passed on.
    unsafe { to.copy_from_nonoverlapping(from, bytes) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn just_the_bytes_are_copied_at_any_offset() {
        let source = Vec::from_iter(1..=250_u8);
        for (offset, len) in [(0, 0), (1, 3), (5, 250), (64, 128), (63, 129)] {
            let mut all = vec![0; 400];
            // SAFETY: both have that many bytes there.
            unsafe { super::copy_past_caches(all[offset..].as_mut_ptr(), source.as_ptr(), len) };
            assert_eq!(
                all,
                [&vec![0; offset], &source[..len], &vec![0; 400 - offset - len]].concat()
            );
        }
    }
}
