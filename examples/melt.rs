//! A Lennard-Jones crystal melts, as in LAMMPS' benchmark `in.lj`: cell lists by a sort and a scan,
//! a Verlet list, velocity Verlet steps and a checkpoint.

use anyhow::{Result, ensure};
use clap::Parser;
use guanaco::{prelude::*, random::Philox};
use std::{array::from_fn, fs::File, io::prelude::*, time::Instant};

const CUTOFF: f64 = 2.5;
/// An atom's list has the neighbours within this distance, and is reused for `LIST_STEPS` steps.
const REACH: f64 = CUTOFF + 0.3;
const LIST_STEPS: usize = 10;
const MAX_NEIGHBOURS: usize = 128;
const DT: f64 = 0.005;

type Vector = [f64; 3];

#[derive(Clone, Copy, Element, Soa)]
struct Atom {
    position: Vector,
    velocity: Vector,
    force: Vector,
    mass: f64,
}

/// A periodic cube, divided into cells.
#[derive(Clone, Copy, Element)]
struct Cube {
    len: f64,
    cells: i32,
}

#[device]
impl Cube {
    /// The number of the cell that is `shift` away from this position's.
    fn cell(self, position: Vector, shift: [i32; 3]) -> usize {
        let own = position.map(|x| (x / self.len * self.cells as f64) as i32);
        let [x, y, z] = from_fn(|k| (own[k] + shift[k]).rem_euclid(self.cells));
        ((z * self.cells + y) * self.cells + x) as usize
    }

    /// The vector to `a` from the nearest periodic image of `b`.
    fn between(self, a: Vector, b: Vector) -> Vector {
        let nearest = |d: f64| if d.abs() > 0.5 * self.len { d - self.len.copysign(d) } else { d };
        from_fn(|k| nearest(a[k] - b[k]))
    }
}

#[device]
fn square([x, y, z]: Vector) -> f64 {
    x * x + y * y + z * z
}

#[kernel]
fn crystallise(Idx([i]): Idx, mut atom: AtomMut, side: usize, spacing: f64) -> Vector {
    const BASIS: [Vector; 4] = [[0.0; 3], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]];
    let cell = [1, side, side * side].map(|stride| i / 4 / stride % side);
    let mut rng = Philox::new(87287, i as u64);
    let position = from_fn(|k| spacing * (cell[k] as f64 + BASIS[i % 4][k] + 0.25));
    let velocity = from_fn(|_| rng.uniform::<f64>() - 0.5);
    atom.set(Atom { position, velocity, force: [0.0; 3], mass: 1.0 });
    velocity
}

#[kernel]
fn bin(
    Idx([i]): Idx,
    r: &mut Vector,
    cell: &mut u32,
    order: &mut u32,
    sizes: Cells<u32>,
    cube: Cube,
) {
    *r = r.map(|x| x - cube.len * (x / cube.len).floor());
    (*cell, *order) = (cube.cell(*r, [0; 3]) as u32, i as u32);
    sizes[*cell as usize].fetch_add(1);
}

/// Column `i` of `lists` holds how many neighbours atom `i` has, and then their indices.
#[kernel]
fn find(Idx([i]): Idx, lists: Cells<u32, 2>, r: &[Vector], starts: &[u32], cube: Cube) {
    let mut count = 0;
    for near in 0..27 {
        let cell = cube.cell(r[i], [near % 3 - 1, near / 3 % 3 - 1, near / 9 - 1]);
        for j in starts[cell]..starts[cell + 1] {
            if square(cube.between(r[i], r[j as usize])) < REACH * REACH && j != i as u32 {
                count += 1;
                lists[[count as usize, i]].set(j);
            }
        }
    }
    lists[[0, i]].set(count);
}

/// Sets the force, and gives the atom's share of three sums: the energy, the same shifted to 0 at
/// the cut-off, and the virial.
#[kernel]
fn pull(Idx([i]): Idx, f: &mut Vector, lists: View<u32, 2>, r: &[Vector], cube: Cube) -> Vector {
    let shift = 2.0 * (CUTOFF.powi(-12) - CUTOFF.powi(-6));
    let (mut sum, mut shares) = ([0.0; 3], [0.0; 3]);
    for k in 0..lists[[0, i]] as usize {
        let d = cube.between(r[i], r[lists[[k + 1, i]] as usize]);
        if square(d) < CUTOFF * CUTOFF {
            let s2 = 1.0 / square(d);
            let s6 = s2 * s2 * s2;
            let (virial, energy) = (24.0 * s6 * (s6 - 0.5), 2.0 * s6 * (s6 - 1.0));
            sum = from_fn(|k| sum[k] + 2.0 * virial * s2 * d[k]);
            shares = [shares[0] + energy, shares[1] + (energy - shift), shares[2] + virial];
        }
    }
    *f = sum;
    shares
}

/// Advances the velocity by half a step and then, if `DRIFTS`, the position by a whole step.
#[kernel]
fn kick<const DRIFTS: bool>(atom: AtomMut) {
    *atom.velocity = from_fn(|k| atom.velocity[k] + 0.5 * DT / *atom.mass * atom.force[k]);
    if DRIFTS {
        *atom.position = from_fn(|k| atom.position[k] + DT * atom.velocity[k]);
    }
}

struct Melt {
    queue: Queue<AnyAcc>,
    cube: Cube,
    atoms: AtomBuffers<AnyAcc>,
    lists: Buffer<u32, AnyAcc, 2>,
    totals: Buffer<Vector, AnyAcc>,
}

