// The benchmark's kernels as a C++ programmer writes them with OpenMP.
#include "segments.hpp"
#include <omp.h>

// Aligned to a huge page, and first touched by the threads that will use it.
template <class T> struct Array {
  T* data;
  explicit Array(long n) {
    constexpr size_t page = 2 << 20;
    data = (T*)std::aligned_alloc(page, (n * sizeof(T) + page - 1) / page * page);
    OK(data == nullptr);
#pragma omp parallel for
    for (long i = 0; i < n; i++) data[i] = T(i % 1009) / 1009;
  }
  Array(const Array&) = delete;
  ~Array() { std::free(data); }
};

template <class T> void copy(T* a, const T* b, const T*, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) a[i] = b[i];
}

template <class T> void triad(T* a, const T* b, const T* c, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) a[i] = b[i] + T(0.4) * c[i];
}

// Sixteen running sums: g++ 12 compiles a plain `simd reduction` at a quarter of this speed.
template <class T> void dot(T* result, const T* b, const T* c, long n) {
  T sum = 0;
  long whole = n - n % 16;
#pragma omp parallel reduction(+ : sum)
  {
    T lanes[16] = {};
#pragma omp for nowait
    for (long i = 0; i < whole; i += 16)
      for (int k = 0; k < 16; k++) lanes[k] += b[i + k] * c[i + k];
    for (T lane : lanes) sum += lane;
  }
  for (long i = whole; i < n; i++) sum += b[i] * c[i];
  *result = sum;
}

template <class T> auto stream(void (*kernel)(T*, const T*, const T*, long), int calls = 1) {
  return [=](u64 n) {
    Array<T> a(n), b(n), c(n);
    return time_on_host([&] {
      for (int k = 0; k < calls; k++) kernel(a.data, b.data, c.data, n);
    });
  };
}

void heat(float* next, const float* u, long n) {
#pragma omp parallel for
  for (long y = 1; y < n - 1; y++)
    for (long i = y * n + 1; i < y * n + n - 1; i++)
      next[i] = u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}

void heat_edge(float* next, const float* u, long n) {
#pragma omp parallel for
  for (long y = 0; y < n; y++)
    for (long x = 0; x < n; x++) {
      long i = y * n + x;
      if (y == 0 || x == 0 || y == n - 1 || x == n - 1) next[i] = u[i];
      else next[i] = u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
    }
}

auto grid(void (*kernel)(float*, const float*, long)) {
  return [=](u64 n) {
    Array<float> next(n * n), u(n * n);
    return time_on_host([&] { kernel(next.data, u.data, n); });
  };
}

template <class T> void multiply(T* y, const int* offsets, const int* columns, const T* values, const T* x, long rows) {
#pragma omp parallel for schedule(runtime)
  for (long row = 0; row < rows; row++) {
    T sum = 0;
    for (int k = offsets[row]; k < offsets[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
  }
}

// The faster of two schedules counts.
template <class T> auto spmv(Pattern pattern) {
  return [=](u64 n) {
    std::vector<int> offsets = offsets_of(pattern, n);
    long rows = offsets.size() - 1;
    Array<int> columns(n);
    Array<T> values(n), x(rows), y(rows);
#pragma omp parallel for
    for (u64 k = 0; k < n; k++) columns.data[k] = column_of(pattern, k, n, rows);
    auto time = [&](omp_sched_t schedule, int chunk) {
      omp_set_schedule(schedule, chunk);
      return time_on_host([&] { multiply(y.data, offsets.data(), columns.data, values.data, x.data, rows); });
    };
    return std::min(time(omp_sched_static, 0), time(omp_sched_dynamic, rows / 512 + 1));
  };
}

int main(int argc, char** argv) {
  return answer(argc, argv, {
    {"copy-f64/OpenMP", stream(copy<double>)},
    {"triad-f32/OpenMP", stream(triad<float>)},
    {"triad-f64/OpenMP", stream(triad<double>)},
    {"dot-f64/OpenMP", stream(dot<double>)},
    {"triad-1024/OpenMP", stream(triad<double>, 200)},
    {"triad-65536/OpenMP", stream(triad<double>, 200)},
    {"heat/OpenMP", grid(heat)},
    {"heat-edge/OpenMP", grid(heat_edge)},
    {"heat-edge/OpenMP-interior", grid(heat)},
    {"spmv/OpenMP", spmv<double>(Pattern::EVEN)},
    {"spmv-f32/OpenMP", spmv<float>(Pattern::EVEN)},
    {"spmv-skewed/OpenMP", spmv<double>(Pattern::SKEWED)},
    {"spmv-scattered/OpenMP", spmv<double>(Pattern::SCATTERED)},
  });
}
