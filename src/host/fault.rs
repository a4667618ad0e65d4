//! In the code that rustc compiled, a fault is a panic. This catches it, keeps its message off the
//! terminal, and notes its source line.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::{
        Once,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

thread_local! {
    /// While this thread runs a kernel: whether any thread of that launch has faulted.
    static LAUNCH_FAULTED: Cell<*const AtomicBool> = const { Cell::new(std::ptr::null()) };
    static PANIC_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// On cache lines of its own, since every read of a cell looks at it.
#[repr(align(128))]
struct Alarms(AtomicUsize);

static ALARMS: Alarms = Alarms(AtomicUsize::new(0));

/// While any `Alarm` exists, all kernels check whether it is their own launch that has faulted.
pub(super) struct Alarm(());

impl Alarm {
    pub fn raise() -> Self {
        ALARMS.0.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        ALARMS.0.fetch_sub(1, Relaxed);
    }
}

/// What a thread unwinds with when it stops because another faulted.
struct GaveUp;

/// Whether this thread is running a kernel for a launch.
pub(crate) fn is_in_kernel() -> bool {
    !LAUNCH_FAULTED.get().is_null()
}

/// Only a panic hook learns where a panic happened. Panics outside kernels go to the earlier hook.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    // Where panics abort, the message is all that the user will get.
    if cfg!(panic = "unwind") && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |panic| match LAUNCH_FAULTED.get().is_null() {
                true => earlier(panic),
                false => PANIC_PLACE.set(
                    panic.location().map(|place| format!("{}:{}", place.file(), place.line())),
                ),
            }));
        });
    }
}

/// Runs a part of a launch. If that is the launch's first fault, it returns the place and message.
pub(crate) fn catch_fault(faulted: &AtomicBool, kernel: impl FnOnce()) -> Option<(String, String)> {
    install_hook();
    let outer = LAUNCH_FAULTED.replace(faulted);
    let outcome = panic::catch_unwind(AssertUnwindSafe(kernel));
    LAUNCH_FAULTED.set(outer);
    let payload = outcome.err()?;
    let place =
        PANIC_PLACE.take().unwrap_or_else(|| "a place that the program's panic hook shows".into());
    let message = payload
        .downcast_ref::<&str>()
        .copied()
        .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    (!faulted.swap(true, Relaxed)).then(|| (place, message.unwrap_or("it panicked").to_owned()))
}

/// Ends this thread's work if another has faulted, since that one may hold the lock it spins on.
///
/// It costs a load and a branch. Its only call never returns, so no register is saved for it.
#[inline(always)]
pub(crate) fn give_up_if_faulted() {
    if ALARMS.0.load(Relaxed) != 0 {
        std::hint::cold_path();
        // SAFETY: `catch_fault` resets the pointer before its borrow of the flag ends.
        if unsafe { LAUNCH_FAULTED.get().as_ref() }.is_some_and(|faulted| faulted.load(Relaxed)) {
            give_up();
        }
    }
}

#[cold]
fn give_up() -> ! {
    panic::resume_unwind(Box::new(GaveUp))
}
