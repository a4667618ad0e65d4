//! The definition of the transform, summed with about 106 bits.

use guanaco::Complex;
use std::f64::consts::TAU;

/// A double-double: the sum of a number and of what rounding it has lost.
#[derive(Clone, Copy)]
struct Wide(f64, f64);

impl Wide {
    fn sum(a: f64, b: f64) -> Self {
        let sum = a + b;
        let of_b = sum - a;
        Self(sum, (a - (sum - of_b)) + (b - of_b))
    }

    fn plus(self, other: Self) -> Self {
        let Self(high, low) = Self::sum(self.0, other.0);
        Self::sum(high, low + self.1 + other.1)
    }

    fn times(self, other: Self) -> Self {
        let high = self.0 * other.0;
        Self::sum(high, self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0)
    }

    fn over(self, divisor: f64) -> Self {
        let high = self.0 / divisor;
        Self::sum(high, ((-high).mul_add(divisor, self.0) + self.1) / divisor)
    }
}

#[derive(Clone, Copy)]
pub struct Exact(Wide, Wide);

impl Exact {
    pub fn of(z: Complex<f64>) -> Self {
        Self(Wide(z.re, 0.0), Wide(z.im, 0.0))
    }

    /// `exp(2πi k / n)`, by its series.
    pub fn turn(k: f64, n: usize) -> Self {
        let angle = Wide(TAU, 2.449_293_598_294_706_4e-16).times(Wide(k, 0.0)).over(n as f64);
        let (one, i_angle) = (Self::of(1.0.into()), Self(Wide(0.0, 0.0), angle));
        (1..60).rev().fold(one, |tail, power| one.plus(tail.times(i_angle).over(power)))
    }

    pub fn plus(self, other: Self) -> Self {
        Self(self.0.plus(other.0), self.1.plus(other.1))
    }

    pub fn times(self, other: Self) -> Self {
        let both = self.1.times(other.1);
        let re = self.0.times(other.0).plus(Wide(-both.0, -both.1));
        Self(re, self.0.times(other.1).plus(self.1.times(other.0)))
    }

    pub fn over(self, divisor: usize) -> Self {
        Self(self.0.over(divisor as f64), self.1.over(divisor as f64))
    }

    /// What is left of it without `z`.
    pub fn minus(self, z: Complex<f64>) -> Complex<f64> {
        let Self(re, im) = self.plus(Self::of(-z));
        Complex::new(re.0, im.0)
    }
}

/// An axis that is summed over.
#[derive(Clone, Copy)]
pub struct Axis {
    /// How many values it has, and the distance between them.
    pub count: usize,
    pub stride: usize,
    /// What multiplies a value for each one before it.
    pub root: Exact,
}

/// The sum of `x[j]` times the powers of each axis's root, over all `j`.
pub fn sum(x: &[Complex<f64>], axes: &[Axis]) -> Exact {
    let [Axis { count, stride, root }, inner @ ..] = axes else { return Exact::of(x[0]) };
    let term = |j: usize| sum(&x[j * stride..], inner);
    (0..*count).rev().fold(Exact::of(0.0.into()), |tail, j| tail.times(*root).plus(term(j)))
}
