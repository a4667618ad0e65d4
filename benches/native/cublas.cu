// cuBLAS's dot product, with the result left on the device.
#include "harness.cuh"
#include <cublas_v2.h>

cublasHandle_t blas;

template <class T, class Dot> auto dot(Dot call) {
  return [=](u64 n) {
    Array<T> b(n), c(n), sum(1);
    return time_on_device([&] { OK(call(blas, n, b.data, 1, c.data, 1, sum.data)); });
  };
}

int main(int argc, char** argv) {
  OK(cublasCreate(&blas));
  OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  return answer(argc, argv, {
    {"dot-f32/cuBLAS", dot<float>(cublasSdot_64)},
    {"dot-f64/cuBLAS", dot<double>(cublasDdot_64)},
  });
}
