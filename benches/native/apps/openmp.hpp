// Arrays for the OpenMP ports, and all of FT but its transforms.
#pragma once
#include "problems.hpp"
#include <memory>
#include <sys/mman.h>

// Zeros in huge pages, as guanaco's buffers have, first touched by the threads that will use them.
template <class T> class Array {
  u64 n;
  std::unique_ptr<T[], void (*)(void*)> data{nullptr, std::free};

 public:
  explicit Array(u64 n) : n(n) {
    const u64 page = n * sizeof(T) < 2 << 20 ? 128 : 2 << 20, bytes = (n * sizeof(T) + page - 1) / page * page;
    data.reset((T*)std::aligned_alloc(page, bytes));
    if (!data) fail("out of memory");
    if (page > 128) madvise(data.get(), bytes, MADV_HUGEPAGE);
    clear();
  }
  explicit Array(const std::vector<T>& host) : Array(host.size()) { std::copy(host.begin(), host.end(), data.get()); }
  operator T*() const { return data.get(); }

  void set(u64 at, T value) { data[at] = value; }
  void clear() {
#pragma omp parallel for if (n > 4096)
    for (u64 i = 0; i < n; i++) data[i] = T{};
  }
};

namespace ft {

// `Transforms` has `forward` and `inverse`, from `u` to `spectrum` and back. Neither scales.
template <class Transforms> struct App {
  Box box;
  Array<Complex> u, spectrum;
  Transforms transforms;
  std::vector<Random> row_starts = box.row_starts();
  std::vector<u64> jumps = box.jumps();
  std::vector<double> along_z = decays(box.depth, Transforms::REVERSES_BITS), along_y = decays(box.height, Transforms::REVERSES_BITS),
                      along_x = decays(box.width, Transforms::REVERSES_BITS);
  std::vector<double> checksum;

  explicit App(const Problem& problem) : box(problem), u(box.points()), spectrum(box.points()), transforms(box, u, spectrum) {}

  void start() {
#pragma omp parallel for
    for (int row = 0; row < box.rows(); row++) {
      Complex* to = u + u64(row) * box.width;
      for (int x = 0; x < box.width; x++) {
        Random random = row_starts[row].after(jumps[x]);
        to[x].re = random.draw(), to[x].im = random.draw();
      }
    }
    transforms.forward();
  }

  void step() {
#pragma omp parallel for
    for (int row = 0; row < box.rows(); row++) {
      Complex* wave = spectrum + u64(row) * box.width;
      double outer = along_z[row / box.height] * along_y[row % box.height];
      for (int x = 0; x < box.width; x++) {
        double factor = outer * along_x[x];
        wave[x].re *= factor, wave[x].im *= factor;
      }
    }
    transforms.inverse();
    double re = 0, im = 0;
    for (int j = 1; j <= SAMPLES; j++) re += u[box.sample(j)].re, im += u[box.sample(j)].im;
    checksum = {re / box.points(), im / box.points()};
  }

  std::vector<double> answer() { return checksum; }
};

}  // namespace ft
