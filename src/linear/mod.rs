//! Dense and sparse matrix products and Fourier transforms, written as guanaco kernels.
