// The plain ports' Fourier transform of a power of two, in place, two radix-2 stages at a time.
//
// The forward one leaves the frequencies in bit-reversed order, and the inverse takes them so.
// That saves both a permutation. A value is one complex number on a GPU, and a vector of them on a CPU.
#pragma once
#include "problems.hpp"

namespace ft {

template <class T> ANYWHERE ComplexOf<T> operator+(const ComplexOf<T>& a, const ComplexOf<T>& b) { return {a.re + b.re, a.im + b.im}; }
template <class T> ANYWHERE ComplexOf<T> operator-(const ComplexOf<T>& a, const ComplexOf<T>& b) { return {a.re - b.re, a.im - b.im}; }

// Element `span + k` is `exp(-πi k / span)`, for each power of two `span` below `n`.
inline std::vector<Complex> roots(int n) {
  std::vector<Complex> all(n);
  for (int span = 1; span < n; span *= 2)
    for (int k = 0; k < span; k++) all[span + k] = {std::cos(M_PI * k / span), -std::sin(M_PI * k / span)};
  return all;
}

template <bool FORWARD, class T> ANYWHERE void butterfly(ComplexOf<T>& a, ComplexOf<T>& b, Complex w) {
  if constexpr (FORWARD) {
    ComplexOf<T> d = a - b;
    a = a + b, b = {d.re * w.re - d.im * w.im, d.im * w.re + d.re * w.im};
  } else {
    ComplexOf<T> t{b.re * w.re + b.im * w.im, b.im * w.re - b.re * w.im};
    b = a - t, a = a + t;
  }
}

// Butterfly `j` of the two stages whose pairs are `span` and twice that apart.
template <bool FORWARD, class T> ANYWHERE void two_stages(ComplexOf<T>* line, int pitch, int j, int span, const Complex* roots) {
  int k = j & (span - 1), step = span * pitch;
  ComplexOf<T>* x = line + (4 * (j - k) + k) * pitch;
  ComplexOf<T> a = x[0], b = x[step], c = x[2 * step], d = x[3 * step];
  Complex near = roots[span + k], far = roots[2 * span + k], turned{far.im, -far.re};
  if (!FORWARD) butterfly<FORWARD>(a, b, near), butterfly<FORWARD>(c, d, near);
  butterfly<FORWARD>(a, c, far), butterfly<FORWARD>(b, d, turned);
  if (FORWARD) butterfly<FORWARD>(a, b, near), butterfly<FORWARD>(c, d, near);
  x[0] = a, x[step] = b, x[2 * step] = c, x[3 * step] = d;
}

// The values of the line are `pitch` apart. This caller does the butterflies `first`, `first + stride`
// and so on, and `sync` waits for those who do the others.
template <bool FORWARD, class T, class Sync>
ANYWHERE void transform(ComplexOf<T>* line, int pitch, int n, const Complex* roots, int first, int stride, Sync sync) {
  // An odd power of two has a single stage, between neighbours.
  const int least = n & 0x55555555 ? 1 : 2;
  auto single_stage = [&] {
    for (int j = first; j < n / 2; j += stride) butterfly<FORWARD>(line[2 * j * pitch], line[(2 * j + 1) * pitch], {1, 0});
    sync();
  };
  if (least == 2 && !FORWARD) single_stage();
  for (int span = FORWARD ? n / 4 : least; least <= span && span < n; span = FORWARD ? span / 4 : span * 4) {
    for (int j = first; j < n / 4; j += stride) two_stages<FORWARD>(line, pitch, j, span, roots);
    sync();
  }
  if (least == 2 && FORWARD) single_stage();
}

// The lines of a box along one axis. Those with neighbouring numbers are side by side, unless they are rows.
struct Axis {
  int n, stride;
  ANYWHERE u64 start(unsigned line) const { return u64(line / stride) * stride * n + line % stride; }
};

inline std::array<Axis, 3> axes(Box box) { return {{{box.width, 1}, {box.height, box.width}, {box.depth, box.height * box.width}}}; }

}  // namespace ft
