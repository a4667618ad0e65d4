//! `guanaco check`: quick tests of each device against the host's own arithmetic.

mod algorithms;
mod blocks;
mod commands;
mod numbers;
mod report;
mod supervisor;

use crate::{arguments::CheckOptions, devices::Inventory, machine::DeviceDescription, output};
use anyhow::{Context, Result, bail, ensure};
use guanaco::prelude::*;
use serde::{Deserialize, Serialize};
use std::{env, fmt::Debug, fs, process::Command, time::Duration};

/// Odd, and long enough for a launch to get the code of large ones.
const LEN: usize = 40_009;
/// A check that takes longer is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

struct Check {
    name: &'static str,
    run: fn(&Queue<AnyAcc>) -> Result<()>,
}

fn checks() -> impl Iterator<Item = &'static Check> {
    [commands::CHECKS, numbers::CHECKS, blocks::CHECKS, algorithms::CHECKS].into_iter().flatten()
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Outcome {
    Passed,
    /// The device lacks something, and guanaco says so instead of computing wrongly.
    Unsupported(String),
    Failed(String),
}

/// What came of all [`checks`], in their order.
struct Findings {
    device: DeviceDescription,
    outcomes: Vec<Outcome>,
}

impl Findings {
    fn failures(&self) -> usize {
        self.outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Failed(_))).count()
    }
}

pub fn run(options: &CheckOptions) -> Result<()> {
    let list = options.device.as_deref().unwrap_or_default();
    let mut devices = Vec::new();
    for_each_device!(in list, |dev| -> Result<()> {
        devices.push(DeviceDescription::of(&dev)?);
        Ok(())
    })
    .with_context(|| format!("cannot use the devices `{list}` (see `guanaco devices`)"))?;

    let (inventory, mut all) = (Inventory::take()?, Vec::new());
    let save = |all: &[Findings]| {
        fs::write(&options.output, report::page(&inventory, all)).with_context(|| {
            format!(
                "cannot write `{}`; choose another file with --output",
                options.output.display()
            )
        })
    };
    // Save now, so that a bad path fails at once. Save again after each device, in case the next
    // one hangs the machine.
    save(&all)?;
    for device in devices {
        let outcomes =
            output::with_progress(format!("checking {}", device.id), || examine(&device))?;
        let findings = Findings { device, outcomes };
        output::print(report::summary(&findings))?;
        all.push(findings);
        save(&all)?;
    }
    if list.is_empty() {
        inventory.absent.iter().try_for_each(|absent| output::print(&absent.reason))?;
    }
    output::print(format_args!("The report is in {}", options.output.display()))?;
    let failures: usize = all.iter().map(Findings::failures).sum();
    ensure!(
        failures == 0,
        "{failures} of the checks failed; please send the report with a bug report"
    );
    Ok(())
}

fn examine(device: &DeviceDescription) -> Result<Vec<Outcome>> {
    let program = env::current_exe()?;
    supervisor::outcomes(checks().count(), PATIENCE, |first| {
        let mut child = Command::new(&program);
        // A cached binary would hide what the driver's compiler does today.
        child.args(["run-checks", &device.id, &first.to_string()]).env("GUANACO_CACHE_DIR", "off");
        child
    })
}

/// Prints a line for each check from the number `first` on.
pub fn run_child(device: &str, first: usize) -> Result<()> {
    let dev = Device::<AnyAcc>::select(device)?;
    for check in checks().skip(first) {
        let outcome = match (check.run)(&Queue::non_blocking(&dev)?) {
            Ok(()) => Outcome::Passed,
            Err(error) if is_unsupported(&error) => Outcome::Unsupported(format!("{error:#}")),
            Err(error) => Outcome::Failed(format!("{error:#}")),
        };
        supervisor::announce(&outcome)?;
    }
    Ok(())
}

fn is_unsupported(error: &anyhow::Error) -> bool {
    error.downcast_ref().map(guanaco::Error::kind) == Some(ErrorKind::Unsupported)
}

/// Compares as text, which tells -0 from 0 and takes all NaNs for the same.
fn same<T: Debug>(found: &[T], expected: impl IntoIterator<Item = T>) -> Result<()> {
    let expected = Vec::from_iter(expected);
    ensure!(found.len() == expected.len(), "{} results, not {}", found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(&expected).enumerate() {
        let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
        if found != expected {
            bail!("wrong result: element {at} is {found}, not {expected}");
        }
    }
    Ok(())
}

/// Pseudo-random numbers of 24 bits.
fn random(seed: u32, len: usize) -> Vec<u32> {
    (0..len).map(|at| crate::bench::noise::bits(seed, at)).collect()
}

#[cfg(test)]
mod tests {
    use super::same;

    #[test]
    fn only_the_bits_of_a_nan_may_differ() {
        assert!(same(&[1.0, f32::NAN], [1.0, -f32::NAN]).is_ok());
        assert!(same(&[0.0], [-0.0]).is_err() && same(&[1], [1, 2]).is_err());
        let error = same(&[0.5, 1.0], [0.5, 1.0_f64.next_up()]).unwrap_err();
        assert_eq!(error.to_string(), "wrong result: element 1 is 1.0, not 1.0000000000000002");
    }
}
