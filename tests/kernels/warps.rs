//! Warp operations, at each size that the device lists.

use crate::support::refused;
use guanaco::{prelude::*, simulation};
use std::ops::Range;

/// More than the widest warp, with a last one that lacks lanes at any size.
const THREADS: usize = 75;

#[kernel]
fn warp_sums(t: Thread<1>, sums: Cells<u32>, total: Cells<u32>) {
    let sum = t.warp_reduce(t.thread_rank() as u32 + 1, |a, b| a + b);
    sums[t.thread_rank()].set(sum);
    if t.lane() == 0 {
        total[0].fetch_add(sum);
    }
}

#[kernel]
fn shuffles(t: Thread<2>, out: Cells<[u32; 7]>, wide: Cells<(u8, f64)>) {
    let (me, value) = (t.thread_rank(), 10 * t.thread_rank() as u32);
    let near = [
        t.shuffle_up(value, 1),
        t.shuffle_down(value, 1),
        t.shuffle_xor(value, 3),
        t.shuffle(value, 0),
    ];
    t.sync_warp();
    out[me].set([
        near[0],
        near[1],
        near[2],
        near[3],
        t.shuffle(value, 99),
        t.shuffle_down(value, usize::MAX),
        t.broadcast(value, 99),
    ]);
    wide[me].set(t.shuffle_down((me as u8, me as f64 / 3.0), 1));
}

#[kernel]
fn polls(t: Thread<1>, out: Cells<[u64; 6]>) {
    let me = t.thread_rank();
    // Neither the warp's index nor a vote differs within a warp, so they may guard its operations.
    let guarded = if t.warp_idx() > 0 && t.warp_any(true) { t.ballot(true) } else { 0 };
    let (any, all) = (t.warp_any(me == 40).into(), t.warp_all(me != 40).into());
    out[me].set([
        t.ballot(me.is_multiple_of(3)),
        any,
        all,
        guarded,
        t.warp_size() as u64,
        t.warp_len() as u64,
    ]);
}

#[kernel]
fn next_places(t: Thread<3>, out: Cells<([usize; 3], usize), 3>) {
    out[t.global_idx()].set((t.shuffle_down(t.thread_idx(), 1), t.sync_count(t.lane() == 0)));
}

/// Each warp turns its values once more than the one before it.
#[kernel]
fn rotate(t: Thread<1>, x: Cells<u32>, bad: usize) {
    let ring: Shared<u32> = t.shared([THREADS]);
    let me = t.thread_rank();
    let next = me - t.lane() + (t.lane() + 1) % t.warp_len();
    let mut own = x[me].get();
    for round in 0..t.warp_idx() + 1 {
        if own % 2 == 1 {
            assert!(me != bad || round < t.warp_idx(), "thread {me} gives up");
            own += 1000;
        }
        ring[me].set(own);
        t.sync_warp();
        own = ring[next].get();
        t.sync_warp();
    }
    t.sync();
    x[me].set(own);
}

/// Each warp counts down by what its first lane says.
#[kernel]
fn count_down(t: Thread<1>, steps: &[u32], shift: usize, out: Cells<u32>) {
    let (mut left, mut rounds) = (6_u32, 0);
    while left != 0 {
        left = left.wrapping_sub(t.broadcast(steps[(t.thread_rank() + shift) % THREADS], 0));
        rounds += 1;
    }
    out[t.thread_rank()].set(rounds);
}

/// The same with one step, so the loop has no warp operation.
#[kernel]
fn count_down_alone(t: Thread<1>, steps: &[u32], out: Cells<u32>) {
    let step = t.broadcast(steps[THREADS - 1 - t.thread_rank()], 0);
    let (mut left, mut rounds) = (6_u32, 0);
    while left != 0 {
        left = left.wrapping_sub(step);
        rounds += 1;
    }
    out[t.thread_rank()].set(rounds);
}

/// A warp for each row, as it is written for a GPU.
#[kernel]
fn row_sums(t: Thread<1>, sums: Cells<u32>, matrix: View<u32, 2>) {
    let ([row], [_, width]) = (t.block_idx(), matrix.extent());
    if t.warp_idx() == 0 {
        let own = (t.lane()..width).step_by(t.warp_size()).map(|x| matrix[[row, x]]).sum();
        let sum = t.warp_reduce(own, |a: u32, b| a + b);
        if t.lane() == 0 {
            sums[row].set(sum);
        }
    }
}

#[kernel]
fn alone(t: Thread<1>, out: Cells<[u64; 3]>) {
    out[0].set([t.warp_size() as u64, t.ballot(true), t.shuffle_xor(7, 1)]);
}

