//! `guanaco devices`.

use crate::{
    machine::{DeviceDescription, Machine, Program},
    output,
};
use anyhow::Result;
use bytesize::ByteSize;
use guanaco::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
pub struct Inventory {
    format: &'static str,
    version: u32,
    pub program: Program,
    pub machine: Machine,
    devices: Vec<DeviceDescription>,
    pub absent: Vec<Absent>,
}

/// A tag without a device.
#[derive(Serialize)]
pub struct Absent {
    tag: &'static str,
    /// Why, and what to install.
    pub reason: String,
}

pub fn run(json: bool) -> Result<()> {
    let inventory = Inventory::take()?;
    if json { output::print_json(&inventory) } else { inventory.print() }
}

impl Inventory {
    pub fn take() -> Result<Self> {
        let mut inventory = Self {
            format: "guanaco-devices",
            version: 1,
            program: Program::this(),
            machine: Machine::this(),
            devices: Vec::new(),
            absent: Vec::new(),
        };
        inventory.add::<CpuSerial>()?;
        inventory.add::<CpuRayon>()?;
        inventory.add::<Cuda>()?;
        inventory.add::<SyclCpu>()?;
        inventory.add::<SyclGpu>()?;
        inventory.add::<SyclAccelerator>()?;
        Ok(inventory)
    }

    fn add<A: Acc>(&mut self) -> Result<()> {
        match Platform::<A>::new() {
            Ok(platform) => {
                for dev in platform.devices() {
                    self.devices.push(DeviceDescription::of(dev)?);
                }
            }
            Err(why) => self.absent.push(Absent { tag: A::NAME, reason: why.to_string() }),
        }
        Ok(())
    }

    fn print(&self) -> Result<()> {
        let rows = self.devices.iter().map(|dev| {
            let memory = ByteSize(dev.memory_bytes as u64).to_string();
            let units = dev.compute_units.to_string();
            [dev.id.clone(), dev.name.clone(), memory, units, dev.driver.clone()]
        });
        let header = ["DEVICE", "NAME", "MEMORY", "UNITS", "DRIVER"];
        output::print(output::table(header, &[2, 3], rows))?;
        if !self.absent.is_empty() {
            output::print("")?;
        }
        self.absent.iter().try_for_each(|absent| output::print(&absent.reason))
    }
}
