//! The heat equation on a torus, cut into a tile for each MPI rank. The halos travel while the
//! tiles' interiors are computed, and the result has the same bits for any number of ranks.
//!
//! `mpirun -n 4 halo [SIDE [STEPS]]`. Set `GUANACO_DEVICE` to a tag if the nodes differ.

#[cfg(test)]
mod mpirun;

use guanaco::{
    mpi::{
        Link,
        rsmpi::{self, Threading, topology::CartesianCommunicator, traits::Communicator},
    },
    prelude::*,
};
use std::{f32::consts::TAU, ops::Range, time::Instant};

const RATE: f32 = 0.2;

/// One mode of the whole grid, whose shape each step keeps.
#[device]
fn mode([y, x]: [usize; 2], [top, left]: [usize; 2], side: usize) -> f32 {
    let wave = |at: usize| (TAU * at as f32 / side as f32).sin();
    wave(top + y) * wave(left + x)
}

#[kernel]
fn start(Idx(at): Idx<2>, u: &mut f32, corner: [usize; 2], side: usize) {
    *u = mode(at, corner, side);
}

/// `u` is one wider than the launch on every side.
#[kernel]
fn diffuse(Idx([y, x]): Idx<2>, next: &mut f32, u: View<f32, 2>) {
    let (y, x) = (y + 1, x + 1);
    let around = u[[y - 1, x]] + u[[y + 1, x]] + u[[y, x - 1]] + u[[y, x + 1]];
    *next = u[[y, x]] + RATE * (around - 4.0 * u[[y, x]]);
}

#[kernel]
fn error(Idx(at): Idx<2>, u: &f32, corner: [usize; 2], side: usize, decay: f32) -> f32 {
    (*u - decay * mode(at, corner, side)).abs()
}

