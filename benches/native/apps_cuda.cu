// The applications in CUDA. A solver's sums stay on the device, and CUB makes them inside the kernels.
#include "apps/butterflies.hpp"
#include "apps/cuda.cuh"
#include <cub/warp/warp_reduce.cuh>

// A thread of a kernel over a vector takes this many elements, to have several loads under way.
constexpr int ITEMS = 4;
inline unsigned blocks_over(u64 n) { return blocks_for(n, THREADS * ITEMS); }

template <class F> __device__ inline void each_own(u64 n, F each) {
  const u64 first = u64(blockIdx.x) * THREADS * ITEMS + threadIdx.x;
  if (first + (ITEMS - 1) * THREADS < n) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) each(first + k * THREADS);
  } else {
    for (u64 i = first; i < n; i += THREADS) each(i);
  }
}

__global__ void dot(double* total, const double* __restrict__ a, const double* __restrict__ b, u64 n) {
  double sum = 0;
  each_own(n, [&](u64 i) { sum += a[i] * b[i]; });
  add_to(total, sum);
}

// Each iteration of conjugate gradients has its own, so one `memset` zeroes those of a whole solution.
struct Sums {
  double rr, pq;
};

__global__ void lower_residual(double* __restrict__ r, const double* __restrict__ q, Sums* sums, u64 n) {
  double alpha = sums[0].rr / sums[0].pq, sum = 0;
  each_own(n, [&](u64 i) { r[i] -= alpha * q[i], sum += r[i] * r[i]; });
  add_to(&sums[1].rr, sum);
}

__global__ void move_and_turn(double* __restrict__ x, double* __restrict__ p, const double* __restrict__ r, const Sums* sums, u64 n) {
  double alpha = sums[0].rr / sums[0].pq, beta = sums[1].rr / sums[0].rr;
  each_own(n, [&](u64 i) { x[i] += alpha * p[i], p[i] = r[i] + beta * p[i]; });
}

struct Solver {
  u64 n;
  Array<double> x, r, p, q;
  Array<Sums> sums;

  Solver(u64 n, int iterations) : n(n), x(n), r(n), p(n), q(n), sums(iterations + 1) {}

  // The rest of an iteration, once `q` and its `pq` are known.
  void advance(int iteration) {
    lower_residual<<<blocks_over(n), THREADS>>>(r, q, &sums[iteration], n);
    move_and_turn<<<blocks_over(n), THREADS>>>(x, p, r, &sums[iteration], n);
  }
};

namespace cg {

constexpr int WARPS = THREADS / 32;

// A warp for each row, since rows have from fifty to five hundred entries.
__global__ void multiply(double* __restrict__ y, const int* __restrict__ offsets, const int* __restrict__ columns,
                         const double* __restrict__ values, const double* __restrict__ x, int n) {
  using Reduce = cub::WarpReduce<double>;
  __shared__ Reduce::TempStorage room[WARPS];
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32, row = blockIdx.x * WARPS + warp;
  if (row >= n) return;
  double sum = 0;
  for (int k = offsets[row] + lane, end = offsets[row + 1]; k < end; k += 32) sum += values[k] * x[columns[k]];
  sum = Reduce(room[warp]).Sum(sum);
  if (lane == 0) y[row] = sum;
}

__global__ void fill_ones(double* v, u64 n) {
  each_own(n, [&](u64 i) { v[i] = 1; });
}

__global__ void start_from_zero(double* rr, double* __restrict__ z, double* __restrict__ r, double* __restrict__ p,
                                const double* __restrict__ v, u64 n) {
  double sum = 0;
  each_own(n, [&](u64 i) { z[i] = 0, r[i] = p[i] = v[i], sum += v[i] * v[i]; });
  add_to(rr, sum);
}

// `v · z`, `z · z` and the squared residual.
__global__ void measure(double* totals, const double* v, const double* z, const double* az, u64 n) {
  double vz = 0, zz = 0, rr = 0;
  each_own(n, [&](u64 i) { vz += v[i] * z[i], zz += z[i] * z[i], rr += (v[i] - az[i]) * (v[i] - az[i]); });
  add_to(&totals[0], vz), add_to(&totals[1], zz), add_to(&totals[2], rr);
}

__global__ void normalise(double* __restrict__ v, const double* __restrict__ z, const double* totals, u64 n) {
  double scale = 1 / sqrt(totals[1]);
  each_own(n, [&](u64 i) { v[i] = scale * z[i]; });
}

struct App : Solver {
  Array<int> offsets, columns;
  Array<double> values, v, totals;
  double shift;

