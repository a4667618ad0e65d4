// OpenBLAS's matrix products, of row-major matrices. An extent is the height, the width and the depth.
#include "harness.hpp"
#include <cblas.h>
#include <random>

template <class T, class Gemm> CheckedBaseline product(Gemm gemm) {
  return [=](const Extent& extent) {
    u64 m = extent.at(0), n = extent.at(1), k = extent.at(2);
    std::vector<T> a(m * k), b(k * n), c(m * n);
    std::minstd_rand random;
    for (auto* matrix : {&a, &b})
      for (T& element : *matrix) element = T(random()) / random.max();
    auto run = [&] {
      gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.data(), k, b.data(), n, 0, c.data(), n);
    };
    return Answer{time_on_host(run), {}};
  };
}

int main(int argc, char** argv) {
  // A version that is older than the CPU may choose slow kernels. OPENBLAS_CORETYPE overrides it.
  std::fprintf(stderr, "%s, %d threads\n", openblas_get_config(), openblas_get_num_threads());
  CheckedBaselines all;
  for (std::string shape : {"", "-odd", "-thin", "-flat", "-deep"}) {
    all["matmul-f32" + shape + "/OpenBLAS"] = product<float>(cblas_sgemm);
    all["matmul-f64" + shape + "/OpenBLAS"] = product<double>(cblas_dgemm);
  }
  return answer_checked(argc, argv, all);
}
