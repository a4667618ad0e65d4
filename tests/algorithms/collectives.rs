use crate::*;

/// The inclusive scan, the exclusive scan and the total: of the block, then of the warp.
#[kernel]
fn combine_threads(t: Thread<2>, results: Cells<[Affine; 6]>, maps: &[Affine]) {
    let me = t.block_rank() * t.block_len() + t.thread_rank();
    let (own, start) = (maps[me], Compose::identity());
    results[me].set([
        t.block_inclusive_scan(own, Compose::combine),
        t.block_exclusive_scan(own, start, Compose::combine),
        t.block_reduce(own, Compose::combine),
        t.warp_inclusive_scan(own, Compose::combine),
        t.warp_exclusive_scan(own, start, Compose::combine),
        t.warp_reduce(own, Compose::combine),
    ]);
}

/// The three results of each thread, in groups of `len`.
fn of_groups(maps: &[Affine], len: usize) -> impl Iterator<Item = [Affine; 3]> {
    maps.chunks(len).flat_map(|group| {
        let totals = totals(Compose, group);
        (0..group.len()).map(move |i| [totals[i + 1], totals[i], totals[group.len()]])
    })
}

conformance! {
    fn blocks_and_warps_combine_in_order<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        // OpenCL on a CPU is slow to compile each shape of a block.
        let shapes: &[_] = if A::NAME == "sycl-cpu" { &[[3, 25]] } else { &[[1, 1], [1, 5], [3, 25], [32, 32]] };
        let shapes = shapes.iter().filter(|[rows, columns]| rows * columns <= dev.max_block_threads());
        for (&[rows, columns], &lanes) in shapes.flat_map(|shape| dev.warp_sizes().iter().map(move |lanes| (shape, lanes))) {
            let host = random(2 * rows * columns, Affine::random);
            let (maps, mut results) = (Buffer::from_slice(dev, &host)?, Buffer::zeros(dev, host.len())?);
            queue.launch(WorkDiv::new([1, 2], [rows, columns]).with_warp_size(lanes), combine_threads::bind(&mut results, &maps))?;
            let expected = host.chunks(rows * columns).flat_map(|block| {
                let both = of_groups(block, block.len()).zip(of_groups(block, lanes));
                both.map(|([a, b, c], [d, e, f])| [a, b, c, d, e, f])
            });
            same(&results.to_vec()?, &Vec::from_iter(expected));
        }
        Ok(())
    }
}
