//! Kicked rotors that pull at each other. They are chaotic, so one bit of difference would soon change
//! every digit. Yet after 1,000 steps each device has the same bits, in any build and on any number of
//! threads, with no setting.

use guanaco::{prelude::*, random::Philox};
use std::f32::consts::TAU;

const ROTORS: usize = 9000;
const STEPS: u64 = 1000;
/// What every device gives.
const HASH: u64 = 0x641c_c01a_74cd_a032;

#[derive(Clone, Copy, Element)]
struct Rotor {
    angle: f32,
    speed: f32,
}

#[kernel]
fn start(Idx([i]): Idx, rotor: &mut Rotor) {
    let mut random = Philox::new(0, i as u64);
    *rotor = Rotor { angle: TAU * random.uniform::<f32>(), speed: random.normal() };
}

/// The sum of these is the mean field.
#[kernel]
fn direction(rotor: &Rotor, weight: &mut f32) -> [f32; 2] {
    *weight = (-rotor.speed * rotor.speed).exp() * rotor.speed.abs().ln_1p();
    let (sine, cosine) = rotor.angle.sin_cos();
    [cosine, sine]
}

/// `upstream` is the weight of all rotors up to this one.
#[kernel]
fn kick(Idx([i]): Idx, rotor: &mut Rotor, upstream: &f32, field: &[[f32; 2]], step: u64) {
    let [x, y] = field[0];
    let pull = x.hypot(y).cbrt() * (y.atan2(x) - rotor.angle).sin();
    let noise = 0.01 * Philox::new(step, i as u64).normal::<f32>();
    rotor.speed = 0.9 * rotor.speed + pull + upstream.cos().tanh() + noise;
    rotor.angle = (rotor.angle + rotor.speed).rem_euclid(TAU);
}

fn run<A: Acc>(dev: &Device<A>) -> Result<()> {
    let (queue, mut rotors) = (Queue::non_blocking(dev)?, Buffer::zeros(dev, ROTORS)?);
    let (mut weights, mut field) = (Buffer::zeros(dev, ROTORS)?, Buffer::zeros(dev, 1)?);
    queue.for_each(start::bind(&mut rotors))?;
    for step in 1..=STEPS {
        queue.reduce_into(op::Sum, &mut field, direction::bind(&rotors, &mut weights))?;
        queue.inclusive_scan_in_place(op::Sum, &mut weights)?;
        queue.for_each(kick::bind(&mut rotors, &weights, &field, step))?;
    }

    // This is FNV-1a, a number at a time.
    let numbers = rotors.to_vec()?.into_iter().flat_map(|rotor| [rotor.angle, rotor.speed]);
    let hash = numbers.fold(0xcbf2_9ce4_8422_2325_u64, |hash, number| {
        assert!(number.is_finite());
        (hash ^ u64::from(number.to_bits())).wrapping_mul(0x100_0000_01b3)
    });
    println!("{:<10} ends with {hash:016x}", A::NAME);
    assert_eq!(hash, HASH);
    Ok(())
}

fn main() -> Result<()> {
    for_each_device!(|dev| run(&dev))
}

#[test]
fn runs() -> Result<()> {
    main()
}
