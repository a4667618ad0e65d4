// The applications with OpenMP's threads and vectors.
#include "apps/butterflies.hpp"
#include "apps/openmp.hpp"
#include <omp.h>

// The sum of `term` over a range. g++ 12 keeps a plain `simd reduction` in memory, and these in registers.
template <int LANES = 16, class F> ANYWHERE double sum_over(long i, long end, F term) {
  double lanes[LANES] = {}, sum = 0;
  for (; i + LANES <= end; i += LANES) {
#pragma omp simd
    for (int k = 0; k < LANES; k++) lanes[k] += term(i + k);
  }
  for (; i < end; i++) sum += term(i);
  for (double lane : lanes) sum += lane;
  return sum;
}

// The same over `0..n`, with a share for each thread.
template <class F> double parallel_sum(long n, F term) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum) firstprivate(term)
  {
    long me = omp_get_thread_num(), all = omp_get_num_threads();
    sum += sum_over(n * me / all / 8 * 8, me + 1 == all ? n : n * (me + 1) / all / 8 * 8, term);
  }
  return sum;
}

// Conjugate gradients.
struct Solver {
  long n;
  Array<double> x, r, p, q;
  double rr = 0;

  explicit Solver(long n) : n(n), x(n), r(n), p(n), q(n) {}

  // The rest of an iteration, once `q = A p` and `p · q` are known.
  void advance(double pq) {
    double *x = this->x, *r = this->r, *p = this->p, *q = this->q, alpha = rr / pq;
    double next = parallel_sum(n, [=](long i) { return r[i] -= alpha * q[i], r[i] * r[i]; }), beta = next / rr;
#pragma omp parallel for simd firstprivate(alpha, beta)
    for (long i = 0; i < n; i++) x[i] += alpha * p[i], p[i] = r[i] + beta * p[i];
    rr = next;
  }
};

namespace cg {

double with_gathers(const double* values, const int* columns, const double* x, long k, long end) {
  return sum_over<8>(k, end, [=](long k) { return values[k] * x[columns[k]]; });
}

__attribute__((optimize("no-tree-vectorize"))) double with_loads(const double* values, const int* columns, const double* x, long k, long end) {
  double sums[4] = {};
  for (; k + 4 <= end; k += 4)
    for (int j = 0; j < 4; j++) sums[j] += values[k + j] * x[columns[k + j]];
  for (; k < end; k++) sums[0] += values[k] * x[columns[k]];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

using RowTimes = decltype(&with_loads);

struct App : Solver {
  Array<int> offsets, columns;
  Array<double> values, v;
  double shift, vz = 0, squared_residual = 0;
  RowTimes row_times;

  explicit App(const Problem& problem) : App(problem, Matrix(problem)) {}
  App(const Problem& problem, const Matrix& a)
      : Solver(problem.extent[1]), offsets(a.offsets), columns(a.columns), values(a.values), v(n), shift(problem.parameters[1]) {
    // A gather is quick on some CPUs and very slow on others.
    auto seconds = [&](RowTimes way) { return row_times = way, time_on_host([&] { multiply(v); }); };
    row_times = seconds(with_gathers) < seconds(with_loads) ? with_gathers : with_loads;
  }

  // `q = A from`. Returns `from · q`.
  double multiply(const double* from) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long row = 0; row < n; row++) {
      q[row] = row_times(values, columns, from, offsets[row], offsets[row + 1]);
      sum += from[row] * q[row];
    }
    return sum;
  }

  void start() { std::fill_n(&v[0], n, 1.0); }

  void step() {
    double *v = this->v, *z = x, *r = this->r, *p = this->p, *az = q;
    rr = parallel_sum(n, [=](long i) { return z[i] = 0, r[i] = p[i] = v[i], v[i] * v[i]; });
    for (int k = 0; k < ITERATIONS; k++) advance(multiply(p));
    multiply(z);
    squared_residual = parallel_sum(n, [=](long i) { return (v[i] - az[i]) * (v[i] - az[i]); });
    vz = parallel_sum(n, [=](long i) { return v[i] * z[i]; });
    double scale = 1 / std::sqrt(parallel_sum(n, [=](long i) { return z[i] * z[i]; }));
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) v[i] = scale * z[i];
  }

  std::vector<double> answer() { return {shift + 1 / vz}; }
};

}  // namespace cg

namespace mg {

// As in NAS's own code, a stencil first adds up the rows around its row. Three points share each such sum.
struct Port {
  template <class T> using Array = ::Array<T>;
  static constexpr int LONGEST = 1024;

  // Room for a row, with a place before and after it for the value at its other end.
  struct Line {
    alignas(64) double room[8 + LONGEST + 1];
    double& operator[](long x) { return room[8 + x]; }
    void wrap(int n) { (*this)[-1] = (*this)[n - 1], (*this)[n] = (*this)[0]; }
  };

  template <class F> static void for_rows(int n, F each) {
#pragma omp parallel for collapse(2) firstprivate(each) if (n > 8)
    for (int z = 0; z < n; z++)
      for (int y = 0; y < n; y++) each(z, y);
  }

