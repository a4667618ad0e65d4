//! An OpenCL CPU device keeps all threads of a block on one stack, and does not check that they fit.

use crate::{
    compiler::Source,
    error::{Error, Result},
    stack::on_stack,
};
use std::sync::{
    LazyLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

/// The vector lanes of a kernel with more bytes for each thread might overrun a small stack.
const MOST_SMALL_BYTES: usize = 1 << 10;
/// Whether such a kernel has been built for a CPU.
static HAS_LARGE_FRAMES: AtomicBool = AtomicBool::new(false);

/// How many copies PoCL makes of a value that is kept across a barrier.
const KEPT_COPIES: usize = 2;

/// The stack of a thread that C code starts, as an OpenCL runtime does. On Linux it follows `ulimit -s`,
/// and is only 2 MiB if that is unlimited. On macOS it is 512 KiB.
static STACK_BYTES: LazyLock<usize> = LazyLock::new(|| {
    cfg_select! {
        unix => {
            let (mut attributes, mut bytes) = (std::mem::MaybeUninit::uninit(), 0);
            // SAFETY: the first call initialises the attributes, and needs no resource.
            unsafe {
                libc::pthread_attr_init(attributes.as_mut_ptr());
                libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
            bytes
        }
        // What a linker for Windows reserves.
        _ => 1 << 20,
    }
});

/// The threads that fit half of the stack. The rest is for what the estimate misses.
pub(super) fn max_threads(source: &Source) -> Result<usize> {
    let (bytes, stack) = (source.array_bytes + KEPT_COPIES * source.kept_bytes, *STACK_BYTES);
    if source.array_bytes > stack / 2 {
        return Err(Error::unsupported(format!(
            "each thread of `{}` has {} bytes of arrays, and the OpenCL runtime's threads have only \
             {stack} bytes of stack; keep the data in a buffer, or raise `ulimit -s`",
            source.entry, source.array_bytes
        )));
    }
    HAS_LARGE_FRAMES.fetch_or(bytes > MOST_SMALL_BYTES, Relaxed);
    Ok((stack / 2 / bytes.max(1)).max(1))
}

/// Makes a `call` that waits for a queue. Intel's runtime runs kernels on the thread that waits, whose
/// stack may be small.
pub(super) fn waiting<R>(mut call: impl FnMut() -> R) -> R {
    let switched = HAS_LARGE_FRAMES.load(Relaxed).then(|| on_stack(*STACK_BYTES, &mut call));
    // Even if no stack can be had, the wait must not be left out.
    switched.and_then(Result::ok).unwrap_or_else(call)
}
