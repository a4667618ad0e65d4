// The benchmark's kernels as a CUDA programmer writes them, with no bounds checks.
#include "harness.cuh"
#include <climits>

template <class T> __global__ void copy_plain(T* a, const T* b, const T*, T, u64 n) {
  if (gid() < n) a[gid()] = b[gid()];
}
template <class T> __global__ void triad_plain(T* a, const T* b, const T* c, T s, u64 n) {
  if (gid() < n) a[gid()] = b[gid()] + s * c[gid()];
}

template <class T> struct alignas(16) Pack {
  static constexpr int N = 16 / sizeof(T);
  T v[N];
};
template <class T> __global__ void copy_wide(Pack<T>* a, const Pack<T>* b, const Pack<T>*, T, u64 n) {
  if (gid() < n) a[gid()] = b[gid()];
}
template <class T> __global__ void triad_wide(Pack<T>* a, const Pack<T>* b, const Pack<T>* c, T s, u64 n) {
  if (gid() >= n) return;
  Pack<T> x = b[gid()], y = c[gid()];
  for (int k = 0; k < Pack<T>::N; k++) x.v[k] += s * y.v[k];
  a[gid()] = x;
}

// The arrays are padded to whole packs, so the wide kernels need no tail.
template <class Unit, class T> auto stream(void (*kernel)(Unit*, const Unit*, const Unit*, T, u64)) {
  return [=](u64 n) {
    constexpr u64 each = sizeof(Unit) / sizeof(T);
    u64 units = (n + each - 1) / each;
    Array<T> a(units * each), b(units * each), c(units * each);
    return time_on_device([&] {
      kernel<<<blocks_for(units), 256>>>((Unit*)a.data, (Unit*)b.data, (Unit*)c.data, T(0.4), units);
    });
  };
}

template <class I> __global__ void heat(float* next, const float* u, I n) {
  I x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x >= n - 1 || y >= n - 1) return;
  I i = y * n + x;
  next[i] = u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}

template <class I> __global__ void heat_edge(float* next, const float* u, I n) {
  I x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  I i = y * n + x;
  if (y == 0 || x == 0 || y == n - 1 || x == n - 1) next[i] = u[i];
  else next[i] = u[i] + 0.1f * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i]);
}

