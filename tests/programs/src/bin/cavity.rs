//! Maxwell's equations by finite differences in time, on Yee's grid, in a rectangular metal cavity.
//!
//! The fields are Ez, Hx and Hy, in units where the cell, the speed of light and the vacuum's constants are 1.

use guanaco::{Closure, prelude::*};
use std::f64::consts::PI;

const HEIGHT: usize = 12;
const WIDTH: usize = 16;
const DT: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Material {
    Vacuum,
    Glass,
    Absorber,
}

#[device]
impl Material {
    fn permittivity(self) -> f64 {
        match self {
            Self::Vacuum | Self::Absorber => 1.0,
            Self::Glass => 2.25,
        }
    }

    fn conductivity(self) -> f64 {
        if self == Self::Absorber { 0.2 } else { 0.0 }
    }
}

/// `x` lies half a cell after its node along y, and `y` half a cell after it along x.
#[derive(Clone, Copy, Element, Soa)]
struct Magnetic {
    x: f64,
    y: f64,
}

#[device]
impl Magnetic {
    fn advanced(self, ez: View<f64, 2>, [j, i]: [usize; 2]) -> Self {
        Self {
            x: self.x - DT * (ez[[j + 1, i]] - ez[[j, i]]),
            y: self.y + DT * (ez[[j, i + 1]] - ez[[j, i]]),
        }
    }
}

#[kernel]
fn faraday(Idx(at): Idx<2>, mut h: MagneticMut, ez: View<f64, 2>) {
    h.set(h.get().advanced(ez, at));
}

#[kernel]
fn ampere(Idx([j, i]): Idx<2>, ez: &mut f64, material: &Material, h: MagneticViews<2>) {
    let curl = (h.y[[j, i]] - h.y[[j, i - 1]]) - (h.x[[j, i]] - h.x[[j - 1, i]]);
    let loss = material.conductivity() * DT / (2.0 * material.permittivity());
    *ez = ((1.0 - loss) * *ez + DT / material.permittivity() * curl) / (1.0 + loss);
}

/// The form that the leapfrog conserves: H is taken half a step before and half a step after E.
#[kernel]
fn energy_density(Idx(at): Idx<2>, h: MagneticRef, material: &Material, ez: View<f64, 2>) -> f64 {
    let (before, after) = (h.get(), h.get().advanced(ez, at));
    0.5 * (material.permittivity() * ez[at].powi(2) + before.x * after.x + before.y * after.y)
}

struct Cavity {
    queue: Queue<AnyAcc>,
    material: Buffer<Material, AnyAcc, 2>,
    ez: Buffer<f64, AnyAcc, 2>,
    h: MagneticBuffers<AnyAcc, 2>,
}

impl Cavity {
    fn new(dev: &Device<AnyAcc>) -> Result<Self> {
        let nodes = [HEIGHT + 1, WIDTH + 1];
        Ok(Self {
            queue: Queue::non_blocking(dev)?,
            material: Buffer::zeros(dev, nodes)?,
            ez: Buffer::zeros(dev, nodes)?,
            h: MagneticBuffers::zeros(dev, nodes)?,
        })
    }

    /// Sets the field inside the walls, which stay at zero.
    fn excite(&mut self, shape: impl Closure<Function: Fn(f64, f64) -> f64>) -> Result<()> {
        let sample = inline_kernel!(move |Idx([j, i]): Idx<2>, ez: &mut f64| {
            *ez = shape(j as f64 / HEIGHT as f64, i as f64 / WIDTH as f64);
        });
        self.queue.for_each(sample.bind(&mut self.ez).over([1..HEIGHT, 1..WIDTH]))
    }

    fn step(&mut self, commands: &impl Commands<AnyAcc>) -> Result<()> {
        let Self { material, ez, h, .. } = self;
        commands.for_each(faraday::bind(h, ez).over([..HEIGHT, ..WIDTH]))?;
        commands.for_each(ampere::bind(ez, material, h).over([1..HEIGHT, 1..WIDTH]))
    }

    fn energy(&self) -> Result<f64> {
        self.queue.reduce(
            op::Sum,
            energy_density::bind(&self.h, &self.material, &self.ez).over([..HEIGHT, ..WIDTH]),
        )
    }

    /// Ez at one node after each step.
    fn probe(&mut self, [j, i]: [usize; 2], steps: usize) -> Result<Vec<f64>> {
        let queue = self.queue.clone();
        let step = Graph::record(&queue.device(), |recorder| self.step(recorder))?;
        let mut trace = Buffer::zeros(&queue.device(), steps)?;
        for n in 0..steps {
            queue.replay(&step)?;
            queue.copy(&mut trace.slice_mut(n..=n)?, &self.ez.slice([j..=j, i..=i])?)?;
        }
        trace.to_vec()
    }
}

/// The angular frequency of a pure tone, from `e[n - 1] + e[n + 1] = 2 cos(w dt) e[n]`.
fn frequency(trace: &[f64]) -> f64 {
    let across: f64 = trace.windows(3).map(|e| e[1] * (e[0] + e[2])).sum();
    let along: f64 = trace.windows(3).map(|e| 2.0 * e[1] * e[1]).sum();
    (across / along).acos() / DT
}

fn mode_rings(dev: &Device<AnyAcc>, filling: Material, m: u32, n: u32) -> Result<()> {
    let mut cavity = Cavity::new(dev)?;
    cavity.queue.fill(&mut cavity.material, filling)?;
    cavity.excite(inline_kernel!(
        |y: f64, x: f64| (m as f64 * PI * y).sin() * (n as f64 * PI * x).sin()
    ))?;
    let measured = frequency(&cavity.probe([5, 3], 60)?);

    let (ky, kx) = (m as f64 * PI / HEIGHT as f64, n as f64 * PI / WIDTH as f64);
    let speed = filling.permittivity().sqrt().recip();
    let on_the_grid = 2.0 / DT * (speed * DT * (ky / 2.0).sin().hypot((kx / 2.0).sin())).asin();
    assert!((measured / on_the_grid - 1.0).abs() < 1e-10, "{measured} against {on_the_grid}");
    assert!((measured / (speed * ky.hypot(kx)) - 1.0).abs() < 0.01);
    Ok(())
}

/// The share of a pulse's energy that is left after it has met a grating.
fn energy_left(dev: &Device<AnyAcc>, bars: Material) -> Result<f64> {
    let mut cavity = Cavity::new(dev)?;
    cavity.queue.fill(&mut cavity.material.slice_mut(((1..).step_by(2), WIDTH / 2..))?, bars)?;
    let (centre, width) = ([0.5, 0.25], 0.1);
    cavity.excite(inline_kernel!(|y: f64, x: f64| (-((y - centre[0]).hypot(x - centre[1])
        / width)
        .powi(2))
    .exp()))?;
    let before = cavity.energy()?;
    for _ in 0..100 {
        cavity.step(&cavity.queue.clone())?;
    }
    Ok(cavity.energy()? / before)
}

fn run(dev: &Device<AnyAcc>) -> Result<()> {
    mode_rings(dev, Material::Vacuum, 1, 1)?;
    mode_rings(dev, Material::Glass, 1, 2)?;
    let (glass, absorber) =
        (energy_left(dev, Material::Glass)?, energy_left(dev, Material::Absorber)?);
    assert!((glass - 1.0).abs() < 1e-12, "{glass}");
    assert!(0.0 < absorber && absorber < 0.5, "{absorber}");
    println!("ok {} {}", dev.tag(), dev.name());
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev.into_any()))
}
