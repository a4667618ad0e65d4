//! Dense and sparse matrix products and Fourier transforms. They are guanaco kernels, so they run on
//! every tag and need no vendor's library.
//!
//! | To | See |
//! |---|---|
//! | multiply dense matrices | [`Linear::matmul`], and [`MatmulOptions`] |
//! | multiply a vector by a sparse matrix | [`CsrMatrix`], and [`Linear::spmv`] |
//! | take a Fourier transform | [`FftPlan`], and the commands of [`Fourier`] |
//! | use tensor cores in a kernel of your own | [`Tile`] |
//!
//! The [prelude](crate::prelude) has the two traits, `CsrMatrix` and `FftPlan`.

mod fft;
mod matmul;
mod scalar;
mod sparse;
mod tile;

pub use fft::{FftPlan, Fourier};
pub use matmul::MatmulOptions;
pub use scalar::{MultipliesInto, Scalar};
pub use sparse::{CsrMatrix, SpmvOptions};
pub use tile::{MatrixView, Tile};

use crate::{Acc, Commands, Region, Result};

/// The products of matrices, which queues and graph recorders both take.
///
/// # Errors
/// Those of [`Commands`], and [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if there is no room
/// for the scratch memory.
pub trait Linear<A: Acc>: Commands<A> {
    /// Sets `c` to the product of the matrices `a` and `b`.
    ///
    /// A region of rank 3 is a batch of matrices, and a factor with only one serves the whole batch.
    /// The result has the same bits on every device, but for the half floats on tensor cores.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # for_each_device!(|dev| {
    /// let a = Buffer::from_shape(&dev, [2, 3], &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    /// let b = Buffer::from_shape(&dev, [3, 1], &[1.0, 10.0, 100.0])?;
    /// let mut c = Buffer::zeros(&dev, [2, 1])?;
    /// Queue::non_blocking(&dev)?.matmul(&mut c, &a, &b)?;
    /// assert_eq!(c.to_vec()?, [321.0, 654.0]);
    /// # Ok(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the extents do not fit together.
    fn matmul<T, C, const D: usize, const E: usize, const F: usize>(
        &self,
        c: &mut Region<C, A, D>,
        a: &Region<T, A, E>,
        b: &Region<T, A, F>,
    ) -> Result<()>
    where
        T: MultipliesInto<C>,
        C: Scalar<Sum = T::Sum>,
    {
        self.matmul_with(c, a, b, MatmulOptions::new())
    }

    /// As [`matmul`](Self::matmul), with transposes, scaling or tensor cores.
    ///
    /// ```
    /// # use guanaco::{linear::MatmulOptions, prelude::*};
    /// # for_each_device!(|dev| {
    /// let a = Buffer::from_shape(&dev, [2, 1], &[3.0_f32, 4.0])?;
    /// let mut c = Buffer::from_shape(&dev, [1, 1], &[100.0])?;
    /// let subtract = MatmulOptions::new().transpose_a().alpha(-1.0).beta(1.0);
    /// Queue::non_blocking(&dev)?.matmul_with(&mut c, &a, &a, subtract)?;
    /// assert_eq!(c.to_vec()?, [75.0]);
    /// # Ok(()) }).unwrap();
    /// ```
    fn matmul_with<T, C, const D: usize, const E: usize, const F: usize>(
        &self,
        c: &mut Region<C, A, D>,
        a: &Region<T, A, E>,
        b: &Region<T, A, F>,
        options: MatmulOptions<T::Sum>,
    ) -> Result<()>
    where
        T: MultipliesInto<C>,
        C: Scalar<Sum = T::Sum>,
    {
        const {
            let are_matrices = matches!((D, E, F), (2..=3, 2..=3, 2..=3));
            assert!(are_matrices, "a matrix has rank 2, and a batch of them rank 3; use `reshape`");
        }
        let regions = [(c.span(), D), (a.span(), E), (b.span(), F)];
        matmul::matmul::<T, C, A::Alike>(self.sink(), regions, options)
    }

    /// Sets `y` to the product of the sparse matrix `a` and the vector `x`.
    ///
    /// The result has the same bits on every device. [`CsrMatrix`] has an example.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless `y` has an element for each row
    /// of `a`, and `x` for each column.
    fn spmv<T: Scalar<Sum = T>>(
        &self,
        y: &mut Region<T, A>,
        a: &CsrMatrix<T, A>,
        x: &Region<T, A>,
    ) -> Result<()> {
        self.spmv_with(y, a, x, SpmvOptions::new())
    }

    /// As [`spmv`](Self::spmv), with scaling.
    ///
    /// ```
    /// # use guanaco::{linear::SpmvOptions, prelude::*};
    /// # let dev = Device::select("cpu-serial")?;
    /// let a = CsrMatrix::from_slices(&dev, [1, 2], &[0, 1], &[1], &[3.0_f32])?;
    /// let (x, mut y) = (Buffer::from_slice(&dev, &[1.0, 2.0])?, Buffer::from_slice(&dev, &[10.0])?);
    /// let subtract = SpmvOptions::new().alpha(-1.0).beta(1.0);
    /// Queue::non_blocking(&dev)?.spmv_with(&mut y, &a, &x, subtract)?;
    /// assert_eq!(y.to_vec()?, [4.0]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    fn spmv_with<T: Scalar<Sum = T>>(
        &self,
        y: &mut Region<T, A>,
        a: &CsrMatrix<T, A>,
        x: &Region<T, A>,
        options: SpmvOptions<T>,
    ) -> Result<()> {
        sparse::multiply(self.sink(), y, a, x, options)
    }

    /// Gives each entry of `a` a new value. `values` are in the order that the matrix was made with.
    ///
    /// ```
    /// # use guanaco::prelude::*;
    /// # let dev = Device::select("cpu-serial")?;
    /// let mut a = CsrMatrix::from_slices(&dev, [1, 1], &[0, 1], &[0], &[3.0_f32])?;
    /// let (x, mut y) = (Buffer::from_slice(&dev, &[2.0])?, Buffer::zeros(&dev, 1)?);
    /// let queue = Queue::non_blocking(&dev)?;
    /// queue.set_values(&mut a, &Buffer::from_slice(&dev, &[5.0])?)?;
    /// queue.spmv(&mut y, &a, &x)?;
    /// assert_eq!(y.to_vec()?, [10.0]);
    /// # Ok::<(), guanaco::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) unless there is a value for each entry.
    fn set_values<T: Scalar<Sum = T>>(
        &self,
        a: &mut CsrMatrix<T, A>,
        values: &Region<T, A>,
    ) -> Result<()> {
        a.set_values(self.sink(), values)
    }
}

impl<A: Acc, C: Commands<A>> Linear<A> for C {}
