//! Blocks, threads, the index helpers, and the limits of a launch.

use crate::support::refused;
use guanaco::prelude::*;

#[kernel]
fn describe(t: Thread<3>, out: Cells<[[usize; 3]; 4], 3>, ranks: Cells<[usize; 3], 3>) {
    out[t.global_idx()].set([t.thread_idx(), t.block_idx(), t.block_extent(), t.grid_extent()]);
    ranks[t.global_idx()].set([t.thread_rank(), t.block_rank(), t.block_len()]);
}

#[kernel]
fn visit_by_grid<const D: usize>(t: Thread<D>, visits: Cells<u32, D>) {
    for index in t.grid_elements(visits.extent()) {
        visits[index].fetch_add(1);
    }
}

#[kernel]
fn visit_by_tiles(t: Thread<2>, visits: Cells<u32, 2>) {
    let [h, w] = visits.extent();
    for [top, left] in t.grid_tiles([h.div_ceil(5), w.div_ceil(7)]).map(|[y, x]| [y * 5, x * 7]) {
        for [y, x] in t.block_elements([5.min(h - top), 7.min(w - left)]) {
            visits[[top + y, left + x]].fetch_add(1);
        }
        t.sync();
    }
}

#[kernel]
fn visit_own(t: Thread<2>, visits: Cells<u32, 2>) {
    let ([y, x], [h, w]) = (t.global_idx(), visits.extent());
    if y < h && x < w {
        visits[[y, x]].fetch_add(1);
    }
}

/// Keeps 200 values live across a barrier.
#[kernel]
fn hungry(t: Thread<1>, x: &[f64], out: Cells<f64>) {
    let [me] = t.global_idx();
    let values: [[f64; 20]; 10] =
        std::array::from_fn(|row| std::array::from_fn(|column| x[row * 20 + column] * me as f64));
    t.sync();
    if me < out.len() {
        out[me].set(
            values
                .map(|row| row.into_iter().fold(0.0, |sum, value| sum * 0.5 + value))
                .into_iter()
                .sum(),
        );
    }
}

#[device]
fn stirred(t: Thread<1>, values: [f64; 32], x: &[f64]) -> [f64; 32] {
    t.sync();
    let step = x[t.block_idx()[0] % 2];
    std::array::from_fn(|at| values[at] + values[(at + 1) % 32] * step)
}

/// Has no array in memory, but keeps a new version of 32 values across each of its barriers.
#[kernel]
fn restless(t: Thread<1>, x: &[f64], out: Cells<[f64; 32]>) {
    let values = std::array::from_fn(|at| x[at] * t.thread_rank() as f64);
    let values = stirred(t, stirred(t, stirred(t, values, x), x), x);
    let values = stirred(t, stirred(t, stirred(t, values, x), x), x);
    out[t.thread_rank()].set(stirred(t, stirred(t, stirred(t, values, x), x), x));
}

#[kernel]
fn two_tiles(t: Thread<1>, sized: Shared<u8>, out: Cells<u8>) {
    let fixed: Shared<u8> = t.shared([1024]);
    sized[sized.len() - 1].set(3);
    fixed[1023].set(4);
    t.sync();
    out[0].set(sized[sized.len() - 1].get() + fixed[1023].get());
}

