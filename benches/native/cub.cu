// CUB's sum, scan and histogram.
#include "harness.cuh"
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

double sum(u64 n) {
  Array<float> x(n), total(1);
  return time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, x.data, total.data, n);
  });
}

double scan(u64 n) {
  Array<unsigned> x(n), sums(n);
  return time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x.data, sums.data, n);
  });
}

double histogram(u64 n) {
  Array<unsigned char> x(n);
  Array<unsigned> counts(256);
  return time_with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, x.data, counts.data, 257, 0, 256, std::int64_t(n));
  });
}

int main(int argc, char** argv) {
  return answer(argc, argv, {{"sum-f32/CUB", sum}, {"scan/CUB", scan}, {"histogram/CUB", histogram}});
}
