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

/// Whether a sum of multiples of floats is at least zero, by long addition of its bits.
fn is_not_negative(terms: [(i128, f64); 3]) -> bool {
    let mut digits = [0_i128; 2200 / 32];
    for (weight, value) in terms {
        let (mantissa, exponent, sign) = num_traits::Float::integer_decode(value);
        let place = (exponent + 1075) as usize;
        digits[place / 32] += (weight * i128::from(sign) * i128::from(mantissa)) << (place % 32);
    }
    digits.iter().fold(0, |carry, digit| (carry + digit) >> 32) >= 0
}

/// Counts the floats around some edges and around zero. `step` goes to a neighbouring float.
fn floats_agree<T: Real, A: Acc>(
    dev: &Device<A>,
    bins: usize,
    [low, high]: [T; 2],
    step: fn(T, i64) -> T,
) -> Result<()> {
    let (n, start, end) = (bins as i128, f64::of(low), f64::of(high));
    let edges = (0..=bins).step_by(bins.div_ceil(40)).chain([1, bins / 3, bins / 2, bins - 1]);
    let parts = edges.map(|edge| edge as f64 / bins as f64);
    let centres = parts.map(|part| T::of(start * (1.0 - part) + end * part));
    let around = |centre| (-2..=2).map(move |by| step(centre, by));
    let host = Vec::from_iter(centres.chain([T::zero(), -T::zero(), low, high]).flat_map(around));
    // Enough to fill a batch in each thread of a GPU's block.
    let copies = if bins == 10 && !A::NAME.starts_with("cpu") { 30 } else { 1 };
    let (mut expected, inner) = (vec![0_u32; bins], Vec::from_iter(1..bins as u32));
    for &x in host.iter().filter(|x| (low..=high).contains(x)) {
        let terms = |edge: i128| [(n, f64::of(x)), (edge - n, start), (-edge, end)];
        expected[inner.partition_point(|&edge| is_not_negative(terms(edge.into())))] += copies;
    }
    let (samples, mut counts) = (
        Buffer::from_slice(dev, &host.repeat(copies as usize))?,
        Buffer::<u32, A>::zeros(dev, bins)?,
    );
    Queue::non_blocking(dev)?.histogram(&mut counts, &samples, low..=high)?;
    assert!(counts.to_vec()? == expected, "{bins} bins over {low:e}..={high:e}");
    Ok(())
}

/// Round and other ends, ends of very different sizes, the widest range and the narrowest.
fn ranges<T: Real>(step: fn(T, i64) -> T) -> Vec<[T; 2]> {
    let (most, least) = (T::max_value(), T::min_positive_value());
    let plain = [
        [0.0, 1.0],
        [-3.0, 7.0],
        [0.0, 5001.0],
        [0.1, 0.7],
        [-0.3, 0.6],
        [-1e9, 1e-3],
        [1e-12, 3.0],
    ];
    let mut all = Vec::from(plain.map(|ends| ends.map(T::of)));
    all.extend([
        [-most, most],
        [least, most],
        [-most, -least],
        [-least, T::one()],
        [T::one(), step(T::one(), 3)],
    ]);
    all
}

fn step_f32(x: f32, by: i64) -> f32 {
    f32::from_bits(x.to_bits().wrapping_add(by as u32))
}

fn step_f64(x: f64, by: i64) -> f64 {
    f64::from_bits(x.to_bits().wrapping_add(by as u64))
}

conformance! {
    fn floats_are_exact_at_the_edges<A: Acc>(dev: &Device<A>) -> Result<()> {
        for bins in [1, 6, 10, 5001] {
            for ends in ranges(step_f32) {
                floats_agree(dev, bins, ends, step_f32)?;
            }
            for ends in ranges(step_f64).into_iter().filter(|_| dev.has(Aspect::Fp64)) {
                floats_agree(dev, bins, ends, step_f64)?;
            }
            floats_agree(dev, bins, [-step_f32(0.0, 7), step_f32(0.0, 1000)], step_f32)?;
        }
        floats_agree(dev, 1 << 19, [-3.0, 7.0], step_f32)?;
        // So many that `f32` cannot tell which edge is the nearest.
        floats_agree(dev, 3_000_001, [-0.3, 0.6], step_f32)
    }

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
