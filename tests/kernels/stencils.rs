//! Kernels that read around their index, against the same function on the host. Random extents,
//! offsets and reaches take them through each optimised form, in bounds and out.

use crate::support::refused;
use guanaco::{prelude::*, random::Philox};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[kernel]
fn shifted(Idx([y, x]): Idx<2>, out: &mut f32, u: View<f32, 2>, [down, right]: [usize; 2]) {
    *out = u[[y + down, x]] - 0.5 * u[[y, x + right]] + u[[y + 1, x + 1]];
}

#[kernel]
fn with_edges(Idx([y, x]): Idx<2>, out: &mut f32, u: View<f32, 2>, [rows, columns]: [usize; 2]) {
    let [h, w] = u.extent();
    *out = match y < rows || x < columns || y == h - 1 || x + 1 >= w {
        true => u[[y, x]],
        false => {
            u[[y.wrapping_sub(1), x]] + u[[y + 1, x]] + u[[y, x.wrapping_sub(1)]] * u[[y, x + 1]]
        }
    };
}

#[kernel]
fn window(Idx([y, x]): Idx<2>, out: &mut f32, u: View<f32, 2>, [rows, columns]: [usize; 2]) {
    for down in 0..rows {
        for right in 0..=columns {
            *out += u[[y + down, x + right]];
        }
    }
}

#[kernel]
fn clamped(Idx([y, x]): Idx<2>, out: &mut f32, u: View<f32, 2>, [down, left]: [usize; 2]) {
    let ([h, w], signed) = (u.extent(), x as i32 - left as i32);
    *out = u[[(y + down).min(h - 1), signed.max(0) as usize]]
        + u[[(y * 3 + down) % h, (x * left / 2) % w]];
}

/// Its indices wrap in 64 bits, and would wrap elsewhere in 32.
#[kernel]
fn wrapping(Idx([y, x]): Idx<2>, out: &mut f32, u: View<f32, 2>, [shift, back]: [usize; 2]) {
    let far = (y << (31 + shift)).wrapping_sub(back) >> (31 + shift);
    *out = u[[far, x]] + (x.wrapping_sub(back) / 3) as f32;
}

#[kernel]
fn seven_points(Idx([z, y, x]): Idx<3>, out: &mut f64, u: View<f64, 3>) -> f64 {
    let (z, y, x) = (z + 1, y + 1, x + 1);
    *out = u[[z - 1, y, x]]
        + u[[z + 1, y, x]]
        + u[[z, y - 1, x]]
        + u[[z, y + 1, x]]
        + u[[z, y, x - 1]]
        + u[[z, y, x + 1]]
        - 6.0 * u[[z, y, x]];
    *out
}

macro_rules! agrees_with_the_host {
    ($dev:expr, $kernel:ident) => {{
        let (queue, mut random, mut outcomes) =
            (Queue::non_blocking($dev)?, Philox::new(5, 0), [0; 2]);
        // Launches are proved from 2^14 indices, and take several rows a thread once they fill a GPU.
        let tall = if A::NAME.starts_with("cpu") { 64 } else { 64.max(32 * $dev.compute_units()) };
        let whole = Vec::from_iter((0..(tall + 24) * 320).map(|_| random.uniform::<f32>()));
        let on_device = Buffer::from_shape($dev, [tall + 24, 320], &whole)?;
        for case in 0..12 {
            let mut below = |bound: u32| random.below(bound) as usize;
            let [height, width] = [[1, 1], [64, 260], [tall, 260]][case % 3];
            let ([h, w], [top, left]) = ([height + below(16), width + below(50)], [below(4), below(4)]);
            let (slack, reach) = ([below(4), below(4)], [below(3), below(3)]);
            let u = on_device.slice([top..top + h + slack[0], left..left + w + slack[1]])?;
            let (values, mut expected) = (u.to_vec()?, vec![1.0; h * w]);
            let on_host = catch_unwind(AssertUnwindSafe(|| {
                for (position, out) in expected.iter_mut().enumerate() {
                    $kernel(
                        Idx::unflatten(position, [h, w]),
                        out,
                        View::new(&values, u.extent()),
                        reach,
                    );
                }
            }));
            let mut padded = Buffer::from_shape($dev, [h, w + left], &vec![1.0; h * (w + left)])?;
            let mut out = padded.slice_mut((.., left..))?;
            let outcome =
                queue.for_each($kernel::bind(&mut out, &u, reach)).and_then(|()| queue.wait());
            outcomes[usize::from(on_host.is_err())] += 1;
            match on_host {
                Ok(()) => assert_eq!(
                    outcome.and_then(|()| out.to_vec())?,
                    expected,
                    "{:?} {slack:?} {reach:?}",
                    [h, w]
                ),
                Err(_) => _ = refused(outcome, ErrorKind::KernelFault, &["out of bounds"]),
            }
        }
        outcomes
    }};
}

conformance! {
    fn a_stencil_is_right_in_bounds_and_faults_out_of_them<A: Acc>(dev: &Device<A>) -> Result<()> {
        let outcomes = [agrees_with_the_host!(dev, shifted), agrees_with_the_host!(dev, with_edges), agrees_with_the_host!(dev, window)];
        assert!(outcomes.as_flattened().iter().all(|&count| count > 0), "the seed misses a case: {outcomes:?}");
        Ok(())
    }

    fn clamped_and_wrapping_indices_keep_their_meaning<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert_eq!(agrees_with_the_host!(dev, clamped), [12, 0]);
        assert!(agrees_with_the_host!(dev, wrapping).iter().all(|&count| count > 0));
        Ok(())
    }

    fn a_stencil_of_rank_three_can_also_reduce<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, extent, inner) = (Queue::non_blocking(dev)?, [13, 35, 70], [11, 33, 68]);
        let values = Vec::from_iter((0..13 * 35 * 70).map(|i| f64::from(i * i % 101)));
        let mut expected = vec![0.0; 11 * 33 * 68];
        let on_host = |(position, out)| seven_points(Idx::unflatten(position, inner), out, View::new(&values, extent));
        let total: f64 = expected.iter_mut().enumerate().map(on_host).sum();
        let (u, mut out) = (Buffer::from_shape(dev, extent, &values)?, Buffer::zeros(dev, inner)?);
        queue.for_each(seven_points::bind(&mut out, &u))?;
        assert_eq!(out.to_vec()?, expected);
        assert_eq!(queue.reduce(op::Sum, seven_points::bind(&mut out, &u))?, total);
        Ok(())
    }
}
