//! A ring of moons around a planet, by leapfrog steps. The exact motion is a rigid rotation.

use guanaco::prelude::*;
use std::{
    f32::consts::{PI, TAU},
    iter::once,
    ops::{AddAssign, Mul, Sub},
};

const MOONS: usize = 128;
/// The planet's mass, the ring's radius and the constant of gravity are 1.
const MOON_MASS: f32 = 0.01 / MOONS as f32;
const STEPS: usize = 100;

#[derive(Clone, Copy, Default, Element)]
struct Vector(f32, f32);

#[device]
impl Vector {
    fn length(self) -> f32 {
        (self.0 * self.0 + self.1 * self.1).sqrt()
    }
}

#[device]
impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        *self = Self(self.0 + other.0, self.1 + other.1);
    }
}

#[device]
impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

#[device]
impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, scale: f32) -> Self {
        Self(self.0 * scale, self.1 * scale)
    }
}

#[derive(Clone, Copy, Element)]
struct Body {
    at: Vector,
    mass: f32,
}

#[kernel(fast_math)]
fn kick(Idx([i]): Idx<1>, velocity: &mut Vector, bodies: &[Body], dt: f32) {
    let mut pull = Vector::default();
    for (_, other) in bodies.iter().enumerate().filter(|(j, _)| *j != i) {
        let offset = other.at - bodies[i].at;
        pull += offset * (other.mass / offset.length().powi(3));
    }
    *velocity += pull * dt;
}

#[kernel]
fn drift(body: &mut Body, velocity: &Vector, dt: f32) {
    body.at += *velocity * dt;
}

/// Where the moons are when the ring has made this share of a turn.
fn ring(turn: f32) -> impl Iterator<Item = Vector> {
    let angles = (0..MOONS).map(move |k| TAU * (k as f32 / MOONS as f32 + turn));
    angles.map(|angle| Vector(angle.cos(), angle.sin()))
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let moons_pull: f32 = (1..MOONS).map(|k| 0.25 / (PI * k as f32 / MOONS as f32).sin()).sum();
    let speed = (1.0 + MOON_MASS * moons_pull).sqrt();
    let moons = ring(0.0).map(|at| Body { at, mass: MOON_MASS });
    let bodies = moons.chain(once(Body { at: Vector::default(), mass: 1.0 }));
    let velocities = ring(0.25).map(|ahead| ahead * speed).chain(once(Vector::default()));
    let mut bodies = Buffer::from_vec(dev, bodies.collect())?;
    let mut velocities = Buffer::from_vec(dev, velocities.collect())?;

    let (queue, dt) = (Queue::non_blocking(dev)?, 0.25 * TAU / speed / STEPS as f32);
    for step in 0..STEPS {
        let share = if step == 0 { 0.5 } else { 1.0 }; // Velocities run half a step ahead.
        queue.for_each(kick::bind(&mut velocities, &bodies, share * dt))?;
        queue.for_each(drift::bind(&mut bodies, &velocities, dt))?;
    }

    let bodies = bodies.into_vec()?;
    assert!(bodies.iter().zip(ring(0.25)).all(|(moon, exact)| (moon.at - exact).length() < 1e-3));
    println!("{:<10} turns the ring by a quarter", A::NAME);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
