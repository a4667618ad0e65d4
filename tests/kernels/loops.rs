//! Loops whose checks the compiler moves, or that a driver gets wrong, still do what Rust's do.

use crate::faults::faults;
use guanaco::prelude::*;

#[kernel]
fn tally(_: Idx<1>, out: Cells<u32>, rounds: usize, n: usize) {
    for r in 0..rounds {
        let mut a = [0_u32; 4];
        for k in 0..n {
            a[(k + r) % 4] += k as u32 + 1;
        }
        out[r].set(a[0]);
    }
}

#[kernel]
fn dot_between(out: &mut u32, ends: &[usize], a: &[u32], b: &[u32]) {
    *out = 0;
    for k in ends[0]..ends[1] {
        *out += a[k] * b[k + 2];
    }
}

#[kernel]
fn gather_all(out: &mut u32, at: &[usize], from: &[u32]) {
    *out = at.iter().map(|&at| from[at]).sum();
}

conformance! {
    fn a_loop_keeps_every_update_of_an_array_at_a_computed_index<A: Acc>(dev: &Device<A>) -> Result<()> {
        let mut out = Buffer::zeros(dev, 4)?;
        Queue::blocking(dev)?.for_each(tally::bind(&mut out, 4, 9).over(1))?;
        assert_eq!(out.to_vec()?, [15, 12, 10, 8]);
        Ok(())
    }

    fn a_loop_whose_hoisted_check_fails_reports_its_first_bad_index<A: Acc>(dev: &Device<A>) -> Result<()> {
        let ones = Buffer::from_slice(dev, &[1; 20])?;
        let run = |queue: &Queue<A, NonBlocking>, ends: [usize; 2], [a, b]: [usize; 2]| {
            let (mut out, ends) = (Buffer::zeros(dev, 1)?, Buffer::from_slice(dev, &ends)?);
            queue.for_each(dot_between::bind(&mut out, &ends, &*ones.slice(..a)?, &*ones.slice(..b)?))?;
            Ok(out)
        };
        // The check that fails in the earlier round counts, whichever comes first in a round.
        for (ends, lens, why) in [
            ([3, 100], [10, 20], "the len is 10 but the index is 10"),
            ([3, 100], [10, 9], "the len is 9 but the index is 9"),
            ([3, 11], [10, 20], "the len is 10 but the index is 10"),
            ([15, 17], [10, 20], "the len is 10 but the index is 15"),
        ] {
            faults(dev, &[why], |queue| run(queue, ends, lens).map(drop))?;
        }
        // A loop that ends just in time, and one without a round.
        let queue = Queue::non_blocking(dev)?;
        assert_eq!(run(&queue, [3, 10], [10, 12])?.to_vec()?, [7]);
        assert_eq!(run(&queue, [50, 50], [10, 12])?.to_vec()?, [0]);
        Ok(())
    }

    fn a_gather_reports_the_first_of_its_bad_indices<A: Acc>(dev: &Device<A>) -> Result<()> {
        let from = Buffer::from_slice(dev, &[1, 10, 100])?;
        let run = |queue: &Queue<A, NonBlocking>, at: &[usize]| {
            let (mut out, at) = (Buffer::zeros(dev, 1)?, Buffer::from_slice(dev, at)?);
            queue.for_each(gather_all::bind(&mut out, &at, &from))?;
            Ok(out)
        };
        for at in [[0, 1, 77, 2, 0, 1], [0, 1, 77, 88, 99, 1], [0, 1, 2, 0, 1, 77]] {
            faults(dev, &["the len is 3 but the index is 77"], |queue| run(queue, &at).map(drop))?;
        }
        assert_eq!(run(&Queue::non_blocking(dev)?, &[0, 1, 2, 2, 1, 2])?.to_vec()?, [321]);
        Ok(())
    }
}
