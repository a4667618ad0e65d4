// FT with FFTW's transforms, planned with FFTW_MEASURE for all of OpenMP's threads.
#include "apps/openmp.hpp"
#include <fftw3.h>
#include <omp.h>

struct Transforms {
  static constexpr bool REVERSES_BITS = false;
  fftw_plan there, back;

  Transforms(ft::Box box, ft::Complex* u, ft::Complex* spectrum) {
    auto plan = [=](ft::Complex* from, ft::Complex* to, int sign) {
      return fftw_plan_dft_3d(box.depth, box.height, box.width, (fftw_complex*)from, (fftw_complex*)to, sign, FFTW_MEASURE);
    };
    there = plan(u, spectrum, FFTW_FORWARD), back = plan(spectrum, u, FFTW_BACKWARD);
    if (!there || !back) fail("FFTW has no plan");
  }
  Transforms(const Transforms&) = delete;
  ~Transforms() { fftw_destroy_plan(there), fftw_destroy_plan(back); }

  void forward() { fftw_execute(there); }
  void inverse() { fftw_execute(back); }
};

int main(int argc, char** argv) {
  OK(!fftw_init_threads());
  fftw_plan_with_nthreads(omp_get_max_threads());
  return answer_checked(argc, argv, {{"nas-ft/FFTW", baseline<ft::App<Transforms>>(ft::CLASSES)}});
}