/// A term of a checksum that any changed or misplaced bit changes.
#[kernel]
fn hash(Idx([y, x]): Idx<2>, u: &f32, corner: [usize; 2], side: usize) -> u64 {
    let position = ((corner[0] + y) * side + corner[1] + x) as u64;
    u64::from(u.to_bits()).wrapping_mul(position.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
}

/// `u` and `next` are a tile with a halo around it.
fn step<A: Acc>(
    (queue, link, grid): (&Queue<A>, &mut Link<A>, &CartesianCommunicator),
    next: &mut Region<f32, A, 2>,
    u: &mut Region<f32, A, 2>,
) -> Result<()> {
    let [h, w] = u.extent().map(|padded| padded - 2);
    let ((up, down), (left, right)) = (grid.shift(0, 1), grid.shift(1, 1));
    // Each move is an edge of the tile and the rank that needs it, then the opposite halo and the
    // rank that fills it.
    let moves = [
        ([1..2, 1..w + 1], up, [h + 1..h + 2, 1..w + 1], down),
        ([h..h + 1, 1..w + 1], down, [0..1, 1..w + 1], up),
        ([1..h + 1, 1..2], left, [1..h + 1, w + 1..w + 2], right),
        ([1..h + 1, w..w + 1], right, [1..h + 1, 0..1], left),
    ];
    let mut update = |part: [Range<usize>; 2], u: &Region<f32, A, 2>| {
        let around = u.slice(part.clone().map(|range| range.start - 1..range.end + 1))?;
        queue.for_each(diffuse::bind(&mut next.slice_mut(part)?, &around))
    };
    link.exchange(|halos| {
        for (tag, (edge, to, ..)) in (0..).zip(moves.clone()) {
            halos.send(&u.slice(edge)?, to, tag)?;
        }
        update([2..h, 2..w], u)?; // It needs no halo, and runs while the messages travel.
        for (tag, (.., halo, from)) in (0..).zip(moves.clone()) {
            halos.receive(&mut u.slice_mut(halo)?, from, tag)?;
        }
        Ok(())
    })?;
    moves.into_iter().try_for_each(|(edge, ..)| update(edge, u))
}

fn solve<A: Acc>(
    any: &Device<A>,
    grid: &CartesianCommunicator,
    side: usize,
    steps: u32,
) -> Result<()> {
    let platform = Platform::<A>::new()?;
    if *any != platform.device(0)? {
        return Ok(()); // One run for each tag, with the devices shared out among the ranks.
    }
    let dev = platform.device_for_rank(grid)?;
    let queue = Queue::non_blocking(&dev)?;
    let mut link = Link::new(&queue, grid)?;

    let layout = grid.get_layout();
    let cut = |axis: usize, after| {
        side * (layout.coords[axis] + after) as usize / layout.dims[axis] as usize
    };
    let (corner, [h, w]) = ([cut(0, 0), cut(1, 0)], [0, 1].map(|axis| cut(axis, 1) - cut(axis, 0)));
    let padded = || dev.allocator().pitched().zeros([h + 2, w + 2]);
    let (mut u, mut next, tile) = (padded()?, padded()?, [1..h + 1, 1..w + 1]);
    queue.for_each(start::bind(&mut u.slice_mut(tile.clone())?, corner, side))?;

    let mut seconds_for = |steps: u32| {
        let began = Instant::now();
        for _ in 0..steps {
            step((&queue, &mut link, grid), &mut next, &mut u)?;
            std::mem::swap(&mut u, &mut next);
        }
        queue.wait().map(|()| began.elapsed().as_secs_f64())
    };
    seconds_for(2)?; // These compile the kernel and pin the staging memory.
    let micros = 1e6 * seconds_for(steps)? / f64::from(steps);

    let shrink = 1.0 - 4.0 * f64::from(RATE) * (1.0 - (f64::from(TAU) / side as f64).cos());
    let (tile, decay) = (u.slice(tile)?, shrink.powf(f64::from(steps) + 2.0) as f32);
    let (mut worst, mut sum) = (Buffer::zeros(&dev, 1)?, Buffer::zeros(&dev, 1)?);
    queue.reduce_into(op::Max, &mut worst, error::bind(&tile, corner, side, decay))?;
    queue.reduce_into(op::Sum, &mut sum, hash::bind(&tile, corner, side))?;
    link.all_reduce(op::Max, &mut worst)?;
    link.all_reduce(op::Sum, &mut sum)?;
    let began = Instant::now();
    (0..steps).try_for_each(|_| link.all_reduce(op::Max, &mut worst))?; // Again, only to time it.
    let reducing = 1e6 * began.elapsed().as_secs_f64() / f64::from(steps);
    let (worst, sum) = (worst.to_vec()?[0], sum.to_vec()?[0]);
    if grid.rank() == 0 {
        let times = format!("{micros:.1} µs a step, {reducing:.1} µs an all-reduce");
        println!("{:<10} checksum {sum:016x}, error {worst:.1e}; {times}", A::NAME);
    }
    assert!(worst < 1e-4);
    Ok(())
}

fn run(side: usize, steps: u32) {
    let (universe, _) = rsmpi::initialize_with_threading(Threading::Funneled).expect("MPI starts");
    let world = universe.world();
    let ranks = world.size();
    let columns = (1..=ranks.isqrt()).rfind(|columns| ranks % columns == 0).unwrap_or(1);
    assert!(side >= 2 * (ranks / columns) as usize && steps > 0, "give a larger SIDE or STEPS");
    let grid = world.create_cartesian_communicator(&[ranks / columns, columns], &[true; 2], true);
    let grid = grid.expect("the grid has every rank");
    if let Err(error) = for_each_device!(|dev| solve(&dev, &grid, side, steps)) {
        eprintln!("rank {}: {error}", world.rank());
        world.abort(1); // The other ranks may be waiting for this one.
    }
}

fn main() -> Result<(), std::num::ParseIntError> {
    let argument = |number, default: &str| std::env::args().nth(number).unwrap_or(default.into());
    run(argument(1, "1024").parse()?, argument(2, "200").parse()?);
    Ok(())
}

#[test]
fn any_number_of_ranks_gives_the_same_bits() {
    if mpirun::is_a_rank() {
        return run(45, 30);
    }
    let results = |ranks| -> Vec<String> {
        let output = mpirun::this_test("any_number_of_ranks_gives_the_same_bits", ranks);
        let lines =
            output.lines().filter_map(|line| line.split_once("checksum")?.1.split_once(';'));
        lines.map(|(result, _)| result.to_owned()).collect()
    };
    let alone = results(1);
    assert!(!alone.is_empty());
    assert_eq!([results(2), results(4)], [alone.clone(), alone]);
}
