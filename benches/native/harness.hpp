// What the native baselines share. It samples as cli/src/bench/timer.rs does.
//
// A program takes arguments such as `triad-f64/plain=1048576`: a baseline, and the first axis of the
// extent that `guanaco bench` used. It answers each with the argument and the median seconds of one
// run, which does the same work as one run of guanaco's row. Baselines only time; they check nothing.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

// CUDA, cuBLAS and OpenCL all report success as zero.
#define OK(call)                                                                         \
  do {                                                                                   \
    if (int status_ = int(call)) {                                                       \
      std::fprintf(stderr, "%s:%d: %s gave %d\n", __FILE__, __LINE__, #call, status_);   \
      std::exit(1);                                                                      \
    }                                                                                    \
  } while (0)

using u64 = std::uint64_t;
using Baselines = std::map<std::string, std::function<double(u64)>>;

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

template <class F> double seconds_for(int runs, F& run) {
  auto start = std::chrono::steady_clock::now();
  for (int k = 0; k < runs; k++) run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Sampling {
  int samples, runs;
};

template <class F> Sampling warm_up(F run) {
  run();
  double once = seconds_for(1, run);
  return {int(std::clamp(2.0 / once, 3.0, 15.0)), int(std::clamp(std::ceil(0.005 / once), 1.0, 1000.0))};
}

// Times `run`, which waits for its own work.
template <class F> double time_on_host(F run) {
  Sampling plan = warm_up(run);
  std::vector<double> samples(plan.samples);
  for (double& sample : samples) sample = seconds_for(plan.runs, run) / plan.runs;
  return median(samples);
}

inline int answer(int argc, char** argv, const Baselines& baselines) {
  for (int k = 1; k < argc; k++) {
    std::string request = argv[k];
    size_t equals = request.find('=');
    auto baseline = baselines.find(request.substr(0, equals));
    u64 n = equals == std::string::npos ? 0 : std::strtoull(argv[k] + equals + 1, nullptr, 10);
    if (baseline == baselines.end() || n == 0) {
      std::fprintf(stderr, "`%s` is not NAME=SIZE. The names are:\n", argv[k]);
      for (auto& known : baselines) std::fprintf(stderr, "  %s\n", known.first.c_str());
      return 2;
    }
    std::printf("%s %.9e\n", argv[k], baseline->second(n));
    std::fflush(stdout);
  }
  return 0;
}