  // Gives `each` the value in a row, the sum of the four beside it and that of the four on the diagonals.
  template <class F> static ANYWHERE void across(const double* u, int n, int z, int y, F each) {
    auto at = [=](int dz, int dy) { return u + row(n, z + dz, y + dy); };
    const double *own = at(0, 0), *a = at(0, -1), *b = at(0, 1), *c = at(-1, 0), *d = at(1, 0);
    const double *e = at(-1, -1), *f = at(-1, 1), *g = at(1, -1), *h = at(1, 1);
#pragma omp simd
    for (long x = 0; x < n; x++) each(x, own[x], a[x] + b[x] + c[x] + d[x], e[x] + f[x] + g[x] + h[x]);
  }

  template <class F> static void stencil(const double* u, int n, F each) {
    for_rows(n, [=](int z, int y) {
      Line own, beside, diagonal;
      across(u, n, z, y, [&](long x, double a, double b, double c) { own[x] = a, beside[x] = b, diagonal[x] = c; });
      own.wrap(n), beside.wrap(n), diagonal.wrap(n);
      const u64 start = row(n, z, y);
#pragma omp simd
      for (long x = 0; x < n; x++)
        each(start + x, own[x], own[x - 1] + own[x + 1] + beside[x], beside[x - 1] + beside[x + 1] + diagonal[x],
             diagonal[x - 1] + diagonal[x + 1]);
    });
  }

  static void residual(double* r, const double* v, const double* u, int n) {
    stencil(u, n, [=](u64 i, auto... sums) { r[i] = mg::residual(v[i], {sums...}); });
  }

  static void smooth(double* u, const double* r, int n, Smoother smoother) {
    stencil(r, n, [=](u64 i, auto... sums) { u[i] += smoother({sums...}); });
  }

  // In these two, `n` is the side of the coarse grid.
  static void restrict_to(double* coarse, const double* fine, int n) {
    for_rows(n, [=](int z, int y) {
      Line line;
      across(fine, 2 * n, 2 * z + 1, 2 * y + 1, [&](long x, double a, double b, double c) { line[x] = 0.5 * a + 0.25 * b + 0.125 * c; });
      line.wrap(2 * n);
      double* to = coarse + row(n, z, y);
#pragma omp simd
      for (long x = 0; x < n; x++) to[x] = line[2 * x + 1] + 0.5 * (line[2 * x] + line[2 * x + 2]);
    });
  }

  static void interpolate(double* fine, const double* coarse, int n, bool adds) {
    for_rows(2 * n, [=](int z, int y) {
      auto at = [=](int dz, int dy) { return coarse + row(n, (z - dz) >> 1, (y - dy) >> 1); };
      const double *a = at(0, 0), *b = at(0, 1), *c = at(1, 0), *d = at(1, 1);
      Line line;
#pragma omp simd
      for (long x = 0; x < n; x++) line[x] = 0.25 * (a[x] + b[x] + c[x] + d[x]);
      line.wrap(n);
      double* to = fine + row(2 * n, z, y);
      if (adds) {
#pragma omp simd
        for (long x = 0; x < n; x++) to[2 * x] += 0.5 * (line[x - 1] + line[x]), to[2 * x + 1] += line[x];
      } else {
#pragma omp simd
        for (long x = 0; x < n; x++) to[2 * x] = 0.5 * (line[x - 1] + line[x]), to[2 * x + 1] = line[x];
      }
    });
  }

  static double sum_of_squares(const double* r, u64 n) {
    return parallel_sum(n, [=](long i) { return r[i] * r[i]; });
  }
};

}  // namespace mg

namespace ft {

// A thread copies some lines into a tile that stays in its cache, with a line in each lane of the vectors.
struct Transforms {
  static constexpr bool REVERSES_BITS = true;
#ifdef __AVX512F__
  static constexpr int LANES = 8;
#else
  static constexpr int LANES = 4;
#endif
  static constexpr int LINES = 16, VECTORS = LINES / LANES;
  typedef double Vector __attribute__((vector_size(8 * LANES)));

  Box box;
  Complex *u, *spectrum;
  std::vector<Complex> table;

  Transforms(Box box, Complex* u, Complex* spectrum)
      : box(box), u(u), spectrum(spectrum), table(roots(std::max({box.depth, box.height, box.width}))) {}

  // Transposes a square of doubles, whose rows are so many vectors apart.
  static ANYWHERE void transpose(Vector* to, long to_pitch, const Vector* from, long from_pitch) {
    typedef long Places __attribute__((vector_size(8 * LANES)));
    Places lower;
    Vector rows[LANES], next[LANES];
    for (int k = 0; k < LANES; k++) lower[k] = k / 2 + k % 2 * LANES, rows[k] = from[k * from_pitch];
    for (int done = 1; done < LANES; done *= 2) {
      for (int k = 0; k < LANES; k++) next[k] = __builtin_shuffle(rows[k / 2], rows[(k + LANES) / 2], lower + k % 2 * LANES / 2);
      for (int k = 0; k < LANES; k++) rows[k] = next[k];
    }
    for (int k = 0; k < LANES; k++) to[k * to_pitch] = rows[k];
  }

