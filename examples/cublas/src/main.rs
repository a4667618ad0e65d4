//! Kernels make two matrices, cuBLAS multiplies them in place, and a kernel checks the product.
//! All of it is in one CUDA stream, so nothing is copied and the host waits once.

use cudarc::{
    cublas::{result as blas, sys},
    driver::CudaContext,
};
use guanaco::prelude::*;

const N: usize = 512;

#[kernel]
fn count_up(Idx([y, x]): Idx<2>, a: &mut f32) {
    *a = (y * N + x) as f32;
}

/// Multiplied from the right, this matrix reverses each row.
#[kernel]
fn exchange(Idx([y, x]): Idx<2>, b: &mut f32) {
    *b = if y + x == N - 1 { 1.0 } else { 0.0 };
}

#[kernel]
fn is_wrong(Idx([y, x]): Idx<2>, c: &f32, a: View<f32, 2>) -> u32 {
    u32::from(*c != a[[y, N - 1 - x]])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dev = Platform::<Cuda>::new()?.device(0)?;
    let queue = Queue::non_blocking(&dev)?;
    let matrix = || Buffer::<f32, Cuda, 2>::zeros(&dev, [N, N]);
    let (mut a, mut b, c) = (matrix()?, matrix()?, matrix()?);
    queue.for_each(count_up::bind(&mut a))?;
    queue.for_each(exchange::bind(&mut b))?;

    // Both libraries use the GPU's primary context. This makes it the thread's current one.
    let _context = CudaContext::new(dev.cuda_device().try_into()?)?;
    let handle = blas::create_handle()?;
    let (plain, n) = (sys::cublasOperation_t::CUBLAS_OP_N, N.try_into()?);
    let [pa, pb, pc] = [&a, &b, &c].map(|matrix| matrix.cuda_pointer() as *mut f32);
    // SAFETY: each matrix has `n` by `n` elements, and lives until the stream has been waited for.
    unsafe {
        blas::set_stream(handle, queue.cuda_stream()?.cast())?;
        // cuBLAS is column-major, so the factors swap places.
        blas::sgemm(handle, plain, plain, n, n, n, &1.0, pb, n, pa, n, &0.0, pc, n)?;
    }

    assert_eq!(queue.reduce(op::Sum, is_wrong::bind(&c, &a))?, 0);
    // SAFETY: the handle is not used again.
    unsafe { blas::destroy_handle(handle) }?;
    println!("cuBLAS reversed the rows on {}", dev.name());
    Ok(())
}