  explicit App(const Problem& problem) : App(problem, Matrix(problem)) {}
  App(const Problem& problem, const Matrix& a)
      : Solver(problem.extent[1], ITERATIONS), offsets(a.offsets), columns(a.columns), values(a.values), v(n), totals(3),
        shift(problem.parameters[1]) {}

  void start() { fill_ones<<<blocks_over(n), THREADS>>>(v, n); }

  void step() {
    sums.clear(), totals.clear();
    start_from_zero<<<blocks_over(n), THREADS>>>(&sums[0].rr, x, r, p, v, n);
    for (int k = 0; k < ITERATIONS; k++) {
      multiply<<<blocks_for(n, WARPS), THREADS>>>(q, offsets, columns, values, p, n);
      dot<<<blocks_over(n), THREADS>>>(&sums[k].pq, p, q, n);
      advance(k);
    }
    multiply<<<blocks_for(n, WARPS), THREADS>>>(q, offsets, columns, values, x, n);
    measure<<<blocks_over(n), THREADS>>>(totals, v, x, q, n);
    normalise<<<blocks_over(n), THREADS>>>(v, x, totals, n);
  }

  std::vector<double> answer() { return {shift + 1 / totals.get(0)}; }
};

}  // namespace cg

namespace mg {

// In one plane: a point's value, the sum of the four beside it, and that of the four on its diagonals.
struct Plane {
  double own, beside, diagonal;
};

__device__ inline Plane plane(const double* __restrict__ u, int n, int z, int y, int x) {
  const double *south = u + row(n, z, y - 1), *own = u + row(n, z, y), *north = u + row(n, z, y + 1);
  int west = (x - 1) & (n - 1), east = (x + 1) & (n - 1);
  return {own[x], own[west] + own[east] + south[x] + north[x], south[west] + south[east] + north[west] + north[east]};
}

__device__ inline Shells shells(Plane below, Plane own, Plane above) {
  return {own.own, own.beside + below.own + above.own, own.diagonal + below.beside + above.beside, below.diagonal + above.diagonal};
}

// A thread of a stencil climbs through some planes, so that three points share each plane's sums.
ANYWHERE int climb(int n) { return n >= 128 ? 8 : 1; }

template <class F> __device__ inline void stencil(const double* __restrict__ u, int n, F each) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, first = blockIdx.z * climb(n);
  Plane below = plane(u, n, first - 1, y, x), own = plane(u, n, first, y, x);
  for (int z = first; z < first + climb(n); z++) {
    Plane above = plane(u, n, z + 1, y, x);
    each(row(n, z, y) + x, shells(below, own, above));
    below = own, own = above;
  }
}

// `v` may be `r`.
__global__ void find_residual(double* r, const double* v, const double* __restrict__ u, int n) {
  stencil(u, n, [&](u64 i, Shells sums) { r[i] = residual(v[i], sums); });
}

__global__ void apply_smoother(double* __restrict__ u, const double* __restrict__ r, int n, Smoother smoother) {
  stencil(r, n, [&](u64 i, Shells sums) { u[i] += smoother(sums); });
}

// These two have a thread for each point of the coarse grid, whose side is `n`.
__global__ void to_coarse(double* __restrict__ coarse, const double* __restrict__ fine, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  auto at = [&](int dz) { return plane(fine, 2 * n, 2 * z + dz, 2 * y + 1, 2 * x + 1); };
  Shells sums = shells(at(0), at(1), at(2));
  coarse[row(n, z, y) + x] = 0.5 * sums.own + 0.25 * sums.faces + 0.125 * sums.edges + 0.0625 * sums.corners;
}

