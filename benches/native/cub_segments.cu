// CUB's segmented sum, scan and sort.
#include "harness.cuh"
#include "segments.hpp"
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>

struct Offsets : Array<int> {
  int count;
  explicit Offsets(const std::vector<int>& host) : Array(host.size()), count(host.size() - 1) {
    OK(cudaMemcpy(data, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice));
  }
};

Answer sum(const Extent& extent) {
  Offsets offsets(offsets_of(Pattern::SKEWED, extent[0]));
  Array<float> x(extent[0]), sums(offsets.count);
  return {time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x.data, sums.data, offsets.count, offsets.data, offsets.data + 1);
  })};
}

// It scans by keys. Making those of the offsets is not timed.
Answer scan(const Extent& extent) {
  u64 n = extent[0];
  std::vector<int> offsets = offsets_of(Pattern::SKEWED, n), host(n);
  for (size_t k = 0; k + 1 < offsets.size(); k++) std::fill(host.begin() + offsets[k], host.begin() + offsets[k + 1], k);
  Array<int> keys(n);
  Array<unsigned> x(n), sums(n);
  OK(cudaMemcpy(keys.data, host.data(), n * sizeof(int), cudaMemcpyHostToDevice));
  return {time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys.data, x.data, sums.data, int(n));
  })};
}

Answer sort(const std::vector<int>& host) {
  Offsets offsets(host);
  Array<unsigned> keys(host.back()), sorted(host.back());
  return {time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceSegmentedSort::StableSortKeys(scratch, bytes, keys.data, sorted.data, host.back(), offsets.count,
                                                    offsets.data, offsets.data + 1);
  })};
}

Answer sort_rows(const Extent& extent) {
  if (extent.size() != 2 || extent[0] * extent[1] > INT32_MAX) fail("it takes two axes, and offsets of 32 bits");
  std::vector<int> offsets;
  for (u64 row = 0; row <= extent[0]; row++) offsets.push_back(row * extent[1]);
  return sort(offsets);
}

int main(int argc, char** argv) {
  return answer_checked(argc, argv, {
    {"sum-segments/CUB", sum},
    {"scan-segments/CUB", scan},
    {"sort-segments/CUB", [](const Extent& extent) { return sort(offsets_of(Pattern::SKEWED, extent[0])); }},
    {"sort-axis/CUB", sort_rows},
  });
}
