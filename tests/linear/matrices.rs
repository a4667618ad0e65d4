//! Random matrices on the host, and their products in twice the precision of `f64`.

use fastrand::Rng;
use guanaco::{Complex, bf16, f16, linear::Scalar};
use std::fmt::Debug;

pub type Exact = Complex<f64>;

pub trait Sample: Scalar + Debug {
    /// The relative error of one rounding.
    const ROUNDING: f64;
    fn of(value: Exact) -> Self;
    fn exact(self) -> Exact;

    fn random(rng: &mut Rng) -> Self {
        let mut part = || (2.0 * rng.f64() - 1.0) * if Self::ROUNDING == 0.0 { 128.0 } else { 1.0 };
        Self::of(Exact::new(part(), part()))
    }
}

macro_rules! samples {
    ($($ty:ty: $rounding:expr, $of:expr, $exact:expr;)*) => { $(
        impl Sample for $ty {
            const ROUNDING: f64 = $rounding;

            fn of(value: Exact) -> Self {
                let of: fn(Exact) -> Self = $of;
                of(value)
            }

            fn exact(self) -> Exact {
                let exact: fn(Self) -> Exact = $exact;
                exact(self)
            }
        }
    )* };
}

samples! {
    f16: 4.9e-4, |z| f16::from_f64(z.re), |x| x.to_f64().into();
    bf16: 4e-3, |z| bf16::from_f64(z.re), |x| x.to_f64().into();
    f32: 6e-8, |z| z.re as f32, |x| f64::from(x).into();
    f64: 1.2e-16, |z| z.re, |x| x.into();
    i8: 0.0, |z| z.re as i8, |x| f64::from(x).into();
    i32: 0.0, |z| z.re as i32, |x| f64::from(x).into();
    Complex<f32>: 1.2e-7, |z| Complex::new(z.re as f32, z.im as f32), |z| Exact::new(z.re.into(), z.im.into());
    Complex<f64>: 2.4e-16, |z| z, |z| z;
}

pub fn random<T: Sample>(seed: u64, len: usize) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..len).map(|_| T::random(&mut rng)).collect()
}

/// A sum that keeps the errors of its products and additions.
#[derive(Default)]
struct Compensated {
    sum: f64,
    error: f64,
}

impl Compensated {
    fn add_product(&mut self, a: f64, b: f64) {
        let (product, before) = (a * b, self.sum);
        self.sum += product;
        let taken = self.sum - before;
        self.error += a.mul_add(b, -product) + (before - (self.sum - taken)) + (product - taken);
    }
}

/// The sum of the products, and that of their magnitudes.
pub fn dot(pairs: impl Iterator<Item = [Exact; 2]>) -> (Exact, f64) {
    let (mut re, mut im, mut size) = (Compensated::default(), Compensated::default(), 0.0);
    for [a, b] in pairs {
        re.add_product(a.re, b.re);
        if a.im != 0.0 || b.im != 0.0 {
            re.add_product(-a.im, b.im);
            im.add_product(a.re, b.im);
            im.add_product(a.im, b.re);
        }
        size += a.l1_norm() * b.l1_norm();
    }
    (Exact::new(re.sum + re.error, im.sum + im.error), size)
}

/// How far a sum of `depth` products of random signs may be off, as a share of their magnitudes.
pub fn tolerance<T: Sample<Sum: Sample>>(depth: usize, is_tf32: bool) -> f64 {
    (2.0 + (depth as f64).sqrt()) * T::Sum::ROUNDING + if is_tf32 { 2e-3 } else { 0.0 }
}
