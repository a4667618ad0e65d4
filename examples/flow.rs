//! A Beltrami flow decays in a periodic cube, by the lattice Boltzmann method with 19 velocities.
//! It solves the Navier-Stokes equations exactly: it keeps its shape, and fades as `exp(-ν k² t)`.

use anyhow::{Result, ensure};
use clap::Parser;
use guanaco::prelude::*;
use std::{array::from_fn, f32::consts::TAU, mem::swap, time::Instant};

const Q: usize = 19;
/// To a site itself, through its six faces, and across its twelve edges. Each is `[z, y, x]`.
#[rustfmt::skip]
const VELOCITIES: [[isize; 3]; Q] = [
    [0, 0, 0],
    [0, 0, 1], [0, 0, -1], [0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0],
    [0, 1, 1], [0, -1, -1], [0, 1, -1], [0, -1, 1], [1, 0, 1], [-1, 0, -1],
    [1, 0, -1], [-1, 0, 1], [1, 1, 0], [-1, -1, 0], [1, -1, 0], [-1, 1, 0],
];
/// With this relaxation rate the viscosity is 1/6, for which the method's errors are least.
const RELAXATION: f32 = 1.0;
const VISCOSITY: f32 = (1.0 / RELAXATION - 0.5) / 3.0;
/// The flow's speed is far below the lattice's speed of sound, which is 0.58.
const SPEED: f32 = 0.01;

#[device]
#[derive(Clone, Copy)]
struct Fluid {
    density: f32,
    velocity: [f32; 3],
}

#[device]
fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[device]
impl Fluid {
    fn of(populations: [f32; Q]) -> Self {
        let density: f32 = populations.iter().sum();
        let momentum = |k: usize| {
            let moving = populations.iter().zip(VELOCITIES).filter(|(_, c)| c[k] != 0);
            moving.map(|(f, c)| f * c[k] as f32).sum::<f32>()
        };
        Self { density, velocity: from_fn(|k| momentum(k) / density) }
    }

    fn exact(site: [usize; 3], side: usize, steps: usize) -> Self {
        let wave = TAU / side as f32;
        let speed = SPEED * (-VISCOSITY * wave * wave * steps as f32).exp();
        let phase = |k: usize| wave * site[k % 3] as f32;
        let velocity = from_fn(|k| speed * (phase(k + 2).sin() + phase(k + 1).cos()));
        // The pressure is a third of the density, and makes up for the kinetic energy.
        Self { density: 1.0 - 1.5 * dot(velocity, velocity), velocity }
    }

    fn equilibrium(self, q: usize) -> f32 {
        let weight = match q {
            0 => 1.0 / 3.0,
            1..7 => 1.0 / 18.0,
            _ => 1.0 / 36.0,
        };
        let (u, along) = (self.velocity, dot(VELOCITIES[q].map(|c| c as f32), self.velocity));
        weight * self.density * (1.0 - 1.5 * dot(u, u) + along * (3.0 + 4.5 * along))
    }
}

#[kernel]
fn start(Idx([q, z, y, x]): Idx<4>, f: &mut f32, side: usize) {
    *f = Fluid::exact([z, y, x], side, 0).equilibrium(q);
}

/// Each population comes from the neighbour behind it, and relaxes towards its equilibrium.
#[kernel]
fn step(Idx([z, y, x]): Idx<3>, next: Cells<f32, 4>, f: View<f32, 4>, relaxation: f32) {
    let side = f.extent()[3];
    let behind = |at: usize, c: isize| match c {
        1 if at == 0 => side - 1,
        -1 if at == side - 1 => 0,
        _ => at.wrapping_add_signed(-c),
    };
    let arrived: [f32; Q] = from_fn(|q| {
        let [cz, cy, cx] = VELOCITIES[q];
        f[[q, behind(z, cz), behind(y, cy), behind(x, cx)]]
    });
    let fluid = Fluid::of(arrived);
    for (q, own) in arrived.into_iter().enumerate() {
        next[[q, z, y, x]].set(own + relaxation * (fluid.equilibrium(q) - own));
    }
}

/// The squares of the velocity's error and of the exact velocity.
#[kernel]
fn compare(Idx([z, y, x]): Idx<3>, f: View<f32, 4>, steps: usize) -> [f32; 2] {
    let found = Fluid::of(from_fn(|q| f[[q, z, y, x]])).velocity;
    let exact = Fluid::exact([z, y, x], f.extent()[3], steps).velocity;
    let error = from_fn(|k| found[k] - exact[k]);
    [dot(error, error), dot(exact, exact)]
}

fn check(dev: &Device<AnyAcc>, side: usize, steps: usize) -> Result<()> {
    ensure!(side >= 16 && steps > 0, "take a side of 16 or more, and some steps");
    let (queue, extent) = (Queue::non_blocking(dev)?, [Q, side, side, side]);
    let (mut f, mut next) = (Buffer::zeros(dev, extent)?, Buffer::zeros(dev, extent)?);
    queue.for_each(start::bind(&mut f, side))?;
    let mut seconds = 0.0;
    for done in (1..=4).map(|quarter| quarter * steps.div_ceil(4)) {
        let clock = Instant::now();
        for _ in 0..steps.div_ceil(4) {
            queue.for_each(step::bind(&mut next, &f, RELAXATION).over([side; 3]))?;
            swap(&mut f, &mut next);
        }
        queue.wait()?;
        seconds = clock.elapsed().as_secs_f64() / steps.div_ceil(4) as f64;
        let [error, all] = queue.reduce(op::Sum, compare::bind(&f, done).over([side; 3]))?;
        let (speed, error) = ((all / side.pow(3) as f32).sqrt(), (error / all).sqrt());
        eprintln!("step {done:5}: mean speed {speed:.5}, relative error {error:.1e}");
        ensure!(error < 0.01, "the flow has left the exact solution");
    }
    println!("{:<10} follows the exact flow, and takes {seconds:.3e} s a step", dev.tag());
    Ok(())
}

#[derive(Parser)]
struct Flags {
    /// Such as cuda:0 or cpu-rayon
    #[arg(long, default_value = "")]
    device: String,
    /// The sites along an edge
    #[arg(long, default_value_t = 100)]
    side: usize,
    #[arg(long, default_value_t = 200)]
    steps: usize,
}

fn main() -> Result<()> {
    let Flags { device, side, steps } = Flags::parse();
    check(&Device::select(&device)?, side, steps)
}

#[test]
fn runs() -> Result<()> {
    Platform::select("")?.devices().iter().try_for_each(|dev| check(dev, 17, 12))
}
