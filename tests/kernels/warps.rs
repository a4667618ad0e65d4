//! Warp operations, whatever the device's warp size.

use guanaco::prelude::*;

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

/// The ranks of the warp that thread `me` of 48 is in.
fn warp_of<A: Acc>(dev: &Device<A>, me: usize) -> std::ops::Range<usize> {
    let size = dev.preferred_warp_size();
    me / size * size..48.min((me / size + 1) * size)
}

conformance! {
    fn missing_lanes_add_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut sums, mut total) = (Buffer::zeros(dev, 48)?, Buffer::zeros(dev, 1)?);
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [48]), warp_sums::bind(&mut sums, &mut total))?;
        assert_eq!(total.to_vec()?, [1176]);
        assert_eq!(sums.to_vec()?, Vec::from_iter((0..48).map(|me| warp_of(dev, me).map(|rank| rank as u32 + 1).sum::<u32>())));
        Ok(())
    }

    fn a_shuffle_from_outside_the_warp_gives_the_own_value<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut out, mut wide) = (Buffer::zeros(dev, 48)?, Buffer::zeros(dev, 48)?);
        Queue::blocking(dev)?.launch(WorkDiv::new([1, 1], [4, 12]), shuffles::bind(&mut out, &mut wide))?;
        for (me, (found, wide)) in out.to_vec()?.into_iter().zip(wide.to_vec()?).enumerate() {
            let warp = warp_of(dev, me);
            let source = |rank: usize| if warp.contains(&rank) { rank } else { me };
            let sources = [me.wrapping_sub(1), me + 1, warp.start + ((me - warp.start) ^ 3), warp.start, me, me, warp.end - 1];
            assert_eq!(found, sources.map(|rank| 10 * source(rank) as u32), "thread {me}");
            assert_eq!(wide, (source(me + 1) as u8, source(me + 1) as f64 / 3.0));
        }
        Ok(())
    }

    fn votes_cover_the_lanes_that_exist<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 48)?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [48]), polls::bind(&mut out))?;
        for (me, found) in out.to_vec()?.into_iter().enumerate() {
            let warp = warp_of(dev, me);
            let ballot = |holds: fn(usize) -> bool| warp.clone().filter(|&rank| holds(rank)).map(|rank| 1 << (rank - warp.start)).sum();
            let (has_40, guarded) = (warp.contains(&40), if warp.start > 0 { ballot(|_| true) } else { 0 });
            let sizes = [dev.preferred_warp_size() as u64, warp.len() as u64];
            assert_eq!(found, [ballot(|rank| rank.is_multiple_of(3)), has_40.into(), (!has_40).into(), guarded, sizes[0], sizes[1]]);
        }
        Ok(())
    }
}
