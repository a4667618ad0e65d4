//! The pull of every body on every other.

use super::{
    check, noise,
    row::{Bench, Row},
};
use crate::results::{Measurement, Work};
use anyhow::Result;
use guanaco::prelude::*;

/// Added to the square of each distance, so that a body does not pull itself.
const SOFTENING: f32 = 0.01;
/// The customary count.
const FLOPS_PER_PAIR: usize = 20;

#[derive(Clone, Copy, Element)]
#[repr(C, align(16))]
struct Body {
    x: f32,
    y: f32,
    z: f32,
    mass: f32,
}

#[kernel(fast_math)]
fn nbody(pull: &mut [f32; 3], body: &Body, bodies: &[Body]) {
    let [mut x, mut y, mut z] = [0.0_f32; 3];
    for other in bodies {
        let (dx, dy, dz) = (other.x - body.x, other.y - body.y, other.z - body.z);
        let nearness = (dx * dx + dy * dy + dz * dz + SOFTENING).rsqrt();
        let strength = other.mass * nearness * nearness * nearness;
        x += dx * strength;
        y += dy * strength;
        z += dz * strength;
    }
    *pull = [x, y, z];
}

pub fn rows<A: Acc>() -> Vec<Row<A>> {
    vec![Row::new("nbody", "gravity between all pairs, at 20 flops a pair", nbody_row)]
}

fn nbody_row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = 4 * bench.size.side(2);
    let body = |i: usize| {
        let [x, y, z, mass] = [0, 1, 2, 3].map(|field| noise::at(1, 4 * i + field));
        Body { x, y, z, mass }
    };
    let host: Vec<_> = (0..n).map(body).collect();
    let (mut pulls, bodies) = (bench.zeros([n])?, Buffer::from_slice(&bench.dev, &host)?);
    let timing = bench.time(|| bench.queue.for_each(nbody::bind(&mut pulls, &bodies, &bodies)))?;
    check::some(&pulls, |at, found| {
        let mut expected = [0.0; 3];
        nbody(&mut expected, &host[at], &host);
        // Pulls cancel, so rounding is judged against the total of their sizes: about `n`.
        let tolerance = 1e-4 * n as f64;
        (0..3)
            .try_for_each(|axis| check::close(found[axis].into(), expected[axis].into(), tolerance))
    })?;
    Ok(Measurement::new(&[n], Work::Flops(FLOPS_PER_PAIR * n * n), timing))
}
