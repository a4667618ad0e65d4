// The problems of `guanaco bench apps`, their inputs and their published answers, for all ports.
// cli/src/bench/apps explains each application. The ports do the same passes over memory.
#pragma once
#include "../harness.hpp"
#include <array>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline __attribute__((always_inline))
#endif

struct Problem {
  // The number of steps, and then the extent of the grid or the vector.
  Extent extent;
  std::vector<double> answer, parameters;
};

struct Classes {
  std::vector<Problem> problems;
  double tolerance;
};

// An `App` is made from a problem, and has `start`, `step` and `answer`. The last waits for the device.
// As in guanaco's program, one step warms up, and then whole runs are timed for about two seconds.
template <class App> CheckedBaseline baseline(const Classes& classes) {
  return [&classes](const Extent& extent) {
    auto is_asked = [&](const Problem& problem) { return problem.extent == extent; };
    auto problem = std::find_if(classes.problems.begin(), classes.problems.end(), is_asked);
    if (problem == classes.problems.end()) fail("no class has this extent");
    App app(*problem);
    u64 steps = 1;
    std::vector<double> found, samples;
    auto run = [&] {
      app.start();
      for (u64 step = 0; step < steps; step++) app.step();
      found = app.answer();
    };
    run();
    steps = extent[0];
    for (double spent = 0; spent < 2 && samples.size() < 15; spent += samples.back()) {
      samples.push_back(seconds_for(1, run));
      double error = 0, size = 0;
      for (size_t k = 0; k < found.size(); k++)
        error = std::hypot(error, found[k] - problem->answer[k]), size = std::hypot(size, problem->answer[k]);
      if (!(error <= classes.tolerance * size)) {
        char text[100];
        std::snprintf(text, sizeof text, "wrong result: %.13g, not %.13g (error %.1e)", found[0], problem->answer[0], error / size);
        fail(text);
      }
    }
    return Answer{median(samples), {}};
  };
}

// The generator of the NAS benchmarks.
struct Random {
  static constexpr u64 MULTIPLIER = 1220703125, MODULUS = 1ull << 46;
  u64 state = 314159265;

  // The factor that skips so many numbers.
  static u64 jump(u64 count) {
    u64 factor = 1;
    for (u64 square = MULTIPLIER; count; count /= 2, square *= square) factor *= count % 2 ? square : 1;
    return factor;
  }
  ANYWHERE Random after(u64 jump) const { return {state * jump % MODULUS}; }
  ANYWHERE double draw() { return double(std::int64_t(state = after(MULTIPLIER).state)) / MODULUS; }
};

namespace cg {

constexpr int ITERATIONS = 25;
// The parameters are the random entries of a vector, and the shift.
inline const Classes CLASSES{{{{15, 1400}, {8.5971775078648}, {7, 10}},
                              {{15, 7000}, {10.362595087124}, {8, 12}},
                              {{15, 14000}, {17.130235054029}, {11, 20}},
                              {{75, 75000}, {22.712745482631}, {13, 60}},
                              {{75, 150000}, {28.973605592845}, {15, 110}},
                              {{100, 1500000}, {52.514532105794}, {21, 500}}},
                             1e-10};

struct Matrix {
  std::vector<int> offsets{0}, columns;
  std::vector<double> values;

  explicit Matrix(const Problem& problem) {
    using Sparse = std::vector<std::pair<int, double>>;
    constexpr double LEAST = 0.1;
    const int n = problem.extent[1], places = 1 << int(std::ceil(std::log2(n)));
    // For each row, `multiples` has the vectors with an entry there, and their factors.
    std::vector<Sparse> vectors(n), multiples(n);
    Random random;
    random.draw();
    double weight = 1, ratio = std::pow(LEAST, 1.0 / n);
    for (int own = 0; own < n; own++, weight *= ratio) {
      Sparse& vector = vectors[own];
      auto find = [&](int place) { return std::find_if(vector.begin(), vector.end(), [=](auto entry) { return entry.first == place; }); };
      while (vector.size() < problem.parameters[0]) {
        double value = random.draw();
        int place = int(random.draw() * places);
        if (place < n && find(place) == vector.end()) vector.push_back({place, value});
      }
      if (find(own) != vector.end()) vector.erase(find(own));
      vector.push_back({own, 0.5});
      for (auto [row, value] : vector) multiples[row].push_back({own, weight * value});
    }
    constexpr int BATCH = 4096;
    for (int first = 0; first < n; first += BATCH) {
      std::vector<Sparse> rows(std::min(BATCH, n - first));
#pragma omp parallel for
      for (int k = 0; k < int(rows.size()); k++) {
        rows[k] = {{first + k, LEAST - problem.parameters[1]}};
        for (auto [vector, factor] : multiples[first + k])
          for (auto [column, value] : vectors[vector]) rows[k].push_back({column, factor * value});
        std::sort(rows[k].begin(), rows[k].end());
      }
      for (const Sparse& row : rows) {
        for (auto [column, value] : row) {
          if (int(columns.size()) == offsets.back() || columns.back() != column) columns.push_back(column), values.push_back(0);
          values.back() += value;
        }
        offsets.push_back(columns.size());
      }
    }
  }
};

}  // namespace cg

