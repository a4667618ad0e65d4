//! Products and a Kalman smoother of small matrices, in the style of nalgebra, stay of a size that a
//! driver can compile.

use super::{compile_for, cuda};
use crate::{kernel::Kernel, prelude::*};
use std::ops::{Add, Index, IndexMut, Mul, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Matrix<T, const R: usize, const C: usize>([[T; R]; C]);
type Vector<T, const N: usize> = Matrix<T, N, 1>;

#[device]
impl<T: Real, const R: usize, const C: usize> Matrix<T, R, C> {
    fn from_fn(mut f: impl FnMut(usize, usize) -> T) -> Self {
        Self(std::array::from_fn(|c| std::array::from_fn(|r| f(r, c))))
    }
    fn identity() -> Self {
        Self::from_fn(|r, c| if r == c { T::one() } else { T::zero() })
    }
    fn transpose(&self) -> Matrix<T, C, R> {
        Matrix::from_fn(|r, c| self[(c, r)])
    }
    fn scale(self, by: T) -> Self {
        Self(self.0.map(|column| column.map(|x| x * by)))
    }
}

#[device]
impl<T: Real, const N: usize> Matrix<T, N, N> {
    fn try_inverse(mut self) -> Option<Self> {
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

#[kernel]
fn product<const N: usize>(a: &mut Matrix<f64, N, N>, b: &Matrix<f64, N, N>) {
    *a = *a * *b;
}

#[device]
fn update<const N: usize>(
    x: &mut Vector<f64, N>,
    p: &mut Matrix<f64, N, N>,
    f: Matrix<f64, N, N>,
    z: [f64; 2],
) {
    let (h, r) = (Matrix::<f64, 2, N>::identity(), Matrix::<f64, 2, 2>::identity());
    (*x, *p) = (f * *x, f * *p * f.transpose());
    let gain = *p * h.transpose() * (h * *p * h.transpose() + r).try_inverse().unwrap();
    let rest = Matrix::identity() - gain * h;
    (*x, *p) = (
        *x + gain * (Matrix([z]) - h * *x),
        rest * *p * rest.transpose() + gain * r * gain.transpose(),
    );
}

/// Forward filter, backward filter and their weighted mean.
#[kernel]
fn smooth<const N: usize>(
    x: &mut Vector<f64, N>,
    p: &mut Matrix<f64, N, N>,
    hits: &[[f64; 2]],
    f: Matrix<f64, N, N>,
) {
    let (mut xb, mut pb, back) = (*x, *p, f.try_inverse().unwrap());
    for &z in hits {
        update(x, p, f, z);
    }
    for &z in hits.iter().rev() {
        update(&mut xb, &mut pb, back, z);
    }
    let k = *p * (*p + pb).try_inverse().unwrap();
    (*x, *p) = (*x + k * (xb - *x), k * pb);
}

fn lines<K: Kernel>() -> usize {
    compile_for::<K>(cuda()).0.text.lines().count()
}

#[test]
fn a_product_of_9_by_9_has_at_most_2500_lines() {
    let lines = lines::<product<9>>();
    assert!(lines <= 2500, "{lines}");
}

/// A test for each size, so that they run side by side.
macro_rules! translates {
    ($($test:ident: $n:literal,)*) => { $(
        #[test]
        fn $test() {
            let (product, smoother) = (lines::<product<$n>>(), lines::<smooth<$n>>());
            assert!(product < smoother && smoother <= MOST_LINES, "{product} and {smoother}");
        }
    )* };
}

/// Far more than any has. It catches a pass that multiplies the code.
const MOST_LINES: usize = 50_000;

translates! {
    size_3_translates: 3,
    size_4_translates: 4,
    size_5_translates: 5,
    size_6_translates: 6,
    size_8_translates: 8,
    size_9_translates: 9,
}
