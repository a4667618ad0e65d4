//! `cpu-rayon` in a pool of the user's, whatever else that pool is doing.

use crate::support::refused;
use guanaco::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use std::sync::{Arc, Barrier};

const THREADS: usize = 4;
/// Enough to be shared among threads.
const LEN: usize = 1 << 17;

fn pool_and_device(threads: usize) -> Result<(Arc<ThreadPool>, Device<CpuRayon>)> {
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    Ok((pool.clone(), Device::from_rayon_pool(pool)?))
}

#[kernel]
fn add_index(Idx([i]): Idx, x: &mut u64) -> u64 {
    *x += i as u64;
    *x
}

#[kernel]
fn divide(Idx([i]): Idx, x: &mut u64) {
    *x /= (LEN - 1 - i) as u64;
}

/// Each block waits for all, which only as many threads can do.
#[kernel]
fn meet(_t: Thread, arrived: Cells<u32>) {
    arrived[0].fetch_add(1);
    while arrived[0].fetch_add(0) < THREADS as u32 {}
}

fn check_a_sum<K: guanaco::QueueKind>(queue: &Queue<CpuRayon, K>, start: u64) -> Result<()> {
    let (mut x, len) = (Buffer::zeros(&queue.device(), LEN)?, LEN as u64);
    queue.fill(&mut x, start)?;
    assert_eq!(queue.reduce(op::Sum, add_index::bind(&mut x))?, start * len + len * (len - 1) / 2);
    Ok(())
}

#[test]
fn a_launch_has_all_of_the_pools_threads() -> Result<()> {
    let (pool, dev) = pool_and_device(THREADS)?;
    assert_eq!((dev.compute_units(), dev.tag()), (THREADS, "cpu-rayon"));
    let launch = || {
        let mut arrived = Buffer::zeros(&dev, 1)?;
        Queue::blocking(&dev)?.launch(WorkDiv::new([THREADS], [1]), meet::bind(&mut arrived))?;
        arrived.to_vec().map(|arrived| assert_eq!(arrived, [THREADS as u32]))
    };
    launch().and(pool.install(launch))
}

#[test]
fn the_pools_own_jobs_launch_and_wait() -> Result<()> {
    for threads in [1, THREADS] {
        let (pool, dev) = pool_and_device(threads)?;
        let shared = (Queue::blocking(&dev)?, Queue::non_blocking(&dev)?);
        pool.install(|| {
            (0..32_u32).into_par_iter().with_max_len(1).map(u64::from).try_for_each(|job| match job
                % 4
            {
                0 => check_a_sum(&shared.0, job),
                1 => check_a_sum(&shared.1, job),
                2 => check_a_sum(&Queue::blocking(&dev)?, job),
                _ => check_a_sum(&Queue::non_blocking(&dev)?, job),
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_launch_does_not_wait_for_a_busy_pool() -> Result<()> {
    let (pool, dev) = pool_and_device(THREADS)?;
    let gate = Arc::new(Barrier::new(THREADS + 1));
    let theirs = gate.clone();
    pool.spawn_broadcast(move |_| _ = [theirs.wait(), theirs.wait()]);
    gate.wait();
    check_a_sum(&Queue::blocking(&dev)?, 1).and(check_a_sum(&Queue::non_blocking(&dev)?, 2))?;
    gate.wait();
    check_a_sum(&Queue::blocking(&dev)?, 3)
}

#[test]
fn a_fault_is_an_error_and_the_device_keeps_its_pool() -> Result<()> {
    let (pool, dev) = pool_and_device(THREADS)?;
    drop(pool);
    let (queue, mut x) = (Queue::blocking(&dev)?, Buffer::zeros(&dev, LEN)?);
    refused(queue.for_each(divide::bind(&mut x)), ErrorKind::KernelFault, &["divide by zero"]);
    check_a_sum(&queue, 4)
}
