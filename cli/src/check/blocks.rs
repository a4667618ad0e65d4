//! Threads that work together.

use super::{Check, LEN, random, same};
use anyhow::{Context, Result};
use guanaco::prelude::*;
use std::fmt::Debug;

pub const CHECKS: &[Check] = &[
    Check { name: "atomics-32", run: atomics::<u32> },
    Check { name: "atomics-64", run: atomics::<u64> },
    Check { name: "atomics-f32", run: atomics::<f32> },
    Check { name: "barriers", run: barriers },
    Check { name: "collectives", run: collectives },
    Check { name: "warps", run: warps },
];

const BLOCKS: usize = 9;
/// Every device has such blocks.
const THREADS: usize = 64;

#[kernel]
fn tally<T: guanaco::Atomic + Number>(x: &u32, totals: Cells<T>) {
    totals[*x as usize % 3].fetch_add(T::of(*x % 100));
    totals[3].fetch_max(T::of(*x));
}

fn atomics<T: guanaco::Atomic + Number + Debug>(queue: &Queue<AnyAcc>) -> Result<()> {
    let host = random(10, LEN);
    let x = Buffer::from_slice(&queue.device(), &host)?;
    let mut totals = Buffer::<T, _>::zeros(&queue.device(), 4)?;
    queue.for_each(tally::bind(&x, &mut totals))?;
    let mut expected = [0; 4];
    for x in host {
        expected[x as usize % 3] += x % 100;
        expected[3] = x.max(expected[3]);
    }
    same(&totals.to_vec()?, expected.map(T::of))
}

/// Runs a block kernel that makes one number of each, and gives `expected` each block's numbers.
fn blocks_agree(
    queue: &Queue<AnyAcc>,
    threads: usize,
    launch: impl FnOnce(WorkDiv<1>, &mut Buffer<u32, AnyAcc>) -> guanaco::Result<()>,
    expected: impl Fn(&[u32], usize) -> u32,
) -> Result<()> {
    let host = random(11, BLOCKS * threads);
    let mut x = Buffer::from_slice(&queue.device(), &host)?;
    launch(WorkDiv::new([BLOCKS], [threads]), &mut x)?;
    let of_thread = |at: usize| expected(&host[at - at % threads..][..threads], at % threads);
    same(&x.to_vec()?, (0..host.len()).map(of_thread))
}

/// Barriers in a loop, with a branch between them and a vote to end it.
#[kernel]
fn running_sums(t: Thread, x: Cells<u32>) {
    let sums: Shared<u32> = t.shared([THREADS]);
    let ([i], rank) = (t.global_idx(), t.thread_rank());
    sums[rank].set(x[i].get());
    let mut distance = 1;
    while t.sync_or(rank >= distance) {
        let before = if rank >= distance { sums[rank - distance].get() } else { 0 };
        t.sync();
        sums[rank].set(sums[rank].get() + before);
        distance *= 2;
    }
    x[i].set(sums[rank].get());
}

fn barriers(queue: &Queue<AnyAcc>) -> Result<()> {
    let launch = |grid, x: &mut Buffer<_, _>| queue.launch(grid, running_sums::bind(x));
    blocks_agree(queue, THREADS, launch, |block, rank| block[..=rank].iter().sum())
}

#[kernel]
fn scan_and_reduce(t: Thread, x: Cells<u32>) {
    let [i] = t.global_idx();
    let before = t.block_exclusive_scan(x[i].get(), 0, |a, b| a + b);
    x[i].set(before ^ t.block_reduce(x[i].get(), |a, b| a.max(b)));
}

/// The last warp of a block is not full.
fn collectives(queue: &Queue<AnyAcc>) -> Result<()> {
    let launch = |grid, x: &mut Buffer<_, _>| queue.launch(grid, scan_and_reduce::bind(x));
    blocks_agree(queue, THREADS - 3, launch, |block, rank| {
        block[..rank].iter().sum::<u32>() ^ block.iter().fold(0, |a, b| a.max(*b))
    })
}

#[kernel]
fn shuffle_and_vote(t: Thread, x: Cells<u32>) {
    let [i] = t.global_idx();
    let own = x[i].get();
    let odd = t.ballot(own % 2 == 1).count_ones();
    x[i].set(t.shuffle_down(own, 1) + odd + t.warp_reduce(own, |a, b| a + b));
}

fn warps(queue: &Queue<AnyAcc>) -> Result<()> {
    for &lanes in queue.device().warp_sizes() {
        let launch = |grid: WorkDiv<1>, x: &mut Buffer<_, _>| {
            queue.launch(grid.with_warp_size(lanes), shuffle_and_vote::bind(x))
        };
        blocks_agree(queue, THREADS - 3, launch, |block, rank| {
            let warp = &block[rank - rank % lanes..block.len().min((rank / lanes + 1) * lanes)];
            let next = warp.get(rank % lanes + 1).unwrap_or(&block[rank]);
            next + warp.iter().map(|own| own % 2 + own).sum::<u32>()
        })
        .with_context(|| format!("with {lanes} lanes"))?;
    }
    Ok(())
}