  template <bool FORWARD> void along_rows(long n, Complex* to, const Complex* from) {
    const long pitch = 2 * n / LANES;
#pragma omp parallel
    {
      std::vector<ComplexOf<Vector>> tile(n);
#pragma omp for
      for (u64 start = 0; start < box.points(); start += LANES * n) {
        for (long k = 0; k < pitch; k++) transpose(&tile[0].re + k * LANES, 1, (const Vector*)(from + start) + k, pitch);
        transform<FORWARD>(tile.data(), 1, n, table.data(), 0, 1, [] {});
        for (long k = 0; k < pitch; k++) transpose((Vector*)(to + start) + k, pitch, &tile[0].re + k * LANES, 1);
      }
    }
  }

  template <bool FORWARD> void along(Axis axis, Complex* all) {
    const long n = axis.n, stride = axis.stride;
#pragma omp parallel
    {
      std::vector<ComplexOf<Vector>> tile(VECTORS * n);
      auto each_value = [&](u64 start, auto copy) {
        for (long i = 0; i < n; i++)
          for (int v = 0; v < VECTORS; v++) {
            double *re = (double*)&tile[v * n + i].re, *im = (double*)&tile[v * n + i].im;
#pragma omp simd
            for (long k = 0; k < LANES; k++) copy(re[k], im[k], all[start + i * stride + v * LANES + k]);
          }
      };
#pragma omp for
      for (u64 line = 0; line < box.points() / n; line += LINES) {
        each_value(axis.start(line), [](double& re, double& im, Complex& value) { re = value.re, im = value.im; });
        for (int v = 0; v < VECTORS; v++) transform<FORWARD>(&tile[v * n], 1, n, table.data(), 0, 1, [] {});
        each_value(axis.start(line), [](double& re, double& im, Complex& value) { value.re = re, value.im = im; });
      }
    }
  }

  template <bool FORWARD> void all_axes(Complex* to, const Complex* from) {
    auto [x, y, z] = axes(box);
    along_rows<FORWARD>(x.n, to, from), along<FORWARD>(y, to), along<FORWARD>(z, to);
  }
  void forward() { all_axes<true>(spectrum, u); }
  void inverse() { all_axes<false>(u, spectrum); }
};

}  // namespace ft

namespace tealeaf {

// The solver's `x` is the temperature.
struct App : Solver {
  Array<double> ky, kx;
  Plate plate;

  explicit App(const Problem& problem)
      : Solver(problem.extent[1] * problem.extent[2]), ky(n), kx(n), plate{int(problem.extent[1]), ky, kx} {}

  // Gives `each` the cells of `A u`, and sums what it returns. The walls stay out of the vector loop.
  template <class F> double multiply(const double* u, F each) {
    const int side = plate.n;
    const double *ky = plate.ky, *kx = plate.kx;
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) firstprivate(each)
    for (int y = 0; y < side; y++) {
      const int south = y > 0 ? side : 0, north = y < side - 1 ? side : 0;
      auto cell = [=](long i, int west, int east) { return each(i, conduct(u, ky, kx, i, south, north, west, east)); };
      const long first = long(y) * side, last = first + side - 1;
      sum += cell(first, 0, 1) + sum_over(first + 1, last, [=](long i) { return cell(i, 1, 1); }) + cell(last, 1, 0);
    }
    return sum;
  }

  void start() {
#pragma omp parallel for
    for (int y = 0; y < plate.n; y++)
      for (int column = 0; column < plate.n; column++) plate.initialise(x, y, column);
  }

  void step() {
    double *u = x, *r = this->r, *p = this->p, *q = this->q;
    rr = multiply(u, [=](long i, double au) { return p[i] = r[i] = u[i] - au, r[i] * r[i]; });
    for (int done = 0; !(std::sqrt(rr) < GOAL); done++) {
      if (done == MOST_ITERATIONS) fail("a step has not converged");
      advance(multiply(p, [=](long i, double ap) { return q[i] = ap, p[i] * ap; }));
    }
  }

  std::vector<double> answer() {
    return {parallel_sum(n, [plate = plate, u = &x[0]](int i) { return plate.weigh(u, i / plate.n, i % plate.n); })};
  }
};

}  // namespace tealeaf

int main(int argc, char** argv) {
  return answer_checked(argc, argv,
                        {{"nas-cg/OpenMP", baseline<cg::App>(cg::CLASSES)},
                         {"nas-mg/OpenMP", baseline<mg::App<mg::Port>>(mg::CLASSES)},
                         {"nas-ft/OpenMP", baseline<ft::App<ft::Transforms>>(ft::CLASSES)},
                         {"tealeaf/OpenMP", baseline<tealeaf::App>(tealeaf::CLASSES)}});
}
