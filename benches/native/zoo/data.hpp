// The zoo's inputs, samples and checksums, as in noise.rs, check.rs and zoo/sample.rs of cli/src/bench.
#pragma once
#include "../harness.hpp"
#include "host.hpp"
#include <climits>
#include <cstring>

inline uint bits(u64 seed, u64 position) {
  u64 mixed = (position + (seed << 48)) * 0x9E3779B97F4A7C15ull;
  return (mixed ^ mixed >> 31) * 0xD6E8FEB86659FD93ull >> 40;
}

inline float noise(u64 seed, u64 position) { return bits(seed, position) / 16777216.0f; }

// The kernels index with `int`.
inline int narrow(u64 len) {
  if (len > INT_MAX) fail("an array has 2^31 elements or more; give a smaller size");
  return int(len);
}

template <class F> auto table(u64 len, F at) {
  std::vector<decltype(at(0))> all(narrow(len));
  for (u64 i = 0; i < len; i++) all[i] = at(i);
  return all;
}

inline std::vector<float> noisy(u64 seed, u64 len) {
  return table(len, [=](u64 i) { return noise(seed, i); });
}

inline double magnitude(double x) { return std::fabs(x); }
inline double magnitude(host::Force f) { return magnitude(f.x) + magnitude(f.y) + magnitude(f.z); }
inline double magnitude(host::Block block) {
  double sum = 0;
  for (uint word : block.words) sum += word;
  return sum;
}

inline std::vector<u64> sample_positions(u64 len) {
  std::vector<u64> positions;
  for (u64 at = 0; at < len; at += len / 256 | 1) positions.push_back(at);
  positions.push_back(len - 1);
  return positions;
}

// Checks an element's bits, or its size if there is a tolerance, and gives its term of the checksum.
template <class T> double checked(u64 at, const T& found, const T& expected, double tolerance = 0) {
  double ours = magnitude(found), theirs = magnitude(expected);
  if (tolerance ? !(std::fabs(ours - theirs) <= tolerance) : std::memcmp(&found, &expected, sizeof found))
    fail("wrong result: element " + std::to_string(at) + " has the magnitude " + std::to_string(ours) +
         ", and the host's " + std::to_string(theirs));
  return ours * (1 + at % 7);
}
