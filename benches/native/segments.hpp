// The segments and the sparse matrices of cli/src/bench/linear/segments.rs.
#pragma once
#include "harness.hpp"

#ifdef __CUDACC__
#define EVERYWHERE __host__ __device__
#else
#define EVERYWHERE
#endif

EVERYWHERE inline unsigned noise_bits(u64 seed, u64 position) {
  u64 mixed = (position + (seed << 48)) * 0x9E3779B97F4A7C15ull;
  return unsigned(((mixed ^ (mixed >> 31)) * 0xD6E8FEB86659FD93ull) >> 40);
}

enum class Pattern { EVEN, SKEWED, SCATTERED };

inline std::vector<int> offsets_of(Pattern pattern, u64 n) {
  if (n > INT32_MAX) fail("its offsets have 32 bits");
  std::vector<int> offsets{0};
  for (u64 end = 0, segment = 0; end < n; segment++) {
    int bits = noise_bits(3, segment);
    if (pattern == Pattern::EVEN) end += 8 + bits % 17;
    else if (pattern == Pattern::SCATTERED) end += 130 + bits % 131;
    else end += segment == 100 ? n / 2 : std::max(bits % 64 - 16, 0);
    offsets.push_back(int(std::min(end, n)));
  }
  return offsets;
}

EVERYWHERE inline int column_of(Pattern pattern, u64 entry, u64 n, u64 rows) {
  u64 band = pattern == Pattern::SCATTERED ? rows : 2048;
  return int((entry * rows / n + noise_bits(4, entry) % band) % rows);
}
