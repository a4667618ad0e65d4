// The zoo's Kalman smoother in CUDA, with C++ templates.
#include "harness.cuh"
#include "zoo/data.hpp"
#include "zoo/memory.cuh"
#include "zoo/smoother.cuh"

template <int R, int C> double magnitude(const Matrix<R, C>& m) {
  double sum = 0;
  for (auto& column : m.columns)
    for (double entry : column) sum += magnitude(entry);
  return sum;
}

template <class F> Square near_identity(F at) {
  Square m = Square::identity();
  for (int c = 0; c < 5; c++)
    for (int r = 0; r < 5; r++) m(r, c) += 0.1 * at(r, c);
  return m;
}

// The kernel works in place, so each sample is one run, after `restore`.
template <class F, class G> double time_one_by_one(F restore, G submit) {
  cudaEvent_t start, end;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  auto sample = [&] {
    restore();
    OK(cudaEventRecord(start));
    submit();
    OK(cudaGetLastError());
    OK(cudaEventRecord(end));
    OK(cudaDeviceSynchronize());
    float ms;
    OK(cudaEventElapsedTime(&ms, start, end));
    return ms * 1e-3;
  };
  std::vector<double> samples(warm_up(sample).samples);
  for (double& each : samples) each = sample();
  OK(cudaEventDestroy(start));
  OK(cudaEventDestroy(end));
  return median(samples);
}

Answer smoother(const Extent& extent) {
  const int HITS = 8, THREADS = 128;
  int n = narrow(extent[0]);
  auto states = table(n, [](u64 i) {
    State x;
    for (int r = 0; r < 5; r++) x(r, 0) = noise(1, 5 * i + r);
    return x;
  });
  auto covariances = table(n, [](u64 i) {
    return near_identity([=](int r, int c) { return noise(2, (5 * i + std::min(r, c)) * 5 + std::max(r, c)); });
  });
  Square f = near_identity([](int r, int c) { return noise(3, 5 * r + c); });
  auto hits = table(HITS, [](u64 k) { return Hit{{{noise(4, 2 * k), noise(4, 2 * k + 1)}}}; });

  auto upload = [](const auto& array) { return Memory(array.data(), array.size() * sizeof array[0]); };
  Memory first_x = upload(states), first_p = upload(covariances), all_hits = upload(hits);
  Memory x = upload(states), p = upload(covariances);
  auto restore = [&] {
    OK(cudaMemcpyAsync(x.data, first_x.data, x.bytes, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpyAsync(p.data, first_p.data, p.bytes, cudaMemcpyDeviceToDevice));
  };
  double seconds = time_one_by_one(restore, [&] {
    smooth_tracks<<<blocks_for(n, THREADS), THREADS>>>((State*)x.data, (Square*)p.data, (Hit*)all_hits.data, HITS, f, n);
  });

  double checksum = 0;
  for (u64 at : sample_positions(n)) {
    State found_x, expected_x = states[at];
    Square found_p, expected_p = covariances[at];
    smooth(expected_x, expected_p, hits.data(), HITS, f);
    x.read(&found_x, at * sizeof found_x, sizeof found_x);
    p.read(&found_p, at * sizeof found_p, sizeof found_p);
    checksum += checked(at, found_x, expected_x) + checked(at, found_p, expected_p);
  }
  return {seconds, checksum};
}

int main(int argc, char** argv) { return answer_checked(argc, argv, {{"smoother/templates", smoother}}); }
