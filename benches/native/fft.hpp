// The shapes of the rows `fft-*`, for the baselines of cuFFT and FFTW.
#pragma once
#include "harness.hpp"
#include <numeric>

// A batch of forward transforms of complex values, out of place.
struct Shape {
  std::vector<int> lengths;
  int batch;

  int each() const { return std::accumulate(lengths.begin(), lengths.end(), 1, std::multiplies()); }
  u64 elements() const { return u64(batch) * each(); }
};

// `f32` and `f64` time a shape. An extent of rank 2 is a batch of rows, and any other is one transform.
template <class F32, class F64> CheckedBaselines fft_rows(const std::string& name, F32 f32, F64 f64) {
  auto row = [](auto time) {
    return [=](const Extent& extent) {
      if (std::accumulate(extent.begin(), extent.end(), 1.0, std::multiplies()) > INT32_MAX)
        fail("it has too many elements for an `int`");
      bool is_batch = extent.size() == 2;
      return Answer{time(Shape{{extent.begin() + is_batch, extent.end()}, is_batch ? int(extent[0]) : 1}), {}};
    };
  };
  CheckedBaselines all{{"fft-odd/" + name, row(f32)}, {"fft-prime/" + name, row(f32)}};
  for (std::string shape : {"fft-line", "fft-rows", "fft-cube"}) {
    all[shape + "-f32/" + name] = row(f32);
    all[shape + "-f64/" + name] = row(f64);
  }
  return all;
}
