// The melt and the flow with OpenMP's threads and vectors.
#include "examples.hpp"
#include <memory>
#include <numeric>

namespace melt {

// As in miniMD, each atom's list is a row, and the loop along it is vectorised.
struct System {
  Domain domain;
  int n;
  std::vector<Vector> position, velocity, force, spare;
  std::vector<double> mass, spare_mass;
  std::vector<int> cell, order, starts, counts, lists;
  Vector totals;

  explicit System(u64 side)
      : domain(side), n(4 * side * side * side), position(crystal(side)), velocity(velocities(n)), force(n), spare(n),
        mass(n, 1), spare_mass(n), cell(n), order(n), counts(n), lists(u64(n) * MAX_NEIGHBOURS) {}

  template <class T> void permute(std::vector<T>& field, std::vector<T>& sorted) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) sorted[i] = field[order[i]];
    field.swap(sorted);
  }

  void sort() {
#pragma omp parallel for
    for (int i = 0; i < n; i++) cell[i] = domain.cell(position[i] = domain.wrapped(position[i]));
    starts.assign(domain.all_cells() + 1, 0);
    for (int own : cell) starts[own]++;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int i = n; i--;) order[--starts[cell[i]]] = i;
    permute(position, spare), permute(velocity, spare), permute(mass, spare_mass);
  }

  void find() {
    const Domain box = domain;
    const Vector* r = position.data();
#pragma omp parallel for schedule(dynamic, 256)
    for (int i = 0; i < n; i++) {
      int count = 0, *list = &lists[u64(i) * MAX_NEIGHBOURS];
      const Vector own = r[i];
      for (int near = 0; near < 27; near++) {
        int other = box.cell(own, near), first = starts[other], len = starts[other + 1] - first;
        double r2[MAX_NEIGHBOURS];
        if (count + len > MAX_NEIGHBOURS) std::abort();
#pragma omp simd simdlen(8)
        for (int k = 0; k < len; k++) {
          const Vector& j = r[first + k];
          double x = box.nearest(own.x - j.x), y = box.nearest(own.y - j.y), z = box.nearest(own.z - j.z);
          r2[k] = x * x + y * y + z * z;
        }
        for (int k = 0; k < len; k++) list[count] = first + k, count += (r2[k] < REACH * REACH) & (first + k != i);
      }
      counts[i] = count;
    }
  }

  void forces(bool renews_lists) {
    if (renews_lists) sort(), find();
    const Domain box = domain;
    const double* r = &position[0].x;
    double energy = 0, shifted = 0, virial = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : energy, shifted, virial)
    for (int i = 0; i < n; i++) {
      const int *list = &lists[u64(i) * MAX_NEIGHBOURS], count = counts[i];
      const Vector own = position[i];
      double fx = 0, fy = 0, fz = 0, e = 0, s = 0, v = 0;
#pragma omp simd simdlen(8) reduction(+ : fx, fy, fz, e, s, v)
      for (int k = 0; k < count; k++) {
        int j = 3 * list[k];
        double x = box.nearest(own.x - r[j]), y = box.nearest(own.y - r[j + 1]), z = box.nearest(own.z - r[j + 2]);
        double r2 = x * x + y * y + z * z, counts = r2 < CUTOFF * CUTOFF ? 1.0 : 0.0;
        const Pair pair(r2);
        double by = counts * pair.force;
        fx += by * x, fy += by * y, fz += by * z;
        e += counts * pair.energy, s += counts * pair.shifted, v += counts * pair.virial;
      }
      force[i] = {fx, fy, fz};
      energy += e, shifted += s, virial += v;
    }
    totals = {energy, shifted, virial};
  }

  template <bool DRIFTS> void kick() {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      velocity[i] = velocity[i] + 0.5 * DT / mass[i] * force[i];
      if (DRIFTS) position[i] = position[i] + DT * velocity[i];
    }
  }

  double pair_energy() const { return totals.x / n; }
};

}  // namespace melt

namespace flow {

template <bool IS_EDGE> ANYWHERE void update(float* to, const float* const (&rows)[Q], int x, int side, float by) {
  float f[Q];
  UNROLLED for (int q = 0; q < Q; q++) f[q] = rows[q][IS_EDGE ? behind(x, velocity(q, 2), side) : x - velocity(q, 2)];
  Fluid fluid = Fluid::of(f);
  UNROLLED for (int q = 0; q < Q; q++) to[u64(q) * side * side * side + x] = f[q] + by * (fluid.equilibrium(q) - f[q]);
}

void step(float* next, const float* f, int side, float by) {
#pragma omp parallel for collapse(2)
  for (int z = 0; z < side; z++)
    for (int y = 0; y < side; y++) {
      const float* rows[Q];
      UNROLLED for (int q = 0; q < Q; q++)
        rows[q] = f + ((u64(q) * side + behind(z, velocity(q, 0), side)) * side + behind(y, velocity(q, 1), side)) * side;
      float* to = next + (u64(z) * side + y) * side;
      update<true>(to, rows, 0, side, by);
#pragma GCC ivdep
      for (int x = 1; x < side - 1; x++) update<false>(to, rows, x, side, by);
      update<true>(to, rows, side - 1, side, by);
    }
}

double seconds_a_step(u64 side) {
  // Uninitialised, so that the threads touch their pages first.
  std::unique_ptr<float[]> f(new float[Q * side * side * side]), next(new float[Q * side * side * side]);
  start(f.get(), side);
  auto run = [&] { step(next.get(), f.get(), side, relaxation), f.swap(next); };
  seconds_for(STEPS, run);
  double seconds = seconds_for(STEPS, run) / STEPS;
  check(f.get(), side, 2 * STEPS);
  return seconds;
}

}  // namespace flow

int main(int argc, char** argv) {
  return answer(argc, argv, {{"melt", melt::seconds_a_step<melt::System>}, {"flow", flow::seconds_a_step}});
}
