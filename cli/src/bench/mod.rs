//! `guanaco bench`: chooses rows, runs them on each device and prints what they measured.

mod algorithms;
mod apps;
mod chain;
mod check;
pub mod first_launch;
mod functions;
mod launch;
mod linear;
mod memory;
mod nbody;
pub mod noise;
mod row;
mod sgemm;
mod size;
mod stencil;
mod stream;
mod sum;
mod timer;
mod transpose;
mod zoo;

use crate::{
    arguments::{BenchOptions, Group},
    machine::{DeviceDescription, Machine, Program},
    output,
    results::{self, DeviceResults, Outcome, Results, RowResult},
};
use anyhow::{Context, Result, ensure};
use guanaco::prelude::*;
use row::{Bench, Row};
use size::Size;
use std::time::SystemTime;
use timer::Timer;

pub fn run(options: &BenchOptions) -> Result<()> {
    check_filter(options)?;
    if options.list {
        return list(options);
    }
    let jobs = plan(options)?;
    let mut results = Results {
        format: results::FORMAT.into(),
        version: results::VERSION,
        program: Program::this(),
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        machine: Machine::this(),
        devices: Vec::new(),
    };
    if results.program.debug_build {
        output::note("warning: this is a debug build; build with --release for real figures");
    }
    for job in jobs {
        let done = job();
        if !options.json {
            let gap = if results.devices.is_empty() { "" } else { "\n" };
            output::print(format_args!("{gap}{}", device_table(&done)))?;
        }
        results.devices.push(done);
    }
    if options.json {
        output::print_json(&results)?;
    }
    let rows = results.devices.iter().flat_map(|device| &device.rows);
    let failed = rows.filter(|row| matches!(row.outcome, Outcome::Failed { .. })).count();
    ensure!(failed == 0, "{failed} of the rows failed");
    Ok(())
}

/// The rows of the chosen groups.
fn rows_of_groups<A: Acc>(options: &BenchOptions) -> Vec<(Group, Row<A>)> {
    let all = [
        (Group::Stream, stream::rows()),
        (Group::Launch, launch::rows()),
        (Group::Launch, first_launch::rows()),
        (Group::Kernels, stencil::rows()),
        (Group::Kernels, transpose::rows()),
        (Group::Kernels, sgemm::rows()),
        (Group::Kernels, nbody::rows()),
        (Group::Kernels, sum::rows()),
        (Group::Kernels, chain::rows()),
        (Group::Kernels, functions::rows()),
        (Group::Algorithms, algorithms::rows()),
        (Group::Memory, memory::rows()),
        (Group::Zoo, zoo::rows()),
        (Group::Linear, linear::rows()),
        (Group::Apps, apps::rows()),
    ];
    all.into_iter()
        .filter(|(group, _)| options.groups.is_empty() || options.groups.contains(group))
        .flat_map(|(group, rows)| rows.into_iter().map(move |row| (group, row)))
        .collect()
}

fn chosen_rows<A: Acc>(options: &BenchOptions) -> Vec<(Group, Row<A>)> {
    let mut rows = rows_of_groups(options);
    if !options.only.is_empty() {
        rows.retain(|(_, row)| options.only.iter().any(|word| row.matches(word, options.exact)));
    } else if options.groups.is_empty() && !options.list {
        // The apps take minutes on each device, so they run only if asked for.
        rows.retain(|(group, _)| *group != Group::Apps);
    }
    rows
}

/// A word that matches nothing is probably misspelt.
fn check_filter(options: &BenchOptions) -> Result<()> {
    let rows = rows_of_groups::<CpuSerial>(options);
    let names: Vec<_> = rows.iter().map(|(_, row)| row.name).collect();
    for word in &options.only {
        let is_known = rows.iter().any(|(_, row)| row.matches(word, options.exact));
        ensure!(is_known, "--only {word} matches no row; choose from {}", names.join(", "));
    }
    Ok(())
}

fn list(options: &BenchOptions) -> Result<()> {
    let rows = chosen_rows::<CpuSerial>(options).into_iter();
    let rows = rows.map(|(group, row)| [group.to_string(), row.name.into(), row.about.into()]);
    output::print(output::table(["GROUP", "ROW", "MEASURES"], &[], rows))
}