namespace mg {

// The parameters are the smoother's weights.
inline const std::vector<double> SMALL{-3.0 / 8, 1.0 / 32, -1.0 / 64}, LARGE{-3.0 / 17, 1.0 / 33, -1.0 / 61};
inline const Classes CLASSES{{{{4, 32, 32, 32}, {5.307707005734e-5}, SMALL},
                              {{4, 128, 128, 128}, {6.467329375339e-6}, SMALL},
                              {{4, 256, 256, 256}, {2.433365309069e-6}, SMALL},
                              {{20, 256, 256, 256}, {1.800564401355e-6}, LARGE},
                              {{20, 512, 512, 512}, {5.706732285740e-7}, LARGE},
                              {{50, 1024, 1024, 1024}, {1.583275060440e-10}, LARGE}},
                             1e-8};

// A point's value, and the sums of its neighbours across faces, edges and corners.
struct Shells {
  double own, faces, edges, corners;
};

ANYWHERE double residual(double v, Shells u) { return v + 8.0 / 3 * u.own - 1.0 / 6 * u.edges - 1.0 / 12 * u.corners; }

struct Smoother {
  double own, faces, edges;
  ANYWHERE double operator()(Shells r) const { return own * r.own + faces * r.faces + edges * r.edges; }
};

// Where row `y` of plane `z` starts. The side `n` is a power of two, and both indices wrap around.
ANYWHERE u64 row(int n, int z, int y) { return u64((z & (n - 1)) * n + (y & (n - 1))) * n; }

// The twenty points where the right side is not zero, with its value there.
inline std::vector<std::pair<u64, double>> charges(u64 points) {
  std::vector<std::pair<double, u64>> extremes;
  Random random;
  const double margin = 100.0 / points;
  for (u64 at = 0; at < points; at++)
    if (double number = random.draw(); number < margin || number > 1 - margin) extremes.push_back({number, at});
  std::sort(extremes.begin(), extremes.end());
  std::vector<std::pair<u64, double>> found;
  for (int k = 0; k < 10; k++) found.push_back({extremes[k].second, -1}), found.push_back({extremes.rbegin()[k].second, 1});
  return found;
}

// `Port` has the arrays and the four stencils.
template <class Port> struct App {
  using Array = typename Port::template Array<double>;
  int side;
  Smoother smoother;
  Array v;
  // From the finest grid to the coarsest.
  std::vector<Array> u, r;

  explicit App(const Problem& problem)
      : side(problem.extent[1]), smoother{problem.parameters[0], problem.parameters[1], problem.parameters[2]}, v(points(side)) {
    for (int n = side; n >= 2; n /= 2) u.emplace_back(points(n)), r.emplace_back(points(n));
    for (auto [at, charge] : charges(points(side))) v.set(at, charge);
  }
  static u64 points(int n) { return u64(n) * n * n; }

  void v_cycle(int level) {
    int n = side >> level;
    if (n > 2) {
      Port::restrict_to(r[level + 1], r[level], n / 2);
      v_cycle(level + 1);
      Port::interpolate(u[level], u[level + 1], n / 2, level == 0);
      Port::residual(r[level], level == 0 ? v : r[level], u[level], n);
    } else {
      u[level].clear();
    }
    Port::smooth(u[level], r[level], n, smoother);
  }

  void start() { u[0].clear(), Port::residual(r[0], v, u[0], side); }
  void step() { v_cycle(0), Port::residual(r[0], v, u[0], side); }
  std::vector<double> answer() { return {std::sqrt(Port::sum_of_squares(r[0], points(side)) / points(side))}; }
};

}  // namespace mg

