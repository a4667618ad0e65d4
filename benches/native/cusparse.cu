// cuSPARSE's product in CSR, preprocessed, with the faster of its algorithms.
#include "harness.cuh"
#include "segments.hpp"
#include <cusparse.h>

cusparseHandle_t sparse;

__global__ void fill_columns(int* columns, Pattern pattern, u64 n, u64 rows) {
  if (gid() < n) columns[gid()] = column_of(pattern, gid(), n, rows);
}

template <class T> auto spmv(Pattern pattern) {
  return [=](u64 n) {
    std::vector<int> host = offsets_of(pattern, n);
    u64 rows = host.size() - 1;
    Array<int> offsets(rows + 1), columns(n);
    Array<T> values(n), x(rows), y(rows);
    OK(cudaMemcpy(offsets.data, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice));
    fill_columns<<<blocks_for(n), 256>>>(columns.data, pattern, n, rows);

    cudaDataType type = sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
    cusparseDnVecDescr_t from, to;
    OK(cusparseCreateDnVec(&from, rows, x.data, type));
    OK(cusparseCreateDnVec(&to, rows, y.data, type));
    double best = INFINITY;
    for (auto algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
      cusparseSpMatDescr_t a;
      OK(cusparseCreateCsr(&a, rows, rows, n, offsets.data, columns.data, values.data, CUSPARSE_INDEX_32I,
                           CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
      T alpha = 1, beta = 0;
      auto call = [&](auto function, auto last) {
        OK(function(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, a, from, &beta, to, type, algorithm, last));
      };
      size_t bytes = 0;
      call(cusparseSpMV_bufferSize, &bytes);
      Array<unsigned char> scratch(bytes + 1);
      call(cusparseSpMV_preprocess, scratch.data);
      best = std::min(best, time_on_device([&] { call(cusparseSpMV, scratch.data); }));
      OK(cusparseDestroySpMat(a));
    }
    OK(cusparseDestroyDnVec(from));
    OK(cusparseDestroyDnVec(to));
    return best;
  };
}

int main(int argc, char** argv) {
  OK(cusparseCreate(&sparse));
  return answer(argc, argv, {
    {"spmv/cuSPARSE", spmv<double>(Pattern::EVEN)},
    {"spmv-f32/cuSPARSE", spmv<float>(Pattern::EVEN)},
    {"spmv-skewed/cuSPARSE", spmv<double>(Pattern::SKEWED)},
    {"spmv-scattered/cuSPARSE", spmv<double>(Pattern::SCATTERED)},
  });
}
