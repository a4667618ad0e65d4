// CUB's radix sort. It is slow to compile, so it is a program of its own.
#include "harness.cuh"
#include <cub/device/device_radix_sort.cuh>

double sort(u64 n) {
  OK(n > UINT32_MAX);
  Array<unsigned> keys(n), sorted(n);
  return time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data, sorted.data, unsigned(n));
  });
}

int main(int argc, char** argv) { return answer(argc, argv, {{"sort/CUB", sort}}); }
