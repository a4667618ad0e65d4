//! The check of a zoo row's result, and the checksum that ties its C baseline to the same work.

use super::matrix::Matrix;
use crate::bench::check;
use anyhow::{Context, Result, ensure};
use guanaco::prelude::*;
use std::fmt::Debug;

/// An element of a result.
pub trait Value: Element + PartialEq + Debug {
    /// The sum of the absolute values of its numbers.
    fn magnitude(&self) -> f64;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Value for $number {
            fn magnitude(&self) -> f64 {
                f64::from(*self).abs()
            }
        }
    )*};
}
numbers!(f32, f64, u32);

impl<T: Value, const N: usize> Value for [T; N] {
    fn magnitude(&self) -> f64 {
        self.iter().map(T::magnitude).sum()
    }
}

impl<const R: usize, const C: usize> Value for Matrix<f64, R, C> {
    fn magnitude(&self) -> f64 {
        self.0.magnitude()
    }
}

/// Scattered elements with their positions. It has no tag, so its checks are compiled only once.
pub struct Sample<T>(Vec<(usize, T)>);

impl<T: Value> Sample<T> {
    pub fn of<A: Acc, const D: usize>(array: &Region<T, A, D>) -> Result<Self> {
        check::sample(array).map(Self)
    }

    /// Checks that each element is exactly `expected(position)`, and gives the checksum.
    pub fn equals(&self, expected: &dyn Fn(usize) -> T) -> Result<f64> {
        for &(at, found) in &self.0 {
            let expected = expected(at);
            ensure!(found == expected, "wrong result: element {at} is {found:?}, not {expected:?}");
        }
        Ok(self.checksum())
    }

    /// The weights make it depend on the order.
    fn checksum(&self) -> f64 {
        self.0.iter().map(|(at, found)| found.magnitude() * (1 + at % 7) as f64).sum()
    }
}

impl Sample<f32> {
    /// As [`equals`](Self::equals), for a result whose rounding is the device's choice.
    pub fn within(&self, tolerance: f64, expected: &dyn Fn(usize) -> f32) -> Result<f64> {
        for &(at, found) in &self.0 {
            check::close(found.into(), expected(at).into(), tolerance)
                .with_context(|| format!("element {at}"))?;
        }
        Ok(self.checksum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_right_sample_has_a_checksum() {
        let sample = Sample(vec![(0, 0.0_f32), (9, -9.0)]);
        assert_eq!(sample.equals(&|at| -(at as f32)).unwrap(), 27.0);
        assert_eq!(sample.within(0.5, &|at| 0.25 - at as f32).unwrap(), 27.0);
        let error = sample.equals(&|at| at as f32).unwrap_err();
        assert_eq!(error.to_string(), "wrong result: element 9 is -9.0, not 9.0");
        assert!(sample.within(0.5, &|at| 0.75 - at as f32).is_err());
    }
}
