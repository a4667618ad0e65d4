//! However a marked function spells a call of `exp`, the host runs what a device does.

use crate::trace::{Trace, Traced};
use guanaco::{Complex, num_traits::Float, prelude::*, random::Philox};

agree! {
    methods, f32: numbers();
    paths, f32: numbers();
    bounded = generic::<f32>, f32: numbers();
    users_own, f32: numbers();
    constants, u32: [0];
    ties, u32: [3, 7, 11];
    zeros, f32: [0.0, -0.0];
    double_zeros = generic_zeros::<f64>, f64: [0.0, -0.0];
    other_extremes, u32: [0, 5];
}

/// Enough that std's function differs from guanaco's for some.
fn numbers() -> Vec<f32> {
    (1..100).map(|step| step as f32 * 0.0731).collect()
}

#[device]
fn methods(t: &mut Trace, x: f32) {
    let (mut list, z) = ([x, 2.0 * x], Complex::new(x, 0.5));
    t.put([x.exp(), (x * 2.0).exp(), (-x).exp(), list[1].exp(), z.re.exp(), x.ln().exp().sin()]);
    t.put(x.hypot(x.powf(x.atan2(x.log(x.exp())))));
    t.put(x.powf(x.powf(x.hypot(x.hypot(x.atan2(x.atan2(x.hypot(x.sin()))))))));
    t.all(list.iter().filter(|x| x.cos() > 0.0).map(|x| x.exp()));
    for element in &mut list {
        *element = element.exp() + (*element).cos();
    }
    t.put((list, (&x).exp(), x.sin_cos(), x.sqrt()));
    t.put(([(z * z).exp(), (&z).sqrt(), z.powi(3)], z.norm(), Complex::new(2, 1).powi(2)));

    let (exact, mut step) = (x.exp(), 0);
    assert!(x.exp() == exact);
    assert_eq!(x.exp(), exact, "{}", x.ln());
    t.put(matches!(x.exp(), found if found == exact && x.exp() == exact));
    let mut next = || {
        step += 1;
        step - 1
    };
    t.put((list[next()].powf(next() as f32), step));
    t.put(Philox::new(1, x.to_bits().into()).normal::<f32>());
}

type Single = f32;

#[device]
fn paths(t: &mut Trace, x: f32) {
    fn nested(x: f32) -> f32 {
        x.exp()
    }
    let chosen: fn(f32) -> f32 = if x > 3.0 { f32::cosh } else { f32::exp };
    t.put([f32::exp(x), <f32>::exp(x), Float::exp(x), <f32 as Float>::exp(x), f32::sqrt(x)]);
    t.put([Single::exp2(x), chosen(x), nested(x), f32::powf(x, x), Real::erfc(x)]);
    t.put(([x, -x].map(f32::exp), [x, -x].map(Float::tan)));
    t.put([Complex::cis(x), Complex::<f32>::tanh(Complex::new(x, 0.5))]);
}

#[device]
fn generic<T: Real + Traced>(t: &mut Trace, x: T) {
    t.put([x.exp(), T::exp(x), x.ln_gamma(), of_any_float(x), Holder(x).cos()]);
}

#[device]
fn of_any_float<T: Float>(x: T) -> T {
    let (sine, cosine) = (x + x).sin_cos();
    x.exp() + T::ln(x) + sine * cosine.powi(3) + Complex::new(x, x).ln().re + Holder(x).cos()
}

#[device]
struct Holder<T>(T);

#[device]
impl<T: Float> Holder<T> {
    fn cos(&self) -> T {
        self.0.cos()
    }
}

/// It is not `Copy`, and its methods take it in every way.
#[device]
struct Tally(f32);

#[device]
impl Tally {
    fn exp(self) -> f32 {
        self.0 + 1.0
    }

    fn log(&mut self, entry: f32) -> &f32 {
        self.0 += entry;
        &self.0
    }

    const fn norm(&self) -> f32 {
        self.0
    }

    const fn twice(&self) -> f32 {
        2.0 * self.norm()
    }
}

#[device]
trait Odd {
    fn sin(self) -> f32;

    fn tan(&self) -> f32 {
        7.0
    }

    fn twice_tan(&self) -> f32 {
        2.0 * self.tan()
    }
}

#[device]
impl Odd for f32 {
    fn sin(self) -> f32 {
        Self::sin(self) + 100.0
    }
}

#[device]
fn through_bound<T: Odd + Copy>(x: T) -> [f32; 2] {
    [x.sin(), T::sin(x)]
}

