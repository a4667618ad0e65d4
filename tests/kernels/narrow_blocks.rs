//! Blocks that are one thread wide, in which PoCL 3 would run a thread twice.

use guanaco::prelude::*;

/// Its launches are large enough to lose their checks, which would bring barriers of their own.
#[kernel]
fn count_rounds(t: Thread<3>, visits: Cells<u32, 3>, rounds: usize) {
    let own = &visits[t.global_idx()];
    own.set(own.get() + 100);
    for _ in 0..rounds {
        t.sync();
        own.set(own.get() + 1);
    }
}

#[kernel]
fn count_visit(Idx([z, ..]): Idx<3>, visits: &mut u32) -> usize {
    *visits += 1;
    z
}

conformance! {
    fn each_thread_of_a_block_runs_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, blocks) = (Queue::non_blocking(dev)?, [9, 20, 23]);
        for threads in [[1, 4, 1], [4, 1, 1], [3, 2, 1]] {
            let extent = [0, 1, 2].map(|axis| blocks[axis] * threads[axis]);
            let mut visits = Buffer::zeros(dev, extent)?;
            queue.launch(WorkDiv::new(blocks, threads), count_rounds::bind(&mut visits, 2))?;
            assert_eq!(visits.to_vec()?.iter().position(|&count| count != 102), None, "{threads:?}");
        }
        Ok(())
    }

    fn each_index_of_a_reduction_runs_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut visits = Buffer::zeros(dev, [33, 2, 1])?;
        assert_eq!(Queue::non_blocking(dev)?.reduce(op::Sum, count_visit::bind(&mut visits))?, 33 * 32);
        assert_eq!(visits.to_vec()?, [1; 66]);
        Ok(())
    }
}
