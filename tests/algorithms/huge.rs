//! More elements than 32 bits can count. Only a GPU gets through them in a debug build.

use crate::*;

const LEN: usize = (1 << 32) + 256 * 41;

#[kernel]
fn count_up(Idx([i]): Idx, x: &mut u8) {
    *x = i as u8;
}

#[kernel]
fn wrong_sum(Idx([i]): Idx, sum: &u8) -> usize {
    let i = i % 512;
    usize::from(*sum != (i * (i + 1) / 2) as u8)
}

#[kernel]
fn wrong_selection(Idx([i]): Idx, x: &u8) -> usize {
    usize::from(usize::from(*x) != i % 255 + 1)
}

#[kernel]
fn wrong_order(Idx([i]): Idx, x: &u8) -> usize {
    usize::from(usize::from(*x) != i / (LEN / 256))
}

conformance! {
    fn no_position_is_cut_to_32_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        if !["cuda", "sycl-gpu"].contains(&A::NAME) || dev.memory_bytes() < 4 * LEN || dev.max_allocation_bytes() < 2 * LEN {
            support::note_left_out("algorithms on over 2^32 elements need a GPU with 16 GiB");
            return Ok(());
        }
        let queue = Queue::non_blocking(dev)?;
        let (mut x, mut y) = (Buffer::zeros(dev, LEN)?, Buffer::zeros(dev, LEN)?);
        queue.for_each(count_up::bind(&mut x))?;

        queue.inclusive_scan(op::Sum, &mut y, &x)?;
        assert_eq!(queue.reduce(op::Sum, wrong_sum::bind(&y))?, 0);

        assert_eq!(queue.select(&mut y, &x, &x)?, LEN / 256 * 255);
        assert_eq!(queue.reduce(op::Sum, wrong_selection::bind(&y.slice(..LEN / 256 * 255)?))?, 0);

        let mut counts = Buffer::<u64, A>::zeros(dev, 1)?;
        queue.histogram(&mut counts, &x, ..)?;
        assert_eq!(counts.to_vec()?, [LEN as u64]);
        let mut narrow = Buffer::<u32, A>::zeros(dev, 1)?;
        support::refused(queue.histogram(&mut narrow, &x, ..), ErrorKind::InvalidArgument, &["`u64`"]);

        queue.sort(&mut x)?;
        assert_eq!(queue.reduce(op::Sum, wrong_order::bind(&x))?, 0);
        queue.fill(&mut x.slice_mut(..LEN - 3)?, 0)?;
        assert_eq!(queue.argmax(&x)?, Some(([LEN - 3], 255)));
        Ok(())
    }
}
