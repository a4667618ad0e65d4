//! Sparse matrices in compressed rows, and their product with a vector.
//!
//! A matrix is checked and [planned](plan) once, so that each [product] shares its entries evenly
//! among blocks, however long the rows are. On a GPU, some are also rearranged in [panels].

mod matrix;
mod options;
mod panels;
mod plan;
mod product;

pub use matrix::CsrMatrix;
pub use options::SpmvOptions;
pub(super) use product::multiply;
