//! Adding up what a device spends its time on.
//!
//! While anyone watches, each command goes between two timed fences. Their difference is read
//! later, when both are done, so a profile makes nothing wait.

mod names;
mod report;
mod subject;

pub use report::{Profile, ProfileRow};
pub(crate) use subject::{Identity, Launched, Remark, Subject};

use super::{Command, launch::KernelCache};
use crate::{
    backend::{Fence, Stream},
    compiler::stopwatch,
    host::write_past_lock,
};
use parking_lot::Mutex;
use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

/// Fences are read in batches: once this many pairs are pending, plus twice the number that were
/// unfinished last time.
const BATCH: usize = 64;

static IS_ASKED_FOR: LazyLock<bool> = LazyLock::new(|| {
    let value = std::env::var_os("GUANACO_PROFILE").unwrap_or_default();
    !["", "0", "off"].iter().any(|off| value.eq_ignore_ascii_case(off))
});

/// Also those of devices that are gone.
static PRINTED_AT_EXIT: Mutex<Vec<Arc<Meter>>> = Mutex::new(Vec::new());

/// The sums of one device.
pub(crate) struct Meter {
    title: String,
    watchers: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Since when there have been watchers.
    since: Option<Instant>,
    reading: Reading,
    pending: Vec<(Timing, Option<Arc<dyn Fence>>)>,
    /// How many were pending after the last look.
    left: usize,
}

/// The sums at one moment. Subjects keep their places, so a later reading only has more.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    sums: Vec<(Subject, Sums)>,
    /// Each with the number of replays that have made it.
    remarks: Vec<(Remark, u64)>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    calls: u64,
    /// The calls for which the driver gave no time. Their bytes are left out too.
    untimed: u64,
    time: Duration,
    bytes: u64,
    compile_time: Duration,
}

/// A command that is on its way to a stream.
pub(crate) struct Timing {
    subject: Subject,
    bytes: u64,
    start: Option<Arc<dyn Fence>>,
    /// What the thread had spent on compiling before, and then what it spent meanwhile.
    compiling: Duration,
}

/// Credits a subject with what this thread compiles until it is dropped.
pub(crate) struct Compiling<'a> {
    meter: &'a Meter,
    subject: Subject,
    before: Duration,
}

impl Drop for Compiling<'_> {
    #[cold]
    fn drop(&mut self) {
        let spent = stopwatch::total() - self.before;
        self.meter.state.lock().reading.of(self.subject).compile_time += spent;
    }
}

impl Meter {
    pub fn new(title: String) -> Arc<Self> {
        let meter = Arc::new(Self { title, watchers: 0.into(), state: Mutex::default() });
        if *IS_ASKED_FOR {
            meter.watch();
            PRINTED_AT_EXIT.lock().push(meter.clone());
        }
        meter
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.watchers.load(Relaxed) > 0
    }

    pub fn watch(&self) {
        let mut state = self.state.lock();
        if self.watchers.fetch_add(1, Relaxed) == 0 {
            state.since = Some(Instant::now());
        }
    }

    pub fn unwatch(&self) {
        self.watchers.fetch_sub(1, Relaxed);
        self.state.lock().collect();
    }

    /// The sums of all commands that are done.
    pub fn read(&self) -> Reading {
        let mut state = self.state.lock();
        state.collect();
        state.reading.clone()
    }

    /// Lets go of the driver's fences, once the device has no work left.
    pub fn release(&self) {
        let mut state = self.state.lock();
        state.pending.iter_mut().for_each(|(_, end)| {
            end.take_if(|end| !end.is_done().unwrap_or(false));
        });
        state.collect();
    }

    /// What has been done since `earlier`.
    pub fn profile(&self, earlier: &Reading) -> Profile {
        Profile::new(self.title.clone(), earlier, &self.read())
    }

