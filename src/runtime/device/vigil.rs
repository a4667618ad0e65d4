//! The wait at the process's exit. It lasts as long as any of the
//! [owed](crate::runtime::schedule::owed) work makes progress, and then abandons what is stuck.

use super::traffic::tcp_bytes;
use crate::{
    host::{is_in_kernel, write_past_lock},
    runtime::{
        DeviceState, Point,
        schedule::{command::Label, order, owed::Debt, progress::poll_interval, vitals::Activity},
    },
};
use std::{
    fmt, io,
    sync::Arc,
    time::{Duration, Instant},
};

/// How long a host task or an event may show no sign of life.
const PATIENCE: Duration = Duration::from_secs(2);
/// A task that uses this much CPU time is alive. It is 1% of a core for all of [`PATIENCE`].
const LEAST_CPU: Duration = Duration::from_millis(20);
/// The time between two looks at a host task, each of which costs several system calls.
const SAMPLE_EVERY: Duration = Duration::from_millis(50);
/// After this the user is told which host task holds the exit.
const LONG: Duration = Duration::from_secs(10);

/// How the first owed command of a queue is doing.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    /// The device has it, and it will end.
    Running,
    /// A host task, which has to show signs of life.
    OnHost,
    /// It waits for another queue or an event. That one's status decides how long the exit waits.
    Held,
    /// A trigger that has not fired.
    Unfired,
    TimedOut,
    /// It shares its device with a kernel that has timed out, which may keep it from ever running.
    Crowded,
    /// The host task that called `exit`.
    Exiting,
    /// `exit` was called inside a kernel, as by a panic hook, and this may be that kernel.
    MaybeExiting,
}

fn device_of(point: &Point) -> Option<Arc<DeviceState>> {
    point.timeline.queue.upgrade().map(|queue| queue.device.clone())
}

/// Whether an endless kernel can starve the device's other queues. On a CPU device with one worker
/// it cannot, since each queue runs its commands on its own thread.
fn shares_cores(device: &DeviceState) -> bool {
    !device.is_host() || device.backend().properties().compute_units > 1
}

impl Status {
    fn of(debt: &Debt, debts: &[Debt]) -> Self {
        let timeline = &debt.head.timeline;
        let is_runaway = |debt: &Debt| {
            debt.is_given_up
                && !debt.is_held
                && matches!(debt.label, Label::Kernel(_) | Label::Graph)
        };
        let crowds =
            |other: &Debt| is_runaway(other) && other.head.timeline.device == timeline.device;
        if timeline.vitals.is_task_on_this_thread() {
            Self::Exiting
        } else if timeline.vitals.has_task() {
            Self::OnHost
        } else if debt.is_held {
            Self::Held
        } else if timeline.device.is_none() {
            Self::Unfired
        } else if is_runaway(debt) {
            Self::TimedOut
        } else if is_in_kernel() {
            Self::MaybeExiting
        } else if debts.iter().any(crowds)
            && device_of(&debt.head).is_some_and(|device| shares_cores(&device))
        {
            Self::Crowded
        } else {
            Self::Running
        }
    }

    /// How long the exit waits for the next sign of life.
    fn patience(self, head: &Point) -> Duration {
        let is_in_driver = || device_of(head).is_some_and(|device| !device.is_host());
        match self {
            Self::Running => Duration::MAX,
            Self::Crowded => LONG,
            Self::OnHost | Self::Unfired | Self::MaybeExiting => PATIENCE,
            // The driver may still be compiling it, and would crash if it were taken apart now.
            Self::TimedOut if is_in_driver() => PATIENCE,
            Self::TimedOut | Self::Held | Self::Exiting => Duration::ZERO,
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::OnHost => "is stuck",
            Self::TimedOut => "outlasted a wait's time-out",
            Self::Crowded => "shares its device with a kernel that outlasted a wait's time-out",
            Self::Exiting => "called `exit`",
            Self::MaybeExiting => "was running when a kernel's fault led to `exit`",
            Self::Running | Self::Held | Self::Unfired => "waits for something that did not end",
        }
    }
}

/// What is known of a queue's first unfinished command, which the exit is waiting for.
struct Patient {
    head: Point,
    status: Status,
    last_sign: Instant,
    last_sample: Instant,
    /// The start of the present measurement of a host task.
    baseline: Option<Sample>,
}

struct Sample {
    at: Instant,
    task: Activity,
    tcp_bytes: u64,
}

impl Sample {
    fn shows_life_since(&self, before: &Self) -> bool {
        // Traffic is counted for the whole process, so credit it only to a thread that has run.
        let has_talked = self.tcp_bytes != before.tcp_bytes && self.task.cpu > before.task.cpu;
        self.task.deeds != before.task.deeds
            || self.task.cpu >= before.task.cpu + LEAST_CPU
            || has_talked
    }
}