/// All the rows of one device.
type Job<'a> = Box<dyn FnOnce() -> DeviceResults + 'a>;

/// Checks the devices and the sizes before anything runs.
fn plan(options: &BenchOptions) -> Result<Vec<Job<'_>>> {
    let list = options.device.as_deref().unwrap_or_default();
    let mut jobs = Vec::new();
    for_each_device!(in list, |dev| {
        jobs.push(plan_device(dev, options));
        Ok(())
    })
    .with_context(|| format!("cannot use the devices `{list}` (see `guanaco devices`)"))?;
    jobs.into_iter().collect()
}

fn plan_device<A: Acc>(dev: Device<A>, options: &BenchOptions) -> Result<Job<'_>> {
    let device = DeviceDescription::of(&dev)?;
    let sizes = Size::for_device(&device, &options.size, options.sweep)?;
    let mut steps = Vec::new();
    for (group, row) in chosen_rows::<A>(options) {
        let sizes = match group {
            Group::Launch => &sizes[..1],
            Group::Apps if options.sweep || options.class.is_some() => &sizes[sizes.len() - 1..],
            _ => &sizes,
        };
        steps.extend(sizes.iter().map(|size| (group, row, *size)));
    }
    Ok(Box::new(move || {
        let rows = steps.iter().zip(1..).map(|(&(group, row, size), number)| {
            let label = format!("{} {}", device.id, row.name);
            let progress = format!("[{number}/{}] {label}", steps.len());
            let run = || run_row(&dev, row, size, options, &progress);
            let outcome = if options.quiet { run() } else { output::with_progress(&progress, run) };
            if let Outcome::Failed { reason } = &outcome {
                output::note(format_args!("error: {label}: {reason}"));
            }
            RowResult { name: row.name.into(), group: group.to_string(), outcome }
        });
        DeviceResults { rows: rows.collect(), device }
    }))
}

fn run_row<A: Acc>(
    dev: &Device<A>,
    row: Row<A>,
    size: Size,
    options: &BenchOptions,
    progress: &str,
) -> Outcome {
    let attempt = || {
        // The previous row's arrays must be gone before this one's are made.
        dev.release_unused_memory()?;
        let queue = Queue::non_blocking(dev)?;
        let timer = Timer { samples: options.samples.map(u32::from) };
        let (class, progress) = (options.class, (!options.quiet).then(|| progress.into()));
        (row.run)(&Bench { dev: dev.clone(), queue, size, timer, class, progress })
    };
    attempt().map(Outcome::Ok).unwrap_or_else(|error| {
        let reason = format!("{error:#}");
        match error.downcast_ref().map(guanaco::Error::kind) {
            Some(ErrorKind::Unsupported) => Outcome::Skipped { reason },
            None if error.is::<row::NotForDevice>() => Outcome::Skipped { reason },
            Some(ErrorKind::OutOfMemory) => {
                let option = if options.class.is_some() { "--class or --size" } else { "--size" };
                Outcome::Failed { reason: format!("{reason}; give a smaller {option}") }
            }
            _ => Outcome::Failed { reason },
        }
    })
}

fn device_table(DeviceResults { device, rows }: &DeviceResults) -> String {
    let mut lines = Vec::new();
    let mut footnotes = String::new();
    for RowResult { name, outcome, .. } in rows {
        match outcome {
            Outcome::Ok(found) => lines.push([
                name.clone(),
                found.problem(),
                output::figure(found.value),
                found.unit.clone(),
                format!("{:.1}%", 100.0 * found.timing.seconds.spread()),
            ]),
            Outcome::Skipped { reason } => footnotes += &format!("\n{name} skipped: {reason}"),
            Outcome::Failed { reason } => footnotes += &format!("\n{name} FAILED: {reason}"),
        }
    }
    let table = output::table(["ROW", "EXTENT", "MEDIAN", "", "SPREAD"], &[1, 2, 4], lines);
    format!("{}  {}\n{table}{footnotes}", device.id, device.name)
}