#[device]
fn own_methods(x: f32) -> [f32; 12] {
    struct Inner(f32);
    impl Inner {
        fn ln(&self) -> f32 {
            -self.0
        }
    }
    let (mut tallies, borrowed) = ([Tally(x), Tally(0.0)], &x);
    tallies[0].log(2.0);
    let least = tallies.iter().map(Tally::norm).fold(100.0, f32::min);
    let ([moved, _], [first, second]) = (tallies, through_bound(x));
    let (logged, doubled) = (*Tally(x).log(1.0), moved.twice());
    let (sine, tangent) = (x.sin(), borrowed.tan());
    [
        moved.exp(),
        least,
        logged,
        doubled,
        first - sine,
        second - sine,
        tangent,
        x.twice_tan(),
        Odd::sin(x) - sine,
        Inner(x).ln(),
        (x + 0.0).sin() - sine,
        x.tan() - f32::tan(x),
    ]
}

#[device]
fn users_own(t: &mut Trace, x: f32) {
    t.put(own_methods(x));
}

#[test]
fn a_users_method_of_the_same_name_keeps_its_meaning() {
    let expected = [3.0, 0.0, 1.0, 4.0, 100.0, 100.0, 7.0, 14.0, 100.0, 0.0, 0.0, 0.0];
    assert_eq!(own_methods(0.0), expected);
}

#[test]
#[should_panic(expected = "assertion failed: x.exp() < 1.0")]
fn an_assertion_shows_its_condition_as_written() {
    #[device]
    fn check(x: f32) {
        assert!(x.exp() < 1.0);
    }
    check(1.0);
}

/// An optimised build would fold std's `powi` with `pow`.
#[device]
fn constants(t: &mut Trace, _: u32) {
    t.put((0.9_f32.powi(10), 1.05_f64.powi(30), 10_f32.powi(-40), 0.3_f32.exp()));
}

/// std's unstable sort keeps ties in order only in a slice of up to 20.
#[device]
fn ties(t: &mut Trace, stride: u32) {
    let all: [u32; 40] = std::array::from_fn(|at| at as u32 * stride % 41);
    let [mut keyed, mut compared, mut selected] = [all; 3];
    keyed.sort_unstable_by_key(|number| number % 3);
    compared[1..].sort_unstable_by(|a, b| (a % 4).cmp(&(b % 4)));
    let nth = *selected.select_nth_unstable(17).1;
    t.put((keyed, compared, selected, nth));
}

#[device]
fn extremes(x: f32) -> [[f32; 2]; 7] {
    let both = [x, -x];
    [
        [x.min(-x), x.max(-x)],
        [(-x).min(x), (-x).max(x)],
        [x.min(-0.0), x.max(0.0)],
        [0.0_f32.min(-0.0), (-0.0_f32).max(0.0)],
        [both.into_iter().fold(1.0, f32::min), both.into_iter().fold(-1.0, Single::max)],
        [both.first().unwrap().min(both[1]), both.last().unwrap().max(both[0])],
        [f32::NAN.min(-x.abs()), x.abs().max(f32::NAN)],
    ]
}

#[device]
fn zeros(t: &mut Trace, x: f32) {
    t.all(extremes(x).into_iter().map(|pair| pair.map(f32::to_bits)));
}

#[device]
fn generic_zeros<T: Real>(t: &mut Trace, x: T) {
    t.put([x.min(-x), T::min(-x, x), x.max(-x), T::max(-x, x)].map(T::is_sign_negative));
}

#[test]
fn minus_zero_is_less_than_zero() {
    for pair in [0.0, -0.0].into_iter().flat_map(extremes) {
        assert_eq!(pair.map(f32::to_bits), [(-0.0_f32).to_bits(), 0]);
    }
}

#[device]
fn other_extremes(t: &mut Trace, x: u32) {
    let (literal, pair, half) = (3, (x, 1), guanaco::f16::from_f32(x as f32));
    t.put([literal.min(x), *(&x).max(&2), u32::min(x, 2), Ord::max(x, 2), pair.min((1, 2)).0]);
    t.put(x.min(x.max(x.min(x.max(x.min(x.max(x.min(x.max(u64::from(x).min(5 << 32) as u32)))))))));
    t.put([Iterator::min(x..9), (x..9).max(), Some(x).max(None)]);
    t.put([half.min(-half), guanaco::f16::max(half, -half)].map(|own| own.to_bits()));
}

#[kernel]
fn softmax(t: Thread<1>, x: &[f32], out: Cells<f32>) {
    let at = t.thread_rank();
    out[at].set(x[at].exp().ln() - t.block_reduce(x[at].exp(), f32::max).ln());
}

conformance! {
    fn a_block_kernel_has_the_hosts_bits<A: Acc>(dev: &Device<A>) -> Result<()> {
        #[device]
        fn expected(x: f32, greatest: f32) -> f32 {
            x.exp().ln() - greatest.exp().ln()
        }
        let x = &numbers()[..64];
        let (on_device, mut out) = (Buffer::from_slice(dev, x)?, Buffer::zeros(dev, 64)?);
        Queue::blocking(dev)?.launch(WorkDiv::new([1], [64]), softmax::bind(&on_device, &mut out))?;
        assert_eq!(out.to_vec()?, Vec::from_iter(x.iter().map(|&own| expected(own, x[63]))));
        Ok(())
    }
}
