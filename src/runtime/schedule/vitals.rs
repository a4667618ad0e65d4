//! The signs of life by which the exit tells a busy host task from a stuck one.

use super::order::current_task;
use parking_lot::Mutex;
use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

/// Only the exit asks about calls, so until then none is counted.
static COUNTS_CALLS: AtomicBool = AtomicBool::new(false);

pub(in crate::runtime) fn start_counting_calls() {
    COUNTS_CALLS.store(true, Relaxed);
}

/// Notes that this thread, which may be running a host task, has called the library.
#[inline]
pub(in crate::runtime) fn note_call() {
    #[cold]
    fn count() {
        current_task().inspect(|task| _ = task.timeline.vitals.calls.fetch_add(1, Relaxed));
    }
    if COUNTS_CALLS.load(Relaxed) {
        count();
    }
}

#[derive(Default)]
pub(in crate::runtime) struct Vitals {
    /// That of the host task that is running.
    thread: Mutex<Option<OsThread>>,
    calls: AtomicU64,
    /// The last ticket on which a wait has timed out.
    timed_out: AtomicU64,
}

/// Running totals of what a host task has done.
#[derive(Clone, Copy)]
pub(in crate::runtime) struct Activity {
    pub cpu: Duration,
    /// Its reads, writes and calls of the library.
    pub deeds: u64,
}

impl Vitals {
    /// Runs a host task, which does not unwind.
    pub fn watch<R>(&self, task: impl FnOnce() -> R) -> R {
        *self.thread.lock() = Some(THREAD.with(|thread| *thread));
        let result = task();
        *self.thread.lock() = None;
        result
    }

    pub fn has_task(&self) -> bool {
        self.thread.lock().is_some()
    }

    pub fn is_task_on_this_thread(&self) -> bool {
        *self.thread.lock() == Some(THREAD.with(|thread| *thread))
    }

    /// `None` unless a host task is running.
    pub fn activity(&self) -> Option<Activity> {
        let thread = (*self.thread.lock())?;
        let deeds = thread.transfers() + self.calls.load(Relaxed);
        Some(Activity { cpu: thread.cpu_time(), deeds })
    }

    pub fn time_out(&self, ticket: u64) {
        self.timed_out.fetch_max(ticket, Relaxed);
    }

    pub fn timed_out(&self) -> u64 {
        self.timed_out.load(Relaxed)
    }
}

thread_local! {
    static THREAD: OsThread = OsThread::current();
}

cfg_select! {
    target_os = "linux" => {
        #[derive(Clone, Copy, PartialEq)]
        struct OsThread {
            id: libc::pid_t,
            clock: libc::clockid_t,
        }

        impl OsThread {
            fn current() -> Self {
                let mut clock = 0;
                // SAFETY: the thread is this one, so it is alive, and `clock` can be written.
                unsafe {
                    libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
                    Self { id: libc::gettid(), clock }
                }
            }

            fn cpu_time(self) -> Duration {
                let mut time = libc::timespec::default();
                // SAFETY: `time` can be written. The clock of a thread that has ended is refused.
                unsafe { libc::clock_gettime(self.clock, &mut time) };
                Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
            }

            /// The sum of its counts of reads, writes and their bytes.
            fn transfers(self) -> u64 {
                let counts = std::fs::read_to_string(format!("/proc/self/task/{}/io", self.id));
                let counts = counts.unwrap_or_default();
                counts.split_whitespace().filter_map(|word| word.parse::<u64>().ok()).sum()
            }
        }
    }
    windows => {
        use windows_sys::Win32::{
            Foundation::{CloseHandle, FILETIME},
            System::Threading::{
                GetCurrentThreadId, GetThreadTimes, OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
            },
        };

        #[derive(Clone, Copy, PartialEq)]
        struct OsThread(u32);

        impl OsThread {
            fn current() -> Self {
                // SAFETY: the call has no conditions.
                Self(unsafe { GetCurrentThreadId() })
            }

            fn cpu_time(self) -> Duration {
                let [mut start, mut end, mut system, mut user] = [FILETIME::default(); 4];
                // SAFETY: the times can be written. A thread that has ended gives no handle.
                unsafe {
                    let thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, self.0);
                    if !thread.is_null() {
                        GetThreadTimes(thread, &mut start, &mut end, &mut system, &mut user);
                        CloseHandle(thread);
                    }
                }
                let ticks = |time: FILETIME| {
                    u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)
                };
                Duration::from_nanos(100 * (ticks(system) + ticks(user)))
            }

            /// Windows counts them only for a whole process.
            fn transfers(self) -> u64 {
                0
            }
        }
    }
    _ => {
        /// Other systems are not asked, so only its calls show that a task is getting on.
        #[derive(Clone, Copy, PartialEq)]
        struct OsThread(std::thread::ThreadId);

        impl OsThread {
            fn current() -> Self {
                Self(std::thread::current().id())
            }

            fn cpu_time(self) -> Duration {
                Duration::ZERO
            }

            fn transfers(self) -> u64 {
                0
            }
        }
    }
}
