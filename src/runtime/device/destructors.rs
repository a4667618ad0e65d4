//! Ends the process without its libraries' destructors, if a driver still has abandoned work.
//!
//! A driver's destructor may wait for all its queues, as that of Intel's runtime for CPUs does. The
//! program's own destructors come after every exit handler and before those of any library, so the
//! process ends in one of them.

use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::OnceLock,
};

// The `libc` crate lacks both.
unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn fcloseall() -> c_int;
}

/// What `exit` was given, if the destructors are to be skipped.
static STATUS: OnceLock<c_int> = OnceLock::new();

/// Call it during the exit.
pub(super) fn skip() {
    extern "C" fn note_status(status: c_int, _: *mut c_void) {
        STATUS.set(status).ok();
    }
    // SAFETY: the handler is a plain function that does not unwind. glibc also runs one that is
    // registered during the exit.
    unsafe { on_exit(note_status, ptr::null_mut()) };
}

#[used]
#[unsafe(link_section = ".fini_array")]
static END_EARLY: extern "C" fn() = {
    extern "C" fn end_early() {
        if let Some(&status) = STATUS.get() {
            // SAFETY: these are the last two steps of `exit` itself, so no stream is used afterwards.
            unsafe {
                fcloseall();
                libc::_exit(status)
            }
        }
    }
    end_early
};