impl Patient {
    fn is_getting_on(&mut self) -> bool {
        if self.last_sample.elapsed() >= SAMPLE_EVERY {
            self.last_sample = Instant::now();
            self.examine_task();
        }
        self.last_sign.elapsed() < self.status.patience(&self.head)
    }

    fn examine_task(&mut self) {
        let Some(task) = self.head.timeline.vitals.activity() else { return };
        let now = Sample { at: self.last_sample, task, tcp_bytes: tcp_bytes() };
        match &self.baseline {
            Some(before) if !now.shows_life_since(before) => {
                if now.at - before.at > PATIENCE {
                    self.baseline = Some(now);
                }
            }
            // The first sample counts as a sign, so that a whole measurement follows it.
            _ => {
                self.last_sign = now.at;
                self.baseline = Some(now);
            }
        }
    }
}

/// What the exit has given up on or reported. It is kept between the exit's handlers, so that a
/// later one does not wait for the same work again.
pub(super) struct Vigil {
    abandoned: Vec<Debt>,
    named: Vec<Label>,
}

fn tell(message: fmt::Arguments) {
    write_past_lock(io::stderr(), &format!("guanaco: {message}\n"));
}

impl Vigil {
    pub const fn new() -> Self {
        Self { abandoned: Vec::new(), named: Vec::new() }
    }

    /// Returns when the owed work is done or abandoned.
    pub fn keep(&mut self) {
        let (start, mut patients) = (Instant::now(), Vec::<Patient>::new());
        loop {
            let round = Instant::now();
            let debts = order::lock().debts();
            let statuses = debts.iter().map(|debt| (&debt.head, Status::of(debt, &debts)));
            let statuses = Vec::from_iter(statuses);
            // Any change may be what a host task was waiting for, so restart the clock of every
            // patient.
            if !patients
                .iter()
                .map(|known| (&known.head, known.status))
                .eq(statuses.iter().copied())
            {
                let new = |&(head, status): &(&Point, Status)| Patient {
                    head: head.clone(),
                    status,
                    last_sign: round,
                    last_sample: round,
                    baseline: None,
                };
                patients = statuses.iter().map(new).collect();
            }
            let mut goes_on = false;
            for (patient, debt) in patients.iter_mut().zip(&debts) {
                goes_on |= has_ended(&debt.head);
                if self.abandoned.iter().all(|old| old.head != debt.head) && patient.is_getting_on()
                {
                    goes_on = true;
                    let holds_long = patient.status == Status::OnHost && start.elapsed() > LONG;
                    if holds_long && !self.named.contains(&debt.label) {
                        self.named.push(debt.label);
                        tell(format_args!("the exit is still waiting for {}", debt.label));
                    }
                }
            }
            if !goes_on {
                return debts.into_iter().zip(patients).for_each(|(debt, patient)| {
                    self.abandon(debt, patient.status);
                });
            }
            // Looking through a long backlog holds the lock that its thread needs, so sleep longer
            // than that took.
            std::thread::sleep(poll_interval(start).max(4 * round.elapsed()));
        }
    }

    fn abandon(&mut self, debt: Debt, status: Status) {
        let is_told = |old: &Debt| old.head == debt.head && old.last_ticket >= debt.last_ticket;
        if self.abandoned.iter().any(is_told) {
            return;
        }
        let mut work = order::lock().work_of(&debt);
        if !work.is_empty() {
            work.drain(..usize::from(debt.label != Label::Idle));
            let (label, reason) = (debt.label, status.reason());
            tell(format_args!("the exit abandons {label}, which {reason}{}", sequel(&work)));
        }
        self.abandoned.push(debt);
    }

    /// Whether a driver may have a command that will never end.
    pub fn has_left_issued_work(&self) -> bool {
        let mut timelines = self.abandoned.iter().map(|debt| &debt.head.timeline);
        timelines.any(|timeline| timeline.issued() > timeline.retired())
    }
}

/// Asks the driver, and retires what is done.
fn has_ended(head: &Point) -> bool {
    match head.is_complete() {
        Ok(is_complete) => is_complete,
        // A device that fails has nothing left to wait for, once the command is issued.
        Err(_) => {
            head.timeline.at(head.timeline.issued()).complete().ok();
            head.is_retired()
        }
    }
}

/// The end of a message, which lists the commands that are lost behind an abandoned one.
fn sequel(work: &[Label]) -> String {
    let mut distinct = Vec::new();
    for label in work {
        if !distinct.contains(label) {
            distinct.push(*label);
        }
    }
    let names = Vec::from_iter(distinct.iter().map(Label::to_string)).join(", ");
    if names.is_empty() { names } else { format!(", and what follows it: {names}") }
}