template <bool ADDS> __global__ void to_fine(double* __restrict__ fine, const double* __restrict__ coarse, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  // The two points that this thread has in each of four fine rows.
  auto pair = [&](int k) { return (double2*)(fine + row(2 * n, 2 * z + k / 2, 2 * y + k % 2)) + x; };
  double2 values[4], old[4];
  for (int k = 0; k < 4; k++) {
    const double* from = coarse + row(n, z - 1 + k / 2, y - 1 + k % 2);
    values[k] = {0.5 * (from[(x - 1) & (n - 1)] + from[x]), from[x]};
    old[k] = ADDS ? *pair(k) : double2{0, 0};
  }
  auto halve = [&](int k, int other) { values[k] = {0.5 * (values[k].x + values[other].x), 0.5 * (values[k].y + values[other].y)}; };
  halve(0, 1), halve(2, 3), halve(0, 2), halve(1, 3);
  for (int k = 0; k < 4; k++) *pair(k) = {old[k].x + values[k].x, old[k].y + values[k].y};
}

struct Port {
  template <class T> using Array = ::Array<T>;

  // Blocks divide the grid, so no thread tests its index.
  static dim3 block(int n) { return dim3(std::min(n, 64), std::min(n, 4)); }
  static dim3 grid(int n, int planes = 1) { return dim3(n / block(n).x, n / block(n).y, n / planes); }

  static void residual(double* r, const double* v, const double* u, int n) {
    find_residual<<<grid(n, climb(n)), block(n)>>>(r, v, u, n);
  }
  static void smooth(double* u, const double* r, int n, Smoother smoother) {
    apply_smoother<<<grid(n, climb(n)), block(n)>>>(u, r, n, smoother);
  }
  static void restrict_to(double* coarse, const double* fine, int n) { to_coarse<<<grid(n), block(n)>>>(coarse, fine, n); }
  static void interpolate(double* fine, const double* coarse, int n, bool adds) {
    auto kernel = adds ? to_fine<true> : to_fine<false>;
    kernel<<<grid(n), block(n)>>>(fine, coarse, n);
  }
  static double sum_of_squares(const double* r, u64 n) {
    static Array<double> total(1);
    total.clear();
    dot<<<blocks_over(n), THREADS>>>(total, r, r, n);
    return total.get(0);
  }
};

}  // namespace mg

namespace ft {

// A block transforms some lines in shared memory. With a spare place after each value of all the lines,
// neither order of copying meets a bank conflict. `to` may be `from`.
template <bool FORWARD, int LINES> __global__ void along(Axis axis, Complex* to, const Complex* from, const Complex* __restrict__ roots) {
  extern __shared__ Complex tile[];
  constexpr int PITCH = LINES + 1;
  const u64 start = axis.start(blockIdx.x * LINES);
  const int shift = __ffs(axis.n) - 1;
  // Neighbouring threads take neighbours in global memory.
  auto each_value = [&](auto copy) {
#pragma unroll 4
    for (int k = threadIdx.x; k < LINES * axis.n; k += blockDim.x) {
      bool are_rows = axis.stride == 1;
      int i = are_rows ? k & (axis.n - 1) : k / LINES, line = are_rows ? k >> shift : k % LINES;
      copy(tile[i * PITCH + line], start + (are_rows ? k : u64(i) * axis.stride + line));
    }
  };
  each_value([&](Complex& own, u64 at) { own = from[at]; });
  __syncthreads();
  transform<FORWARD>(tile + threadIdx.x % LINES, PITCH, axis.n, roots, threadIdx.x / LINES, blockDim.x / LINES, [] { __syncthreads(); });
  each_value([&](Complex& own, u64 at) { to[at] = own; });
}

struct Transforms {
  static constexpr bool REVERSES_BITS = true;
  Box box;
  Array<Complex> table;

  explicit Transforms(Box box) : box(box), table(roots(std::max({box.depth, box.height, box.width}))) {}

