// Arrays and timing for the CUDA baselines.
#pragma once
#include "harness.hpp"
#include <type_traits>

__device__ inline u64 gid() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
inline unsigned blocks_for(u64 n, u64 each = 256) { return unsigned((n + each - 1) / each); }

// Floats in [0, 1), or integers with all bits random.
template <class T> __global__ void randomize(T* x, u64 n) {
  u64 mixed = gid() * 0x9E3779B97F4A7C15ull;
  mixed = (mixed ^ (mixed >> 31)) * 0xD6E8FEB86659FD93ull;
  if (gid() < n) x[gid()] = std::is_integral_v<T> ? T(mixed >> 32) : T((mixed >> 40) / 16777216.0f);
}

// Device memory full of noise.
template <class T> struct Array {
  T* data;
  explicit Array(u64 n) {
    OK(cudaMalloc(&data, n * sizeof(T)));
    randomize<<<blocks_for(n), 256>>>(data, n);
    OK(cudaDeviceSynchronize());
  }
  Array(const Array&) = delete;
  ~Array() { OK(cudaFree(data)); }
};

// Times what `submit` puts in the default stream. The first batch only gets ahead of the device.
template <class F> double time_on_device(F submit) {
  Sampling plan = warm_up([&] {
    submit();
    OK(cudaDeviceSynchronize());
  });
  std::vector<cudaEvent_t> events(plan.samples + 1);
  for (auto& event : events) {
    OK(cudaEventCreate(&event));
    for (int k = 0; k < plan.runs; k++) submit();
    OK(cudaEventRecord(event));
  }
  OK(cudaDeviceSynchronize());
  OK(cudaGetLastError());
  std::vector<double> samples;
  for (int k = 0; k < plan.samples; k++) {
    float ms;
    OK(cudaEventElapsedTime(&ms, events[k], events[k + 1]));
    samples.push_back(ms * 1e-3 / plan.runs);
  }
  for (auto event : events) OK(cudaEventDestroy(event));
  return median(samples);
}

// CUB's calls first say how much scratch memory they want.
template <class F> double time_with_scratch(F call) {
  size_t bytes = 0;
  OK(call(nullptr, bytes));
  Array<unsigned char> scratch(bytes + 1);
  return time_on_device([&] { OK(call(scratch.data, bytes)); });
}
