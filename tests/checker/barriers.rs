//! Barriers and warp operations that only some threads reach.

use crate::{reports, setting, support::refused};
use guanaco::prelude::*;

#[kernel]
fn guarded(t: Thread, out: Cells<u32>) {
    let [i] = t.global_idx();
    if i >= out.len() {
        return;
    }
    out[i].set(t.sync_count(true) as u32); // guarded
}

#[test]
fn a_thread_returns_before_a_barrier() -> Result<()> {
    let (queue, mut out) = setting(100)?;
    reports(
        queue.launch(WorkDiv::new([2], [64]), guarded::bind(&mut out)),
        &["at @guarded", "divergent barrier", "thread [36] of block [1] has returned"],
    );
    Ok(())
}

#[test]
fn what_other_tags_cannot_prove_runs_if_it_holds() -> Result<()> {
    let (queue, mut out) = setting(8)?;
    queue.launch(WorkDiv::new([3], [4]), guarded::bind(&mut out))?;
    assert_eq!(out.to_vec()?, [4; 8]);

    let host = Platform::<CpuSerial>::new()?.device(0)?;
    let (queue, mut out) = (Queue::blocking(&host)?, Buffer::zeros(&host, 8)?);
    let outcome = queue.launch(WorkDiv::new([3], [4]), guarded::bind(&mut out));
    refused(outcome, ErrorKind::Compile, &["only some threads"]);
    Ok(())
}

#[test]
fn threads_wait_at_different_barriers() -> Result<()> {
    #[kernel]
    fn split(t: Thread) {
        if t.thread_rank() < 3 {
            t.sync(); // left
        } else {
            t.sync_or(true); // right
        }
    }
    let outcome = setting(0)?.0.launch(WorkDiv::new([1], [5]), split::bind());
    reports(outcome, &["at @left", "thread [3] of block [0] waits at the barrier at @right"]);
    Ok(())
}

#[test]
fn threads_reach_one_barrier_in_different_rounds() -> Result<()> {
    #[kernel]
    fn turns(t: Thread) {
        for round in 0..2 {
            if round == t.thread_rank() {
                t.sync();
            }
        }
    }
    let outcome = setting(0)?.0.launch(WorkDiv::new([1], [2]), turns::bind());
    reports(outcome, &["divergent barrier", "thread [1] of block [0] does so in another round"]);
    Ok(())
}

#[test]
fn a_warp_operation_needs_its_whole_warp_and_no_other() -> Result<()> {
    #[kernel]
    fn sums(t: Thread, out: Cells<u32>, active: usize) {
        let [me] = t.thread_idx();
        if me < active {
            out[me].set(t.warp_reduce(me as u32 + 1, |a, b| a + b)); // reduce
        }
    }
    let (queue, mut out) = setting(80)?;
    let mut run = |active| queue.launch(WorkDiv::new([1], [80]), sums::bind(&mut out, active));
    run(32)?;
    run(80)?;
    let threads = "thread [32] of block [0] waits here, and thread [40] of block [0] has returned";
    reports(run(40), &["at @reduce", "divergent warp operation", threads]);
    Ok(())
}
