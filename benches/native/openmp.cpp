// The benchmark's kernels as a C++ programmer writes them with OpenMP.
#include "harness.hpp"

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
  });
}
