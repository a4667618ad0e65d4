//! Fused reductions.

use crate::support::refused;
use guanaco::{prelude::*, random::Philox};

#[kernel]
fn value<T: Number>(x: &T) -> T {
    *x
}

#[kernel]
fn halve(x: &mut f32) -> f32 {
    *x /= 2.0;
    *x
}

#[kernel]
fn normalise(x: &mut f32, total: &[f32]) {
    *x /= total[0];
}

/// The sum, product, least and greatest.
fn all_four<T: Number, A: Acc>(dev: &Device<A>, values: &[T]) -> Result<[T; 4]> {
    let (queue, x) = (Queue::non_blocking(dev)?, Buffer::from_slice(dev, values)?);
    Ok([
        queue.reduce(op::Sum, value::bind(&x))?,
        queue.reduce(op::Product, value::bind(&x))?,
        queue.reduce(op::Min, value::bind(&x))?,
        queue.reduce(op::Max, value::bind(&x))?,
    ])
}

conformance! {
    fn each_operation_starts_from_its_identity<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert_eq!(all_four(dev, &[-3.0_f32, -1.5, -2.0])?, [-6.5, -9.0, -3.0, -1.5]);
        assert_eq!(all_four(dev, &[f32::INFINITY; 10])?, [f32::INFINITY; 4]);
        assert_eq!(all_four::<f32, A>(dev, &[])?, [0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY]);
        assert_eq!(all_four::<i8, A>(dev, &[])?, [0, 1, i8::MAX, i8::MIN]);
        Ok(())
    }

    fn integers_wrap<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert_eq!(all_four(dev, &[100_i8, 100, -3])?, [-59, -48, -3, 100]);
        assert_eq!(all_four(dev, &[u64::MAX, 3])?, [2, u64::MAX - 2, 3, u64::MAX]);
        Ok(())
    }

    fn a_nan_is_never_hidden<A: Acc>(dev: &Device<A>) -> Result<()> {
        for len in [4, 33, 70_001] {
            for at in [0, 1, len / 2, len - 1] {
                let mut values = Vec::from_iter([3.0, 1.0, 7.0].into_iter().cycle().take(len));
                values[at] = f32::NAN;
                assert!(all_four(dev, &values)?.iter().all(|total| total.is_nan()), "NaN at {at} of {len}");
            }
        }
        Ok(())
    }

    fn minus_zero_is_the_lesser<A: Acc>(dev: &Device<A>) -> Result<()> {
        for zeros in [[0.0_f32, -0.0], [-0.0, 0.0]] {
            let [.., least, greatest] = all_four(dev, &zeros)?;
            assert!(least.is_sign_negative() && greatest.is_sign_positive());
        }
        Ok(())
    }

    fn every_element_counts_once<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let x = Buffer::from_slice(dev, &Vec::from_iter(1..=300_000_u64))?;
        for len in [1, 2, 31, 32, 33, 255, 257, 8193, 299_999] {
            assert_eq!(queue.reduce(op::Sum, value::bind(&x.slice(1..=len)?))?, (2..=len as u64 + 1).sum());
        }
        let grid = Buffer::from_shape(dev, [5, 40, 70], &Vec::from_iter(0..14_000_u64))?;
        let inside = grid.slice([1..4, 3..38, 5..66])?;
        assert_eq!(queue.reduce(op::Sum, value::bind(&inside))?, inside.to_vec()?.iter().sum());
        Ok(())
    }

    fn a_second_run_gives_the_same_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, mut random) = (Queue::non_blocking(dev)?, Philox::new(1, 0));
        let values = Vec::from_iter((0..200_003).map(|_| random.uniform::<f32>() - 0.4));
        let (x, exact) = (Buffer::from_slice(dev, &values)?, values.iter().copied().map(f64::from).sum::<f64>());
        let first = queue.reduce(op::Sum, value::bind(&x))?;
        assert!((f64::from(first) / exact - 1.0).abs() < 1e-6, "{first} is not near {exact}");
        for _ in 0..5 {
            assert_eq!(queue.reduce(op::Sum, value::bind(&x))?.to_bits(), first.to_bits());
        }
        Ok(())
    }

    fn a_total_can_stay_on_the_device_for_the_next_kernel<A: Acc>(dev: &Device<A>) -> Result<()> {
        let queue = Queue::non_blocking(dev)?;
        let (mut x, mut totals) = (Buffer::from_slice(dev, &[4.0; 4096])?, Buffer::from_slice(dev, &[7.0; 3])?);
        queue.reduce_into(op::Sum, &mut totals.slice_mut(1..2)?, halve::bind(&mut x))?;
        queue.for_each(normalise::bind(&mut x, &totals.slice(1..2)?))?;
        queue.reduce_into(op::Product, &mut totals.slice_mut(2..)?, value::bind(&x.slice(0..0)?))?;
        assert_eq!(totals.to_vec()?, [7.0, 8192.0, 1.0]);
        assert_eq!(x.to_vec()?, [1.0 / 4096.0; 4096]);
        refused(queue.reduce_into(op::Sum, &mut totals, value::bind(&x)), ErrorKind::InvalidArgument, &["3 elements", "one"]);
        Ok(())
    }
}
