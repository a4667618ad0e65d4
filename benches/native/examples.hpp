// The physics of examples/melt.rs and examples/flow.rs, for their ports to OpenMP and CUDA.
#pragma once
#include "harness.hpp"

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#define UNROLLED _Pragma("unroll")
#else
#define ANYWHERE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 19")
#endif

namespace melt {

constexpr double CUTOFF = 2.5, REACH = CUTOFF + 0.3, DT = 0.005;
constexpr int LIST_STEPS = 10, MAX_NEIGHBOURS = 128, STEPS = 100;

struct Vector {
  double x, y, z;
};
ANYWHERE Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
ANYWHERE Vector operator*(double by, Vector a) { return {by * a.x, by * a.y, by * a.z}; }
ANYWHERE double square(Vector d) { return d.x * d.x + d.y * d.y + d.z * d.z; }

struct Domain {
  double len;
  int cells;

  explicit Domain(u64 side) : len(std::cbrt(4 / 0.8442) * side), cells(int(len / REACH)) {}
  int all_cells() const { return cells * cells * cells; }
  ANYWHERE double wrapped(double x) const { return x - len * floor(x / len); }
  ANYWHERE Vector wrapped(Vector r) const { return {wrapped(r.x), wrapped(r.y), wrapped(r.z)}; }
  ANYWHERE int along(double x, int shift) const { return (int(x / len * cells) + shift + cells) % cells; }
  // `near` counts the 27 cells around, of which 13 is the position's own.
  ANYWHERE int cell(Vector r, int near = 13) const {
    return (along(r.z, near / 9 - 1) * cells + along(r.y, near / 3 % 3 - 1)) * cells + along(r.x, near % 3 - 1);
  }
  ANYWHERE double nearest(double d) const { return fabs(d) > 0.5 * len ? d - copysign(len, d) : d; }
};

// What one neighbour adds: the force over the distance, and the shares of energy and virial.
struct Pair {
  double force, energy, shifted, virial;

  ANYWHERE explicit Pair(double r2) {
    constexpr double s6_cut = 1 / (CUTOFF * CUTOFF * CUTOFF * CUTOFF * CUTOFF * CUTOFF);
    double s2 = 1 / r2, s6 = s2 * s2 * s2;
    virial = 24 * s6 * (s6 - 0.5), energy = 2 * s6 * (s6 - 1);
    force = 2 * virial * s2, shifted = energy - 2 * s6_cut * (s6_cut - 1);
  }
};

inline std::vector<Vector> crystal(u64 side) {
  const Vector basis[] = {{0.25, 0.25, 0.25}, {0.75, 0.75, 0.25}, {0.75, 0.25, 0.75}, {0.25, 0.75, 0.75}};
  std::vector<Vector> all(4 * side * side * side);
  for (u64 i = 0; i < all.size(); i++) {
    Vector cell{double(i / 4 % side), double(i / 4 / side % side), double(i / 4 / side / side)};
    all[i] = std::cbrt(4 / 0.8442) * (cell + basis[i % 4]);
  }
  return all;
}

// Uniform, at a temperature of 1.44.
inline std::vector<Vector> velocities(u64 n) {
  std::vector<Vector> all(n);
  for (Vector& v : all) v = std::sqrt(12 * 1.44) * Vector{drand48() - 0.5, drand48() - 0.5, drand48() - 0.5};
  return all;
}

// As the example does, it times the second hundred steps. A `System` gives an atom's pair energy.
template <class System> double seconds_a_step(u64 side) {
  System system(side);
  system.forces(true);
  if (std::fabs(system.pair_energy() + 6.7733681) > 1e-7) fail("the energy at the start is not that of LAMMPS");
  double energy;
  auto run = [&] {
    for (int step = 1; step <= STEPS; step++) {
      system.template kick<true>();
      system.forces(step % LIST_STEPS == 0);
      system.template kick<false>();
    }
    energy = system.pair_energy();
  };
  run();
  double seconds = seconds_for(1, run) / STEPS;
  if (!(std::fabs(energy + 5.75) < 0.05)) fail("the pair energy ends at " + std::to_string(energy));
  return seconds;
}

}  // namespace melt

namespace flow {

constexpr int Q = 19, STEPS = 50;

ANYWHERE constexpr int velocity(int q, int axis) {
  constexpr int all[Q][3] = {{0, 0, 0},  {0, 0, 1},  {0, 0, -1},  {0, 1, 0},  {0, -1, 0}, {1, 0, 0}, {-1, 0, 0},
                             {0, 1, 1},  {0, -1, -1}, {0, 1, -1}, {0, -1, 1}, {1, 0, 1},  {-1, 0, -1},
                             {1, 0, -1}, {-1, 0, 1}, {1, 1, 0},   {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}};
  return all[q][axis];
}

ANYWHERE int behind(int at, int c, int side) { return c == 1 && at == 0 ? side - 1 : c == -1 && at == side - 1 ? 0 : at - c; }

struct Fluid {
  float density, u[3];

  static ANYWHERE Fluid of(const float (&f)[Q]) {
    Fluid own{-0.0f, {-0.0f, -0.0f, -0.0f}};
    UNROLLED for (int q = 0; q < Q; q++) {
      own.density += f[q];
      UNROLLED for (int k = 0; k < 3; k++) if (velocity(q, k)) own.u[k] += f[q] * velocity(q, k);
    }
    UNROLLED for (int k = 0; k < 3; k++) own.u[k] /= own.density;
    return own;
  }

  static Fluid exact(u64 site, u64 side, int steps) {
    float wave = 2 * M_PI / side, speed = 0.01f * std::exp(-wave * wave * steps / 6);
    float phase[] = {wave * (site / side / side), wave * (site / side % side), wave * (site % side)};
    Fluid own{1, {}};
    for (int k = 0; k < 3; k++) {
      own.u[k] = speed * (std::sin(phase[(k + 2) % 3]) + std::cos(phase[(k + 1) % 3]));
      own.density -= 1.5f * own.u[k] * own.u[k];
    }
    return own;
  }

  ANYWHERE float equilibrium(int q) const {
    float weight = q == 0 ? 1.0f / 3 : q < 7 ? 1.0f / 18 : 1.0f / 36;
    float along = velocity(q, 0) * u[0] + velocity(q, 1) * u[1] + velocity(q, 2) * u[2];
    return weight * density * (1 - 1.5f * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]) + along * (3 + 4.5f * along));
  }
};

inline void start(float* f, u64 side) {
  u64 sites = side * side * side;
#pragma omp parallel for
  for (u64 site = 0; site < sites; site++) {
    Fluid own = Fluid::exact(site, side, 0);
    for (int q = 0; q < Q; q++) f[q * sites + site] = own.equilibrium(q);
  }
}

inline void check(const float* f, u64 side, int steps) {
  double error = 0, all = 0;
  for (u64 sites = side * side * side, site = 0; site < sites; site += 101) {
    float own[Q];
    for (int q = 0; q < Q; q++) own[q] = f[q * sites + site];
    Fluid found = Fluid::of(own), exact = Fluid::exact(site, side, steps);
    for (int k = 0; k < 3; k++) error += std::pow(found.u[k] - exact.u[k], 2), all += std::pow(exact.u[k], 2);
  }
  if (!(error < 1e-4 * all)) fail("the flow has left the exact solution");
}

// Read at run time, as the example's is.
inline volatile float relaxation = 1;

}  // namespace flow