#[kernel]
fn crowded(t: Thread<1>, x: Cells<u32>, room: Shared<u32>) {
    let (me, last) = (t.thread_rank(), room.len() - 1 - t.thread_rank());
    room[last].set(me as u32);
    let next = t.shuffle_down(100 * me as u32, 1);
    x[me].set(next + room[last].get());
}

/// The ranks of the warp that thread `me` is in.
fn warp_of(size: usize, me: usize) -> Range<usize> {
    me / size * size..THREADS.min((me / size + 1) * size)
}

fn one_block(size: usize) -> WorkDiv {
    WorkDiv::new([1], [THREADS]).with_warp_size(size)
}

fn at_each_size<A: Acc>(
    dev: &Device<A>,
    test: impl Fn(&Queue<A, Blocking>, usize) -> Result<()>,
) -> Result<()> {
    dev.warp_sizes().iter().try_for_each(|&size| test(&Queue::blocking(dev)?, size))
}

conformance! {
    fn missing_lanes_add_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let (mut sums, mut total) = (Buffer::zeros(dev, THREADS)?, Buffer::zeros(dev, 1)?);
            queue.launch(one_block(size), warp_sums::bind(&mut sums, &mut total))?;
            assert_eq!(total.to_vec()?, [2850]);
            assert_eq!(sums.to_vec()?, Vec::from_iter((0..THREADS).map(|me| warp_of(size, me).map(|rank| rank as u32 + 1).sum::<u32>())), "{size} lanes");
            Ok(())
        })
    }

    fn a_shuffle_from_outside_the_warp_gives_the_own_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let (mut out, mut wide) = (Buffer::zeros(dev, THREADS)?, Buffer::zeros(dev, THREADS)?);
            queue.launch(WorkDiv::new([1, 1], [3, 25]).with_warp_size(size), shuffles::bind(&mut out, &mut wide))?;
            for (me, (found, wide)) in out.to_vec()?.into_iter().zip(wide.to_vec()?).enumerate() {
                let warp = warp_of(size, me);
                let source = |rank: usize| if warp.contains(&rank) { rank } else { me };
                let sources = [me.wrapping_sub(1), me + 1, warp.start + ((me - warp.start) ^ 3), warp.start, me, me, warp.end - 1];
                assert_eq!(found, sources.map(|rank| 10 * source(rank) as u32), "thread {me}, {size} lanes");
                assert_eq!(wide, (source(me + 1) as u8, source(me + 1) as f64 / 3.0));
            }
            Ok(())
        })
    }

    fn votes_cover_the_lanes_that_exist<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let mut out = Buffer::zeros(dev, THREADS)?;
            queue.launch(one_block(size), polls::bind(&mut out))?;
            for (me, found) in out.to_vec()?.into_iter().enumerate() {
                let warp = warp_of(size, me);
                let ballot = |holds: fn(usize) -> bool| warp.clone().filter(|&rank| holds(rank)).map(|rank| 1 << (rank - warp.start)).sum();
                let (has_40, guarded) = (warp.contains(&40), if warp.start > 0 { ballot(|_| true) } else { 0 });
                let thirds = ballot(|rank| rank.is_multiple_of(3));
                assert_eq!(found, [thirds, has_40.into(), (!has_40).into(), guarded, size as u64, warp.len() as u64], "thread {me}, {size} lanes");
            }
            Ok(())
        })
    }

    fn warps_run_across_the_rows_and_planes_of_a_block<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let mut out = Buffer::zeros(dev, [10, 6, 10])?;
            queue.launch(WorkDiv::new([2; 3], [5, 3, 5]).with_warp_size(size), next_places::bind(&mut out))?;
            for (at, found) in out.to_vec()?.into_iter().enumerate() {
                let me = at / 60 % 5 * 15 + at / 10 % 3 * 5 + at % 5;
                let next = (me + 1).min(warp_of(size, me).end - 1);
                assert_eq!(found, ([next / 15, next / 5 % 3, next % 5], THREADS.div_ceil(size)), "at {at}, {size} lanes");
            }
            Ok(())
        })
    }

    fn warps_take_their_own_paths_and_report_a_fault_on_one<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let odd = Vec::from_iter((0..THREADS as u32).map(|me| 2 * me + u32::from(me % 3 > 0)));
            let mut x = Buffer::from_slice(dev, &odd)?;
            queue.launch(one_block(size), rotate::bind(&mut x, usize::MAX))?;
            let expected = (0..THREADS).map(|me| {
                let (warp, rounds) = (warp_of(size, me), me / size + 1);
                let first = odd[warp.start + (me - warp.start + rounds) % warp.len()];
                first + first % 2 * 1000 * rounds as u32
            });
            assert_eq!(x.to_vec()?, Vec::from_iter(expected), "{size} lanes");
            for bad in [0, 41, THREADS - 1] {
                let mut x = Buffer::from_slice(dev, &[1; THREADS])?;
                let outcome = queue.launch(one_block(size), rotate::bind(&mut x, bad));
                refused(outcome, ErrorKind::KernelFault, &[&format!("thread {bad} gives up")]);
            }
            Ok(())
        })
    }

    fn a_warp_does_not_wait_for_lanes_that_have_faulted<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let steps = Vec::from_iter((0..THREADS).map(|me| (me / size % 3) as u32 + 1));
            let (on_device, mut out) = (Buffer::from_slice(dev, &steps)?, Buffer::zeros(dev, THREADS)?);
            queue.launch(one_block(size), count_down::bind(&on_device, 0, &mut out))?;
            assert_eq!(out.to_vec()?, Vec::from_iter(steps.iter().map(|step| 6 / step)), "{size} lanes");
            // The last thread faults, or the first.
            for shift in [0, THREADS - 1] {
                let (short, mut out) = (on_device.slice(..THREADS - 1)?, Buffer::zeros(dev, THREADS)?);
                let outcome = queue.launch(one_block(size), count_down::bind(&short, shift, &mut out));
                refused(outcome, ErrorKind::KernelFault, &["the len is 74 but the index is 74"]);
            }
            Ok(())
        })
    }

    fn a_loop_on_the_value_of_a_lane_that_has_faulted_ends<A: Acc>(dev: &Device<A>) -> Result<()> {
        at_each_size(dev, |queue, size| {
            let (steps, mut out) = (Buffer::from_slice(dev, &[2; THREADS])?, Buffer::zeros(dev, THREADS)?);
            queue.launch(one_block(size), count_down_alone::bind(&steps, &mut out))?;
            assert_eq!(out.to_vec()?, [3; THREADS], "{size} lanes");
            let outcome = queue.launch(one_block(size), count_down_alone::bind(&steps.slice(1..)?, &mut out));
            refused(outcome, ErrorKind::KernelFault, &["the len is 74 but the index is 74"]);
            Ok(())
        })
    }

    fn a_block_that_the_device_chooses_has_a_whole_warp<A: Acc>(dev: &Device<A>) -> Result<()> {
        let matrix = Buffer::from_shape(dev, [2, 100], &Vec::from_iter(0..200))?;
        let sizes = dev.warp_sizes().iter().map(|&size| WorkDiv::blocks([2]).with_warp_size(size));
        for work in sizes.chain([WorkDiv::blocks([2])]) {
            let mut sums = Buffer::zeros(dev, 2)?;
            Queue::blocking(dev)?.launch(work, row_sums::bind(&mut sums, &matrix))?;
            assert_eq!(sums.to_vec()?, [4950, 14_950], "{work:?}");
        }
        Ok(())
    }

    fn a_shuffle_leaves_a_kernel_all_of_its_shared_memory<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (size, mut x) = (dev.preferred_warp_size(), Buffer::zeros(dev, THREADS)?);
        let words = dev.shared_memory_bytes() / 4 - 16;
        Queue::blocking(dev)?.launch(one_block(size), crowded::bind(&mut x, words))?;
        let expected = (0..THREADS).map(|me| (100 * (me + 1).min(warp_of(size, me).end - 1) + me) as u32);
        assert_eq!(x.to_vec()?, Vec::from_iter(expected));
        Ok(())
    }

    fn a_launch_has_the_preferred_size_or_asks_for_a_listed_one<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut out) = (Queue::blocking(dev)?, Buffer::zeros(dev, 1)?);
        queue.launch(WorkDiv::new([1], [1]), alone::bind(&mut out))?;
        assert_eq!(out.to_vec()?, [[dev.preferred_warp_size() as u64, 1, 7]]);
        let listed = format!("{:?}", dev.warp_sizes());
        for size in [0, 1, 2, 24, 32, 64, 128, usize::MAX].into_iter().filter(|size| !dev.warp_sizes().contains(size)) {
            let outcome = queue.launch(WorkDiv::new([0], [1]).with_warp_size(size), alone::bind(&mut out));
            refused(outcome, ErrorKind::InvalidArgument, &["`alone`", &format!("warps of {size} lanes"), &listed]);
        }
        Ok(())
    }
}

/// Unlike a driver, the simulation fails a launch if a lane misses an operation of its warp.
#[test]
fn every_pass_keeps_the_lanes_of_a_sub_group_together() -> Result<()> {
    let [_, _, dev] = simulation::devices();
    assert_eq!(dev.warp_sizes(), [64, 8]);
    a_shuffle_from_outside_the_warp_gives_the_own_value(&dev)?;
    votes_cover_the_lanes_that_exist(&dev)?;
    warps_take_their_own_paths_and_report_a_fault_on_one(&dev)?;
    a_warp_does_not_wait_for_lanes_that_have_faulted(&dev)
}
