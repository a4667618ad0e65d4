// Arrays and sums for the CUDA ports, and all of FT but its transforms. Everything is in the default stream.
#pragma once
#include "problems.hpp"
#include <cub/block/block_reduce.cuh>
#include <memory>

constexpr int THREADS = 256;
inline unsigned blocks_for(u64 n, u64 each = THREADS) { return unsigned((n + each - 1) / each); }

// Zeros in device memory.
template <class T> class Array {
  u64 n;
  std::unique_ptr<T, cudaError_t (*)(void*)> data{nullptr, cudaFree};

 public:
  explicit Array(u64 n) : n(n) {
    T* made;
    OK(cudaMalloc(&made, n * sizeof(T)));
    data.reset(made);
    clear();
  }
  explicit Array(const std::vector<T>& host) : Array(host.size()) {
    OK(cudaMemcpy(data.get(), host.data(), n * sizeof(T), cudaMemcpyHostToDevice));
  }
  operator T*() const { return data.get(); }

  void clear() { OK(cudaMemsetAsync(data.get(), 0, n * sizeof(T))); }
  void set(u64 at, T value) { OK(cudaMemcpy(data.get() + at, &value, sizeof(T), cudaMemcpyHostToDevice)); }
  // It waits for the device.
  T get(u64 at) const {
    T value;
    OK(cudaGetLastError());
    OK(cudaMemcpy(&value, data.get() + at, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }
};

// Adds a term from each of a block's `THREADS` to `total`, so that a sum needs no launch of its own.
__device__ inline void add_to(double* total, double term) {
  using Reduce = cub::BlockReduce<double, THREADS>;
  __shared__ Reduce::TempStorage room;
  double sum = Reduce(room).Sum(term);
  if (threadIdx.x == 0) atomicAdd(total, sum);
  // The next call takes the same room.
  __syncthreads();
}

namespace ft {

// These two have a block for each row.
__global__ void randomise(Complex* u, int width, const Random* row_starts, const u64* jumps) {
  for (int x = threadIdx.x; x < width; x += blockDim.x) {
    Random random = row_starts[blockIdx.x].after(jumps[x]);
    double re = random.draw();
    u[u64(blockIdx.x) * width + x] = {re, random.draw()};
  }
}

__global__ void decay(Complex* __restrict__ spectrum, Box box, const double* __restrict__ along_z,
                      const double* __restrict__ along_y, const double* __restrict__ along_x) {
  Complex* row = spectrum + u64(blockIdx.x) * box.width;
  double outer = along_z[blockIdx.x / box.height] * along_y[blockIdx.x % box.height];
  for (int x = threadIdx.x; x < box.width; x += blockDim.x) {
    Complex wave = row[x];
    double factor = outer * along_x[x];
    row[x] = {factor * wave.re, factor * wave.im};
  }
}

__global__ void sample(double* checksum, const Complex* u, Box box) {
  Complex value = u[box.sample(1 + blockIdx.x * THREADS + threadIdx.x)];
  add_to(&checksum[0], value.re), add_to(&checksum[1], value.im);
}

// `Transforms` has `forward` and `inverse`, which take the output and then the input. Neither scales.
template <class Transforms> struct App {
  Box box;
  Transforms transforms;
  Array<Complex> u, spectrum;
  Array<Random> row_starts;
  Array<u64> jumps;
  Array<double> along_z, along_y, along_x, checksum;

  explicit App(const Problem& problem)
      : box(problem), transforms(box), u(box.points()), spectrum(box.points()), row_starts(box.row_starts()), jumps(box.jumps()),
        along_z(decays(box.depth, Transforms::REVERSES_BITS)), along_y(decays(box.height, Transforms::REVERSES_BITS)),
        along_x(decays(box.width, Transforms::REVERSES_BITS)), checksum(2) {}

  void start() {
    randomise<<<box.rows(), std::min(box.width, THREADS)>>>(u, box.width, row_starts, jumps);
    transforms.forward(spectrum, u);
  }

  void step() {
    decay<<<box.rows(), std::min(box.width, THREADS)>>>(spectrum, box, along_z, along_y, along_x);
    transforms.inverse(u, spectrum);
    checksum.clear();
    sample<<<SAMPLES / THREADS, THREADS>>>(checksum, u, box);
  }

  std::vector<double> answer() { return {checksum.get(0) / box.points(), checksum.get(1) / box.points()}; }
};

}  // namespace ft
