//! Molecular dynamics: Lennard-Jones forces over a list of neighbours.

use super::{Bench, Measurement, Sample, measurement, noise, scaled};
use anyhow::Result;
use guanaco::prelude::*;

/// Atoms lie near the sites of a cubic lattice, in layers of this side.
const SIDE: usize = 32;
/// The sites within the square root of 5 of a site.
const MOST_NEIGHBOURS: usize = 56;
const CUTOFF: f32 = 2.0;

/// A gather of positions, in a loop whose length is in memory, with a branch that diverges.
#[kernel]
fn molecules(
    Idx([i]): Idx,
    force: &mut [f32; 3],
    count: &u32,
    neighbours: View<u32, 2>,
    atoms: &[[f32; 4]],
) {
    let (own, mut sum) = (atoms[i], [0.0_f32; 3]);
    for k in 0..*count as usize {
        let other = atoms[neighbours[[k, i]] as usize];
        let d = [own[0] - other[0], own[1] - other[1], own[2] - other[2]];
        let square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        if square < CUTOFF * CUTOFF {
            let inverse = 1.0 / square;
            let sixth = inverse * inverse * inverse;
            let strength = other[3] * inverse * sixth * (48.0 * sixth - 24.0);
            for axis in 0..3 {
                sum[axis] += strength * d[axis];
            }
        }
    }
    *force = sum;
}

struct Crystal {
    /// A position, and the depth of the potential's well.
    atoms: Vec<[f32; 4]>,
    counts: Vec<u32>,
    /// Row `k` has each atom's `k`th neighbour.
    neighbours: Vec<u32>,
}

impl Crystal {
    fn new(n: usize) -> Self {
        let site = |i: usize| [i % SIDE, i / SIDE % SIDE, i / (SIDE * SIDE), 1];
        let atom =
            |i| std::array::from_fn(|c| site(i)[c] as f32 + 0.25 * noise::at::<f32>(1, 4 * i + c));
        let steps = (0..125_isize).map(|k| [k % 5 - 2, k / 5 % 5 - 2, k / 25 - 2]);
        let steps =
            Vec::from_iter(steps.filter(|[x, y, z]| (1..=5).contains(&(x * x + y * y + z * z))));
        let (mut counts, mut neighbours) = (vec![0; n], vec![0; MOST_NEIGHBOURS * n]);
        for (i, count) in counts.iter_mut().enumerate() {
            for step in &steps {
                let [x, y, z] = [0, 1, 2].map(|c| site(i)[c] as isize + step[c]);
                let side = SIDE as isize;
                let j = (z * side + y) * side + x;
                if (0..side).contains(&x) && (0..side).contains(&y) && (0..n as isize).contains(&j)
                {
                    neighbours[*count as usize * n + i] = j as u32;
                    *count += 1;
                }
            }
        }
        Self { atoms: (0..n).map(atom).collect(), counts, neighbours }
    }

    fn force(&self, i: usize) -> [f32; 3] {
        let listed = self.neighbours[i..].iter().step_by(self.atoms.len());
        listed.take(self.counts[i] as usize).fold([0.0; 3], |sum, &j| {
            let other = self.atoms[j as usize];
            let d = [0, 1, 2].map(|axis| self.atoms[i][axis] - other[axis]);
            let square: f32 = d.iter().map(|d| d * d).sum();
            let inverse = square.recip();
            let sixth = inverse * inverse * inverse;
            let strength = other[3] * inverse * sixth * (48.0 * sixth - 24.0);
            let pulled = [0, 1, 2].map(|axis| sum[axis] + strength * d[axis]);
            if square < CUTOFF * CUTOFF { pulled } else { sum }
        })
    }
}

pub fn row<A: Acc>(bench: &Bench<A>) -> Result<Measurement> {
    let n = scaled(bench.size, 64 * 1024);
    let crystal = Crystal::new(n);
    let (atoms, counts) = (bench.upload(&crystal.atoms)?, bench.upload(&crystal.counts)?);
    let neighbours = Buffer::from_shape(&bench.dev, [MOST_NEIGHBOURS, n], &crystal.neighbours)?;
    let mut forces = bench.zeros([n])?;
    let timing = bench.time(|| {
        bench.queue.for_each(molecules::bind(&mut forces, &counts, &neighbours, &atoms))
    })?;
    Ok(measurement(&[n], timing, Sample::of(&forces)?.equals(&|i| crystal.force(i))?))
}
