//! Reading a result file that may be damaged, or of another release.

use crate::results::{FORMAT, Measurement, Outcome, Results, VERSION};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::{fs, path::Path};

const DAMAGED: &str = "it is damaged, or `guanaco bench --json` did not write it";

/// What every version has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

pub fn results(path: &Path) -> Result<Results> {
    let bytes = fs::read(path).context("cannot read it")?;
    // PowerShell's `>` writes UTF-16.
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!has_bad_bytes, "{DAMAGED}: it is not UTF-8 text");
    let Header { format, version } = serde_json::from_str(&text).context(DAMAGED)?;
    ensure!(
        format == FORMAT,
        "its format is {format:?}; give the output of `guanaco bench --json`"
    );
    ensure!(
        (1..=VERSION).contains(&version),
        "it has format version {version}, and this guanaco reads up to {VERSION}; use a newer one"
    );
    let results: Results = serde_json::from_str(&text).context(DAMAGED)?;
    for found in &results.devices {
        let id = &found.device.id;
        let peak = found.device.peak_bytes_per_second;
        ensure!(peak.is_none_or(|peak| peak >= 1.0), "{DAMAGED}: {id:?} has no positive peak");
        for row in &found.rows {
            if let Outcome::Ok(measurement) = &row.outcome {
                check(measurement)
                    .with_context(|| format!("{DAMAGED}: row {:?} of {id:?}", row.name))?;
            }
        }
    }
    Ok(results)
}

/// Checks that a measurement agrees with itself. Some of its figures follow from others, so that
/// catches most damage to its digits.
fn check(found: &Measurement) -> Result<()> {
    let seconds = &found.timing.seconds;
    let (lower, median, upper) = (seconds.lower_quartile, seconds.median, seconds.upper_quartile);
    ensure!(
        0.0 <= lower && lower <= median && median <= upper && median > 0.0,
        "{lower}, {median} and {upper} are not the quartiles of a time"
    );
    let (value, unit) = found.work.figure(median);
    ensure!(
        value.is_normal() && (found.value / value - 1.0).abs() < 0.01 && found.unit == unit,
        "its work and time give {value} {unit}, not {} {:?}",
        found.value,
        found.unit
    );
    Ok(())
}
