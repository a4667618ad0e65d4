//! The results of several files, gathered by device.

use crate::{
    machine::{DeviceDescription, Machine, Program},
    results::{Measurement, Outcome, Results, RowResult, Work},
};

#[derive(Default)]
pub struct Survey {
    pub devices: Vec<Measured>,
}

/// One device of one machine, under one release.
pub struct Measured {
    /// From 1. It tells apart devices with equal names.
    pub number: usize,
    pub device: DeviceDescription,
    pub machine: Machine,
    pub program: Program,
    /// Each file's name and the time of its run.
    pub sources: Vec<(String, String)>,
    pub rows: Vec<RowResult>,
}

impl Survey {
    /// A row that was measured before, on the same device at the same size, is replaced.
    pub fn add(&mut self, file: &str, results: Results) {
        let Results { program, started, machine, devices, .. } = results;
        for found in devices {
            let known = self.devices.iter().position(|known| {
                (&known.device, &known.machine, &known.program)
                    == (&found.device, &machine, &program)
            });
            let index = known.unwrap_or(self.devices.len());
            if known.is_none() {
                self.devices.push(Measured {
                    number: index + 1,
                    device: found.device,
                    machine: machine.clone(),
                    program: program.clone(),
                    sources: Vec::new(),
                    rows: Vec::new(),
                });
            }
            let measured = &mut self.devices[index];
            measured.sources.push((file.into(), started.clone()));
            measured.rows.retain(|old| !found.rows.iter().any(|new| replaces(new, old)));
            measured.rows.extend(found.rows);
        }
    }

    /// The names of all groups, in the order of their first appearance.
    pub fn groups(&self) -> Vec<&str> {
        distinct(self.devices.iter().flat_map(|device| &device.rows).map(|row| &*row.group))
    }

    /// The names of a group's rows, in the same order.
    pub fn rows_of(&self, group: &str) -> Vec<&str> {
        self.rows_where(|row| row.group == group)
    }

    /// Each device that has a figure for the row, with the one of its largest size.
    pub fn largest(&self, row: &str) -> Vec<(&Measured, &Measurement)> {
        let largest = |device| Some((device, Measured::measurements(device, row).pop()?));
        self.devices.iter().filter_map(largest).collect()
    }

    pub fn bandwidth_rows(&self) -> Vec<&str> {
        self.rows_where(is_bandwidth)
    }

    /// The rows that the device's own memory bounds. Those of `memory` may cross a bus instead.
    pub fn kernel_rows(&self) -> Vec<&str> {
        self.rows_where(|row| is_bandwidth(row) && row.group != "memory")
    }

    fn rows_where(&self, is_wanted: impl Fn(&RowResult) -> bool) -> Vec<&str> {
        let rows = self.devices.iter().flat_map(|device| &device.rows).filter(|row| is_wanted(row));
        distinct(rows.map(|row| &*row.name))
    }
}

impl Measured {
    pub fn label(&self) -> String {
        format!("{}. {} on {}", self.number, self.device.tag, self.hardware())
    }

    /// The same for all back ends that run on one kind of processor.
    pub fn hardware(&self) -> String {
        if !self.device.is_cpu() {
            return self.device.name.clone();
        }
        let Machine { cpu, architecture, threads, .. } = &self.machine;
        format!("{} ({threads} threads)", cpu.as_ref().unwrap_or(architecture))
    }

    /// Whether it tried the row, whatever came of that.
    pub fn tried(&self, row: &str) -> bool {
        self.rows.iter().any(|tried| tried.name == row)
    }

    /// From the least work to the most.
    pub fn measurements(&self, row: &str) -> Vec<&Measurement> {
        let named = self.rows.iter().filter(|tried| tried.name == row);
        let mut found: Vec<_> = named.filter_map(RowResult::measurement).collect();
        found.sort_by_key(|measurement| measurement.work.amount());
        found
    }

    /// GB/s at the largest size, where caches matter least.
    pub fn bandwidth(&self, row: &str) -> Option<f64> {
        let largest = self.measurements(row).pop()?;
        matches!(largest.work, Work::Bytes(_)).then_some(largest.value)
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

fn is_bandwidth(row: &RowResult) -> bool {
    row.measurement().is_some_and(|found| matches!(found.work, Work::Bytes(_)))
}

fn replaces(new: &RowResult, old: &RowResult) -> bool {
    new.name == old.name
        && match &old.outcome {
            Outcome::Ok(old) => new.measurement().is_some_and(|new| new.extent == old.extent),
            _ => true,
        }
}
