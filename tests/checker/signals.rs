//! Threads that pass data through fences and atomics.

use crate::{reports, setting};
use guanaco::prelude::*;

#[device]
fn fence(t: Thread, scope: u8) {
    match scope {
        BLOCK => t.fence_block(),
        DEVICE => t.fence_device(),
        _ => {}
    }
}

const NONE: u8 = 0;
const BLOCK: u8 = 1;
const DEVICE: u8 = 2;

/// The block that finishes last adds up what all have written.
#[kernel]
fn last_block_sums(t: Thread, parts: Cells<u32>, state: Cells<u32>, fences: [u8; 2]) {
    let [i] = t.global_idx();
    parts[i].set(i as u32); // part
    t.sync();
    let mut is_last = false;
    if t.thread_rank() == 0 {
        fence(t, fences[0]);
        is_last = state[0].fetch_add(1) as usize + 1 == t.grid_extent()[0];
        fence(t, fences[1]);
    }
    if t.sync_or(is_last) {
        for [at] in t.block_elements([parts.len()]) {
            state[1].fetch_add(parts[at].get());
        }
    }
}

#[test]
fn blocks_are_ordered_by_a_device_fence_on_each_side_of_an_atomic() -> Result<()> {
    let run = |fences| {
        let ((queue, mut parts), (_, mut state)) = (setting(200)?, setting(2)?);
        let kernel = last_block_sums::bind(&mut parts, &mut state, fences);
        queue.launch(WorkDiv::new([5], [40]), kernel)?;
        assert_eq!(state.to_vec()?, [5, 19_900]);
        Ok(())
    };
    run([DEVICE, DEVICE])?;
    for fences in [[NONE, DEVICE], [DEVICE, NONE], [BLOCK, DEVICE], [DEVICE, BLOCK]] {
        reports(run(fences), &["of block [4] reads it", "wrote it at @part", "`fence_device`"]);
    }
    Ok(())
}

#[test]
fn a_lock_orders_its_holders() -> Result<()> {
    #[kernel]
    fn locked(t: Thread, x: Cells<u32>, scope: u8) {
        while x[0].compare_exchange(0, 1).is_err() {}
        fence(t, scope);
        x[1].set(x[1].get() + 1);
        // Long enough for the others to find the lock taken.
        for _ in 0..300 {
            x[2].set(x[2].get() + 1);
        }
        fence(t, scope);
        x[0].swap(0);
    }
    let run = |blocks, scope| {
        let (queue, mut x) = setting(3)?;
        queue.launch(WorkDiv::new([blocks], [3]), locked::bind(&mut x, scope))?;
        assert_eq!(x.to_vec()?[1], 3 * blocks as u32);
        Ok(())
    };
    run(3, DEVICE)?;
    run(1, BLOCK)?;
    reports(run(2, BLOCK), &["race on element [1]", "of block [1]"]);
    reports(run(1, NONE), &["race on element [1]", "thread [1]"]);
    Ok(())
}

#[test]
fn a_block_may_wait_for_an_earlier_one_but_not_for_a_later() -> Result<()> {
    #[kernel]
    fn chain(t: Thread, ready: Cells<u32>, sums: Cells<u32>, is_backwards: bool) {
        let [block] = t.block_idx();
        let place = if is_backwards { ready.len() - 1 - block } else { block };
        let mut before = 0;
        if place > 0 {
            while ready[place - 1].get() == 0 {} // wait
            t.fence_device();
            before = sums[place - 1].get();
        }
        sums[place].set(before + 2);
        t.fence_device();
        ready[place].set(1);
    }
    let run = |is_backwards| {
        let ((queue, mut ready), (_, mut sums)) = (setting(4)?, setting(4)?);
        queue.launch(WorkDiv::new([4], [1]), chain::bind(&mut ready, &mut sums, is_backwards))?;
        assert_eq!(sums.to_vec()?, [2, 4, 6, 8]);
        Ok(())
    };
    run(false)?;
    reports(run(true), &["at @wait", "thread [0] of block [0] is in a loop that nothing ends"]);
    Ok(())
}
