//! Finds blobs of points in a plane by their peaks of density, after the algorithm CLUE (Rovere et
//! al., 2020). A point looks for its neighbours only in the tiles around its own.

use anyhow::{Result, ensure};
use clap::Parser;
use guanaco::{prelude::*, random::Philox};

/// A tile is a unit square, and a point's density counts the points within this distance.
const RADIUS: f32 = 1.0;
/// A point follows the nearest denser one, if that is within this distance.
const REACH: f32 = 2.0;
const LEAST_SEED_DENSITY: u32 = 20;
const TILE_ROOM: usize = 96;

/// The blobs stand on a square grid, each with its share of noise around it.
const SPACING: usize = 16;
const BLOB_POINTS: usize = 200;
const NOISE_POINTS: usize = 10;

#[derive(Clone, Copy, PartialEq, Element)]
enum Role {
    Outlier,
    Seed,
    Follower,
}

#[derive(Clone, Copy, Element, Soa)]
struct Link {
    role: Role,
    /// For a follower, the point that it follows. For a seed, the number of its cluster.
    to: u32,
}

#[derive(Clone, Copy, Element)]
struct Tile {
    size: u32,
    points: [u32; TILE_ROOM],
}

#[derive(Clone, Copy, Element)]
struct Cluster {
    size: u32,
    sum: [f32; 2],
}

/// The points, and where to find them.
#[derive(Clone, Copy, Group)]
struct Plane<'a> {
    points: &'a [[f32; 2]],
    tiles: View<'a, Tile, 2>,
}

#[device]
impl Plane<'_> {
    /// Calls `visit` with each point that is near this one, and the square of their distance.
    fn around(&self, own: usize, radius: f32, mut visit: impl FnMut(usize, f32)) {
        let ([y, x], last) = (self.points[own], self.tiles.extent()[0] - 1);
        let span = |at: f32| (at - radius) as usize..=last.min((at + radius) as usize);
        for row in span(y) {
            for tile in span(x).map(|column| &self.tiles[[row, column]]) {
                for &other in &tile.points[..tile.size as usize] {
                    let [v, u] = self.points[other as usize];
                    let square = (v - y) * (v - y) + (u - x) * (u - x);
                    if square <= radius * radius {
                        visit(other as usize, square);
                    }
                }
            }
        }
    }
}

#[kernel]
fn scatter(Idx([i]): Idx, point: &mut [f32; 2], side: usize) {
    let (blob, mut rng) = (i % (side * side), Philox::new(2020, i as u64));
    let is_noise = i / (side * side) < NOISE_POINTS;
    *point = [blob / side, blob % side].map(|at| {
        let offset = if is_noise { 15.0 * (rng.uniform::<f32>() - 0.5) } else { rng.normal() };
        (at * SPACING + SPACING / 2) as f32 + offset
    });
}

#[kernel]
fn fill_tiles(Idx([i]): Idx, point: &[f32; 2], tiles: Cells<Tile, 2>) {
    let tile = &tiles[point.map(|at| at as usize)];
    tile.points[tile.size.fetch_add(1) as usize].set(i as u32);
}

#[kernel]
fn count(Idx([i]): Idx, density: &mut u32, plane: Plane) {
    plane.around(i, RADIUS, |_, _| *density += 1);
}

/// Ties go to the greater number, so the order within a tile does not matter.
#[kernel]
fn link(Idx([i]): Idx, mut own: LinkMut, plane: Plane, densities: &[u32], seeds: Cells<u32>) {
    let (mut nearest, mut least) = (None, f32::INFINITY);
    plane.around(i, REACH, |other, square| {
        let is_denser = (densities[other], other) > (densities[i], i);
        if is_denser && (square < least || square == least && Some(other) > nearest) {
            (nearest, least) = (Some(other), square);
        }
    });
    own.set(match nearest {
        Some(other) => Link { role: Role::Follower, to: other as u32 },
        None if densities[i] < LEAST_SEED_DENSITY => Link { role: Role::Outlier, to: 0 },
        None => Link { role: Role::Seed, to: seeds[0].fetch_add(1) },
    });
}

#[kernel]
fn join(Idx([i]): Idx, point: &[f32; 2], links: LinkSlices, clusters: Cells<Cluster>) {
    let mut last = links.read(i);
    while last.role == Role::Follower {
        last = links.read(last.to as usize);
    }
    if last.role == Role::Seed {
        let cluster = &clusters[last.to as usize];
        cluster.size.fetch_add(1);
        cluster.sum[0].fetch_add(point[0]);
        cluster.sum[1].fetch_add(point[1]);
    }
}

fn check(dev: &Device<AnyAcc>, side: usize) -> Result<()> {
    ensure!((1..=256).contains(&side), "take a side of 1 to 256");
    let (queue, n) = (Queue::non_blocking(dev)?, side * side * (BLOB_POINTS + NOISE_POINTS));
    let (mut points, mut tiles) =
        (Buffer::zeros(dev, n)?, Buffer::zeros(dev, [side * SPACING; 2])?);
    eprintln!("putting {n} points in {} tiles", tiles.len());
    queue.for_each(scatter::bind(&mut points, side))?;
    queue.for_each(fill_tiles::bind(&points, &mut tiles))?;

    let plane = || PlaneArgs { points: &points, tiles: &tiles };
    let (mut densities, mut links) = (Buffer::zeros(dev, n)?, LinkBuffers::zeros(dev, n)?);
    let mut seeds = Buffer::zeros(dev, 1)?;
    queue.for_each(count::bind(&mut densities, plane()))?;
    eprintln!("the greatest density is {}", densities.to_vec()?.iter().max().unwrap_or(&0));
    queue.for_each(link::bind(&mut links, plane(), &densities, &mut seeds))?;
    let found = seeds.to_vec()?[0] as usize;
    eprintln!("following the links to {found} seeds");
    let mut clusters = Buffer::zeros(dev, found)?;
    queue.for_each(join::bind(&points, &links, &mut clusters))?;

    ensure!(found == side * side, "there are {} blobs", side * side);
    for Cluster { size, sum } in clusters.to_vec()? {
        let off_centre = sum.map(|sum| (sum / size as f32 % SPACING as f32 - 8.0).abs());
        let is_a_blob = (size as usize).abs_diff(BLOB_POINTS) <= NOISE_POINTS;
        ensure!(
            is_a_blob && off_centre[0].max(off_centre[1]) < 0.5,
            "{size} points add up to {sum:?}"
        );
    }
    println!("{:<10} finds all {found} blobs", dev.tag());
    Ok(())
}

#[derive(Parser)]
struct Flags {
    /// Such as cuda:0 or cpu-rayon
    #[arg(long, default_value = "")]
    device: String,
    /// The blobs along an edge
    #[arg(long, default_value_t = 64)]
    side: usize,
}

fn main() -> Result<()> {
    let Flags { device, side } = Flags::parse();
    check(&Device::select(&device)?, side)
}

#[test]
fn runs() -> Result<()> {
    Platform::select("")?.devices().iter().try_for_each(|dev| check(dev, 3))
}
