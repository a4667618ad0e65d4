// FFTW's transforms, planned with FFTW_MEASURE for all of OpenMP's threads. Debian has it as libfftw3-dev.
#include "fft.hpp"
#include <fftw3.h>
#include <memory>
#include <omp.h>
#include <sys/mman.h>

// Noise in huge pages, as guanaco's buffers have, first touched by the threads that will use it.
template <class T> auto noise(u64 n) {
  constexpr u64 HUGE_PAGE = 2 << 20;
  u64 bytes = (n * sizeof(T) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
  std::unique_ptr<T[], void (*)(void*)> x((T*)std::aligned_alloc(HUGE_PAGE, bytes), std::free);
  if (!x) fail("out of memory");
  madvise(x.get(), bytes, MADV_HUGEPAGE);
#pragma omp parallel for
  for (u64 i = 0; i < n; i++) x[i] = T((i * 0x9E3779B97F4A7C15ull) >> 40) / 16777216;
  return x;
}

template <class T> auto transform = [](auto make_plan, auto execute, auto destroy) {
  return [=](Shape shape) {
    auto from = noise<T>(2 * shape.elements()), to = noise<T>(2 * shape.elements());
    auto plan = make_plan(shape.lengths.size(), shape.lengths.data(), shape.batch, (T(*)[2])from.get(), nullptr, 1,
                          shape.each(), (T(*)[2])to.get(), nullptr, 1, shape.each(), FFTW_FORWARD, FFTW_MEASURE);
    if (!plan) fail("FFTW has no plan");
    // Planning has overwritten the input.
    std::copy_n(noise<T>(2 * shape.elements()).get(), 2 * shape.elements(), from.get());
    double seconds = time_on_host([&] { execute(plan); });
    destroy(plan);
    return seconds;
  };
};

int main(int argc, char** argv) {
  OK(!fftwf_init_threads() || !fftw_init_threads());
  fftwf_plan_with_nthreads(omp_get_max_threads());
  fftw_plan_with_nthreads(omp_get_max_threads());
  auto f32 = transform<float>(fftwf_plan_many_dft, fftwf_execute, fftwf_destroy_plan);
  auto f64 = transform<double>(fftw_plan_many_dft, fftw_execute, fftw_destroy_plan);
  return answer_checked(argc, argv, fft_rows("FFTW", f32, f64));
}