template <class I> __global__ void heat_3d(float* next, const float* u, I n) {
  I x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  I z = blockIdx.z + 1;
  if (x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  I i = (z * n + y) * n + x;
  float around = u[i - n * n] + u[i + n * n] + u[i - n] + u[i + n] + u[i - 1] + u[i + 1];
  next[i] = u[i] + 0.1f * (around - 6 * u[i]);
}

template <class I> __global__ void transpose(float* to, const float* from, I n) {
  __shared__ float tile[32][33];
  I top = blockIdx.y * 32, left = blockIdx.x * 32;
  int x = threadIdx.x;
#pragma unroll
  for (int k = 0; k < 32; k += 8) {
    int y = threadIdx.y + k;
    if (top + y < n && left + x < n) tile[y][x] = from[(top + y) * n + left + x];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 32; k += 8) {
    int y = threadIdx.y + k;
    if (left + y < n && top + x < n) to[(left + y) * n + top + x] = tile[x][y];
  }
}

template <class I> using GridKernel = void (*)(float*, const float*, I);

// Blocks of 32 by 8 threads cover `rows` rows each. Indices have 32 bits where that is enough.
auto grid(int rank, int rows, GridKernel<int> narrow, GridKernel<long> wide) {
  return [=](u64 n) {
    u64 planes = rank == 3 ? n : 1, len = planes * n * n;
    Array<float> to(len), from(len);
    dim3 blocks(blocks_for(n, 32), blocks_for(n, rows), planes), threads(32, 8);
    return time_on_device([&] {
      if (len <= INT_MAX) narrow<<<blocks, threads>>>(to.data, from.data, int(n));
      else wide<<<blocks, threads>>>(to.data, from.data, long(n));
    });
  };
}

constexpr int THREADS = 16, PATCH = 4, TILE = THREADS * PATCH;

__global__ void sgemm(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
  __shared__ float a_tile[TILE][THREADS], b_tile[THREADS][TILE];
  int top = blockIdx.y * TILE, left = blockIdx.x * TILE, ty = threadIdx.y, tx = threadIdx.x;
  float sums[PATCH][PATCH] = {};
  for (int start = 0; start < n; start += THREADS) {
    for (int i = 0; i < PATCH; i++) {
      int y = ty + i * THREADS, x = tx + i * THREADS;
      a_tile[y][tx] = top + y < n && start + tx < n ? a[(top + y) * n + start + tx] : 0;
      b_tile[ty][x] = start + ty < n && left + x < n ? b[(start + ty) * n + left + x] : 0;
    }
    __syncthreads();
    for (int k = 0; k < THREADS; k++) {
      float column[PATCH], row[PATCH];
      for (int i = 0; i < PATCH; i++) {
        column[i] = a_tile[ty + i * THREADS][k];
        row[i] = b_tile[k][tx + i * THREADS];
      }
      for (int i = 0; i < PATCH; i++)
        for (int j = 0; j < PATCH; j++) sums[i][j] += column[i] * row[j];
    }
    __syncthreads();
  }
  for (int i = 0; i < PATCH; i++)
    for (int j = 0; j < PATCH; j++) {
      int y = top + ty + i * THREADS, x = left + tx + j * THREADS;
      if (y < n && x < n) c[y * n + x] = sums[i][j];
    }
}

double time_sgemm(u64 n) {
  Array<float> a(n * n), b(n * n), c(n * n);
  dim3 blocks(blocks_for(n, TILE), blocks_for(n, TILE)), threads(THREADS, THREADS);
  return time_on_device([&] { sgemm<<<blocks, threads>>>(a.data, b.data, c.data, int(n)); });
}

__global__ void nbody(float3* __restrict__ pulls, const float4* __restrict__ bodies, int n) {
  if (gid() >= n) return;
  float4 body = bodies[gid()];
  float3 pull = {};
  for (int j = 0; j < n; j++) {
    float4 other = bodies[j];
    float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
    float nearness = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float strength = other.w * nearness * nearness * nearness;
    pull.x += dx * strength, pull.y += dy * strength, pull.z += dz * strength;
  }
  pulls[gid()] = pull;
}

double time_nbody(u64 n) {
  Array<float> pulls(3 * n), bodies(4 * n);
  return time_on_device([&] { nbody<<<blocks_for(n), 256>>>((float3*)pulls.data, (float4*)bodies.data, int(n)); });
}

__global__ void block_sums(const unsigned* x, unsigned* sums, u64 n) {
  __shared__ unsigned tile[256];
  unsigned me = threadIdx.x;
  tile[me] = gid() < n ? x[gid()] : 0;
  __syncthreads();
  for (unsigned stride = 128; stride > 0; stride /= 2) {
    if (me < stride) tile[me] += tile[me + stride];
    __syncthreads();
  }
  if (me == 0) sums[blockIdx.x] = tile[0];
}

double time_tree_sum(u64 n) {
  Array<unsigned> x(n), sums(blocks_for(n));
  return time_on_device([&] { block_sums<<<blocks_for(n), 256>>>(x.data, sums.data, n); });
}

int main(int argc, char** argv) {
  return answer(argc, argv, {
    {"copy-f32/plain", stream(copy_plain<float>)},
    {"copy-f64/plain", stream(copy_plain<double>)},
    {"triad-f32/plain", stream(triad_plain<float>)},
    {"triad-f64/plain", stream(triad_plain<double>)},
    {"copy-f32/16-byte", stream(copy_wide<float>)},
    {"copy-f64/16-byte", stream(copy_wide<double>)},
    {"triad-f32/16-byte", stream(triad_wide<float>)},
    {"triad-f64/16-byte", stream(triad_wide<double>)},
    {"heat/plain", grid(2, 8, heat<int>, heat<long>)},
    {"heat-edge/plain", grid(2, 8, heat_edge<int>, heat_edge<long>)},
    {"heat-3d/plain", grid(3, 8, heat_3d<int>, heat_3d<long>)},
    {"transpose/plain", grid(2, 32, transpose<int>, transpose<long>)},
    {"sgemm/plain", time_sgemm},
    {"nbody/plain", time_nbody},
    {"tree-sum/plain", time_tree_sum},
  });
}
