//! Each kind of hardware's peak, and the performance portability of a row over all of them.
//!
//! The metric is that of Pennycook, Sewall and Lee, with architectural efficiency.

use super::survey::{Measured, Survey};
use crate::arguments::Peak;
use anyhow::{Result, ensure};

/// One kind of hardware, with every back end that ran on it.
pub struct Platform<'a> {
    pub name: String,
    pub devices: Vec<&'a Measured>,
    /// GB/s.
    pub peak: f64,
    /// Where the peak comes from, in words.
    pub peak_source: &'static str,
}

impl<'a> Platform<'a> {
    /// Leaves out hardware that tried none of the [`Survey::kernel_rows`].
    pub fn all_of(survey: &'a Survey, given: &[Peak]) -> Result<Vec<Self>> {
        let rows = survey.kernel_rows();
        let mut groups: Vec<(String, Vec<&Measured>)> = Vec::new();
        for device in &survey.devices {
            match groups.iter_mut().find(|(name, _)| *name == device.hardware()) {
                Some((_, devices)) => devices.push(device),
                None => groups.push((device.hardware(), vec![device])),
            }
        }
        let names: Vec<_> = groups.iter().map(|(name, _)| name).collect();
        for peak in given {
            let (word, count) = (&peak.word, names.iter().filter(|name| peak.is_for(name)).count());
            ensure!(count > 0, "--peak {word}: no hardware has that in its name; see {names:?}");
        }
        groups.retain(|(_, devices)| devices.iter().any(|d| rows.iter().any(|row| d.tried(row))));
        let platforms = groups.into_iter().map(|(name, devices)| {
            let given = given.iter().rfind(|peak| peak.is_for(&name));
            let stated = devices.iter().find_map(|found| found.device.peak_bytes_per_second);
            let (peak, peak_source) = match (given, stated) {
                (Some(given), _) => (given.gigabytes_per_second, "as given"),
                (None, Some(stated)) => (stated / 1e9, "from its driver"),
                (None, None) => {
                    let best = rows.iter().map(|row| best_bandwidth(&devices, row));
                    (best.fold(0.0, f64::max), "its best row")
                }
            };
            Self { name, devices, peak, peak_source }
        });
        Ok(platforms.collect())
    }

    /// The share of the peak that the best back end reaches: 0 if all failed, `None` if none tried.
    pub fn efficiency(&self, row: &str) -> Option<f64> {
        let best = best_bandwidth(&self.devices, row);
        let was_tried = self.devices.iter().any(|device| device.tried(row));
        was_tried.then(|| if best > 0.0 { best / self.peak } else { 0.0 })
    }
}

fn best_bandwidth(devices: &[&Measured], row: &str) -> f64 {
    devices.iter().filter_map(|device| device.bandwidth(row)).fold(0.0, f64::max)
}

/// The harmonic mean of the efficiencies, which is 0 if one is. `None` unless all tried the row.
pub fn portability(platforms: &[Platform], row: &str) -> Option<f64> {
    let inverses = platforms.iter().map(|platform| Some(platform.efficiency(row)?.recip()));
    Some(platforms.len() as f64 / inverses.sum::<Option<f64>>()?)
}
