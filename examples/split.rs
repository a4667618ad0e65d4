//! One job on the CPU's cores and a GPU at once, shared out by their measured speeds.
//! It marks the primes below 300,000, of which there are 25,997.

use guanaco::prelude::*;
use std::time::Instant;

const LIMIT: usize = 300_000;
const PRIMES: usize = 25_997;

#[kernel]
fn mark(Idx([i]): Idx<1>, is_prime: &mut u8, first: usize) {
    let n = (first + i) as u32;
    *is_prime = u8::from(n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor)));
}

/// How many numbers the device tests per second, on a sample from the middle of the range.
fn speed<A: Acc>(queue: &Queue<A>) -> Result<f64> {
    let mut sample = Buffer::zeros(&queue.device(), LIMIT / 16)?;
    let mut seconds = || {
        let start = Instant::now();
        queue.for_each(mark::bind(&mut sample, LIMIT / 2))?;
        queue.wait().map(|()| start.elapsed().as_secs_f64())
    };
    seconds()?; // The first launch compiles the kernel.
    Ok((LIMIT / 16) as f64 / seconds()?)
}

fn share_with<A: Acc>(other: &Device<A>) -> Result<()> {
    let cpu = Platform::<CpuRayon>::new()?.device(0)?;
    let (cpu_queue, other_queue) = (Queue::non_blocking(&cpu)?, Queue::non_blocking(other)?);
    let (cpu_speed, other_speed) = (speed(&cpu_queue)?, speed(&other_queue)?);
    let cut = (LIMIT as f64 * cpu_speed / (cpu_speed + other_speed)) as usize;

    // Neither launch waits, so the devices work side by side.
    let (mut marks, mut rest) = (Buffer::zeros(&cpu, LIMIT)?, Buffer::zeros(other, LIMIT - cut)?);
    other_queue.for_each(mark::bind(&mut rest, cut))?;
    cpu_queue.for_each(mark::bind(&mut marks.slice_mut(..cut)?, 0))?;
    // The copy follows both kernels, since it uses their buffers.
    other_queue.copy(&mut marks.slice_mut(cut..)?, &rest)?;

    assert_eq!(marks.map()?.iter().filter(|mark| **mark == 1).count(), PRIMES);
    println!("cpu-rayon took {cut} numbers, and {} took {}", A::NAME, rest.len());
    Ok(())
}

fn main() -> Result<()> {
    if let Ok(cuda) = Platform::<Cuda>::new() {
        share_with(&cuda.device(0)?)
    } else if let Ok(gpus) = Platform::<SyclGpu>::new() {
        share_with(&gpus.device(0)?)
    } else {
        println!("there is no GPU, so one more thread of the CPU stands in");
        share_with(&Platform::<CpuSerial>::new()?.device(0)?)
    }
}

#[test]
fn runs() -> Result<()> {
    main()
}
