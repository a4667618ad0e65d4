// cuBLAS's matrix products, of row-major matrices. An extent is the height, the width and the depth.
#include "harness.cuh"
#include <cublas_v2.h>
#include <cuda_bf16.h>

cublasHandle_t blas;

// Only the `compute` type with FAST_TF32 in its name lets f32 use tensor cores. f64 always does.
template <class T, class Sum> CheckedBaseline product(cudaDataType type, cublasComputeType_t compute) {
  return [=](const Extent& extent) {
    int m = extent.at(0), n = extent.at(1), k = extent.at(2);
    Array<T> a(u64(m) * k), b(u64(k) * n), c(u64(m) * n);
    Sum one = 1, zero = 0;
    auto submit = [&] {
      OK(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data, type, n, a.data, type, k, &zero,
                      c.data, type, n, compute, CUBLAS_GEMM_DEFAULT));
    };
    return Answer{time_on_device(submit), {}};
  };
}

int main(int argc, char** argv) {
  OK(cublasCreate(&blas));
  CheckedBaselines all;
  for (std::string shape : {"", "-large", "-odd", "-thin", "-flat", "-deep", "-tensor"}) {
    all["matmul-bf16" + shape + "/cuBLAS"] = product<__nv_bfloat16, float>(CUDA_R_16BF, CUBLAS_COMPUTE_32F);
    all["matmul-f32" + shape + "/cuBLAS"] =
        product<float, float>(CUDA_R_32F, shape == "-tensor" ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
    all["matmul-f64" + shape + "/cuBLAS"] = product<double, double>(CUDA_R_64F, CUBLAS_COMPUTE_64F);
  }
  return answer_checked(argc, argv, all);
}