namespace ft {

constexpr int SAMPLES = 1024;
inline const Classes CLASSES{{{{6, 64, 64, 64}, {554.2683411902, 493.2597244941}},
                              {{6, 32, 128, 128}, {550.4159734538, 523.9212247086}},
                              {{6, 128, 256, 256}, {509.1487099959, 510.7917842803}},
                              {{20, 256, 256, 512}, {512.4146770029, 511.5744692211}},
                              {{20, 512, 512, 512}, {512.9714421109, 512.3465164008}},
                              {{25, 1024, 1024, 2048}, {511.8822370068, 511.9794338060}}},
                             1e-12};

template <class T> struct alignas(2 * sizeof(T)) ComplexOf {
  T re, im;
};
using Complex = ComplexOf<double>;

struct Box {
  int depth, height, width;

  explicit Box(const Problem& problem) : depth(problem.extent[1]), height(problem.extent[2]), width(problem.extent[3]) {}
  ANYWHERE int rows() const { return depth * height; }
  ANYWHERE u64 points() const { return u64(rows()) * width; }
  ANYWHERE u64 sample(int j) const { return u64(5 * j % depth * height + 3 * j % height) * width + j % width; }

  // The generator at the start of each row, and the jump from there to each point.
  std::vector<Random> row_starts() const {
    std::vector<Random> all(rows());
    for (int row = 0; row < rows(); row++) all[row] = Random().after(Random::jump(2ull * row * width));
    return all;
  }
  std::vector<u64> jumps() const {
    std::vector<u64> all(width);
    for (int x = 0; x < width; x++) all[x] = Random::jump(2 * x);
    return all;
  }
};

// A wave's decay in a step is the product of one of these for each axis.
inline std::vector<double> decays(int n, bool has_reversed_bits) {
  std::vector<double> all(n);
  for (int at = 0; at < n; at++) {
    int reversed = 0;
    for (int bit = 1; bit < n; bit *= 2) reversed = 2 * reversed + bool(at & bit);
    int k = has_reversed_bits ? reversed : at;
    all[at] = std::exp(-1e-6 * std::pow(2 * M_PI * std::min(k, n - k), 2));
  }
  return all;
}

}  // namespace ft

namespace tealeaf {

constexpr double SIDE = 10, TIME_STEP = 0.004, GOAL = 1e-15;
constexpr int MOST_ITERATIONS = 10000;
inline const Classes CLASSES{{{{1, 64, 64}, {108.4697720003111}},
                              {{10, 250, 250}, {106.2722117864657}},
                              {{20, 512, 512}, {103.4697091898282}},
                              {{10, 1000, 1000}, {97.27733205075556}},
                              {{10, 2000, 2000}, {96.05026999605091}},
                              {{10, 4000, 4000}, {95.46235158221428}}},
                             1e-5};

struct Material {
  double density, energy;
};

// The grid's side, and its arrays: the conductances towards the cells before each, along each axis.
struct Plate {
  int n;
  double *ky, *kx;

  ANYWHERE double width() const { return SIDE / n; }
  ANYWHERE bool overlaps(int i, double from, double to) const { return (i + 0.99) * width() >= from && (i + 0.01) * width() < to; }
  ANYWHERE Material material(int y, int x) const {
    bool is_cold = (overlaps(y, 1, 2) && overlaps(x, 1, 6)) || (overlaps(y, 1, 8) && overlaps(x, 5, 6)) ||
                   (overlaps(y, 7, 8) && overlaps(x, 5, 10));
    if (is_cold) return {0.1, 0.1};
    return overlaps(y, 1, 2) && overlaps(x, 0, 1) ? Material{0.1, 25} : Material{100, 1e-4};
  }

  ANYWHERE void initialise(double* u, int y, int x) const {
    Material own = material(y, x);
    double half = 0.5 * TIME_STEP / (width() * width());
    u[y * n + x] = own.density * own.energy;
    ky[y * n + x] = half * (1 / own.density + 1 / material(y - (y > 0), x).density);
    kx[y * n + x] = half * (1 / own.density + 1 / material(y, x - (x > 0)).density);
  }

  ANYWHERE double weigh(const double* u, int y, int x) const { return width() * width() * material(y, x).density * u[y * n + x]; }
};

// Cell `i` of `A u`. Its neighbours are so many places away, or 0 at a wall.
ANYWHERE double conduct(const double* __restrict__ u, const double* __restrict__ ky, const double* __restrict__ kx, long i,
                        int south, int north, int west, int east) {
  double own = u[i];
  return own + ky[i] * (own - u[i - south]) + ky[i + north] * (own - u[i + north]) + kx[i] * (own - u[i - west]) +
         kx[i + east] * (own - u[i + east]);
}

}  // namespace tealeaf