conformance! {
    fn axis_zero_is_the_slowest<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (blocks, threads, extent) = ([2, 3, 2], [3, 2, 5], [6, 6, 10]);
        let (mut out, mut ranks) = (Buffer::zeros(dev, extent)?, Buffer::zeros(dev, extent)?);
        Queue::blocking(dev)?.launch(WorkDiv::new(blocks, threads), describe::bind(&mut out, &mut ranks))?;
        for (position, (found, ranks)) in out.to_vec()?.into_iter().zip(ranks.to_vec()?).enumerate() {
            let Idx(index) = Idx::unflatten(position, extent);
            let (thread, block) = ([0, 1, 2].map(|axis| index[axis] % threads[axis]), [0, 1, 2].map(|axis| index[axis] / threads[axis]));
            assert_eq!(found, [thread, block, threads, blocks]);
            assert_eq!(ranks, [Idx(thread).flatten(threads), Idx(block).flatten(blocks), 30]);
        }
        Ok(())
    }

    fn every_index_is_visited_once_under_any_division<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut line, mut grid, mut cube) = (Buffer::zeros(dev, 2500)?, Buffer::zeros(dev, [23, 41])?, Buffer::zeros(dev, [3, 9, 5])?);
        for work in [WorkDiv::new([2], [1024]), WorkDiv::blocks([3]), WorkDiv::cover([2500])] {
            queue.launch(work, visit_by_grid::<1>::bind(&mut line))?;
        }
        for work in [WorkDiv::new([2, 3], [4, 3]), WorkDiv::blocks([9, 1])] {
            queue.launch(work, visit_by_tiles::bind(&mut grid))?;
        }
        queue.launch(WorkDiv::cover([23, 41]), visit_own::bind(&mut grid))?;
        for work in [WorkDiv::new([2, 1, 4], [2, 2, 2]), WorkDiv::blocks([1, 2, 1]), WorkDiv::cover([3, 9, 5])] {
            queue.launch(work, visit_by_grid::<3>::bind(&mut cube))?;
        }
        assert_eq!((line.to_vec()?, grid.to_vec()?, cube.to_vec()?), (vec![3; 2500], vec![3; 23 * 41], vec![3; 135]));
        Ok(())
    }

    fn a_launch_of_nothing_runs_nothing<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut grid) = (Queue::blocking(dev)?, Buffer::zeros(dev, [2, 2])?);
        for work in [WorkDiv::cover([0, 5]), WorkDiv::blocks([3, 0]), WorkDiv::new([0, 0], [1, 1])] {
            queue.launch(work, visit_own::bind(&mut grid))?;
        }
        queue.launch(WorkDiv::blocks([1, 1, 2]), visit_by_grid::<3>::bind(&mut Buffer::zeros(dev, [3, 0, 2])?))?;
        assert_eq!(grid.to_vec()?, [0; 4]);
        Ok(())
    }

    fn the_kernels_own_limits_count<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, x) = (Queue::blocking(dev)?, Buffer::from_slice(dev, &[1.0; 200])?);
        let row = (0..20).fold(0.0, |sum, _| sum * 0.5 + 1.0);
        let most = hungry::bind(&x, &mut Buffer::zeros(dev, 1)?).max_block_threads(dev)?;
        assert!((1..=dev.max_block_threads()).contains(&most));
        for work in [WorkDiv::cover([300]), WorkDiv::blocks([300]), WorkDiv::new([300_usize.div_ceil(most)], [most])] {
            let mut out = Buffer::zeros(dev, 300)?;
            queue.launch(work, hungry::bind(&x, &mut out))?;
            assert_eq!(out.to_vec()?, Vec::from_iter((0..300).map(|me| 10.0 * row * f64::from(me))), "{work:?}");
        }
        Ok(())
    }

    fn what_is_kept_across_barriers_counts<A: Acc>(dev: &Device<A>) -> Result<()> {
        let x = Buffer::from_slice(dev, &[1.0; 32])?;
        let most = restless::bind(&x, &mut Buffer::zeros(dev, 1)?).max_block_threads(dev)?;
        let mut out = Buffer::zeros(dev, most)?;
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [most]), restless::bind(&x, &mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..most).map(|me| [512.0 * me as f64; 32])));
        Ok(())
    }

    fn a_block_beyond_the_limits_is_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, invalid, mut out) = (Queue::blocking(dev)?, ErrorKind::InvalidArgument, Buffer::zeros(dev, 1)?);
        let (threads, bytes) = (dev.max_block_threads(), dev.shared_memory_bytes());
        refused(queue.launch(WorkDiv::new([1], [threads + 1]), two_tiles::bind(1, &mut out)), invalid, &[&(threads + 1).to_string(), &threads.to_string()]);
        refused(queue.launch(WorkDiv::new([1], [0]), two_tiles::bind(1, &mut out)), invalid, &["[0]", "at least one"]);
        refused(queue.launch(WorkDiv::new([usize::MAX], [2]), two_tiles::bind(1, &mut out)), invalid, &["overflows"]);
        for sized in [bytes - 1000, usize::MAX] {
            refused(queue.launch(WorkDiv::blocks([1]), two_tiles::bind(sized, &mut out)), invalid, &["shared memory", "1024 fixed"]);
        }

        // Nearly all of it is there to use.
        assert_eq!(two_tiles::bind(bytes - 2048, &mut out).shared_memory_bytes(dev)?, bytes - 1024);
        queue.launch(WorkDiv::cover([1]), two_tiles::bind(bytes - 2048, &mut out))?;
        assert_eq!(out.to_vec()?, [7]);
        Ok(())
    }
}
