//! The volume of the unit ball in five dimensions, by Monte Carlo integration in three styles.
//!
//! A stream of random numbers depends only on a seed and its own number, so every style on every
//! device counts exactly the same hits.

use guanaco::{prelude::*, random::Philox};
use std::f64::consts::PI;

const SEED: u64 = 2026;
const STREAMS: usize = 4096;
const SAMPLES_PER_STREAM: u32 = 32;

/// How many of some random points in the unit cube lie in the ball.
#[device]
fn hits(random: &mut Philox, samples: u32) -> u32 {
    let mut count = 0;
    for _ in 0..samples {
        let square: f32 = (0..5).map(|_| random.uniform::<f32>()).map(|x| x * x).sum();
        count += u32::from(square < 1.0);
    }
    count
}

/// The first style: a generator is cheap to make, so each index makes its own and stores nothing.
#[kernel]
fn stateless(Idx([stream]): Idx<1>) -> u32 {
    hits(&mut Philox::new(SEED, stream as u64), SAMPLES_PER_STREAM)
}

/// The second style: the generator lives in a buffer, and goes on where the last launch stopped.
#[kernel]
fn resumed(random: &mut Philox, samples: u32) -> u32 {
    hits(random, samples)
}

/// The third style: a grid of any size shares out the streams, and adds the hits atomically.
#[kernel]
fn by_threads(t: Thread<1>, total: Cells<u32>) {
    let mut count = 0;
    for [stream] in t.grid_elements([STREAMS]) {
        count += hits(&mut Philox::new(SEED, stream as u64), SAMPLES_PER_STREAM);
    }
    total[0].fetch_add(count);
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let queue = Queue::non_blocking(dev)?;
    let inside = queue.reduce(op::Sum, stateless::bind().over(STREAMS))?;

    let streams = (0..STREAMS as u64).map(|stream| Philox::new(SEED, stream));
    let mut streams = Buffer::from_vec(dev, streams.collect())?;
    let mut half = || queue.reduce(op::Sum, resumed::bind(&mut streams, SAMPLES_PER_STREAM / 2));
    assert_eq!(half()? + half()?, inside);

    let mut total = Buffer::zeros(dev, 1)?;
    queue.launch(WorkDiv::blocks([dev.compute_units()]), by_threads::bind(&mut total))?;
    assert_eq!(total.to_vec()?, [inside]);

    // The cube holds one of the ball's 32 orthants.
    let samples = STREAMS as f64 * f64::from(SAMPLES_PER_STREAM);
    let share = f64::from(inside) / samples;
    let (volume, error) = (32.0 * share, 32.0 * (share * (1.0 - share) / samples).sqrt());
    println!("{:<10} finds {volume:.4} ± {error:.4}", A::NAME);
    assert!((volume - 8.0 * PI * PI / 15.0).abs() < 4.0 * error);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
