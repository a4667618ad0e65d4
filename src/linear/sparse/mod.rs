//! Sparse matrices in compressed rows, and their product with a vector.
//!
//! A matrix is checked and [planned](plan) once, so that each [product] shares its entries evenly
//! among blocks, however long the rows are.

mod matrix;
mod plan;
mod product;

pub use matrix::CsrMatrix;
pub(super) use product::multiply;

use crate::{Complex, prelude::*};
use num_traits::{One, Zero};

/// What a [`CsrMatrix`] may hold: `f32`, `f64`, or a [`Complex`] of either.
#[device(library)]
#[diagnostic::on_unimplemented(
    message = "a sparse matrix cannot hold `{Self}`",
    note = "its values are `f32`, `f64`, `Complex<f32>` or `Complex<f64>`"
)]
pub trait SparseScalar: Element + Zero + One + PartialEq + Sealed {}

pub trait Sealed {}

macro_rules! scalars {
    ($($t:ty),*) => { $(
        impl Sealed for $t {}

        #[device(library)]
        impl SparseScalar for $t {}
    )* };
}
scalars!(f32, f64, Complex<f32>, Complex<f64>);