  template <bool FORWARD> void all_axes(Complex* to, const Complex* from) {
    for (Axis axis : axes(box)) {
      // Eight lines side by side fill a cache line. Long ones would leave room for only one block.
      int lines = axis.n <= 512 ? 8 : 4, bytes = axis.n * (lines + 1) * sizeof(Complex);
      auto kernel = lines == 8 ? along<FORWARD, 8> : along<FORWARD, 4>;
      OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
      kernel<<<box.points() / axis.n / lines, std::min(axis.n, 512), bytes>>>(axis, to, from, table);
      from = to;
    }
  }
  void forward(Complex* to, const Complex* from) { all_axes<true>(to, from); }
  void inverse(Complex* to, const Complex* from) { all_axes<false>(to, from); }
};

}  // namespace ft

namespace tealeaf {

// The host looks at the residual after so many iterations.
constexpr int BATCH = 20;

// A thread has one column of `ITEMS` rows, which share their loads. This sums what `each` returns.
template <class F> __device__ inline double each_cell(int n, F each) {
  const int x = blockIdx.x * THREADS + threadIdx.x, first = blockIdx.y * ITEMS;
  double sum = 0;
  if (x < n && first + ITEMS <= n) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) sum += each(first + k, x);
  } else if (x < n) {
    for (int y = first; y < n; y++) sum += each(y, x);
  }
  return sum;
}

__device__ inline double times(const double* u, const double* ky, const double* kx, int n, int y, int x) {
  return conduct(u, ky, kx, y * n + x, y > 0 ? n : 0, y < n - 1 ? n : 0, x > 0, x < n - 1);
}

__global__ void initialise(double* u, Plate plate) {
  each_cell(plate.n, [&](int y, int x) { return plate.initialise(u, y, x), 0; });
}

__global__ void guess(double* rr, double* __restrict__ r, double* __restrict__ p, const double* __restrict__ u, Plate plate) {
  add_to(rr, each_cell(plate.n, [&](int y, int x) {
           int i = y * plate.n + x;
           p[i] = r[i] = u[i] - times(u, plate.ky, plate.kx, plate.n, y, x);
           return r[i] * r[i];
         }));
}

__global__ void multiply(double* pq, double* __restrict__ q, const double* __restrict__ p, const double* __restrict__ ky,
                         const double* __restrict__ kx, int n) {
  add_to(pq, each_cell(n, [&](int y, int x) { return p[y * n + x] * (q[y * n + x] = times(p, ky, kx, n, y, x)); }));
}

__global__ void weigh(double* total, const double* u, Plate plate) {
  add_to(total, each_cell(plate.n, [&](int y, int x) { return plate.weigh(u, y, x); }));
}

// The solver's `x` is the temperature.
struct App : Solver {
  Array<double> ky, kx, total;
  Plate plate;
  dim3 grid;

  explicit App(const Problem& problem)
      : Solver(problem.extent[1] * problem.extent[2], MOST_ITERATIONS), ky(n), kx(n), total(1), plate{int(problem.extent[1]), ky, kx},
        grid(blocks_for(plate.n), blocks_for(plate.n, ITEMS)) {}

  void start() { initialise<<<grid, THREADS>>>(x, plate); }

  void step() {
    sums.clear();
    guess<<<grid, THREADS>>>(&sums[0].rr, r, p, x, plate);
    for (int done = 0; done < MOST_ITERATIONS;) {
      multiply<<<grid, THREADS>>>(&sums[done].pq, q, p, ky, kx, plate.n);
      advance(done++);
      if (done % BATCH == 0 && std::sqrt(sums.get(done).rr) < GOAL) return;
    }
    fail("a step has not converged");
  }

  std::vector<double> answer() {
    total.clear();
    weigh<<<grid, THREADS>>>(total, x, plate);
    return {total.get(0)};
  }
};

}  // namespace tealeaf

int main(int argc, char** argv) {
  return answer_checked(argc, argv,
                        {{"nas-cg/CUDA", baseline<cg::App>(cg::CLASSES)},
                         {"nas-mg/CUDA", baseline<mg::App<mg::Port>>(mg::CLASSES)},
                         {"nas-ft/CUDA", baseline<ft::App<ft::Transforms>>(ft::CLASSES)},
                         {"tealeaf/CUDA", baseline<tealeaf::App>(tealeaf::CLASSES)}});
}
