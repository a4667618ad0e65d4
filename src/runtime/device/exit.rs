//! Finishing submitted work before the process ends.
//!
//! Drivers shut down in their exit handlers, and crash if a kernel is being compiled or run
//! meanwhile.

use super::vigil::Vigil;
use crate::runtime::{
    DeviceState, profile,
    schedule::{order, vitals},
};
use parking_lot::Mutex;
use std::sync::{
    Arc, Weak,
    atomic::{AtomicU32, Ordering::Relaxed},
};

/// The process that made the first device, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

static DEVICES: Mutex<Vec<Weak<DeviceState>>> = Mutex::new(Vec::new());

pub(in crate::runtime) fn register(device: &Arc<DeviceState>) {
    OWNER.compare_exchange(0, std::process::id(), Relaxed, Relaxed).ok();
    let mut devices = DEVICES.lock();
    devices.retain(|known| known.strong_count() > 0);
    devices.push(Arc::downgrade(device));
}

/// Registers the handler that waits at the exit. Call it after a device's driver is loaded:
/// handlers run in reverse order, so ours then runs before the driver's.
pub(super) fn arm() {
    extern "C" fn handler() {
        finish();
    }
    // SAFETY: the handler is a plain function that does not unwind.
    unsafe { libc::atexit(handler) };
}

/// Waits at the exit even before handlers that were registered after ours, as LLVM's are in the
/// middle of compiling. The main thread's thread-local destructors run before any handler. That
/// thread may never call the library, so it gets its destructor when the program is loaded.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static ARM_MAIN_THREAD: extern "C" fn() = {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            finish();
        }
    }
    thread_local!(static GUARD: Guard = const { Guard });

    extern "C" fn arm_main_thread() {
        // SAFETY: neither call has conditions.
        if unsafe { libc::gettid() == libc::getpid() } {
            GUARD.with(|_| ());
        }
    }
    arm_main_thread
};

fn finish() {
    // A forked child has none of the threads that do the work, or that hold the locks.
    if OWNER.load(Relaxed) == std::process::id() {
        finish_work();
        profile::print_at_exit();
    }
}

fn finish_work() {
    static VIGIL: Mutex<Vigil> = Mutex::new(Vigil::new());
    if DEVICES.lock().iter().all(|device| device.strong_count() == 0) {
        return;
    }
    let mut vigil = VIGIL.lock();
    vitals::start_counting_calls();
    // The lists are made under the lock, or a host task could submit to a queue that they lack.
    let mut order = order::lock();
    let devices: Vec<_> = DEVICES.lock().iter().filter_map(Weak::upgrade).collect();
    let queues: Vec<_> = devices.iter().flat_map(|device| device.queues()).collect();
    let ends = queues.iter().map(|queue| queue.timeline.at(order.submitted(&queue.timeline)));
    let ends = ends.collect();
    order.set_owed(Some(ends));
    drop(order);
    vigil.keep();
    order::lock().set_owed(None);
    drop(queues);
    if vigil.has_left_issued_work() {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        super::destructors::skip();
    } else {
        // Only here, since the janitor could be waiting for abandoned work and would never catch
        // up.
        devices.iter().for_each(|device| device.janitor.catch_up());
    }
}