impl Melt {
    fn new(dev: &Device<AnyAcc>, side: usize) -> Result<Self> {
        let (n, spacing) = (4 * side.pow(3), (4.0 / 0.8442_f64).cbrt());
        let len = spacing * side as f64;
        let (queue, mut atoms) = (Queue::non_blocking(dev)?, AtomBuffers::zeros(dev, n)?);
        let momentum = queue.reduce(op::Sum, crystallise::bind(&mut atoms, side, spacing))?;
        let lists = Buffer::zeros(dev, [1 + MAX_NEIGHBOURS, n])?;
        let cube = Cube { len, cells: (len / REACH) as i32 };
        let mut melt = Self { queue, cube, atoms, lists, totals: Buffer::zeros(dev, 1)? };
        let (mean, scale) = (momentum.map(|p| p / n as f64), (1.44 / melt.temperature()?).sqrt());
        let warm = inline_kernel!(move |v: &mut Vector| *v = from_fn(|k| (v[k] - mean[k]) * scale));
        melt.queue.for_each(warm.bind(&mut melt.atoms.velocity))?;
        melt.forces(true)?;
        Ok(melt)
    }

    fn forces(&mut self, renews_lists: bool) -> Result<()> {
        let Self { queue, cube, atoms, lists, totals } = self;
        if renews_lists {
            let (pool, n) = (queue.allocator(), atoms.len());
            let (mut cells, mut order) = (pool.unspecified(n)?, pool.unspecified(n)?);
            let mut starts = pool.zeros(cube.cells.pow(3) as usize + 1)?;
            let r = &mut atoms.position;
            queue.for_each(bin::bind(r, &mut cells, &mut order, &mut starts, *cube))?;
            queue.exclusive_scan_in_place(op::Sum, &mut starts)?;
            queue.sort_pairs(&mut cells, &mut order)?;
            atoms.permute(queue, &order)?;
            queue.for_each(find::bind(lists, &atoms.position, &starts, *cube).over(n))?;
        }
        let forces = pull::bind(&mut atoms.force, lists, &atoms.position, *cube);
        Ok(queue.reduce_into(op::Sum, totals, forces)?)
    }

    fn temperature(&self) -> Result<f64> {
        let twice_kinetic = inline_kernel!(|atom: AtomRef| atom.mass * square(*atom.velocity));
        let sum = self.queue.reduce(op::Sum, twice_kinetic.bind(&self.atoms))?;
        Ok(sum / (3.0 * self.atoms.len() as f64))
    }

    /// An atom's pair energy, its total energy, which is conserved, and the virial's pressure.
    fn measure(&self) -> Result<[f64; 3]> {
        let ([pair, shifted, virial], n) = (self.totals.to_vec()?[0], self.atoms.len() as f64);
        let pressure = virial / (3.0 * self.cube.len.powi(3));
        Ok([pair / n, shifted / n + 1.5 * self.temperature()?, pressure])
    }

    fn run(&mut self, rounds: usize) -> Result<[f64; 3]> {
        for step in 1..=rounds * LIST_STEPS {
            self.queue.for_each(kick::<true>::bind(&mut self.atoms))?;
            self.forces(step % LIST_STEPS == 0)?;
            self.queue.for_each(kick::<false>::bind(&mut self.atoms))?;
            if step % 50 == 0 {
                eprintln!("step {step:5}: temperature {:.4}", self.temperature()?);
            }
        }
        self.measure()
    }

    fn save(&self, file: &mut File) -> Result<()> {
        file.write_all(&self.atoms.position.map()?.to_bytes()?)?;
        Ok(file.write_all(&self.atoms.velocity.map()?.to_bytes()?)?)
    }

    fn load(&mut self, file: &mut File) -> Result<()> {
        file.rewind()?;
        file.read_exact(self.atoms.position.map_discard()?.as_bytes_mut()?)?;
        file.read_exact(self.atoms.velocity.map_discard()?.as_bytes_mut()?)?;
        self.forces(true)
    }
}

fn check(dev: &Device<AnyAcc>, side: usize, rounds: usize) -> Result<()> {
    ensure!((6..=500).contains(&side) && rounds > 0, "take a side of 6 to 500, and some rounds");
    let (mut melt, mut checkpoint) = (Melt::new(dev, side)?, tempfile::tempfile()?);
    let [pair, energy, pressure] = melt.measure()?;
    ensure!((pair + 6.7733681).abs() < 1e-7, "LAMMPS starts at another energy than {pair}");
    ensure!((pressure + 6.23532).abs() < 1e-4, "LAMMPS starts at another pressure than {pressure}");
    melt.run(rounds)?;
    melt.save(&mut checkpoint)?;
    let last = melt.run(rounds)?;
    ensure!((last[1] - energy).abs() < 2e-3, "the energy went from {energy} to {}", last[1]);
    melt.load(&mut checkpoint)?;
    melt.queue.wait()?;
    let start = Instant::now();
    ensure!(melt.run(rounds)? == last, "a restart must give the same bits");
    let seconds = start.elapsed().as_secs_f64() / (rounds * LIST_STEPS) as f64;
    println!("{:<10} ends at an energy of {:.7}, in {seconds:.3e} s a step", dev.tag(), last[1]);
    Ok(())
}

#[derive(Parser)]
struct Flags {
    /// Such as cuda:0 or cpu-rayon
    #[arg(long, default_value = "")]
    device: String,
    /// The crystal's cells along an edge, of four atoms each
    #[arg(long, default_value_t = 20)]
    side: usize,
    /// Of ten steps each, before the checkpoint and again after it
    #[arg(long, default_value_t = 10)]
    rounds: usize,
}

fn main() -> Result<()> {
    let Flags { device, side, rounds } = Flags::parse();
    check(&Device::select(&device)?, side, rounds)
}

#[test]
fn runs() -> Result<()> {
    Platform::select("")?.devices().iter().try_for_each(|dev| check(dev, 6, 1))
}
