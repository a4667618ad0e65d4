//! Dense and sparse matrix products and Fourier transforms, written as guanaco kernels.

mod fft;

pub use fft::{FftPlan, Fourier};
