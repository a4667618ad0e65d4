//! A profile as a value, and as a table.

use super::{Reading, Remark, Subject, Sums, names::name_of};
use std::{fmt, time::Duration};

/// What a device has spent its time on, as a [`Profiler`](crate::Profiler) found it.
///
/// It displays as the table that `GUANACO_PROFILE=1` prints when a program ends.
#[derive(Clone, Debug)]
pub struct Profile {
    title: String,
    rows: Vec<ProfileRow>,
    remarks: Vec<String>,
    untimed: u64,
}

/// The sums of one kernel, or of one kind of transfer, in a [`Profile`].
#[derive(Clone, Debug)]
pub struct ProfileRow {
    name: String,
    is_kernel: bool,
    calls: u64,
    time: Duration,
    share: f64,
    bytes: u64,
    compile_time: Duration,
}

impl Profile {
    pub(super) fn new(title: String, earlier: &Reading, later: &Reading) -> Self {
        let mut profile = Self { title, rows: Vec::new(), remarks: Vec::new(), untimed: 0 };
        for (place, (Remark { kernels, why }, replays)) in later.remarks.iter().enumerate() {
            if earlier.remarks.get(place).is_none_or(|before| before.1 < *replays) {
                let (first, second) = (name_of(&kernels[0]), name_of(&kernels[1]));
                profile.remarks.push(format!("`{first}` and `{second}` were not joined: {why}."));
            }
        }
        let mut names = Vec::new();
        for (place, (subject, sums)) in later.sums.iter().enumerate() {
            let before = earlier.sums.get(place).map_or(Sums::default(), |own| own.1);
            let (calls, compile_time) =
                (sums.calls - before.calls, sums.compile_time - before.compile_time);
            if calls == 0 && compile_time.is_zero() {
                continue;
            }
            let (mut name, is_kernel) = match subject {
                Subject::Kernel(kernel) => (name_of(kernel), true),
                Subject::Transfer(name) => (format!("[{name}]"), false),
            };
            let namesakes = names.iter().filter(|own| **own == name).count();
            names.push(name.clone());
            if namesakes > 0 {
                name += &format!(" #{}", namesakes + 1);
            }
            let (time, bytes) = (sums.time - before.time, sums.bytes - before.bytes);
            let row = ProfileRow { name, is_kernel, calls, time, share: 0.0, bytes, compile_time };
            profile.rows.insert(profile.rows.partition_point(|own| own.time >= time), row);
            profile.untimed += sums.untimed - before.untimed;
        }
        let all = profile.time();
        for row in profile.rows.iter_mut().filter(|_| !all.is_zero()) {
            row.share = row.time.div_duration_f64(all);
        }
        profile
    }

    /// The rows, the longest time first.
    pub fn rows(&self) -> &[ProfileRow] {
        &self.rows
    }

    /// The row with this [name](ProfileRow::name).
    pub fn row(&self, name: &str) -> Option<&ProfileRow> {
        self.rows.iter().find(|row| row.name == name)
    }

    /// Why kernels were not joined. For the graphs that were replayed, there is a sentence for each
    /// pair of neighbouring kernels that stayed separate. Kernels that were joined share one row.
    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// The time of all rows. Commands of different queues may overlap, and each counts in full.
    pub fn time(&self) -> Duration {
        self.rows.iter().map(ProfileRow::time).sum()
    }
}

impl ProfileRow {
    /// A kernel's path within its crate, such as `pairs::force<f64>`, or a transfer such as
    /// `[upload]`. If two kernels have the same name, the second ends in ` #2`. Kernels that a
    /// graph has joined are named as in `scale + 2 x shift`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a kernel, and not a transfer.
    pub fn is_kernel(&self) -> bool {
        self.is_kernel
    }

    /// How often it ran.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// The time of all calls on the device.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// Its part of [`Profile::time`], from 0 to 1.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// The bytes that all calls moved. For a kernel, that is the size of the arguments that it
    /// reads plus the size of those that it writes, however often it really accesses each element.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The [bytes](Self::bytes) for each second of its time, or 0 if it took none.
    pub fn bandwidth(&self) -> f64 {
        if self.time.is_zero() { 0.0 } else { self.bytes as f64 / self.time.as_secs_f64() }
    }

    /// The time that the host took to translate and compile it, or to load it from the disk cache.
    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }
}

fn time_text(time: Duration) -> String {
    match time.as_secs_f64() {
        0.0 => "-".into(),
        seconds @ ..1e-3 => format!("{:.1} us", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.name.chars().count()).fold(5, usize::max);
        write!(f, "Profile of {}", self.title)?;
        let mut line = |name: &str, [calls, time, share, each, rate, compile]: [&str; 6]| {
            write!(
                f,
                "\n{name:width$} {calls:>9} {time:>10} {share:>7} {each:>10} {rate:>8} {compile:>10}"
            )
        };
        line("", ["calls", "time", "share", "each", "GB/s", "compile"])?;
        let (mut calls, mut compile_time) = (0, Duration::ZERO);
        for row in &self.rows {
            let each = row.time.div_f64(row.calls.max(1) as f64);
            let [time, each, compile] = [row.time, each, row.compile_time].map(time_text);
            let share = format!("{:.1}%", 100.0 * row.share);
            let rate =
                if row.bytes == 0 { "-".into() } else { format!("{:.1}", row.bandwidth() / 1e9) };
            line(&row.name, [&row.calls.to_string(), &time, &share, &each, &rate, &compile])?;
            (calls, compile_time) = (calls + row.calls, compile_time + row.compile_time);
        }
        let [time, compile] = [self.time(), compile_time].map(time_text);
        line("total", [&calls.to_string(), &time, "", "", "", &compile])?;
        self.remarks.iter().try_for_each(|remark| write!(f, "\n{remark}"))?;
        if self.untimed > 0 {
            write!(f, "\nThe driver gave no time for {} of the calls.", self.untimed)?;
        }
        Ok(())
    }
}
