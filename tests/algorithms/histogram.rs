use crate::{support::refused, *};
use std::ops::RangeInclusive;

fn integers_agree<T: Integer, A: Acc>(
    dev: &Device<A>,
    host: &[T],
    bins: usize,
    range: RangeInclusive<T>,
) -> Result<()> {
    let distance = |x: &T| x.to_i128().unwrap() - range.start().to_i128().unwrap();
    let mut expected = vec![0_u32; bins];
    for x in host.iter().skip(1).filter(|x| range.contains(x)) {
        expected[(distance(x) * bins as i128 / (distance(range.end()) + 1)) as usize] += 1;
    }
    // The samples are not aligned, and the counts do not start as zeros.
    let (samples, mut counts) =
        (Buffer::from_slice(dev, host)?, Buffer::from_slice(dev, &vec![9; bins])?);
    Queue::non_blocking(dev)?.histogram(&mut counts, &samples.slice(1..)?, range)?;
    same(&counts.to_vec()?, &expected);
    Ok(())
}

conformance! {
    fn any_number_of_samples_is_counted<A: Acc>(dev: &Device<A>) -> Result<()> {
        for len in lengths::<A>() {
            integers_agree(dev, &random(len + 1, |rng| rng.i8(..)), 10, -100..=127)?;
            integers_agree(dev, &random(len + 1, |rng| rng.i32(-600..600)), 7, -500..=499)?;
        }
        integers_agree(dev, &random(3000, |rng| rng.i32(..)), 1 << 17, i32::MIN..=i32::MAX)
    }

    fn wide_integers_are_exact_at_the_edges<A: Acc>(dev: &Device<A>) -> Result<()> {
        for (bins, end) in [(7, u64::MAX), (1000, u64::MAX - 58), (3, 1 << 53), (50, 6)] {
            let edge = |bin| (bin * (u128::from(end) + 1) / bins) as u64;
            let near = |bin| [-1, 0, 1].map(|step| edge(bin).wrapping_add_signed(step));
            integers_agree(dev, &Vec::from_iter((0..=bins).flat_map(near)), bins as usize, 0..=end)?;
        }
        Ok(())
    }

    fn floats_of_a_box_are_counted<A: Acc>(dev: &Device<A>) -> Result<()> {
        let rows = [[-1.0, -0.0, 0.0, 0.49, 0.0], [0.5, 1.0, f32::NAN, f32::INFINITY, 0.0]];
        let (queue, grid) = (Queue::non_blocking(dev)?, Buffer::from_shape(dev, [2, 5], rows.as_flattened())?);
        let (samples, mut counts) = (grid.slice([0..2, 0..4])?, Buffer::<u32, A>::zeros(dev, 4)?);
        queue.histogram(&mut counts, &samples, -1.0..1.0)?;
        assert_eq!(counts.to_vec()?, [1, 0, 3, 1]);
        queue.histogram(&mut counts, &samples, -1.0..=1.0)?;
        assert_eq!(counts.to_vec()?, [1, 0, 3, 2]);
        Ok(())
    }

    fn bad_bins_are_refused<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut counts) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, &[5_u32; 2])?);
        let (x, invalid) = (Buffer::from_slice(dev, &[0.5_f32])?, ErrorKind::InvalidArgument);
        refused(queue.histogram(&mut counts, &x, 1.0..0.0), invalid, &["1.0..0.0", "no width"]);
        refused(queue.histogram(&mut counts, &x, 0.0..f32::NAN), invalid, &["not a finite"]);
        refused(queue.histogram(&mut counts, &x, 0.0..), invalid, &["not a finite"]);
        refused(queue.histogram(&mut counts.slice_mut(..0)?, &x, 0.0..1.0), invalid, &["0 bins"]);
        let elsewhere = Buffer::from_slice(&support::private_device(dev)?, &[0.5_f32])?;
        refused(queue.histogram(&mut counts, &elsewhere, 0.0..1.0), invalid, &["another device"]);
        assert_eq!(counts.to_vec()?, [5, 5]);
        Ok(())
    }
}
