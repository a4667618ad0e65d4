//! Finishing submitted work before the process ends.
//!
//! Drivers take themselves apart in exit handlers, and crash if a kernel is being compiled or run
//! meanwhile.

use crate::runtime::DeviceState;
use parking_lot::Mutex;
use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

/// How long the exit waits for a host task or an event that may never end.
const PATIENCE: Duration = Duration::from_secs(2);

static DEVICES: Mutex<Vec<Weak<DeviceState>>> = Mutex::new(Vec::new());

pub(in crate::runtime) fn register(device: &Arc<DeviceState>) {
    let mut devices = DEVICES.lock();
    devices.retain(|known| known.strong_count() > 0);
    devices.push(Arc::downgrade(device));
}

/// Makes sure that the exit waits. Call it when a device's driver is loaded: the handlers that
/// are registered last run first.
pub(super) fn arm() {
    extern "C" fn handler() {
        finish_work();
    }
    // SAFETY: the handler is a plain function that does not unwind.
    unsafe { libc::atexit(handler) };
}

/// A driver may register handlers after ours, as LLVM does in the middle of compiling. The main
/// thread's destructors run before them all, and that thread may never call the library, so it
/// gets one as the program is loaded.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static ARM_MAIN_THREAD: extern "C" fn() = {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            finish_work();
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

fn finish_work() {
    /// Set once a gate has outlasted the patience, so that later handlers do not wait again.
    static GAVE_UP: Mutex<bool> = Mutex::new(false);
    let devices: Vec<_> = DEVICES.lock().iter().filter_map(Weak::upgrade).collect();
    let queues: Vec<_> = devices.iter().flat_map(|device| device.queues()).collect();
    let ends: Vec<_> = queues.iter().map(|queue| queue.last()).collect();
    let progress = || ends.iter().map(|end| end.timeline.issued().min(end.ticket)).sum::<u64>();
    let mut gave_up = GAVE_UP.lock();
    let mut last_change = (progress(), Instant::now());
    loop {
        // Threads that are still submitting must not keep the process alive.
        for end in &ends {
            end.timeline.at(end.timeline.issued().min(end.ticket)).complete().ok();
        }
        if *gave_up || ends.iter().all(|end| end.is_retired()) {
            break;
        }
        let is_running = queues.iter().any(|queue| queue.backlog.is_running());
        if is_running || progress() != last_change.0 {
            last_change = (progress(), Instant::now());
        }
        *gave_up = last_change.1.elapsed() > PATIENCE;
        std::thread::sleep(Duration::from_micros(200));
    }
    drop((ends, queues));
    devices.iter().for_each(|device| device.janitor.catch_up());
}
