//! Small matrices in the style of nalgebra, stored by columns.

use guanaco::prelude::*;
use std::ops::{Add, Index, IndexMut, Mul, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Matrix<T, const R: usize, const C: usize>(pub [[T; R]; C]);
pub type Vector<T, const N: usize> = Matrix<T, N, 1>;

#[device]
impl<T: Real, const R: usize, const C: usize> Matrix<T, R, C> {
    pub fn from_fn(mut f: impl FnMut(usize, usize) -> T) -> Self {
        Self(std::array::from_fn(|c| std::array::from_fn(|r| f(r, c))))
    }
    pub fn identity() -> Self {
        Self::from_fn(|r, c| if r == c { T::one() } else { T::zero() })
    }
    pub fn transpose(&self) -> Matrix<T, C, R> {
        Matrix::from_fn(|r, c| self[(c, r)])
    }
}

#[device]
impl<T: Real, const N: usize> Matrix<T, N, N> {
    pub fn try_inverse(mut self) -> Option<Self> {
        let mut inverse = Self::identity();
        for k in 0..N {
            let pivot = (k..N)
                .max_by(|&a, &b| self[(a, k)].abs().partial_cmp(&self[(b, k)].abs()).unwrap())?;
            for column in self.0.iter_mut().chain(&mut inverse.0) {
                column.swap(k, pivot);
            }
            let factors = self.0[k];
            if factors[k] == T::zero() {
                return None;
            }
            for column in self.0.iter_mut().chain(inverse.0.iter_mut()) {
                column[k] /= factors[k];
                for r in (0..N).filter(|&r| r != k) {
                    column[r] -= factors[r] * column[k];
                }
            }
        }
        Some(inverse)
    }
}

#[device]
impl<T, const R: usize, const C: usize> Index<(usize, usize)> for Matrix<T, R, C> {
    type Output = T;
    fn index(&self, (r, c): (usize, usize)) -> &T {
        &self.0[c][r]
    }
}

#[device]
impl<T, const R: usize, const C: usize> IndexMut<(usize, usize)> for Matrix<T, R, C> {
    fn index_mut(&mut self, (r, c): (usize, usize)) -> &mut T {
        &mut self.0[c][r]
    }
}

macro_rules! elementwise {
    ($($trait:ident $method:ident $op:tt),*) => {$(
        #[device]
        impl<T: Real, const R: usize, const C: usize> $trait for Matrix<T, R, C> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|r, c| self[(r, c)] $op other[(r, c)])
            }
        }
    )*};
}
elementwise!(Add add +, Sub sub -);

#[device]
impl<T: Real, const R: usize, const K: usize, const C: usize> Mul<Matrix<T, K, C>>
    for Matrix<T, R, K>
{
    type Output = Matrix<T, R, C>;
    fn mul(self, other: Matrix<T, K, C>) -> Self::Output {
        Matrix::from_fn(|r, c| (0..K).map(|k| self[(r, k)] * other[(k, c)]).sum())
    }
}
