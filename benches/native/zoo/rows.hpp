// Each row's inputs and launch. The program that includes this first defines, for its device:
//
//   Memory(host, bytes)                          an array that starts as a copy, with read(to, offset, bytes)
//   ON_DEVICE(name)                              the kernel of that name
//   time_kernel(kernel, launch, arguments...)    the seconds of one run
#pragma once
#include "data.hpp"
#include "launch.hpp"

template <class T> Memory on_device(const std::vector<T>& array) { return {array.data(), array.size() * sizeof(T)}; }
template <class T> T on_device(const T& value) { return value; }
template <class T> const T* on_host(const std::vector<T>& array) { return array.data(); }
template <class T> T on_host(const T& value) { return value; }

#define BOTH(name) ON_DEVICE(name), host::name

// Times a kernel, whose first parameter is its output, and checks a sample of that against the host.
template <class Kernel, class T, class... Parameters, class... Inputs>
Answer run(Kernel kernel, void (*reference)(T*, Parameters...), Launch launch, const Inputs&... inputs) {
  std::vector<T> expected(narrow(u64(launch.planes) * launch.h * launch.w));
  Memory out = on_device(expected);
  Answer answer{time_kernel(kernel, launch, out, on_device(inputs)...), 0.0};
  for (u64 at : sample_positions(expected.size())) {
    host::X = at % launch.w, host::Y = at / launch.w % launch.h;
    reference(expected.data(), on_host(inputs)...);
    T found;
    out.read(&found, at * sizeof found, sizeof found);
    *answer.checksum += checked(at, found, expected[at], launch.tolerance);
  }
  return answer;
}

namespace rows {
using host::Point;

inline Answer options(int n) {
  Launch launch{1, n};
  launch.tolerance = 2e-4;  // Each device rounds `exp` and `log` in its own way.
  return run(BOTH(options), launch, noisy(1, n), noisy(2, n), n);
}

inline Answer escape(int h, int w) { return run(BOTH(escape), {h, w}, h, w); }

inline Point point(u64 seed, u64 i) {
  return {noise(seed, 4 * i), noise(seed, 4 * i + 1), noise(seed, 4 * i + 2), noise(seed, 4 * i + 3)};
}

inline Answer gravity(int n) {
  auto points = [](u64 seed, u64 len) { return table(len, [=](u64 i) { return point(seed, i); }); };
  return run(BOTH(gravity), {1, n}, points(1, n), points(2, 4096), 4096, n);
}

inline Answer lattice(int h, int w) {
  Launch launch{h, w};
  launch.planes = 9;
  return run(BOTH(lattice), launch, noisy(1, u64(9) * h * w), h, w);
}

inline Answer sparse(int n) {
  std::vector<uint> starts{0}, columns;
  for (int row = 0; row < n; row++) {
    for (uint k = 8 + bits(3, row) % 17; k; k--) columns.push_back((row + bits(4, columns.size()) % 2048) % n);
    starts.push_back(columns.size());
  }
  return run(BOTH(sparse), {1, n}, starts, columns, noisy(1, columns.size()), noisy(2, n), n);
}

inline Answer blur(int h, int w) { return run(BOTH(blur), {h, w}, noisy(1, u64(h) * w), noisy(2, 49), h, w); }

inline Answer tiles(int h, int w) {
  if (h % 16 || w % 16) fail("the sides of `tiles` are multiples of 16");
  return run(BOTH(tiles), {h, w, 16, 16, true}, noisy(1, u64(h) * w), noisy(2, u64(w) * w), h, w);
}

inline Answer bitonic(int n) {
  if (n % 256) fail("the size of `bitonic` is a multiple of 256");
  return run(BOTH(bitonic), {1, n, 1, 256, true}, noisy(1, n));
}

// The rows of a block share what they load from `b`.
inline Answer product(int h, int w) {
  return run(BOTH(product), {h, w, 8, 32}, noisy(1, u64(h) * w), noisy(2, u64(w) * w), h, w);
}

inline Answer cipher(int n) {
  host::Secret secret;
  for (int i = 0; i < 8; i++) secret.key[i] = bits(2, i);
  for (int i = 0; i < 3; i++) secret.nonce[i] = bits(3, i);
  auto text = table(n, [](u64 at) {
    host::Block block;
    for (int i = 0; i < 16; i++) block.words[i] = bits(1, 16 * at + i);
    return block;
  });
  return run(BOTH(cipher), {1, n}, text, secret, n);
}

inline Answer molecules(int n) {
  const int SIDE = 32, MOST_NEIGHBOURS = 56;
  auto atoms = table(n, [](u64 i) {
    Point off = point(1, i);
    return Point{i % SIDE + 0.25f * off.x, i / SIDE % SIDE + 0.25f * off.y, i / (SIDE * SIDE) + 0.25f * off.z,
                 1 + 0.25f * off.w};
  });
  std::vector<uint> counts(n), neighbours(narrow(u64(MOST_NEIGHBOURS) * n));
  for (int k = 0; k < 125; k++) {
    int dx = k % 5 - 2, dy = k / 5 % 5 - 2, dz = k / 25 - 2, square = dx * dx + dy * dy + dz * dz;
    if (square < 1 || square > 5) continue;
    for (int i = 0; i < n; i++) {
      int x = i % SIDE + dx, y = i / SIDE % SIDE + dy, j = i + (dz * SIDE + dy) * SIDE + dx;
      if (x >= 0 && x < SIDE && y >= 0 && y < SIDE && j >= 0 && j < n) neighbours[counts[i]++ * n + i] = j;
    }
  }
  return run(BOTH(molecules), {1, n}, counts, neighbours, atoms, n);
}

inline Answer lookup(int n) {
  int nuclides = 8, points = 4000;
  auto grids = table(nuclides * points, [=](u64 k) { return (k % points + 0.5f * noise(2, k)) / points; });
  return run(BOTH(lookup), {1, n}, noisy(1, n), grids, noisy(3, grids.size()), noisy(4, nuclides), nuclides,
             points, n);
}

inline uchar letter(u64 seed, u64 position) { return "ACGT"[bits(seed, position) % 4]; }

inline Answer edits(int n) {
  auto reads = table(n, [](u64 i) {
    host::Read read;
    for (int j = 0; j < 32; j++) read.letters[j] = letter(1, 32 * i + j);
    return read;
  });
  return run(BOTH(edits), {1, n}, reads, table(40, [](u64 j) { return letter(2, j); }), 40, n);
}
}  // namespace rows

inline CheckedBaseline by_extent(Answer (*row)(int)) {
  return [=](const Extent& extent) {
    if (extent.size() != 1) fail("this row has one axis, such as 1024");
    return row(narrow(extent[0]));
  };
}

inline CheckedBaseline by_extent(Answer (*row)(int, int)) {
  return [=](const Extent& extent) {
    if (extent.size() != 2) fail("this row has two axes, such as 512x512");
    return row(narrow(extent[0]), narrow(extent[1]));
  };
}

// The baselines `<row>/<name>`.
inline CheckedBaselines zoo(const std::string& name) {
#define ROW(row) {#row "/" + name, by_extent(rows::row)}
  return {ROW(options), ROW(escape),  ROW(gravity), ROW(lattice),   ROW(sparse), ROW(blur), ROW(tiles),
          ROW(bitonic), ROW(product), ROW(cipher),  ROW(molecules), ROW(lookup), ROW(edits)};
#undef ROW
}
