// The melt and the flow in CUDA, with CUB's scan, sort and sums.
#include "examples.hpp"
#include "harness.cuh"
#include <cub/cub.cuh>

template <class T> T* allocate(u64 n, const T* from = nullptr) {
  T* data;
  OK(cudaMalloc(&data, n * sizeof(T)));
  OK(from ? cudaMemcpy(data, from, n * sizeof(T), cudaMemcpyHostToDevice) : cudaMemset(data, 0, n * sizeof(T)));
  return data;
}

namespace melt {

constexpr int BLOCK = 128;

struct Plus {
  __device__ Vector operator()(Vector a, Vector b) const { return a + b; }
};

__device__ Vector between(Domain box, Vector a, Vector b) {
  return {box.nearest(a.x - b.x), box.nearest(a.y - b.y), box.nearest(a.z - b.z)};
}

__global__ void bin(int n, Vector* r, int* cell, int* order, int* sizes, Domain box) {
  if (int i = gid(); i < n) atomicAdd(&sizes[cell[i] = box.cell(r[i] = box.wrapped(r[i]))], 1), order[i] = i;
}

template <class T> __global__ void gather(int n, T* __restrict__ to, const T* __restrict__ from, const int* order) {
  if (int i = gid(); i < n) to[i] = from[order[i]];
}

// Each atom's list is a column, so that a warp's accesses are joined.
__global__ void find(int n, int* __restrict__ lists, const Vector* __restrict__ r, const int* __restrict__ starts, Domain box) {
  int i = gid(), count = 0;
  if (i >= n) return;
  Vector own = r[i];
  for (int near = 0; near < 27; near++) {
    int cell = box.cell(own, near);
    for (int j = starts[cell], end = starts[cell + 1]; j < end; j++)
      if (square(between(box, own, r[j])) < REACH * REACH && j != i) lists[u64(++count) * n + i] = j;
  }
  lists[i] = count;
}

__global__ void pull(int n, Vector* __restrict__ force, const int* __restrict__ lists, const Vector* __restrict__ r,
                     Domain box, Vector* totals) {
  Vector sum{}, shares{};
  if (int i = gid(); i < n) {
    Vector own = r[i];
    for (int k = 1, count = lists[i]; k <= count; k++) {
      Vector d = between(box, own, r[lists[u64(k) * n + i]]);
      if (square(d) < CUTOFF * CUTOFF) {
        Pair pair(square(d));
        sum = sum + pair.force * d, shares = shares + Vector{pair.energy, pair.shifted, pair.virial};
      }
    }
    force[i] = sum;
  }
  __shared__ cub::BlockReduce<Vector, BLOCK>::TempStorage scratch;
  shares = cub::BlockReduce<Vector, BLOCK>(scratch).Reduce(shares, Plus());
  if (threadIdx.x == 0) atomicAdd(&totals->x, shares.x), atomicAdd(&totals->y, shares.y), atomicAdd(&totals->z, shares.z);
}

template <bool DRIFTS>
__global__ void push(int n, Vector* __restrict__ r, Vector* __restrict__ v, const Vector* __restrict__ f, const double* __restrict__ mass) {
  if (int i = gid(); i < n) {
    v[i] = v[i] + 0.5 * DT / mass[i] * f[i];
    if (DRIFTS) r[i] = r[i] + DT * v[i];
  }
}

// Its memory goes with the process.
struct System {
  Domain domain;
  int n, cells = domain.all_cells() + 1;
  Vector *position, *velocity = allocate(n, velocities(n).data());
  Vector *force = allocate<Vector>(n), *spare = allocate<Vector>(n), *totals = allocate<Vector>(1);
  double *mass = allocate(n, std::vector<double>(n, 1).data()), *spare_mass = allocate<double>(n);
  int *cell = allocate<int>(2 * n), *order = allocate<int>(2 * n), *starts = allocate<int>(cells);
  int* lists = allocate<int>(u64(1 + MAX_NEIGHBOURS) * n);
  size_t scratch_bytes = 16 * u64(n) + (1 << 20);
  char* scratch = allocate<char>(scratch_bytes);

  explicit System(u64 side) : domain(side), n(4 * side * side * side), position(allocate(n, crystal(side).data())) {}

  template <class T> void permute(T*& field, T*& sorted) {
    gather<<<blocks_for(n), 256>>>(n, sorted, field, order + n);
    std::swap(field, sorted);
  }

  void forces(bool renews_lists) {
    if (renews_lists) {
      OK(cudaMemsetAsync(starts, 0, cells * sizeof(int)));
      bin<<<blocks_for(n), 256>>>(n, position, cell, order, starts, domain);
      OK(cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, starts, starts, cells));
      OK(cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, cell, cell + n, order, order + n, n));
      permute(position, spare), permute(velocity, spare), permute(mass, spare_mass);
      find<<<blocks_for(n, BLOCK), BLOCK>>>(n, lists, position, starts, domain);
    }
    OK(cudaMemsetAsync(totals, 0, sizeof(Vector)));
    pull<<<blocks_for(n, BLOCK), BLOCK>>>(n, force, lists, position, domain, totals);
  }

  template <bool DRIFTS> void kick() { push<DRIFTS><<<blocks_for(n), 256>>>(n, position, velocity, force, mass); }

  double pair_energy() const {
    Vector found;
    OK(cudaMemcpy(&found, totals, sizeof found, cudaMemcpyDeviceToHost));
    return found.x / n;
  }
};

}  // namespace melt

namespace flow {

__global__ void step(float* __restrict__ next, const float* __restrict__ f, int side, float by) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, z = blockIdx.z;
  if (x >= side) return;
  u64 sites = u64(side) * side * side;
  float own[Q];
  UNROLLED for (int q = 0; q < Q; q++) {
    int row = behind(z, velocity(q, 0), side) * side + behind(y, velocity(q, 1), side);
    own[q] = f[q * sites + row * side + behind(x, velocity(q, 2), side)];
  }
  Fluid fluid = Fluid::of(own);
  UNROLLED for (int q = 0; q < Q; q++) next[q * sites + (z * side + y) * side + x] = own[q] + by * (fluid.equilibrium(q) - own[q]);
}

double seconds_a_step(u64 side) {
  std::vector<float> host(Q * side * side * side);
  start(host.data(), side);
  float *f = allocate(host.size(), host.data()), *next = allocate<float>(host.size());
  auto run = [&] {
    for (int k = 0; k < STEPS; k++, std::swap(f, next))
      step<<<dim3(blocks_for(side, 128), side, side), 128>>>(next, f, side, relaxation);
    OK(cudaDeviceSynchronize());
  };
  run();
  double seconds = seconds_for(1, run) / STEPS;
  OK(cudaMemcpy(host.data(), f, host.size() * sizeof(float), cudaMemcpyDeviceToHost));
  check(host.data(), side, 2 * STEPS);
  OK(cudaFree(f));
  OK(cudaFree(next));
  return seconds;
}

}  // namespace flow

int main(int argc, char** argv) {
  return answer(argc, argv, {{"melt", melt::seconds_a_step<melt::System>}, {"flow", flow::seconds_a_step}});
}
