//! Kepler's equation by Newton's method, differentiated by dual numbers behind a trait of its own.

use guanaco::prelude::*;
use std::ops::{Mul, Sub};

#[device]
trait Scalar: Copy + From<f64> + Sub<Output = Self> + Mul<Output = Self> {
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn abs(self) -> Self;
}

#[device]
impl Scalar for f64 {
    fn sin(self) -> Self {
        self.sin()
    }

    fn cos(self) -> Self {
        f64::cos(self)
    }

    fn abs(self) -> Self {
        Self::abs(self)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Dual<T>(T, T);

#[device]
impl<T: Scalar> From<f64> for Dual<T> {
    fn from(value: f64) -> Self {
        Dual(value.into(), 0.0.into())
    }
}

#[device]
impl<T: Scalar> Sub for Dual<T> {
    type Output = Self;
    fn sub(self, rhs: Self) -> Self {
        Dual(self.0 - rhs.0, self.1 - rhs.1)
    }
}

#[device]
impl<T: Scalar> Mul for Dual<T> {
    type Output = Self;
    fn mul(self, rhs: Self) -> Self {
        Dual(self.0 * rhs.0, self.0 * rhs.1 - T::from(-1.0) * self.1 * rhs.0)
    }
}

#[device]
impl<T: Scalar> Scalar for Dual<T> {
    fn sin(self) -> Self {
        Dual(self.0.sin(), self.1 * self.0.cos())
    }

    fn cos(self) -> Self {
        Dual(self.0.cos(), T::from(-1.0) * self.1 * T::sin(self.0))
    }

    fn abs(self) -> Self {
        unimplemented!("it has no derivative at zero")
    }
}

#[device]
fn kepler<S: Scalar>(eccentricity: f64, mean: f64) -> impl Fn(S) -> S {
    move |anomaly| anomaly - S::from(eccentricity) * anomaly.sin() - mean.into()
}

#[device]
#[derive(Debug)]
struct Diverged;

#[device]
fn newton<F>(f: F, mut x: f64) -> Result<f64, Diverged>
where
    F: Fn(Dual<f64>) -> Dual<f64>,
{
    for _ in 0..50 {
        let Dual(y, slope) = f(Dual(x, 1.0));
        if y.abs() < 1e-14 {
            return Ok(x);
        }
        x -= y / slope;
    }
    Err(Diverged)
}

#[kernel]
fn eccentric_anomaly(angle: &mut f64, eccentricity: f64) {
    *angle = newton(kepler(eccentricity, *angle), std::f64::consts::PI).unwrap_or(f64::NAN);
}

conformance! {
    fn keplers_equation_is_solved<A: Acc>(dev: &Device<A>) -> Result<()> {
        let anomalies = [0.1, 1.0, 2.5, 4.0, 6.0_f64];
        let mut angles = Buffer::from_slice(dev, &anomalies.map(|e| e - 0.7 * e.sin()))?;
        Queue::blocking(dev)?.for_each(eccentric_anomaly::bind(&mut angles, 0.7))?;
        for (found, exact) in angles.to_vec()?.into_iter().zip(anomalies) {
            assert!((found - exact).abs() < 1e-12, "{found} is not {exact}");
        }
        Ok(())
    }
}
