//! Reads of shared memory that the block has not written.

use crate::{reports, setting};
use guanaco::prelude::*;

#[test]
fn the_tail_of_a_tile_is_unwritten_in_the_last_block() -> Result<()> {
    #[kernel]
    fn pairs(t: Thread, out: Cells<u32>, len: usize) {
        let tile: Shared<u32, 2> = t.shared([2, 4]); // tile
        let ([me], [i]) = (t.thread_idx(), t.global_idx());
        if i < len {
            tile[[me / 4, me % 4]].set(1);
        }
        t.sync();
        out[i].set(tile[[1 - me / 4, me % 4]].get()); // read
    }
    let (queue, mut out) = setting(16)?;
    queue.launch(WorkDiv::new([2], [8]), pairs::bind(&mut out, 16))?;
    // The first block wrote that element, which must not count.
    reports(
        queue.launch(WorkDiv::new([2], [8]), pairs::bind(&mut out, 14)),
        &[
            "at @read",
            "element [1, 2] of the shared array from @tile",
            "is unwritten, and thread [2] of block [1] reads it",
        ],
    );
    Ok(())
}

#[test]
fn an_atomic_reads_too() -> Result<()> {
    #[kernel]
    fn count(t: Thread, bins: Shared<u32>, clears: bool) {
        if clears && t.thread_rank() < bins.len() {
            bins[t.thread_rank()].swap(0);
        }
        t.sync();
        bins[t.thread_rank() % bins.len()].fetch_add(1); // count
    }
    let (queue, _) = setting(0)?;
    queue.launch(WorkDiv::new([2], [8]), count::bind(3, true))?;
    reports(
        queue.launch(WorkDiv::new([2], [8]), count::bind(3, false)),
        &["at @count", "element [0] of argument 1 is unwritten", "changes it atomically"],
    );
    Ok(())
}

#[test]
fn it_is_reported_in_place_of_the_fault_that_it_causes() -> Result<()> {
    #[kernel]
    fn divide(t: Thread, out: Cells<u32>) {
        let divisor: Shared<u32> = t.shared([1]);
        out[0].set(7 / divisor[0].get());
    }
    let (queue, mut out) = setting(1)?;
    reports(queue.launch(WorkDiv::new([1], [1]), divide::bind(&mut out)), &["is unwritten"]);
    Ok(())
}
