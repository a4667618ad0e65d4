//! Philox and its distributions.

use guanaco::{prelude::*, random::Philox};

#[kernel]
fn block(out: &mut [u32; 4], input: &([u32; 4], [u32; 2])) {
    *out = Philox::block(input.0, input.1);
}

#[device]
fn draws(stream: usize) -> (f64, f32, u32, u64) {
    let mut random = Philox::new(0, stream as u64);
    (random.uniform(), random.uniform(), random.below(3_000_000_000), random.next_u64())
}

#[kernel]
fn draw(Idx([i]): Idx<1>, out: &mut (f64, f32, u32, u64)) {
    *out = draws(i);
}

#[kernel]
fn draw_by_blocks(t: Thread<1>, out: Cells<(f64, f32, u32, u64)>) {
    for [i] in t.grid_elements(out.extent()) {
        out[i].set(draws(i));
    }
}

#[kernel]
fn resume(random: &mut Philox, out: &mut u32) {
    *out = random.next_u32();
}

/// Counts the draws outside `[0, 1)` in the upper half, and those that fit an `f32` in the lower.
#[kernel]
fn coarse_draws(Idx([i]): Idx<1>) -> u64 {
    let x: f64 = Philox::new(0, i as u64).uniform();
    u64::from(!(0.0..1.0).contains(&x)) << 32 | u64::from(f64::from(x as f32) == x)
}

#[kernel]
fn normal_moment<T: Real>(Idx([i]): Idx<1>, order: i32) -> T {
    Philox::new(0, i as u64).normal::<T>().powi(order)
}

fn normal_moments<T: Real, A: Acc>(dev: &Device<A>) -> Result<()> {
    for (order, expected, tolerance) in [(1, 0.0, 0.03), (2, 1.0, 0.04), (4, 3.0, 0.25)] {
        let moment = f64::of(
            Queue::blocking(dev)?.reduce(op::Sum, normal_moment::<T>::bind(order).over(20_000))?,
        ) / 20_000.0;
        assert!((moment - expected).abs() < tolerance, "moment {order} is {moment}");
    }
    Ok(())
}

conformance! {
    /// The known answers that Random123 publishes for Philox 4x32-10.
    fn philox_gives_the_published_vectors<A: Acc>(dev: &Device<A>) -> Result<()> {
        let pi = ([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]);
        let (inputs, mut out) = (Buffer::from_slice(dev, &[([0; 4], [0; 2]), ([u32::MAX; 4], [u32::MAX; 2]), pi])?, Buffer::zeros(dev, 3)?);
        Queue::blocking(dev)?.for_each(block::bind(&mut out, &inputs))?;
        assert_eq!(out.to_vec()?, [
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8],
            [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
        ]);
        Ok(())
    }

    fn a_stream_has_the_same_bits_under_any_division<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (queue, expected) = (Queue::blocking(dev)?, Vec::from_iter((0..1000).map(draws)));
        let (mut by_element, mut by_blocks) = (Buffer::zeros(dev, 1000)?, Buffer::zeros(dev, 1000)?);
        queue.for_each(draw::bind(&mut by_element))?;
        queue.launch(WorkDiv::new([3], [17]), draw_by_blocks::bind(&mut by_blocks))?;
        assert_eq!((by_element.to_vec()?, by_blocks.to_vec()?), (expected.clone(), expected));
        Ok(())
    }

    fn a_generator_in_a_buffer_goes_on_where_it_stopped<A: Acc>(dev: &Device<A>) -> Result<()> {
        let (mut state, mut out) = (Buffer::from_slice(dev, &[Philox::at_block(7, 9, u32::MAX.into())])?, Buffer::zeros(dev, 8)?);
        for step in 0..8 {
            Queue::blocking(dev)?.for_each(resume::bind(&mut state, &mut out.slice_mut(step..=step)?))?;
        }
        assert_eq!(out.to_vec()?, [Philox::block([u32::MAX, 0, 9, 0], [7, 0]), Philox::block([0, 1, 9, 0], [7, 0])].concat());
        Ok(())
    }

    fn uniform_doubles_use_all_their_digits<A: Acc>(dev: &Device<A>) -> Result<()> {
        assert!(Queue::blocking(dev)?.reduce(op::Sum, coarse_draws::bind().over(1 << 16))? < 10);
        Ok(())
    }

    fn normal_numbers_have_the_right_moments<A: Acc>(dev: &Device<A>) -> Result<()> {
        normal_moments::<f32, A>(dev)?;
        normal_moments::<f64, A>(dev)
    }
}
