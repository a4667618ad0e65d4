//! The file that `guanaco bench --json` writes. `docs/cli.md` is its contract.
//!
//! Fields may be added. Removing one, or changing what a field or a row's name means, takes a new
//! [`VERSION`].

use crate::machine::{DeviceDescription, Machine, Program};
use serde::{Deserialize, Serialize};

pub const FORMAT: &str = "guanaco-bench";
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub format: String,
    pub version: u32,
    pub program: Program,
    /// RFC 3339, in UTC.
    pub started: String,
    pub machine: Machine,
    pub devices: Vec<DeviceResults>,
}

#[derive(Serialize, Deserialize)]
pub struct DeviceResults {
    #[serde(flatten)]
    pub device: DeviceDescription,
    pub rows: Vec<RowResult>,
}

#[derive(Serialize, Deserialize)]
pub struct RowResult {
    pub name: String,
    pub group: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Outcome {
    /// It ran, and its result was right.
    Ok(Measurement),
    /// The device lacks something that the row needs, or a kernel of the zoo is refused.
    Skipped {
        reason: String,
    },
    Failed {
        reason: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    /// The shape of the problem, slowest axis first.
    pub extent: Vec<usize>,
    /// What one run does.
    pub work: Work,
    #[serde(flatten)]
    pub timing: Timing,
    /// The work and the median time as one figure.
    pub value: f64,
    pub unit: String,
    /// Of a sample of the result. A baseline that does the same work has the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checksum: Option<f64>,
    /// That of an application's problem, such as `B`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "kind", content = "amount", rename_all = "lowercase")]
pub enum Work {
    /// Read and written, counting each element once.
    Bytes(usize),
    Flops(usize),
    Elements(usize),
    Calls(usize),
}

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub clock: Clock,
    pub runs_per_sample: u32,
    /// For one run.
    pub seconds: Seconds,
    /// The two runs before the samples, by the host's clock. The first compiles what is new.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warm_up_seconds: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    Device,
    Host,
}

#[derive(Serialize, Deserialize)]
pub struct Seconds {
    pub median: f64,
    pub lower_quartile: f64,
    pub upper_quartile: f64,
    /// In the order that they were taken.
    pub samples: Vec<f64>,
}

impl RowResult {
    pub fn measurement(&self) -> Option<&Measurement> {
        match &self.outcome {
            Outcome::Ok(measurement) => Some(measurement),
            _ => None,
        }
    }
}

impl Work {
    pub fn amount(self) -> usize {
        let (Self::Bytes(n) | Self::Flops(n) | Self::Elements(n) | Self::Calls(n)) = self;
        n
    }

    /// This work in this time, as a value and its unit.
    pub fn figure(self, seconds: f64) -> (f64, &'static str) {
        match self {
            Work::Bytes(bytes) => (bytes as f64 / seconds / 1e9, "GB/s"),
            Work::Flops(flops) => (flops as f64 / seconds / 1e9, "GFLOP/s"),
            Work::Elements(elements) => (seconds * 1e9 / elements as f64, "ns/element"),
            Work::Calls(calls) => (seconds * 1e6 / calls as f64, "us/call"),
        }
    }
}

impl Measurement {
    pub fn new(extent: &[usize], work: Work, timing: Timing) -> Self {
        let (value, unit) = work.figure(timing.seconds.median);
        let (extent, unit) = (extent.into(), unit.into());
        Self { extent, work, timing, value, unit, checksum: None, class: None }
    }

    /// Such as `4096x4096`.
    pub fn shape(&self) -> String {
        self.extent.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
    }

    /// The shape, after the class if there is one.
    pub fn problem(&self) -> String {
        match &self.class {
            Some(class) => format!("class {class}: {}", self.shape()),
            None => self.shape(),
        }
    }
}

impl Seconds {
    /// There must be at least one sample.
    pub fn of(samples: Vec<f64>) -> Self {
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let [lower_quartile, median, upper_quartile] = [0.25, 0.5, 0.75].map(|share| {
            let at = share * (sorted.len() - 1) as f64;
            let (below, above) = (sorted[at.floor() as usize], sorted[at.ceil() as usize]);
            below + (above - below) * at.fract()
        });
        Self { median, lower_quartile, upper_quartile, samples }
    }

    /// The distance between the quartiles, as a share of the median.
    pub fn spread(&self) -> f64 {
        (self.upper_quartile - self.lower_quartile) / self.median
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_interpolate_and_ignore_an_outlier() {
        let seconds = Seconds::of(vec![4.0, 1000.0, 2.0, 1.0, 3.0]);
        assert_eq!([seconds.lower_quartile, seconds.median, seconds.upper_quartile], [2., 3., 4.]);
        assert_eq!(Seconds::of(vec![1.0, 2.0]).median, 1.5);
        assert_eq!(Seconds::of(vec![7.0]).spread(), 0.0);
    }
}