    /// Call it before planning a launch of `kernel`.
    #[inline]
    pub fn planning(&self, kernel: &KernelCache) -> Option<Compiling<'_>> {
        self.is_on().then(|| self.claim_lowering(kernel))
    }

    /// A kernel is lowered before it meets a device, so the first that plans it takes that time.
    #[cold]
    fn claim_lowering(&self, kernel: &KernelCache) -> Compiling<'_> {
        let subject = Subject::Kernel(kernel.identity);
        if let Some(lowering) = kernel.lowering.lock().take() {
            let mut state = self.state.lock();
            if state.since.is_some_and(|since| since <= lowering.start) {
                state.reading.of(subject).compile_time += lowering.end - lowering.start;
            }
        }
        Compiling { meter: self, subject, before: stopwatch::total() }
    }

    /// Call it before planning a transfer that a kernel carries out.
    pub fn planning_transfer(&self, name: &'static str) -> Option<Compiling<'_>> {
        let subject = Subject::Transfer(name);
        self.is_on().then(|| Compiling { meter: self, subject, before: stopwatch::total() })
    }

    /// Call it right before `stream` is given `command`, and [`Meter::stop`] right after.
    #[inline]
    pub fn start(&self, stream: &dyn Stream, command: &Command) -> Option<Box<Timing>> {
        if self.is_on() { Timing::new(stream, command) } else { None }
    }

    #[inline]
    pub fn stop(&self, stream: &dyn Stream, timing: Option<Box<Timing>>) {
        if let Some(timing) = timing {
            self.push(*timing, stream);
        }
    }

    #[cold]
    fn push(&self, mut timing: Timing, stream: &dyn Stream) {
        let end = stream.fence(true).ok();
        timing.compiling = stopwatch::total() - timing.compiling;
        let mut state = self.state.lock();
        state.pending.push((timing, end));
        if state.pending.len() >= 2 * state.left + BATCH {
            state.collect();
        }
    }

    /// Notes a replay of a graph with these remarks.
    pub fn remark(&self, remarks: &[Remark]) {
        let known = &mut self.state.lock().reading.remarks;
        for remark in remarks {
            match known.iter_mut().find(|own| own.0 == *remark) {
                Some((_, replays)) => *replays += 1,
                None => known.push((*remark, 1)),
            }
        }
    }

    /// The start of a transfer that the host waits for, if it is to be [noted](Meter::note).
    pub fn now(&self) -> Option<Instant> {
        self.is_on().then(Instant::now)
    }

    pub fn note(&self, start: Option<Instant>, name: &'static str, bytes: usize) {
        if let Some(time) = start.map(|start| start.elapsed()) {
            self.state.lock().reading.of(Subject::Transfer(name)).add(Some(time), bytes as u64);
        }
    }
}

impl Timing {
    #[cold]
    fn new(stream: &dyn Stream, command: &Command) -> Option<Box<Self>> {
        let (subject, bytes) = Subject::of(command)?;
        let (compiling, start) = (stopwatch::total(), stream.fence(true).ok());
        Some(Box::new(Self { subject, bytes, start, compiling }))
    }
}

impl State {
    /// Adds up the commands that are done, and those that will never have a time.
    fn collect(&mut self) {
        self.pending.retain(|(timing, end)| {
            let time = match timing.start.as_ref().zip(end.as_ref()) {
                Some((start, end)) => match end.is_done() {
                    Ok(false) => return true,
                    Ok(true) => end.since(&**start).ok(),
                    Err(_) => None,
                },
                None => None,
            };
            let sums = self.reading.of(timing.subject);
            // `cpu-rayon` compiles other forms of a kernel at the end of a launch.
            sums.add(time.map(|time| time.saturating_sub(timing.compiling)), timing.bytes);
            sums.compile_time += timing.compiling;
            false
        });
        self.left = self.pending.len();
    }
}

impl Reading {
    fn of(&mut self, subject: Subject) -> &mut Sums {
        let place = self.sums.iter().position(|(own, _)| *own == subject).unwrap_or_else(|| {
            self.sums.push((subject, Sums::default()));
            self.sums.len() - 1
        });
        &mut self.sums[place].1
    }
}

impl Sums {
    fn add(&mut self, time: Option<Duration>, bytes: u64) {
        self.calls += 1;
        match time {
            Some(time) => {
                self.time += time;
                self.bytes = self.bytes.saturating_add(bytes);
            }
            None => self.untimed += 1,
        }
    }
}

/// Prints the table of each device that has done something, once.
pub(super) fn print_at_exit() {
    let meters = std::mem::take(&mut *PRINTED_AT_EXIT.lock());
    for meter in meters {
        let profile = meter.profile(&Reading::default());
        if !profile.rows().is_empty() {
            write_past_lock(std::io::stderr(), &format!("\n{profile}\n"));
        }
    }
}
