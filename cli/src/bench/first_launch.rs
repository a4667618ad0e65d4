//! The first launch of a kernel in a process, with and without the disk cache.
//!
//! A process remembers its kernels, so each sample is a run of this program's hidden command.

use super::{
    check, noise,
    row::{Bench, Row},
    stream::triad,
    timer,
};
use crate::{
    machine::DeviceDescription,
    output,
    results::{Clock, Measurement, Work},
};
use anyhow::{Context, Result, ensure};
use guanaco::prelude::*;
use std::{env, path::Path, process::Command, time::Instant};

const LEN: usize = 1024;
const SAMPLES: u32 = 3;

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![
        Row::new("first-cold", "a kernel's first launch, with empty caches", |bench| {
            measure(bench, || in_new_process(bench, tempfile::tempdir()?.path()))
        }),
        Row::new("first-cached", "the same in a second process, from the disk cache", |bench| {
            let caches = tempfile::tempdir()?;
            in_new_process(bench, caches.path())?;
            measure(bench, || in_new_process(bench, caches.path()))
        }),
    ]
}

fn measure<A: Acc>(bench: &Bench<A>, sample: impl Fn() -> Result<f64>) -> Result<Measurement> {
    let samples = (0..bench.timer.samples.unwrap_or(SAMPLES)).map(|_| sample());
    let timing = timer::timing(Clock::Host, 1, samples.collect::<Result<_>>()?)?;
    Ok(Measurement::new(&[LEN], Work::Calls(1), timing))
}

/// The drivers' own caches move too, or a cold compilation would not be cold.
fn in_new_process<A: Acc>(bench: &Bench<A>, caches: &Path) -> Result<f64> {
    let variables = ["GUANACO_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR"];
    let child = Command::new(env::current_exe()?)
        .args(["first-launch", &DeviceDescription::of(&bench.dev)?.id])
        .envs(variables.map(|name| (name, caches.join(name))))
        .output()
        .context("cannot start a second process")?;
    let [seconds, errors] = [&child.stdout, &child.stderr].map(|b| String::from_utf8_lossy(b));
    ensure!(child.status.success(), "the second process gave {}: {}", child.status, errors.trim());
    Ok(seconds.trim().parse()?)
}

/// Prints the seconds that the first launch on `device` takes.
pub fn run_child(device: &str) -> Result<()> {
    let mut outcome = Ok(());
    for_each_device!(in device, |dev| {
        outcome = time_first_launch(&dev).and_then(output::print);
        Ok(())
    })?;
    outcome
}

fn time_first_launch<A: Acc>(dev: &Device<A>) -> Result<f64> {
    let host: Vec<f32> = (0..LEN).map(|i| noise::at(1, i)).collect();
    let (mut a, b) = (Buffer::zeros(dev, LEN)?, Buffer::from_slice(dev, &host)?);
    let queue = Queue::blocking(dev)?;
    let start = Instant::now();
    queue.for_each(triad::bind(&mut a, &b, &b, 0.4))?;
    let seconds = start.elapsed().as_secs_f64();
    check::every(&a, |i| host[i] + 0.4 * host[i])?;
    Ok(seconds)
}
