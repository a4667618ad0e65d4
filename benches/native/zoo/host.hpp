// The kernels as functions of the host, one index at a time. They say what a device should give.
#pragma once
#include <algorithm>
#include <cmath>

using uint = unsigned;
using uchar = unsigned char;

#define IN(T) const T* __restrict__
#define OUT(T) T* __restrict__
#define ROTATE(x, by) ((x) << (by) | (x) >> (32 - (by)))

namespace host {
using std::exp, std::fabs, std::log, std::max, std::min, std::sqrt;
inline int X, Y, &I = X;

#define KERNEL inline void
#define DEVICE inline
#define WITHIN(h, w)
#define UNROLL
#include "kernels.cl"
#undef KERNEL
#undef DEVICE
#undef WITHIN
#undef UNROLL

// The two kernels with barriers get their results another way.
inline void tiles(float* c, const float* a, const float* b, int h, int w) { product(c, a, b, h, w); }

inline void bitonic(float* out, const float* keys) {
  float run[256];
  std::copy_n(keys + X / 256 * 256, 256, run);
  std::sort(run, run + 256);
  out[X] = run[X % 256];
}
}  // namespace host
